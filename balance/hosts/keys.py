"""Parsing the words for input in a game's TOML spec, such as `left+space`, `click 40 300` or `wait 2`."""

import re
import string
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from balance.errors import InputError, pick
from balance.hosts.frame import Input, Position

DIRECTIONS = ("left", "right", "up", "down")
_LIKELIEST = (*DIRECTIONS, "space", "return", "click")  # which a message lists first
COMMON = (  # what every host can press
    *_LIKELIEST,
    *("middle click", "right click", "escape", "tab", "backspace", "lshift", "rshift", "lctrl", "rctrl"),
    *string.ascii_lowercase,
    *string.digits,
    *(f"f{number}" for number in range(1, 13)),
)
_SYNONYMS = {"enter": "return", "esc": "escape"}
NOTHING = "nothing"
BUTTONS = frozenset(("click", "middle click", "right click"))
MOUSE_MOVES = {"mouse left": (-1, 0), "mouse right": (1, 0), "mouse up": (0, -1), "mouse down": (0, 1)}
GESTURE_FRAMES = 3  # that a whole click or drag needs
_PLACED = re.compile(r"(click|middle click|right click|mouse|drag) (?:(\d{1,5}),? (\d{1,5})|on (.+))")
_WAIT = re.compile(r"wait (\d{1,3}(\.\d+)?)( ?s)?")
_FIRST_SPEED, _TOP_SPEED, _SECONDS_TO_TOP = 0.2, 1.5, 0.4  # of the mouse, in window sides a second


class Action(NamedTuple):
    """An action: the keys and buttons held down, and where the mouse is put or which way it moves."""

    held: frozenset[str] = frozenset()
    position: Position | None = None
    direction: tuple[int, int] = (0, 0)
    target: str = ""  # in place of a position: a kind of thing, of which the nearest is pointed at
    gesture: str = ""  # `click` or `drag`, if the button goes down and up again within one step


@cache
def action(words: str) -> Action:
    """Return the action that words such as `left+space`, `click 40 300` or `mouse up` stand for."""
    held, position, (dx, dy), target, gesture = set(), None, (0, 0), "", ""
    for part in (" ".join(part.casefold().split()).removeprefix("k_") for part in words.split("+")):
        if placed := _PLACED.fullmatch(part):
            verb, x, y, target = placed.groups("")
            position = None if target else (int(x), int(y))
            if verb != "mouse":
                gesture = verb.split()[-1]
                held.add("click" if verb == "drag" else verb)
        elif part in MOUSE_MOVES:
            dx, dy = dx + MOUSE_MOVES[part][0], dy + MOUSE_MOVES[part][1]
        elif part != NOTHING:
            held.add(_SYNONYMS.get(part, part))
    return Action(frozenset(held), position, (dx, dy), target, gesture)


def in_frames(chosen: Action, frames: int, is_tap: bool = False) -> list[Action]:
    """Return what to hold in each frame of one step.

    A click points, presses and lets go. A drag presses where the pointer is, moves and lets go. With
    `is_tap`, keys are let go too, so that the next step can press them again.
    """
    if is_tap and not chosen.gesture and frames > 1:
        return [*[chosen] * (frames - 1), chosen._replace(held=frozenset())]
    if not chosen.gesture or frames < GESTURE_FRAMES:
        return [chosen] * frames
    released = chosen._replace(held=chosen.held - BUTTONS)
    first = chosen._replace(position=None) if chosen.gesture == "drag" else released
    return [first, *[chosen] * (frames - 2), released]


def seconds_to_wait(words: str) -> float | None:
    """Return the seconds in a text such as `wait 2.5`; None if the text names a key or click, not a wait."""
    if match := _WAIT.fullmatch(words := " ".join(words.casefold().split())):
        return float(match[1])
    if words.startswith("wait"):
        raise InputError(f"'{words}' does not say how long. Write the seconds, as in \"wait 2.5\".")
    return None


def require_known(words: str, known: Collection[str]) -> None:
    """Raise InputError unless each key in a text such as `left+space` is one of `known`."""
    for key in sorted(action(words).held):
        pick("key", key, dict.fromkeys([*_LIKELIEST, *known]))


class Mouse:
    """Turns an agent's actions, such as `mouse left`, into the held keys and pointer position of each frame.

    The pointer accelerates while a direction is held, so that it can be both quick and exact.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self._size, self._direction, self._moving_for = size, (0, 0), 0.0

    def input_for(self, chosen: Action, position: Position, seconds: float) -> Input:
        """Return the held keys and new pointer position after doing the action `chosen` for `seconds`."""
        self._moving_for = self._moving_for + seconds if chosen.direction == self._direction else 0.0
        self._direction = chosen.direction
        if chosen.direction == (0, 0):
            return Input(chosen.held, chosen.position)
        speed = _FIRST_SPEED + (_TOP_SPEED - _FIRST_SPEED) * min(self._moving_for / _SECONDS_TO_TOP, 1)
        pixels = max(round(speed * max(self._size) * seconds), 1)
        (x, y), (across, down) = position, chosen.direction
        return Input(chosen.held, (x + across * pixels, y + down * pixels))
