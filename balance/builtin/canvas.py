"""What the games' drawings share."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

Colour = tuple[int, int, int]
WHITE = (250, 250, 250)


@dataclass(frozen=True)
class Controls:
    keys: Mapping[int, int]  # pygame key to action
    hint: str


@cache
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(None, size)


def write(
    surface: pygame.Surface, text: str, centre: tuple[float, float], size: int, colour: Colour = WHITE
) -> None:
    """Text with a shadow, so that it reads on any background."""
    for ink, offset in (((20, 24, 34), max(size // 24, 1)), (colour, 0)):
        line = _font(size).render(text, True, ink)
        surface.blit(line, line.get_rect(center=(centre[0] + offset, centre[1] + offset)))


def blend(start: Colour, end: Colour, share: float) -> pygame.Color:
    return pygame.Color(start).lerp(end, min(max(share, 0.0), 1.0))


def to_array(surface: pygame.Surface) -> np.ndarray:
    """(height, width, 3) bytes."""
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))
