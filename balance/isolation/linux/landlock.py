"""Using Landlock to refuse a thread, and all that it starts, any write outside some folders."""

import ctypes
import os
import struct
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from balance.errors import RunError
from balance.isolation.linux import forbid_new_privileges, syscall
from balance.workspace.watching import unwatched

Answer = TypeVar("Answer")

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every processor
_PATH_BENEATH = 1
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14
_requests: "SimpleQueue[tuple[Callable[[], Any], SimpleQueue[Any]]]" = SimpleQueue()
_confined_pids: list[int] = []
_this_thread = threading.local()


def _require(answer: int) -> int:
    """Return a system call's result, or raise RunError if it failed: the game would not be confined."""
    if answer < 0:
        raise RunError(
            f"Linux refused to keep the game from writing to your files ({os.strerror(ctypes.get_errno())}). "
            "Run balance outside any other sandbox."
        )
    return answer


def version() -> int:
    """Return the kernel's Landlock version, or 0 if it has no usable one.

    Version 1 counts as unusable because it refuses many renames.
    """
    found = syscall(_CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    return found if found >= 2 else 0


def confine(writable: Iterable[str]) -> None:
    """Let this thread, and all that it starts, write only in these folders. Does nothing without Landlock."""
    if sys.platform != "linux" or not version():
        return
    threading.Thread(target=_serve_unconfined, daemon=True).start()  # first, so that it stays unconfined
    _confined_pids.append(os.getpid())
    rights = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER | (_TRUNCATE if version() >= 3 else 0)
    rules = _require(syscall(_CREATE_RULESET, struct.pack("Q", rights), 8, 0))
    for folder in writable:
        with suppress(FileNotFoundError):
            descriptor = os.open(folder, os.O_PATH)
            _require(syscall(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0))
            os.close(descriptor)
    forbid_new_privileges()
    _require(syscall(_RESTRICT_SELF, rules, 0))
    os.close(rules)


def unconfined(function: Callable[[], Answer]) -> Answer:
    """Return `function()`, called with no limits on writing and no redirection of file paths.

    This is for balance's own code, to write outside the private copy of the user's files or start a sandbox.
    """
    if os.getpid() not in _confined_pids or hasattr(_this_thread, "is_unconfined"):
        with unwatched:
            return function()
    _requests.put((function, reply := SimpleQueue[Any]()))
    answer, error = reply.get()
    if error:
        raise error
    return answer


def _serve_unconfined() -> None:
    _this_thread.is_unconfined = True
    while True:
        function, reply = _requests.get()
        try:
            reply.put((unconfined(function), None))
        except Exception as error:  # raised again by the caller
            reply.put((None, error))
