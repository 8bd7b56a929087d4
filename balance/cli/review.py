from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("review")
@options.game(required=True)
@click.option(
    "--param", "params", nargs=2, multiple=True, metavar="NAME LOW:HIGH", callback=options.by_name,
    help="The parameter that sets the difficulty. [default: the presets', or the one that matters most]",
)  # fmt: skip
@click.option(
    "--player", "players", multiple=True, metavar="P", callback=options.or_none,
    help=f"{options.PLAYERS} Repeatable; most answers are about the first. [default: all four presets]",
)  # fmt: skip
@click.option(
    "--agent", "agents", multiple=True, metavar="A", callback=options.or_none,
    help="Who plays, as in `balance sweep`. Any after the first are second opinions. [default: ppo]",
)  # fmt: skip
@options.opponent()
@options.set_values
@options.win_score
@click.option(
    "--episodes", type=int, metavar="N", help="At each value. [default: 100, or fewer in a slow game]"
)
@click.option("--fine-tune", is_flag=True, help="Where the agent collapses, see whether practice cures it.")
@options.max_steps
@options.seed
@options.score
@options.allow_pickle
@options.fresh
@options.workers
@options.out("FILE.html", "The page. [default: runs/GAME-review.html]")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> None:
    """Write one page on how hard a game is, for whom, and why.

    \b
    Examples:
      balance review --game flappy
      balance review --game mygame.toml --player testers.toml --out review.html
    """
    from balance.cli import output

    with output.showing_progress():
        found = api.review(**arguments)
    if as_json:
        output.print_json(found)
        return
    output.print_warnings(found["warnings"])
    click.echo("\n\n".join([*found["findings"].values(), f"Review: {found['report']}"]))
