"""Turning the objects drawn in a frame into an agent's observation."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from balance.game.protocol import LOADING_SECONDS
from balance.hosts.frame import Frame, Thing
from balance.hosts.protocol import Run
from balance.isolation import child
from balance.understanding.plans import Plan, plan_in
from balance.understanding.rules import WALLS, Rules, ThingKind
from balance.understanding.things.backdrop import walls_in
from balance.understanding.things.colours import BLACK
from balance.understanding.things.terrain import common_shift
from balance.understanding.trials import read_numbers
from balance.unedited import level_map, outlook, surroundings, view
from balance.unedited.surroundings import Surroundings
from balance.unedited.view import View

PICTURE_SIDE = 64
OTHER = ThingKind(name="anything else", units=(), slots=2, varies_in_size=True)  # such as a late boss
_NEAR = 0.15  # of the window's side; distances are squeezed, so that those below this are told apart best
_USUAL_SPEED = 0.3  # window sides a second
_IGNORED = -1  # in place of a kind's number
_CROWDED = 60  # things
_MOST_COLOURS = 50_000  # that a sorter remembers
_NO_BOXES = np.zeros((0, view.KIND + 1))


def seen_kinds(rules: Rules) -> list[ThingKind]:
    """Return the kinds of object, such as enemies, that the agent observes, in observation order."""
    return [kind for kind in (*rules.kinds, OTHER) if kind.slots]


class Sorter:
    """Classifies the objects drawn in a frame into numbered kinds, such as enemies or coins.

    The kinds that the agent observes come first, then those that are only on its map, then the avatar's.
    """

    def __init__(self, rules: Rules) -> None:
        numbered = seen_kinds(rules)
        self._other = len(numbered) - 1
        numbered += [kind for kind in rules.kinds if kind.layer is not None and not kind.slots]
        numbered += [] if rules.avatar is None else [rules.kinds[rules.avatar]]
        self.layers = np.array([-1 if kind.layer is None else kind.layer for kind in numbered])
        numbers = {id(kind): at for at, kind in reversed(list(enumerate(numbered)))}  # comparing is slow
        self.avatar_kind = _IGNORED if rules.avatar is None else numbers[id(numbered[-1])]
        self._units = [
            (numbers.get(id(kind), _IGNORED), unit, kind.slots) for kind in rules.kinds for unit in kind.units
        ]
        self._size, self._last = rules.size, (list[Thing](), _NO_BOXES)
        self._has_order = any(unit.order is not None for _, unit, _ in self._units)
        # For each call: its kind; a list of kinds by the order of drawing; or a tuple of kinds with colours.
        self._by_call: dict[tuple[str, str], Any] = {}
        self._by_colour: dict[tuple[Any, ...], int] = {}

    def boxes(self, things: Sequence[Thing]) -> np.ndarray:
        """Return a row (centre x, y, half width, half height, kind) for each on-screen object not ignored."""
        if len(things) < _CROWDED or self._has_order:
            table = self._table(things)
        else:  # most of a crowded frame is a map, and a host may list the same objects for it again
            things, (before, table) = list(things), self._last
            kept = min(len(things), len(before))
            changed = [at for at in range(kept) if things[at] is not before[at]]
            table = np.vstack([table[:kept], self._table(things[kept:])])
            table[changed] = self._table([things[at] for at in changed])
            self._last = things, table
        return np.asarray(table[table[:, view.KIND] != _IGNORED])

    def _table(self, things: Sequence[Thing]) -> np.ndarray:
        by_call, (width, height), other = self._by_call, self._size, self._other
        if len(self._by_colour) > _MOST_COLOURS:
            self._by_colour.clear()
        numbers: list[float] = []
        counts: dict[str, int] = {}
        for site, owner, colour, x, y, w, h in things:
            kind = by_call.get((site, owner))
            if kind is None:
                kind = by_call[site, owner] = self._candidates(site, owner)
            if type(kind) is list:
                order = counts[site] = counts.get(site, -1) + 1
                kind = kind[min(order, len(kind) - 1)]
            elif type(kind) is tuple:
                if (nearest := self._by_colour.get(key := (site, owner, colour or BLACK))) is None:
                    nearest = self._by_colour[key] = min(kind, key=lambda each: math.dist(each[1], key[2]))[0]
                kind = nearest
            is_backdrop_or_text = kind == other and (colour is None or 2 * w * h > width * height)
            if is_backdrop_or_text or x > width or y > height or x + w < 0 or y + h < 0:
                kind = _IGNORED
            numbers += x + w / 2, y + h / 2, w / 2, h / 2, kind
        return np.array(numbers, float).reshape(-1, view.KIND + 1)

    def _candidates(self, site: str, owner: str) -> Any:
        of_call = [(kind, unit) for kind, unit, _ in self._units if (unit.site, unit.owner) == (site, owner)]
        if ordered := sorted((unit.order, kind) for kind, unit in of_call if unit.order is not None):
            return [kind for _, kind in ordered]
        kinds = {kind for kind, _ in of_call}
        if len(kinds) > 1:
            return tuple((kind, unit.colour) for kind, unit in of_call)
        if not kinds and owner:  # a pose that was never seen, if the class is only one thing
            kinds = {kind for kind, unit, slots in self._units if unit.owner == owner and slots}
        if not kinds:  # a class that was never seen, drawn by a call that draws several as one kind
            of_site = [(kind, unit.owner) for kind, unit, _ in self._units if unit.site == site]
            kinds = {kind for kind, _ in of_site} if len({owner for _, owner in of_site}) > 1 else set()
        return kinds.pop() if len(kinds) == 1 else self._other


class Observer:
    """Tracks the positions and velocities of the player's avatar and the nearest objects in one episode."""

    attention: int | None = None  # how many things a player with a narrow focus sees, of all kinds together
    plan: Plan | None = None  # the position, on a board whose moves are known

    def __init__(self, rules: Rules, sorter: Sorter) -> None:
        self._rules, self._places = rules, np.array(surroundings.clicked_places(rules), float)
        _compile(bool(rules.layers), bool(len(self._places)))
        self._sorter, self._side = sorter, float(max(rules.size))
        self._follows_mouse = rules.avatar is None and rules.uses_mouse
        self._may_change_ends = rules.avatar_index is None
        slots = [kind.slots for kind in seen_kinds(rules)]
        self.view = view.empty_view(slots, rules.map_shape, surroundings.shown_size(rules, len(slots)))
        self._backdrop: np.ndarray | None = None
        self._painted_walls = np.zeros(rules.map_shape, np.uint8)
        self._earlier, self._seconds = _NO_BOXES, 1.0
        self.view.avatar[[view.X, view.Y]] = rules.size[0] / 2, rules.size[1] / 2
        self.view.avatar[view.INDEX] = rules.avatar_index or 0
        self._last_things: Sequence[Thing] | None = None
        self._last_boxes = _NO_BOXES

    def look(self, run: Run, before: Frame, seconds: float, action: int) -> None:
        """Update the view from the run's latest frame, and velocities from the frame `seconds` before it."""
        sorter, last, frame, seen, rules = self._sorter, self._last_boxes, run.frame, self.view, self._rules
        earlier = last if before.things is self._last_things else sorter.boxes(before.things)
        self._last_things, self._last_boxes = frame.things, (now := sorter.boxes(frame.things))
        self._earlier, self._seconds = earlier, seconds
        if self._follows_mouse:
            seen.avatar[: view.Y + 1] = frame.pointer
        view.update(
            *seen.nearest, now, earlier, last, sorter.avatar_kind, self._may_change_ends, seconds, self._side
        )
        if self.attention:
            seen.keep_nearest(self.attention)
        if seen.squares.size:
            if rules.ground:
                self._look_at(run.backdrop(rules.square))
            seen.squares[:] = self._painted_walls
            level_map.paint(seen.squares, now, sorter.layers, rules.square)
        if rules.facing and math.isfinite(
            way := rules.facing.radians(read_numbers(frame, rules.facing.variables))
        ):
            seen.avatar[view.FACING_X :] = math.cos(way), math.sin(way)
        if seen.shown.size:
            surroundings.read_shown(seen.shown, rules, frame, action)
        if rules.board and (plan := plan_in(rules.board, frame, action)):
            self.plan = plan
            surroundings.advise(seen.shown, rules, plan)
        if len(self._places):
            at_places = seen.shown[len(rules.readings) : -1].reshape(len(self._places), -1)
            surroundings.read_places(at_places, self._places, now, self._side)

    def _look_at(self, backdrop: np.ndarray | None) -> None:
        if backdrop is not self._backdrop:
            self._backdrop = backdrop
            is_whole = backdrop is not None and backdrop.shape[:2] == self._painted_walls.shape
            self._painted_walls[:] = walls_in(backdrop, self._rules.ground) if is_whole else 0  # type: ignore[arg-type]

    def scrolling(self) -> np.ndarray:
        """Return the velocity, across and down, at which the level's walls move over the window."""
        if WALLS not in self._sorter.layers:
            return np.zeros(2)
        is_wall = self._sorter.layers == WALLS
        before, now = (
            each[is_wall[each[:, view.KIND].astype(int)], : view.KIND]
            for each in (self._earlier, self._last_boxes)
        )
        return common_shift(before, now)[0] / self._seconds


