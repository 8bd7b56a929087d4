"""Loading a program as a game, by starting it and asking it to describe itself."""

import math
import statistics
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

from balance import files
from balance.errors import Failure, InputError, pick
from balance.game import answers, options, seats
from balance.game.episode import REWARD
from balance.game.options import BanParam
from balance.isolation import child
from balance.kinds.program import description, session, walks
from balance.kinds.program.description import Description
from balance.kinds.program.envs import ENDED
from balance.kinds.program.game import ProgramGame
from balance.kinds.program.spec import Source, with_files, workspace_for
from balance.params import Param
from balance.schema import Actions, Endings, Score, Seating
from balance.spaces import Spaces
from balance.workspace import current

_EPISODES, _STEPS = 30, 1500  # of random play; it stops at either
_NO_COUNTERS = ("score", "reward", "over", "seat")


def load(source: Source) -> ProgramGame:
    """Start an external game program, and build a `Game` from its self-description and some random play."""
    try:
        return child.call(workspace_for(source), _load, source)
    except child.Lost as lost:
        raise InputError(f"Starting {source.name} did not finish: {lost}. Fix the program.") from None


def _load(source: Source) -> ProgramGame:
    workspace = current.required().workspace
    source = with_files(source, workspace)
    described = _description(source)
    is_masked, counters, lengths = _play_at_random(source, described)
    spec, has_seats, params = source.spec, described.seats > 1, described.parameters()
    seen, acts = described.spaces()
    spaces = Spaces.of(SimpleNamespace(observation_space=seen, action_space=acts))
    names, seconds = tuple(described.actions), described.step_seconds or math.nan
    known = options.grouped(spaces, names, {}) if names else {}
    ours: list[Param] = [replace(BanParam.of(spaces, names, known), is_listed=is_masked)] if known else []
    wins = tuple(described.wins)
    endings = Endings(tuple(dict.fromkeys([ENDED, *described.causes, *wins])), wins)
    if has_seats:
        ours.append(seats.SEAT)
        endings = seats.ENDINGS
    score = _score(source.score, described, counters)
    game = ProgramGame(
        name=described.name or source.name,
        title=spec.title or described.name or source.name,
        params=(*params, *(param for param in ours if param.name not in described.params)),
        presets={},
        score=score,
        max_steps=spec.max_steps or described.max_steps,
        step_seconds=seconds,
        actions=Actions(names, described.controls, is_masked or (has_seats and bool(names)), known),
        endings=replace(endings, score=spec.win_score),
        seating=Seating(described.seats, is_chosen=has_seats),
        is_turn_based=bool(names) and (is_masked or has_seats) and seats.is_slow(seconds),
        usual_moves=statistics.fmean(lengths or [0]),
        metrics=REWARD | dict.fromkeys(counters, "a counter at the end"),
        spaces=spaces,
        workspace=workspace,
        source=source,
        described=described,
    )
    rows = {name.casefold(): row for name, row in (*described.presets.items(), *spec.presets.items())}
    try:
        game.checked({param.name: param.default for param in params})
        return game.with_presets(rows, {})
    except InputError as error:
        raise InputError(f"{source.reference}, or its program's reply to describe: {error}") from None


def _score(asked: str | None, described: Description, counters: list[str]) -> Score:
    """Return the score that `--score` asks for."""
    known = (seats.WINS if described.seats > 1 else "info.score", "return", "steps", *counters)
    typed = (asked or known[0]).strip()
    key = pick("score", f"info.{typed}" if f"info.{typed}" in known else typed, known)
    if key == "info.score":
        return Score(
            described.score_unit, only_rises=None, lower_is_better=described.lower_is_better, key=key
        )
    return seats.SCORE if key == seats.WINS else Score("", only_rises=None, key=key)


def _description(source: Source) -> Description:
    try:
        program, reply = session.started(source)
    except Failure as failure:
        raise InputError(f"{source.reference} breaks the protocol: {failure}. Fix the program.") from None
    session.keep(program)
    return description.parse(reply, f"The reply to describe, from {source.reference},")


def _play_at_random(source: Source, described: Description) -> tuple[bool, list[str], list[int]]:
    """Play at random, and return three facts about the game.

    They are whether it lists legal actions, the extra numbers that it reports (as info.NAME), and the
    episodes' lengths.
    """
    is_masked, numbers, lengths = False, dict[str, None](), list[int]()
    normal = files.without_none({param.name: param.default for param in described.parameters()})
    # What fails here fails again where it is reported.
    with suppress(Failure), session.opened(source, described, normal) as opened:
        while len(lengths) < _EPISODES and sum(lengths) < _STEPS:
            seed = len(lengths)
            for state in (opened.reset(seed), *walks.walk(opened, seed, min(_STEPS, described.max_steps))):
                is_masked |= state.get("legal") is not None
                numbers |= {name: None for name, value in state.items() if isinstance(value, answers.NUMBERS)}
            lengths.append(len(opened.actions))
    counters = [f"info.{name}" for name in numbers if name not in _NO_COUNTERS and "/" not in name]
    return is_masked, counters[:100], lengths
