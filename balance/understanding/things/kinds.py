"""Grouping drawn objects into named kinds, such as enemies, and deciding how many of each the agent sees."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from balance.hosts.frame import Call, Colour, Thing
from balance.understanding import words
from balance.understanding.rules import WALLS, Rules, ThingKind, Unit
from balance.understanding.things.colours import colour_name
from balance.understanding.things.terrain import Sightings, boxes_of
from balance.understanding.things.units import ThingsByUnit, Units, call_of, parse_site

# Names of an avatar that grows, though trial play may never have fed it.
_GROWS = re.compile(r"snake|worm|body|segment|tail", re.IGNORECASE)
_MOST_KINDS, SLOTS = 8, 4
_MANY = 3  # at once; of such a kind there may well be more later
_MESSAGE_ROWS = 3  # text that keeps to this many heights or fewer is not a thing in play
_VARYING_SHARE = 0.2  # of the usual area
_SAMPLED_FRAMES, _SAMPLED_PARTS = 20, 5
_MOST_COMPARED = 20  # things of a unit in one frame
_REACH, _LONE_REACH = 0.5, 4  # how far a thing may move as it changes pose, in its own lengths
_LEAST_SIZE_RATIO = 0.6
_VAGUE_WORDS = re.compile(
    "images?|img|surf(ace)?|rect|sprite|self|pos|blit|center|colou?r|box|group", re.IGNORECASE
)
_WHOLE_GAME = re.compile("(Game|Scene|World|App|State|Screen)$")  # classes that draw all sorts of things


def find_kinds(units: Units, avatar: Unit | None, avatar_index: int, rules: Rules) -> list[ThingKind]:
    """Group a game's drawn objects into kinds, such as enemies or coins, and return them sorted by name.

    Scenery and messages are marked to be left out of the observation. If there are too many kinds, the
    colours of one class count as one kind, and what goes about with a thing, as a health bar does, as none.
    """
    if not units.all:
        return []
    for is_crowded in (False, True):
        grouped = _groups_of(units, avatar, is_crowded)
        groups = [_Group(units, numbers, avatar, math.prod(rules.size), is_crowded) for numbers in grouped]
        groups.sort(key=lambda group: (group.has_avatar, group.moves, len(group.frames)), reverse=True)
        groups = [group for group in groups if group.frames]
        kinds = [group.kind() for group in groups]
        if sum(bool(kind.slots) for kind in kinds) <= _MOST_KINDS:
            break
    if groups and groups[0].has_avatar:
        kinds = _with_layers(kinds, groups, avatar_index, rules)
    surplus = [kind for kind in kinds if kind.slots][_MOST_KINDS:]
    kinds = [
        kind.model_copy(update={"slots": 0}) if kind in surplus else kind
        for kind in kinds
        if kind not in surplus or kind.layer is not None
    ]
    return _with_distinct_names(kinds)  # the rest count as anything else


def _with_layers(kinds: list[ThingKind], groups: list["_Group"], index: int, rules: Rules) -> list[ThingKind]:
    """Put the kinds that make up the level on the agent's map. The first group is the avatar's."""
    own = [[boxes[index:][:1] for boxes in game] for game in groups[0].boxes()]
    mapped = kinds[:1]
    for kind, group in zip(kinds[1:], groups[1:], strict=True):
        layer = None
        if group.may_be_terrain:
            games = [list(zip(*pair, strict=True)) for pair in zip(group.boxes(), own, strict=True)]
            layer = Sightings(games, rules.size).layer(rules.is_top_down)
        is_told_by_paths = layer == WALLS and rules.is_top_down and not group.moves
        mapped.append(
            kind.model_copy(update={"layer": layer, "slots": 0 if is_told_by_paths else kind.slots})
        )
    return mapped


class _Group:
    """One kind of drawn object, in all its poses and colours, with its instances in each recorded frame."""

    def __init__(
        self, units: Units, numbers: list[int], avatar: Unit | None, window_area: int, is_crowded: bool
    ) -> None:
        self._units, self._numbers, self._window_area = units, numbers, window_area
        self._is_crowded = is_crowded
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
            name=_name_of(self._members, self._units.colours, self._is_text),
            units=self._members,
            slots=self._slots() if self.has_avatar or self._matters(usual_area) else 0,
            varies_in_size=bool(np.ptp(areas) > _VARYING_SHARE * usual_area),
        )

    @property
    def may_be_terrain(self) -> bool:
        """Whether these objects are neither text nor a backdrop."""
        return not self._is_text and np.median([thing.area for thing in self._things]) < self._window_area / 2

    def boxes(self) -> list[list[np.ndarray]]:
        """Return the centres and half sizes of these objects in each frame of each game."""
        return [
            [
                boxes_of([thing for number in self._numbers for thing in frame.get(number, ())])
                for frame in game
            ]
            for game in self._units.games
        ]

    def _slots(self) -> int:
        if self.has_avatar and self._most_at_once == 1 and not _GROWS.search(self._members[0].site):
            return 0  # there is only the avatar, which is seen anyway
        return self._most_at_once if self._most_at_once < _MANY else SLOTS

    def _matters(self, usual_area: float) -> bool:
        what = parse_site(self._members[0].site).what
        is_backdrop = usual_area >= self._window_area / 2
        is_scenery = not self.moves and (self._is_text or usual_area == 0 or "line" in what)
        rows = len({thing.y for thing in self._things})
        is_message = self._is_text and rows <= max(self._most_at_once, _MESSAGE_ROWS)
        if is_backdrop or is_scenery or is_message:
            return False
        return not all(map(self._is_part, self._numbers))

    def _is_part(self, unit: int) -> bool:
        """Return whether the objects in group `unit` are always drawn on a larger one, as an eye is."""
        frames = [frame for frame in self._units.frames if unit in frame]
        sampled = frames[:: max(len(frames) // _SAMPLED_FRAMES, 1)]
        return all(self._is_on_a_whole(part, unit, f) for f in sampled for part in f[unit][:_SAMPLED_PARTS])

    def _is_on_a_whole(self, part: Thing, unit: int, frame: ThingsByUnit) -> bool:
        for other, wholes in frame.items():
            may_be_beside = self._is_crowded and bool(part.owner) and part.owner == wholes[0].owner
            if other == unit or not (may_be_beside or self._units.are_of_one_function(unit, other)):
                continue
            for whole in wholes:
                is_larger = whole.area > part.area or (whole.area == part.area and other < unit)
                is_ground = whole.area >= self._window_area / 8 or whole.width**2 >= self._window_area / 2
                if is_larger and not is_ground and _is_centred_within(part, whole, may_be_beside):
                    return True
        return False


def _boxes(things: list[Thing]) -> list[tuple[float, ...]]:
    return [thing.box for thing in things]


def _is_centred_within(part: Thing, whole: Thing, or_beside: bool) -> bool:
    (x, y), slack = part.centre, max(whole.width, whole.height) / 2 if or_beside else 1
    return -slack <= x - whole.x <= whole.width + slack and -slack <= y - whole.y <= whole.height + slack


def _groups_of(units: Units, avatar: Unit | None, is_crowded: bool) -> list[list[int]]:
    """Return lists of indices into `units.all`. Each list is one object in its various poses and colours."""
    pairs = [*_pose_changes(units), *_alternative_colours(units), *_successors(units, avatar)]
    edges = np.array([*pairs, *_liveries(units, avatar, is_crowded)], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(len(units.all),) * 2)
    _, group_of = csgraph.connected_components(graph, connection="strong")
    return [np.flatnonzero(group_of == group).tolist() for group in np.unique(group_of)]


def _pose_changes(units: Units) -> Iterator[tuple[int, int]]:
    """Yield index pairs of object groups where one replaced the other in place, as in sprite animation."""
    for game in units.games:
        for before, after in itertools.pairwise(game):
            gain = {u: len(after.get(u, ())) - len(before.get(u, ())) for u in before.keys() | after.keys()}
            fewer, more = [u for u in gain if gain[u] < 0], [u for u in gain if gain[u] > 0]
            for old, new in itertools.product(fewer, more):
                if gain[old] == -gain[new] and _takes_place_of(units, old, new, before, after):
                    yield old, new


def _takes_place_of(units: Units, old: int, new: int, before: ThingsByUnit, after: ThingsByUnit) -> bool:
    first, second = units.all[old], units.all[new]
    if first.owner != second.owner or not units.are_of_one_function(old, new):
        return False
    is_lone = len(before[old]) == len(after[new]) == 1 and first.site != second.site
    pairs = itertools.product(before[old][:_MOST_COMPARED], after[new][:_MOST_COMPARED])
    return any(_is_same_place(*pair, _LONE_REACH if is_lone else _REACH) for pair in pairs)


def _is_same_place(first: Thing, second: Thing, reach: float) -> bool:
    size, other_size = max(first.width, first.height), max(second.width, second.height)
    is_as_large = _LEAST_SIZE_RATIO * size <= other_size <= size / _LEAST_SIZE_RATIO
    return is_as_large and math.dist(first.centre, second.centre) <= reach * size


def _alternative_colours(units: Units) -> Iterator[tuple[int, int]]:
    """Yield index pairs into `units.all` that seem to be one object whose colour differs between games."""
    by_game = [{unit for frame in game for unit in frame} for game in units.games]
    calls = [call_of(unit) for unit in units.all]
    for first, second in itertools.permutations(range(len(calls)), 2):
        is_one_call = calls[first] == calls[second] and calls[first] not in units.ordered
        if is_one_call and not any({first, second} <= in_game for in_game in by_game):
            yield first, second


def _liveries(units: Units, avatar: Unit | None, is_crowded: bool) -> Iterator[tuple[int, int]]:
    """Yield index pairs of one class's colours: a lone avatar's, and if need be any that has several.

    Two colours stay apart, since they are often the two sides' shots.
    """
    for call, colours in units.colours.items():
        alike = [number for number, unit in enumerate(units.all) if call_of(unit) == call]
        if not call[1] or _WHOLE_GAME.search(call[1]) or call in units.ordered:
            continue
        if avatar and call == call_of(avatar):
            are_one = all(sum(len(frame.get(at, ())) for at in alike) <= 1 for frame in units.frames)
        else:
            are_one = is_crowded and len(colours) > 2
        if are_one:
            yield from itertools.permutations(alike, 2)


def _successors(units: Units, avatar: Unit | None) -> Iterator[tuple[int, int]]:
    """Yield index pairs that join the avatar with what its call draws next, such as the next piece."""
    if avatar is None or avatar.order is not None:
        return
    if avatar.site.startswith("|"):  # that call draws all sprites
        return
    first = units.all.index(avatar)
    alike = {number for number, unit in enumerate(units.all) if unit.site == avatar.site and unit.owner}
    without = [frame for frame in units.frames if frame and first not in frame]
    alike -= {number for number in alike if words.OTHER_SIDE(units.all[number].owner)}
    if avatar.owner and without and all(len(alike & frame.keys()) in (1, 2) for frame in without):
        for other in alike:
            yield from ((first, other), (other, first))


def _name_of(members: tuple[Unit, ...], colours: dict[Call, list[Colour]], is_text: bool) -> str:
    """Name a kind of drawn object after its class, else its variable, else the function that draws it."""
    unit, site = members[0], parse_site(members[0].site)
    shape, _, subject = site.what.partition(" ")
    terms = [word for word in re.findall(r"[^\W\d]\w+", subject) if not _VAGUE_WORDS.fullmatch(word)]
    sites = [member.site for member in members]
    class_draws_others = any(owner == unit.owner and other not in sites for other, owner in colours)
    name = terms[0] if terms else ""
    if len({member.owner for member in members}) > 1 and "." in site.function:  # their base class draws them
        return site.function.split(".")[0]
    is_own_class = unit.owner and not _WHOLE_GAME.search(unit.owner)
    if is_own_class and not (name and class_draws_others):
        name = unit.owner
    if name:
        has_every_colour = len(colours[call_of(unit)]) == sites.count(unit.site)
        return name if has_every_colour else f"{colour_name(unit.colour)} {name}"
    shape = "picture" if shape in ("blit", "blits", "sprite") else shape
    looks = "text" if is_text else f"{colour_name(unit.colour)} {shape}"
    return f"{looks} in {site.function.rpartition('.')[2]}".removesuffix(" in ")


def _with_distinct_names(kinds: list[ThingKind]) -> list[ThingKind]:
    """Sort kinds of drawn object by name, and number repeated names, as in `Enemy` and `Enemy 2`."""
    counts: Counter[str] = Counter()
    distinct = []
    for kind in sorted(kinds, key=lambda kind: (kind.name, kind.units[0].site)):
        counts[kind.name] += 1
        name = kind.name if counts[kind.name] == 1 else f"{kind.name} {counts[kind.name]}"
        distinct.append(kind.model_copy(update={"name": name}))
    return distinct
