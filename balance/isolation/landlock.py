"""Having Linux refuse a thread, and all that it starts, any write outside some folders."""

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
from balance.workspace.watching import unwatched

Answer = TypeVar("Answer")

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every processor
_NO_NEW_PRIVILEGES, _PATH_BENEATH = 38, 1
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14
_errands: "SimpleQueue[tuple[Callable[[], Any], SimpleQueue[Any]]]" = SimpleQueue()
_confined_process: list[int] = []
_thread = threading.local()


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    return int(ctypes.CDLL(None, use_errno=True).syscall(*words))


def _require(answer: int) -> int:
    """The kernel's answer, unless it is a refusal: a game must not then run as if it were confined."""
    if answer < 0:
        raise RunError(
            f"Linux refused to keep the game from writing to your files ({os.strerror(ctypes.get_errno())}). "
            "Run balance outside any other sandbox."
        )
    return answer


def version() -> int:
    """Of the kernel's Landlock; 0 if it has none, or only the first, which would refuse many a rename."""
    found = _call(_CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    return found if found >= 2 else 0


def confine(writable: Iterable[str]) -> None:
    """Do so, if this system can."""
    if sys.platform != "linux" or not version():
        return
    threading.Thread(target=_run_errands, daemon=True).start()
    _confined_process.append(os.getpid())
    rights = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER | (_TRUNCATE if version() >= 3 else 0)
    rules = _require(_call(_CREATE_RULESET, struct.pack("Q", rights), 8, 0))
    for folder in writable:
        with suppress(FileNotFoundError):
            descriptor = os.open(folder, os.O_PATH)
            _require(_call(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0))
            os.close(descriptor)
    ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    _require(_call(_RESTRICT_SELF, rules, 0))
    os.close(rules)


def unconfined(function: Callable[[], Answer]) -> Answer:
    """Call a function of our own that must write elsewhere or start a sandbox, on the disk as it is."""
    if os.getpid() not in _confined_process or hasattr(_thread, "is_free"):
        with unwatched:
            return function()
    _errands.put((function, reply := SimpleQueue[Any]()))
    answer, error = reply.get()
    if error:
        raise error
    return answer


def _run_errands() -> None:
    _thread.is_free = True
    while True:
        function, reply = _errands.get()
        try:
            reply.put((unconfined(function), None))
        except Exception as error:  # raised again by the caller
            reply.put((None, error))
