"""A container's limits, as each version of Linux's cgroups writes them."""

from types import SimpleNamespace

import psutil
import pytest

import balance
from balance.isolation import machine

GB = 10**9
V1 = "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n1:cpuset:/\n"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A machine of 16 cores and 64 GB, with these files in its cgroups."""
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    monkeypatch.delenv(machine.MEMORY_VARIABLE, raising=False)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 16)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB))

    def make(listing, files, affinity=32):
        monkeypatch.setattr(psutil, "Process", lambda: SimpleNamespace(cpu_affinity=lambda: range(affinity)))
        named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in (named | {"proc/self/cgroup": listing}).items() if listing else ():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}".strip() + "\n")

    return make


@pytest.mark.parametrize(
    ("listing", "files", "affinity", "cores"),
    [
        ("", {}, 32, 16),
        ("", {}, 3, 3),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 32, 16),
        ("0::/", {"cpu.max": "250000 100000"}, 32, 3),
        ("0::/", {"cpu.max": "20000 100000"}, 32, 1),
        ("0::/", {"cpu.max": "400000 100000"}, 2, 2),
        ("0::/pod/box", {"pod/cpu.max": "200000 100000", "pod/box/cpu.max": "max 100000"}, 32, 2),
        ("0::/", {"memory.max": 4 * GB}, 32, 4),
        (V1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 32, 16),
        (V1, {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000}, 32, 2),
        (V1, {"cpu/docker/a/cpu.cfs_quota_us": 150000, "cpu/docker/a/cpu.cfs_period_us": 50000}, 32, 3),
        (V1, {"memory/memory.limit_in_bytes": 9223372036854771712}, 32, 16),
        (V1, {"memory/docker/memory.limit_in_bytes": GB // 2}, 32, 1),
    ],
)
def test_workers_follow_the_tightest_limit(host, listing, files, affinity, cores):
    host(listing, files, affinity)
    assert machine.cores() == cores


def test_games_share_the_containers_memory(host, monkeypatch):
    host("0::/", {"memory.max": 10 * GB})
    assert [machine.memory_limit(workers) for workers in (1, 4, 100)] == [5 * GB, 2 * GB, GB]
    monkeypatch.setenv("BALANCE_MEMORY_MB", " 7000 ")
    assert machine.memory_limit(4) == 7 * GB
    monkeypatch.setenv("BALANCE_MEMORY_MB", "7GB")
    with pytest.raises(balance.InputError, match="whole number of megabytes"):
        machine.memory_limit()