class Encoder:
    """Encodes the avatar and the objects near it as a vector of numbers from -1 to 1 (see docs/pygame.md)."""

    def __init__(self, rules: Rules) -> None:
        kinds, side = seen_kinds(rules), max(rules.size)
        near, speed = _NEAR * side, _USUAL_SPEED * side
        scales = [1.0, 1.0, speed, speed, 0.5, 0.5, near, near, near, near, 0.1] + [0.1] * len(rules.actions)
        for kind in kinds:
            slot = [0.1, near, near, near / 2, near / 2, speed, speed]
            if kind.varies_in_size:
                slot.append(0.3)
            scales += ([10.0, near, near, near, near] if kind.slots >= view.MANY else []) + slot * kind.slots
        self._outlook_at, self._usual_speed = len(scales), speed
        self._rest_at, self._rest = (
            len(scales) + outlook.WAYS * (len(kinds) + 1),
            Surroundings(rules, len(kinds)),
        )
        self.size = self._rest_at + self._rest.size
        self.first_part = self._rest_at if self._rest.size else 0  # see `GameInfo.first_inputs`
        self.futile = tuple(self._rest_at + at for at in self._rest.futile)
        # For each action: the outlook its way, on each kind and the edges, and whether it is being held.
        self.action_features = tuple(
            (
                *range(len(scales) + outlook.way_of(action), self._rest_at, outlook.WAYS),
                view.AVATAR_NUMBERS + number,
                *(self._rest_at + at for at in self._rest.features_of(action)),
            )
            for number, action in enumerate(rules.actions)
        )
        self._scales = np.array(scales)  # the value of each number that is squeezed to a half
        self._layout = np.array([(kind.slots, kind.varies_in_size) for kind in kinds], np.int64)
        self._sizes = len(rules.actions), float(rules.size[0]), float(rules.size[1])

    def encode(self, seen: View, action: int) -> np.ndarray:
        """Return the observation vector for the avatar and objects in `seen`, while `action` is held."""
        numbers = np.zeros(self.size, np.float32)
        view.encode(
            numbers[: self._outlook_at], *seen.nearest, self._layout, self._scales, action, *self._sizes
        )
        outlook.encode(
            numbers[self._outlook_at : self._rest_at], *seen.nearest, self._usual_speed, *self._sizes[1:]
        )
        if self._rest.size:
            self._rest.encode(numbers[self._rest_at :], seen)
        return numbers


@cache
def _compile(has_map: bool, has_places: bool) -> None:
    """JIT-compile the observation code now, with a longer timeout, so that no step is mistaken for a hang."""
    with child.allowing(LOADING_SECONDS):
        rules = Rules(size=(1, 1), actions=("",), ground=(BLACK,) * has_map, is_top_down=True)
        seen = view.empty_view([OTHER.slots], rules.map_shape)
        view.update(*seen.nearest, _NO_BOXES, _NO_BOXES, _NO_BOXES, _IGNORED, False, 1.0, 1.0)
        if has_map:
            level_map.paint(seen.squares, _NO_BOXES, Sorter(rules).layers, 1.0)
            level_map.measure_room(np.zeros(4), seen.squares, 0.0, 0.0, 0.0, 0.0)
        if has_places:
            surroundings.read_places(np.zeros((1, 1), np.float32), np.zeros((1, 2)), _NO_BOXES, 1.0)
        Encoder(rules).encode(seen, 0)
