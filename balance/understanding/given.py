"""Checking the expressions that a user gives for a game's score, level or ending, which override guesses."""

from balance.errors import InputError, pick, shorten
from balance.hosts import expressions
from balance.hosts.protocol import Run
from balance.understanding.counter import Counter
from balance.understanding.ending.conditions import blocks_with
from balance.understanding.rules import SECONDS, WON
from balance.understanding.trials import Trial, Trials
from balance.understanding.words import last_name


def checked_expressions(trials: Trials) -> str | None:
    """Check that the user's expressions can be evaluated, and return the one for the score, if any.

    Raises InputError for one that cannot.
    """
    for key in ("over", "won", "stage"):
        if expression := getattr(trials.project.spec, key):
            _require_readable(trials, key, expression)
    score = (trials.project.score or trials.project.spec.score or "").strip()
    if score.casefold() in ("", "info.score", "return"):
        return None
    if score.casefold() in (SECONDS, "steps", "time"):
        return SECONDS
    if score.casefold() in (WON, "wins"):
        return WON
    _require_readable(trials, "score", score)
    return score


def counter_of(trials: Trials, expression: str, lengths: dict[Trial, int]) -> Counter | None:
    """Return an expression's recorded values as a `Counter`; None if the test games did not record it.

    `lengths` says how many frames of each test game to use.
    """
    if expression not in trials.watched:
        return None
    column = trials.watched.index(expression)
    return Counter(expression, {trial: trial.table[:count, column] for trial, count in lengths.items()})


def name_blocks(trials: Trials) -> None:
    """Find the code that each `ran("...")` in the win and end conditions refers to; save it in the rules."""
    rules, code, found = trials.rules, trials.code, {}
    conditions = filter(None, (rules.over, rules.won))
    for named in (named for condition in conditions for named in expressions.code_named_in(condition)):
        file, _, line = named.rpartition(":")
        at_line = code.block_at(file, int(line)) if line.isdecimal() else None
        found[named] = (at_line,) if at_line else tuple(blocks_with(code.blocks, named))
        if not found[named]:
            raise InputError(
                f"The game has no code `{shorten(named)}`. Give `ran` one whole statement, "
                'the line of an `if`, or a place such as "game.py:12".'
            )
    trials.update(named_blocks=found)


def _require_readable(trials: Trials, key: str, expression: str) -> None:
    """Raise InputError, with a suggestion, if the user's `expression` cannot be evaluated as play begins.

    `key` is the TOML setting that gave it, such as `score` or `over`.
    """
    is_number = key in ("score", "stage")

    def inspect(run: Run) -> tuple[str, list[str]]:
        problem = expressions.why_unreadable(expression, run.frame)
        value = expressions.value(expression, run.frame)
        if not problem and is_number and value is not None and not hasattr(value, "__float__"):
            raise InputError(
                f"The {key} `{expression}` is a {type(value).__name__}, not a number. Name a number."
            )
        if not problem and is_number and value is None:
            problem = "it is not on the screen"
        return problem, list(iter(run.frame.variables))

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
