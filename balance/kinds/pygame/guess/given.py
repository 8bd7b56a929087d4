"""Checking and using the actions, score and ending that a user gives in place of a guess."""

from collections.abc import Iterator

import numpy as np

from balance.errors import InputError, pick
from balance.isolation.stand_ins import Input
from balance.kinds.pygame import keys
from balance.kinds.pygame.guess.long_trials import LongTrials
from balance.kinds.pygame.guess.score import Candidate, last_name, time_survived
from balance.kinds.pygame.guess.trials import Trial, Trials
from balance.kinds.pygame.host.run import Run
from balance.kinds.pygame.rules import SECONDS
from balance.kinds.pygame.variables import Variables


def given_actions(actions: list[str]) -> tuple[str, ...]:
    """Return the actions without repeats, and with doing nothing first."""
    pressing = {keys.action(words): words.strip() for words in actions}
    return (keys.NOTHING, *(words for action, words in pressing.items() if action != keys.Action()))


def given_score(trials: Trials, long: LongTrials) -> Candidate | None:
    """Return the score that the user named, with its values in the long trials; None if they named none."""
    expression = (trials.script.score or trials.script.spec.score or "").strip()
    if expression.casefold() in ("", "info.score", "return"):
        return None
    if expression.casefold() in (SECONDS, "steps", "time"):
        return time_survived(long)
    require_readable(trials, "score", expression)
    return Candidate(expression, [_replayed(trials, trial, expression) for trial in long.all])


def _replayed(trials: Trials, trial: Trial, expression: str) -> np.ndarray:
    """The expression's value in each frame of a trial."""
    values = []

    def inputs(run: Run) -> Iterator[Input]:
        variables = Variables(run)
        for frame in trial.frames:
            yield frame.held
            values.append(variables.value(expression))

    trials.play(inputs, trial.seed, keeps_from=len(trial.frames))
    unread = [None] * (len(trial.frames) - len(values))
    try:
        return np.array([*values, *unread], float)
    except (TypeError, ValueError):
        raise InputError(
            f"The score `{expression}` is a {type(values[0]).__name__}, not a number. Name a number."
        ) from None


def require_readable(trials: Trials, key: str, expression: str) -> None:
    """Raise InputError, with a suggestion, if a spec's expression cannot be read as play begins."""

    def inspect(run: Run) -> tuple[str, list[str]]:
        variables = Variables(run)
        is_missing = key == "score" and variables.value(expression) is None
        problem = variables.why_unreadable(expression) or ("it is not on the screen" if is_missing else "")
        return problem, list(variables.numbers())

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
