"""Grouping drawn objects into units. A unit is all that one drawing call draws in about one colour."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from balance.hosts.frame import Call, Colour, Frame, Thing
from balance.understanding.rules import Unit
from balance.understanding.things.avatar import Avatar
from balance.understanding.things.colours import BLACK, is_same_colour, nearest_colour
from balance.understanding.trials import NOT_KEPT, PIXELS

_MOST_COLOURS = 5  # a call that draws in more is one unit
_MOST_ORDERED = 4  # things of one call that are told apart by their order

ThingsByUnit = dict[int, list[Thing]]


class Site(NamedTuple):
    """Where a drawing call is in the game's source: its file, its function, and what it draws."""

    file: str
    function: str
    what: str  # the way of drawing, then the code for what is drawn
    occurrence: str


@cache
def parse_site(name: str) -> Site:
    """Split a drawing call's identifier, `file|function|what is drawn|occurrence`, into its parts."""
    return Site(*name.split("|")) if name.count("|") == 3 else Site("", "", f"thing {name}", "")


def call_of(unit: Unit) -> Call:
    """Return where in the source a group of objects is drawn, and the class that they belong to."""
    return unit.site, unit.owner


class Units:
    """The objects drawn in some recorded games, grouped by drawing call, class and colour into "units"."""

    def __init__(self, games: list[list[Frame]]) -> None:
        pictures = [[frame.things for frame in game if frame.things is not NOT_KEPT] for game in games]
        drawn = [things for game in pictures for things in game if things]
        looks = Counter(thing.look for things in drawn for thing in things if thing.site != PIXELS)
        self.colours = _colours_by_call(sorted(looks, key=lambda look: (-looks[look], repr(look))))
        self.all = [
            Unit(site=site, owner=owner, colour=colour)
            for (site, owner), colours in self.colours.items()
            for colour in colours
        ]
        numbers = {(unit.site, unit.owner, unit.colour): number for number, unit in enumerate(self.all)}
        self._number_by_look = {
            (site, owner, colour): numbers[site, owner, nearest_colour(colour, self.colours[site, owner])]
            for site, owner, colour in looks
        }
        self.ordered: dict[Call, int] = {}  # calls with a unit for each thing, and the number of the first
        self._split_by_order(drawn)
        self.games = [[self._by_unit(things) for things in game] for game in pictures]
        self.frames = [frame for game in self.games for frame in game]

    def of_avatar(self, avatar: Avatar) -> tuple[Unit | None, int | None]:
        """Return the group of drawn objects that has the player's avatar, and the avatar's index in it."""
        call = avatar.thing.call
        if call in self.ordered:
            in_order = [unit for unit in self.all if unit.order is not None and call_of(unit) == call]
            return in_order[avatar.index or 0], 0
        number = self._number_by_look.get(avatar.thing.look)
        return None if number is None else self.all[number], avatar.index

    def are_of_one_function(self, one: int, other: int) -> bool:
        """Return whether two groups of drawn objects, given by index, are drawn by the same function."""
        first, second = parse_site(self.all[one].site), parse_site(self.all[other].site)
        return first.file == second.file and first.function == second.function

    def _split_by_order(self, frames: list[Sequence[Thing]]) -> None:
        """Put objects that one line of code draws, such as two bats and a ball, in separate groups.

        This is done only if the line draws the same few objects in every frame.
        """
        for call, colours in self.colours.items():
            sizes = _sizes(frames[0], call)
            are_few_and_unlike = len(sizes) <= _MOST_ORDERED and len(set(sizes)) > 1
            if len(colours) == 1 and are_few_and_unlike and all(_sizes(f, call) == sizes for f in frames):
                self.ordered[call] = len(self.all)
                site, owner = call
                self.all += [
                    Unit(site=site, owner=owner, colour=colours[0], order=n) for n in range(len(sizes))
                ]

    def _by_unit(self, things: Sequence[Thing]) -> ThingsByUnit:
        by_unit, next_number = defaultdict(list), dict(self.ordered)
        for thing in things:
            if next_number and thing.call in next_number:
                by_unit[next_number[thing.call]].append(thing)
                next_number[thing.call] += 1
            elif thing.site != PIXELS:
                by_unit[self._number_by_look[thing.look]].append(thing)
        return dict(by_unit)


def _colours_by_call(commonest_first: Iterable[tuple[str, str, Colour | None]]) -> dict[Call, list[Colour]]:
    by_call: dict[Call, list[Colour]] = defaultdict(list)
    for site, owner, colour in commonest_first:
        if not any(is_same_colour(colour, known) for known in by_call[site, owner]):
            by_call[site, owner].append(colour or BLACK)
    return {call: found if len(found) <= _MOST_COLOURS else found[:1] for call, found in by_call.items()}


def _sizes(things: Sequence[Thing], call: Call) -> list[tuple[float, float]]:
    return [(thing.width, thing.height) for thing in things if thing.call == call]
