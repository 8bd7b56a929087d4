"""Running the user's code in a child process, so that a game that hangs or crashes costs only one episode.

Parent and child exchange pickles over the child's standard streams. What the game prints is discarded.
"""

import atexit
import contextlib
import functools
import gc
import inspect
import os
import pickle
import queue
import secrets
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import IO, Any

import cloudpickle
import psutil

from balance import progress, usercode
from balance.errors import BalanceError, RunError
from balance.isolation import family, machine
from balance.stand_ins import pygame_install
from balance.workspace import Workspace, current

STARTING_SECONDS = 120.0  # importing a game may take long; playing a step may not
_BEAT_SECONDS = 0.1
_MEASURING_SECONDS, _COUNTING_SECONDS = 0.05, 1.0  # between checks of memory, and of subprocesses
_MOST_SUBPROCESSES = 200
_BEATS_TO_BE_STUCK, _BEATS_BETWEEN_PLACES = 4, 20  # before, and between, reports of where it is stuck
_ENVIRONMENT = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_NO_SIGNAL_HANDLERS": "1",
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",  # or a game that walks a set of words would differ from process to process
    "PYDANTIC_DISABLE_PLUGINS": "__all__",  # the search for them reads every installed package's metadata
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class Lost(Exception):
    """Raised when the child process hung or died. `turn` is the player whose code was running."""

    def __init__(self, hung: bool, message: str, turn: int = 0) -> None:
        super().__init__(message)
        self.hung, self.turn = hung, turn


class Leaked(Lost):
    """Raised when the child process ran out of memory, perhaps leaked by earlier work. Retry the work."""


class Restart(BaseException):
    """Raised in the child by a function that has saved its progress, to be run again in a new process."""


class _Child:
    """The parent's handle on one child process."""

    def __init__(self, workspace: Workspace, output: str | None) -> None:
        pygame_install.require_whole()
        self.home, self._limit = (workspace, output), machine.memory_limit()
        search_path = os.pathsep.join(str(current.outside(Path(entry).absolute())) for entry in sys.path)
        mark = f"BALANCE_CHILD_{secrets.token_hex(8).upper()}"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve({os.getpid()}, {mark!r})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": search_path, mark: "1"},
            start_new_session=True,
        )
        self._family = family.Family(self._process.pid, mark, psutil.Process(self._process.pid).create_time())
        self._subprocesses: list[psutil.Process] = []
        self._measured_at = self._counted_at = time.monotonic()
        self._size = self._first_size = self._answers = 0
        self._inbox: queue.Queue[tuple[str, Any]] = queue.Queue(maxsize=16)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        with contextlib.suppress(OSError):
            _write(self._process.stdin, self.home)

    def _read(self) -> None:
        # Unpickling can fail in any way. The child is then reported as lost.
        with contextlib.suppress(Exception), self._process.stdout as stream:  # type: ignore[union-attr]
            while True:
                self._inbox.put(current.Unpickler(stream).load())
        self._inbox.put(("died", None))

    def stream(self, request: bytes) -> Iterator[tuple[str, Any]]:
        """Send a request, and yield each answer as (kind, content). Raises Lost on a hang or a crash."""
        with contextlib.suppress(OSError):  # a dead child is reported by the reader
            _write(self._process.stdin, request)
        state: dict[str, Any] = {"timeout": STARTING_SECONDS, "memory": None, "turn": 0}
        silence, where = 0.0, ""
        while True:
            try:
                kind, content = self._inbox.get(timeout=_BEAT_SECONDS)
            except queue.Empty:
                kind, content = "silence", None
            if kind == "stuck":
                where = content
                continue
            if kind != "turn":
                self._check_memory(state["memory"], state["turn"])
            if kind == "silence":
                if self._process.poll() is not None:
                    self._family.kill(self._subprocesses)  # a forked subprocess would keep the pipe open
                silence += _BEAT_SECONDS  # counted, not read off a clock, so that a closed laptop is no hang
                if silence > state["timeout"]:
                    raise Lost(True, f"no step finished within {state['timeout']:g} s{where}", state["turn"])
                continue
            silence, where = 0.0, ""
            heartbeat.count += 1  # in case this process is itself a child
            if kind == "died":
                self._process.kill()
                code = self._process.wait()
                raise Lost(False, f"the game's process died with exit code {code}", state["turn"])
            if kind == "phase":
                _local.has_phase = True
                say_phase(content)
            elif kind in state:
                state[kind] = content
            elif kind != "beat":
                self._answers += 1
                yield kind, content

    def _check_memory(self, asked: int | None, turn: int) -> None:
        if (now := time.monotonic()) - self._counted_at > _COUNTING_SECONDS:
            self._counted_at, self._subprocesses = now, self._family.descendants()
        if asked or now - self._measured_at > _MEASURING_SECONDS:
            self._measured_at, self._size = now, self._family.largest(self._subprocesses)
        if self._size > (asked or self._limit):
            kind = Leaked if self._answers > 1 and not asked else Lost  # the first says only that it is ready
            raise kind(False, too_much_memory(asked or self._limit, is_ours=not asked), turn)

    def has_leaked(self) -> bool:
        """Return whether the child has gained too much memory, or too many subprocesses, to be reused."""
        self._first_size = self._first_size or self._size
        room = self._limit - self._first_size
        return self._size - self._first_size > abs(room) / 4 or len(self._subprocesses) > _MOST_SUBPROCESSES

    def close(self) -> None:
        """End the child and all that it started. A game with subprocesses gets a moment to end them."""
        engines = self._family.started_by_user()
        try:
            with contextlib.suppress(OSError):
                self._process.stdin.close()  # type: ignore[union-attr]
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(family.TIDYING_SECONDS if engines else 0)
        finally:
            self._family.kill([*engines, *self._subprocesses])
            self._process.wait()
        with contextlib.suppress(queue.Empty):
            while True:  # so that the reader is not left waiting for room
                self._inbox.get_nowait()


