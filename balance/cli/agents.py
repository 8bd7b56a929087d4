"""Commands that train agents or compare them: train, study and tournament."""

import shlex
from pathlib import Path
from typing import Any

from balance.cli.command import command
from balance.cli.flags import PLAYERS, Flag, Positional
from balance.cli.output import print_lines, print_table


def _train_json(folders: list[Path]) -> object:
    from balance.agents.folder import read_manifest

    return [{"folder": str(path)} | read_manifest(path).model_dump(exclude={"wiring"}) for path in folders]


@command(
    to_json=_train_json,
    algo=Flag(
        "A",
        "ppo, a2c, trpo, rppo or dqn. Repeatable. [default: ppo; for your own game, a race]",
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

    rows = []
    for path in folders:
        manifest = read_manifest(path)
        cost = f"{manifest.steps:,}", f"{manifest.seconds:,.0f}", f"{manifest.steps / manifest.seconds:,.0f}"
        rows.append([str(path), f"{manifest.validation_score:,.1f}", *cost])
    print_table(["agent", "best score", "steps", "seconds", "steps/s"], rows)
    quoted = [shlex.quote(path.as_posix()) for path in folders]
    print_lines("", f"To sweep with it, add: --agent {quoted[0]}")
    print_lines(f"To see how it learned: balance report {' '.join(quoted)}")


@command(
    spec=Positional("SPEC.toml"),
    out=Flag("DIR", "The folder for agents, results and reports. [default: runs/SPEC]"),
)
def study(result: Any) -> None:
    """Run a study: of algorithms, of transfer between levels, or of changes of art.

    If it is interrupted, the same command resumes it.

    \b
    Examples:
      balance study studies/thesis.toml --shipped
      balance study studies/platformer-transfer.toml
    """
    if "findings" in result:
        print_lines(*result["findings"])
    else:
        import pandas as pd

        from balance.reports import comparison

        ranking, cost = pd.DataFrame(result["ranking"]), pd.DataFrame(result["cost"])
        for table in (comparison.ranking_table(ranking), comparison.cost_table(cost)):
            print_table(table.columns, table.rows)
            print_lines(*table.notes, "")
        print_lines(comparison.verdict(ranking))
    print_lines("", f"Report: {result['report']}")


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
    print_lines(
        *table.notes, "", result["finding"], "", f"Report: {result['report']}", f"Ladder: {result['ladder']}"
    )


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
