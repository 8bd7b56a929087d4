"""A warning from before a sweep, which the sweep itself may clear."""

from collections.abc import Iterable
from dataclasses import dataclass

from balance.errors import shorten
from balance.params import Value, show


@dataclass(frozen=True)
class Suspicion:
    text: str
    # Values of a swept parameter that played alike in short trials. Dropped if their results differ.
    parameter: str = ""
    alike: tuple[Value, ...] = ()
    easier_at: tuple[str, Value] | None = None  # a value at which random play found the game easier
    is_told: bool = False  # already, before any training
    of_calibration: bool = False
    overwhelms: tuple[str, str] | None = None  # an agent, and a player as whom it cannot play
    disqualifies: bool = False  # nothing can be concluded from this agent


def listed(values: Iterable[Value]) -> str:
    return shorten(", ".join(map(show, values)), 100)
