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
    """Return a filter that gives each call number in `verdicts` its verdict, and allows other calls.

    Calls in another architecture's numbering get the verdict `foreign`. The instructions in `more` run for
    any call that has no verdict, with its number loaded.
    """
    architecture = ARCHITECTURES[platform.machine()]
    program = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, architecture), (RETURN, 0, 0, foreign)]
    program += [(LOAD, 0, 0, 0), (IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), (RETURN, 0, 0, foreign)]
    for call, verdict in verdicts.items():
        program += [(IF_EQUAL, 0, 1, call), (RETURN, 0, 0, verdict)]
    return b"".join(struct.pack("HBBI", *step) for step in (*program, *more, (RETURN, 0, 0, ALLOW)))
