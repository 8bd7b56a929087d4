from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("watch")
@click.argument("result", required=False, metavar="[RESULT.nc]")
@options.game(required=False)
@click.option("--agent", metavar="A", help="Who plays. [default: ppo, or the result's first]")
@options.player("perfect, or the result's first")
@options.opponent()
@options.set_values
@click.option("--seed", type=int, metavar="S", help="The episode's seed. [default: 0, or the result's first]")
@click.option(
    "--start", type=float, default=0.0, metavar="SECONDS", help="Skip to here; if negative, from the end."
)
@click.option("--seconds", type=float, metavar="N", help="Game time to show. [default: all; 15 for a GIF]")
@click.option("--speed", type=float, default=1.0, metavar="X", help="Times the game's true speed.")
@options.score
@options.allow_pickle
@options.out("FILE.gif", "Write a GIF, and open no window.")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> None:
    """Watch an agent play, or replay an episode of a result.

    \b
    Examples:
      balance watch --game snake --agent scripted
      balance watch runs/gap.nc --set gap 100 --seed 7 --start -5 --out death.gif
    """
    from balance.cli import output

    with output.showing_progress():
        ending = api.watch(**arguments)
    if as_json:
        output.print_json(ending)
        return
    click.echo(
        f"Seed {ending['seed']}: "
        f"score {ending['score']:g} after {ending['steps']:,} steps ({ending['cause']})."
    )
    if "error" in ending:
        click.echo(f"It failed: {ending['error']}.")
    if arguments["out"]:
        click.echo(f"GIF: {arguments['out']}")
