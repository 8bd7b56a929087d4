from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("levels")
@click.argument("levels", nargs=-1, metavar="[LEVEL]...")
@click.option("--game", required=True, metavar="GAME", help="A built-in game that has levels.")
@options.out("FILE.csv", "Also write their patterns, for `balance curriculum`.")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> int:
    """Check levels, and in a puzzle find their shortest solutions.

    A LEVEL is a built-in one, a group of them, a .txt file or a folder; with none, all that are built in.
    Exits with 1 if one cannot be solved.

    \b
    Examples:
      balance levels --game chips first maze
      balance levels --game platformer training --out scenes.csv
    """
    from balance.cli import output

    found = api.levels(**arguments)
    if as_json:
        output.print_json(found)
    else:
        columns = {
            "level": [one["name"] for one in found],
            "group": [one["group"] for one in found],
            "size": [f"{one['width']}x{one['height']}" for one in found],
            "patterns": [", ".join(one["patterns"]) for one in found],
            "shortest solution, alone": [_solution(one) for one in found],
        }
        shown = {name: cells for name, cells in columns.items() if any(cells)}
        output.print_table(list(shown), list(zip(*shown.values(), strict=True)), left=range(len(shown)))
        if any(one["solvable"] is None for one in found):
            click.echo("\nThis game has no exact search. To see whether a level can be finished, sweep it.")
    return int(any(one["solvable"] is False for one in found))


def _solution(level: dict[str, Any]) -> str:
    if level["solvable"]:
        return f"{len(level['solution'])} moves: {level['solution']}"
    return "" if level["solvable"] is None else "none"
