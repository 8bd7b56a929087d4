"""The training log, log.csv: collecting its rows, writing it and reading it."""

import copy
import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from balance import files
from balance.agents.folder import LOG

Row = dict[str, float | None]
TERM_PREFIX = "term_"


class Tally:
    """Running sums of the steps, rewards and episodes played since the log's last row."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = list(terms)
        self._clear()

    def _clear(self) -> None:
        self.steps = self._episodes = 0
        self._reward = self._score = self._episode_steps = 0.0
        self._parts = [0.0] * len(self._terms)

    def add_steps(self, reward: float, parts: Sequence[float], steps: int = 1) -> None:
        """Count `steps` more steps, given their total reward and the total of each of its components."""
        self.steps += steps
        self._reward += reward
        for at, part in enumerate(parts):
            self._parts[at] += part

    def add(self, other: "Tally") -> None:
        """Add another tally's sums to this one."""
        self.add_steps(other._reward, other._parts, other.steps)
        self._episodes += other._episodes
        self._score += other._score
        self._episode_steps += other._episode_steps

    def taken(self) -> "Tally":
        """Return a copy of this tally, and reset this one to zero."""
        taken = copy.copy(self)
        self._clear()
        return taken

    def add_episode(self, score: float, steps: int) -> None:
        """Add a finished episode."""
        self._episodes += 1
        self._score += float(score)
        self._episode_steps += float(steps)

    def take_row(self, steps: int, seconds: float, validation_score: float | None) -> Row:
        """Return the sums as a row of log.csv, and reset them.

        The row gives the mean reward per step and the mean score per episode.
        """
        row: Row = {
            "steps": steps,
            "seconds": seconds,
            "episodes": self._episodes,
            "score": self._score / self._episodes if self._episodes else None,
            "episode_steps": self._episode_steps / self._episodes if self._episodes else None,
            "reward": self._reward / self.steps if self.steps else None,
        }
        for name, part in zip(self._terms, self._parts, strict=True):
            row[TERM_PREFIX + name] = float(part) / self.steps if self.steps else None
        self._clear()
        return row | {"validation_score": validation_score}


def write(folder: Path, rows: list[Row]) -> None:
    """Write the rows to log.csv in an agent's folder."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        rounded = {name: f"{cell:.6g}" for name, cell in row.items() if isinstance(cell, float)}
        writer.writerow({**row, **rounded})
    files.write(folder / LOG, text.getvalue())


def progress_in(folder: Path, unit: str = "steps") -> tuple[int, list[tuple[int, float]]]:
    """Return a training's steps or seconds so far, and its (step, validation score) pairs, from log.csv."""
    with suppress(OSError):
        rows = list(csv.DictReader((folder / LOG).read_text(encoding="utf-8").splitlines()))
        checks = [row for row in rows if row["validation_score"]]
        scores = [(int(row["steps"]), float(row["validation_score"])) for row in checks]
        return int(float(rows[-1][unit])), scores
    return 0, []
