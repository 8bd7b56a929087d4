"""Describing games and their levels, and writing a game's spec."""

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
    """Describe the game named, or each built-in one: its parameters, presets, agents and recipes."""
    from balance.studies import catalogue

    return catalogue.games(game)


@warns_once
def init(game: PathLike, *, out: PathLike | None = None) -> InitResult:
    """Write a spec for a pygame script or a program in another language, and return what was guessed."""
    from balance import kinds
    from balance.isolation import child

    with child.closing():
        return kinds.init(os.fspath(game), None if out is None else Path(out))


def levels(
    game: str, levels: PathLike | Sequence[PathLike] = (), *, out: PathLike | None = None
) -> list[LevelFacts]:
    """Check these levels, or all that are built in, and return each one's size, patterns and solution."""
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
