"""Fit a population to people's results on some levels, and predict the pass rate of others.

    python benchmarks/people.py asteroids KNOWN.csv LEVELS.csv
    python benchmarks/people.py sokoban KNOWN.csv LEVELS.csv

It prints level,pass_rate,low,high for each level of the second file. On stderr it gives the fit's error on
levels left out, beside simpler methods. docs/people.md describes the files.
"""

import argparse
import csv
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import balance

GAMES = Path(__file__).resolve().parents[1] / "games"
THINGS = {"rock": ["x", "y"], "drift": ["y", "size", "push"]}


def asteroids_layouts(source: Path, folder: Path) -> Path:
    """Write a file with a row for each level, from one with a row for each rock and drift."""
    layouts: dict[str, list[str]] = {}
    try:
        table = pd.read_csv(source, sep=None, engine="python", dtype=str, encoding="utf-8-sig")
        table = table.rename(columns=lambda name: name.strip().casefold()).dropna(how="all")
        for row in table.to_dict("records"):
            kind = str(row["kind"]).strip().casefold()
            numbers = [str(round(float(row[key]))) for key in THINGS[kind]]
            layouts.setdefault(row["level"], []).append(" ".join([kind, *numbers]))
    except (OSError, KeyError, ValueError, csv.Error) as error:
        raise balance.InputError(
            f"{source} is not a table of level, kind (rock or drift), x, y, size and push: {error}."
        ) from None
    rows = [(level, "; ".join(things)) for level, things in layouts.items()]
    pd.DataFrame(rows, columns=["level", "layout"]).to_csv(path := folder / source.name, index=False)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game", choices=["asteroids", "sokoban"])
    parser.add_argument("known", type=Path, help="people's attempts and wins")
    parser.add_argument("levels", type=Path, help="the levels to predict")
    parser.add_argument("--episodes", type=int, help="of each level at each grade of skill")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="where to leave the population and the pages"
    )
    arguments = parser.parse_args()
    warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
    game = GAMES / arguments.game / f"{arguments.game}.toml"
    with tempfile.TemporaryDirectory() as scratch:
        folder, is_joined = arguments.keep or Path(scratch), arguments.game == "asteroids"
        levels = asteroids_layouts(arguments.levels, Path(scratch)) if is_joined else arguments.levels
        fit = balance.calibrate(
            game,
            arguments.known,
            level_file=levels if is_joined else None,
            episodes=arguments.episodes,
            out=folder / f"{arguments.game}.toml",
        )
        print(fit["validation"]["verdict"], file=sys.stderr)
        print(pd.DataFrame(fit["validation"]["methods"]).round(4).to_string(index=False), file=sys.stderr)
        result = balance.predict(game, fit["player"], levels, out=folder / f"{arguments.game}-levels.html")
    table = pd.DataFrame(result["levels"])[["level", "pass_rate", "low", "high"]]
    print(table.round(4).to_csv(index=False, lineterminator="\n"), end="")


if __name__ == "__main__":
    try:
        main()
    except balance.BalanceError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
