"""Testing whether a game is played by dragging with the mouse."""

import itertools
import random

from balance.hosts.frame import Box, Input, Position
from balance.understanding import menus
from balance.understanding.inputs import Inputs, exactly
from balance.understanding.screens import Screen

LEAST_TRIED = 8  # drags in one test
# Each pattern has a 1 for each frame in which the button is down. The pointer moves half way through.
_DRAG = "01111100"
_NO_DRAGS = ("01100000", "00000110", "00000000")  # a click at the start, a click at the end, and no press


def do_more_than_clicks(
    screen: Screen, size: tuple[int, int], boxes: list[Box], draws: random.Random
) -> bool:
    """Return whether dragging from `boxes` changes the picture in a way that plain clicks do not."""
    width, height = size
    pairs: list[tuple[Position, Position]] = []
    for box in itertools.islice(itertools.cycle(boxes), max(len(boxes), LEAST_TRIED)):
        (x, y), across = menus.middle(box), box[2] if len(pairs) % 2 else 0
        across = across if x + across < width else -across
        end = (int(x + across), y) if across else (draws.randrange(width), draws.randrange(height))
        pairs.append(((x, y), end))
    dragged, *others = (screen.play(_moving(pairs, pattern)) for pattern in (_DRAG, *_NO_DRAGS))
    ends = slice(len(_DRAG) - 1, screen.frames_of_play(dragged), len(_DRAG))
    return all(dragged.pictures[ends] != other.pictures[ends] for other in others)


def _moving(pairs: list[tuple[Position, Position]], pressed: str) -> Inputs:
    """Return inputs that move between each pair of places, with the button down where `pressed` has a 1."""
    held = [frozenset(["click"] if mark == "1" else []) for mark in pressed]
    frames = [Input(down, pair[at > 3]) for pair in pairs for at, down in enumerate(held)]
    return exactly(frames)
