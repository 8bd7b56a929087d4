"""Checking and using the actions, score and ending that a user gives in place of a guess."""

from collections.abc import Iterator

import numpy as np

from balance.errors import InputError, pick
from balance.hosts import expressions, keys
from balance.hosts.frame import Input
from balance.hosts.protocol import Run
from balance.understanding.long_trials import LongTrials
from balance.understanding.rules import SECONDS
from balance.understanding.score import Candidate, last_name, time_survived
from balance.understanding.trials import Trial, Trials


def given_actions(actions: list[str]) -> tuple[str, ...]:
    """Return the actions without repeats, and with doing nothing first."""
    pressing = {keys.action(words): words.strip() for words in actions}
    return (keys.NOTHING, *(words for action, words in pressing.items() if action != keys.Action()))


def given_score(trials: Trials, long: LongTrials) -> Candidate | None:
    """Return the user's score expression, with its values in the test games; None if none was given."""
    expression = (trials.project.score or trials.project.spec.score or "").strip()
    if expression.casefold() in ("", "info.score", "return"):
        return None
    if expression.casefold() in (SECONDS, "steps", "time"):
        return time_survived(long)
    require_readable(trials, "score", expression)
    return Candidate(expression, [_replayed(trials, trial, expression) for trial in long.all])


def _replayed(trials: Trials, trial: Trial, expression: str) -> np.ndarray:
    """Replay a recorded test game, and return an expression's value in each of its frames."""
    values = []

    def inputs(run: Run) -> Iterator[Input]:
        for held in trial.inputs:
            yield held
            values.append(expressions.value(expression, run.frame))

    trials.play(inputs, trial.seed, keeps_from=len(trial.frames))
    unread = [None] * (len(trial.frames) - len(values))
    try:
        return np.array([*values, *unread], float)
    except (TypeError, ValueError):
        raise InputError(
            f"The score `{expression}` is a {type(values[0]).__name__}, not a number. Name a number."
        ) from None


def require_readable(trials: Trials, key: str, expression: str) -> None:
    """Raise InputError, with a suggestion, if the user's `expression` cannot be evaluated as play begins.

    `key` is the TOML setting that gave it: `score` or `over`.
    """

    def inspect(run: Run) -> tuple[str, list[str]]:
        problem = expressions.why_unreadable(expression, run.frame)
        if not problem and key == "score" and expressions.value(expression, run.frame) is None:
            problem = "it is not on the screen"
        return problem, list(run.frame.variables)

    problem, names = trials.inspect_start(inspect).inspected or ("", [])
    if not problem:
        return
    quotes_one_name = problem.count("'") == 2
    unknown = problem.split("'")[1] if quotes_one_name else expression
    near = [name for name in names if last_name(name).casefold() == unknown.casefold()]
    if not near:  # this raises, with the nearest spelling
        pick(f"variable in `{key} = {expression}`:", unknown, names or ["none"])
    raise InputError(
        f"`{expression}` cannot be read as the game's {key}: {problem}. Try {(near or names)[0]}."
    )
