"""Where players went on a level: a few episodes played again, as plain data for a report to draw."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from balance.builtin import levels
from balance.builtin.definition import Definition
from balance.builtin.levels import Level, Levels
from balance.evaluation import child, episode, general
from balance.evaluation.general import Setup
from balance.evaluation.policies import Policy
from balance.params import Values

MAX_MAPS = 6
_EPISODES, _STEPS, _PATH_POINTS = 30, 10_000, 400  # a map stops at either of the first two


def hardest(
    setup: Setup, who: str, cells: list[Values], records: np.ndarray, seeds: np.ndarray, most: int
) -> list[dict[str, Any]]:
    """Maps of the levels with the lowest mean scores. `records` is by cell and seed."""
    game, found = setup.game, []
    if not isinstance(game, Definition) or game.level is None:
        return []
    for cell, own in zip(cells, records, strict=True):
        pool = game.levels_in(cell)
        for at, level in enumerate(pool):
            played = (seeds % len(pool) == at) & np.isfinite(own["score"])
            if played.any():
                hardness = own["score"][played].mean(), -own["steps"][played].mean()
                found.append((hardness, cell, level, seeds[played][:_EPISODES]))
    found.sort(key=lambda one: one[0])
    return [drawn for one in found[:most] if (drawn := _map(setup, game, who, *one[1:]))]


def _map(
    setup: Setup, game: Definition, who: str, cell: Values, level: Level, seeds: np.ndarray
) -> dict[str, Any] | None:
    assert game.level is not None
    form = game.level.format
    walks: list[tuple[str, list[Any]]] = []
    with suppress(child.Lost):
        walks += general.stream(
            setup, _walks, {**cell, levels.NAME: Levels(level.name, [level])}, seeds.tolist()
        )
    if not walks:
        return None
    visits = Counter(tuple(map(int, np.floor(spot))) for _, spots in walks for spot in spots)
    wins, failures = (
        [spots for cause, spots in walks if (cause in game.wins) == won] for won in (True, False)
    )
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
        "paths": {name: _thinned(one[0]) for name, one in paths.items() if one},
        "failures": [_thinned(spots[-1:])[0] for spots in failures],
    }


def _thinned(spots: list[tuple[float, float]]) -> list[list[float]]:
    kept = np.unique(np.linspace(0, len(spots) - 1, _PATH_POINTS).round().astype(int))
    return np.array(spots)[kept].round(2).tolist()


def _walks(setup: Setup, policy: Policy, cell: Values, seeds: list[int]) -> Iterator[tuple[str, list[Any]]]:
    assert isinstance(setup.game, Definition) and setup.game.level is not None
    locate, steps = setup.game.level.format.locate, 0
    for seed in seeds:
        with (
            suppress(Exception, SystemExit),
            episode.opened(setup.game, cell, seed, policy, setup.max_steps) as one,
        ):
            state = one.env.batch.states[0]
            spots = [locate(state)]
            while one.is_running:
                one.step()
                spots.append(locate(state))
            steps += len(spots)
            yield one.info["cause"], spots
        if steps >= _STEPS:
            return
