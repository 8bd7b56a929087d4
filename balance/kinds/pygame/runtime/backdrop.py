"""A small picture of the large images that a frame shows, in which walls may be painted."""

import math
from typing import Any

import numpy as np

from balance.kinds.pygame.runtime import pixels
from balance.kinds.pygame.runtime.canvas import Canvas, Drawn
from balance.stand_ins.pygame_input import pygame

_LEAST_SHARE = 1 / 4  # of the window's area
_MOST_KEPT = 16  # shrunk images


class Backdrop:
    """Shrinks each large image of one playthrough once, and puts them together whenever one has moved."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._shrunk: dict[tuple[Any, float, float], Any] = {}
        self._large: list[Drawn] = []
        self._pixels: np.ndarray | None = None

    def of(self, drawn: list[Drawn], size: tuple[int, int], square: float) -> np.ndarray | None:
        """Return rows of RGB pixels, each `square` wide in the window; None if no large image was drawn."""
        least = _LEAST_SHARE * size[0] * size[1]
        large = [each for each in drawn if each[5] * each[6] >= least and self._has_pixels(each)]
        if large != self._large:
            self._large, self._pixels = large, self._composed(large, size, square) if large else None
        return self._pixels

    def _has_pixels(self, drawn: Drawn) -> bool:
        """Return whether a call drew the whole of an image whose pixels are real."""
        source = drawn[2]
        is_whole = isinstance(source, pygame.Surface) and source.get_size() == drawn[5:]
        return is_whole and self._canvas.has_pixels(source)

    def _composed(self, large: list[Drawn], size: tuple[int, int], square: float) -> np.ndarray:
        columns, rows = (math.ceil(side / square) for side in size)
        whole = pygame.Surface((columns, rows))
        if len(self._shrunk) > _MOST_KEPT:
            self._shrunk.clear()
        for _, _, source, x, y, width, height in large:
            if (key := (source, width, height)) not in self._shrunk:
                copy = pygame.Surface((width, height), pygame.SRCALPHA)  # which any format can be drawn on
                pixels.blit_unlocked(copy, source, (0, 0))
                small = math.ceil(width / square), math.ceil(height / square)
                self._shrunk[key] = pygame.transform.smoothscale(copy, small)
            whole.blit(self._shrunk[key], (round(x / square), round(y / square)))
        return np.frombuffer(pygame.image.tobytes(whole, "RGB"), np.uint8).reshape(rows, columns, 3)
