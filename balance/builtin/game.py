"""What a built-in game's folder provides."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from balance import builtin
from balance.errors import InputError
from balance.jit import Pointer, Record
from balance.params import Values
from balance.schema import GameInfo
from balance.spaces import Leaf, Spaces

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
    """A game's state. List the fields that are metrics early: results copy the state up to the last."""
    return np.dtype([*HEADER, *fields], align=True)


def events_dtype(*names: str) -> np.dtype:
    return np.dtype([(name, "f8") for name in names], align=True)


@dataclass(frozen=True, kw_only=True, eq=False)
class Game(GameInfo):
    """Compiled rules over records: `s` is the state, `p` the parameters, `e` this step's events."""

    actions: tuple[str, ...]  # the first does nothing, if any does
    players: int = 1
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
    conflict: Callable[[Mapping[str, Any]], str | None]  # why values that are each in bounds do not fit

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / self.name

    @property
    def behaviour_digest(self) -> str:
        """Changes with any edit to the game's code, other than its drawing."""
        paths = sorted(path for path in self.folder.glob("*.py") if path.name != "draw.py")
        sources = [path.read_text(encoding="utf-8") for path in paths]
        return hashlib.sha256("".join(sources).encode()).hexdigest()[:16]

    def __reduce__(self) -> tuple[Any, ...]:
        return builtin.load, (self.name,)  # a worker has the compiled rules already

    @property
    def drawing(self) -> ModuleType:
        return import_module(f"{__package__}.{self.name}.draw")

    @property
    def params_dtype(self) -> np.dtype:
        kinds = [(param.name, "f8" if isinstance(param.default, float) else "i8") for param in self.params]
        return np.dtype(kinds, align=True)

    @property
    def spaces(self) -> Spaces:
        return Spaces(
            (Leaf((), "box", (self.observation_size,)),),
            (Leaf((), "discrete", (), (len(self.actions),), (0,)),),
        )

    def complete(self, changes: Values) -> dict[str, Any]:
        values = self.normal | dict(changes)
        if reason := self.conflict(values):
            raise InputError(reason)
        return values

    def pack(self, cells: list[Values]) -> np.ndarray:
        """One parameter record for each set of changes to Normal."""
        return np.array([tuple(self.complete(cell).values()) for cell in cells], dtype=self.params_dtype)
