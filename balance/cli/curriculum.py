from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("curriculum")
@click.argument("scenes", metavar="SCENES.csv|RESULT.nc")
@click.option("--levels", type=int, required=True, metavar="N", help="How many levels to deal them into.")
@click.option(
    "--objective", default="smooth", metavar="KIND", help="smooth (default), contrast, coverage or pacing."
)
@click.option("--clusters", type=int, metavar="N", help="Groups of like scenes. [default: from their number]")
@click.option("--seed", type=int, default=0, metavar="S", help="Another gives another ordering. [default: 0]")
@options.out("FILE", "Also write a .html, .png, .svg or .csv report.")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> None:
    """Deal scenes into levels, by the design patterns that they hold.

    The CSV file has a row for each scene, and a column of 0 and 1 for each pattern. The result of a
    sweep over levels serves too, and brings their difficulty.

    \b
    Example:
      balance curriculum scenes.csv --levels 8 --objective smooth --out levels.html
    """
    from balance.cli import output

    with output.showing_progress():
        found = api.curriculum(**arguments)
    if as_json:
        output.print_json(found)
        return
    rows = [[str(number), ", ".join(names)] for number, names in enumerate(found["levels"], 1)]
    output.print_table(["level", "scenes"], rows, left=(1,))
    click.echo(f"\n{found['finding']}")
    if arguments["out"]:
        click.echo(f"Report: {arguments['out']}")
