from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("tournament")
@click.option("--game", required=True, metavar="GAME", help="A built-in game for two.")
@click.option(
    "--agent", "agents", multiple=True, required=True, metavar="A",
    help="An entrant, as in `balance sweep`; a folder of agents enters all. Repeatable.",
)  # fmt: skip
@click.option(
    "--format",
    default="round-robin",
    metavar="KIND",
    help="round-robin (default), double-elimination or challenge.",
)
@click.option("--episodes", type=int, default=40, metavar="N", help="Games in each match. [default: 40]")
@options.player("perfect")
@options.set_values
@click.option(
    "--seed", type=int, metavar="S", help="Chooses the games' seeds. [default: the next for the ladder]"
)
@options.actions
@click.option(
    "--timeout",
    type=float,
    default=5.0,
    metavar="SECONDS",
    help="A move that takes longer has stalled. [default: 5]",
)
@click.option(
    "--match-seconds",
    type=float,
    default=30.0,
    metavar="N",
    help="Time limit of the validation match. [default: 30]",
)
@click.option(
    "--memory", type=int, default=2000, metavar="MB", help="Limit of an entrant's process. [default: 2000]"
)
@options.allow_pickle
@options.workers
@click.option("--ladder", metavar="FILE.json", help="Where Elo is kept. [default: runs/GAME-ladder.json]")
@options.out("FILE", "A .html, .png, .svg or .csv report. [default: runs/GAME-tournament.html]")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> None:
    """Rate agents against each other, in a game for two.

    An entrant that crashes or stalls forfeits. Its code runs with your rights: this is no sandbox.

    \b
    Examples:
      balance tournament --game brawl --agent ppo --agent scripted --agent random
      balance tournament --game brawl --agent ppo --agent scripted --format challenge
    """
    from balance.cli import output

    with output.showing_progress():
        found = api.tournament(**arguments)
    if as_json:
        output.print_json(found)
        return
    output.print_warnings(found["warnings"])
    rows = [
        [
            one["name"],
            f"{one['points']:g} of {one['games']:,}",
            f"{one['rating']:,.0f}",
            f"{one['low']:,.0f} to {one['high']:,.0f}",
            f"{one['elo']:,.0f}",
        ]
        for one in found["standings"]
    ]
    output.print_table(["entrant", "points", "rating here", "95% interval", "ladder Elo"], rows)
    click.echo(f"\n{found['finding']}\n\nReport: {found['report']}\nLadder: {found['ladder']}")
