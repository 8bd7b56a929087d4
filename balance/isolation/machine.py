"""The cores and memory that a run may use, within any limits of the container that it runs in."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from balance.errors import InputError, shorten

MEMORY_VARIABLE = "BALANCE_MEMORY_MB"
_ROOT = Path("/")
_WORKER_BYTES = 10**9  # the least that a worker and its game's process are given
_LEAST_MEGABYTES = 300


def cores() -> int:
    """Return how many workers the physical cores, the CPU quota and the memory allow."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    quotas = [_number(folder / "cpu.max") / _number(folder / "cpu.max", 1) for folder in _control_groups("")]
    for folder in _control_groups("cpu"):
        quotas.append(_number(folder / "cpu.cfs_quota_us") / _number(folder / "cpu.cfs_period_us"))
    limits = [allowed, psutil.cpu_count(logical=False) or allowed, memory() // _WORKER_BYTES]
    return max(min(limits + [math.ceil(quota) for quota in quotas if quota > 0]), 1)


def memory() -> int:
    """Return the bytes of memory that this machine, or this process's container, has in all."""
    limits = [_number(folder / "memory.max") for folder in _control_groups("")]
    limits += [_number(folder / "memory.limit_in_bytes") for folder in _control_groups("memory")]
    return int(min([psutil.virtual_memory().total, *(limit for limit in limits if limit > 0)]))


def memory_limit(workers: int = 1) -> int:
    """Return the bytes that one process of the user's code may take, when `workers` run side by side."""
    if text := os.environ.get(MEMORY_VARIABLE, "").strip():
        if not (text.isdecimal() and len(text) < 10 and int(text) >= _LEAST_MEGABYTES):
            raise InputError(
                f"{MEMORY_VARIABLE} is '{shorten(text)}'. Give a whole number of megabytes, "
                f"at least {_LEAST_MEGABYTES}, or unset it."
            )
        return int(text) * 10**6
    whole = memory()
    return max(int(min(whole / 2, max(0.8 * whole / workers, _WORKER_BYTES))), _LEAST_MEGABYTES * 10**6)


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's Linux cgroup and its ancestors. Some may not exist.

    `controller` is empty for cgroups version 2.
    """
    listing = _ROOT / "proc/self/cgroup"
    for line in listing.read_text(encoding="utf-8").splitlines() if listing.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            inner = Path(path.lstrip("/"))
            yield from (_ROOT / "sys/fs/cgroup" / controller / folder for folder in (inner, *inner.parents))


def _number(path: Path, position: int = 0) -> float:
    """Return a number from a cgroup's file; NaN if there is no such file, or it says `max`."""
    with suppress(OSError, ValueError, IndexError):
        return float(path.read_text(encoding="utf-8").split()[position])
    return math.nan
