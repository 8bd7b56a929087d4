"""Getting a script to run and into play, or saying why it does not."""

import os
from pathlib import Path

from balance.errors import InputError
from balance.kinds.pygame import keys, plain_run
from balance.kinds.pygame.guess.inputs import holding
from balance.kinds.pygame.guess.screens import Screen
from balance.kinds.pygame.guess.start import find_play
from balance.kinds.pygame.guess.trials import LEAST_FRAMES, Trial, Trials
from balance.workspace.copy import Stopped


def open_window(trials: Trials) -> None:
    """Put the folder that the script runs from into the rules. Raises InputError if it shows no window."""
    script, name = trials.script, Path(trials.script.entry).name
    attempts = _try_folders(trials)
    last = attempts[-1]
    if last.error:
        error = last.error
        if isinstance(last.exception, ImportError):
            fix = "Install what it needs where balance is installed."
        elif isinstance(last.exception, Stopped):
            fix = ""
        elif isinstance(last.exception, OSError):
            error = attempts[0].error
            fix = 'If it must be run from another folder, name that in a spec: folder = "..".'
        else:
            fix = plain_run.advice(script, trials.rules.folder, last.exception)
        raise InputError(f"{name} failed with {error}. {fix}".strip())
    if trials.rules.size == (0, 0):
        said = f" It said: {trials.exit_message}" if trials.exit_message else ""
        raise InputError(
            f"{name} ended without showing a pygame window.{said} Name the file that starts the game. "
            f"For a Gymnasium environment or an Adapter, write {script.reference}:NAME."
        )


def _try_folders(trials: Trials) -> list[Trial]:
    """A trial from each folder in turn, until one finds its files."""
    script, attempts = trials.script, []
    given, home = script.spec.folder, script.path.parent
    for folder in [str(script.spec_folder / given)] if given else [".", "..", "../.."]:
        if not (home / folder).is_dir():
            raise InputError(f"There is no folder {given}. Check `folder` in {script.spec_name}.")
        trials.update(folder=Path(os.path.relpath(home / folder, home)).as_posix())
        trial = trials.play(holding((keys.NOTHING, 0)))
        attempts.append(trial)
        lacks_a_file = isinstance(trial.exception, OSError) or "No file" in trial.error
        if not (trial.error and lacks_a_file):
            break
    return attempts


def enter_play(trials: Trials) -> tuple[Screen, list[Screen]]:
    """Put the starting presses into the rules. Return the screen of play, and those that come before it."""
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
        script, error = trials.script, screen.idle.error
        outcome = f"failed with {error}" if error else "ended"
        fix = (
            plain_run.advice(script, trials.rules.folder, screen.idle.exception)
            if error
            else f"Give the presses that start it as `start` in {script.spec_name}."
        )
        raise InputError(f"{script.name} {outcome} as soon as it had started. {fix}")
    return screen, titles


def _screens(trials: Trials) -> tuple[Screen, list[Screen]]:
    given = trials.script.spec.start
    if given is None:
        return find_play(trials)
    return Screen(trials, tuple(given)), [Screen(trials, tuple(given[:at])) for at in range(len(given))]


def _draws_things(screen: Screen) -> bool:
    """Whether it draws anything but text and what spans the window."""
    width, _ = screen.trials.rules.size
    things = (thing for frame in screen.idle.frames for thing in frame.things or ())
    return any(thing.colour and thing.width < width for thing in things)
