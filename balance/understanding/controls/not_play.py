"""Recognising the keys that are not part of play: those that quit, pause, cheat or change a setting."""

import re

from balance.hosts.keys import DIRECTIONS
from balance.understanding.controls.controls import MOVING_KEYS
from balance.understanding.screens import Screen
from balance.understanding.trials import Trial, Trials, all_blocks, steady_blocks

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


def why_not_play(screen: Screen, key: str) -> str:
    """Return the kind of caveat that says why a key is left out; empty if it is part of play."""
    trial, idle = screen.pressed[key], screen.idle
    is_usual = key in _USUAL_CONTROLS
    if reason := why_handler_is_not_play(screen.trials, key, trial, idle):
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


def why_handler_is_not_play(trials: Trials, key: str, trial: Trial, without: Trial) -> str:
    """Return the kind of caveat that leaves a key out, judging by the code that only the key made run."""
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
