"""Synthesised notes, which are silent sounds of the right length."""

from typing import Any

from balance.stand_ins.pygame_input import pygame

_RATE, _DECAY = 22050, 2000  # samples a second, and samples after the note
_BYTES_A_SAMPLE = 4


def create(pitch: Any, duration: float) -> Any:
    """Return a note as a sound."""
    return pygame.mixer.Sound(buffer=bytes(_BYTES_A_SAMPLE * (int(duration * _RATE) + _DECAY)))


def play(pitch: Any, duration: float) -> None:
    create(pitch, duration).play()
