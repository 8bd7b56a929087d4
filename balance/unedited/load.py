"""Loading a user's unmodified game, by combining its TOML spec with what is guessed by playing it."""

import itertools
import math
import re
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import TRY_PLAINLY, InputError, pick
from balance.game.options import BAN, BanParam
from balance.hosts import expressions, keys
from balance.hosts.numbers import LIKELY, Number
from balance.hosts.protocol import Host
from balance.hosts.spec import ParamSpec, Project
from balance.isolation import child
from balance.params import Param
from balance.players import limits
from balance.schema import RESERVED, Actions, Endings, Score
from balance.spaces import Spaces
from balance.understanding import cache
from balance.understanding.rules import SECONDS, WON, Guesses, Rules, Shop
from balance.understanding.shop.shopper import at_site
from balance.unedited import questions
from balance.unedited.game import ForecastableUneditedGame, UneditedGame, env_class
from balance.workspace import Workspace, current

if TYPE_CHECKING:
    from balance.unedited.env import UneditedEnv

# The longest episodes, unless the spec or --max-steps says otherwise.
_ENDLESS_SECONDS, _UNSCORED_SECONDS, _WHOLE_GAME_SECONDS = 180, 600, 1800
_FIRST_FRAME_SECONDS = 10.0
_MOST_PLACES_NAMED = 4
_MOST_LIKELY = 12  # of the numbers that were found, besides those that the spec names


def load(host: Host) -> UneditedGame:
    """Load a user's game, guessing how it is played, and warn of what was guessed.

    If anything is unsure, raise OpenQuestions with the lines of a spec that would answer them.
    """
    game, guesses = examine(host)
    questions.require_answered(host.project, guesses)
    warn(*game.notes)  # now, since a wrong guess would spoil a training
    return game


def examine(host: Host) -> tuple[UneditedGame, Guesses]:
    """Work out how a game is played, in a child process, and return the game and what was guessed.

    It is no error here if questions are open.
    """
    project = host.project
    _require_valid(host)
    try:
        return child.call(Workspace.of(project.root), _examine, host)
    except child.Lost as lost:
        fix = "A loop must read events or show a picture, and a thread may wait only by `time`, `threading` "
        fix += "or `queue`. If it is only slow, raise `timeout` in a spec."
        advice = fix if lost.hung else TRY_PLAINLY
        raise InputError(f"Playing {project.name} stopped: {lost}. {advice}") from None


def _require_valid(host: Host) -> None:
    project, spec = host.project, host.project.spec
    for step in spec.start or ():
        if keys.seconds_to_wait(step) is None:
            keys.require_known(step, host.key_names)
    in_shop = itertools.chain(*spec.options.values(), *spec.upgrades.values(), spec.chores or ())
    for words in (*(spec.actions or ()), *in_shop, spec.next_wave or keys.NOTHING):
        keys.require_known(at_site(words, (0, 0)), host.key_names)
    for name in spec.upgrades:
        pick("option to upgrade", name, spec.options or ["none"], ". Upgrades go with a list of `options`")
    for expression in filter(
        None, (spec.over, spec.won, spec.stage, spec.money, project.score or spec.score)
    ):
        expressions.compiled(expression)


