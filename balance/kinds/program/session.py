"""An episode in a running program: sending its requests, and checking the replies."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from balance.errors import Failure, shorten
from balance.kinds.program import launch
from balance.kinds.program.description import PROTOCOL, Description
from balance.kinds.program.pipe import Program, is_any_running
from balance.kinds.program.spec import Source
from balance.params import Values
from balance.spaces import legal_action
from balance.workspace import current

DESCRIBE = b'"op":"describe","protocol":%d' % PROTOCOL
_NUMBERS = (int, float)
_KEYS = {"observation", "score", "scores", "seat", "over", "cause", "legal", "action_mask", "reward"}
_idle: defaultdict[tuple[object, ...], list[Program]] = defaultdict(list)


def members(**request: Any) -> bytes:
    """Return a request as JSON without its outer braces."""
    return json.dumps(request, separators=(",", ":"), ensure_ascii=False)[1:-1].encode(errors="replace")


def started(source: Source) -> tuple[Program, dict[str, Any]]:
    """Start a new program, and return it with its reply to `describe`."""
    copy, is_first = current.required(), not is_any_running()
    if is_first:
        launch.prepare(source)
    reply = (program := Program(source)).ask(DESCRIBE)
    if is_first:  # what it unpacks or sets up as it starts must outlast its first episode
        copy.settle()
    program.resets = copy.resets
    return program, reply


@contextmanager
def opened(source: Source, described: Description, values: Values) -> Iterator["Session"]:
    """Yield a `Session` that plays episodes at `values`, reusing an idle game process if there is one.

    Starting a process takes as long as many episodes.
    """
    idle = _idle[source.root, source.digest]
    _close_stale(idle)
    idle[:] = [program for program in idle if program.is_running]
    session = Session(source, described, values, idle.pop() if idle else None)
    try:
        yield session
    finally:
        current.reset()
        if session.program and session.program.is_running:
            session.program.where = str
            idle.append(session.program)


def _close_stale(programs: Iterable[Program | None]) -> None:
    """Close each program that started before the game's files were last rolled back.

    It may rely on files that it wrote and that are now gone.
    """
    for program in programs:
        if program and program.resets != current.resets():
            program.close(0)


def keep(program: Program) -> None:
    """Add a running game process to the idle pool, so that later episodes can reuse it."""
    _idle[program.source.root, program.source.digest].append(program)


class Session:
    """Plays episodes in one external game process, at fixed parameter values.

    `state` is the program's last reply, with its observation as an array.
    """

    state: dict[str, Any]

    def __init__(
        self, source: Source, described: Description, values: Values, program: Program | None
    ) -> None:
        self.source, self.described, self.values, self.program = source, described, values, program
        self.seed, self.actions = 0, list[Any]()  # since the reset
        self._shape, self._count = tuple(described.observation), len(described.actions)
        self._size, self._waiting = math.prod(self._shape), list[bytes]()
        self._is_plain = len(self._shape) == 1 and described.seats == 1
        self._reset_in: Program | None = None  # which then has this session's values

    def _where(self) -> str:
        step = f", step {len(self.actions)}" if self.actions else ""
        return f" (seed {self.seed}{step})"

    def _running(self) -> Program:
        if not (self.program and self.program.is_running):
            self.program = started(self.source)[0]
        self.program.where = self._where
        return self.program

    def _reset_request(self) -> bytes:
        return members(op="reset", seed=self.seed, values=dict(self.values))

    def _step_request(self, action: Any) -> bytes:
        return b'"op":"step","action":%d' % action if self._count else members(op="step", action=action)

    def reset(self, seed: int) -> dict[str, Any]:
        """Begin an episode, and return its state."""
        if self._reset_in:
            current.reset()
        _close_stale([self.program])
        self.seed, self.actions, self._waiting = int(seed), [], []
        was_used = bool(self.program and self.program.is_running and self.program.asked > 1)
        try:
            self._take(self._running().ask(self._reset_request()))
        except Failure as failure:
            if not was_used or failure.cause == "hung":
                raise
            self._take(self._running().ask(self._reset_request()))  # an earlier episode may be to blame
        if self.state.get("over") and self.described.seats == 1:
            self._running().fail("says that the game is over before it has begun")
        return self.state

    def step(self, action: Any) -> dict[str, Any]:
        """Play an action, and return the state."""
        if not self._count:
            action = np.ravel(action).astype(float).tolist()
        elif type(action) is not int or not 0 <= action < self._count:
            action = legal_action(action, self._count)
        self.actions.append(action)
        if self._waiting:
            return self._take(self.ask(self._step_request(action)))
        return self._take(self.program.ask(self._step_request(action)))  # type: ignore[union-attr]

    def ask(self, request: bytes) -> dict[str, Any]:
        """Send any requests that `restore` queued and then `request`, and return the last reply.

        They go as one message if the program supports batches.
        """
        program, requests, self._waiting = self._running(), [*self._waiting, request], []
        if not (requests[1:] and "batch" in self.described.features):
            return [program.ask(each) for each in requests][-1]
        replies = program.ask(b'"op":"batch","requests":[{%b}]' % b"},{".join(requests)).get("replies")
        if type(replies) is not list or len(replies) != len(requests) or {*map(type, replies)} != {dict}:
            program.fail(f"needs replies, a list of {len(requests)} objects")
        for error in [reply["error"] for reply in replies if "error" in reply][:1]:
            program.fail(f"holds an error: {shorten(error, 300)}")
        return replies[-1]

    def saved(self) -> tuple[Any, ...]:
        """Return the current state in a form that `restore` takes, in any session of the same game."""
        request = None
        if "save" in self.described.features:
            if (kept := self.ask(b'"op":"save"').get("state")) is None:
                self._running().fail("has no state")
            request = members(op="restore", state=kept)
        return request, self.seed, list(self.actions), self.state

    def restore(self, saved: tuple[Any, ...], seed: int | None = None, seat: int = 1) -> None:
        """Go back to a saved state, by replaying the episode if the program cannot save and restore.

        With `seed`, the program reseeds its generator and resamples what player `seat` cannot see. The
        requests are queued, and sent with the next one.
        """
        request, self.seed, actions, self.state = saved
        self.actions = list(actions)
        self._waiting = [] if request and self._reset_in is self._running() else [self._reset_request()]
        if request is None:
            self._waiting += map(self._step_request, actions)
        else:
            reseeding = b"" if seed is None else b',"seed":%d,"seat":%d' % (seed, seat)
            self._waiting.append(request + reseeding)

    def _take(self, reply: dict[str, Any]) -> dict[str, Any]:
        """Validate a reply, store it as the current state, and return it."""
        seen, score = reply.get("observation"), reply.get("score")
        try:
            is_usual = len(seen) == self._size and math.isfinite(sum(seen, score))  # type: ignore[arg-type]
        except (TypeError, OverflowError):
            is_usual = False
        has_no_other_key = len(reply) == (3 if reply.get("over") is False else 2)
        if is_usual and has_no_other_key and type(seen) is list and self._is_plain:
            reply["observation"] = np.array(seen, float)
        else:
            self._check(reply)
        self.state, self._reset_in = reply, self.program
        return reply

    def _check(self, reply: dict[str, Any]) -> None:
        fail, seats, is_over = self._running().fail, self.described.seats, reply.get("over") or False
        if type(is_over) is not bool:
            fail(f"has over {shorten(json.dumps(is_over), 30)}, where it needs true or false")
        reply["observation"] = self._numbers(reply, "observation", self._size).reshape(self._shape)
        if seats > 1:
            reply["scores"] = self._numbers(reply, "scores", seats).tolist()
            if not is_over and (type(seat := reply.get("seat")) is not int or not 1 <= seat <= seats):
                fail(f"needs seat, from 1 to {seats}, to say whose move it is")
        for key in ("score", "reward"):
            if key in reply or (key == "score" and seats == 1):
                reply[key] = self._numbers(reply, key, 0).item()
        legal = reply.get("legal")
        if legal is not None and not is_over:
            is_list = type(legal) is list and bool(legal)
            if not (is_list and all(type(at) is int and 0 <= at < self._count for at in legal)):
                fail(f"needs legal to list one action or more, from 0 to {self._count - 1}")
            reply["action_mask"] = np.zeros(self._count, bool)
            reply["action_mask"][legal] = True
        cause, named = reply.get("cause") or "", [*self.described.causes, *self.described.wins]
        if type(cause) is not str or (is_over and cause and named and cause not in named):
            fail(f"has the cause {shorten(json.dumps(cause), 40)}, which is not among describe's causes")
        counters = reply.pop("counters", None) or {}
        if type(counters) is not dict:
            fail("needs counters to be an object of numbers")
        for name in _KEYS.intersection(counters):
            fail(f"has a counter called {name}, which means something else in a state")
        for name, count in counters.items():
            is_plain = type(count) in _NUMBERS and abs(count) < 1e300
            reply[name] = count if is_plain else self._numbers(counters, name, 0).item()

    def _numbers(self, reply: dict[str, Any], key: str, count: int) -> np.ndarray:
        """Return `reply[key]` as `count` finite numbers, or as a scalar if `count` is 0; or else fail."""
        fail, given, key = self._running().fail, reply.get(key, ...), shorten(key, 40)
        if given is ...:
            fail(f"has no {key}")
        try:
            numbers = np.array(given, float)
        except (TypeError, ValueError, OverflowError):
            numbers = None
        if numbers is None or isinstance(given, str) or bool(numbers.ndim) != bool(count):
            wanted = "a list of numbers" if count else "a number"
            fail(f"needs {key} to be {wanted}, not {shorten(json.dumps(given)[:99], 40)}")
        if count and numbers.size != count:
            fail(f"has {numbers.size:,} numbers in {key}, where describe gave {count:,}")
        if not np.isfinite(numbers).all():
            place = f", at place {np.flatnonzero(~np.isfinite(numbers))[0]} from 0" if count else ""
            fail(f"has NaN, infinity or null in {key}{place}", "not_finite")
        return numbers
