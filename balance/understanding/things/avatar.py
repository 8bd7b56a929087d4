"""Finding the thing that the player controls."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from balance.hosts.frame import Call, Frame, Position, Thing
from balance.understanding import words
from balance.understanding.screens import Screen
from balance.understanding.things.colours import is_same_colour
from balance.understanding.trials import PIXELS, Trial

# What games call the player.
_AVATAR_NAME = re.compile(
    r"player|hero|ship|bird|paddle|basket|car\b|dino|snake|head|avatar|character", re.IGNORECASE
)
_MOST_PARTS = 4  # if more things move, and most do, it is the camera that has moved
_CENTRAL_RADIUS = 0.4  # in the window's longer sides


@dataclass(frozen=True)
class Avatar:
    """The drawn thing that the player controls."""

    thing: Thing
    index: int | None  # among those like it, from the end if negative; None if there are no others

    def place_in(self, frame: Frame) -> Position | None:
        """Return the middle of the avatar in a frame; None if it is not drawn."""
        alike = [thing for thing in frame.things if thing.call == self.thing.call]
        return (
            min(alike, key=lambda thing: math.dist(thing.centre, self.thing.centre)).centre if alike else None
        )


def find_avatar(screen: Screen, presses: list[str]) -> Avatar | None:
    """Return the player's on-screen object: the first to move when one of `presses` is held; else None."""
    votes: Counter[Call] = Counter()
    first: dict[Call, Avatar] = {}
    for press in presses:
        moved, things = _first_to_move(screen, screen.trial(press))
        votes.update(thing.call for thing in moved)
        for thing in moved:
            if thing.call not in first:
                first[thing.call] = Avatar(thing, _index_among_alike(thing, things))

    def merit(avatar: Avatar) -> tuple[bool, int, float]:
        thing = avatar.thing
        _file, _, rest_of_site = thing.site.partition("|")
        return bool(_AVATAR_NAME.search(rest_of_site + thing.owner)), votes[thing.call], thing.area

    own = [each for each in first.values() if not words.OTHER_SIDE(each.thing.owner)]
    # The player may be an alien or a ghost, if there is only the one and all keys move it first.
    lone = [each for each in first.values() if each.index is None and votes[each.thing.call] > 1]
    return max(own or lone, key=merit, default=None)


def _first_to_move(screen: Screen, trial: Trial) -> tuple[list[Thing], list[Thing]]:
    """Return the first things that a trial's input moved, and all the things of that frame."""
    size = screen.trials.rules.size
    in_play = screen.idle.frames[: screen.frames_of_play(screen.idle)]
    for idle, frame in zip(in_play, trial.frames, strict=False):
        things = [t for t in idle.things if t.site != PIXELS and t.area < math.prod(size) / 2]
        is_all_text = not any(thing.colour for thing in things)
        placed = {(thing.call, thing.box) for thing in frame.things}
        moved = [t for t in things if (t.call, t.box) not in placed and (t.colour or is_all_text)]
        backdrops = [t for t in idle.things if t.site != PIXELS and t.area >= math.prod(size) / 2]
        if any((t.call, t.box) not in placed for t in backdrops) and not moved:
            moved = _followed_by_camera(things, moved, size)
        elif len(moved) > max(_MOST_PARTS, len(things) / 2):
            return _followed_by_camera(things, moved, size), things
        if moved:
            return moved, things
    return [], []


def _followed_by_camera(things: list[Thing], moved: list[Thing], size: tuple[int, int]) -> list[Thing]:
    """Return the objects that may be the player when the camera scrolls.

    They are those that stay put near the centre, or else those with a name such as `player` or `ship`.
    """
    counts = Counter(thing.call for thing in things)
    lone = [thing for thing in things if counts[thing.call] == 1]
    middle, radius = (size[0] / 2, size[1] / 2), _CENTRAL_RADIUS * max(size)
    central = [t for t in lone if t not in moved and t.colour and math.dist(t.centre, middle) < radius]
    if in_middle := [t for t in central if math.dist(t.centre, middle) < min(t.width, t.height)]:
        central = [t for t in central if t in in_middle or _AVATAR_NAME.search(t.site + t.owner)]
    return central or [t for t in lone if t in moved and _AVATAR_NAME.search(t.site + t.owner)]


def _index_among_alike(thing: Thing, things: list[Thing]) -> int | None:
    call = thing.call
    alike = [other for other in things if other.call == call and is_same_colour(other.colour, thing.colour)]
    if len(alike) == 1:
        return None
    return -1 if thing == alike[-1] else alike.index(thing)