def too_much_memory(limit: int, is_ours: bool = True) -> str:
    """Return the error message for using over `limit` bytes. With `is_ours`, it says how to allow more."""
    cure = f" (if it needs more, set {machine.MEMORY_VARIABLE})" if is_ours else ""
    return f"it took over {limit / 1e6:,.0f} MB of memory{cure}"


_local = threading.local()
_children: set[_Child] = set()


def stream(
    workspace: Workspace, function: Callable[..., Any], *arguments: Any, output: Path | None = None
) -> Generator[Any, None, None]:
    """Run `function` in a child process, and yield each item that it yields, returns or passes to `emit`.

    The child works in a private copy of the user's files, but balance's own code may also write to the real
    folder `output`, by its absolute path. This thread reuses the child until `close` is called.
    """
    request, kind = cloudpickle.dumps((function, arguments)), "restart"
    home = workspace, str(output) if output else None
    while kind == "restart":
        if getattr(_local, "child", None) and (_local.child.home != home or _local.child.has_leaked()):
            close()
        if not getattr(_local, "child", None):
            _local.child = _Child(*home)
            _children.add(_local.child)
        kind = "item"
        try:
            for kind, content in _local.child.stream(request):
                if kind != "item":
                    break
                yield content
        except Lost:
            workspace.require_sound()
            raise
        finally:
            if vars(_local).pop("has_phase", False):
                say_phase("")
            if kind in ("item", "restart"):
                close()
        workspace.require_sound()  # first, since the game may have failed for want of a file
        if kind == "error":
            error, where = content
            raise error from RuntimeError(f"In the game's process:\n{where}")


def call(
    workspace: Workspace, function: Callable[..., Any], *arguments: Any, output: Path | None = None
) -> Any:
    """Run `function` in a child process, in a private copy of the user's files, and return its result."""
    return list(stream(workspace, function, *arguments, output=output))[-1]


def close() -> None:
    """End this thread's child process, if it has one."""
    if child := getattr(_local, "child", None):
        _local.child = None
        _children.discard(child)
        child.close()


@contextlib.contextmanager
def closing() -> Iterator[None]:
    """End this thread's child process when the block, or the decorated function, ends."""
    try:
        yield
    finally:
        close()


