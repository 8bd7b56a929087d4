"""The commands for sweeping a game, and drawing stored results."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from balance.cli.command import command
from balance.cli.flags import Flag, Positional
from balance.cli.output import print_lines, print_table

_MAX_ROWS = 90


def _sweep_json(result: Any) -> object:
    from balance import results
    from balance.analysis import panel, summary, sweep_summary
    from balance.reports import findings
    from balance.reports import panel as panel_words

    def rows(cells: Any) -> list[Any]:
        return summary.as_table(cells).to_dict("records")

    sweep = sweep_summary.summarise(result)
    answer = {
        "result": result.encoding["source"],
        "report": result.encoding["report"],
        "cannot_tell": findings.cannot_tell(sweep),
        "warnings": results.stored(result, "warnings"),
        "findings": list(map(asdict, findings.describe(result, sweep.findings))),
        "cells": rows(sweep.own_cells),
    }
    if sweep.panel:
        pooled = rows(sweep.cells.sel(agent=[panel.NAME]))
        answer["panel"] = {"agents": sweep.panel, "findings": panel_words.findings(sweep), "cells": pooled}
    if sweep.casual:
        worded = list(map(asdict, findings.of_casual(sweep)))
        answer["casual"] = {"findings": worded, "cells": rows(sweep.casual.cells)}
    return answer


@command(
    to_json=_sweep_json,
    spec=Positional("[SPEC.toml]"),
    params="A parameter to sweep: 50:400:25, 37.5:600:x2, 75,150,300 or easy,normal,hard. Repeatable.",
    agents="auto (default), ppo, a2c, trpo, rppo, dqn, panel, search, random, idle, scripted, "
    "an agent folder, an SB3 .zip, or FILE.py:FUNCTION. Repeatable.",
    episodes="Episodes per cell. [default: 100]",
    out=Flag("FILE.nc", "The result; its report goes beside it. [default: under runs]"),
)
def sweep(result: Any) -> None:
    """Play a game across parameter values, and say where it breaks.

    \b
    Examples:
      balance sweep --game flappy --param gap 50:400:25
      balance sweep --game flappy --param gap 75:200:25 --param gravity 0.3:0.6:0.1 --episodes 20
      balance sweep --game flappy --param gap 100:300:25 --player casual --player novice
      balance sweep --game gym:CartPole-v1 --param force_mag 1:16:x2
    """
    from balance.analysis import sweep_summary
    from balance.reports import findings, panel, table

    sweep = sweep_summary.summarise(result)
    cells = table.sweep_table(sweep, _MAX_ROWS)
    print_table(cells.columns, cells.rows)
    print_lines(*cells.notes, *panel.note(sweep), "", *findings.texts(sweep), *panel.findings(sweep), "")
    print_lines(f"Result: {result.encoding['source']}", f"Report: {result.encoding['report']}")


@command(
    to_json=lambda path: {"report": str(path)},
    sources=Positional("FILE.nc|AGENT...", repeatable=True),
    out="A .html, .png, .svg or .csv file. [default: .html beside a single result]",
)
def report(path: Path) -> None:
    """Draw results, or how agents learned.

    \b
    Examples:
      balance report runs/gap.nc --out gap.png
      balance report runs/gap.nc --playtest runs/flappy-playtest.csv
    """
    print_lines(f"Report: {path}")


@command(to_json=lambda freed: {"bytes": freed})
def clean(freed: int) -> None:
    """Delete the stored episodes that let sweeps resume, and the copies of games. Results and agents stay.

    \b
    Example:
      balance clean
    """
    print_lines(f"Deleted {freed:,} bytes of stored episodes and copies.")
