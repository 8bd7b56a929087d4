"""Choosing what measures how well a game was played: its points, its stage, a win, or the time survived."""

from dataclasses import dataclass

import numpy as np

from balance.hosts import keys
from balance.understanding import given, words
from balance.understanding.counter import Counter
from balance.understanding.counters import Counters
from balance.understanding.ending.assembly import Endings
from balance.understanding.ending.outcomes import is_reached, play_episode, what_reaches
from balance.understanding.ending.wins import ask_about_strange_endings, ask_for_win
from balance.understanding.evidence import Evidence
from balance.understanding.inputs import holding
from balance.understanding.rules import SECONDS, WON
from balance.understanding.trials import Trial, all_variables

_CONTINUOUS_SHARE = 0.1  # of frames; a score that rises in more has its step given per second
_MOST_CANDIDATES = 3
_IDLE_SECONDS = 150.0  # within which a game of survival is lost by doing nothing


@dataclass(frozen=True)
class Counts:
    """The variables or on-screen numbers that hold a game's points, level, opponent's score and lives."""

    all: Counters
    points: Counter | None
    stage: Counter | None
    rival: Counter | None  # the opponent's score
    lives: tuple[str, ...]
    is_kept_score: bool  # whether the points are surely kept from the start of a game to its end


def propose_counts(evidence: Evidence, given_score: str | None) -> Counts:
    """Guess which variables or on-screen numbers hold the game's points, level and lives.

    `given_score` is the user's own expression for the score, which overrides the guess.
    """
    trials, numbers = evidence.trials, evidence.counters()
    points, stage = numbers.points or next(iter(numbers.counts), None), numbers.stage
    if given_score is not None:
        points = given.counter_of(trials, given_score, evidence.lengths(more=2))
    if trials.project.spec.stage is not None:
        stage = given.counter_of(trials, trials.project.spec.stage, evidence.lengths(more=2))
    rival = numbers.rival_of(points) if points else None
    lives = (*numbers.lives([points, stage, rival]), *([f"-{rival.expression}"] if rival else []))
    is_kept = bool(points and (given_score or numbers.points or numbers.is_ever_shown(points)))
    return Counts(numbers, points, stage, rival, lives, is_kept)


def choose_score(
    evidence: Evidence, counts: Counts, endings: Endings, given_score: str | None, recorded: bool
) -> Counter | None:
    """Choose what to use as the score, and save it in the rules. If in doubt, queue a question for the user.

    Returns the score's counter, or None if the score is winning or the time survived. `recorded` says that
    the last of `evidence.natural` is a person's game, in which a real score would have risen.
    """
    trials, points, stage = evidence.trials, counts.points, counts.stage
    otherwise = stage.expression if stage else WON if trials.rules.can_be_won else SECONDS
    if given_score is None and counts.all.points is None:
        points, doubt = _unnamed_points(
            counts, endings, otherwise, evidence.natural[-1] if recorded else None
        )
        if not doubt and otherwise == SECONDS and not (points and counts.all.is_earned(points)):
            ask_about_strange_endings(endings)
        if doubt:
            likely = (counts.all.counts or counts.all.unexplained)[:_MOST_CANDIDATES]
            others = [each.expression for each in likely] or counts.all.unknown_labels[:_MOST_CANDIDATES]
            choices = dict.fromkeys([*others, otherwise, WON if trials.rules.can_be_won else otherwise])
            trials.ask("score", f"{doubt} What measures how well it was played?", *choices)
    score = given_score or (points.expression if points else otherwise)
    counter = points or (stage if stage and score == stage.expression else None)
    trials.update(score=score, score_step=_usual_gain(counter, evidence) if counter else 1.0)
    trials.update(towards_win=_towards_win(endings) if score == WON else None)
    return counter


def _towards_win(endings: Endings) -> str | None:
    """Return the one variable that must rise past a mark for the game to be won, if there is one."""
    tests = (test for test in _tests_of_wins(endings) if ">" in test)
    ends = {f" {words.spaced(what_reaches(test).replace('self.', ''))}" for test in tests} - {" "}
    values = (endings.trials.inspect_start(all_variables).inspected if ends else None) or {}
    names = [name for name in values if f" {words.spaced(name)}".endswith(tuple(ends))]
    return names[0] if len(names) == 1 else None


def _unnamed_points(
    counts: Counts, endings: Endings, otherwise: str, recorded: Trial | None
) -> tuple[Counter | None, str]:
    """For a game with nothing called a score, return the counter to use as one, and any reason for doubt.

    The counter is None if the fallback, `otherwise`, is to be used: the level, winning or the time survived.
    """
    numbers, points = counts.all, counts.points
    has_aim = otherwise != SECONDS
    if numbers.countdowns:
        return None, "Its score only fell in play."
    if points and has_aim and not counts.is_kept_score:
        points = None
    if points and has_aim and not points.rises:
        return points, "It counts something that may be its score, but that never rose."
    if points and not (numbers.is_earned(points) or _leads_to_win(points, endings)):
        shown = [each for each in numbers.counts if each.is_shown]
        if recorded and (risen := [each for each in shown if np.nanmax(each.series[recorded]) > each.first]):
            return risen[0], ""
        if has_aim and not numbers.is_own_doing(points):
            points = None
        elif not points.is_shown and has_aim:
            return points, "It counts something that may be its score."
        elif len({each.steps.tobytes() for each in shown}) > 1 or not points.rises:
            return points, "It keeps no number that is called a score."
    if not points and numbers.names_unread_score():
        return None, "Its code adds to a score, but that was not found in play."
    if not points and not has_aim and numbers.unexplained:
        return None, "It counts something, but does not show it."
    if not points and not has_aim and numbers.unknown_labels:
        return None, "It shows a number that may be its score."
    if not points and not has_aim and not _is_about_surviving(endings):
        if ask_for_win(endings, "It has no score, and nothing says whether its endings are wins or losses."):
            return None, ""
        return None, "It has no score, and nothing shows that the aim is to survive."
    return points, ""


def _leads_to_win(count: Counter, endings: Endings) -> bool:
    return any(is_reached(test, [count.name]) for test in _tests_of_wins(endings))


def _tests_of_wins(endings: Endings) -> list[str]:
    wins = (endings.outline.facts[probe.block] for probe, kind in endings.verdicts.items() if kind == "won")
    return [test for block in wins for test in block.holds]


def _is_about_surviving(endings: Endings) -> bool:
    """Return whether doing nothing loses the game. If not, the time survived would reward doing nothing."""
    if endings.stops.has_stop(endings.natural[0]):
        return True
    trials = endings.trials
    idle = play_episode(trials, holding((keys.NOTHING, _IDLE_SECONDS * max(trials.thrift, 0.3))), seed=0)
    return bool(idle and idle.is_over and not idle.has_won)


def _usual_gain(score: Counter, evidence: Evidence) -> float:
    """Return the score's median rise: for each event, or for each second if it rises all the time."""
    natural = Counter(score.expression, {trial: score.series[trial] for trial in evidence.natural})
    steps = natural.steps if natural.rises else score.steps
    if not len(gains := steps[steps > 0]):
        return 1.0
    is_continuous = natural.rises and len(gains) > _CONTINUOUS_SHARE * sum(map(len, evidence.games))
    return float(np.median(gains) / (evidence.trials.rules.frame_seconds if is_continuous else 1))
