"""Checking a game's guessed rules by playing episodes on fresh seeds, just as a real run would."""

from balance.hosts import keys
from balance.understanding import words
from balance.understanding.controls.actions import Controls
from balance.understanding.ending.assembly import Endings
from balance.understanding.ending.outcomes import Followed, play_episode
from balance.understanding.evidence import Evidence
from balance.understanding.inputs import at_random, holding
from balance.understanding.screens import Screen, words_in
from balance.understanding.trials import Trial, Trials, all_blocks, steady_blocks

SEEDS = (10, 11, 12)  # the first game is idle
_SECONDS, _AT_ONCE_SECONDS = 6.0, 0.3
_STUCK_SECONDS = 4.0
# A later screen is the real game if it runs `_BUSIER` times as much code for `_LASTING_FRAMES`.
_LASTING_FRAMES, _BUSIER = 15, 2.0


def verify(evidence: Evidence, endings: Endings, was_seen_to_end: bool) -> bool:
    """Test the guessed start and ending on fresh seeds, and queue a question for the user if either fails.

    Returns False if every game ends at once.
    """
    trials = evidence.trials
    started = [each for each in _play_fresh(trials) if each]
    if len(started) < len(SEEDS):
        trials.ask("start", "These presses start it on some seeds only. Which always do?", trials.rules.start)
    ends_at_once = bool(started) and all(each.is_over and each.seconds < _AT_ONCE_SECONDS for each in started)
    if ends_at_once:
        trials.ask(
            "over", "Every trial game seemed to end at once. When is it really over?", *endings.candidates()
        )
    elif not was_seen_to_end:
        trials.ask("over", "It never ended in trial play. When is it over?", *endings.candidates())
    elif trials.project.spec.over is None and any(
        _has_died_unnoticed(evidence, each) for each in evidence.natural[1:]
    ):
        question = "Its controls stop working with no sign of an ending. When is it over?"
        trials.ask("over", question, *endings.candidates())
    elif trials.project.spec.over is None and any(_is_unexplained(each, endings) for each in started):
        question = "Play stops and comes back, with nothing to say that the game ended. When is it over?"
        trials.ask("over", question, *endings.candidates())
    return not ends_at_once


def _is_unexplained(episode: Followed, endings: Endings) -> bool:
    """Return whether an episode was judged over at a mere pause, with no text or code to suggest an end."""
    if not (episode.is_over and episode.has_come_back and endings.outline.facts) or episode.texts:
        return False
    ending, outline = endings.trials.rules.ending, endings.outline
    known = {*ending.resets, *ending.final, *ending.stopping, *(probe.block for probe in endings.verdicts)}
    return known.isdisjoint(episode.all_blocks) and not any(map(outline.says, episode.all_blocks))


def has_working_controls(screen: Screen, controls: Controls) -> bool:
    """Return whether any action changes what the game shows. If none does, ask the user for the controls."""
    trials = screen.trials
    if controls.places or controls.given or any(map(screen.changes, (*controls.moves, *controls.buttons))):
        return True
    idle, played = (
        trials.play(at_random(each, 0, _SECONDS)) for each in ((keys.NOTHING,), trials.rules.actions)
    )
    if idle.pictures != played.pictures:
        return True
    trials.ask("actions", "No key or click changed what it shows. What can a player press?")
    return False


def is_a_menu(screen: Screen, evidence: Evidence) -> bool:
    """Return whether a screen is a menu: it offers to start and quit, or presses lead to a busier one."""
    shown = words_in(screen.idle.frames[1:])
    if any(map(words.is_count, shown)) or evidence.stops.has_stop(evidence.natural[0]):
        return False
    offers = [text for text in shown if len(text.split()) < 3]
    if any(map(words.GO[1], offers)) and any(map(words.NOT_PLAY, offers)) and not screen.acting[1:]:
        return True
    size_of, core = evidence.trials.size_of, screen.core
    idle_size = size_of(all_blocks(screen.idle.frames[1:]))
    for trial in evidence.natural[1:]:
        for at in range(0, len(trial.frames) - _LASTING_FRAMES, _LASTING_FRAMES):
            frames = trial.frames[at : at + _LASTING_FRAMES]
            is_left = size_of(core - all_blocks(frames)) > size_of(core) / 2
            if is_left and size_of(steady_blocks(frames)) > _BUSIER * idle_size:
                return True
    return False


def _play_fresh(trials: Trials) -> list[Followed | None]:
    """Play a few short episodes on new seeds. Return what happened in each; None for one that never began."""
    seconds = _SECONDS * max(trials.thrift, 0.4)
    plays = [
        holding((keys.NOTHING, seconds)),
        *(at_random(trials.rules.actions, seed, seconds) for seed in SEEDS[1:]),
    ]
    return [play_episode(trials, inputs, seed) for seed, inputs in zip(SEEDS, plays, strict=True)]


def _has_died_unnoticed(evidence: Evidence, trial: Trial) -> bool:
    """Return whether the player seems to have died undetected: stuck in place, with no control working."""
    trials, ending = evidence.trials, evidence.trials.rules.ending
    has_ended = evidence.stops.has_stop(trial) or any(name in trial.frames_of for name in ending.final)
    if (
        has_ended
        or evidence.stops.shows_move(trial.frames[-1])
        or not evidence.position
        or ending.longest_still
    ):
        return False
    columns = [trials.watched.index(name) for name in evidence.position]
    places = trial.table[trial.later(len(trial.frames), -_STUCK_SECONDS) :, columns]
    return bool((places == places[0]).all()) and evidence.stops.is_dead_at_end(trial)
