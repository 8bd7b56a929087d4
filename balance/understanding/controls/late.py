"""Finding the presses that act only now and then, such as one that serves a ball."""

from collections.abc import Callable

from balance.hosts.keys import DIRECTIONS
from balance.understanding.controls.controls import MOVING_KEYS, Controls
from balance.understanding.controls.mouse import mouse_moves
from balance.understanding.controls.not_play import why_handler_is_not_play
from balance.understanding.inputs import at_random
from balance.understanding.trials import Trial, Trials

_SECONDS, _SEEDS = 20.0, (0, 1)
_ARROW_FOR = {"a": "left", "d": "right", "w": "up", "s": "down"}


def add_late_controls(trials: Trials, controls: Controls, frames_of_play: Callable[[Trial], int]) -> None:
    """Tap each undecided press during random play, and add to `controls` those that change what is shown."""
    actions = controls.actions()
    for seed in _SEEDS:
        untapped = None
        for key in list(controls.undecided):
            played = (*actions, "mouse left") if key == "click" else actions  # so that clicks are aimed
            if untapped is None or key == "click":
                untapped = trials.play(at_random(played, seed, _SECONDS), seed)
            tapped = trials.play(at_random(played, seed, _SECONDS, (key,)), seed)
            differs_at = _first_difference(untapped, tapped, frames_of_play(untapped))
            if differs_at is None:
                continue
            controls.undecided.remove(key)
            end = differs_at + 2  # soon after, the two games differ in much else
            if reason := why_handler_is_not_play(trials, key, _cut(tapped, end), _cut(untapped, end)):
                controls.left_out[key] = reason
            else:
                _add(controls, key)


def _first_difference(one: Trial, other: Trial, frames: int) -> int | None:
    compared = range(min(frames, len(other.frames)))
    return next((at for at in compared if one.frames[at].picture != other.frames[at].picture), None)


def _cut(trial: Trial, end: int) -> Trial:
    return Trial(trial.seed, trial.opening, trial.frames[:end])


def _add(controls: Controls, key: str) -> None:
    if key not in MOVING_KEYS:
        controls.buttons.append(key)
    elif _ARROW_FOR.get(key) not in controls.moves:
        controls.moves.append(key)
    if key == "click" and not controls.mouse_moves:
        controls.mouse_moves = mouse_moves(DIRECTIONS)
