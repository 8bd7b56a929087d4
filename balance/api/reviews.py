"""Reviewing a game's balance."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from balance.api.arguments import PathLike
from balance.errors import InputError
from balance.progress import listener, warns_once

if TYPE_CHECKING:
    from balance.analysis.estimates import Estimate
    from balance.reports.page import Section
    from balance.reports.review.compose import Summary
    from balance.reports.support import CannotTell
    from balance.studies.review.request import ReviewRequest
    from balance.studies.review.result import Review, Turns


class ReviewResult(TypedDict):
    """What `balance.review` returns."""

    report: Path
    parameter: str
    player: str
    judged_by: str  # the metric of a proposed ladder: `score`, unless that misleads
    verdict: str
    cannot_tell: CannotTell | None
    # Each has a `preset`, its `values`, and the `predicted` metric of a new run, from `low` to `high`.
    recommendations: list[dict[str, Any]]
    findings: dict[str, str]  # by the anchor of their section
    warnings: list[str]
    steps: int
    options: NotRequired[list[dict[str, Any]]]  # these five are for a turn-based game
    seats: NotRequired[list[dict[str, float]]]
    moving_first: NotRequired[dict[str, float] | None]
    unanswered: NotRequired[dict[str, str]]
    matchups: NotRequired[dict[str, Any] | None]
    _table: dict[str, Any]  # the first screen, for the terminal


@warns_once
def review(
    game: PathLike,
    params: Mapping[str, Any] | None = None,
    *,
    targets: str | Sequence[str] | Mapping[str, Any] | None = None,
    agents: PathLike | Sequence[PathLike] | None = None,
    players: PathLike | Sequence[PathLike] | None = None,
    opponent: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    win_score: float | None = None,
    episodes: int | None = None,
    fine_tune: bool = False,
    max_steps: int | None = None,
    seed: int | None = None,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    fresh: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> ReviewResult:
    """Write one page on a game's balance, and return its findings, with the page's path under `report`.

    `params` maps each parameter to vary to its range. Without it, the review varies one parameter that
    differs between the game's presets. `targets` are texts such as "Easy:score=90".
    """
    arguments = dict(locals())
    from balance import files
    from balance.api import pages
    from balance.isolation import child
    from balance.reports.review import compose
    from balance.studies.review import review as study
    from balance.studies.review.request import ReviewRequest

    request = ReviewRequest.of(**arguments)
    if request.out and Path(request.out).suffix.lower() != ".html":
        raise InputError(f"A review is a web page, so '{request.out}' should end in .html.")
    with child.closing():
        scenario = study.open_review(request)
        path = Path(request.out or files.RUNS / f"{files.safe_name(scenario.game.name)}-review.html")
        pages.require_output(path)
        found = study.review(request, scenario)
        said = compose.summary(found)
        return _as_dict(found, said, _write(request, compose.sections(found, said), path))


def _write(request: ReviewRequest, sections: list[Section], path: Path) -> Path:
    """Write the review's page, and return its path.

    If the default path already holds another command's page, a numbered file name is used instead.
    """
    from balance.api import pages
    from balance.files import outputs

    owner, findings = outputs.Owner(request.repeat_command(request.episodes or 0)), sections[0].links
    if not request.out:
        path = owner.place(path)
        if copy := outputs.keep_earlier(path, findings):
            listener().say(f"The earlier review is kept as {copy}.")
    pages.write(sections[0].title, sections, path, owner, findings)
    return path


def _as_dict(found: Review, said: Summary, report: Path) -> ReviewResult:
    from balance.reports.review.compose import terminal_text
    from balance.studies.review.result import Difficulty

    main, advised = found.main, found.main.advice.recommendations
    if isinstance(main, Difficulty):
        parameter, player, judged_by = main.axis.param.name, main.main, main.judged_by or "score"
    else:
        parameter, player, judged_by = next(iter(advised[0].values)) if advised else "", "perfect", "score"
    result = ReviewResult(
        report=report,
        parameter=parameter,
        player=player,
        judged_by=judged_by,
        verdict=said.verdict,
        cannot_tell=said.cannot_tell,
        recommendations=[
            {"preset": each.target.name, "values": dict(each.values)}
            | {"predicted": each.predicted, "low": each.low, "high": each.high}
            for each in advised
        ],
        findings={anchor: text for _, text, anchor in said.findings},
        warnings=said.warnings,
        steps=found.provenance.steps,
        _table=terminal_text(found, said),
    )
    return result | _of_turns(found.turns) if found.turns else result


def _of_turns(turns: Turns) -> Any:
    from balance.caveats import wording

    sign, seating, table = turns.game.score.sign, turns.seating, turns.matchups
    options = [
        {
            "name": one.usage.name,
            "verdict": one.verdict,
            "chosen": _interval(one.usage.chosen),
            "ban_cost": one.cost and _interval(one.cost),
            "ban_cost_with_slips": one.cost_with_slips and _interval(one.cost_with_slips),
        }
        for one in turns.options
    ]
    matchups = table and {
        "params": list(table.params),
        "rows": list(table.rows),
        "columns": list(table.columns),
        "mean": (sign * table.mean).tolist(),
        "cycle": list(table.cycle),
        "equilibrium": dict(zip(table.rows, table.mix.tolist(), strict=True)),
    }
    seats = seating.seats.means if seating else []
    doubts = {"options": turns.option_doubt, "seats": seating.doubt if seating else None}
    return {
        "options": options,
        "seats": [{"seat": number, **_interval(mean, sign)} for number, mean in enumerate(seats, 1)],
        "moving_first": _interval(seating.order.means[0], sign) if seating and seating.order else None,
        "matchups": matchups,
        "unanswered": {question: wording.sentence(doubt) for question, doubt in doubts.items() if doubt},
    }


def _interval(found: Estimate, sign: int = 1) -> dict[str, float | None]:
    """Return an estimate as a dict of value, low and high, with None for any that is not finite.

    Pass a `sign` of -1 for a lower-is-better score, which was negated for the analysis.
    """
    parts = zip(("value", "low", "high"), (found[0], *found[1:][::sign]), strict=True)
    return {name: sign * value if math.isfinite(value) else None for name, value in parts}
