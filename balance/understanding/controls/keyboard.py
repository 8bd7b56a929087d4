"""Finding what each key does, by playing with it and without it."""

from collections.abc import Callable

from balance.hosts import keys
from balance.hosts.code import BlockFacts
from balance.hosts.keys import DIRECTIONS
from balance.understanding import words
from balance.understanding.controls.actions import ACROSS, MODIFIERS, MOVING_KEYS, UP_AND_DOWN, Controls
from balance.understanding.inputs import at_random, holding
from balance.understanding.outline import TURNING, Outline
from balance.understanding.screens import HOLD_SECONDS, Screen, words_in
from balance.understanding.trials import Trial, all_blocks

_MOST_BUTTONS = 12
_RELEASE_SECONDS = 0.2
_LATE_SECONDS, _MOST_LATE_TRIALS = 6.0, 5
_ARROW_FOR = {"a": "left", "d": "right", "w": "up", "s": "down"}
_OPPOSITES = ({"left", "right"}, {"up", "down"}, {"a", "d"}, {"w", "s"})
_USUAL_CONTROLS = (*MOVING_KEYS, *MODIFIERS, "space")
_REACTION_FRAMES = 3  # within which a key has quit or paused
_REWARDS = words.Words(
    r"\w*score|points|kills|lives|health|hp|level|money|gold|coins|ammo|fuel|invinc\w+|invuln\w+"
)


def find_keys(screen: Screen, outline: Outline) -> Controls:
    """Try each key as play begins, and sort the keys by effect: moves, buttons, quit or cheat keys, etc."""
    controls, candidates = Controls(), []
    for key in screen.keys_to_try:
        if reason := _why_not_play(screen, outline, key):
            controls.left_out[key] = reason
        else:
            candidates.append(key)
    effects, known = _effects(screen, candidates), list[str]()

    def are_alike(key: str, other: str) -> bool:
        pairs = list(zip(effects[key], effects[other], strict=False))
        differ = (
            screen.shows_difference(*pair)
            or screen.shows_difference(*pair[::-1])
            or screen.changed_variables(*pair)
            for pair in pairs
        )
        are_moves = {key, other} <= set(MOVING_KEYS)
        go_apart = are_moves and _ARROW_FOR.get(key, key) != _ARROW_FOR.get(other, other)
        return not go_apart and not any(differ)

    for key in candidates:
        is_unseen = key not in _USUAL_CONTROLS and not screen.shows_difference(
            screen.trial(key), screen.trial(screen.dead_key)
        )
        if is_unseen or are_alike(key, screen.dead_key):
            controls.undecided.append(key)
        elif same := next((other for other in known if are_alike(key, other)), None):
            controls.aliases[key] = same
        else:
            known.append(key)
            (controls.moves if key in MOVING_KEYS else controls.buttons).append(key)
    if not known and screen.dead_key != keys.NOTHING and "space" in controls.undecided:  # any key will do
        controls.undecided.remove("space")
        controls.buttons.append("space")
    if len(controls.moves) == 1 and "space" in controls.aliases:  # a lone "up" is a jump
        jump = controls.moves.pop()
        renamed = {key: "space" if same == jump else same for key, same in controls.aliases.items()}
        controls.aliases = {key: same for key, same in renamed.items() if key != "space"} | {jump: "space"}
        controls.buttons.insert(0, "space")
    steering = [key for key in controls.moves if key in ACROSS] or controls.moves
    controls.are_held = any(_acts_while_held(screen, key) for key in steering[:2])
    del controls.buttons[_MOST_BUTTONS:]
    return controls


def _effects(screen: Screen, candidates: list[str]) -> dict[str, list[Trial]]:
    """Return, for each candidate key and for no key, recordings of test games in which it is held.

    If some direction key does nothing, as when a snake cannot reverse, each direction key is also tried just
    after another one.
    """
    effects = {key: [screen.trial(key)] for key in (screen.dead_key, *candidates)}
    mentioned = [key for key in screen.trials.keys_to_try() if key in candidates]
    if all(screen.changes(key) for key in mentioned if key in MOVING_KEYS):
        return effects
    for axis in (ACROSS, UP_AND_DOWN):
        if turn := next((key for key in axis if key in screen.acting), None):
            for key, effect in effects.items():
                steps = (
                    (turn, HOLD_SECONDS),
                    (keys.NOTHING, 0),
                    (key, HOLD_SECONDS),
                    (keys.NOTHING, _RELEASE_SECONDS),
                )
                if key in (*MOVING_KEYS, screen.dead_key):
                    effect.append(screen.play(holding(*steps)))
    return effects


def _acts_while_held(screen: Screen, key: str) -> bool:
    """Return whether holding a key does more than tapping it."""
    tapped = screen.play(holding((key, 0), (keys.NOTHING, 2 * HOLD_SECONDS)))
    held = screen.trial(key)
    last = min(screen.frames_of_play(tapped), screen.frames_of_play(held)) - 1
    looks_different = tapped.pictures[last : last + 1] != held.pictures[last : last + 1]
    return looks_different or bool(screen.changed_variables(tapped, held))


