"""How a skill distribution fitted to people's wins is saved: the [population] table of a player's file."""

import hashlib
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from balance import files
from balance.analysis.population import Levels
from balance.errors import InputError
from balance.params import Value
from balance.players import limits, player
from balance.seeds import MAX_SEED
from balance.studies.population.simulation import MOST_EPISODES

MOST_LEVELS, MOST_MEASURES = 2000, 24  # so that the file stays within the limit of any TOML file's size
FEWEST_LEVELS = 5


class StoredLevel(files.Spec):
    """One playtested level as it is saved: people's attempts and wins, and its simulated win rates."""

    key: str
    checksum: str  # of its first episodes
    group: str
    attempts: float = Field(gt=0)
    wins: float = Field(ge=0)
    # Numbers with spaces between, since TOML would give each a line.
    by_grade: str
    measures: str  # in the order of their names


class Stored(files.Spec):
    """A skill distribution fitted to people's wins, with the settings and level results `predict` needs."""

    agent: str
    opponent: str | None = None
    score: str | None = None
    set: dict[str, Value]
    win_score: float | None = None
    max_steps: int = Field(ge=1, le=10**9)
    seed: int = Field(ge=0, le=MAX_SEED)
    episodes: list[Annotated[int, Field(ge=1, le=MOST_EPISODES)]]  # of each grade
    beats_mean: bool
    doubt: str | None = Field(None, max_length=5000)  # why the fit supports no verdict, in words
    centre: float = Field(ge=-100, le=100)
    spread: float = Field(gt=0, le=100)
    grades: dict[str, Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=2, max_length=50)]]
    measures: list[str] = Field(max_length=MOST_MEASURES)
    levels: list[StoredLevel] = Field(min_length=FEWEST_LEVELS, max_length=MOST_LEVELS)

    @model_validator(mode="after")
    def _tables_match(self) -> Self:
        rates = self.known().by_grade
        is_known = self.grades and {limits.PREFIX + name for name in self.grades} <= limits.NAMES
        if (
            not is_known
            or {len(self.episodes), *map(len, self.grades.values())} != {rates.shape[1]}
            or not (abs(rates) <= 1).all()
        ):
            raise InputError("its tables do not fit together. Run `balance calibrate` again")
        return self

    def known(self) -> Levels:
        """Return the playtested levels that the fit used, with their saved results as arrays."""
        by_grade = np.array([level.by_grade.split() for level in self.levels], float)
        measures = np.array([level.measures.split() for level in self.levels], float)
        groups, attempts, wins = (
            np.array([getattr(level, key) for level in self.levels]) for key in ("group", "attempts", "wins")
        )
        return Levels(groups, by_grade, pd.DataFrame(measures, columns=self.measures), attempts, wins)


def key(identity: str, name: str = "") -> str:
    """Return a short hash to store a level under, from `identity` (its parameters as text) and `name`."""
    return hashlib.sha256((identity + name).encode()).hexdigest()[:12]


def rows(keys: list[str], checksums: list[str], levels: Levels) -> list[StoredLevel]:
    """Convert arrays of per-level results to one `StoredLevel` per level, for saving in a TOML file."""
    return [
        StoredLevel(
            key=digest,
            checksum=checksums[at],
            group=str(levels.groups[at]),
            attempts=levels.attempts[at],
            wins=levels.wins[at],
            by_grade=" ".join(f"{value:g}" for value in levels.by_grade[at]),
            measures=" ".join(f"{value:g}" for value in levels.measures.iloc[at]),
        )
        for at, digest in enumerate(keys)
    ]


def load(path: Path) -> tuple[Stored, player.Calibration]:
    """Read a file that `calibrate` fitted to wins. Return the fit, and a record of what it was fitted to."""
    who = player.load(path) if path.suffix.lower() == ".toml" else player.PERFECT
    if who.population is None or who.calibration is None:
        raise InputError(
            f"{path} holds no population. `balance calibrate` writes one from a CSV of attempts and wins."
        )
    return files.validate(Stored, who.population, f"{path}: population"), who.calibration
