"""The commands for reviewing a game's balance."""

import sys
from typing import Any

from balance.cli.command import command
from balance.cli.flags import PLAYERS, Flag
from balance.cli.output import print_lines, print_table


@command(
    params=Flag(
        "NAME LOW:HIGH",
        "A parameter to move. Repeatable. [default: the presets', or the one that matters most]",
    ),
    targets=Flag(
        "PRESET:METRIC=VALUE",
        "What the first player should get: Easy:score=90, Hard:win_rate=20%. Repeatable. "
        "[default: even steps round Normal]",
        repeatable=True,
    ),
    players=f"{PLAYERS} Repeatable; most answers are about the first. [default: all four presets]",
    agents="Who plays, as in `balance sweep`. Several trained agents form a panel. [default: panel]",
    episodes="At each value. [default: 100, or fewer in a slow game]",
    out=Flag("FILE.html", "The page. [default: runs/GAME-review.html, or numbered if that is taken]"),
)
def review(result: Any) -> None:
    """Write one page on which values to ship, and how hard the game is, for whom, and why.

    \b
    Examples:
      balance review --game flappy
      balance review --game flappy --target Easy:score=90 --target Normal:score=35 --target Hard:score=8
      balance review --game mygame.toml --player testers.toml --out review.html
    """
    screen = result["_table"]
    print_lines(result["verdict"], "")
    if screen["rows"]:
        print_table(screen["columns"], screen["rows"], left=range(len(screen["columns"])))
    # A log or a pipe gets every finding. In a terminal they would push the verdict out of sight.
    details = [] if sys.stdout.isatty() else [f"\n{finding}" for finding in result["findings"].values()]
    print_lines(*screen["lines"], *details, "", f"Review: {result['report']}")