def _why_not_play(screen: Screen, outline: Outline, key: str) -> str:
    """Return why the agent should not get a key, such as `key_quits`; empty if no reason is found."""
    trial, idle = screen.trial(key), screen.idle
    is_usual = key in _USUAL_CONTROLS
    mentioned = screen.trials.code.keys()
    if trial.error and not idle.error and key not in mentioned:
        return "key_fails"
    if key in DIRECTIONS:
        return ""
    ran = all_blocks(trial.frames[: screen.frames_of_play(idle)]) - all_blocks(idle.frames)
    handlers = [name for name in _handlers(outline, key) if name in ran]
    if reason := _why_handler_is_not_play(outline, key, handlers):
        return reason
    may_have_lost = is_usual and (len(trial.frames) > _REACTION_FRAMES or trial.error)
    if trial.is_finished and not idle.is_finished and not may_have_lost:
        return "key_quits"
    moves_by_itself = not all(frame.is_still for frame in idle.frames[len(idle.frames) // 2 :])
    is_left = screen.is_left(trial)
    freezes = (moves_by_itself or is_left) and all(
        frame.is_still for frame in trial.frames[_REACTION_FRAMES:]
    )
    says_paused = any(map(words.PAUSED, words_in(trial.frames[-3:]) - words_in(idle.frames)))
    if (freezes and key not in MOVING_KEYS) or says_paused or (is_left and not is_usual):
        return "key_pauses"
    return ""


def _handlers(outline: Outline, key: str) -> list[str]:
    """Return the names of the code blocks whose `if` tests for `key`, and of the `if`s directly inside."""
    own = [name for name, block in outline.facts.items() if key in block.keys]
    bodies = {block for name in own for block in outline.body(name)}
    return own + [name for name, block in outline.facts.items() if block.parent in bodies and block.holds]


def _why_handler_is_not_play(outline: Outline, key: str, handlers: list[str]) -> str:
    """Return why the agent should not get a key, such as `key_cheats`, judging by the key's source code.

    `handlers` names the blocks of code that the key runs. The result is empty if no reason is found.
    """
    blocks = [outline.facts[block] for name in handlers for block in outline.body(name)]
    if any(words.CHEAT(text) for block in blocks for text in (block.header, block.comments, *block.code)):
        return "key_cheats"
    if handlers and all(_is_a_code(outline.facts[name]) for name in handlers):
        return "key_cheats"
    makes_enemy = any(
        call[:1].isupper() and words.OTHER_SIDE(call) for block in blocks for call in block.calls
    )
    changes = [change for block in blocks for change in block.changes]
    if makes_enemy and not any(change.sign or change.is_constant for change in changes):
        return "key_cheats"
    mentioned = {name for block in outline.facts.values() for name in block.keys}
    is_lone_letter = (
        key in _ARROW_FOR
        and any(key in pair and not pair <= mentioned for pair in _OPPOSITES)
        and len(mentioned & _ARROW_FOR.keys()) < 3
    )
    if key in _USUAL_CONTROLS and not is_lone_letter:
        return "key_pauses" if any(words.PAUSED(word) for block in blocks for word in block.names) else ""
    if any(_REWARDS(change.name) for change in changes) and not any(change.sign < 0 for change in changes):
        return "key_cheats"
    if outline.copies_setup(handlers) and not any(change.sign < 0 for change in changes):
        return "key_cheats"  # as a key for one more ball does
    return "key_is_not_play" if outline.is_not_play(handlers) else ""


def _is_a_code(block: BlockFacts) -> bool:
    """Return whether a branch looks like a cheat code: it needs three or more keys held at once."""
    needed = [test for test in block.holds if not test.startswith("not ") and " or " not in test]
    return len(needed) >= len(block.keys) >= 3 and block.keys.isdisjoint(DIRECTIONS)


def add_late_keys(
    screen: Screen,
    outline: Outline,
    controls: Controls,
    played: frozenset[str],
    frames_of_play: Callable[[Trial], int],
) -> None:
    """Add to `controls` the keys that did nothing at first, but act later in the game.

    A key that still does nothing is added if the gameplay code checks for it, as for a bomb that must first
    be found. `played` names the blocks of code that ran during gameplay.
    """
    trials, actions, untapped = screen.trials, controls.actions(), None
    mentioned = trials.code.keys() if outline.facts else trials.keys_to_try()
    for number, key in enumerate([key for key in controls.undecided if key in mentioned]):
        own = [name for name, block in outline.facts.items() if key in block.keys]
        tested = [name for name in own if _is_tested_in_play(outline, name, played)]
        if own and not tested:
            continue
        handlers = [name for name in _handlers(outline, key) if name in tested or name not in own]
        if reason := _why_handler_is_not_play(outline, key, tested):
            controls.left_out[key] = reason
            continue
        acts = False
        if number < _MOST_LATE_TRIALS or not own:
            seconds = _LATE_SECONDS * max(trials.thrift, 0.5)
            untapped = untapped or trials.play(at_random(actions, 0, seconds, (screen.dead_key,)))
            tapped = trials.play(at_random(actions, 0, seconds, (key,)))
            count = frames_of_play(untapped)
            acts = tapped.pictures[:count] != untapped.pictures[:count]
        is_a_direction = key in MOVING_KEYS and any(
            (move in DIRECTIONS) == (key in DIRECTIONS) for move in controls.moves
        )
        if acts or (
            tested and (is_a_direction or not any(_follows_an_ending(outline, name) for name in handlers))
        ):
            controls.undecided.remove(key)
            if key not in MOVING_KEYS:
                controls.buttons.append(key)
            elif _ARROW_FOR.get(key) not in controls.moves:
                controls.moves.append(key)


def _is_tested_in_play(outline: Outline, name: str, played: frozenset[str]) -> bool:
    """Return whether gameplay would reach the `if` of the code block `name`, given the right key press.

    `played` names the blocks that ran during gameplay.
    """
    for ancestor in outline.ancestors(name):
        if ancestor in played:
            return True
        block = outline.facts[ancestor]
        if block.header and not block.handles_input:
            return False
    return False


def _follows_an_ending(outline: Outline, name: str) -> bool:
    """Return whether a key's handler seems to be for after the game has ended, or does nothing."""
    block = outline.facts[name]
    return (
        outline.weight(name) >= TURNING
        or any(words.END_FLAG(word) for word in block.reads)
        or not (block.changes or block.calls or block.lines)
    )
