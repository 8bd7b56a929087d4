"""The training log: what happened between one row and the next."""

import csv
import io
from collections.abc import Iterable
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
        self._steps = self._episodes = 0
        self._reward = self._score = self._episode_steps = 0.0
        self._parts = np.zeros(len(self._terms))

    def add_step(self, rewards: np.ndarray, parts: np.ndarray) -> None:
        """Add a step of each env: its reward, and its weighted terms."""
        self._steps += len(rewards)
        self._reward += float(rewards.sum())
        self._parts += parts.sum(axis=0)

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
            "reward": self._reward / self._steps,
        }
        for name, part in zip(self._terms, self._parts, strict=True):
            row[TERM_PREFIX + name] = float(part) / self._steps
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


def progress_in(folder: Path) -> tuple[int, list[tuple[int, float]]]:
    """The steps that a training has logged, and its score at each check so far."""
    with suppress(OSError):
        rows = list(csv.DictReader((folder / LOG).read_text(encoding="utf-8").splitlines()))
        checks = [row for row in rows if row["validation_score"]]
        return int(rows[-1]["steps"]), [(int(row["steps"]), float(row["validation_score"])) for row in checks]
    return 0, []
