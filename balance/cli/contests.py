"""The commands for playing agents against each other."""

from typing import Any

from balance.cli.command import command
from balance.cli.flags import Flag
from balance.cli.output import print_lines, print_table


@command(
    game="A built-in game for two.",
    agents="An entrant, as in `balance sweep`; a folder of agents enters all. Repeatable.",
    episodes="Games in each match. [default: 40]",
    seed="Chooses the games' seeds. [default: the next for the ladder]",
    timeout="A move that takes longer has stalled. [default: 5]",
    out="A .html, .png, .svg or .csv report. [default: runs/GAME-tournament.html]",
)
def tournament(result: Any) -> None:
    """Rate agents against each other, in a game for two.

    An entrant that crashes or stalls forfeits. Without --sandbox, its code runs with your rights.

    \b
    Examples:
      balance tournament --game brawl --agent ppo --agent scripted --agent random
      balance tournament --game brawl --agent ppo --agent scripted --format challenge
    """
    from balance.reports.standings import standings_table

    table = standings_table(result["standings"])
    print_table(table.columns, table.rows)
    print_lines(*table.notes, "", result["finding"], "")
    print_lines(f"Report: {result['report']}", f"Ladder: {result['ladder']}")


@command(
    to_json=None,
    episodes="Games in a match; an even number. [default: 10]",
    timeout="Limit of a bot's move. [default: 1]",
    match_seconds="Limit of a bot's time, and of its CPU time, in a game. [default: 30]",
    memory="Limit of a bot's process. [default: 1000]",
    out=Flag("DIR", "For the site's database. [default: runs/GAME-site]"),
)
def serve(_: None) -> None:
    """Run a tournament site, where people enter bots and challenge each other.

    It needs the `site` extra, and bubblewrap to run their code. The organiser's password is printed.

    \b
    Example:
      balance serve --game brawl --port 8000
    """
