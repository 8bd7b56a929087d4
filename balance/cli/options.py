"""Options that mean the same in every command."""

from typing import Any

import click


def by_name(
    _: click.Context, option: click.Parameter, pairs: tuple[tuple[str, str], ...]
) -> dict[str, str] | None:
    found: dict[str, str] = {}
    for name, value in pairs:
        if name.startswith("--") or value.startswith("--") or "=" in name:
            raise click.UsageError(
                f"{option.opts[0]} takes two words, {option.metavar}, not '{name} {value}'."
            )
        if name in found:
            raise click.UsageError(f"{option.opts[0]} {name} is given twice. Give it once.")
        found[name] = value
    return found or None


def or_none(_: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> list[Any] | None:
    return list(values) or None


def game(required: bool) -> Any:
    return click.option(
        "--game",
        required=required,
        metavar="GAME",
        help="A built-in game, gym:ID, gym:MODULE:ID, FILE.py:CLASS or SPEC.toml.",
    )


def out(metavar: str, help: str) -> Any:
    return click.option("--out", metavar=metavar, help=help)


PLAYERS = "perfect, expert, casual, novice, or a .toml file of limits."


def player(default: str) -> Any:
    return click.option("--player", metavar="P", help=f"{PLAYERS} [default: {default}]")


def opponent(default: str = "the first agent") -> Any:
    return click.option(
        "--opponent", metavar="A", help=f"In a game for two, who plays p2. [default: {default}]"
    )


actions = click.option("--actions", metavar="KIND", help="deterministic (default) or sampled.")
agent = click.option("--agent", metavar="A", help="Who plays, as in `balance sweep`. [default: ppo]")
max_steps = click.option(
    "--max-steps", type=int, metavar="N", help="Stop an episode here. [default: the game's cap]"
)
seed = click.option("--seed", type=int, metavar="S", help="Chooses the episodes' seeds. [default: 0]")
set_values = click.option(
    "--set",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    callback=by_name,
    help="Hold a parameter at a value.",
)
workers = click.option(
    "--workers",
    type=int,
    metavar="N",
    help="1 stays in this process; more uses Ray. [default: what is quickest]",
)
score = click.option("--score", metavar="KEY", help="In your own game: return (default), steps or info.KEY.")
allow_pickle = click.option(
    "--allow-pickle",
    is_flag=True,
    help="Let an SB3 .zip that is more than numbers run its code. Only if you trust it.",
)
win_score = click.option(
    "--win-score", type=float, metavar="N", help="A game that reaches this score counts as won."
)
fresh = click.option("--fresh", is_flag=True, help="Play everything again, whatever is stored.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
debug = click.option("--debug", is_flag=True, expose_value=False, help="Show a traceback if something fails.")
