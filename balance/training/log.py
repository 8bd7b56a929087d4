"""The training log: what happened between one row and the next."""

import copy
import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from balance.agents.folder import LOG

Row = dict[str, float | None]
TERM_PREFIX = "term_"


class Tally:
    """Sums of what has been played since the log's last row."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = list(terms)
        self._clear()

    def _clear(self) -> None:
        self.steps = self._episodes = 0
        self._reward = self._score = self._episode_steps = 0.0
        self._parts = [0.0] * len(self._terms)

    def add_step(self, rewards: np.ndarray, parts: np.ndarray) -> None:
        """Add a step of each env: its reward, and its weighted terms."""
        self.add_one(float(rewards.sum()), parts.sum(axis=0).tolist(), len(rewards))

    def add_one(self, reward: float, parts: Sequence[float], steps: int = 1) -> None:
        """Add one env's step, or the sums of several."""
        self.steps += steps
        self._reward += reward
        for at, part in enumerate(parts):
            self._parts[at] += part

    def add_records(self, records: np.ndarray) -> None:
        """Add whole episodes, whose one term of reward is their score."""
        for score, steps in records[["score", "steps"]].tolist():
            self.add_one(score, [score], steps)
            self.add_episode(score, steps)

    def add(self, other: "Tally") -> None:
        """Add what was played elsewhere."""
        self.add_one(other._reward, other._parts, other.steps)
        self._episodes += other._episodes
        self._score += other._score
        self._episode_steps += other._episode_steps

    def taken(self) -> "Tally":
        """A copy of this, which then starts again."""
        taken = copy.copy(self)
        self._clear()
        return taken

    def add_episode(self, score: float, steps: int) -> None:
        """Add a finished episode."""
        self._episodes += 1
        self._score += float(score)
        self._episode_steps += float(steps)

    def take_row(self) -> Row:
        """Means since the last row: reward and terms per step, score and length per finished episode."""
        row: Row = {
            "episodes": self._episodes,
            "score": self._score / self._episodes if self._episodes else None,
            "episode_steps": self._episode_steps / self._episodes if self._episodes else None,
            "reward": self._reward / self.steps if self.steps else None,
        }
        for name, part in zip(self._terms, self._parts, strict=True):
            row[TERM_PREFIX + name] = float(part) / self.steps if self.steps else None
        self._clear()
        return row


def as_csv(rows: list[Row]) -> str:
    """The log's rows as CSV text."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {name: f"{cell:.6g}" if isinstance(cell, float) else cell for name, cell in row.items()}
        )
    return text.getvalue()


def progress_in(folder: Path, unit: str = "steps") -> tuple[int, list[tuple[int, float]]]:
    """The steps or seconds that a training has logged, and its score at each check so far."""
    with suppress(OSError):
        rows = list(csv.DictReader((folder / LOG).read_text(encoding="utf-8").splitlines()))
        checks = [row for row in rows if row["validation_score"]]
        return int(float(rows[-1][unit])), [
            (int(row["steps"]), float(row["validation_score"])) for row in checks
        ]
    return 0, []
