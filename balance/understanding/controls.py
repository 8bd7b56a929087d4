"""Finding the keys and clicks that a game responds to, and leaving out those that are not part of play."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from balance.hosts import keys
from balance.hosts.keys import DIRECTIONS
from balance.understanding.inputs import at_random, holding, mouse_at
from balance.understanding.screens import HOLD_SECONDS, Screen
from balance.understanding.trials import Trial, Trials, all_blocks, steady_blocks

ACROSS, UP_AND_DOWN = ("left", "right", "a", "d"), ("up", "down", "w", "s")
MOVING_KEYS = (*ACROSS, *UP_AND_DOWN)
_MOST_ACTIONS = 20
_MOST_MOVES_WITH_DIAGONALS, _MOST_BUTTONS_WITH_MOVES = 4, 2
_MOST_BUTTONS = 12
_RELEASE_SECONDS = 0.2
_LATE_SECONDS, _LATE_SEEDS = 20.0, (0, 1)
_ARROW_FOR = {"a": "left", "d": "right", "w": "up", "s": "down"}
_USUAL_CONTROLS = (*MOVING_KEYS, "space", "lshift", "rshift", "lctrl", "rctrl", "click")
_REACTION_FRAMES = 3  # within which a key has quit or paused
# Words, in code or comments, that own up to a cheat, in several languages.
_CHEAT = re.compile(
    r"cheat|debug|god_?mode|\bgod\b|for test|\btruc+o|\btrampa|\btriche|trapa[cç]a|schummel|\bчит|作弊",
    re.IGNORECASE,
)
# Names that a key sets or calls to change a setting, start again or leave.
_NOT_PLAY = re.compile(
    r"pause|full_?screen|screenshot|mute|volume|menu|help|fps|hitbox|invinc|invuln|immortal|skip|toggle|theme"
    r"|undo|history|^show|^(reset|restart|new|init|start)(_?(game|level))?$|^(quit|exit|terminate|main)$",
    re.IGNORECASE,
)
# Names of what a player should have to earn.
_REWARDS = re.compile(r"score|points|kills|lives|health|hp|level|money|gold|coins|ammo|fuel", re.IGNORECASE)


@dataclass
class Controls:
    """The keys and clicks that have been tried, sorted by what they do."""

    moves: list[str] = field(default_factory=list)  # keys for directions
    buttons: list[str] = field(default_factory=list)
    mouse_moves: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)  # which do the same as another
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    undecided: list[str] = field(default_factory=list)  # which have done nothing so far
    are_held: bool = False  # whether a direction acts for as long as it is down

    def actions(self) -> tuple[str, ...]:
        """Return the agent's actions: no-op, each control, and combinations like `left+space` if few."""
        can_combine = self.are_held and len(self.buttons) <= _MOST_BUTTONS_WITH_MOVES
        combined = self.buttons if can_combine else []
        for actions in (self._actions(self._diagonals(), combined), self._actions([], combined)):
            if len(actions) <= _MOST_ACTIONS:
                return actions
        return self._actions([], [])

    def _diagonals(self) -> list[str]:
        if not self.are_held or len(self.moves) > _MOST_MOVES_WITH_DIAGONALS:
            return []
        across = [key for key in self.moves if key in ACROSS]
        up_and_down = [key for key in self.moves if key in UP_AND_DOWN]
        return [f"{first}+{second}" for first in across for second in up_and_down]

    def _actions(self, diagonals: list[str], combined_buttons: list[str]) -> tuple[str, ...]:
        together = [f"{move}+{button}" for button in combined_buttons for move in (*self.moves, *diagonals)]
        return (keys.NOTHING, *self.moves, *self.mouse_moves, *diagonals, *self.buttons, *together)


def find_controls(screen: Screen) -> Controls:
    """Try each key and the mouse during gameplay, and classify them as moves, buttons, unused and so on."""
    controls, candidates = Controls(), []
    for key in screen.trials.keys_to_try():
        if key in screen.pressed and (reason := _why_not_play(screen, key)):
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
    _add_mouse(screen, controls, shown_by_keys)
    del controls.buttons[_MOST_BUTTONS:]
    return controls


def _effects(screen: Screen, candidates: list[str]) -> dict[str, list[list[object]]]:
    """Return, for each key and for no key, the frames that the game shows when it is pressed.

    If some direction key does nothing, as when a snake cannot reverse, each key is also tried after a turn.
    """
    effects = {key: [screen.pictures_with(key)] for key in (keys.NOTHING, *candidates)}
    if all(key in screen.pressed for key in candidates if key in MOVING_KEYS):
        return effects
    # A snake cannot turn back on itself, so each key is also tried after a turn.
    for axis in (ACROSS, UP_AND_DOWN):
        if turn := next((key for key in axis if key in screen.acting), None):
            for key, effect in effects.items():
                steps = (turn, HOLD_SECONDS), (keys.NOTHING, 0), (key, HOLD_SECONDS)
                effect.append(screen.trials.play(holding(*steps, (keys.NOTHING, _RELEASE_SECONDS))).pictures)
    return effects


def _add_keys(controls: Controls, effects: dict[str, list[list[object]]]) -> None:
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


