from typing import Any

import click

from balance import api
from balance.cli import options

_SOURCES = {True: "the playtest", False: "mostly assumed"}


@click.command("calibrate")
@click.argument("playtests", nargs=-1, required=True, metavar="PLAYTEST.csv...")
@options.game(required=True)
@click.option("--tester", metavar="NAME", help="Fit this tester alone. [default: all together]")
@options.agent
@options.opponent("scripted")
@options.set_values
@options.max_steps
@options.seed
@options.score
@options.allow_pickle
@options.workers
@options.out("PLAYER.toml", "The fitted player. [default: under runs]")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> None:
    """Fit a player's limits to people's scores.

    The CSV file needs a score column, and one for each parameter that was not at Normal.

    \b
    Example:
      balance calibrate --game flappy runs/flappy-playtest.csv --out testers.toml
    """
    from balance.analysis.summary import number
    from balance.cli import output
    from balance.params import show, show_all

    with output.showing_progress():
        fit = api.calibrate(**arguments)
    if as_json:
        output.print_json(fit)
        return
    output.print_warnings(fit["warnings"])
    rows = [
        [
            show_all(cell["values"]) or "Normal",
            f"{cell['games']:,}",
            *("" if cell[key] is None else number(cell[key]) for key in ("people", "fitted", "left_out")),
            "" if cell["left_out_error"] is None else f"{cell['left_out_error']:+.0%}",
        ]
        for cell in fit["cells"]
    ]
    output.print_table(["played at", "games", "playtest", "fitted", "if left out", "its error"], rows)
    if fit["left_out_error"] is not None:
        click.echo(
            "\nA value that is left out of the fit is predicted with an error of "
            f"{fit['left_out_error']:.0%} "
            "on average, the playtest's own luck included.\n"
        )
    else:
        click.echo("\nThere are too few values to test a prediction on. Playtest two more.\n")
    rows = [
        [name, show(one["value"]), f"{show(one['low'])} to {show(one['high'])}", _SOURCES[one["informed"]]]
        for name, one in fit["limits"].items()
    ]
    output.print_table(["limit", "fitted", "95% interval", "from"], rows, left=(0, 3))
    click.echo(f"\nPlayer: {fit['player']}\nTo use it: {fit['flags']}")
