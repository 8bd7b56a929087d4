"""A stand-in for `pgzrun`: importing it gives the main script Pygame Zero's built-ins."""

import sys

from pgzero import runner

from balance.stand_ins.pygame_input import pygame

mod = sys.modules["__main__"]
runner.prepare_mod(mod)
pygame.display.set_mode((100, 100))


def go() -> None:
    """Run the main script's game loop."""
    runner.run_mod(mod)
