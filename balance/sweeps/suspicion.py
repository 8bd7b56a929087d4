"""A warning from before a sweep, which the sweep itself may clear."""

from dataclasses import dataclass

from balance.params import Value


@dataclass(frozen=True)
class Suspicion:
    text: str
    # Values of a swept parameter that played alike in short trials. Dropped if their results differ.
    parameter: str = ""
    alike: tuple[Value, ...] = ()
    easier_at: tuple[str, Value] | None = None  # a value at which random play found the game easier
    of_calibration: bool = False
    overwhelms: tuple[str, str] | None = None  # an agent, and a player as whom it cannot play
    disqualifies: bool = False  # nothing can be concluded from this agent
