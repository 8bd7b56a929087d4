"""Trying a program against the protocol, as `balance games` does. Runs in the game's own process."""

from typing import TYPE_CHECKING, Any

from balance.errors import Failure, InputError, shorten
from balance.kinds.program import frames, walks
from balance.kinds.program.pipe import CLOSING_SECONDS
from balance.kinds.program.session import Session

if TYPE_CHECKING:
    from balance.kinds.program.game import ProgramGame

_STEPS, _SAVED_AT = 1000, (0, 3, 11)


def check(game: "ProgramGame") -> list[str]:
    """Return what held. Raises InputError for the first thing that did not."""
    try:
        with game.session(game.complete({})) as session:
            return [part(game, session) for part in (_plays, _repeats, _restores, _batches, _draws, _closes)]
    except Failure as failure:
        raise InputError(
            f"{game.source.reference} breaks the protocol: {failure}. Fix the program."
        ) from None


def _plays(game: "ProgramGame", _: Session) -> str:
    endings = []
    for values in game.presets.values() or [{}]:
        with game.session(game.complete(values)) as session:
            endings += [walks.episode(session, seed, min(_STEPS, game.max_steps))[-1] for seed in walks.SEEDS]
    ended = sum(bool(state.get("over")) for state in endings)
    return f"reset and step: {len(endings)} episodes of random play, of which {ended} came to an end."


def _repeats(game: "ProgramGame", used: Session) -> str:
    fresh = Session(game.source, game.described, used.values, None)
    usual = walks.episode(fresh, 1)
    for session, doubt in (
        (fresh, "reset leaves something as it was"),
        (used, "it has dice or a clock of its own"),
    ):
        for seed in (2, 1):
            again = walks.episode(session, seed)
        _require_same(usual, again, f"seed 1, played twice with the same actions. Perhaps {doubt}")
    assert fresh.program
    fresh.program.close()
    whole = (walks.episode(used, seed, game.max_steps) for seed in walks.SEEDS)  # since chance may come late
    first = next(whole)
    if any(other != first for other in whole):
        return "seeds: a seed gives the same episode each time, and other seeds give others."
    tried = f"{len(walks.SEEDS)} seeds of random play"
    return f"seeds: a seed gives the same episode each time. No chance showed in {tried}."


def _restores(game: "ProgramGame", session: Session) -> str:
    if "save" not in game.described.features:
        return "save and restore: not offered, so search must play each episode again from its start."
    with game.session(session.values) as other:
        for steps in _SAVED_AT:
            walks.episode(session, 1, steps)
            saved, usual = session.saved(), walks.trace(session)
            walks.episode(other, 2)
            other.restore(saved)
            _require_same(
                usual, walks.trace(other), "a game and its restored copy. Perhaps save leaves something out"
            )
    return f"save and restore: a copy plays on alike{', or with new dice' * walks.rolls_anew(session)}."


def _batches(game: "ProgramGame", session: Session) -> str:
    if "batch" not in game.described.features:
        return "batch: not offered."
    walks.episode(session, 1, _SAVED_AT[1])
    replay, usual = (None, session.seed, list(session.actions), session.state), walks.trace(session)
    session.restore(replay)
    _require_same(usual, walks.trace(session), "steps that were sent one by one, and in a batch")
    return "batch: the same replies as one by one."


def _draws(game: "ProgramGame", session: Session) -> str:
    if "frame" not in game.described.features:
        return "frame: not offered, so there are no replays."
    usual = walks.episode(session, 1)[1:]
    session.reset(1)
    height, width, _ = frames.asked_of(session).shape
    drawn = [walks.plain(state) for state in walks.walk(session, 0) if frames.asked_of(session).size]
    _require_same(usual, drawn, "an episode with and without frames. Perhaps drawing rolls the game's dice")
    return f"frame: {width} by {height} pixels."


def _closes(game: "ProgramGame", session: Session) -> str:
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