def _add_mouse(screen: Screen, controls: Controls, shown_by_keys: Sequence[object]) -> None:
    """Add clicking and moving the mouse to `controls`, if the game is played with them."""
    if not screen.clicks:
        return
    followed = _followed_directions(screen)
    acting = [click for click in screen.clicks if click in screen.acting]
    hits = [click for click in acting if _differs_from_hovering(screen, click)]
    has_misses = len(hits) < len(screen.clicks)
    is_aimed = False
    if hits and not followed:
        are_alike = all(screen.pictures_with(hit) == screen.pictures_with(hits[0]) for hit in hits)
        # A miss may show too, and then all clicks look alike.
        is_aimed = has_misses or not are_alike or (not controls.moves and _reads_place(screen, acting[0]))
    has_keys = bool(controls.moves or controls.buttons)
    if is_aimed and has_keys and has_misses:  # a button beside the game
        return
    if hits:
        is_new = is_aimed or followed or screen.trial("click").pictures not in shown_by_keys
        (controls.buttons if is_new else controls.aliases).append("click")
    elif not has_keys and screen.trials.code.reads_buttons:
        controls.undecided.append("click")
    if is_aimed:
        controls.mouse_moves = mouse_moves(DIRECTIONS)
    elif not controls.moves or "click" in controls.buttons:
        controls.mouse_moves = mouse_moves(followed)


def mouse_moves(directions: Sequence[str]) -> list[str]:
    """Return the actions that move the mouse in these directions."""
    return [f"mouse {direction}" for direction in directions]


def _followed_directions(screen: Screen) -> list[str]:
    """Return the directions in which moving the mouse changes what is shown."""
    size, directions = screen.trials.rules.size, []
    top_left = screen.trial(mouse_at(size, 1, 1)).pictures
    if screen.trial(mouse_at(size, 4, 1)).pictures != top_left:
        directions += ["left", "right"]
    if screen.trial(mouse_at(size, 1, 4)).pictures != top_left:
        directions += ["up", "down"]
    return directions


def _differs_from_hovering(screen: Screen, click: str) -> bool:
    return screen.pictures_with(click) != screen.trial(click.replace("click", "mouse")).pictures


def _reads_place(screen: Screen, click: str) -> bool:
    """Return whether the code that a click triggers reads the mouse's position."""
    blocks = all_blocks(screen.pressed[click].frames) - all_blocks(screen.idle.frames)
    return screen.trials.code.reads_pointer(blocks)


def add_late_controls(trials: Trials, controls: Controls, frames_of_play: Callable[[Trial], int]) -> None:
    """Retry, during random play, the keys that did nothing at first; add those that act to `controls`."""
    actions = controls.actions()
    for seed in _LATE_SEEDS:
        untapped = None
        for key in list(controls.undecided):
            played = (*actions, "mouse left") if key == "click" else actions  # so that clicks are aimed
            if untapped is None or key == "click":
                untapped = trials.play(at_random(played, seed, _LATE_SECONDS), seed)
            tapped = trials.play(at_random(played, seed, _LATE_SECONDS, (key,)), seed)
            differs_at = _first_difference(untapped, tapped, frames_of_play(untapped))
            if differs_at is None:
                continue
            controls.undecided.remove(key)
            end = differs_at + 2  # soon after, the two games differ in much else
            if reason := _why_handler_is_not_play(trials, key, _cut(tapped, end), _cut(untapped, end)):
                controls.left_out[key] = reason
            else:
                _add_late(controls, key)


def _first_difference(one: Trial, other: Trial, frames: int) -> int | None:
    compared = range(min(frames, len(other.frames)))
    return next((at for at in compared if one.frames[at].picture != other.frames[at].picture), None)


def _cut(trial: Trial, end: int) -> Trial:
    return Trial(trial.seed, trial.opening, trial.frames[:end])


def _add_late(controls: Controls, key: str) -> None:
    if key not in MOVING_KEYS:
        controls.buttons.append(key)
    elif _ARROW_FOR.get(key) not in controls.moves:
        controls.moves.append(key)
    if key == "click" and not controls.mouse_moves:
        controls.mouse_moves = mouse_moves(DIRECTIONS)


def _why_not_play(screen: Screen, key: str) -> str:
    """Return why a key is not a gameplay control, such as `key_quits` or `key_pauses`; empty if it is one."""
    trial, idle = screen.pressed[key], screen.idle
    is_usual = key in _USUAL_CONTROLS
    if reason := _why_handler_is_not_play(screen.trials, key, trial, idle):
        return reason
    if key in DIRECTIONS or (is_usual and trial.error):
        return ""
    may_have_lost = is_usual and len(trial.frames) > _REACTION_FRAMES
    if trial.is_finished and not idle.is_finished and not may_have_lost:
        return "key_quits"
    moves_by_itself = not all(frame.is_still for frame in idle.frames[len(idle.frames) // 2 :])
    freezes = moves_by_itself and all(frame.is_still for frame in trial.frames[_REACTION_FRAMES:])
    if (freezes and key not in MOVING_KEYS) or (screen.is_left(trial) and not is_usual):
        return "key_pauses"
    return ""


def _why_handler_is_not_play(trials: Trials, key: str, trial: Trial, without: Trial) -> str:
    """Return why a key is not a gameplay control, such as `key_cheats`; empty if no reason is found.

    It is judged by the code that ran in `trial`, which pressed the key, but not in `without`.
    """
    if key in DIRECTIONS:
        return ""
    setup = all_blocks(trial.opening) - steady_blocks(without.frames)
    handler = trials.code.handler(key, all_blocks(trial.frames) - all_blocks(without.frames), setup)
    if _CHEAT.search(handler.text):
        return "key_cheats"
    if key in _USUAL_CONTROLS:
        return ""
    if any(map(_REWARDS.search, handler.names)) and not handler.subtracts:
        return "key_cheats"
    return "key_is_not_play" if handler.repeats_setup or any(map(_NOT_PLAY.search, handler.names)) else ""
