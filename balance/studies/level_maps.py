"""Where players went on a level: a few episodes played again, as plain data for a report to draw."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypedDict

import numpy as np

from balance.builtin import levels
from balance.builtin.levels import Level, Levels, Rows, Tile
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.params import Values

MAX_MAPS = 6
_EPISODES, _STEPS, _PATH_POINTS = 30, 10_000, 400  # a map stops at either of the first two


class LevelMap(TypedDict):
    """A level with the places that episodes visited and failed at, in tiles. Results store it as JSON."""

    level: str
    who: str
    rows: Rows
    tiles: Mapping[str, Tile]
    episodes: int
    wins: int
    visits: list[tuple[int, ...]]  # x, y and a count
    paths: dict[str, list[list[float]]]
    failures: list[list[float]]


def hardest(
    setup: Setup, who: str, cells: list[Values], records: np.ndarray, seeds: np.ndarray, most: int
) -> list[LevelMap]:
    """Return maps of where episodes went and failed, for the `most` levels with the lowest mean scores.

    `records` has a row of episodes for each set of parameter values in `cells`, and a column for each seed.
    """
    ranked = []
    for cell, row in zip(cells, records, strict=True):
        pool = setup.game.levels_in(cell)
        for at, level in enumerate(pool):
            played = (seeds % len(pool) == at) & np.isfinite(row["score"])
            if played.any():
                ease = row["score"][played].mean(), -row["steps"][played].mean()
                ranked.append((ease, cell, level, seeds[played][:_EPISODES]))
    ranked.sort(key=lambda entry: entry[0])
    return [drawn for entry in ranked[:most] if (drawn := _map(setup, who, *entry[1:]))]


def _map(setup: Setup, who: str, cell: Values, level: Level, seeds: np.ndarray) -> LevelMap | None:
    game = setup.game
    assert game.level is not None
    form, cell = game.level.format, {**cell, levels.NAME: Levels(level.name, [level])}
    # Episodes that fail are in the result already, with their errors.
    walks, _ = general.inspect_episodes(setup, cell, seeds.tolist(), partial(_walk, form.locate), _STEPS)
    if not walks:
        return None
    visits = Counter(tuple(map(int, np.floor(spot))) for _, spots in walks for spot in spots)
    wins = [spots for cause, spots in walks if cause in game.endings.wins]
    failures = [spots for cause, spots in walks if cause not in game.endings.wins]
    paths = {"a win": wins[:1], "a failure": failures[:1]}
    if shortest := form.search and form.search(level.rows):
        paths["the shortest solution"] = [[(x + 0.5, y + 0.5) for x, y in shortest]]
    return {
        "level": level.name,
        "who": who,
        "rows": level.rows,
        "tiles": form.tiles,
        "episodes": len(walks),
        "wins": len(wins),
        "visits": [(*spot, count) for spot, count in visits.items()],
        "paths": {name: _thinned(path[0]) for name, path in paths.items() if path},
        "failures": [_thinned(spots[-1:])[0] for spots in failures],
    }


def _thinned(spots: list[tuple[float, float]]) -> list[list[float]]:
    kept = np.unique(np.linspace(0, len(spots) - 1, _PATH_POINTS).round().astype(int))
    return np.array(spots)[kept].round(2).tolist()


def _walk(locate: Callable[[Any], tuple[float, float]], episode: Episode) -> tuple[str, list[Any]]:
    spots = [locate(episode.env.state), *(locate(episode.env.state) for _ in episode.play())]
    return episode.ending()[0], spots
