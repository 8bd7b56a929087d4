"""Checking a game's levels without playing them: their size, their patterns and their shortest solutions."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypedDict

import pandas as pd

from balance import builtin, files
from balance.analysis import scenes
from balance.builtin.levels import ALL, Level
from balance.caveats.wording import warn
from balance.errors import InputError

_MOVES = {(0, -1): "U", (1, 0): "R", (0, 1): "D", (-1, 0): "L"}


class LevelFacts(TypedDict):
    """The size, patterns and shortest solution of one level, as `balance.levels` returns them."""

    name: str
    group: str
    width: int
    height: int
    patterns: list[str]
    solvable: bool | None  # None if the game has no exact search
    solution: str | None


def patterns(levels: Sequence[LevelFacts]) -> pd.DataFrame:
    """Return a table with a row per level, and a 0/1 column per design pattern that a level may contain."""
    tagged = scenes.of_levels([(level["name"], level["patterns"]) for level in levels])
    table = pd.DataFrame(tagged.holds.astype(int), columns=tagged.patterns)
    table.insert(0, "scene", tagged.names, allow_duplicates=True)
    return table


def survey(name: str, sources: Sequence[files.PathLike]) -> list[LevelFacts]:
    """Return the size, design patterns and shortest solution of levels of the built-in game `name`.

    `sources` are level names, files or folders. If it is empty, all the game's own levels are used.
    """
    game = builtin.load(name)
    if game.level is None:
        others = [other for other in builtin.names() if builtin.load(other).level]
        raise InputError(f"{game.name} has no levels. These have: {', '.join(others)}.")
    levels = list(dict.fromkeys(level for name in sources or [ALL] for level in game.level.check(name).each))
    warn(*(caveat for level in levels for caveat in level.caveats))
    return [_facts(level, game.level.format.search) for level in levels]


def _facts(level: Level, search: Callable | None) -> LevelFacts:
    way = search(level.rows) if search else None
    return {
        "name": level.name,
        "group": level.group,
        "width": len(level.rows[0]),
        "height": len(level.rows),
        "patterns": list(level.patterns),
        "solvable": way is not None if search else None,
        "solution": way and "".join(_MOVES[b[0] - a[0], b[1] - a[1]] for a, b in itertools.pairwise(way)),
    }
