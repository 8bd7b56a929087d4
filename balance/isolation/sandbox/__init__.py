"""A sandbox for strangers' code, made with bubblewrap: no network, no files but Python's own, one process.

What is sent in is pickled. What comes out is only ever read as JSON.
"""

import functools
import json
import os
import pickle
import platform
import select
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from balance.errors import BotFailure, shorten
from balance.isolation import child
from balance.isolation.linux import bpf, landlock

MAX_REPLY_BYTES, SCRATCH_BYTES = 65_536, 16_000_000
_STARTING_SECONDS = 60.0
_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/bin", "/lib", "/lib64")
_SYSTEM_SETTINGS = ("/etc/ld.so.cache", "/etc/alternatives")
_VARIABLES = {"HOME": "/tmp", "PYTHONHASHSEED": "0", "MALLOC_ARENA_MAX": "1", "PYTHONDONTWRITEBYTECODE": "1"}
_VARIABLES |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# The limits of CPU and memory hold for one process, so calls that make another, or hold memory outside it,
# are refused: fork, vfork, memfd_create, shmget, msgget, semget, mq_open, ptrace, add_key, keyctl, unshare,
# bpf and perf_event_open. So is clone, unless it makes a thread.
_REFUSED_CALLS = {
    "x86_64": (57, 58, 319, 29, 68, 64, 240, 101, 248, 250, 272, 321, 298),
    "aarch64": (279, 194, 186, 190, 180, 117, 217, 219, 97, 280, 241),
}
_CLONE_CALL, _CLONE_THREAD = {"x86_64": 56, "aarch64": 220}, 0x10000
_UNKNOWN_CALLS = (425, 435, 447)  # io_uring_setup, clone3 and memfd_secret; libraries then use older ones


class Limits(NamedTuple):
    """The time and memory that a sandboxed bot may use in one game."""

    move_seconds: float
    game_seconds: float  # the limit on waiting for the bot, loading included, and also on its CPU time
    megabytes: int
    hidden: tuple[str, ...] = ()  # folders to hide, in case they lie within Python's own


def _filter() -> bytes:
    verdicts = dict.fromkeys(_REFUSED_CALLS[platform.machine()], bpf.FORBID)
    verdicts |= dict.fromkeys(_UNKNOWN_CALLS, bpf.UNKNOWN)
    only_threads = [
        (bpf.IF_EQUAL, 0, 3, _CLONE_CALL[platform.machine()]),
        (bpf.LOAD, 0, 0, 16),  # its flags
        (bpf.IF_HAS_BIT, 1, 0, _CLONE_THREAD),
        (bpf.RETURN, 0, 0, bpf.FORBID),
    ]
    return bpf.assemble(verdicts, foreign=bpf.FORBID, more=only_threads)


def _command(hidden: Iterable[str], filter_descriptor: int) -> list[str]:
    # Not a whole prefix, since `python -m venv .` makes the project's folder one.
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    pythons = [str(Path(prefix, part)) for prefix in (sys.base_prefix, sys.prefix) for part in parts]
    shown = list(dict.fromkeys([*_SYSTEM, *_SYSTEM_SETTINGS, *pythons]))
    words = ["--unshare-all", "--unshare-user", "--disable-userns", "--uid", "65534", "--gid", "65534"]
    words += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "sandbox"]
    words += ["--size", str(SCRATCH_BYTES), "--tmpfs", "/tmp", "--chdir", "/tmp"]
    words += [word for path in shown for word in ("--ro-bind-try", path, path)]
    for folder in map(Path, hidden):
        for path in shown:
            if folder.resolve().is_relative_to(Path(path).resolve()) and folder.is_dir():
                place = str(path / folder.resolve().relative_to(Path(path).resolve()))
                words += ["--tmpfs", place, "--remount-ro", place]
    words += ["--ro-bind", str(Path(__file__).with_name("main.py")), "/main.py"]
    words += ["--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/"]
    words += ["--seccomp", str(filter_descriptor)]
    return [shutil.which("bwrap") or "bwrap", *words, sys.executable, "-s", "-P", "/main.py"]


