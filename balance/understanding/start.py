"""Starting a game and finding the keys that get past its title screens, or saying why it does not start."""

import re

from balance.errors import InputError
from balance.hosts import keys
from balance.hosts.keys import DIRECTIONS
from balance.understanding.inputs import holding
from balance.understanding.rules import outcomes
from balance.understanding.screens import CHANGED_SHARE, SAME_SHARE, Screen, settled, words_in
from balance.understanding.trials import LEAST_FRAMES, Trials, all_blocks, steady_blocks

_MOST_SCREENS, _MOST_STEPS = 12, 5
_DISCOUNT_PER_STEP = 0.9  # of two screens of about one size, the nearer is taken for play
_LEAST_NEW_STATEMENTS = 3  # that run once a waiting world has been set going
_LASTING_FRAMES = 5  # a change that is gone sooner is not a new screen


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


def enter_play(trials: Trials) -> tuple[Screen, list[Screen]]:
    """Find the keys that get past the title screens, and save them in `trials.rules`.

    Returns the gameplay screen, and the screens before it.
    """
    for compares_pixels in (False, True):  # the second is for a game that sets pixels, and draws no things
        draws = trials.rules.draws
        trials.compares_pixels = compares_pixels
        trials.update(draws=draws or compares_pixels)
        screen, titles = _screens(trials)
        if screen.acting or _draws_things(screen):
            break
    pixels = compares_pixels and bool(screen.acting)
    trials.update(start=screen.start, pixels=pixels, draws=draws or pixels)
    trials.compares_pixels = pixels
    if len(screen.idle.frames) < LEAST_FRAMES:
        name, error = trials.project.name, screen.idle.error
        if error:
            raise trials.failure(f"{name} failed with {error} as soon as it had started", screen.idle)
        raise InputError(
            f"{name} ended as soon as it had started. "
            f"Give the presses that start it as `start` in {trials.project.spec_name}."
        )
    return screen, titles


def _screens(trials: Trials) -> tuple[Screen, list[Screen]]:
    given = trials.project.spec.start
    if given is None:
        return _find_play(trials)
    return Screen(trials, tuple(given)), [Screen(trials, tuple(given[:at])) for at in range(len(given))]


def _draws_things(screen: Screen) -> bool:
    """Return whether a screen draws anything other than text and full-width backdrops."""
    width, _ = screen.trials.rules.size
    things = (thing for frame in screen.idle.frames for thing in frame.things)
    return any(thing.colour and thing.width < width for thing in things)


def _find_play(trials: Trials) -> tuple[Screen, list[Screen]]:
    """Return the screen on which the game is played, and those that come before it."""
    screens = _explore(trials)
    playable = [screen for screen in screens if screen.acting] or screens
    games = [screen for screen in playable if not _is_menu(screen, playable)]
    best = max(games, key=lambda screen: screen.size * _DISCOUNT_PER_STEP ** len(screen.start))
    return best, [screen for screen in screens if _leads_to(screen, best)]


def _explore(trials: Trials) -> list[Screen]:
    """Return the game's screens that keys and clicks can reach from its first screen, breadth first."""
    screens: list[Screen] = []
    waiting: list[tuple[str, ...]] = [()]
    while waiting and len(screens) < _MOST_SCREENS:
        screen = Screen(trials, waiting.pop(0))
        frames = screen.idle.frames
        is_dead_end = len(frames) < LEAST_FRAMES or "over" in outcomes(frames[2].texts).values()
        follows_wait = bool(screen.start) and screen.start[-1].startswith("wait")
        if screens and is_dead_end:
            continue
        if not follows_wait and any(map(screen.is_like, screens)):
            continue
        screens.append(screen)
        if len(screen.start) < _MOST_STEPS and frames:
            waiting += [(*screen.start, step) for step in _single_steps(screen)]
            waiting += [(*screen.start, *steps) for steps in _menu_choices(screen)]
    return screens


def _leads_to(first: Screen, then: Screen) -> bool:
    return first is not then and then.start[: len(first.start)] == first.start


