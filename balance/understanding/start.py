"""Finding the screen on which a game is played, and the fewest presses that lead there."""

import math
from collections.abc import Callable, Iterator, Sequence

from balance.errors import InputError
from balance.hosts import keys
from balance.hosts.frame import NO_INPUT, Frame
from balance.hosts.protocol import Run
from balance.understanding import menus, words
from balance.understanding.inputs import holding
from balance.understanding.screens import CHANGED_SHARE, Screen, settled, words_in
from balance.understanding.session import presses
from balance.understanding.trials import LEAST_FRAMES, Trial, Trials, all_blocks, steady_blocks
from balance.understanding.walk import COLOURLESS, LOOK_FRAMES, Node, Walk, look_of

_SURE_REACH = 0.3  # a screen that reaches this share of the code is no menu, so the walk may stop
_LATER_DISCOUNT = 0.85  # of two screens of about one size, the first found is taken for play
_LARGER = 1.1  # a screen only leads to play if a later one is this many times its size
_KEPT_SHARE = 0.12  # a press that stops less than this share of a screen's code may be a move in play
_LEAST_BUTTONS = 5  # on a screen that is played by clicking
_MOST_SHRINKING_RUNS = 14
_LEAST_NEW_STATEMENTS = 3  # that run once a waiting world has been set going
_WAITING_SECONDS = 8.0


def open_window(trials: Trials) -> None:
    """Launch the game to find its working directory and window size, and save them in `trials.rules`.

    Raises InputError if it fails or shows no window.
    """
    project = trials.project
    trials.update(folder=trials.host.find_folder())
    trial = trials.play(holding((keys.NOTHING, 0)))
    if trial.error:
        raise trials.failure(f"{project.path.name} failed with {trial.error}", trial)
    if trials.rules.size == (0, 0):
        said = f" It said: {trials.exit_message}" if trials.exit_message else ""
        raise InputError(
            f"{project.path.name} ended without showing a window.{said} Name the file that starts the game. "
            f"For a Gymnasium environment or an Adapter, write {project.reference}:NAME."
        )


def propose_screens(trials: Trials) -> Iterator[Screen]:
    """Explore the game's menus, and yield the screens that may be its gameplay, the likeliest first."""
    walk, proposed = Walk(trials), list[Node]()
    while True:
        while (proposed or not _is_sure(walk, trials)) and walk.go_on():
            pass
        node = next((node for node in _ranked(walk.nodes) if node not in proposed), None)
        if node is None:
            if not proposed:
                yield Screen(trials, ())  # on which the game fails, or ends
            return
        proposed.append(node)
        yield from map(_set_going, _screens_of(node, trials))


def _ranked(nodes: list[Node]) -> list[Node]:
    """Sort screens by how likely each is to be gameplay, leaving out game-over and pause screens.

    Those that run the most code come first, and those that only lead to another screen come last.
    """
    live = [node for node in nodes if not node.is_dead_end]

    def merit(node: Node) -> tuple[bool, float]:
        leads_on = any(node in other.ancestors and _comes_before(node, other) for other in live)
        return not leads_on, node.size * _LATER_DISCOUNT ** live.index(node)

    return sorted(live, key=merit, reverse=True)


def _comes_before(node: Node, later: Node) -> bool:
    """Return whether a screen seems to be only on the way to a later one."""
    if node.prompts - later.look.words:
        return later.size >= node.size / 3
    return later.size >= _LARGER * node.size


def _is_sure(walk: Walk, trials: Trials) -> bool:
    """Return whether exploring can stop: the best screen so far runs much of the code, and has been tried."""
    if not walk.nodes or not (facts := trials.code.blocks):
        return False
    best = _ranked(walk.nodes)[0]
    reached = {name for name in facts if name in best.marks or facts[name].parent in best.marks}
    rest = (facts.keys() - walk.setup) | reached
    is_tried = not best.to_try or best.runs > 1 or (best.runs and not best.prompts)
    return bool(is_tried) and trials.size_of(reached) >= _SURE_REACH * trials.size_of(rest)


