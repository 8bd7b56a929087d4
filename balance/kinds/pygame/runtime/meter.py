"""Estimating a script's CPU cost from its loop iterations and pixels, since timing is not repeatable."""

import itertools
from typing import Any

from balance.stand_ins.pygame_input import pygame

# In the unit of `Frame.work`, which is about two microseconds.
_TURNS_A_UNIT, _PIXELS_A_UNIT, _UNITS_A_TEXT = 4, 4000, 2
COPY, BLEND, RESAMPLE = 1, 3, 8  # what a pixel costs, by what is done to it


class Meter:
    """Adds up one playthrough's estimated CPU cost. Cached work must count the same, hit or miss."""

    def __init__(self) -> None:
        self.pixels = 0
        self.turn = itertools.count().__next__  # a hook in every `for` loop, so it must not be Python code
        self._turns_taken = -1

    def add(self, surface: Any, cost: int = COPY) -> None:
        """Count the pixels of a surface that has been made, or drawn with."""
        # A function of the game's own may have a name of pygame's.
        if isinstance(surface, pygame.Surface):
            width, height = surface.get_size()
            self.pixels += cost * width * height

    def take(self, while_turns: int, texts: int) -> float:
        """Return the cost since the last call, including `while_turns` loop iterations and `texts` texts."""
        before, self._turns_taken = self._turns_taken, self.turn()
        turns, pixels, self.pixels = self._turns_taken - before - 1 + while_turns, self.pixels, 0
        return turns / _TURNS_A_UNIT + pixels / _PIXELS_A_UNIT + texts * _UNITS_A_TEXT
