"""Using seccomp to pause another program at each system call on a path, so balance can inspect the path."""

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
from balance.isolation.linux import bpf, forbid_new_privileges, syscall
from balance.workspace.watching import unwatched

Started = TypeVar("Started")
OnPath = Callable[[str, int | None], None]  # takes an absolute path, and the flags if it is being opened

# How a call takes its path: the path's index among the arguments (1 means that a folder's descriptor comes
# first), and whether the flags of `open` follow it.
_OPEN, _OPEN_AT, _PLAIN, _AT = (0, True), (1, True), (0, False), (1, False)
# Besides `open`, these are stat, lstat, access, execve, chdir, mkdir, readlink, their `at` forms, and statx.
_PATH_CALLS = {
    "x86_64": {2: _OPEN, 257: _OPEN_AT}
    | dict.fromkeys((4, 6, 21, 59, 80, 83, 89), _PLAIN)
    | dict.fromkeys((258, 262, 267, 269, 332, 439), _AT),
    "aarch64": {56: _OPEN_AT}
    | dict.fromkeys((49, 221), _PLAIN)
    | dict.fromkeys((34, 48, 78, 79, 291, 439), _AT),
}
_SECCOMP_CALL = {"x86_64": 317, "aarch64": 277}
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_SET_FILTER, _NEW_LISTENER, _WORKING_FOLDER = 1, 8, -100
_OLDEST_KERNEL = [5, 8]


def watched(start: Callable[[], Started], on_path: OnPath) -> Started:
    """Launch a program by calling `start`, and report each file path that it uses to `on_path`.

    Returns the result of `start`. Paths are reported only on Linux.
    """
    kernel = list(map(int, re.findall(r"\d+", platform.release())[:2]))
    if sys.platform != "linux" or platform.machine() not in _PATH_CALLS or kernel < _OLDEST_KERNEL:
        return start()
    listener, started = Future[int](), Future[Started]()
    subprocess._USE_VFORK = False  # type: ignore[misc]  # older Pythons hold the GIL until the program runs

    def start_with_filter() -> None:
        """Install the seccomp filter and start the program, on a new thread since a filter is permanent."""
        listener.set_result(_install_filter())
        try:
            with unwatched:
                started.set_result(start())
        except Exception as error:  # raised again by the caller
            started.set_exception(error)

    threading.Thread(target=lambda: _listen(listener.result(), on_path), daemon=True).start()
    threading.Thread(target=start_with_filter, daemon=True).start()
    return started.result()


def _install_filter() -> int:
    """Install a seccomp filter that reports this thread's path calls. Returns its descriptor, or -1."""
    code = bpf.assemble(dict.fromkeys(_PATH_CALLS[platform.machine()], bpf.NOTIFY), foreign=bpf.ALLOW)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))  # an instruction has 8 bytes
    forbid_new_privileges()
    return syscall(_SECCOMP_CALL[platform.machine()], _SET_FILTER, _NEW_LISTENER, program)


def _listen(listener: int, on_path: OnPath) -> None:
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
                    _report(on_path, pid, call, arguments)
            finally:
                fcntl.ioctl(listener, _SEND, struct.pack("QqiI", number, 0, 0, _CONTINUE))
    os.close(listener)


def _report(on_path: OnPath, pid: int, call: int, arguments: list[int]) -> None:
    place, is_open = _PATH_CALLS[platform.machine()][call]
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
        on_path(path, arguments[place + 1] if is_open else None)
