"""Starting a program, to learn what game it is."""

import math
import statistics
from contextlib import suppress
from types import SimpleNamespace
from typing import NamedTuple

from balance import files
from balance.errors import Failure, InputError, pick
from balance.game import answers, options, presets, seats
from balance.game.options import BAN, BanParam
from balance.isolation import child
from balance.kinds.program import description, session, walks
from balance.kinds.program.description import Description
from balance.kinds.program.envs import ENDED
from balance.kinds.program.game import ProgramGame
from balance.kinds.program.spec import Source, with_files, workspace_for
from balance.schema import Score
from balance.spaces import Spaces
from balance.workspace import current

_EPISODES, _STEPS = 30, 1500  # of random play; it stops at either
_NO_COUNTERS = ("score", "reward", "over", "seat")
_SHORTEST_TURN = 0.2  # seconds


class _Survey(NamedTuple):
    source: Source
    described: Description
    is_masked: bool
    counters: list[str]
    lengths: list[int]


def load(source: Source, score: str | None) -> ProgramGame:
    """Return the game, as its program describes it and a little random play shows it."""
    workspace = workspace_for(source)
    try:
        source, described, is_masked, counters, lengths = child.call(workspace, _survey, source)
    except child.Lost as lost:
        raise InputError(f"Starting {source.name} did not finish: {lost}. Fix the program.") from None
    spec, has_seats, params = source.spec, described.seats > 1, described.parameters()
    seen, acts = described.spaces()
    spaces = Spaces.of(SimpleNamespace(observation_space=seen, action_space=acts))
    names = tuple(described.actions)
    known = options.grouped(spaces, names, {}) if names else {}
    ours = [*[BanParam.of(spaces, names, known)] * bool(known), *[seats.SEAT] * has_seats]
    usual = (
        seats.WINS if has_seats else "info.score",
        "return",
        "steps",
        *(f"info.{name}" for name in counters),
    )
    typed = (score or usual[0]).strip()
    key = pick("score", f"info.{typed}" if f"info.{typed}" in usual else typed, usual)
    is_own = key == "info.score"
    seconds = described.step_seconds or math.nan
    game = ProgramGame(
        name=described.name or source.name,
        title=spec.title or described.name or source.name,
        params=(*params, *(param for param in ours if param.name not in described.params)),
        unlisted=frozenset([BAN] * (not is_masked and BAN not in described.params)),
        presets={},
        score=seats.SCORE
        if key == seats.WINS
        else Score(
            described.score_unit * is_own,
            only_rises=None,
            lower_is_better=described.lower_is_better and is_own,
        ),
        score_key=key,
        max_steps=spec.max_steps or described.max_steps,
        step_seconds=seconds,
        controls=described.controls,
        actions=names,
        options=known,
        causes=seats.CAUSES
        if has_seats
        else tuple(dict.fromkeys([ENDED, *described.causes, *described.wins])),
        wins=("won",) if has_seats else tuple(described.wins),
        win_score=spec.win_score,
        players=described.seats,
        has_seats=has_seats,
        is_masked=is_masked or (has_seats and bool(names)),
        is_turn_based=bool(names) and (is_masked or has_seats) and not seconds < _SHORTEST_TURN,
        usual_moves=statistics.fmean(lengths or [0]),
        metrics={"reward": "sum of the game's rewards"}
        | {f"info.{name}": "a counter at the end" for name in counters},
        spaces=spaces,
        workspace=workspace,
        timeout=spec.timeout,
        has_scripted_player=bool(spec.scripted),
        source=source,
        described=described,
        asked_score=score,
    )
    rows = {name.casefold(): row for name, row in (*described.presets.items(), *spec.presets.items())}
    try:
        game.checked({param.name: param.default for param in params})
        return presets.applied(game, rows, {})
    except InputError as error:
        raise InputError(f"{source.reference}, or its program's reply to describe: {error}") from None


def _survey(source: Source) -> _Survey:
    source = with_files(source, current.required().workspace)
    try:
        program, reply = session.started(source)
    except Failure as failure:
        raise InputError(f"{source.reference} breaks the protocol: {failure}. Fix the program.") from None
    session.keep(program)
    described = description.parse(reply, f"The reply to describe, from {source.reference},")
    is_masked, counters, lengths = False, dict[str, float](), list[int]()
    normal = files.without_none({param.name: param.default for param in described.parameters()})
    # What fails here fails again where it is reported.
    with suppress(Failure), session.opened(source, described, normal) as opened:
        while len(lengths) < _EPISODES and sum(lengths) < _STEPS:
            for state in (
                opened.reset(len(lengths)),
                *walks.walk(opened, len(lengths), min(_STEPS, described.max_steps)),
            ):
                is_masked |= state.get("legal") is not None
                counters |= {name: 0 for name, value in state.items() if isinstance(value, answers.NUMBERS)}
            lengths.append(len(opened.actions))
    return _Survey(
        source,
        described,
        is_masked,
        [name for name in counters if name not in _NO_COUNTERS and "/" not in name][:100],
        lengths,
    )
