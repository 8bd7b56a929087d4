"""Deciding what the agent observes: the positions of objects relative to the player, or else pixels."""

import math

import numpy as np

from balance.errors import pick
from balance.hosts.frame import Frame
from balance.understanding.rules import ThingKind
from balance.understanding.things.avatar import Avatar
from balance.understanding.things.backdrop import find_ground
from balance.understanding.things.board import find_board
from balance.understanding.things.kinds import SLOTS, find_kinds
from balance.understanding.things.readings import find_readings
from balance.understanding.things.tiles import with_tiles_sorted
from balance.understanding.things.units import Units
from balance.understanding.trials import Trials


def add_view(trials: Trials, games: list[list[Frame]], is_cleared: bool, avatar: Avatar | None) -> None:
    """Choose what the agent observes, objects around the player or else pixels; save it in `trials.rules`.

    `games` are the frames of play of some trials. `is_cleared` says that each frame wipes the window.
    """
    spec, rules, window_area = trials.project.spec, trials.rules, math.prod(trials.rules.size)
    units = Units(games)
    unit, index = units.of_avatar(avatar) if avatar else (None, None)
    kinds = find_kinds(units, unit, index or 0, rules)
    names = [kind.name for kind in kinds]
    avatar_kind = next((at for at, kind in enumerate(kinds) if unit in kind.units), None)
    guessed_name = "none" if avatar_kind is None else names[avatar_kind]
    if spec.avatar is not None and spec.avatar.casefold() != guessed_name.casefold():
        name = pick("avatar", spec.avatar, [*names, "none"])
        avatar_kind, index = None if name == "none" else names.index(name), None
    trials.update(avatar=avatar_kind, avatar_index=index)
    own = None if avatar_kind is None else kinds[avatar_kind]
    board = None if spec.observation == "pixels" else find_board(games, rules, own)
    if own and not board:
        kinds = with_tiles_sorted(kinds, games, trials.rules)
    for at in _named(kinds, names, spec.ignore, "thing to ignore"):
        kinds[at] = kinds[at].model_copy(update={"slots": 0, "layer": None})
    for at in _named(kinds, names, spec.see, "thing to see"):
        kinds[at] = kinds[at].model_copy(update={"slots": kinds[at].slots or SLOTS})
    if spec.observation is None:
        has_things = avatar_kind is not None or any(kind.slots for kind in kinds)
        pixels = rules.pixels or not (has_things and (is_cleared or _is_redrawn(games, window_area)))
    else:
        pixels = spec.observation == "pixels"
    trials.update(kinds=tuple(kinds), pixels=pixels, draws=rules.draws or pixels)
    if not pixels:
        ground = find_ground(trials, own) if own and not board else ()
        trials.update(board=board, readings=find_readings(games, board), ground=ground)


def _named(kinds: list[ThingKind], wholes: list[str], given: list[str], what: str) -> list[int]:
    """Return the indices of the kinds that a spec names. One of `wholes` stands for all its sorted tiles."""
    names = [kind.name for kind in kinds]
    picked = {pick(what, name, dict.fromkeys([*names, *wholes])) for name in given}
    whole_of = {name: name if name in wholes else name.partition(" ")[2] for name in names}
    return [at for at, name in enumerate(names) if name in picked or whole_of[name] in picked]


def _is_redrawn(games: list[list[Frame]], window_area: int) -> bool:
    """Return whether the game redraws everything in each frame, so that drawing calls reveal every object."""
    frames = (frame for game in games for frame in game[1:] if frame.things)
    areas = [sum(thing.area for thing in frame.things) for frame in frames]
    return bool(areas) and bool(np.median(areas) > window_area / 2)
