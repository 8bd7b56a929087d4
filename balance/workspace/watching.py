"""Letting balance's own code use the disk directly.

File access by the user's code is logged, and sent to a private copy of their files. This turns both off.
"""

import gc
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Answer = TypeVar("Answer")
_THREADS, _FEW = 2, 200


class _Thread(threading.local):
    depth = 0
    collects = False


thread = _Thread()


class _Unwatched:
    """A context in which this thread's file access is not logged, and goes to the real files.

    It is a class rather than a generator for speed, since every `open` enters it.
    """

    def __enter__(self) -> None:
        if not thread.depth:
            thread.collects = gc.isenabled()
            gc.disable()  # or a game's `__del__` might run here
        thread.depth += 1

    def __exit__(self, *_: object) -> None:
        thread.depth -= 1
        if not thread.depth and thread.collects:
            gc.enable()


unwatched = _Unwatched()


def for_each(function: Callable[[str], Answer], paths: Sequence[str]) -> list[Answer]:
    """Return `function(path)` for each path. It accesses the real files, not the private copy.

    A long list uses several threads.
    """

    def for_some(start: int) -> list[Answer]:
        with unwatched:
            return list(map(function, paths[start : start + _FEW]))

    if len(paths) <= _FEW:
        return for_some(0)
    with ThreadPoolExecutor(_THREADS) as threads:
        return [answer for some in threads.map(for_some, range(0, len(paths), _FEW)) for answer in some]
