"""Getting a game to run and into play, or saying why it does not."""

from balance.errors import InputError
from balance.hosts import keys
from balance.understanding.inputs import holding
from balance.understanding.screens import Screen
from balance.understanding.start import find_play
from balance.understanding.trials import LEAST_FRAMES, Trials


def open_window(trials: Trials) -> None:
    """Put the game's working directory and window size into the rules, or raise InputError."""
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
    """Put the starting presses into the rules. Return the play screen, and the screens before it."""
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
        return find_play(trials)
    return Screen(trials, tuple(given)), [Screen(trials, tuple(given[:at])) for at in range(len(given))]


def _draws_things(screen: Screen) -> bool:
    """Return whether a screen draws anything other than text and full-width backdrops."""
    width, _ = screen.trials.rules.size
    things = (thing for frame in screen.idle.frames for thing in frame.things)
    return any(thing.colour and thing.width < width for thing in things)
