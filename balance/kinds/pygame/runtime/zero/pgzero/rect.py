"""Rectangles. `ZRect` is like pygame's, but keeps fractions in full precision, which `FRect` does not."""

from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any, Self

from balance.stand_ins.pygame_input import pygame

Rect = pygame.Rect
Box = tuple[float, float, float, float]


def box_of(*given: Any) -> Box:
    """Return the left, top, width and height of numbers, two pairs, a rectangle or an object with `rect`."""
    if len(given) == 1:
        one = given[0]
        if isinstance(one, RECT_CLASSES):
            return one.x, one.y, one.w, one.h
        if (inner := getattr(one, "rect", None)) is not None:
            return box_of(inner() if callable(inner) else inner)
        if type(inner := getattr(one, "_rect", None)) is ZRect:  # an actor, often tested against every wall
            return inner.x, inner.y, inner.w, inner.h
        return box_of(*one)
    x, y, width, height = (*given[0], *given[1]) if len(given) == 2 else given
    return x, y, width, height


def _edge(corner: str, side: str, share: float) -> Any:
    """Return a property for `corner + share * side`, such as `centerx`, which is `x + 0.5 * w`."""

    def offset(rect: Any) -> float:
        return getattr(rect, side) if share == 1 else getattr(rect, side) * share

    return property(
        lambda rect: getattr(rect, corner) + offset(rect),
        lambda rect, value: setattr(rect, corner, value - offset(rect)),
    )


def _alias(*names: str) -> Any:
    """Return a property that stands for another attribute, or for a pair of them."""

    def set_both(rect: Any, pair: Any) -> None:
        first, second = pair
        setattr(rect, names[0], first)
        setattr(rect, names[1], second)

    set_one = lambda rect, value: setattr(rect, names[0], value)  # noqa: E731
    return property(attrgetter(*names), set_both if names[1:] else set_one)


def _in_place(method: str) -> Any:
    def change(rect: Any, *arguments: Any) -> None:
        rect.x, rect.y, rect.w, rect.h = getattr(rect, method)(*arguments)

    return change


def _clamped(start: float, length: float, low: float, room: float) -> float:
    if length >= room:
        return low + room / 2 - length / 2
    return low if start < low else low + room - length if start + length > low + room else start


class ZRect:
    """A rectangle with the attributes and methods of `pygame.Rect`."""

    def __init__(self, *given: Any) -> None:
        self.x, self.y, self.w, self.h = box_of(*given)

    left, top, width, height, size = _alias("x"), _alias("y"), _alias("w"), _alias("h"), _alias("w", "h")
    right, centerx = _edge("x", "w", 1), _edge("x", "w", 0.5)
    bottom, centery = _edge("y", "h", 1), _edge("y", "h", 0.5)
    topleft, midtop, topright = _alias("x", "y"), _alias("centerx", "y"), _alias("right", "y")
    midleft, midright = _alias("x", "centery"), _alias("right", "centery")
    bottomleft, bottomright = _alias("x", "bottom"), _alias("right", "bottom")
    center, midbottom = _alias("centerx", "centery"), _alias("centerx", "bottom")
    move_ip, inflate_ip, clamp_ip = _in_place("move"), _in_place("inflate"), _in_place("clamp")
    clip_ip, union_ip, unionall_ip = _in_place("clip"), _in_place("union"), _in_place("unionall")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} (x: {self.x}, y: {self.y}, w: {self.w}, h: {self.h})>"

    def __iter__(self) -> Iterator[float]:
        return iter((self.x, self.y, self.w, self.h))

    def __len__(self) -> int:
        return 4

    def __getitem__(self, index: int) -> float:
        return (self.x, self.y, self.w, self.h)[index]

    def __bool__(self) -> bool:
        return bool(self.w and self.h)

    def __eq__(self, other: object) -> bool:
        return other is not None and tuple(self) == box_of(other)

    def __lt__(self, other: object) -> bool:
        return tuple(self) < box_of(other)

    def __contains__(self, other: Any) -> bool:
        return self.collidepoint(other) if len(other) == 2 else self.contains(other)

    def copy(self) -> Self:
        return type(self)(self)

    def move(self, x: float, y: float) -> Self:
        return type(self)(self.x + x, self.y + y, self.w, self.h)

    def inflate(self, x: float, y: float) -> Self:
        return type(self)(self.x - x / 2, self.y - y / 2, self.w + x, self.h + y)

    def clamp(self, *other: Any) -> Self:
        x, y, w, h = box_of(*other)
        return type(self)(_clamped(self.x, self.w, x, w), _clamped(self.y, self.h, y, h), self.w, self.h)

    def clip(self, *other: Any) -> Self:
        if not self.colliderect(*other):
            return type(self)(self.x, self.y, 0, 0)
        x, y, w, h = box_of(*other)
        left, top = max(self.x, x), max(self.y, y)
        return type(self)(left, top, min(self.right, x + w) - left, min(self.bottom, y + h) - top)

    def union(self, *other: Any) -> Self:
        return self.unionall([box_of(*other)])

    def unionall(self, others: Iterable[Any]) -> Self:
        corners = [(x, y, x + w, y + h) for x, y, w, h in map(box_of, (self, *others))]
        lefts, tops, rights, bottoms = zip(*corners, strict=True)
        return type(self)(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))

    def fit(self, *other: Any) -> Self:
        x, y, w, h = box_of(*other)
        shrinking = max(self.w / w, self.h / h)
        width, height = self.w / shrinking, self.h / shrinking
        return type(self)(x + (w - width) / 2, y + (h - height) / 2, width, height)

    def normalize(self) -> None:
        self.x, self.y = self.x + min(self.w, 0), self.y + min(self.h, 0)
        self.w, self.h = abs(self.w), abs(self.h)

    def contains(self, *other: Any) -> bool:
        x, y, w, h = box_of(*other)
        return self.collidepoint(x, y) and x + w <= self.x + self.w and y + h <= self.y + self.h

    def collidepoint(self, *point: Any) -> bool:
        x, y = point if point[1:] else point[0]
        return self.x <= x < self.x + self.w and self.y <= y < self.y + self.h

    def colliderect(self, *other: Any) -> bool:
        x, y, w, h = box_of(*other)
        return x < self.x + self.w and y < self.y + self.h and self.x < x + w and self.y < y + h

    def collidelist(self, others: Iterable[Any]) -> int:
        return next((index for index, other in enumerate(others) if self.colliderect(other)), -1)

    def collidelistall(self, others: Iterable[Any]) -> list[int]:
        return [index for index, other in enumerate(others) if self.colliderect(other)]

    def collidedict(self, others: Mapping[Any, Any], use_values: bool = True) -> Any:
        return next(iter(self.collidedictall(others, use_values)), None)

    def collidedictall(self, others: Mapping[Any, Any], use_values: bool = True) -> list[Any]:
        return [item for item in others.items() if self.colliderect(item[bool(use_values)])]


RECT_CLASSES = (Rect, ZRect)
