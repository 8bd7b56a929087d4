"""Finding the variable that says which way a ship or a car points, where keys turn it and drive it on."""

import itertools
import math

from balance.hosts import keys
from balance.understanding import words
from balance.understanding.inputs import holding
from balance.understanding.rules import Facing
from balance.understanding.screens import Screen
from balance.understanding.things.avatar import Avatar

_TURNS = (("left", "right"), ("a", "d"))
_DRIVES = ("up", "w", "space")
_TURN_SECONDS, _DRIVE_SECONDS = (0.15, 0.3), 0.7
_LEAST_MOVE = 8  # pixels
_TOLERANCE, _LEAST_TURN = math.radians(15), math.radians(25)
_MOST_VARIABLES = 12


def find_facing(screen: Screen, presses: list[str], avatar: Avatar) -> Facing | None:
    """Return how to read the avatar's direction, if that tells where it goes after two different turns."""
    turns = next((pair for pair in _TURNS if set(pair) <= set(presses)), None)
    drive = next((key for key in _DRIVES if key in presses), None)
    if not (turns and drive):
        return None
    turned = (screen.trial(key).frames[-1] for key in turns)
    left, right = map(avatar.place_in, turned)
    if not (left and right) or math.dist(left, right) > max(avatar.thing.width, avatar.thing.height) / 2:
        return None  # these keys move it
    moving = (f"{turns[0]}+{drive}", f"{turns[1]}+{drive}")  # a car may turn only then
    return _fitted(screen, avatar, turns, drive) or _fitted(screen, avatar, moving, drive)


def _fitted(screen: Screen, avatar: Avatar, turns: tuple[str, str], drive: str) -> Facing | None:
    samples = [_drive(screen, avatar, *turn, drive) for turn in zip(turns, _TURN_SECONDS, strict=True)]
    if not (samples[0] and samples[1]) or _apart(samples[0][0], samples[1][0]) < _LEAST_TURN:
        return None
    (_, first), (_, second) = samples[0], samples[1]
    names = [name for name in first if second.get(name, first[name]) != first[name]]
    names = sorted(names, key=lambda name: not words.OWN_SIDE(name))[:_MOST_VARIABLES]

    def error(facing: Facing) -> float:
        known = filter(None, samples)
        return max(
            _apart(way, facing.radians([values[name] for name in facing.variables])) for way, values in known
        )

    scales, offsets = (1.0, -1.0, math.pi / 180, -math.pi / 180), (0.0, math.pi / 2, math.pi, -math.pi / 2)
    angles = itertools.product(names, scales, offsets)
    candidates = [Facing(variables=(name,), scale=scale, offset=offset) for name, scale, offset in angles]
    candidates += [Facing(variables=(x, y)) for x, y in itertools.pairwise(names) if x[:-1] == y[:-1]]
    return min((each for each in candidates if error(each) < _TOLERANCE), key=error, default=None)


def _drive(
    screen: Screen, avatar: Avatar, turn: str, seconds: float, drive: str
) -> tuple[float, dict[str, float]] | None:
    """Turn, then drive. Return the direction in which that first moved the avatar, and the variables."""
    resting, driven = (
        screen.play(holding((turn, seconds), (keys.NOTHING, 0), (key, _DRIVE_SECONDS)))
        for key in (keys.NOTHING, drive)
    )
    if not (resting.inspected and driven.inspected):
        return None
    steady = {name: value for name, value in driven.inspected.items() if resting.inspected.get(name) == value}
    for frames in zip(resting.frames, driven.frames, strict=False):
        start, end = map(avatar.place_in, frames)
        if start and end and math.dist(start, end) >= _LEAST_MOVE:
            return math.atan2(end[1] - start[1], end[0] - start[0]), steady
    return None


def _apart(one: float, other: float) -> float:
    return abs(math.remainder(one - other, math.tau))
