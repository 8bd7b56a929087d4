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

from balance import usercode
from balance.errors import BalanceError, RunError
from balance.evaluation import footprint

STARTING_SECONDS = 120.0  # importing a game may take long; playing a step may not
_BEAT_SECONDS = 0.1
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
    """The child hung or died, and is gone."""

    def __init__(self, hung: bool, message: str) -> None:
        super().__init__(message)
        self.hung = hung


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
        patience, silence = STARTING_SECONDS, 0.0
        while True:
            try:
                kind, content = self._inbox.get(timeout=_BEAT_SECONDS)
            except queue.Empty:
                silence += _BEAT_SECONDS  # counted, not read off a clock, so that a closed laptop is no hang
                if silence > patience:
                    raise Lost(True, f"no step finished within {patience:g} s") from None
                continue
            silence = 0.0
            pulse.count += 1  # in case this process is itself a child
            if kind == "died":
                self._process.kill()
                raise Lost(False, f"the game's process died with exit code {self._process.wait()}")
            if kind == "patience":
                patience = content
            elif kind != "beat":
                yield kind, content

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()  # type: ignore[union-attr]
        with contextlib.suppress(queue.Empty):
            while True:  # so that the reader is not left waiting for room
                self._inbox.get_nowait()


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
    while True:
        request, _patience[0] = requests.get(), STARTING_SECONDS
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
    os._exit(0)  # the parent is gone, however it went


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
