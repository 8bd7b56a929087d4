"""Having Linux pause another program at each path that it uses, until we have looked at the path."""

import ctypes
import os
import platform
import re
import select
import struct
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from balance.errors import BalanceError
from balance.workspace.watching import unwatched

Started = TypeVar("Started")
Hear = Callable[[str, int | None], None]  # a whole path, and the flags if it is being opened

# For each processor: its number for seccomp, the number of that call, and the calls that take a path.
# Each of those has the place of the path among its arguments, after a folder's descriptor if that is 1,
# and whether the flags of `open` follow.
_OPEN, _OPEN_AT, _PLAIN, _AT = (0, True), (1, True), (0, False), (1, False)
_PROCESSORS = {
    "x86_64": (
        0xC000003E,
        317,
        {2: _OPEN, 257: _OPEN_AT}
        | dict.fromkeys(
            (4, 6, 21, 59, 80, 83, 89), _PLAIN
        )  # stat, lstat, access, execve, chdir, mkdir, readlink
        | dict.fromkeys((258, 262, 267, 269, 332, 439), _AT),  # their `at` forms, and statx
    ),
    "aarch64": (
        0xC00000B7,
        277,
        {56: _OPEN_AT} | dict.fromkeys((49, 221), _PLAIN) | dict.fromkeys((34, 48, 78, 79, 291, 439), _AT),
    ),
}
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NO_NEW_PRIVILEGES, _SET_FILTER, _NEW_LISTENER, _WORKING_FOLDER = 38, 1, 8, -100
_OLDEST_KERNEL = [5, 8]


def watched(start: Callable[[], Started], hear: Hear) -> Started:
    """Call a function that starts a program. On Linux, `hear` is then told of every path that it uses."""
    kernel = list(map(int, re.findall(r"\d+", platform.release())[:2]))
    if sys.platform != "linux" or platform.machine() not in _PROCESSORS or kernel < _OLDEST_KERNEL:
        return start()
    listener, started = Future[int](), Future[Started]()
    subprocess._USE_VFORK = False  # type: ignore[misc]  # older Pythons hold the GIL until the program runs

    def start_with_filter() -> None:
        """A filter stays on its thread for good, so this has one of its own."""
        listener.set_result(_install_filter())
        try:
            with unwatched:
                started.set_result(start())
        except Exception as error:  # raised again by the caller
            started.set_exception(error)

    threading.Thread(target=lambda: _listen(listener.result(), hear), daemon=True).start()
    threading.Thread(target=start_with_filter, daemon=True).start()
    return started.result()


def _install_filter() -> int:
    """Returns the descriptor to listen on; -1 if the system refuses."""
    processor, seccomp, calls = _PROCESSORS[platform.machine()]
    load, if_equal, give, allow, notify = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FC00000
    steps = [(load, 0, 0, 4), (if_equal, 1, 0, processor), (give, 0, 0, allow), (load, 0, 0, 0)]
    steps += [step for call in calls for step in ((if_equal, 0, 1, call), (give, 0, 0, notify))]
    steps.append((give, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc, program = ctypes.CDLL(None), struct.pack("HP", len(steps), ctypes.addressof(code))
    libc.prctl(*map(ctypes.c_ulong, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    return int(libc.syscall(*map(ctypes.c_long, (seccomp, _SET_FILTER, _NEW_LISTENER)), program))


def _listen(listener: int, hear: Hear) -> None:
    if sys.platform != "linux" or listener < 0:
        return
    import fcntl

    (events := select.poll()).register(listener, select.POLLIN)
    while events.poll()[0][1] & select.POLLIN:  # or else all its processes have ended
        with suppress(OSError):  # the process has been killed meanwhile
            fcntl.ioctl(listener, _RECEIVE, notice := bytearray(80))
            number, pid, _, call, _, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
            try:
                with suppress(BalanceError):  # the workspace keeps it, and raises it later
                    _tell(hear, pid, call, arguments)
            finally:
                fcntl.ioctl(listener, _SEND, struct.pack("QqiI", number, 0, 0, _CONTINUE))
    os.close(listener)


def _tell(hear: Hear, pid: int, call: int, arguments: list[int]) -> None:
    place, is_open = _PROCESSORS[platform.machine()][2][call]
    with unwatched:
        if not arguments[place] or os.path.exists(f"/proc/self/task/{pid}"):
            return
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            path = os.fsdecode(os.pread(memory.fileno(), 4096, arguments[place]).partition(b"\0")[0])
        if path and not os.path.isabs(path):
            folder = ctypes.c_int(arguments[0]).value if place else _WORKING_FOLDER
            link = "cwd" if folder == _WORKING_FOLDER else f"fd/{folder}"
            path = os.path.join(os.readlink(f"/proc/{pid}/{link}"), path)
    if path:
        hear(path, arguments[place + 1] if is_open else None)
