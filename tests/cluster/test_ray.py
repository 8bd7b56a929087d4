"""Sweeps on Ray: the same answers, and nothing beyond this machine."""

import contextlib
import ipaddress
import re
import sys
import time
from pathlib import Path

import psutil
import pytest
import xarray as xr

import balance

SWEEP = ("sweep", "--game", "flappy", "--param", "gap", "75:150:25", "--episodes", 20, "--workers", 2)


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@pytest.mark.long
def test_a_sweep_that_moves_on_to_ray_gives_the_dataset_of_one_worker(monkeypatch):
    monkeypatch.setattr("balance.cluster.pool.cores", lambda: 2)
    monkeypatch.setattr("balance.evaluation.evaluator._RAY_START_SECONDS", 0)
    monkeypatch.setattr("balance.evaluation.evaluator._TIMED_SECONDS", 0)
    options = {
        "agents": ["ppo", "rppo", "random"],
        "episodes": 30,
        "max_steps": 3000,
        "actions": "sampled",
        "fresh": True,
    }
    one, two = (
        balance.sweep("flappy", {"gap": "70:120:10"}, workers=n, out=f"{n}.nc", **options) for n in (1, None)
    )
    assert (one.attrs["engine"], two.attrs["engine"]) == ("in-process", "ray")
    assert two.attrs["workers"] == 2
    assert len(set(one["steps"].values.ravel())) > 20
    for name in ("engine", "workers", "wall_seconds", "play_seconds", "created"):
        del one.attrs[name], two.attrs[name]
    xr.testing.assert_identical(one, two)


def test_ray_addresses_only_loopback_starts_no_api_server_and_leaves_nothing_behind(
    spawn, isolated, need_program
):
    calls = "trace=bind,listen,connect,sendto,sendmsg,sendmmsg"
    strace = [need_program("strace"), "-f", "--seccomp-bpf", "-qq", "-s", "0", "-e", calls, "-o", "calls.txt"]
    tracer = spawn(*SWEEP, "--max-steps", 500, prefix=[*isolated, *strace])
    commands, driver = {}, None
    while tracer.poll() is None and (driver is None or driver.is_running()):
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(tracer.pid).children(recursive=True):
                commands[process] = commands.get(process, "") + " ".join(process.cmdline()[:3])
                if driver is None and process.cmdline()[:3] == [sys.executable, "-m", "balance"]:
                    driver = process
        time.sleep(0.2)
    alive = psutil.wait_procs(commands, timeout=10)[1]
    assert [commands[process] for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    error = tracer.communicate()[1]
    assert (tracer.returncode, driver is not None) == (0, True), error
    assert any("raylet" in command for command in commands.values())
    assert not any("dashboard.py" in command for command in commands.values())

    traced = Path("calls.txt").read_text()
    addresses = re.findall(r'_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', traced)
    assert len(addresses) > 10 and traced.count(" listen(") >= 3
    assert {(port, host) for port, host in addresses if not is_loopback(host) or port == "53"} == set()
