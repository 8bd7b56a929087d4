"""A cache of finished episodes on disk, so that no episode is played twice.

A folder is named by a hash of all that decides an episode, except its parameter values and seed. Each file in
it holds a batch of episodes, with their values and seeds, and lists the user's files that they read. Files
are written whole under random names and never changed, so sweeps can share a folder and die at any moment.
"""

import functools
import hashlib
import io
import json
import secrets
import shutil
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import numpy as np

from balance import files
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import RunError
from balance.evaluation import provenance
from balance.evaluation.scheduler import Episodes
from balance.evaluation.setup import Played
from balance.game.protocol import Game, UserCode
from balance.params import Values, fingerprinted
from balance.players import limits
from balance.workspace import uses

FORMAT_VERSION = 3
FOLDER = files.RUNS / "chunks"
_NEVER_PLAYING = {"analysis", "api", "caveats", "cli", "reports", "sheets", "site", "studies"}  # packages


@functools.cache
def code_digest() -> str:
    """Return a hash of all of balance's source that can affect an episode."""
    package = Path(__file__).parents[1]
    playing = (part for part in package.iterdir() if part.name not in _NEVER_PLAYING)
    paths = [path for part in playing for path in (part.rglob("*.py") if part.is_dir() else [part])]
    sources = sorted((path for path in paths if path.suffix == ".py"), key=Path.as_posix)
    return _digest([path.read_text(encoding="utf-8") for path in sources])


def _installed() -> list[str]:
    """Return each installed package's name and version, cached until a metadata folder changes."""
    # Ray and setuptools put their own copies of libraries on the path, but only once they are imported.
    entries = [entry for entry in map(Path, sys.path) if "site-packages" not in entry.parent.parts]
    folders = (folder for entry in entries for folder in entry.glob("*-info"))
    return _read_installed(tuple((folder, folder.lstat().st_mtime_ns) for folder in folders))


@functools.lru_cache(maxsize=1)
def _read_installed(folders: tuple[tuple[Path, int], ...]) -> list[str]:
    packages = metadata.distributions(path=list({str(folder.parent) for folder, _ in folders}))
    return sorted({f"{package.name} {package.version}" for package in packages})


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def _cell_keys(game: Game, cells: Sequence[Values]) -> np.ndarray:
    """Return a 64-bit hash of each set of parameter values, ignoring values that equal the default."""
    normal = (game.normal if game.defaults_are_exact else {}) | limits.UNLIMITED
    changes = (
        {name: value for name, value in fingerprinted(cell).items() if normal.get(name) != value}
        for cell in cells
    )
    return np.array([int(_digest(cell)[:16], 16) for cell in changes], np.uint64)


class Store:
    """The disk cache of episodes for one combination of game, agents and step limit."""

    def __init__(self, episodes: Episodes) -> None:
        setup, cells, self._seeds, _ = episodes.query
        # A user's code may depend on anything installed.
        libraries = _installed() if setup.workspace else list(map(metadata.version, ("numba", "numpy")))
        facts = [FORMAT_VERSION, code_digest(), libraries, setup.game.name, setup.game.fingerprint]
        facts += [[agent.digest for agent in setup.agents], setup.max_steps, episodes.path]
        facts += [list(setup.game.metrics), setup.game.actions.options]
        if setup.workspace:  # files are listed by their whole paths, which say nothing about a copy elsewhere
            facts += [Path.cwd(), setup.game.root if isinstance(setup.game, UserCode) else None]
            facts += [agent.code.root for agent in setup.agents if agent.code]
        self.folder = FOLDER / _digest(facts)
        self._episodes, self._keys, self._can_write = episodes, _cell_keys(setup.game, cells), True

    def fill(self) -> None:
        """Load the requested episodes from the cache, if the user's files that they read are unchanged."""
        import pandas as pd  # workers and games' processes import this file, and never fill

        episodes = self._episodes
        # Samples may repeat a cell, so episodes are gathered for the distinct ones and then spread.
        cell_of, keys = pd.factorize(self._keys)
        cells, seeds = pd.Index(keys), pd.Index(self._seeds)
        first = np.unique(cell_of, return_index=True)[1]
        workspace = episodes.query.setup.workspace
        loaded = uses.modules(use for _, use in provenance.needed(episodes.query.setup))
        for path in self.folder.glob("*.npz"):
            try:
                with np.load(path, allow_pickle=False) as stored:
                    chunk = {name: stored[name] for name in ("cell", "seed", "records", "fell", "files")}
                needed = uses.from_json(chunk["files"].item())
            except Exception:  # a damaged zip fails in many ways, and its episodes are simply played again
                continue
            # If each has modules that the other lacks, an import now leads to another file.
            modules = uses.modules(use for _, use in needed)
            if workspace is None or ((modules <= loaded or loaded <= modules) and workspace.holds(needed)):
                cell, seed = cells.get_indexer(chunk["cell"]), seeds.get_indexer(chunk["seed"])
                wanted = (cell >= 0) & (seed >= 0)
                numbers = first[cell[wanted]] * len(seeds) + seed[wanted]
                episodes.records[numbers] = chunk["records"][wanted]
                episodes.fell[numbers], episodes.known[numbers] = chunk["fell"][wanted], True
                if workspace and wanted.any():
                    workspace.note(needed)
        for column in (episodes.records, episodes.fell, episodes.known) if len(keys) < len(cell_of) else ():
            by_cell = column.reshape(len(cell_of), -1)
            by_cell[:] = by_cell[first[cell_of]]

    def keep(self, chunk: np.ndarray, played: Played) -> None:
        """Write a batch of episodes to the cache, except those that failed, which may succeed next time."""
        good = ~np.isnan(played.records["score"])
        if not (self._can_write and good.any()):
            return
        cell, episode = np.divmod(chunk[: len(good)][good], len(self._seeds))
        fell = np.array(played.fell, bool)[good] if played.fell else np.zeros(len(cell), bool)
        needed = provenance.needed(self._episodes.query.setup)
        content = io.BytesIO()
        where = {"cell": self._keys[cell], "seed": self._seeds[episode]}
        np.savez(content, **where, records=played.records[good], fell=fell, files=uses.to_json(needed))
        try:
            files.write(self.folder / f"{secrets.token_hex(8)}.npz", content.getvalue())
        except RunError as error:
            self._can_write = False
            warn(Caveat("not_stored", folder=FOLDER, reason=getattr(error.__cause__, "strerror", error)))

    def discard(self) -> None:
        """Delete the stored episodes, so that a later sweep finds only what is played now."""
        for path in self.folder.glob("*.npz"):
            path.unlink(missing_ok=True)


def clear() -> int:
    """Delete all stored episodes, and return how many bytes that freed."""
    size = sum(path.stat().st_size for path in FOLDER.glob("*/*") if path.is_file())
    if FOLDER.exists():
        shutil.rmtree(FOLDER)
    return size
