"""Assembling seccomp filters, which are programs in classic BPF that judge each system call."""

import platform
import struct
from collections.abc import Iterable, Mapping

Instruction = tuple[int, int, int, int]  # the opcode, how many to skip if true and if false, and the operand

LOAD, IF_EQUAL, IF_AT_LEAST, IF_HAS_BIT, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
ALLOW, NOTIFY, FORBID, UNKNOWN = 0x7FFF0000, 0x7FC00000, 0x50001, 0x50026  # the last two: EPERM and ENOSYS
ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # as seccomp numbers them
_FIRST_X32_CALL = 0x40000000


def assemble(verdicts: Mapping[int, int], foreign: int, more: Iterable[Instruction] = ()) -> bytes:
    """Return a seccomp filter that maps system call numbers to actions, such as ALLOW, by `verdicts`.

    Calls in another architecture's numbering get the action `foreign`. Other unlisted calls run the
    instructions in `more`, with the call's number loaded, and are allowed if those do not decide.
    """
    architecture = ARCHITECTURES[platform.machine()]
    program = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, architecture), (RETURN, 0, 0, foreign)]
    program += [(LOAD, 0, 0, 0), (IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), (RETURN, 0, 0, foreign)]
    for call, verdict in verdicts.items():
        program += [(IF_EQUAL, 0, 1, call), (RETURN, 0, 0, verdict)]
    return b"".join(struct.pack("HBBI", *step) for step in (*program, *more, (RETURN, 0, 0, ALLOW)))
