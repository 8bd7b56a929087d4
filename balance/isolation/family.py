"""A child process and all that it has started, even those whose own parent has ended.

Run as a script beside the child, it ends them all once the child's parent is gone. The child cannot be left
to do so: it may be stuck in compiled code, or have been killed too.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil

TIDYING_SECONDS = 3.0
_POLL_SECONDS = 0.1
_CLOCK_SLACK = 2.0  # seconds; start times are coarse


class Family:
    """The processes below `pid`, those in its session, and those that inherited the variable `mark`."""

    def __init__(self, pid: int, mark: str, started: float) -> None:
        """`started` is a time, as psutil gives them, before which none of them was running."""
        self._pid, self._mark, self._since = pid, mark, started - _CLOCK_SLACK
        self.head: list[psutil.Process] = []  # the child, unless it has already ended
        with contextlib.suppress(psutil.NoSuchProcess):
            self.head.append(psutil.Process(pid))

    def descendants(self) -> list[psutil.Process]:
        """Those whose line of parents is unbroken, which are quick to find."""
        with contextlib.suppress(psutil.Error):
            return [process for head in self.head for process in head.children(recursive=True)]
        return []

    def largest(self, others: list[psutil.Process]) -> int:
        """The most bytes that the child or one of `others` takes. A sum would count shared memory twice."""
        sizes = [0]
        for process in (*self.head, *others):
            with contextlib.suppress(psutil.Error):
                sizes.append(process.memory_info().rss)
        return max(sizes)

    def started_by_user(self) -> list[psutil.Process]:
        """All that are running, but for the child itself and this script."""
        return [
            process for process in self._members() if process.pid != self._pid and not _is_janitor(process)
        ]

    def kill(self, also: list[psutil.Process]) -> None:
        """End them all, and `also` any that were known earlier."""
        killed: set[psutil.Process] = set()
        while (
            found := {*self.head, *also, *self._members()} - killed
        ):  # one may have started another meanwhile
            killed |= found
            for process in found:
                with contextlib.suppress(psutil.Error):
                    process.kill()

    def _members(self) -> set[psutil.Process]:
        members = set(self.descendants())
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.create_time() >= self._since and self._belongs(process):
                    members.add(process)
        return {process for process in members if process.pid != os.getpid() and _is_running(process)}

    def _belongs(self, process: psutil.Process) -> bool:
        is_in_session = hasattr(os, "getsid") and os.getsid(process.pid) == self._pid
        return is_in_session or self._mark in process.environ()


def _is_running(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _is_janitor(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return __file__ in process.cmdline()
    return False


def start_janitor(parent: int, mark: str) -> None:
    """Start this script for the calling child. It is no child of `parent`, whose children Ray would kill."""
    command = [sys.executable, "-P", "-S", __file__, str(parent), str(os.getpid()), mark]
    command.append(str(psutil.Process().create_time()))
    subprocess.Popen(command, start_new_session=True)


def _main(parent_pid: str, child_pid: str, mark: str, started: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    family = Family(int(child_pid), mark, float(started))
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(int(parent_pid))
        while _is_running(parent):
            time.sleep(_POLL_SECONDS)
    known, deadline = family.started_by_user(), time.monotonic() + TIDYING_SECONDS
    while known and any(map(_is_running, family.head)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    family.kill(known)


if __name__ == "__main__":
    _main(*sys.argv[1:])
