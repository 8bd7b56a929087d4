"""Finding the controls that have an effect as soon as play starts: the keys, and then the mouse."""

from balance.hosts import keys
from balance.understanding.controls.controls import ACROSS, MOVING_KEYS, UP_AND_DOWN, Controls
from balance.understanding.controls.mouse import add_mouse
from balance.understanding.controls.not_play import why_not_play
from balance.understanding.inputs import holding
from balance.understanding.screens import HOLD_SECONDS, Screen

_MOST_BUTTONS = 12
_RELEASE_SECONDS = 0.2


def find_controls(screen: Screen) -> Controls:
    """Try each key and the mouse on the play screen, and return them sorted by what they do."""
    controls, candidates = Controls(), []
    for key in screen.trials.keys_to_try():
        if key in screen.pressed and (reason := why_not_play(screen, key)):
            controls.left_out[key] = reason
        else:
            candidates.append(key)
    _add_keys(controls, _effects(screen, candidates))
    shown_by_keys = [screen.pictures_with(key) for key in (keys.NOTHING, *controls.moves, *controls.buttons)]
    if len(controls.moves) == 1 and "space" in controls.aliases:  # a lone "up" is a jump
        controls.aliases[controls.aliases.index("space")] = controls.moves.pop()
        controls.buttons.insert(0, "space")
    if controls.moves:
        controls.are_held = _acts_while_held(screen, controls.moves[0])
    add_mouse(screen, controls, shown_by_keys)
    del controls.buttons[_MOST_BUTTONS:]
    return controls


def _effects(screen: Screen, candidates: list[str]) -> dict[str, list[object]]:
    """Return the frames shown with each key and with none: pressed alone and, if need be, after a turn."""
    effects: dict[str, list[object]] = {
        key: [screen.pictures_with(key)] for key in (keys.NOTHING, *candidates)
    }
    if all(key in screen.pressed for key in candidates if key in MOVING_KEYS):
        return effects
    # A snake cannot turn back on itself, so each key is also tried after a turn.
    for axis in (ACROSS, UP_AND_DOWN):
        if turn := next((key for key in axis if key in screen.acting), None):
            for key, effect in effects.items():
                steps = (turn, HOLD_SECONDS), (keys.NOTHING, 0), (key, HOLD_SECONDS)
                effect.append(screen.trials.play(holding(*steps, (keys.NOTHING, _RELEASE_SECONDS))).pictures)
    return effects


def _add_keys(controls: Controls, effects: dict[str, list[object]]) -> None:
    known = []
    for key, effect in effects.items():
        if key == keys.NOTHING:
            continue
        if effect == effects[keys.NOTHING]:
            controls.undecided.append(key)
        elif effect in known:
            controls.aliases.append(key)
        else:
            known.append(effect)
            (controls.moves if key in MOVING_KEYS else controls.buttons).append(key)


def _acts_while_held(screen: Screen, key: str) -> bool:
    tapped = screen.trials.play(holding((key, 0), (keys.NOTHING, 2 * HOLD_SECONDS))).pictures
    held = screen.pictures_with(key)
    last = min(len(tapped), len(held)) - 1
    return tapped[last] != held[last]
