"""Sorting drawn things into kinds, and deciding how many of each kind the agent sees."""

import re

import numpy as np

from balance.hosts.frame import Thing
from balance.understanding.rules import ThingKind, Unit
from balance.understanding.things.grouping import groups_of
from balance.understanding.things.naming import name_of, with_distinct_names
from balance.understanding.things.units import ThingsByUnit, Units, parse_site

# Names of what is drawn only for looks.
_DECORATION = re.compile(r"score|background|\bbg|cloud|particle|grass|sky|shadow|trail", re.IGNORECASE)
# Names of an avatar that grows, though trial play may never have fed it.
_GROWS = re.compile(r"snake|worm|body|segment|tail", re.IGNORECASE)
_MOST_KINDS, _SLOTS = 8, 4
_MANY = 3  # at once; of such a kind there may well be more later
_MESSAGE_ROWS = 3  # text that keeps to so few heights is not a thing in play
_VARYING_SHARE = 0.2  # of the usual area
_SAMPLED_FRAMES, _SAMPLED_PARTS = 20, 5


def find_kinds(units: Units, avatar: Unit | None, window_area: int) -> list[ThingKind]:
    """Return the kinds of thing, sorted by name. Scenery and messages get no slots in the observation."""
    if not units.all:
        return []
    groups = [_Group(units, numbers, avatar, window_area) for numbers in groups_of(units)]
    groups.sort(key=lambda group: (group.has_avatar, group.moves, len(group.frames)), reverse=True)
    kinds = [group.kind() for group in groups if group.frames]
    surplus = [kind for kind in kinds if kind.slots][_MOST_KINDS:]  # these count as anything else
    return with_distinct_names([kind for kind in kinds if kind not in surplus])


class _Group:
    """The units that make up one kind of thing, with the things that they draw in each frame."""

    def __init__(self, units: Units, numbers: list[int], avatar: Unit | None, window_area: int) -> None:
        self._units, self._numbers, self._window_area = units, numbers, window_area
        self._members = tuple(units.all[number] for number in numbers)
        frames = ([thing for number in numbers for thing in frame.get(number, ())] for frame in units.frames)
        self.frames = [frame for frame in frames if frame]
        self.has_avatar = avatar in self._members
        self.moves = any(_boxes(frame) != _boxes(self.frames[0]) for frame in self.frames)
        self._things = [thing for frame in self.frames for thing in frame]
        self._is_text = all(thing.colour is None for thing in self._things)
        self._most_at_once = max(map(len, self.frames), default=0)

    def kind(self) -> ThingKind:
        areas = np.array([thing.area for thing in self._things])
        usual_area = float(np.median(areas))
        return ThingKind(
            name=name_of(self._members, self._units.colours, self._is_text),
            units=self._members,
            slots=self._slots() if self.has_avatar or self._matters(usual_area) else 0,
            varies_in_size=bool(np.ptp(areas) > _VARYING_SHARE * usual_area),
        )

    def _slots(self) -> int:
        if self.has_avatar and self._most_at_once == 1 and not _GROWS.search(self._members[0].site):
            return 0  # there is only the avatar, which is seen anyway
        return self._most_at_once if self._most_at_once < _MANY else _SLOTS

    def _matters(self, usual_area: float) -> bool:
        what, owner = parse_site(self._members[0].site).what, self._members[0].owner
        is_backdrop = usual_area >= self._window_area / 2
        is_scenery = not self.moves and (self._is_text or usual_area == 0 or "line" in what)
        rows = len({thing.y for thing in self._things})
        is_message = self._is_text and rows <= max(self._most_at_once, _MESSAGE_ROWS)
        is_decoration = _DECORATION.search(f"{what} {owner}")
        if is_backdrop or is_scenery or is_message or is_decoration:
            return False
        return not all(map(self._is_part, self._numbers))

    def _is_part(self, unit: int) -> bool:
        """Return whether a unit is always drawn on something larger, as an eye or an outline is."""
        frames = [frame for frame in self._units.frames if unit in frame]
        sampled = frames[:: max(len(frames) // _SAMPLED_FRAMES, 1)]
        return all(self._is_on_a_whole(part, unit, f) for f in sampled for part in f[unit][:_SAMPLED_PARTS])

    def _is_on_a_whole(self, part: Thing, unit: int, frame: ThingsByUnit) -> bool:
        for other, wholes in frame.items():
            if other == unit or not self._units.are_of_one_function(unit, other):
                continue
            for whole in wholes:
                is_larger = whole.area > part.area or (whole.area == part.area and other < unit)
                is_ground = whole.area >= self._window_area / 8
                if is_larger and not is_ground and _is_centred_within(part, whole):
                    return True
        return False


def _boxes(things: list[Thing]) -> list[tuple[float, ...]]:
    return [thing.box for thing in things]


def _is_centred_within(part: Thing, whole: Thing) -> bool:
    x, y = part.centre
    return whole.x - 1 <= x <= whole.x + whole.width + 1 and whole.y - 1 <= y <= whole.y + whole.height + 1
