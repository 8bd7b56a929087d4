"""The commands for fitting simulated players to playtests, and predicting people's results."""

from typing import Any

from balance.cli.command import command
from balance.cli.flags import SCRIPTED_OPPONENT, Flag, Positional
from balance.cli.output import print_lines, print_table


@command(
    playtests=Positional("PLAYTEST.csv...", repeatable=True),
    episodes="In a fit to wins, the most episodes per level and grade of skill. [default: 24 to 1000]",
    tester="Fit this tester alone. [default: all together]",
    opponent=SCRIPTED_OPPONENT,
    out=Flag("PLAYER.toml", "The fitted player. [default: under runs]"),
)
def calibrate(fit: Any) -> None:
    """Fit a player to people's scores, or a population to their wins.

    The CSV or xlsx file needs scores, attempts and wins, or level events; and a column for each parameter
    that was changed. A NAME.play.json from `balance init --play` counts as one game.

    \b
    Examples:
      balance calibrate --game flappy runs/flappy-playtest.csv --out testers.toml
      balance calibrate --game platformer pass-rates.csv --out people.toml
    """
    if "validation" in fit:
        _print_population(fit)
    else:
        _print_player(fit)


def _print_population(fit: Any) -> None:
    from balance.params import show
    from balance.reports.pass_rates import methods_table

    methods = methods_table(fit["validation"]["methods"])
    print_lines(fit["validation"]["verdict"], "")
    print_table(methods.columns, methods.rows)
    print_lines("")
    rows = [
        [name, show(limit["value"]), f"{show(limit['low'])} to {show(limit['high'])}"]
        for name, limit in fit["limits"].items()
        if limit["low"] < limit["high"]
    ]
    print_table(["limit", "median player", "middle two thirds"], rows)
    print_lines("", f"Population, for `balance predict`: {fit['player']}", f"Report: {fit['report']}")


def _print_player(fit: Any) -> None:
    from balance.params import show, show_all
    from balance.reports.support import headline
    from balance.reports.words import number

    if fit["cannot_tell"]:
        print_lines(headline(fit["cannot_tell"]), "")
    rows = []
    for cell in fit["cells"]:
        scores = ["" if cell[key] is None else number(cell[key]) for key in ("people", "fitted", "left_out")]
        error = "" if cell["left_out_error"] is None else f"{cell['left_out_error']:+.0%}"
        rows.append([show_all(cell["values"]) or "Normal", f"{cell['games']:,}", *scores, error])
    print_table(["played at", "games", "playtest", "fitted", "if left out", "its error"], rows)
    if fit["left_out_error"] is None:
        print_lines("\nThere are too few values to test a prediction on. Playtest two more.\n")
    else:
        error = f"an error of {fit['left_out_error']:.0%} on average, including the playtest's sampling error"
        print_lines(f"\nA value that is left out of the fit is predicted with {error}.\n")
    rows = []
    for name, limit in fit["limits"].items():
        source = "the playtest" if limit["informed"] else "mostly assumed"
        rows.append([name, show(limit["value"]), f"{show(limit['low'])} to {show(limit['high'])}", source])
    print_table(["limit", "fitted", "95% interval", "from"], rows, left=(0, 3))
    print_lines("", f"Player: {fit['player']}", f"To use it: {fit['flags']}")


@command(
    levels=Positional("[LEVELS.csv]"),
    params="In place of a file, each of these values is a level. Repeatable.",
    agent="The agent that the population was fitted with. Needed only for a bot, or if it has moved.",
    opponent="The opponent that it was fitted with. Needed only for a bot, or if it has moved.",
    out="A .html, .png, .svg or .csv report. [default: under runs]",
)
def predict(result: Any) -> None:
    """Predict people's pass rates on new levels, and mark the spikes.

    The CSV or xlsx file has a row for each level, in order: its name, and its parameters' values.

    \b
    Example:
      balance predict --game platformer --population people.toml --param level all
    """
    from balance.reports.pass_rates import levels_table, spikes_text

    table = levels_table(result["levels"])
    print_table(table.columns, table.rows, left=(0, 4))
    print_lines("", spikes_text(result["levels"], result["cannot_tell"]), "", f"Report: {result['report']}")
