"""Telling the keys that are not part of play: those that quit, pause, cheat or change a setting."""

import ast
import re
from collections.abc import Iterator

from balance.kinds.pygame.guess.controls.controls import MOVING_KEYS
from balance.kinds.pygame.guess.frames import all_blocks, steady_blocks
from balance.kinds.pygame.guess.mentions import DIRECTIONS
from balance.kinds.pygame.guess.screens import Screen
from balance.kinds.pygame.guess.trials import Trial, Trials
from balance.kinds.pygame.host.source import Block, assignments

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
    """Return the same as `why_not_play`, judging only by the code that ran with the key and not without."""
    if key in DIRECTIONS:
        return ""
    text, statements = _handler(trials, key, all_blocks(trial.frames) - all_blocks(without.frames))
    if _CHEAT.search(text):
        return "key_cheats"
    if key in _USUAL_CONTROLS:
        return ""
    names = [name for statement in statements for name in _names_set_or_called(statement)]
    has_a_cost = any(isinstance(getattr(statement, "op", None), ast.Sub) for statement in statements)
    if any(map(_REWARDS.search, names)) and not has_a_cost:
        return "key_cheats"
    setup_blocks = all_blocks(trial.opening) - steady_blocks(without.frames)
    setup = {ast.dump(statement) for name in setup_blocks for statement in trials.blocks[name].statements}
    starts_again = any(_callee(statement) and ast.dump(statement) in setup for statement in statements)
    return "key_is_not_play" if starts_again or any(map(_NOT_PLAY.search, names)) else ""


def _handler(trials: Trials, key: str, blocks: frozenset[str]) -> tuple[str, list[ast.stmt]]:
    """The text and the plain statements of those of the blocks whose condition names the key."""
    names_key = re.compile(rf"\bK_{key}\b|['\"]{key}['\"]", re.IGNORECASE)
    lines, statements = [], []
    for name in blocks:
        block, (file, _line, _column) = trials.blocks[name], name.rsplit(":", 2)
        conditions = list(_conditions(block))
        if any(names_key.search(ast.unparse(condition)) for condition in conditions):
            lines += trials.sources[file].lines[conditions[0].lineno - 1 : block.statements[-1].lineno]
            statements += [s for s in block.statements if not isinstance(s, ast.If | ast.For | ast.While)]
    return "\n".join(lines), statements


def _conditions(block: Block) -> Iterator[ast.expr | ast.pattern]:
    """The `if` tests and the `case` patterns that must hold for a block, and for its parent, to run."""
    for guarded in filter(None, (block, block.parent)):
        if isinstance(guarded.owner, ast.match_case):
            yield guarded.owner.pattern
        elif isinstance(guarded.owner, ast.If) and guarded.statements[0] in guarded.owner.body:
            yield guarded.owner.test


def _names_set_or_called(statement: ast.stmt) -> list[str]:
    targets = [target for target, _ in assignments(statement)]
    if isinstance(statement, ast.AugAssign):
        targets = [statement.target]
    elif not targets and (callee := _callee(statement)):
        targets = [callee]
    return [re.findall(r"\w+", ast.unparse(target))[-1] for target in targets]


def _callee(statement: ast.stmt) -> ast.expr | None:
    value = getattr(statement, "value", None)
    return value.func if isinstance(value, ast.Call) else None
