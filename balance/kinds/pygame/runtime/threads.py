"""Running a script's threads deterministically, as greenlets that take turns in simulated time.

A thread runs until it sleeps or waits, and the main thread resumes it when it is due. So the same seed and
input give the same order of events. Only `Lock` needs replacing, since Python builds `Event`, `Timer` and
`Queue` on locks.
"""

import _thread
import math
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import ModuleType
from typing import Any, NoReturn

import greenlet

from balance import usercode
from balance.errors import InputError
from balance.kinds.pygame.runtime import pixels
from balance.kinds.pygame.runtime.event_loop import RunningLoop, WaitUntil, milliseconds_of
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import StandIns

Refuse = Callable[[InputError], NoReturn]
_RLock = threading._PyRLock  # type: ignore[attr-defined]  # the one in C tells only real threads apart
_POLLS_TO_NOTICE, _POLL_MS = 60.0, 1.0  # a thread that only looks, again and again, is made to sleep
_MOST_LOOPS = 3_000_000  # of `while` loops, with no time passing
_TURNS_TO_FINISH = 200  # that threads get after the script has ended
_TRIES_TO_STOP = 3
_WAIT = "wait for a thread"
# Even a pool of threads waits on pipes.
_MULTIPROCESSING = ("multiprocessing.process.BaseProcess.start", "multiprocessing.pool.Pool.__init__")
_RECEIVING = tuple(f"socket.socket.{name}" for name in ("accept", "recv", "recvfrom"))
_OF_A_THREAD = tuple(f"threading.Thread.{name}" for name in ("start", "join", "is_alive"))


class ProcessExit(SystemExit):
    """Raised by the stand-in for `os._exit`, which ends the script from any thread."""


class Lock:
    """A `threading.Lock` that waits in simulated time. Waiting threads get it in order of arrival."""

    def __init__(self) -> None:
        self._real = _thread.allocate_lock()
        self._line: list[object] = []
        self.release, self.locked = self._real.release, self._real.locked

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        """Take the lock, and return whether that was done in time."""
        if not self._line and self._real.acquire(False):
            return True
        wait_until = routing.current.table.get(_WAIT)
        if not (blocking and wait_until):
            return self._real.acquire(blocking, timeout)
        self._line.append(place := object())
        try:
            return wait_until(
                lambda: self._line[0] is place and self._real.acquire(False),
                milliseconds_of(None if timeout < 0 else timeout),
            )
        finally:
            self._line.remove(place)

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()


class _Condition(threading.Condition):
    def __init__(self, lock: Any = None) -> None:
        super().__init__(_RLock() if lock is None else lock)


class _Worker(greenlet.greenlet):
    thread: threading.Thread
    loop: RunningLoop


