"""Finding and ending a child process and everything that it started, orphans included.

Run as a script, this file is a watchdog (the janitor) that kills them all once the child's parent is gone.
The child cannot do that itself, since it may be stuck in compiled code or have been killed too.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil

TIDYING_SECONDS = 3.0  # that a game gets to end its own subprocesses
_POLL_SECONDS = 0.1
_CLOCK_SLACK = 2.0  # seconds; start times are coarse
# The janitor sleeps before it imports anything, so it costs next to nothing beside a short-lived child.
# It cannot on Windows, which may give an ended process's id to another at once.
_SLEEP_SECONDS = 0 if os.name == "nt" else 2
_JANITOR = f"import time; time.sleep({_SLEEP_SECONDS}); import runpy; runpy.run_path(%r, None, '__main__')"


class Family:
    """The child process `pid` and all that it started, orphans included.

    Members are found by descent, by Unix session, or by having the environment variable `mark` set. `started`
    is a time, as psutil gives it, before which no member was running.
    """

    def __init__(self, pid: int, mark: str, started: float) -> None:
        self._pid, self._mark, self._since = pid, mark, started - _CLOCK_SLACK
        self.head: list[psutil.Process] = []  # the child, unless it has already ended
        with contextlib.suppress(psutil.NoSuchProcess):
            self.head.append(psutil.Process(pid))

    def descendants(self) -> list[psutil.Process]:
        """Return the child's descendants. This is quick, but misses orphans."""
        with contextlib.suppress(psutil.Error):
            return [process for head in self.head for process in head.children(recursive=True)]
        return []

    def largest(self, others: list[psutil.Process]) -> int:
        """Return the most memory, in bytes, that the child or any one of `others` takes."""
        sizes = [0]  # not summed, which would count shared memory twice
        for process in (*self.head, *others):
            with contextlib.suppress(psutil.Error):
                sizes.append(process.memory_info().rss)
        return max(sizes)

    def started_by_user(self) -> list[psutil.Process]:
        """Return the running processes that the user's code started: not the child or its watchdog."""
        return [member for member in self._members() if member.pid != self._pid and not _is_janitor(member)]

    def kill(self, also: list[psutil.Process]) -> None:
        """Kill the child process, everything that it started, and the processes in `also`."""
        killed: set[psutil.Process] = set()
        # Search again after each round, since a member may have started another meanwhile.
        while found := {*self.head, *also, *self._members()} - killed:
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
        return _JANITOR % __file__ in process.cmdline()
    return False


def start_janitor(parent: int, mark: str) -> None:
    """Start a watchdog that kills this process, and all that it started, once process `parent` is gone.

    The child starts it, because Ray would kill it if it were a child of `parent`.
    """
    arguments = [str(parent), str(os.getpid()), mark, str(psutil.Process().create_time())]
    command = [sys.executable, "-P", "-S", "-c", _JANITOR % __file__, *arguments]
    subprocess.Popen(command, start_new_session=True)


def _main(parent_pid: int, child_pid: int, mark: str, started: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    family = Family(child_pid, mark, started)
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while _is_running(parent):
            time.sleep(_POLL_SECONDS)
    known, deadline = family.started_by_user(), time.monotonic() + TIDYING_SECONDS
    while known and any(map(_is_running, family.head)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    family.kill(known)


if __name__ == "__main__":
    _main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], float(sys.argv[4]))
