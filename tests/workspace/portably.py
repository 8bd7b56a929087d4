"""Runs a command with Landlock and seccomp refused, so that it has only what Windows and macOS have."""

import ctypes
import os
import platform
import struct
import sys

if sys.platform == "linux":
    refused = (444, {"x86_64": 317, "aarch64": 277}[platform.machine()])
    steps = [(0x20, 0, 0, 0)]
    steps += [step for call in refused for step in ((0x15, 0, 1, call), (0x06, 0, 0, 0x50026))]
    code = ctypes.create_string_buffer(
        b"".join(struct.pack("HBBI", *s) for s in [*steps, (6, 0, 0, 0x7FFF0000)])
    )
    libc, program = ctypes.CDLL(None), struct.pack("HP", len(steps) + 1, ctypes.addressof(code))
    assert libc.prctl(*map(ctypes.c_ulong, (38, 1, 0, 0, 0))) == 0
    assert libc.prctl(ctypes.c_ulong(22), ctypes.c_ulong(2), program) == 0
os.execv(sys.argv[1], sys.argv[1:])
