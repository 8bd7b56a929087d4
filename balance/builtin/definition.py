"""`Definition`, the interface that every built-in game implements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from balance.builtin.levels import MAX_LEVELS, Level, LevelParam
from balance.jit import Pointer, Record
from balance.params import Param, Values
from balance.schema import GameInfo

OBSERVATION_BOUND = 100.0

# Every state starts with these. The engine sets `seed` and counts `steps` and `seconds`; the rules set
# `step_seconds` and `score`, and end the episode by setting `cause`.
HEADER = [
    ("seed", "i8"),
    ("steps", "i8"),
    ("seconds", "f8"),
    ("step_seconds", "f8"),
    ("score", "f8"),
    ("cause", "i8"),
]


def state_dtype(*fields: tuple[Any, ...]) -> np.dtype:
    """Return the structured dtype of a game's state: the fields common to all games, then `fields`.

    List the game's metrics first in `fields`, so that less is copied into each episode's result.
    """
    return np.dtype([*HEADER, *fields], align=True)


def events_dtype(*names: str, players: int = 1) -> np.dtype:
    """Return the structured dtype that records what happened in a step, such as "died".

    It has a float for each name, or one for each name and player if there are several players.
    """
    return np.dtype([(name, "f8", (players,) if players > 1 else ()) for name in names], align=True)


@dataclass(frozen=True, kw_only=True, eq=False)
class Definition(GameInfo):
    """A built-in game's description, and the functions that implement it.

    In those functions, `s` is the state, `p` the parameter values, and `e` the events of the step. `p` stores
    a categorical parameter as an index, and per-player ones such as `p1.speed` and `p2.speed` as `speed[0]`
    and `speed[1]`.
    """

    usual_recipe: str = "thesis"  # what its Gymnasium env pays
    observation_size: int
    state: np.dtype
    events: np.dtype
    reset: Callable[[Record, Record], None]  # s (zeroed), p
    step: Callable[[Record, Record, Pointer, Record], None]  # s, p, an action per player, e (zeroed)
    observe: Callable[[Record, Record, int, Pointer], None]  # s, p, player, out
    # Turns a copy of the state into what a player sees of it. The copy's seed is replaced afterwards, so it
    # must keep any draw that is on screen. It is played on past its end, so `step` must be safe there.
    perceive: Callable[[Record, Record, float], None]  # s, p, steps of travel by which things are misplaced
    measure_terms: Callable[[Record, Record, Record, int, Pointer], None]  # s, p, e, player, out
    bot: Callable[[Record, Record, int], int]  # s, p, player
    observation_help: tuple[str, ...] = ()  # lines that explain the observation to a bot's author

    # How a limited player may shift what the agent sees, to keep clear of a hazard: a row for each number of
    # the observation, holding its change for each of those numbers and then for 1. See `training/aim.py`.
    aim: tuple[tuple[float, ...], ...] = ()

    # Given every parameter's value, returns why they do not fit together, or None if they do.
    conflict: Callable[[Mapping[str, Any]], str | None]

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / self.name

    @property
    def is_timed(self) -> bool:
        return True  # its state holds the length of each step

    @property
    def drawing(self) -> ModuleType:
        """The game's draw module."""
        return import_module(f"{__package__}.{self.name}.draw")

    @cached_property
    def level(self) -> LevelParam | None:
        """The parameter that chooses among levels, if the game has any."""
        return next((param for param in self.params if isinstance(param, LevelParam)), None)

    @cached_property
    def params_dtype(self) -> np.dtype:
        """The structured dtype in which parameter values are passed to the game's compiled functions."""
        fields = {}
        for param, name, side in self._places:
            kind = "f8" if isinstance(param.default, float) else "i8"
            fields[name] = (name, kind, () if side is None else (self.players,))
        grid = self.level.format.fields if self.level else []
        return np.dtype([*fields.values(), *grid], align=True)

    @cached_property
    def _places(self) -> list[tuple[Param, str, int | None]]:
        """Where compiled code finds each parameter, as (parameter, field name, player index or None)."""
        named = [(param, *param.name.rpartition(".")) for param in self.params if param is not self.level]
        return [(param, name, int(side[1:]) - 1 if side else None) for param, side, _, name in named]

    def conflict_at(self, changes: Values) -> str | None:
        return self.conflict(self.normal | dict(changes))

    def levels_in(self, changes: Values) -> tuple[Level, ...]:
        """Return the levels played under the parameter overrides `changes`; () if the game has none."""
        return self.level.check(changes.get(self.level.name, self.level.default)).each if self.level else ()

    def pack(
        self, cells: list[Values], cell_of: np.ndarray, seeds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a structured array of parameter values for compiled code, and each episode's row in it.

        `cells` lists the combinations of values, each as changes to the defaults. Episode i uses
        `cells[cell_of[i]]`, and `seeds[i]` picks its level.
        """
        whole = [self.complete(cell) for cell in cells]
        table = np.zeros(len(cells), self.params_dtype)
        for param, name, side in self._places:
            column = [values[param.name] for values in whole]
            field = table[name] if side is None else table[name][:, side]
            field[:] = list(map(param.choices.index, column)) if param.choices else column
        if self.level is None:
            return table, cell_of
        pools = [self.levels_in(cell) for cell in cells]
        drawn = seeds % np.array([len(pool) for pool in pools])[cell_of]
        pairs, row_of = np.unique(cell_of * MAX_LEVELS + drawn, return_inverse=True)
        table = table[pairs // MAX_LEVELS]
        for record, pair in zip(table, pairs.tolist(), strict=True):
            rows = pools[pair // MAX_LEVELS][pair % MAX_LEVELS].rows
            record["width"], record["height"] = len(rows[0]), len(rows)
            record["tiles"] = self.level.format.encoded(rows)
        return table, row_of
