"""The commands for training agents."""

import shlex
from pathlib import Path

from balance.cli.command import command
from balance.cli.flags import PLAYERS, Flag
from balance.cli.output import print_lines, print_table


def _train_json(folders: list[Path]) -> object:
    from balance.agents.folder import read_manifest

    return [{"folder": str(path)} | read_manifest(path).model_dump(exclude={"wiring"}) for path in folders]


@command(
    to_json=_train_json,
    algo=Flag(
        "A",
        "auto, ppo, a2c, trpo, rppo or dqn. Repeatable. [default: auto, a race for your own game, else ppo]",
        repeatable=True,
    ),
    seed=Flag("S", "Training seed. Repeatable. [default: 0]", int, repeatable=True),
    minutes="Train for up to this long. [default: 5 for your own game, unless steps are given]",
    fresh="Train from the start, and replace the agent that is in the folder.",
    player=f"Learn under these limits: {PLAYERS}",
    out=Flag("DIR", "The agent's folder; for several agents, their parent. [default: under runs/agents]"),
)
def train(folders: list[Path]) -> None:
    """Train agents on Normal.

    Keeps the weights with the best game score. If it is interrupted, the same command resumes it.

    \b
    Examples:
      balance train --game flappy
      balance train --game mygame.py --minutes 2
      balance train --game snake --algo ppo --algo a2c --seed 0 --seed 1
    """
    from balance.agents.folder import read_manifest
    from balance.methods import METHODS

    rows = []
    for path in folders:
        manifest = read_manifest(path)
        cost = f"{manifest.steps:,}", f"{manifest.seconds:,.0f}", f"{manifest.steps / manifest.seconds:,.0f}"
        rows.append([str(path), METHODS[manifest.algorithm], f"{manifest.validation_score:,.1f}", *cost])
    print_table(["agent", "method", "best score", "steps", "seconds", "steps/s"], rows)
    quoted = [shlex.quote(path.as_posix()) for path in folders]
    print_lines("", f"To sweep with it, add: --agent {quoted[0]}")
    print_lines(f"To see how it learned: balance report {' '.join(quoted)}")
