"""Reading the training log, with its learning curves, from a trained agent's folder."""

import io
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from balance import files
from balance.agents import folder

_COLUMNS = ("steps", "seconds", "reward", "score", "validation_score")


@dataclass(frozen=True)
class TrainingLog:
    """An agent's folder and manifest, with the rows that were logged while it trained."""

    path: Path
    manifest: folder.Manifest
    rows: pd.DataFrame


def read(path: Path) -> TrainingLog:
    """Read the manifest and log in an agent's folder. Raises InputError if either is damaged."""
    manifest, text = folder.read_manifest(path), files.read_text(path / folder.LOG)
    try:
        rows = pd.read_csv(io.StringIO(text), dtype=float)
    except ValueError:
        raise folder.damaged(path, f"{folder.LOG} is not a table of numbers") from None
    if rows.empty or not set(_COLUMNS) <= set(rows):
        raise folder.damaged(path, f"{folder.LOG} lacks rows or columns")
    return TrainingLog(path, manifest, rows)
