"""The commands for finding the values that meet targets."""

from typing import Any

from balance.cli.command import command
from balance.cli.flags import Flag, Positional
from balance.cli.output import print_lines, print_table


@command(
    failed=lambda result: any(rung["value"] is None for rung in result["targets"]),
    params=Flag("NAME LOW:HIGH", "The parameter to find, and where to look."),
    targets="score=20, median=20, win_rate=50% or seconds=90. Repeat it for a ladder; NAME: "
    "in front names a rung.",
    episodes="Most episodes at a value. [default: 2000]",
)
def solve(result: Any) -> None:
    """Find the value at which a player meets a target.

    Exits with 1 if it confirms none, and then gives its best guess.

    \b
    Examples:
      balance solve --game flappy --param gap 75:300 --target score=20 --player casual
      balance solve --game pong --param paddle 20:120 --player casual \\
          --target win_rate=90% --target win_rate=50% --target win_rate=20%
    """
    for rung in result["targets"]:
        print_lines(f"{rung['name']}: {rung['text']}" if rung["name"] else rung["text"])
    cost = f"{result['episodes']:,} episodes, {result['steps']:,} steps"
    print_lines("", f"Played by {result['agent']} as {result['player']}: {cost}.")


@command(
    failed=lambda result: result.get("nearest") is not None,
    spec=Positional("[SPEC.toml]"),
    steps="Each trial's budget. [default: from the settings]",
    objective="score (default), robustness over --param, or cost.",
    settings="The default to beat: tuned (default), sb3, thesis or a .toml file.",
    recipe="The default's reward recipe.",
    terms="Your own reward terms.",
    params="The sweep that robustness is over; with --target, a parameter to tune and its LOW:HIGH. "
    "Repeatable.",
    targets=Flag(
        "PLAYER:METRIC=VALUE",
        "Tune the game, and train nothing: novice:score=5. Repeatable.",
        repeatable=True,
    ),
    episodes="That judge a trial. [default: 100; fewer in your own game]",
    out=Flag("DIR", "For study.db, the report and the winner. [default: under runs]"),
)
def tune(result: Any) -> None:
    """Search for better training settings or rewards, or for game values that meet targets.

    If it is interrupted, the same command resumes it. Exits with 1 if no design meets the targets.

    \b
    Examples:
      balance tune --game snake --steps 200000 --trials 20
      balance tune --game snake --vary rewards
      balance tune --game flappy --param gap 100:200 --param gravity 0.3:0.6 --param pipe_speed 3:6 \\
          --target novice:score=5 --target expert:score=100
    """
    print_table(result["_table"]["columns"], result["_table"]["rows"])
    print_lines("", *result["findings"], "", f"Study: {result['study']}", f"Report: {result['report']}")