def _examine(given: Host) -> tuple[UneditedGame, Guesses]:
    host = given.in_copy()
    project = host.project
    child.allow(max(project.spec.timeout, _FIRST_FRAME_SECONDS))
    guesses, spec = cache.guesses_for(host), project.spec
    rules = guesses.rules
    named = _named_numbers(host, guesses)
    env, sees_things = env_class(rules)(host, rules, {}), not (rules.pixels or rules.shop)
    step_seconds, spaces = env.step_seconds, Spaces.of(env)
    actions = _purchases(rules.shop) if rules.shop else _presses_of(env, guesses)
    ours = [BanParam.of(spaces, actions.names, actions.options)] if rules.shop else []
    is_timed = rules.score == SECONDS
    units = {rules.stage: "stages", SECONDS: "seconds", WON: "wins"}
    unit = spec.score_unit or units.get(rules.score, "points")
    asked_seconds = _as_asked(host, step_seconds, rules.tick_rate)
    wins = ("won",) if rules.can_be_won else ()
    likely = [name for name, number in named.items() if number.is_likely and name not in spec.params]
    game = (ForecastableUneditedGame if sees_things else UneditedGame)(
        name=project.name,
        title=spec.title or guesses.caption.strip() or project.name,
        params=(
            *(_param(number, spec.params.get(name, ParamSpec())) for name, number in named.items()),
            *ours,
        ),
        presets={},
        score=Score(
            unit, only_rises=is_timed or None, lower_is_better=spec.lower_is_better, key="info.score"
        ),
        max_steps=spec.max_steps or math.ceil(_longest_seconds(rules) / asked_seconds - 1e-3),
        step_seconds=step_seconds,
        actions=actions,
        is_turn_based=rules.shop is not None,
        endings=Endings(("ended", *wins), wins, spec.win_score),
        spaces=spaces,
        first_inputs=env.encoder.first_part if sees_things else 0,
        is_guessed=True,
        starts_afresh=True,
        workspace=current.required().workspace,
        host=given,
        source=given.project,
        rules=rules,
        places={name: number.places for name, number in named.items()},
        likely=(*spec.params, *likely[:_MOST_LIKELY]),
        refusals={name: number.overridden for name, number in named.items() if number.overridden},
        notes=tuple(_notes(project, guesses)),
        sources=host.digests(guesses.sources),
        recorded_from=None if rules.shop else guesses.recorded_from,
    )
    defaults = {name: param.default for name, param in spec.params.items() if param.default is not None}
    return game.with_presets(spec.presets, defaults), guesses


def _presses_of(env: "UneditedEnv", guesses: Guesses) -> Actions:
    rules = guesses.rules
    return Actions(
        rules.actions,
        "hold",
        features=() if rules.pixels else env.encoder.action_features,
        are_advised=bool(rules.board and rules.board.model),
        futile=() if rules.pixels else env.encoder.futile,
        need_timing=rules.needs_timing,
        are_awaited=bool(rules.board and rules.board.waits),
        lead_far=rules.has_places,
        are_recorded=guesses.recorded_from is not None,
    )


def _purchases(shop: Shop) -> Actions:
    from balance.unedited.shop_env import choices_in

    choices = choices_in(shop)
    return Actions(
        ("wait", *(choice.name for choice in choices)),
        is_masked=True,
        options={
            option.name: tuple(at for at, choice in enumerate(choices, 1) if choice.option == option)
            for option in shop.options
        },
        are_purchases=True,
        upgrades={option.name: option.upgrades for option in shop.options if option.upgrades},
        are_awaited=True,
    )


def _longest_seconds(rules: Rules) -> int:
    """Return how long an episode may last. A whole game must fit, if it can be won."""
    if rules.shop:
        return _WHOLE_GAME_SECONDS
    if not rules.can_be_won:
        return _ENDLESS_SECONDS
    return _UNSCORED_SECONDS if rules.score == WON else _WHOLE_GAME_SECONDS


def _as_asked(host: Host, seconds: float, tick_rate: float) -> float:
    """Convert `seconds` at the engine's rounded frame rate to seconds at exactly `tick_rate`."""
    period = host.frame_period(tick_rate)
    return seconds * 1000 / tick_rate / period if period else seconds


def _named_numbers(host: Host, guesses: Guesses) -> dict[str, Number]:
    """Return the game's parameters by name: those in its TOML spec, then those found in its source."""
    found = {number.name: number for number in guesses.numbers}
    project = host.project
    named = {}
    for name, declared in project.spec.params.items():
        if name in (*RESERVED, *limits.UNLIMITED) or not re.fullmatch(r"[\w.-]+", name):
            raise InputError(
                f"A parameter cannot be called '{name}'. Give it another name in {project.reference}."
            )
        if declared.number is None and declared.code is None and declared.line is None:
            also = ". A number within an expression is named by `number` and `code`"
            number = found[pick(f"{project.name} parameter", declared.name or name, found, also)]
            if number.overridden:
                raise InputError(number.overridden)
        else:
            number = host.locate(name, declared, guesses.sources)
        named[name] = replace(number, name=name, weight=LIKELY)
    taken = {place for number in named.values() for place in number.places}
    unusable = {*RESERVED, *limits.UNLIMITED, *named, *([BAN] if guesses.rules.shop else [])}
    free = {name: number for name, number in found.items() if taken.isdisjoint(number.places)}
    return named | {name: number for name, number in free.items() if name not in unusable}