@atexit.register
def _close_all() -> None:
    for child in _children:
        child.close()


# The rest runs in the child.


class _Heartbeat:
    count = 0  # long work increments this often, to show that it has not hung


heartbeat = _Heartbeat()
_outbox: IO[bytes] | None = None
_sending = threading.Lock()
_is_working = False
_timeout = [STARTING_SECONDS]


def emit(item: Any) -> None:
    """Send an item from the child process to the parent, where the `stream` generator yields it."""
    _send("item", item)


def allow(seconds: float) -> None:
    """Set how many seconds may pass without a heartbeat before the parent ends this child as hung."""
    if _outbox is not None and seconds != _timeout[0]:
        _timeout[0] = seconds
        _send("timeout", seconds)


def allowed() -> float:
    """Return how many seconds this child process may now go without progress before it counts as hung."""
    return _timeout[0]


def allow_memory(most: int | None) -> None:
    """Set this child's memory limit to `most` bytes for the current request. None keeps the usual limit."""
    if _outbox is not None and most:
        _send("memory", most)


def say_phase(text: str) -> None:
    """Show on the user's terminal what this child is doing, until the next call or the request's end."""
    if _outbox is None:
        progress.listener().phase(text)
    else:
        _send("phase", text)


def say_turn(player: int) -> None:
    """Tell the parent which player's code is about to run, so that it knows whom to blame for a crash."""
    if _outbox is not None:
        _send("turn", player)


@contextlib.contextmanager
def allowing(seconds: float) -> Iterator[None]:
    """Within the block, let this child process go at least `seconds` without progress before it is killed."""
    before = _timeout[0]
    allow(max(seconds, before))
    try:
        yield
    finally:
        allow(before)


def serve(parent: int, mark: str) -> None:
    """Run the parent's requests until it goes away. This is the child's main function."""
    global _outbox, _is_working
    inbox, _outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream_number in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream_number)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    gc.set_threshold(20_000)  # by default, a sixth of the time to import libraries goes on collecting
    family.start_janitor(parent, mark)
    home = pickle.load(inbox)
    requests: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(inbox, requests), daemon=True).start()
    threading.Thread(target=_beat, daemon=True).start()
    while request := requests.get():
        _timeout[0], _is_working = STARTING_SECONDS, True
        try:
            _set_up(*home)
            function, arguments = pickle.loads(request)
            answer = function(*arguments)
            for item in answer if inspect.isgenerator(answer) else [answer]:
                emit(item)
            _send("end", None)
        except Restart:
            _send("restart", None)
        except usercode.FAILURES as error:
            failure = RunError(f"The game failed with {usercode.explain(error)}.")
            _send("error", (error if isinstance(error, BalanceError) else failure, traceback.format_exc()))
        _is_working = False


@functools.cache
def _set_up(workspace: Workspace, output: str | None) -> None:
    from balance.isolation.leftovers import caches
    from balance.isolation.redirection import entering
    from balance.stand_ins import between_episodes, pygame_input

    caches.install()
    entering.enter_copy(workspace, output)
    pygame_input.install()  # before the user's code can import any of pygame's functions by name
    between_episodes.stop_clock()


def _listen(inbox: IO[bytes], requests: "queue.Queue[bytes]") -> None:
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(inbox))
    requests.put(b"")  # so that the game can tidy up. If it is busy, the parent or the janitor ends it


def _beat() -> None:
    seen, missed = heartbeat.count, 0
    while True:
        time.sleep(_BEAT_SECONDS)
        missed = missed + 1 if heartbeat.count == seen else 0
        if not missed:
            seen = heartbeat.count
            _send("beat", None)
        elif missed % _BEATS_BETWEEN_PLACES == _BEATS_TO_BE_STUCK and _is_working:
            frame = sys._current_frames().get(threading.main_thread().ident or 0)
            _send("stuck", usercode.place_in(traceback.walk_stack(frame)))


def _send(kind: str, content: Any) -> None:
    with _sending:
        _write(_outbox, (kind, content))


def _write(pipe: Any, message: Any) -> None:
    pipe.write(current.dumps(message))
    pipe.flush()
