"""A stand-in for Pygame Zero, which requires `pygame` and so conflicts with balance's `pygame-ce`.

`pgzrun.py` and the folder `pgzero` are what a game imports by those names. They are imported afresh for each
playthrough, so they may keep its state in their globals. The other modules are shared.
"""

from pathlib import Path

FOLDER = str(Path(__file__).parent)
MODULES = ("pgzero", "pgzrun")
