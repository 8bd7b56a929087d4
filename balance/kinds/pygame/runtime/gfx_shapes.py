"""The bounding box of what each `pygame.gfxdraw` function draws, computed from the call's arguments."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from balance.stand_ins.pygame_input import pygame

Box = tuple[float, float, float, float]


def _around(points: Any) -> Box:
    xs, ys = [point[0] for point in points], [point[1] for point in points]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def _of_ellipse(x: float, y: float, across: float, down: float) -> Box:
    return x - across, y - down, 2 * across, 2 * down


_BOXES: dict[str, Callable[..., Any]] = {
    "circle aacircle filled_circle arc pie": lambda x, y, radius, *_: _of_ellipse(x, y, radius, radius),
    "ellipse aaellipse filled_ellipse": _of_ellipse,
    "rectangle box": pygame.FRect,
    "polygon aapolygon filled_polygon": _around,
    "line trigon aatrigon filled_trigon": lambda *at: _around(list(zip(at[::2], at[1::2], strict=True))),
}
NAMES = frozenset(" ".join(_BOXES).split())


def _bounds(box_of: Callable[..., Any], surface: Any, *rest: Any) -> tuple[Any, ...]:
    return surface, rest[-1], *box_of(*rest[:-1])


# For each function, one that takes its arguments and returns its surface, its colour and its box.
BOUNDS = {
    getattr(import_module("pygame.gfxdraw"), name): partial(_bounds, box_of)
    for names, box_of in _BOXES.items()
    for name in names.split()
}
