"""The commands for playing a game, or watching an agent play it."""

from pathlib import Path
from typing import Any

from balance.cli.command import command, typed_value
from balance.cli.flags import PLAYERS, SCRIPTED_OPPONENT, Flag, Positional
from balance.cli.output import print_lines


@command(
    to_json=None,
    opponent=SCRIPTED_OPPONENT,
    seed="The first episode's seed; the rest count up. [default: random]",
    episodes="Close after this many. [default: on Esc]",
    tester="Who is playing, for the record.",
    out=Flag("FILE.csv", "The file to append to. [default: runs/GAME-playtest.csv]"),
)
def play(path: Path) -> None:
    """Play a game yourself, and record each episode.

    \b
    Example:
      balance play --game flappy --set gap 200
    """
    print_lines(f"Playtest: {path}" if path.exists() else "No episode was played.")


@command(
    result=Positional("[RESULT.nc]"),
    agent="Who plays. [default: auto, or the result's first]",
    player=f"{PLAYERS} [default: perfect, or the result's first]",
    seed="The episode's seed. [default: 0, or the result's first]",
    out=Flag("FILE.gif", "Write a GIF, and open no window."),
)
def watch(episode: Any) -> None:
    """Watch an agent play, or replay an episode of a result.

    \b
    Examples:
      balance watch --game snake --agent scripted
      balance watch runs/gap.nc --set gap 100 --seed 7 --start -5 --out death.gif
    """
    print_lines("Seed {seed}: score {score:g} after {steps:,} steps ({cause}).".format_map(episode))
    if "error" in episode:
        print_lines(f"It failed: {episode['error']}.")
    if out := typed_value("out"):
        print_lines(f"GIF: {out}")
