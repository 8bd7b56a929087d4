from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("check")
@click.argument("spec", metavar="SPEC.toml")
@click.option("--junit", metavar="FILE.xml", help="Also write the verdicts as JUnit XML.")
@click.option("--markdown", metavar="FILE.md", help="Also write them as a Markdown table.")
@click.option("--allow-inconclusive", is_flag=True, help="Exit with 0 unless a check fails outright.")
@options.seed
@options.allow_pickle
@options.fresh
@options.workers
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> int:
    """Test assertions about a game's balance, such as "Hard is harder than Normal".

    Exits with 1 unless all pass.

    \b
    Example:
      balance check sweeps/flappy-checks.toml --junit balance.xml
    """
    from balance.cli import output

    with output.showing_progress():
        found = api.check(**arguments)
    if as_json:
        output.print_json(found)
    else:
        output.print_warnings(found["warnings"])
        for one in found["checks"]:
            click.echo(f"{one['status'].upper():<13} {one['name']}\n{'':<13} {one['text']}")
        click.echo(f"\n{found['summary']}")
    return int(not found["passed"])
