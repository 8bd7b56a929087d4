"""Input sequences for test games: keys held for set times, or random actions."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator

from balance.hosts import keys
from balance.hosts.frame import NO_INPUT, Input, Position
from balance.hosts.protocol import Run

Inputs = Callable[[Run], Iterable[Input]]  # an input sequence: gives each frame's input for a running game
_LEAST_HELD_FRAMES = 3
_HOLDS_MS = (70, 150, 300, 600)
_TAP_MS, _FIRST_TAP_MS, _BETWEEN_TAPS_MS = 70, 500, 700


def holding(*steps: tuple[str, float]) -> Inputs:
    """Return an input sequence that holds each (action, seconds) in turn.

    Each lasts at least three frames, except that 0 seconds means exactly one frame.
    """

    def inputs(run: Run) -> Iterator[Input]:
        for words, seconds in steps:
            action, until, frames = keys.action(words), run.frame.now + 1000 * seconds, 0
            if action.position and action.held:
                yield Input(position=action.position)
            while run.frame.now < until - 1e-6 or frames < (_LEAST_HELD_FRAMES if seconds else 1):
                yield Input(action.held, action.position)
                frames += 1

    return inputs


def at_random(actions: tuple[str, ...], seed: int, seconds: float, taps: tuple[str, ...] = ()) -> Inputs:
    """Return an input sequence that picks a random action a few times a second, and at times taps a key.

    The tapped keys are taken in turn from `taps`.
    """
    choices = [keys.action(words) for words in actions]
    tap_keys = [keys.action(words).held for words in taps] or [frozenset()]
    is_steered = "click" in taps or any(choice.direction != (0, 0) for choice in choices)

    def inputs(run: Run) -> Iterator[Input]:
        rng = random.Random(seed)
        until, next_tap = run.frame.now + 1000 * seconds, run.frame.now + _FIRST_TAP_MS
        for count in itertools.count():
            chosen, share, hold_ms = rng.choice(choices), rng.random(), rng.choice(_HOLDS_MS)
            if (is_steered and not chosen.position) or chosen.target:
                chosen = chosen._replace(position=_aim(run, share, at_a_thing=count % 3 != 0))
            if run.frame.now >= next_tap:
                chosen = chosen._replace(held=chosen.held | tap_keys[count % len(tap_keys)])
                next_tap, hold_ms = run.frame.now + _BETWEEN_TAPS_MS, _TAP_MS
            if chosen.gesture:
                yield from gesture(chosen)
            change_at = min(run.frame.now + hold_ms, until)
            while run.frame.now < change_at and not chosen.gesture:
                yield Input(chosen.held, chosen.position)
            if run.frame.now >= until:
                return

    return inputs


def exactly(frames: Iterable[Input]) -> Inputs:
    """Return an input sequence that has one given input for each frame."""
    fixed = list(frames)
    return lambda _: fixed


def gesture(action: keys.Action) -> list[Input]:
    """Return the input of each frame of one whole click or drag, and of a short rest after it."""
    frames = keys.in_frames(action, keys.GESTURE_FRAMES + 1)
    return [*(Input(part.held, part.position) for part in frames), NO_INPUT, NO_INPUT]


def in_turn(*sequences: Inputs) -> Inputs:
    """Return an input sequence that plays several others, one after another."""
    return lambda run: itertools.chain.from_iterable(inputs(run) for inputs in sequences)


def _aim(run: Run, share: float, at_a_thing: bool) -> Position:
    """Return a point to move the mouse to: the centre of a small drawn object, if `at_a_thing`.

    Otherwise the point is half way down the window. `share`, from 0 to 1, picks the object or the point's x.
    """
    width, height = run.frame.size
    centres = [
        (x + w / 2, y + h / 2)
        for _, _, colour, x, y, w, h in run.frame.things
        if colour is not None and w * h < width * height / 4
    ]
    x, y = centres[int(share * len(centres))] if centres and at_a_thing else (share * width, height / 2)
    return min(max(int(x), 0), width - 1), min(max(int(y), 0), height - 1)


def mouse_at(size: tuple[int, int], fifths_across: int, fifths_down: int) -> str:
    """Return the action that puts the mouse at a point, given in fifths of the window's width and height."""
    width, height = size
    return f"mouse {fifths_across * width // 5} {fifths_down * height // 5}"
