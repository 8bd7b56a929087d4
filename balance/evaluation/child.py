"""A process of its own for users' code, so that a game that hangs or crashes costs only one episode.

The two ends pass pickles over the child's standard streams. What the game prints goes nowhere.
"""

import atexit
import contextlib
import inspect
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import IO, Any

import cloudpickle
import psutil

from balance import usercode
from balance.errors import BalanceError, RunError
from balance.evaluation import footprint

STARTING_SECONDS = 120.0  # importing a game may take long; playing a step may not
_BEAT_SECONDS = 0.1
_TIDYING_SECONDS = 3.0
_ENVIRONMENT = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_NO_SIGNAL_HANDLERS": "1",
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",  # or a game that walks a set of words would differ from process to process
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class Lost(Exception):
    """The child hung or died, and is gone. `turn` is the player that it last said was to move."""

    def __init__(self, hung: bool, message: str, turn: int = 0) -> None:
        super().__init__(message)
        self.hung, self.turn = hung, turn


class _Child:
    def __init__(self, session: str) -> None:
        self.session = session
        search_path = os.pathsep.join(str(entry) or os.curdir for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": search_path},
        )
        self._inbox: queue.Queue[tuple[str, Any]] = queue.Queue(maxsize=16)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with contextlib.suppress(Exception), self._process.stdout as stream:  # type: ignore[union-attr]
            while True:
                self._inbox.put(pickle.load(stream))
        self._inbox.put(("died", None))

    def stream(self, request: bytes) -> Iterator[tuple[str, Any]]:
        with contextlib.suppress(OSError):  # a dead child is reported by the reader
            _write(self._process.stdin, request)
        told: dict[str, Any] = {"patience": STARTING_SECONDS, "memory": None, "turn": 0}
        silence = 0.0
        while True:
            try:
                kind, content = self._inbox.get(timeout=_BEAT_SECONDS)
            except queue.Empty:
                kind, content = "silence", None
            if told["memory"] and kind != "turn" and self._memory() > told["memory"]:
                raise Lost(False, f"it took over {told['memory'] / 1e6:,.0f} MB of memory", told["turn"])
            if kind == "silence":
                silence += _BEAT_SECONDS  # counted, not read off a clock, so that a closed laptop is no hang
                if silence > told["patience"]:
                    raise Lost(True, f"no step finished within {told['patience']:g} s", told["turn"])
                continue
            silence = 0.0
            pulse.count += 1  # in case this process is itself a child
            if kind == "died":
                self._process.kill()
                code = self._process.wait()
                raise Lost(False, f"the game's process died with exit code {code}", told["turn"])
            if kind in told:
                told[kind] = content
            elif kind != "beat":
                yield kind, content

    def _memory(self) -> int:
        with contextlib.suppress(psutil.Error):
            return int(psutil.Process(self._process.pid).memory_info().rss)
        return 0

    def close(self) -> None:
        """A game that has started processes of its own gets a moment to end them tidily."""
        engines = _descendants(self._process.pid)
        with contextlib.suppress(OSError):
            self._process.stdin.close()  # type: ignore[union-attr]
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_TIDYING_SECONDS if engines else 0)
        self._process.kill()
        self._process.wait()
        _kill(engines)
        with contextlib.suppress(queue.Empty):
            while True:  # so that the reader is not left waiting for room
                self._inbox.get_nowait()


def _descendants(pid: int) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


_local = threading.local()
_children: set[_Child] = set()


def stream(session: str, function: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    """What `function` yields, emits or returns, when run in the child for `session`."""
    if getattr(_local, "child", None) and _local.child.session != session:
        close()
    if not getattr(_local, "child", None):
        _local.child = _Child(session)
        _children.add(_local.child)
    is_idle = False
    try:
        for kind, content in _local.child.stream(cloudpickle.dumps((function, arguments))):
            is_idle = kind != "item"
            if kind == "error":
                error, where = content
                raise error from RuntimeError(f"In the game's process:\n{where}")
            if kind == "end":
                return
            yield content
    finally:
        if not is_idle:
            close()


def call(session: str, function: Callable[..., Any], *arguments: Any) -> Any:
    return list(stream(session, function, *arguments))[-1]


def close() -> None:
    if child := getattr(_local, "child", None):
        _local.child = None
        _children.discard(child)
        child.close()


@atexit.register
def _close_all() -> None:
    for child in _children:
        child.close()


# The rest runs in the child.


class _Pulse:
    count = 0  # whatever does long work raises this often


pulse = _Pulse()
_outbox: IO[bytes] | None = None
_sending = threading.Lock()
_patience = [STARTING_SECONDS]


def emit(item: Any) -> None:
    _send("item", item)


def allow(seconds: float) -> None:
    """From now on, this long without a pulse is a hang."""
    if _outbox is not None and seconds != _patience[0]:
        _patience[0] = seconds
        _send("patience", seconds)


def allow_memory(most: int | None) -> None:
    if _outbox is not None and most:
        _send("memory", most)


def say_turn(player: int) -> None:
    """So that if this process is lost, it is known whose code was running."""
    if _outbox is not None:
        _send("turn", player)


@contextlib.contextmanager
def allowing(seconds: float) -> Iterator[None]:
    """At least this long, within the block."""
    before = _patience[0]
    allow(max(seconds, before))
    try:
        yield
    finally:
        allow(before)


def serve() -> None:
    global _outbox
    inbox, _outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream_number in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream_number)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    sys.dont_write_bytecode = True  # bytecode would hide an edit made within the same second
    footprint.follow()
    requests: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(inbox, requests), daemon=True).start()
    threading.Thread(target=_beat, daemon=True).start()
    while request := requests.get():
        _patience[0] = STARTING_SECONDS
        try:
            function, arguments = pickle.loads(request)
            for item in _items(function(*arguments)):
                emit(item)
            _send("end", None)
        except (Exception, SystemExit) as error:
            ours = (
                error
                if isinstance(error, BalanceError)
                else RunError(f"The game failed with {usercode.explain(error)}.")
            )
            _send("error", (ours, traceback.format_exc()))


def _items(answer: Any) -> Iterator[Any]:
    return answer if inspect.isgenerator(answer) else iter([answer])


def _listen(inbox: IO[bytes], requests: "queue.Queue[bytes]") -> None:
    with contextlib.suppress(Exception):
        while True:
            requests.put(pickle.load(inbox))
    # The parent is gone, however it went.
    if engines := _descendants(os.getpid()):
        requests.put(b"")
        time.sleep(_TIDYING_SECONDS)
        _kill(engines)
    os._exit(0)


def _beat() -> None:
    seen = pulse.count
    while True:
        time.sleep(_BEAT_SECONDS)
        if pulse.count != seen:
            seen = pulse.count
            _send("beat", None)


def _send(kind: str, content: Any) -> None:
    with _sending:
        _write(_outbox, (kind, content))


def _write(pipe: Any, message: Any) -> None:
    pipe.write(cloudpickle.dumps(message))
    pipe.flush()