def _param(number: Number, declared: ParamSpec) -> Param:
    kind = declared.type or ("number" if type(number.value) is int else "")
    low = -math.inf if declared.low is None else declared.low
    high = math.inf if declared.high is None else declared.high
    where = f"{number.file}, line {number.line}" + (f": {number.code}" if number.code else "")
    about = f"{declared.help} ({where})" if declared.help else where
    return Param(number.name, number.value, low, high, declared.unit, about, kind, is_listed=number.is_listed)


def guessed_parts(project: Project, guesses: Guesses) -> dict[str, Caveat]:
    """Return a notice of each guess about a game, keyed by the TOML setting that would override it."""
    spec, rules, parts = project.spec, guesses.rules, {}
    if not (project.score or spec.score):
        found = "guessed_score" if guesses.score_rose else "guessed_still_score"
        kind = {SECONDS: "guessed_no_score", WON: "guessed_score_is_win"}.get(rules.score, found)
        parts["score"] = Caveat(kind, score=rules.score)
    if spec.over is None and guesses.signs:
        signs = [
            Caveat(sign.kind, detail=sign.detail, unseen="" if sign.was_seen else Caveat("ends_unseen"))
            for sign in guesses.signs[:2]
        ]
        parts["over"] = Caveat("guessed_end", signs=signs)
    if spec.won is None and rules.can_be_won:
        parts["won"] = Caveat("guessed_win", won=rules.won)
    if spec.stage is None and rules.stage and rules.stage != rules.score:
        parts["stage"] = Caveat("guessed_stage", stage=rules.stage)
    if rules.shop and not spec.options:
        names = [option.name for option in rules.shop.options]
        parts["options"] = Caveat("guessed_shop", money=rules.shop.money, options=names)
    elif spec.actions is None and rules.actions[1:] and not rules.shop:
        parts["actions"] = Caveat("guessed_actions", presses=_presses(rules))
    if spec.start is None and rules.start:
        parts["start"] = Caveat("guessed_start", steps=rules.start)
    if spec.observation is None and rules.pixels:
        parts["observation"] = Caveat("guessed_pixels")
    elif spec.avatar is None and not (rules.pixels or rules.shop):
        name = rules.kinds[rules.avatar].name if rules.avatar is not None else ""
        parts["avatar"] = Caveat("guessed_avatar", avatar=name) if name else Caveat("guessed_no_avatar")
    return parts


def _presses(rules: Rules) -> list[str]:
    """Return the presses that a game's actions are made of, with those on a board's many places as one."""
    presses = list(dict.fromkeys(press for action in rules.actions[1:] for press in action.split("+")))
    placed = [press for press in presses if keys.action(press).position]
    if len(placed) <= _MOST_PLACES_NAMED:
        return presses
    verbs = Counter(press.rsplit(" ", 2)[0] for press in placed)
    return [
        *(press for press in presses if press not in placed),
        *(f"{verb} at {n} places" for verb, n in verbs.items()),
    ]


def _notes(project: Project, guesses: Guesses) -> list[Caveat]:
    parts = list(guessed_parts(project, guesses).values())
    notes = [Caveat("guessed", game=project.name, parts=parts, spec=project.spec_name)] if parts else []
    if guesses.has_no_frame_rate:
        notes.append(Caveat("no_frame_rate", game=project.name))
    if (shop := guesses.rules.shop) and not shop.is_whole:
        notes.append(Caveat("shop_not_whole", game=project.name, spec=project.spec_name))
    if guesses.rules.board and guesses.rules.board.waits and not shop:
        notes.append(Caveat("waits_for_moves", game=project.name))
    return notes
