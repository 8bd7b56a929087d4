"""Asking a person at a terminal the open questions about their game."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from balance.errors import InputError, OpenQuestion, shorten

_LONGEST_ANSWER = 300  # characters that are shown of a candidate, such as the cells of a board


def has_person() -> bool:
    """Return whether both input and output are a terminal, so that a question can be asked."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def ask(reference: str, questions: Sequence[OpenQuestion]) -> tuple[Path | None, bool]:
    """Ask questions about a game until none is open or the person gives up, and save each answer.

    Returns the spec that now holds any answers, and whether to go on with it. A script that has a spec
    already is not asked about, since that spec may hold the answers.
    """
    from balance.cli.terminal import showing_progress
    from balance.studies import answers

    spec, is_saved = answers.spec_for(reference), False
    if spec.exists() and not reference.lower().endswith(".toml"):
        click.echo(f"{reference} leaves questions open, so its spec is used: {spec}")
        return spec, True
    while questions:
        _show(questions[0])
        if not (typed := sys.stdin.readline()).strip():
            return spec if is_saved else None, False
        try:
            with showing_progress():
                questions = answers.answer(reference, spec, questions[0], typed)
        except InputError as error:
            click.echo(error)
        else:
            is_saved = True
            click.echo(f"Saved in {spec}. From now on, give that as the game.")
    return spec, True


def _show(question: OpenQuestion) -> None:
    from balance.unedited.questions import LISTS, answer_lines

    lines = [shorten(line, _LONGEST_ANSWER) for line in answer_lines(question)]
    own = "presses with commas between them" if question["key"] in LISTS else "an expression"
    if count := len(question["candidates"]):
        lines = [f"{at}. {line}" if at <= count else f"   {line}" for at, line in enumerate(lines, 1)]
        own = f"a number, or {own}"
    click.echo("\n".join(["", question["question"], *(f"  {line}" for line in lines)]))
    click.echo(f"Type {own}. Enter alone leaves it open.\nAnswer: ", nl=False)
