"""The open questions about a game: their wording, the lines of a spec that answer them, and typed answers."""

import shlex
import tomllib
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from balance.errors import InputError, OpenQuestion, OpenQuestions, shorten
from balance.files import toml_text
from balance.hosts import expressions, keys
from balance.hosts.spec import Project
from balance.understanding.rules import Guesses

# The keys that can be in question, in the order in which each rests on those before it.
EXAMPLES: dict[str, Any] = {
    "start": ["return", "click 300 200", "wait 2"],
    "actions": ["left", "right", "space"],
    "score": "player.coins",
    "over": 'lives == 0 or text("You crashed")',
    "won": 'text("You win")',
    "stage": "level",
}
LISTS = ("start", "actions")  # the keys whose values are lists of presses; the rest take expressions


def listed(guesses: Guesses) -> list[OpenQuestion]:
    """Return a game's open questions as plain data, in the order in which to answer them."""
    order = {key: at for at, key in enumerate(EXAMPLES)}
    asked = sorted(guesses.questions, key=lambda question: order.get(question.key, len(order)))
    return [OpenQuestion(**question.model_dump(mode="json")) for question in asked]  # type: ignore[typeddict-item]


def answer_lines(question: OpenQuestion) -> list[str]:
    """Return the line of a spec for each candidate answer, and a marked example if none shows the form."""
    key = question["key"]
    lines = [toml_text.entry(key, candidate) for candidate in question["candidates"]]
    if all(candidate is False for candidate in question["candidates"]):
        lines.append(f"{toml_text.entry(key, EXAMPLES.get(key, ''))}  # for example")
    return lines


def in_words(questions: Sequence[OpenQuestion]) -> list[str]:
    """Return lines of text that give each question, and under it the lines of a spec that may answer it."""
    lines = []
    for question in questions:
        answers = "\n".join(answer_lines(question)).split("\n")
        lines += [question["question"], *(f"    {line}" for line in answers)]
    return lines


def how_to_answer(reference: str) -> str:
    """Return a sentence on the two ways to answer questions about the game or spec `reference`."""
    command = shlex.join(["balance", "init", reference])
    spec = reference if reference.lower().endswith(".toml") else f"the spec that `{command}` writes"
    return f"Put one line for each question in {spec}, or play one game to settle them: `{command} --play`."


def require_answered(project: Project, guesses: Guesses) -> None:
    """Raise OpenQuestions if anything that playing the game needs is unsure."""
    if questions := listed(guesses):
        first = f"Trial play did not settle how {project.name} is played."
        message = "\n".join([first, *in_words(questions), how_to_answer(project.reference)])
        raise OpenQuestions(message, questions, project.reference)


def parse_answer(question: OpenQuestion, typed: str, key_names: Collection[str]) -> Any:
    """Return the value for a spec that a typed answer means. Raises InputError if it can mean none.

    An answer is a candidate's number from 1, a value as in TOML, presses between commas, or an expression.
    """
    key, candidates = question["key"], question["candidates"]
    if (typed := typed.strip()).isdecimal() and candidates:
        if not 1 <= int(typed[:9]) <= len(candidates):
            raise InputError(f"There is no answer {shorten(typed)}. Choose 1 to {len(candidates)}.")
        return candidates[int(typed) - 1]
    value: Any = typed
    for text in (typed, f"{key} = {typed}"):  # the first is a whole line that was pasted
        with suppress(tomllib.TOMLDecodeError, KeyError):
            value = tomllib.loads(text)[key]
            break
    if key in LISTS:
        return _presses(key, value if isinstance(value, list | str) else typed, key_names)
    if value is False and key != "score":
        return False
    if not isinstance(value, str):
        raise InputError(f"'{shorten(typed)}' reads nothing from the game. Write it as in: {EXAMPLES[key]}")
    expressions.compiled(value)
    return value


def _presses(key: str, value: list[Any] | str, key_names: Collection[str]) -> list[str]:
    parts = value.split(",") if isinstance(value, str) else map(str, value)
    presses = [words for part in parts if (words := part.strip(" \"'"))]
    if key == "actions" and not presses:
        raise InputError("A game needs at least one action. Name its keys, as in: left, right, space")
    for words in presses:
        if key == "actions" or keys.seconds_to_wait(words) is None:
            keys.require_known(words, key_names)
    return presses
