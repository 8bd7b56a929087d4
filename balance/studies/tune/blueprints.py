"""What a study of the game's values leaves: a sweep spec for each design, and the report."""

from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from balance import files
from balance.params import Values, show, show_all
from balance.planning.fresh_seeds import FreshSeeds
from balance.reports import page, tuning
from balance.reports.table import Table
from balance.studies.sweep import request as sweep_specs
from balance.studies.tune import ledger
from balance.studies.tune.brief import Brief
from balance.studies.tune.finals import REPORT
from balance.studies.tune.ledger import Ledger

_PROFILE_VALUES = 7


def _profiles(
    brief: Brief, fresh_seeds: FreshSeeds, design: Values
) -> tuple[list[Values], dict[str, np.ndarray]]:
    """Along the first parameter, with the others at Normal and as in the design."""
    name = next(iter(brief.space))
    values = dict.fromkeys(
        brief.cell(np.full(len(brief.space), share))[name] for share in np.linspace(0, 1, _PROFILE_VALUES)
    )
    cells: list[Values] = [
        {name: value}
        for value in values
        if all(brief.plan.allows({**rest, name: value}) for rest in ({}, design))
    ]
    lines = {}
    for one in brief.players.values() if cells else ():
        for when, rest in (("before", {}), ("after", design)):
            played = fresh_seeds.play(
                [{**one.limits, **brief.plan.cell({**rest, **cell})} for cell in cells],
                brief.episodes // 2,
            )
            lines[f"{one.name}, {when}"] = brief.plan.scored(played)["score"]
    return cells, lines


def conclude(
    brief: Brief, book: Ledger, fresh_seeds: FreshSeeds, designs: list[dict[str, Any]], warnings: list[str]
) -> dict[str, Any]:
    game, met = brief.plan.game, designs[0]["meets"]
    for stale in brief.home.glob("design-*.toml"):
        stale.unlink()
    for number, design in enumerate(designs if met else (), 1):
        design["spec"] = brief.home / f"design-{number}.toml"
        files.write(design["spec"], tomli_w.dumps(_sweep_spec(brief, design["values"])))
    aims = [
        f"{brief.players[one.player].name}: {one.metric.name} {one.metric.show(one.value, False)}"
        for one in brief.targets
    ]
    rows = [
        [str(number) if met else "nearest", *map(show, design["values"].values())]
        + [
            f"{one.metric.show(got['value'], False)} ({got['miss']:+.0%})"
            for one, got in zip(brief.targets, design["measured"], strict=True)
        ]
        for number, design in enumerate(designs, 1)
    ]
    table, within = Table(["design", *brief.space, *aims], rows), f"within {brief.spec.tolerance:.0%}"
    fresh = f"over {designs[0]['episodes']:,} episodes on fresh seeds"
    if met:
        count = "One design meets" if len(designs) == 1 else f"{len(designs)} distinct designs meet"
        findings = [
            f"{count} every target {within}, {fresh}.",
            f"To play the first: balance sweep {designs[0]['spec'].as_posix()}",
        ]
    else:
        findings = [
            f"No design was found that meets every target {within}. The nearest, "
            f"{show_all(designs[0]['values'])}, misses one by {designs[0]['worst_miss']:.0%} {fresh}. "
            "Widen the ranges, add a parameter, or change a target."
        ]
    history = book.table()
    charts = [
        *tuning.profiles(game, *_profiles(brief, fresh_seeds, designs[0]["values"])),
        *tuning.search(
            history, book.importances(), [], "distance from the targets", False, lower_is_better=True
        ),
    ]
    notes = [
        "The agent was not retrained, so a design far from Normal may be easier for people than it is "
        "for the agent."
    ]
    title = f"{game.title}: designs that meet the targets"
    section = page.Section(
        title,
        lead=f"{len(history):,} trials.",
        warnings=warnings,
        findings=findings,
        charts=charts,
        table=table,
        notes=notes,
    )
    page.write(title, [section], brief.home / REPORT)
    return {
        "study": brief.home / ledger.FILE,
        "report": brief.home / REPORT,
        "designs": designs if met else [],
        "nearest": None if met else designs[0],
        "findings": findings,
        "warnings": warnings,
        "_table": vars(table),
    }


def _sweep_spec(brief: Brief, values: Values) -> dict[str, Any]:
    def anywhere(name: str) -> str:
        """A spec's paths start from its own folder."""
        return files.beside(Path.cwd() / "spec", name)

    plan = brief.plan
    table = {
        "format_version": sweep_specs.FORMAT_VERSION,
        "game": anywhere(brief.spec.game),
        "agents": [anywhere(plan.setup.agent.source)],
        "players": [anywhere(source) for source in brief.players],
    }
    score = {"score": brief.spec.score} if brief.spec.score else {}
    return (
        table | score | {"params": {name: [value] for name, value in values.items()}, "set": dict(plan.fixed)}
    )
