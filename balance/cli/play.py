from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("play")
@options.game(required=True)
@options.opponent("scripted")
@options.set_values
@click.option(
    "--seed", type=int, metavar="S", help="The first episode's seed; the rest count up. [default: random]"
)
@click.option("--episodes", type=int, metavar="N", help="Close after this many. [default: on Esc]")
@click.option("--tester", default="", metavar="NAME", help="Who is playing, for the record.")
@options.out("FILE.csv", "The file to append to. [default: runs/GAME-playtest.csv]")
@options.debug
def command(**arguments: Any) -> None:
    """Play a game yourself, and record each episode.

    \b
    Example:
      balance play --game flappy --set gap 200
    """
    from balance.cli import output

    with output.showing_progress():
        path = api.play(**arguments)
    click.echo(f"Playtest: {path}" if path.exists() else "No episode was played.")
