from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("solve")
@options.game(required=True)
@click.option(
    "--param", "params", nargs=2, multiple=True, required=True, metavar="NAME LOW:HIGH",
    callback=options.by_name, help="The parameter to find, and where to look.",
)  # fmt: skip
@click.option(
    "--target", "targets", multiple=True, required=True, metavar="METRIC=VALUE",
    help="score=20, median=20, win_rate=50% or seconds=90. Repeat it for a ladder; NAME: "
    "in front names a rung.",
)  # fmt: skip
@options.player("perfect")
@options.agent
@options.opponent()
@options.set_values
@options.win_score
@click.option(
    "--episodes", type=int, default=2000, metavar="N", help="Most episodes at a value. [default: 2000]"
)
@options.max_steps
@options.seed
@options.score
@options.allow_pickle
@options.workers
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> int:
    """Find the value at which a player meets a target.

    Exits with 1, and gives no value, if there is none.

    \b
    Examples:
      balance solve --game flappy --param gap 75:300 --target score=20 --player casual
      balance solve --game pong --param paddle 20:120 --player casual \\
          --target win_rate=90% --target win_rate=50% --target win_rate=20%
    """
    from balance.cli import output

    with output.showing_progress():
        found = api.solve(**arguments)
    if as_json:
        output.print_json(found)
    else:
        output.print_warnings(found["warnings"])
        for rung in found["targets"]:
            click.echo(f"{rung['name']}: {rung['text']}" if rung["name"] else rung["text"])
        click.echo(
            f"\nPlayed by {found['agent']} as {found['player']}: "
            f"{found['episodes']:,} episodes, {found['steps']:,} steps."
        )
    return int(any(rung["value"] is None for rung in found["targets"]))