def _screens_of(node: Node, trials: Trials) -> Iterator[Screen]:
    """Yield a `Screen` with the presses that reach `node`, preferring an earlier one that is gameplay too."""
    starts: list[tuple[str, ...]] = []
    for each in (*node.ancestors, node):
        starts.append(_merged((*starts[-1], *_shortest_hop(trials, starts[-1], each))) if starts else ())
        only_grows = each.share_lost(node.look) < CHANGED_SHARE and len(each.look.words - node.look.words) < 2
        if each is not node and only_grows and _can_be_steered(steered := Screen(trials, starts[-1])):
            yield steered
            return
        if each is node.parent and _drifted_from(each, node):  # first, since so long a hop is slow to shorten
            yield Screen(trials, starts[-1])
    screen = last = Screen(trials, starts.pop())
    while node.parent and _is_already_play(earlier := Screen(trials, starts.pop()), screen, node):
        node, screen = node.parent, earlier
    yield screen
    if screen is not last:
        yield last


def _drifted_from(parent: Node, node: Node) -> bool:
    """Return whether the screen `node` is just `parent` after a long time, running much the same code."""
    is_alike = parent.share_lost(node.look) < CHANGED_SHARE and parent.size >= node.size
    return is_alike and node.seconds > _WAITING_SECONDS


def _is_already_play(earlier: Screen, later: Screen, node: Node) -> bool:
    """Return whether gameplay had already begun on `earlier`, the screen before `later`.

    `node` is the record of `later` that was made while exploring the menus.
    """
    assert node.parent is not None
    hop = [step for step in later.start[len(earlier.start) :] if not step.startswith("wait")]
    lost, is_prompted = node.parent.share_lost(node.look), bool(node.parent.prompts - node.look.words)
    keeps_counts = any(map(words.is_count, node.parent.look.words & node.look.words)) and not is_prompted
    if (lost >= 2 * CHANGED_SHARE and hop and not keeps_counts) or len(earlier.idle.frames) < LEAST_FRAMES:
        return False
    if len(later.idle.frames) < LEAST_FRAMES:
        return True
    if lost < _KEPT_SHARE and _is_a_move(earlier, later, hop):
        return True
    if is_prompted:
        return False
    if not hop or (keeps_counts and len(hop) > 1):
        return earlier.responds
    return lost < 2 * CHANGED_SHARE and _can_be_steered(earlier)


def _is_a_move(earlier: Screen, later: Screen, hop: list[str]) -> bool:
    """Return whether the presses between two screens are a move in a game of clicks, such as "Next wave"."""
    if not earlier.trials.code.reads_buttons or len(earlier.clicks) < _LEAST_BUTTONS:
        return False
    if len(hop) == 1 and not hop[0].startswith("click") and later.changes(hop[0]):  # as a first flap is
        return False
    return not _can_be_steered(later)


def _can_be_steered(screen: Screen) -> bool:
    """Return whether different keys do different things on this screen."""
    if len(screen.idle.frames) < LEAST_FRAMES:
        return False
    effects = [screen.trial(key).pictures for key in screen.acting if key not in ("return", "space")]
    return any(effect != effects[0] for effect in effects)


def _shortest_hop(trials: Trials, start: tuple[str, ...], node: Node) -> tuple[str, ...]:
    """Return the fewest presses and waits found to lead to the screen `node` from the screen before it.

    `start` has the steps that reach that earlier screen.
    """
    pressed = [step for step in node.hop if not step.startswith("wait")]

    def attempt(steps: Sequence[str]) -> tuple[str, ...] | None:
        wait = wait_to_arrive(trials, (*start, *steps), node)
        return None if wait is None else (*steps, *wait)

    guesses: list[tuple[str, ...]] = [()]
    guesses += [(press,) for press in dict.fromkeys([*pressed[:-5:-1], *pressed[:2]])]
    guesses += [(f"wait {seconds:.1f}", *pressed[-1:]) for seconds in (0.6, node.seconds)]
    if (found := next((steps for steps in map(attempt, guesses) if steps is not None), None)) is not None:
        return found
    return attempt(_shrunk(node.hop, lambda steps: attempt(steps) is not None)) or node.hop