class Threads:
    """Schedules a script's threads as greenlets. `table` has the replacements for `threading`'s functions."""

    def __init__(self, time: StandIns, wait_until: WaitUntil, refuse: Refuse) -> None:
        self.live: dict[_Worker, None] = {}  # in the order of their starts
        self._time, self._wait_until, self._refuse = time, wait_until, refuse
        self._blocked: dict[_Worker, Callable[[], bool]] = {}
        self._front: _Worker | None = None  # that shows the game; None for the main thread
        self._has_shown = False
        self._polls, self._loops, self._looped_at, self._started = 0.0, 0, 0.0, 0
        self.hooks = {"_balance_loop": self._count_loop, "_balance_idle": self._idle}
        self.table: dict[str, Any] = {
            "threading.Thread.start": self._start,
            "threading.Thread.join": self._join,
            "threading.Thread.is_alive": self._is_alive,
            "threading._allocate_lock": Lock,
            "threading.current_thread": self._current_thread,
            "threading.get_ident": lambda: self._current_thread().ident,
            "threading.enumerate": self._enumerate,
            "threading.active_count": lambda: len(self._enumerate()),
            "_thread.start_new_thread": self._start_function,
            _WAIT: wait_until,
        }
        self.table |= dict.fromkeys(_MULTIPROCESSING, self._use_multiprocessing)
        self.table |= {name: partial(self._receive, name) for name in _RECEIVING}

    def _current(self) -> _Worker | None:
        current = greenlet.getcurrent()
        return current if current in self.live else None

    def is_in_thread(self) -> bool:
        """Return whether the caller is not the script's main thread."""
        return greenlet.getcurrent() in self.live

    def is_behind(self) -> bool:
        """Return whether the calling thread is a background one: not the thread that updates the display."""
        return self._current() is not self._front

    def come_to_front(self) -> None:
        """Record that the calling thread is the one that updates the game's display."""
        self._front, self._has_shown = self._current(), True

    def sleep_until(self, due: float) -> None:
        """Suspend the calling thread, which must not be the main one, until simulated time reaches `due`."""
        worker = greenlet.getcurrent()
        self._time.alarms.set(worker, due, partial(self._wake, worker))
        worker.parent.switch()

    def poll(self, amount: float) -> None:
        """Count a background thread's check of the time or input, and make it sleep if it is busy-waiting."""
        self._polls += amount
        if self._polls >= _POLLS_TO_NOTICE:
            self._time.advance_to(self._time.now + _POLL_MS)
            self._polls = _POLLS_TO_NOTICE - 2.5 * amount  # the next few looks bring it here again

    def block(self, is_ready: Callable[[], bool], until: float) -> bool:
        """Wait in simulated time for `is_ready()` to be true. Return False if time `until` comes first."""
        if worker := self._current():
            self._blocked[worker] = is_ready
            self.sleep_until(until)
            return self._blocked.pop(worker, None) is None
        time = self._time
        while time.now < until:
            time.advance_to(min(time.alarms.next_due, until))
            if is_ready():
                return True
        return False

    def run_ready(self) -> None:
        """Run each blocked thread whose condition now holds. Only the main thread calls this."""
        while self._blocked:
            worker = next((worker for worker, is_ready in self._blocked.items() if is_ready()), None)
            if worker is None:
                return
            del self._blocked[worker]
            self._time.alarms.cancel(worker)
            self._run(worker, worker.switch)

    def _wake(self, worker: _Worker) -> None:
        self._run(worker, worker.switch)
        self.run_ready()

    def _run(self, worker: _Worker, switch: Callable[[], Any]) -> None:
        worker.parent, own_loop, self._polls = greenlet.getcurrent(), RunningLoop(), 0.0
        own_loop.put_aside()
        worker.loop.take_up()
        try:
            switch()
        finally:
            self._polls = 0.0
            worker.loop.put_aside()
            own_loop.take_up()

    def _main(self) -> None:
        worker = greenlet.getcurrent()
        try:
            worker.thread.run()
        except (ProcessExit, InputError):
            raise
        except usercode.FAILURES:  # as in Python, this ends only the thread
            pixels.check_failure()
        finally:
            self.live.pop(worker, None)
            self._blocked.pop(worker, None)
            self._time.alarms.cancel(worker)
            self._front = None if self._front is worker else self._front
            if type(worker.thread) is threading.Thread:  # a pool's is joined when this process exits
                vars(worker.thread)["join"] = lambda timeout=None: None

    def outlive_main(self) -> None:
        """After the script's main thread has finished, wait for as long as another thread runs the game."""

        def has_ended() -> bool:
            is_playing = self._front is not None or not self._has_shown
            return not (is_playing and self._python_would_wait())

        if self.live:
            self._wait_until(has_ended, math.inf)

    def _python_would_wait(self) -> bool:
        """Whether Python would wait for a thread before exiting. An idle pool's threads do not count."""
        workers, alarms = self.live, self._time.alarms
        return any(not w.thread.daemon for w in workers) and any(worker in alarms for worker in workers)

    def close(self) -> list[greenlet.greenlet]:
        """Let threads finish as Python would on exit, and stop the rest. Returns those that will not stop."""
        self._time.stop_timers()
        with suppress(*usercode.FAILURES):
            for _ in range(_TURNS_TO_FINISH):
                self.run_ready()
                if not self._python_would_wait():
                    break
                self._time.advance_to(self._time.alarms.next_due)
        for _ in range(_TRIES_TO_STOP):
            for worker in list(self.live):
                with suppress(*usercode.FAILURES):
                    self._run(worker, partial(worker.throw, SystemExit))
        return [worker for worker in self.live if worker]

    # The hooks that `rewrite` puts into `while` loops.

    def _count_loop(self) -> None:
        if not self.live:
            return
        if self._time.now != self._looped_at:
            self._loops, self._looped_at = 0, self._time.now
        self._loops += 1
        if self._loops > _MOST_LOOPS:
            self._loops = 0
            message = f"The game uses threads, and one runs on without ever waiting{_place()}, so what it "
            message += "does depends on the computer's speed. Put a `time.sleep` in that loop."
            self._refuse(InputError(message))

    def _idle(self) -> None:
        """Let a millisecond pass in a busy-waiting loop, so that other threads can act."""
        if self.live:
            self._time.wait(_POLL_MS)

    # What follows stands in for Python's functions of the same names.

    def _start(self, thread: Any) -> None:
        if thread._started.is_set():
            raise RuntimeError("threads can only be started once")
        worker = _Worker(self._main)
        worker.thread, worker.loop = thread, RunningLoop()
        self._started += 1
        thread._ident, thread._balance_worker = self._started, worker
        thread._started.set()
        self.live[worker] = None
        if self.is_in_thread():
            self._blocked[worker] = lambda: True
        else:
            self._wake(worker)

    def _start_function(self, function: Any, args: tuple[Any, ...], kwargs: Any = None) -> int:
        self._start(threading.Thread(target=function, args=args, kwargs=kwargs, daemon=True))
        return self._started

    def _use_multiprocessing(self, *_: Any, **__: Any) -> None:
        problem = f"The game uses multiprocessing{_place()}, which cannot follow the game's clock."
        self._refuse(InputError(f"{problem} Use `threading` in its place."))

    def _receive(self, name: str, socket: Any, *arguments: Any) -> Any:
        if self.is_in_thread() and socket.getblocking():
            message = f"A thread of the game waits for the network{_place()}, which cannot follow the game's "
            message += "clock. Start the game without it, as by `args` in a spec."
            self._refuse(InputError(message))
        return routing.real[name](socket, *arguments)

    def _is_alive(self, thread: Any) -> bool:
        if hasattr(thread, "_balance_worker"):
            return thread._balance_worker in self.live
        return routing.real["threading.Thread.is_alive"](thread)

    def _join(self, thread: Any, timeout: float | None = None) -> None:
        if thread is self._current_thread() or not hasattr(thread, "_balance_worker"):
            routing.real["threading.Thread.join"](thread, timeout)  # which raises, unless it is a real thread
        else:
            self._wait_until(lambda: not self._is_alive(thread), milliseconds_of(timeout))

    def _current_thread(self) -> threading.Thread:
        worker = self._current()
        return worker.thread if worker else threading.main_thread()

    def _enumerate(self) -> list[threading.Thread]:
        return [threading.main_thread(), *(worker.thread for worker in self.live)]


def _place() -> str:
    return usercode.place_in(traceback.walk_stack(sys._getframe()))


@cache
def module() -> ModuleType:
    """Return the module that a script gets for `import threading`. Libraries keep the real one."""
    from _threading_local import local

    own = ModuleType("threading")
    vars(own).update(vars(threading), Lock=Lock, RLock=_RLock, Condition=_Condition, local=local)
    return own


def install() -> None:
    """Patch `threading` so that a script's threads run as greenlets, which take turns in simulated time."""
    routing.route_methods([*_OF_A_THREAD, *_RECEIVING, *_MULTIPROCESSING])
    routing.replace("queue.SimpleQueue", queue._PySimpleQueue)  # type: ignore[attr-defined]
