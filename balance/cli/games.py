import math
from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("games")
@click.argument("game", required=False)
@options.as_json
@options.debug
def command(game: str | None, as_json: bool) -> None:
    """List the games, or one game's parameters.

    \b
    Example:
      balance games flappy
    """
    from balance.cli import output
    from balance.envs import hosted
    from balance.params import show

    found = api.games(game)
    if as_json:
        output.print_json(found)
    elif game is None:
        rows = []
        for one in found:
            ladders = {
                name: [show(preset[name]) for preset in one["presets"].values()]
                for name in one["presets"]["normal"]
            }
            presets = ", ".join(f"{name} {' / '.join(values)}" for name, values in ladders.items())
            rows.append([one["name"], presets, one["summary"]])
        output.print_table(["game", "Easy / Normal / Hard", "about"], rows, left=(0, 1, 2))
        click.echo("\nSeen as pixels: any of those as NAME-pixels, and")
        for name, summary in hosted.summaries().items():
            click.echo(f"{name}: {summary}")
        click.echo("\nFor a game's parameters: balance games NAME. Yours too: balance games FILE.py:CLASS")
    else:
        (one,) = found
        click.echo(f"{one['name']}: {one['summary']}".removesuffix(": ") + "\n")
        rows = [[p["name"], show(p["default"]), p["unit"], _bounds(p), p["help"]] for p in one["params"]]
        output.print_table(["parameter", "Normal", "unit", "bounds", "meaning"], rows, left=(0, 2, 3, 4))
        click.echo(f"\nScore: {one['score']}, in at most {one['max_steps']:,} steps")
        for name, values in one["presets"].items():
            click.echo(
                f"{name.capitalize()}: " + ", ".join(f"{key} {show(value)}" for key, value in values.items())
            )
        if one["actions"]:
            click.echo("Actions: " + ", ".join(f"{at} {name}" for at, name in enumerate(one["actions"])))
        for label, key in (("Agents", "agents"), ("Reward recipes", "recipes"), ("Reward terms", "terms")):
            click.echo(f"{label}: {', '.join(one[key])}")


def _bounds(param: dict[str, Any]) -> str:
    low, high = (f"{param[end]:.10g}" if math.isfinite(param[end]) else "any" for end in ("low", "high"))
    return ", ".join(param["choices"]) if low == high == "any" else f"{low} to {high}"
