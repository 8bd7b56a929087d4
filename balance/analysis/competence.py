"""Whether an agent plays well enough to measure a game. Scores are (episode,) arrays with no NaN."""

import math

import numpy as np

TIMES_TRIVIAL = 5.0
_DOUBT = 1.5  # standard errors; a needless warning costs less than a missing one
_NEAR = 1 / 3  # of the best score, so that the best is at most 1.5 times another


def standard_error(scores: np.ndarray) -> float:
    """Return the standard error of the mean; infinite for fewer than two scores."""
    return float(scores.std(ddof=1)) / math.sqrt(len(scores)) if len(scores) > 1 else math.inf


def is_surely_at_least(scores: np.ndarray, mark: float, mark_error: float = 0.0) -> bool:
    """Return whether the mean is at least 1.5 standard errors above the threshold `mark`.

    `mark_error` is the threshold's own standard error, which counts too.
    """
    return bool(scores.mean() - _DOUBT * math.hypot(standard_error(scores), mark_error) >= mark)


def _factor(trivial: float) -> float:
    return TIMES_TRIVIAL if trivial > 0 else 1 / TIMES_TRIVIAL


def is_surely_short(scores: np.ndarray, trivial: np.ndarray) -> bool:
    """Return whether the mean score is under five times a `trivial` baseline's, by more than chance allows.

    With few episodes chance would allow anything, so it counts for at most a fifth of that mark.
    """
    factor = _factor(trivial.mean())
    mark, error = (
        factor * trivial.mean(),
        math.hypot(standard_error(scores), factor * standard_error(trivial)),
    )
    return bool(scores.mean() < mark - min(_DOUBT * error, abs(mark) / 5))


def is_far_ahead(scores: np.ndarray, trivial: np.ndarray) -> bool:
    """Return whether the mean score is clearly five times that of a `trivial` baseline, such as random play.

    If the baseline's mean is negative, the score must be clearly above a fifth of it.
    """
    factor = _factor(trivial.mean())
    is_ahead = scores.mean() > trivial.mean()
    return is_ahead and is_surely_at_least(scores, factor * trivial.mean(), factor * standard_error(trivial))


def size(score: float, trivial: float, spread: float = 0.0) -> float:
    """Return a yardstick for judging whether a difference from `score` is large or small.

    It is the score's lead over a `trivial` baseline such as random play, capped at the larger of `abs(score)`
    and `spread`, the standard deviation of episodes.
    """
    return max(min(score - trivial, max(abs(score), spread)), 0.0)


def is_near_best(score: float, best: float, trivial: float) -> bool:
    """Return whether a mean score beats the `trivial` baseline and is within about a third of the best."""
    return score > trivial and best - score <= _NEAR * size(best, trivial)
