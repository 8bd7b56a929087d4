"""Linux's means of restricting and watching a process, and the system calls that they share."""

import ctypes

_PR_SET_NO_NEW_PRIVS = 38


def syscall(number: int, *arguments: int | bytes | None) -> int:
    """Make a system call and return its result. If that is negative, `ctypes.get_errno` says why."""
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    return int(ctypes.CDLL(None, use_errno=True).syscall(*words))


def forbid_new_privileges() -> None:
    """Keep this thread from ever gaining privileges, which Linux requires before it restricts itself."""
    ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
