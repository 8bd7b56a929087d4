from typing import Any

import click

from balance import api
from balance.cli import options

_MAX_ROWS = 90


@click.command("sweep")
@click.argument("spec", required=False, metavar="[SPEC.toml]")
@options.game(required=False)
@click.option(
    "--param", "params", nargs=2, multiple=True, metavar="NAME VALUES", callback=options.by_name,
    help="A parameter to sweep: 50:400:25, 37.5:600:x2, 75,150,300 or easy,normal,hard. Repeatable.",
)  # fmt: skip
@options.opponent()
@options.set_values
@click.option(
    "--agent", "agents", multiple=True, metavar="A", callback=options.or_none,
    help="ppo (default), a2c, trpo, rppo, dqn, random, scripted, an agent folder, an SB3 .zip, "
    "or FILE.py:FUNCTION. Repeatable.",
)  # fmt: skip
@click.option(
    "--player",
    "players",
    multiple=True,
    metavar="P",
    callback=options.or_none,
    help=f"{options.PLAYERS} Repeatable. [default: perfect]",
)
@click.option("--episodes", type=int, metavar="N", help="Episodes per cell. [default: 100]")
@options.max_steps
@options.seed
@options.actions
@click.option(
    "--path", metavar="PATH", help="Evaluation path: compiled (default for built-in games) or general."
)
@options.score
@click.option(
    "--samples", type=int, metavar="N", help="Play N points in place of a grid; VALUES may be LOW:HIGH."
)
@click.option("--sampler", metavar="KIND", help="sobol (default) or lhs.")
@click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="A step of your own game that takes longer has hung. [default: 5]",
)
@options.allow_pickle
@options.fresh
@options.workers
@click.option(
    "--ray-address",
    metavar="ADDRESS",
    help="Play on a running Ray cluster: HOST:PORT or auto.",
)
@options.out("FILE.nc", "The result; its report goes beside it. [default: under runs]")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> None:
    """Play a game across parameter values, and say where it breaks.

    \b
    Examples:
      balance sweep --game flappy --param gap 50:400:25
      balance sweep --game flappy --param gap 75:200:25 --param gravity 0.3:0.6:0.1 --episodes 20
      balance sweep --game flappy --param gap 100:300:25 --player casual --player novice
      balance sweep --game gym:CartPole-v1 --param force_mag 1:16:x2
    """
    from dataclasses import asdict
    from pathlib import Path

    from balance.cli import output

    with output.showing_progress():
        result = api.sweep(**arguments)

    from balance import results
    from balance.analysis import findings, summary, table

    cells, found, path = summary.summarise(result), findings.findings(result), Path(result.encoding["source"])
    warnings = results.stored(result, "warnings")
    if as_json:
        written = {"result": str(path), "report": str(path.with_suffix(".html")), "warnings": warnings}
        rows = summary.as_table(cells).to_dict("records")
        output.print_json(written | {"findings": [asdict(finding) for finding in found], "cells": rows})
        return
    output.print_warnings(warnings)
    text = table.cell_table(cells, _MAX_ROWS)
    output.print_table(text.columns, text.rows)
    click.echo("\n".join([*text.notes, "", *(finding.text for finding in found), ""]))
    click.echo(f"Result: {path}\nReport: {path.with_suffix('.html')}")
