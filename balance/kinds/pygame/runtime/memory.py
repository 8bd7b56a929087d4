"""Tuning how this process manages memory, for games that are started over and over."""

import ctypes
import gc
import platform

_OBJECTS_BETWEEN_COLLECTIONS = 10_000  # Python's 700 can be less than one frame's drawing calls
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # glibc's numbers for these settings
_KEPT_BYTES = 256 * 2**20


def tune() -> None:
    """Collect garbage less often and, where the C library allows it, keep freed memory for the next pictures.

    Memory that is fresh from the system costs several times as much as the copy or scaling that fills it.
    """
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, _OBJECTS_BETWEEN_COLLECTIONS), *older)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
