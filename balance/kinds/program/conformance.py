"""Checking that a program follows the protocol, for `balance games`. It runs in the child process."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from balance.errors import Failure, InputError, shorten
from balance.kinds.program import frames, walks
from balance.kinds.program.description import Description
from balance.kinds.program.pipe import CLOSING_SECONDS
from balance.kinds.program.session import Session, opened
from balance.kinds.program.spec import Source
from balance.params import Values

_STEPS, _SAVED_AT = 1000, (0, 3, 11)


@dataclass(frozen=True)
class Checks:
    """Tests that an external game program follows balance's JSON protocol.

    `normal` holds the default parameter values, and `presets` the values for each difficulty.
    """

    source: Source
    described: Description
    max_steps: int
    normal: Values
    presets: list[Values]

    def run(self) -> list[str]:
        """Return a line for each check that passed. Raises InputError for the first that fails."""
        try:
            with self._session(self.normal) as session:
                first = [self._plays(), self._repeats(session), self._restores(session)]
                return [*first, _batches(session), _draws(session), _closes(session)]
        except Failure as failure:
            raise InputError(
                f"{self.source.reference} breaks the protocol: {failure}. Fix the program."
            ) from None

    def _session(self, values: Values) -> AbstractContextManager[Session]:
        return opened(self.source, self.described, values)

    def _plays(self) -> str:
        endings, steps = [], min(_STEPS, self.max_steps)
        for values in self.presets:
            with self._session(values) as session:
                endings += [walks.episode(session, seed, steps)[-1] for seed in walks.SEEDS]
        ended = sum(bool(state.get("over")) for state in endings)
        return f"reset and step: {len(endings)} episodes of random play, of which {ended} came to an end."

    def _repeats(self, used: Session) -> str:
        fresh = Session(self.source, self.described, self.normal, None)
        usual = walks.episode(fresh, 1)
        for session, doubt in (
            (fresh, "reset leaves something as it was"),
            (used, "it has a random generator or a clock of its own"),
        ):
            for seed in (2, 1):
                again = walks.episode(session, seed)
            _require_same(usual, again, f"seed 1, played twice with the same actions. Perhaps {doubt}")
        assert fresh.program
        fresh.program.close()
        whole = (walks.episode(used, seed, self.max_steps) for seed in walks.SEEDS)  # chance may come late
        first = next(whole)
        if any(other != first for other in whole):
            return "seeds: a seed gives the same episode each time, and other seeds give others."
        tried = f"{len(walks.SEEDS)} seeds of random play"
        return f"seeds: a seed gives the same episode each time. No chance showed in {tried}."

    def _restores(self, session: Session) -> str:
        if "save" not in self.described.features:
            return "save and restore: not offered, so search must play each episode again from its start."
        between = "a game and its restored copy. Perhaps save leaves something out"
        with self._session(self.normal) as other:
            for steps in _SAVED_AT:
                walks.episode(session, 1, steps)
                saved, usual = session.saved(), walks.trace(session)
                walks.episode(other, 2)
                other.restore(saved)
                _require_same(usual, walks.trace(other), between)
        also = ", or with new random draws" if walks.reseeds_on_restore(session) else ""
        return f"save and restore: a copy plays on alike{also}."


def _batches(session: Session) -> str:
    if "batch" not in session.described.features:
        return "batch: not offered."
    walks.episode(session, 1, _SAVED_AT[1])
    replay, usual = (None, session.seed, list(session.actions), session.state), walks.trace(session)
    session.restore(replay)
    _require_same(usual, walks.trace(session), "steps that were sent one by one, and in a batch")
    return "batch: the same replies as one by one."


def _draws(session: Session) -> str:
    if "frame" not in session.described.features:
        return "frame: not offered, so there are no replays."
    usual = walks.episode(session, 1)[1:]
    session.reset(1)
    height, width, _ = frames.asked_of(session).shape
    drawn = [walks.plain(state) for state in walks.walk(session, 0) if frames.asked_of(session).size]
    _require_same(usual, drawn, "an episode with and without frames. Perhaps drawing uses random numbers")
    return f"frame: {width} by {height} pixels."


def _closes(session: Session) -> str:
    session.reset(0)
    assert session.program
    if session.program.close():
        return "close: it ends."
    return f"close: it had not ended after {CLOSING_SECONDS:g} s, so it was stopped. That does no harm."


def _require_same(first: list[dict[str, Any]], second: list[dict[str, Any]], between: str) -> None:
    for number, (one, other) in enumerate(zip(first, second, strict=False), 1):
        for key in sorted(key for key in {*one, *other} if one.get(key) != other.get(key)):
            values = f"{shorten(one.get(key), 60)} and then {shorten(other.get(key), 60)}"
            raise Failure(f"reply {number} has the {key} {values}, in {between}")
