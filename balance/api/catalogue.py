"""Describing games and their levels, and writing the TOML file that says how to run a user's game."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, cast

from balance.api.arguments import PathLike, as_list
from balance.errors import InputError, OpenQuestion, RunError
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.studies.catalogue import Description
    from balance.studies.init import Understood
    from balance.studies.level_survey import LevelFacts


def games(game: PathLike | None = None) -> list[Description]:
    """Describe the game named, or each built-in one: its parameters, presets, agents and reward functions."""
    from balance.studies import catalogue

    return catalogue.games(game)


class InitResult(TypedDict):
    """What `init` returns: the files that it wrote, what it understood of the game, and what it asks.

    The start, actions, score, end, win and stage are as in a spec, and None if unsure or not found. An end
    or a win that no expression gives is described in words.
    """

    spec: Path
    page: Path | None  # of what was understood
    picture: Path | None  # of what an agent sees
    recording: Path | None
    files: list[Path]  # any others that were written
    questions: list[OpenQuestion]
    start: list[str] | None
    actions: list[str] | None
    options: list[str]  # what its shop sells, if agents choose among those in place of actions
    score: str | None
    over: str | bool | None
    won: str | bool | None
    stage: str | bool | None
    guesses: dict[str, str]  # in words, by the key of the spec that corrects each
    evidence: dict[str, str]  # for those, by the same keys
    params: list[str]  # the likely ones
    warnings: list[str]


@warns_once
def init(game: PathLike, *, play: bool = False, out: PathLike | None = None) -> InitResult:
    """Write a TOML file that tells `balance` how to run a pygame script or a program in another language.

    Returns the file's path, what was understood of the game, and any questions that are still open. With
    `play`, a person first plays one game in a window, and the recording of it settles them.
    """
    from balance import kinds

    reference, path = os.fspath(game), None if out is None else Path(out)
    if host := kinds.host_of(reference):
        from balance.studies.init import init

        return _report_understood(init(host, path, play))
    if play:
        raise InputError(
            f"Only a pygame script can be recorded, and '{reference}' is none. Leave out --play."
        )
    unknown: dict[str, Any] = dict.fromkeys(InitResult.__annotations__) | {"questions": [], "evidence": {}}
    return cast(InitResult, unknown | dict(kinds.init(reference, path)))


def _report_understood(found: Understood) -> InitResult:
    """Write the page on what was understood of a game, and return the same as a dict."""
    from balance.caveats.wording import sentences
    from balance.files import outputs
    from balance.reports import understood
    from balance.studies.init import OWNER

    outputs.write(found.page, understood.html(found), OWNER)
    if found.failure:
        kind = InputError if isinstance(found.failure, InputError) else RunError
        raise kind(f"{found.failure} The spec is {found.spec}; see also {found.page}.") from found.failure
    values: dict[str, Any] = {key: found.guesses.get(key) for key in found.values}
    values |= {key: value for key, value in found.values.items() if value is not None}
    return InitResult(
        spec=found.spec,
        page=found.page,
        picture=found.picture,
        recording=found.recording,
        files=[],
        questions=found.questions,
        start=values["start"],
        actions=values.get("actions"),
        options=values.get("options", []),
        score=values["score"],
        over=values["over"],
        won=values["won"],
        stage=values["stage"],
        guesses=found.guesses,
        evidence=found.evidence,
        params=[param.name for param in found.params],
        warnings=sentences(found.caveats),
    )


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