def _shrunk(steps: tuple[str, ...], works: Callable[[Sequence[str]], bool]) -> tuple[str, ...]:
    """Return `steps` without the presses that prove needless: `works` is still true without them."""
    groups: list[list[str]] = []  # each press with its wait
    for step in steps:
        if groups and step.startswith("wait"):
            groups[-1].append(step)
        else:
            groups.append([step])
    runs, length = 0, max(len(groups) // 2, 1) if len(groups) > _MOST_SHRINKING_RUNS else 1
    while length and runs < _MOST_SHRINKING_RUNS:
        for end in range(len(groups) - 1, 0, -length):
            fewer = groups[: max(end - length, 0)] + groups[end:]
            runs += 1
            if runs <= _MOST_SHRINKING_RUNS and works([step for group in fewer for step in group]):
                groups = fewer
        length //= 2
    return (*(step for group in groups[:-1] for step in group), groups[-1][0])


def wait_to_arrive(trials: Trials, steps: tuple[str, ...], node: Node) -> tuple[str, ...] | None:
    """Play `steps`, and return the wait needed until the screen `node` shows, such as `("wait 0.5",)`.

    The result is empty if no wait is needed, and None if that screen never shows.
    """

    def play(run: Run, trial: Trial) -> None:
        run.step(NO_INPUT)
        for held in presses(run, steps):
            if run.frame.is_finished:
                return
            run.step(held)
        frames: list[Frame] = []
        began = run.frame.now
        while not run.frame.is_finished and (
            len(frames) < LOOK_FRAMES or run.frame.now < began + 1000 * (node.seconds + 1.5)
        ):
            frames.append(run.step(NO_INPUT))
            look = look_of(frames)
            is_shown = len(frames) >= LOOK_FRAMES and node.is_shown_by(look)
            if is_shown and not (node.parent and node.parent.is_shown_by(look)):
                seconds = (frames[-LOOK_FRAMES].now - began) / 1000 if len(frames) > LOOK_FRAMES + 1 else 0
                trial.inspected = (f"wait {math.ceil(10 * seconds) / 10}",) if seconds else ()
                return

    return trials.run(play, 0, COLOURLESS).inspected


def _merged(steps: tuple[str, ...]) -> tuple[str, ...]:
    """Return the steps with consecutive waits added up: `wait 1`, `wait 2` becomes `wait 3`."""
    merged: list[str] = []
    for step in steps:
        seconds = keys.seconds_to_wait(step)
        if seconds is not None and merged and (before := keys.seconds_to_wait(merged[-1])) is not None:
            merged[-1] = f"wait {round(before + seconds, 2):g}"
        else:
            merged.append(step)
    return tuple(merged)


def _set_going(screen: Screen) -> Screen:
    """Return `screen`, with a press added to its start if play waits for one, such as a bird's first flap."""
    if len(screen.idle.frames) < LEAST_FRAMES:
        return screen
    has_buttons = screen.trials.code.reads_buttons and len(screen.clicks) >= _LEAST_BUTTONS
    named = [
        step for step in menus.ways_on(screen.shown.texts) if not step.startswith("click") or not has_buttons
    ]
    anywhere = ["click"] if screen.trials.code.reads_buttons and not screen.acting and not has_buttons else []
    for press in dict.fromkeys([*named, "space", "return", *screen.acting[:1], *anywhere]):
        if (press in screen.keys_to_try or press in (*named, *anywhere)) and _sets_going(screen, press):
            going = Screen(
                screen.trials, (*screen.start, press), launch=press if _can_be_steered(screen) else ""
            )
            return screen if not screen.prompts and _is_a_move(screen, going, [press]) else going
    return screen


def _sets_going(screen: Screen, press: str) -> bool:
    """Return whether a press removes a prompt or starts new code, when waiting would not."""
    trial, trials = screen.trial(press), screen.trials
    if trial.is_finished or screen.frames_of_play(trial) < len(trial.frames):
        return False
    new = steady_blocks(settled(trial)) - all_blocks(screen.idle.frames)
    lasting_prompts = screen.prompts & words_in(settled(screen.idle))
    gone = lasting_prompts - words_in(trial.frames[len(trial.frames) // 3 :])
    if not gone and (trials.size_of(new) < _LEAST_NEW_STATEMENTS or _can_be_steered(screen)):
        return False
    waiting = trials.play(holding((keys.NOTHING, _WAITING_SECONDS)), start=screen.start, things_from=None)
    frames, third = waiting.frames, len(waiting.frames) // 3
    if gone:
        return bool(gone & words_in(frames[-third:])) and not screen.is_left(trial)
    changes_by_itself = all_blocks(frames[third:]) - all_blocks(frames[:third])
    return not (waiting.is_finished or changes_by_itself or new & all_blocks(frames))
