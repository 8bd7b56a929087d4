"""Colours, text and keys that the built-in games' drawings share."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from balance.stand_ins import pygame_install

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
pygame_install.require_whole()
import pygame  # noqa: E402

# Many games' packages install classic pygame over pygame-ce. It has no smooth circles.
vars(pygame.draw).setdefault("aacircle", pygame.draw.circle)

Colour = tuple[int, int, int]
Palette = Mapping[str, Colour]  # the parts of a picture that a pixel game can recolour
WHITE = (250, 250, 250)


@dataclass(frozen=True)
class Controls:
    """The keys with which a person plays a game, and a line that explains them."""

    keys: Mapping[int, int]  # pygame key to action
    hint: str
    also: Mapping[int, int] = field(default_factory=dict)  # keys whose number adds to that of a held one


def keys(*groups: tuple[int, ...], first: int = 1, step: int = 1) -> dict[int, int]:
    """Return a dict from pygame key to action, in which the keys of group i map to `first + i * step`."""
    return {key: first + at * step for at, group in enumerate(groups) for key in group}


UP, RIGHT = (pygame.K_UP, pygame.K_w), (pygame.K_RIGHT, pygame.K_d)
DOWN, LEFT = (pygame.K_DOWN, pygame.K_s), (pygame.K_LEFT, pygame.K_a)


@cache
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(None, size)


def write(
    surface: pygame.Surface, text: str, centre: tuple[float, float], size: int, colour: Colour = WHITE
) -> None:
    """Draw text with a shadow, so that it reads on any background."""
    for ink, offset in (((20, 24, 34), max(size // 24, 1)), (colour, 0)):
        line = _font(size).render(text, True, ink)
        surface.blit(line, line.get_rect(center=(centre[0] + offset, centre[1] + offset)))


def blend(start: Colour, end: Colour, share: float) -> Colour:
    """Return the colour that is `share` of the way from `start` to `end`."""
    red, green, blue, _ = pygame.Color(start).lerp(end, min(max(share, 0.0), 1.0))
    return red, green, blue


def shade(colour: Colour, share: float) -> Colour:
    """Return a lighter colour, or a darker one if `share` is negative."""
    return blend(colour, (255, 255, 255) if share > 0 else (0, 0, 0), abs(share))


def to_array(surface: pygame.Surface) -> np.ndarray:
    """Return the pixels as bytes of shape (height, width, 3)."""
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))
