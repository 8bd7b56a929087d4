import socket
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr

import balance


def test_a_cluster_with_no_shared_disk_gives_the_in_process_dataset_even_if_a_node_dies(isolated, toys, root):
    for level in (1, 2):
        (toys / f"level{level}.txt").write_text(str(level))
    game, bot = f"{toys}/toys.py:SlowFromFile", f"{toys}/bot.py:act"
    words = ["--game", game, "--param", "level", "1,2", "--agent", bot, "--agent", "random"]
    words += ["--episodes", "120", "--out", "r.nc"]
    only_loopback = [*isolated[:3], "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    done = subprocess.run(
        [*only_loopback, sys.executable, root / "tests" / "cluster" / "two_nodes.py", Path.cwd(), *words],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    far = xr.load_dataset("r.nc")
    assert (far.attrs["engine"], far.attrs["workers"]) == ("ray", 2)

    options = {"agents": [bot, "random"], "episodes": 120, "workers": 1}
    assert balance.sweep(game, {"level": [1, 2]}, **options).attrs["reused_episodes"] == 480
    without_sleep = game.replace("SlowFromFile", "FromFile")
    xr.testing.assert_equal(far, balance.sweep(without_sleep, {"level": [1, 2]}, **options))


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_where_no_cluster_answers_is_refused(refused, listening, monkeypatch):
    monkeypatch.setattr("balance.cluster.remote._CONNECT_SECONDS", 0.2)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        address = f"127.0.0.1:{own.getsockname()[1]}"
        assert f"No Ray cluster answers at {address}" in refused(
            "sweep", "--game", "flappy", "--param", "gap", 50, "--ray-address", address
        )


def test_a_malformed_address_is_refused(refused):
    assert "HOST:PORT" in refused(
        "sweep", "--game", "flappy", "--param", "gap", 50, "--ray-address", "127.0.0.1"
    )
