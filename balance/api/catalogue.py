"""Describing games and their levels, and writing the TOML file that says how to run a user's game."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from balance.api.arguments import PathLike, as_list
from balance.errors import InputError
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.kinds import InitResult
    from balance.studies.catalogue import Description
    from balance.studies.level_survey import LevelFacts


def games(game: PathLike | None = None) -> list[Description]:
    """Describe the game named, or each built-in one: its parameters, presets, agents and reward functions."""
    from balance.studies import catalogue

    return catalogue.games(game)


@warns_once
def init(game: PathLike, *, out: PathLike | None = None) -> InitResult:
    """Write a TOML file that tells `balance` how to run a pygame script or a program in another language.

    Returns the file's path and what was guessed about the game, such as its controls and score.
    """
    from balance import kinds
    from balance.isolation import child

    with child.closing():
        return kinds.init(os.fspath(game), None if out is None else Path(out))


def levels(
    game: str, levels: PathLike | Sequence[PathLike] = (), *, out: PathLike | None = None
) -> list[LevelFacts]:
    """Return the size, design patterns and shortest solution of these levels, or of all the game's own."""
    from balance.api import pages
    from balance.studies import level_survey

    if out:
        if Path(out).suffix.lower() != ".csv":
            raise InputError(f"The table of scenes is a CSV file, so '{out}' should end in .csv.")
        pages.require_output(Path(out))
    found = level_survey.survey(game, as_list(levels))
    if out:
        from balance.reports.page import Section

        pages.write("", [Section("", data=level_survey.patterns(found))], Path(out))
    return found