def _is_menu(screen: Screen, playable: list[Screen]) -> bool:
    """Return whether a screen seems to be a menu, judging by the screens that it leads to.

    It does if one of those runs about as much code, or no longer shows a prompt such as "Press Start".
    """
    later = (other for other in playable if _leads_to(screen, other))
    return any(other.size >= SAME_SHARE * screen.size or screen.prompts - other.prompts for other in later)


def _single_steps(screen: Screen) -> list[str]:
    """Return the keys and clicks that lead from this screen to another.

    If the screen ignores input, the result may be a step such as `wait 2.5` instead.
    """
    named = {word.casefold() for prompt in screen.prompts for word in re.findall(r"\w+", prompt)}
    named |= {string[:1] for string in screen.first_strings}  # as in "1: easy"
    named |= set(screen.special_keys)
    confirming = [press for press in ("space", "return", *screen.clicks) if press in screen.pressed]
    others = [press for press in screen.pressed if press in named or not (screen.acting or confirming)]
    steps = [press for press in dict.fromkeys([*confirming, *others]) if _leads_on(screen, press)]
    return steps if steps or screen.acting else _waits(screen)


def _menu_choices(screen: Screen) -> list[tuple[str, ...]]:
    """Return the key sequences that choose a menu's second and third entries; none if it is not menu-like."""
    frames, mentioned = screen.idle.frames, screen.trials.keys_to_try()
    confirm = next((key for key in ("return", "space") if key in mentioned), None)
    is_waiting = all(frame.is_still for frame in frames[2:]) or bool(screen.prompts)
    may_be_menu = is_waiting and len(words_in(frames)) > 1 and "left" not in screen.acting
    return [("down", confirm), ("down", "down", confirm)] if confirm and may_be_menu else []


def _leads_on(screen: Screen, press: str) -> bool:
    trial = screen.pressed[press]
    if trial.is_finished:
        return False
    words_gone = words_in(settled(screen.idle)) - words_in(trial.frames[len(screen.idle.frames) // 2 :])
    return screen.is_left(trial) or bool(words_gone) or _sets_going(screen, press)


def _sets_going(screen: Screen, press: str) -> bool:
    """Return whether a press sets a waiting game moving, as the first flap of a bird does."""
    new = steady_blocks(settled(screen.pressed[press])) - all_blocks(screen.idle.frames)
    if screen.trials.size_of(new) < _LEAST_NEW_STATEMENTS or _can_be_steered(screen):
        return False
    frames = screen.long_idle.frames
    third = len(frames) // 3
    changes_by_itself = all_blocks(frames[third:]) - all_blocks(frames[:third])
    return not (screen.long_idle.is_finished or changes_by_itself or new & all_blocks(frames))


def _can_be_steered(screen: Screen) -> bool:
    """Return whether a direction key or mouse move acts differently from other input on this screen."""
    steering = (press for press in screen.acting if press.startswith((*DIRECTIONS, "mouse")))
    return any(screen.pictures_with(press) != screen.pictures_with(screen.acting[0]) for press in steering)


def _waits(screen: Screen) -> list[str]:
    """Return a step such as `wait 2.5`, if waiting may get past a screen that ignores all input."""
    frames, size_of = screen.long_idle.frames, screen.trials.size_of
    usual = steady_blocks(screen.idle.frames[1:])
    for at in range(2, len(frames)):
        changed = usual ^ frames[at].blocks
        changed_later = usual ^ frames[min(at + _LASTING_FRAMES, len(frames) - 1)].blocks
        if changed and size_of(changed) >= CHANGED_SHARE * size_of(usual) and changed <= changed_later:
            seconds = (frames[at].now - screen.idle.opening[-1].now) / 1000
            return [f"wait {seconds + 0.05:.1f}"]  # rounded up
    has_waited = any(step.startswith("wait") for step in screen.start)
    return ["wait 2"] if words_in(screen.idle.frames) and not has_waited else []
