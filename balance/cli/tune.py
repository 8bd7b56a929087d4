from typing import Any

import click

from balance import api
from balance.cli import options


@click.command("tune")
@click.argument("spec", required=False, metavar="[SPEC.toml]")
@options.game(required=False)
@click.option("--algo", metavar="A", help="ppo (default), a2c, trpo, rppo or dqn.")
@click.option(
    "--trials", type=int, metavar="N", help="In all; raise it to go on. [default: 30; 100 with --target]"
)
@click.option("--steps", type=int, metavar="N", help="Each trial's budget. [default: from the settings]")
@click.option(
    "--vary", multiple=True, metavar="WHAT", callback=options.or_none,
    help="hyperparameters (default) or rewards. Repeatable.",
)  # fmt: skip
@click.option("--objective", metavar="KIND", help="score (default), robustness over --param, or cost.")
@click.option(
    "--settings", metavar="NAME", help="The default to beat: tuned (default), sb3, thesis or a .toml file."
)
@click.option("--recipe", metavar="R", help="The default's reward recipe.")
@click.option("--terms", metavar="FILE.py", help="Your own reward terms.")
@options.player("perfect")
@click.option(
    "--param", "params", nargs=2, multiple=True, metavar="NAME VALUES", callback=options.by_name,
    help=("The sweep that robustness is over; with --target, a parameter "
        "to tune and its LOW:HIGH. Repeatable."),
)  # fmt: skip
@click.option(
    "--target", "targets", multiple=True, metavar="PLAYER:METRIC=VALUE", callback=options.or_none,
    help="Tune the game, and train nothing: novice:score=5. Repeatable.",
)  # fmt: skip
@options.agent
@options.win_score
@options.set_values
@click.option(
    "--episodes", type=int, metavar="N", help="That judge a trial. [default: 100; fewer in your own game]"
)
@click.option("--prune/--no-prune", default=None, help="Stop trials that fall behind. [default: prune]")
@options.seed
@options.score
@options.allow_pickle
@options.workers
@options.out("DIR", "For study.db, the report and the winner. [default: under runs]")
@options.as_json
@options.debug
def command(as_json: bool, **arguments: Any) -> int:
    """Search for better training settings or rewards, or for game values that meet targets.

    If it is interrupted, the same command resumes it. Exits with 1 if no design meets the targets.

    \b
    Examples:
      balance tune --game snake --steps 200000 --trials 20
      balance tune --game snake --vary rewards
      balance tune --game flappy --param gap 100:200 --param gravity 0.3:0.6 --param pipe_speed 3:6 \\
          --target novice:score=5 --target expert:score=100
    """
    from balance.cli import output

    with output.showing_progress():
        found = api.tune(**arguments)
    table = found.pop("_table")
    if as_json:
        output.print_json(found)
    else:
        output.print_warnings(found["warnings"])
        output.print_table(table["columns"], table["rows"])
        click.echo(
            "\n".join(["", *found["findings"], "", f"Study: {found['study']}", f"Report: {found['report']}"])
        )
    return int(found.get("nearest") is not None)
