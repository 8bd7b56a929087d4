"""Running calls on this machine's cores."""

import threading

import pytest
import xarray as xr

import balance
from balance import progress
from balance.evaluation.workers import Call, Dispatcher, LocalPool


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
def test_threads_give_the_dataset_of_one_worker(monkeypatch):
    monkeypatch.setattr("balance.cluster.pool.cores", lambda: 3)
    players = set()
    monkeypatch.setattr(progress, "raise_if_stopped", lambda: players.add(threading.get_ident()))
    options = {"agents": ["ppo", "rppo"], "players": ["perfect", "novice"], "episodes": 30, "max_steps": 1500}
    one, three = (
        balance.sweep("flappy", {"gap": "70:130:20"}, workers=n, fresh=True, **options) for n in (1, None)
    )
    assert len(players - {threading.get_ident()}) > 1 and three.attrs["engine"] == "in-process"
    xr.testing.assert_equal(one, three)


def test_one_threads_error_is_raised_and_stops_the_others():
    is_first, before = iter([True]), threading.active_count()

    def play_next():
        if next(is_first, False):
            raise balance.RunError("broken")
        while True:
            progress.raise_if_stopped()

    with pytest.raises(balance.RunError, match="broken"), LocalPool(3) as threads:
        list(Dispatcher().run(threads, lambda: Call(None, play_next, ()), in_background=True))
    assert threading.active_count() == before


def test_workers_go_on_while_the_caller_is_busy_and_moving_to_another_pool_loses_no_result():
    numbers, dispatcher = iter(range(40)), Dispatcher()
    has_reached_twenty, has_moved = threading.Event(), threading.Event()

    def square(number):
        if number == 20:
            has_reached_twenty.set()
            has_moved.wait()
        return number**2

    def next_call():
        number = next(numbers, None)
        return None if number is None else Call(number, square, (number,))

    def next_call_after_moving():
        has_moved.set()
        return next_call()

    with LocalPool(1) as first, LocalPool(2) as second:
        results = [next(dispatcher.run(first, next_call, in_background=True))]
        assert has_reached_twenty.wait(60)
        results += dispatcher.run(second, next_call_after_moving)
    assert sorted(results) == [(number, number**2) for number in range(40)]