class Sandbox:
    """One process in a sandbox of its own. Raises BotFailure if it breaks a limit, fails, or cannot start."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._seconds_left = limits, limits.game_seconds
        with os.fdopen(os.memfd_create("filter"), "w+b") as rules:
            rules.write(_filter())
            rules.seek(0)
            pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            options = {"bufsize": 0, "env": _VARIABLES, "pass_fds": [rules.fileno()], **pipes}
            self._process = landlock.unconfined(  # a confined thread may mount nothing
                lambda: subprocess.Popen(_command(limits.hidden, rules.fileno()), **options)
            )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._input, self._output = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._input, False)
        self._has_started = False
        own_limits = limits.game_seconds, limits.megabytes, SCRATCH_BYTES
        self._exchange(own_limits, _STARTING_SECONDS, "starting took it")
        self._has_started = True

    def ask(self, message: Any, is_move: bool = True) -> Any:
        """Send the bot a message, and return its answer. The per-move time limit applies if `is_move`."""
        limits, started = self._limits, time.monotonic()
        if is_move and limits.move_seconds < self._seconds_left:
            seconds, late = limits.move_seconds, f"a move took it over {limits.move_seconds:g} s"
        else:
            task = "a game" if is_move else "loading"
            seconds, late = self._seconds_left, f"{task} took it over {limits.game_seconds:g} s"
        answer = self._exchange(message, seconds, late)
        self._seconds_left -= time.monotonic() - started
        return answer

    def _exchange(self, message: Any, seconds: float, late: str) -> Any:
        unsent, reply, deadline = memoryview(pickle.dumps(message)), b"", time.monotonic() + seconds
        while unsent or not reply.endswith(b"\n"):
            child.heartbeat.count += 1
            if (left := deadline - time.monotonic()) <= 0:
                raise self._failure(late, "hung")
            try:
                with suppress(BlockingIOError):
                    unsent = unsent[os.write(self._input, unsent) :] if unsent else unsent
            except OSError:
                raise self._ended() from None
            if select.select([self._output], [self._input] if unsent else [], [], min(left, 0.1))[0]:
                if not (piece := os.read(self._output, MAX_REPLY_BYTES)):
                    raise self._ended()
                if len(reply := reply + piece) > MAX_REPLY_BYTES:
                    raise self._failure(f"its answer is over {MAX_REPLY_BYTES:,} bytes")
        try:
            error, answer = json.loads(reply)
        except (ValueError, TypeError, RecursionError):
            raise self._failure("it wrote on the pipe that its answers travel by") from None
        if error:
            raise self._failure("".join(filter(str.isprintable, shorten(error, 400))))
        return answer

    def _ended(self) -> BotFailure:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        if not self._has_started and self._process.returncode is not None:
            assert self._process.stderr
            return self._failure(shorten(self._process.stderr.read(2000).decode(errors="replace"), 300))
        if self._process.returncode in (128 + 9, 128 + 24):  # by SIGKILL and SIGXCPU
            seconds = self._limits.game_seconds
            return self._failure(f"it used over {seconds:g} s of CPU time in a game", "hung")
        return self._failure(f"its process ended, with exit code {self._process.returncode}")

    def _failure(self, message: str, cause: str = "error") -> BotFailure:
        self.close()
        return BotFailure(message, cause)

    def close(self) -> None:
        """Kill the sandboxed process."""
        with self._process:
            self._process.kill()


@functools.cache
def missing() -> str:
    """Return why this machine cannot run the sandbox, as a clause; empty if it can."""
    if sys.platform != "linux" or platform.machine() not in _REFUSED_CALLS:
        return "it needs Linux, on x86-64 or ARM64"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    try:
        Sandbox(Limits(1, 10, 500)).close()
    except (BotFailure, OSError) as error:
        return f"bubblewrap does not work here ({error})"
    return ""
