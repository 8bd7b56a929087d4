"""Finished chunks on disk, so that no episode is played twice.

A folder is named after all that decides an episode but its parameter values and seed. Each file in it
lists those for its episodes, and the user's files that were read while they played. Files are written
whole under random names and never changed, so sweeps can share a folder and die at any moment.
"""

import functools
import hashlib
import io
import json
import secrets
import shutil
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd

from balance import files, progress
from balance.builtin.definition import Definition
from balance.errors import RunError
from balance.evaluation import footprint
from balance.evaluation.games import AnyGame
from balance.evaluation.general import Played
from balance.params import Values, fingerprinted
from balance.players import limits
from balance.sweeps.series import Series

FORMAT_VERSION = 1
FOLDER = files.RUNS / "chunks"
_PLAYING_CODE = (
    "*.py",
    "agents/*.py",
    "builtin/**/*.py",
    "envs/**/*.py",
    "evaluation/*.py",
    "players/*.py",
    "training/pickled.py",
)


@functools.cache
def code_digest() -> str:
    """Of all our code that plays episodes."""
    package = Path(__file__).parents[1]
    paths = sorted({path for pattern in _PLAYING_CODE for path in package.glob(pattern)}, key=Path.as_posix)
    return _digest([path.read_text(encoding="utf-8") for path in paths])


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def cell_keys(game: AnyGame, cells: Sequence[Values]) -> np.ndarray:
    """Equal for cells that play alike. In a user's game, setting a default is not the same as leaving it."""
    normal = (game.normal if isinstance(game, Definition) else {}) | limits.PERFECT
    changes = (
        {name: value for name, value in fingerprinted(cell).items() if normal.get(name) != value}
        for cell in cells
    )
    return np.array([int(_digest(cell)[:16], 16) for cell in changes], np.uint64)


class Store:
    def __init__(self, series: Series) -> None:
        setup = series.setup
        libraries = [metadata.version(name) for name in ("numba", "numpy")]
        if setup.session:  # a user's code may depend on anything installed
            libraries = sorted({f"{found.name} {found.version}" for found in metadata.distributions()})
        game = setup.game
        facts = [FORMAT_VERSION, code_digest(), libraries, game.name, game.behaviour_digest]
        self.folder = FOLDER / _digest(
            [*facts, [one.digest for one in setup.agents], setup.max_steps, series.path]
        )
        self._series, self._keys, self._seeds = series, cell_keys(game, series.cells), series.seeds
        self._can_write = True

    def fill(self) -> None:
        series = self._series
        # Samples may repeat a cell, so episodes are gathered for the distinct ones and then spread.
        cell_of, keys = pd.factorize(self._keys)
        cells, episodes = pd.Index(keys), pd.Index(self._seeds)
        first = np.unique(cell_of, return_index=True)[1]
        today = functools.cache(footprint.digest)
        for path in self.folder.glob("*.npz"):
            try:
                with np.load(path, allow_pickle=False) as stored:
                    chunk = {name: stored[name] for name in ("cell", "seed", "records", "fell", "files")}
                needed = json.loads(chunk["files"].item())
            except Exception:  # a damaged zip fails in many ways, and its episodes are simply played again
                continue
            if all(today(name) == digest for name, digest in needed.items()):
                cell, episode = cells.get_indexer(chunk["cell"]), episodes.get_indexer(chunk["seed"])
                wanted = (cell >= 0) & (episode >= 0)
                numbers = first[cell[wanted]] * len(episodes) + episode[wanted]
                series.records[numbers], series.fell[numbers] = (
                    chunk["records"][wanted],
                    chunk["fell"][wanted],
                )
                series.known[numbers] = True
        for column in (series.records, series.fell, series.known) if len(keys) < len(cell_of) else ():
            by_cell = column.reshape(len(cell_of), -1)
            by_cell[:] = by_cell[first[cell_of]]

    def keep(self, chunk: np.ndarray, played: Played) -> None:
        """Failed episodes are not kept: the cause may have passed."""
        good = ~np.isnan(played.records["score"])
        if not (self._can_write and good.any()):
            return
        cell, episode = np.divmod(chunk[: len(good)][good], len(self._seeds))
        fell = np.array(played.fell, bool)[good] if played.fell else np.zeros(len(cell), bool)
        content = io.BytesIO()
        np.savez(
            content,
            cell=self._keys[cell],
            seed=self._seeds[episode],
            records=played.records[good],
            fell=fell,
            files=json.dumps(played.files),
        )
        try:
            files.write(self.folder / f"{secrets.token_hex(8)}.npz", content.getvalue())
        except RunError as error:
            self._can_write = False
            reason = getattr(error.__cause__, "strerror", error)
            progress.listener().warn(
                f"Work cannot be stored in {FOLDER} ({reason}), so it could not be resumed."
            )

    def forget(self) -> None:
        """So that what is played now is all that a later sweep can find."""
        for path in self.folder.glob("*.npz"):
            path.unlink(missing_ok=True)


def clear() -> int:
    """Delete all stored work, and return its size in bytes."""
    size = sum(path.stat().st_size for path in FOLDER.glob("*/*") if path.is_file())
    if FOLDER.exists():
        shutil.rmtree(FOLDER)
    return size
