"""Barrels, rocks and flames. Each follows a precomputed path, so its position depends only on time."""

import math

from balance import rng
from balance.builtin.platformer import world
from balance.builtin.platformer.world import FLAME, FRAMES, HERO_HEIGHT, HERO_WIDTH, THROWER, tile_at
from balance.jit import Record, long_rule, rule

SIZE = 0.6
_TIMING = rng.WORLD + 2
_UNEVEN = 0.5  # of the time between two barrels, by which each may be late
_FILLED = 0.6  # of a barrel's track, at the start
_ROAM = 3  # tiles that a flame goes either way


@rule
def _add_point(s: Record, column: int, row: int) -> None:
    """Append a waypoint in the tile (column, row) to the hazard path that is being built."""
    at, track = s.points, s.tracks - 1
    if at < world.MAX_POINTS:
        s.point_x[at], s.point_y[at] = (s.left[column] + s.left[column + 1]) / 2, row + 1 - SIZE / 2
        if at > s.track_start[track]:
            leg = abs(s.point_x[at] - s.point_x[at - 1]) + abs(s.point_y[at] - s.point_y[at - 1])
            s.point_along[at] = s.point_along[at - 1] + leg
        s.points = s.track_start[track + 1] = at + 1


@rule
def _landing_row(p: Record, column: int, row: int) -> int:
    while row < p.height and not world.holds_up(p, column, row + 1):
        row += 1
    return row


@rule
def _is_open(p: Record, column: int, row: int) -> bool:
    return bool(0 <= column < p.width and not world.is_solid(p, column, row))


@rule
def _roll(s: Record, p: Record, column: int, row: int) -> None:
    """Compute a barrel's path: it rolls towards the middle, reverses after each fall, and ends at a wall."""
    way = 1 if 2 * column < p.width else -1
    for _ in range(world.MOST_FALLS):
        while _is_open(p, column + way, row) and world.holds_up(p, column, row + 1):
            column += way
        _add_point(s, column, row)
        if world.holds_up(p, column, row + 1):
            break
        row, way = _landing_row(p, column, row), -way
        _add_point(s, column, row)
        if row == p.height:
            break


@rule
def _roaming_end(p: Record, column: int, row: int, way: int) -> int:
    steps = 0
    while steps < _ROAM and world.is_footing(p, column + way * (steps + 1), row):
        steps += 1
    return column + way * steps


@long_rule
def _add_track(s: Record, p: Record, kind: int, column: int, row: int) -> None:
    s.track_kind[s.tracks] = kind
    s.tracks += 1
    is_flame = kind == FLAME
    _add_point(s, _roaming_end(p, column, row, -1 * is_flame), row)
    if kind == THROWER:
        _roll(s, p, column, row)
        return
    _add_point(
        s, _roaming_end(p, column, row, 1 * is_flame), row if is_flame else _landing_row(p, column, row)
    )


@rule
def lay_tracks(s: Record, p: Record) -> None:
    """Precompute the paths of the level's barrels, rocks and flames, and store them in the state `s`."""
    s.timing = rng.below(s.seed, _TIMING, 0, 2**31)  # kept, since a player sees the barrels under way
    for column in range(p.width):
        for row in range(p.height):
            if tile_at(p, column, row) >= THROWER:
                _add_track(s, p, tile_at(p, column, row), column, row)


@rule
def _pace(s: Record, p: Record, track: int) -> tuple[float, float]:
    """Return how many barrels or rocks enter path `track` per frame, and their speed in tiles a frame."""
    if s.track_kind[track] == THROWER:
        return p.barrel_rate / FRAMES, p.barrel_speed / FRAMES
    return p.rock_rate / FRAMES, p.rock_speed / FRAMES


@rule
def _length(s: Record, track: int) -> float:
    return float(s.point_along[s.track_start[track + 1] - 1])


@rule
def numbers(s: Record, p: Record, track: int, step: int) -> tuple[int, int]:
    """Return (start, stop): the indices of the hazards that may be on one path at frame `step`.

    `track` is the path's index. Its hazards are numbered in the order of their release.
    """
    rate, speed = _pace(s, p, track)
    if s.track_kind[track] == FLAME or rate == 0:
        return 0, 1 * (s.track_kind[track] == FLAME)
    return math.floor((step - _length(s, track) / speed) * rate) - 1, math.floor(step * rate) + 1


@long_rule
def place(s: Record, p: Record, track: int, number: int, step: int) -> tuple[bool, float, float]:
    """Return (is present, x, y) for the centre of the `number`th hazard on path `track`, at frame `step`."""
    length, offset = _length(s, track), rng.uniform(s.timing, track, 0)
    if s.track_kind[track] == FLAME:
        along = abs((2 * length * offset + step * p.flame_speed / FRAMES) % max(2 * length, 1e-9) - length)
    else:
        rate, speed = _pace(s, p, track)
        thrown = (number + offset + _UNEVEN * rng.uniform(s.timing + 1, track, number + 2**30)) / rate
        along = (step - thrown) * speed
        if not 0 <= along <= length or (
            s.track_kind[track] == THROWER and -thrown * speed > _FILLED * length
        ):
            return False, 0.0, 0.0
    at = s.track_start[track] + 1
    while at < s.track_start[track + 1] - 1 and s.point_along[at] < along:
        at += 1
    rest, x, y = float(s.point_along[at]) - along, float(s.point_x[at]), float(s.point_y[at])
    if s.point_y[at] != s.point_y[at - 1]:
        return True, x, y - rest
    return True, x - math.copysign(rest, x - float(s.point_x[at - 1])), y


@long_rule
def touched(s: Record, p: Record, x: float, y: float, step: int, margin: float) -> int:
    """Return the kind of hazard, such as FLAME, within `margin` of a hero at (x, y), or 0 if none is."""
    for track in range(s.tracks):
        first, end = numbers(s, p, track, step)
        for number in range(first, end):
            is_there, across, down = place(s, p, track, number, step)
            is_level = abs(down - y + HERO_HEIGHT / 2) < (SIZE + HERO_HEIGHT + margin) / 2
            if is_there and is_level and abs(across - x - HERO_WIDTH / 2) < (SIZE + HERO_WIDTH) / 2 + margin:
                return int(s.track_kind[track])
    return 0
