from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("train")
@options.game(required=True)
@click.option(
    "--algo",
    multiple=True,
    default=["ppo"],
    metavar="A",
    help="ppo (default), a2c, trpo, rppo or dqn. Repeatable.",
)
@click.option(
    "--seed",
    type=int,
    multiple=True,
    default=[0],
    metavar="S",
    help="Training seed. Repeatable. [default: 0]",
)
@click.option("--steps", type=int, metavar="N", help="Most steps to train for. [default: from the settings]")
@click.option(
    "--checkpoints", type=int, metavar="N", help="Also keep N agents from along the way, in DIR/checkpoints."
)
@click.option(
    "--settings", default="tuned", metavar="NAME", help="tuned (default), sb3, thesis, or a .toml file."
)
@click.option("--recipe", metavar="R", help="Reward recipe: one of the game's, or a .toml file.")
@click.option("--terms", metavar="FILE.py", help="Your own reward terms, for the recipe to weight.")
@click.option("--player", default="perfect", metavar="P", help=f"Learn under these limits: {options.PLAYERS}")
@options.set_values
@options.score
@options.workers
@options.out("DIR", "The agent's folder; for several agents, their parent. [default: under runs/agents]")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> None:
    """Train agents on Normal.

    Keeps the weights with the best game score. If it is interrupted, the same command resumes it.

    \b
    Examples:
      balance train --game flappy
      balance train --game snake --algo ppo --algo a2c --seed 0 --seed 1
    """
    import shlex

    from balance.agents import folder
    from balance.cli import output

    with output.showing_progress():
        manifests = {path: folder.read_manifest(path) for path in api.train(**arguments)}
    if as_json:
        output.print_json(
            [
                {"folder": str(path)} | manifest.model_dump(exclude={"wiring"})
                for path, manifest in manifests.items()
            ]
        )
        return
    rows = [
        [
            str(path),
            f"{m.validation_score:,.1f}",
            f"{m.steps:,}",
            f"{m.seconds:,.0f}",
            f"{m.steps / m.seconds:,.0f}",
        ]
        for path, m in manifests.items()
    ]
    output.print_table(["agent", "best score", "steps", "seconds", "steps/s"], rows)
    folders = [shlex.quote(path.as_posix()) for path in manifests]
    click.echo(f"\nTo sweep with it, add: --agent {folders[0]}")
    click.echo(f"To see how it learned: balance report {' '.join(folders)}")
