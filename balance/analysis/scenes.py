"""A table of scenes (short pieces of a game) and the design patterns, such as gaps, that each contains."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from balance import sheets
from balance.caveats import Caveat
from balance.errors import InputError, shorten
from balance.sheets import Sheet

MAX_SCENES, MAX_PATTERNS = 3000, 500
_NAMING = ("world", "level", "scene", "name", "id")
_EASE = {"difficulty": 1, "success": -1, "success_rate": -1}  # the sign that makes more mean harder
_MARKS = dict.fromkeys(("1", "1.0", "1,0", "x", "✓", "y", "yes", "true"), True)
_MARKS |= dict.fromkeys(("", "-", "0", "0.0", "0,0", "n", "no", "false"), False)
_MOSTLY = 0.9  # a column with this share of marks is a pattern with a slip in it, not something else


@dataclass(frozen=True)
class Scenes:
    """Scenes (short pieces of a game), with each one's design patterns, such as gaps, and any difficulty."""

    names: list[str]
    patterns: list[str]
    holds: np.ndarray  # by scene and pattern
    difficulty: np.ndarray | None
    unused: list[str]  # the headings of columns that are not patterns
    caveats: Sequence[Caveat] = ()  # on rows that are left out


@dataclass(frozen=True)
class Curriculum:
    """Scenes (short pieces of a game) grouped into a sequence of levels, and into clusters of similar ones.

    `value` and `best_shuffle` are None for the objective "pacing", which only sorts by difficulty.
    """

    scenes: Scenes
    objective: str
    level: np.ndarray  # of each scene, from 0
    cluster: np.ndarray  # likewise
    value: float | None  # the objective's measure of this division
    best_shuffle: float | None  # its best measure over random divisions
    shuffles: int

    def names_by(self, labels: np.ndarray) -> list[list[str]]:
        """Group scene names by `labels`, such as level numbers, easiest first if difficulty is known."""
        names, difficulty = self.scenes.names, self.scenes.difficulty
        order = np.arange(len(names)) if difficulty is None else np.argsort(difficulty, kind="stable")
        return [[names[at] for at in order[labels[order] == label]] for label in np.unique(labels)]


def of_levels(tagged: Sequence[tuple[str, Sequence[str]]], difficulty: np.ndarray | None = None) -> Scenes:
    """Build a table of which design patterns each level contains, from (name, patterns) pairs."""
    patterns = sorted({pattern for _, held in tagged for pattern in held})
    holds = np.array([[pattern in held for pattern in patterns] for _, held in tagged], bool)
    return Scenes([name for name, _ in tagged], patterns, holds, difficulty, [])


def read(path: Path) -> Scenes:
    """Read a CSV file with a row per scene of a game, and a yes-or-no column per design pattern."""
    sheet = sheets.read(path, _header_in)
    rows = sheet.data(names=_NAMING) if sheet else []
    if sheet is None or len(rows) < 2:
        advice = "Give it a header, a row for each, and a column of 0 and 1 per pattern."
        raise InputError(f"{path} is no table of scenes. {advice}")
    if len(rows) > MAX_SCENES or len(sheet.headings) > MAX_PATTERNS:
        raise InputError(
            f"{path} is over the limit of {MAX_SCENES:,} scenes and {MAX_PATTERNS} columns. Split it."
        )
    sheets.require_distinct(sheet, [heading.casefold() for heading in sheet.headings])
    lines, columns = [line for line, _ in rows], sheet.columns
    cells = list(zip(*(row for _, row in rows), strict=True))
    naming = [at for at, name in enumerate(columns) if name in _NAMING]
    ease = next((at for at, name in enumerate(columns) if name in _EASE), None)
    rest = [at for at, name in enumerate(columns) if name and at not in (*naming, ease) and any(cells[at])]
    marked = [at for at in rest if _is_pattern(sheet, at, lines, cells[at])]
    if not marked:
        raise InputError(f"{path} has no pattern column. Mark each scene's patterns with 1 or x.")
    if not naming and 0 not in (*marked, ease):
        naming = [0]
    names = ["-".join(row[at] for at in naming) or f"line {line}" for line, row in rows]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{path} has two scenes called '{shorten(twice[0])}'. Give each its own name in a 'scene' column."
        )
    difficulty = None
    if ease is not None:
        column = columns[ease]
        numbers = [sheets.number(sheet, line, column, row[ease].removesuffix("%")) for line, row in rows]
        difficulty = _EASE[column] * np.array(numbers)
    holds = np.array([[_MARKS[cell.casefold()] for cell in cells[at]] for at in marked]).T
    unused = [sheet.headings[at] for at in rest if at not in (*marked, *naming)]
    return Scenes(names, [sheet.headings[at] for at in marked], holds, difficulty, unused, sheet.caveats())


def _header_in(rows: list[list[str]]) -> int | None:
    """Return the index of a CSV file's header row, or None if it cannot be found.

    The data starts at the first row with a mark such as 1, 0 or x. The header is the fullest row above it.
    """
    for at, cells in enumerate(rows):
        has_mark = any(cell and cell.casefold() in _MARKS for cell in cells[1:])
        if has_mark and at and sum(map(bool, rows[at - 1])) > 1:
            widest = max(sum(map(bool, row)) for row in rows[:at])
            return max(above for above in range(at) if sum(map(bool, rows[above])) == widest)
    return None


def _is_pattern(sheet: Sheet, at: int, lines: list[int], cells: tuple[str, ...]) -> bool:
    written = [(line, cell) for line, cell in zip(lines, cells, strict=True) if cell]
    strays = [(line, cell) for line, cell in written if cell.casefold() not in _MARKS]
    if strays and len(strays) <= max((1 - _MOSTLY) * len(written), 1) < len(written) / 2:
        line, cell = strays[0]
        raise sheet.error(f"{sheet.headings[at]} is '{shorten(cell)}'. Write 1 or 0.", line)
    return not strays
