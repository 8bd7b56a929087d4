from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("study")
@click.argument("spec", metavar="SPEC.toml")
@click.option("--shipped", is_flag=True, help="In a benchmark, use the shipped agents, and train nothing.")
@options.workers
@options.out("DIR", "The folder for agents, results and reports. [default: runs/SPEC]")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> None:
    """Run a study: of algorithms, of transfer between levels, or of changes of art.

    If it is interrupted, the same command resumes it.

    \b
    Examples:
      balance study studies/thesis.toml --shipped
      balance study studies/platformer-transfer.toml
    """
    from balance.cli import output

    with output.showing_progress():
        outcome = api.study(**arguments)
    if as_json:
        output.print_json(outcome)
        return
    if "findings" in outcome:
        output.print_warnings(outcome.get("warnings", ()))
        click.echo("\n".join([*outcome["findings"], f"\nReport: {outcome['report']}"]))
        return

    import pandas as pd

    from balance.analysis import comparison

    ranking = pd.DataFrame(outcome["ranking"])
    for table in (comparison.ranking_table(ranking), comparison.cost_table(pd.DataFrame(outcome["cost"]))):
        output.print_table(table.columns, table.rows)
        click.echo("\n".join([*table.notes, ""]))
    click.echo(f"{comparison.verdict(ranking)}\n\nReport: {outcome['report']}")
