"""A stand-in for Pygame Zero, which cannot be installed with balance since it requires the other pygame.

`pgzrun.py` and the folder `pgzero` are what a game imports by those names. They are imported afresh for each
playthrough, so they may keep its state in their globals. The other modules are shared.
"""

from pathlib import Path

FOLDER = str(Path(__file__).parent)
MODULES = ("pgzero", "pgzrun")
