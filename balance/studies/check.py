"""Balance checks: each passes or fails only once its whole interval is on one side."""

import math
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from balance import files
from balance.analysis import summary
from balance.errors import InputError
from balance.isolation import child
from balance.params import Value, Values
from balance.planning.plan import Plan, open_scenario, prepare
from balance.planning.request import Request
from balance.players import player
from balance.reports import verdicts, words
from balance.reports.caveats import sentences
from balance.reports.verdicts import FAIL, INCONCLUSIVE, PASS, Verdict
from balance.schema import CAPPED
from balance.seeds import sweep_seeds
from balance.studies import assertions
from balance.studies.assertions import Assertion

_LOOKS = (16, 4, 1)  # each look plays the most episodes divided by this
_FEWEST_EPISODES = 50
_NEGLIGIBLE = 0.02  # share of episodes, capped or failed


class CheckRequest(NamedTuple):
    """The arguments of `check`. Those that say how to play are laid over its file's."""

    spec: files.PathLike
    junit: files.PathLike | None
    markdown: files.PathLike | None
    allow_inconclusive: bool
    seed: int | None
    allow_pickle: bool
    fresh: bool
    workers: int | None


class _PlayRequest(Request):
    command = "check"


@child.closing()
def check(request: CheckRequest) -> dict[str, Any]:
    """Judge each assertion of the file, write any reports, and return the verdicts."""
    path, allow_inconclusive = Path(request.spec), request.allow_inconclusive
    written = assertions.read(path)
    outputs = {
        kind: Path(out) for kind, out in (("junit", request.junit), ("markdown", request.markdown)) if out
    }
    for out in outputs.values():
        if out.suffix.lower() == ".toml":
            raise InputError(f"The report would be written to {out}. End its name in .xml or .md.")
        files.require_writable(out)
    sources = [assertions.players_of(entry, written, path) for entry in written.checks]
    table = written.anchored(path) | files.without_none(request._asdict())
    table = {key: value for key, value in table.items() if key in Request.model_fields}
    table["players"] = list(dict.fromkeys(chain(*sources)))
    scenario = open_scenario(files.validate(_PlayRequest, table, path))
    names = {one.source: one.name for one in scenario.players}
    claims = []
    for number, (entry, own) in enumerate(zip(written.checks, sources, strict=True), 1):
        try:
            loaded = [player.load(source).source for source in own]
            claims += [assertions.made(entry, written, scenario, source, names[source]) for source in loaded]
        except InputError as error:
            raise InputError(f"{path}, check {number}: {error}") from None
    plan = prepare(scenario, _axes(claims, scenario.fixed))
    warnings = sentences(plan.caveats)
    with plan.evaluating():
        found = _judge_all(plan, claims, written.episodes)
    if plan.is_disqualified:
        found = [
            replace(one, status=INCONCLUSIVE, text=f"The agent cannot play the game. {one.text}")
            for one in found
        ]
    title = f"Balance checks of {plan.game.title}"
    if "junit" in outputs:
        files.write(outputs["junit"], verdicts.junit(title, found, warnings, allow_inconclusive))
    if "markdown" in outputs:
        files.write(outputs["markdown"], verdicts.markdown(title, found, warnings))
    allowed = (PASS, INCONCLUSIVE) if allow_inconclusive else (PASS,)
    return {
        "passed": all(one.status in allowed for one in found),
        "summary": verdicts.tally(found),
        "checks": [asdict(one) for one in found],
        "warnings": warnings,
    }


def _axes(claims: list[Assertion], fixed: Values) -> dict[str, list[Value]]:
    pairs = {pair for claim in claims for cell in (claim.cell, claim.other or {}) for pair in cell.items()}
    axes: dict[str, list[Value]] = {}
    for name, value in sorted(pairs - set(fixed.items())):
        axes.setdefault(name, []).append(value)
    return axes


def _judge_all(plan: Plan, claims: list[Assertion], most: int) -> list[Verdict]:
    """More episodes go only to checks that are still open. Each look takes its share of the 5% of errors."""
    looks = sorted({max(most // divisor, min(_FEWEST_EPISODES, most)) for divisor in _LOOKS})
    confidence, limits = (
        1 - (1 - summary.CONFIDENCE) / len(looks),
        {one.source: one.limits for one in plan.players},
    )
    found: dict[int, Verdict] = {}
    for episodes in looks:
        waiting = [at for at in range(len(claims)) if at not in found or found[at].status == INCONCLUSIVE]
        needs = {
            at: [
                {**limits[claims[at].player], **cell}
                for cell in (claims[at].cell, claims[at].other)
                if cell is not None
            ]
            for at in waiting
        }
        cells = {frozenset(cell.items()): cell for own in needs.values() for cell in own}
        if not cells:
            break
        series = plan.play(list(cells.values()), sweep_seeds(plan.request.seed, episodes))
        played = dict(zip(cells, series.by_cell, strict=True))
        for at, own in needs.items():
            records = [played[frozenset(cell.items())] for cell in own]
            found[at] = judge(
                claims[at], records, confidence, plan.setup.max_steps, plan.only_rises([series])
            )
    return [found[at] for at in range(len(claims))]


def judge(
    claim: Assertion, records: list[np.ndarray], confidence: float, max_steps: int, only_rises: bool
) -> Verdict:
    """`records` are those at the claim's cell and, if it has one, at its other, on the same seeds."""
    metric, values = claim.metric, [claim.metric.values(one) for one in records]
    if claim.other is None:
        value, low, high = metric.estimate(values[0], confidence)
        text = f"{metric.label} {metric.show(value)}"
    else:
        value, low, high = (float(part) for part in summary.mean_interval(values[0] - values[1], confidence))
        shown = [metric.show(metric.estimate(own)[0]) for own in values]
        text = f"{metric.label} {shown[0]} against {shown[1]}, a difference of {metric.show(value, False)}"
    if low < high:
        text += f" ({metric.show(low, False)} to {metric.show(high, False)})"
    elif metric.kind != "median":  # all alike
        low = high = value
    text = f"{text[0].upper()}{text[1:]} over {len(records[0]):,} episodes."

    # Episodes that were cut short would have gone on, so on that side the interval is open.
    rises = only_rises or metric.field in ("seconds", "steps")
    for side, own, counted in zip((1, -1), records, values, strict=False):
        stopped = (own["cause"] == CAPPED) & (own["steps"] >= max_steps)
        settled = metric.name == "capped_rate" or (metric.kind == "share" and counted == 1)
        if (share := (stopped & ~np.asarray(settled)).mean()) > (
            0.4 if metric.kind == "median" else _NEGLIGIBLE
        ):
            low = low if side > 0 and (rises or metric.kind == "share") else -math.inf
            high = high if side < 0 and (rises or metric.kind == "share") else math.inf
            text += (
                f" The step cap cut {words.share_text(share)} of {'them' if side > 0 else 'the others'} "
                "short."
            )
    if (failed := max(np.isnan(own).mean() for own in values)) > _NEGLIGIBLE:
        low, high = -math.inf, math.inf
        text += f" The game crashed or hung in {words.share_text(failed)} of them."

    if claim.other is not None and low == high == 0:  # the same is neither harder nor easier
        status = FAIL
    else:
        status = (
            PASS
            if claim.low <= low and high <= claim.high
            else FAIL
            if high < claim.low or low > claim.high
            else INCONCLUSIVE
        )
    return Verdict(claim.name, status, text, value, low, high, len(records[0]))
