"""Turning the drawing calls that were recorded in a frame into the frame's things."""

from collections.abc import Iterator, Sequence
from typing import Any

from balance.hosts.frame import Thing
from balance.kinds.pygame.runtime.canvas import Canvas, Drawn

_LIBRARY_CLASSES = {"NoneType", "Rect", "FRect", "Vector2", "module", "dict"}  # which say nothing of a thing
_UNREAD_COLOUR = (0, 0, 0)
_FEW = 24  # things, for which comparing with the last frame saves nothing


class _OwnerNames(dict[type, str]):
    def __missing__(self, owner: type) -> str:
        return self.setdefault(owner, "" if owner.__name__ in _LIBRARY_CLASSES else owner.__name__)


class ThingMaker:
    """Makes one playthrough's things. Only those of the sites in `coloured` get colours, or all if None."""

    def __init__(self, canvas: Canvas, coloured: frozenset[str] | None) -> None:
        self._canvas, self._coloured, self._owners = canvas, coloured, _OwnerNames()
        self._last: tuple[list[Drawn], list[Thing], int] = [], [], 0

    def things_of(self, drawn: list[Drawn]) -> list[Thing]:
        """Return a thing for each call. Most of a crowded frame is a map, so the last frame's are reused."""
        if len(drawn) <= _FEW:
            return self._made(drawn)
        (before, things, repaints), now = self._last, self._canvas.repaints
        kept = min(len(before), len(drawn)) if repaints == now else 0
        changed = [at for at in range(kept) if drawn[at] != before[at]]
        things = things[:kept] + self._made(drawn[kept:])
        for at, thing in zip(changed, self._made([drawn[at] for at in changed]), strict=True):
            things[at] = thing
        self._last = drawn, things, now
        return things

    def _made(self, drawn: list[Drawn]) -> list[Thing]:
        owners, coloured, colour_of, new = self._owners, self._coloured, self._canvas.colour_of, tuple.__new__
        things = []
        for site, owner, source, x, y, width, height in drawn:
            if source is not None:
                source = colour_of(source) if coloured is None or site in coloured else _UNREAD_COLOUR
            things.append(
                new(Thing, (site, owners[owner], source, x, y, width, height))
            )  # faster than Thing()
        return things


class Things(Sequence[Thing]):
    """The objects drawn in a frame, as a lazy sequence, since most frames' objects are never read."""

    __slots__ = ("_drawn", "_maker", "_things")

    def __init__(self, drawn: list[Drawn], maker: ThingMaker) -> None:
        self._drawn, self._maker = drawn, maker
        self._things: list[Thing] | None = None

    def _all(self) -> list[Thing]:
        if self._things is None:
            self._things = self._maker.things_of(self._drawn)
        return self._things

    def __iter__(self) -> Iterator[Thing]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._drawn)

    def __getitem__(self, index: Any) -> Any:
        return self._all()[index]


def are_in_place(before: list[Drawn], after: list[Drawn]) -> bool:
    """Return whether two frames drew everything in the same places, with no shape changing its colour.

    Images are not compared, so a sprite that is animated on the spot counts as unchanged.
    """
    if len(before) != len(after):
        return False
    for one, other in zip(before, after, strict=True):
        if one != other and (one[3:] != other[3:] or (type(one[2]) is tuple and one[2] != other[2])):
            return False
    return True
