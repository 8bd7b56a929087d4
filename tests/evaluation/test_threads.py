"""Compiled chunks on several threads."""

import threading

import pytest
import xarray as xr

import balance
from balance import progress
from balance.evaluation.threads import Threads


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
def test_threads_give_the_dataset_of_one_worker(monkeypatch):
    monkeypatch.setattr("balance.cluster.pool.cores", lambda: 3)
    players = set()
    monkeypatch.setattr(progress, "stop_when", lambda _: players.add(threading.get_ident()))
    options = {"agents": ["ppo", "rppo"], "players": ["perfect", "novice"], "episodes": 30, "max_steps": 1500}
    one, three = (
        balance.sweep("flappy", {"gap": "70:130:20"}, workers=n, fresh=True, **options) for n in (1, None)
    )
    assert len(players) > 1 and three.attrs["engine"] == "in-process"
    xr.testing.assert_equal(one, three)


def test_one_threads_error_is_raised_and_stops_the_others():
    is_first, before = iter([True]), threading.active_count()

    def play_next():
        if next(is_first, False):
            raise balance.RunError("broken")
        while True:
            progress.raise_if_stopped()

    with pytest.raises(balance.RunError, match="broken"), Threads(3, play_next) as threads:
        list(threads.answers())
    assert threading.active_count() == before
