"""Giving a user's game its legal actions, their names, its options, and the numbers in its `info`."""

import math
import statistics
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING, Any

from balance import usercode
from balance.agents.legal import can_mask
from balance.errors import InputError
from balance.game import options, seats
from balance.game.options import BAN, NO_BAN, BanParam
from balance.game.seats import SEAT, SeatedEnv
from balance.isolation import child
from balance.kinds.gym import survey
from balance.kinds.gym.parameters import EPISODE, Binding
from balance.schema import Score
from balance.spaces import Spaces

if TYPE_CHECKING:
    from balance.kinds.gym.game import GymGame

_SHORTEST_TURN = 0.2  # seconds; a game of turns gives `render_fps` only to pace its pictures


def declared_names(env: Any, spaces: Spaces, in_spec: Sequence[str], title: str) -> tuple[str, ...]:
    """Return the names that the spec or the env gives the actions; empty if neither does."""
    if not spaces.is_one_choice:
        return ()
    (start,), (count,) = spaces.action[0].starts, spaces.action[0].counts
    if in_spec and len(in_spec) != count:
        raise InputError(
            f"action_names has {len(in_spec)} names, and {title} has {count} actions. Name each."
        )
    game = usercode.unwrapped(env)
    given: Any
    for given in (in_spec, *(getattr(game, name, None) for name in ("action_names", "get_action_meanings"))):
        with suppress(*usercode.FAILURES):  # then they go by their numbers
            given = given() if callable(given) and not isinstance(given, type) else given
            names = [given[start + at] for at in range(count)] if isinstance(given, dict) else list(given)
            if len(names) == count:
                return tuple(str(name.name if isinstance(name, Enum) else name).strip() for name in names)
    return ()


def with_seats(game: "GymGame", env: SeatedEnv, metadata: Mapping[str, Any]) -> "GymGame":
    """Return a PettingZoo game with its players, and with `seat` unless it has one of its own."""
    match, has_own = env.match, SEAT.name in game.bindings
    is_sequential = not (match.is_simultaneous or metadata.get("is_parallelizable"))
    takes_turns = game.spaces.is_one_choice and (is_sequential or _is_slow(game))
    game = replace(
        game,
        players=match.seats,
        has_seats=True,
        is_masked=can_mask(game.spaces.action),
        is_turn_based=takes_turns,
        seats_are_alike=env.seats_are_alike,
        score=seats.SCORE if game.score_key == seats.WINS else game.score,
        causes=seats.CAUSES if match.seats > 1 else ("ended",),
        wins=("won",) * (match.seats > 1),
    )
    if has_own:
        return game
    bindings = {**game.bindings, SEAT.name: Binding(EPISODE, SEAT.name)}
    return replace(game, params=(*game.params, SEAT), bindings=bindings)


def _is_slow(game: "GymGame") -> bool:
    return math.isnan(game.step_seconds) or game.step_seconds >= _SHORTEST_TURN


def with_ban(game: "GymGame") -> "GymGame":
    """Return the game with its options and, unless it has a `ban` of its own, with ours."""
    known = options.grouped(game.spaces, game.actions, game.source.spec.action_groups if game.actions else {})
    has_own = BAN in game.bindings and game.bindings[BAN].place != EPISODE
    if has_own or not known or game.source.declared_only:
        return replace(game, options=known)
    ban = replace(BanParam.of(game.spaces, game.actions, known), default=game.overrides.get(BAN, NO_BAN))
    return replace(
        game,
        options=known,
        params=(*(param for param in game.params if param.name != BAN), ban),
        bindings={**game.bindings, BAN: Binding(EPISODE, BAN)},
        unlisted=game.unlisted - {BAN} if game.is_masked or game.actions else game.unlisted | {BAN},
    )


def surveyed(game: "GymGame") -> "GymGame":
    """Return the game with what random play shows of it."""
    seen, spec, action = survey.Survey(game.is_masked), game.source.spec, game.spaces.action[0]
    with suppress(child.Lost):  # a game that hangs or dies does so again where that is reported
        seen = child.call(game.workspace, survey.play, game) if not game.source.declared_only else seen
    names = game.actions if game.spaces.is_one_choice and len(game.actions) == action.counts[0] else ()
    if game.spaces.is_one_choice and not names:
        guessed = seen.names(action.counts[0]) or [""] * action.counts[0] * bool(spec.action_groups)
        names = tuple(name or str(number) for number, name in enumerate(guessed, action.starts[0]))
    keys = tuple(dict.fromkeys([*(key.removeprefix("info.") for key in spec.info), *seen.numbers]))
    numbers = {f"info.{key}".replace("/", "."): key for key in keys}
    taken = {param.name for param in game.params}
    numbers = {name: key for name, key in numbers.items() if name not in taken}
    others = {name: text for name, text in game.metrics.items() if not name.startswith("info.")}
    takes_turns = game.is_turn_based or (seen.is_masked and _is_slow(game) and game.spaces.is_one_choice)
    game = replace(
        game,
        actions=names,
        is_masked=seen.is_masked,
        is_turn_based=takes_turns if spec.turn_based is None else spec.turn_based,
        usual_moves=statistics.fmean(seen.lengths or [0]),
        info_keys=tuple(numbers.values()),
        metrics=others | {name: f"the game's {name} at the end" for name in numbers},
    )
    return with_ban(_as_one_team(game) if seen.is_cooperative else game)


def _as_one_team(game: "GymGame") -> "GymGame":
    """Nobody beats a team-mate, so the score is the shared reward, unless the user chose one."""
    if game.source.score or "score" in game.source.spec.model_fields_set:
        return game if game.score_key == seats.WINS else replace(game, causes=("ended",), wins=())
    return replace(game, score_key="return", score=Score("", only_rises=None), causes=("ended",), wins=())
