"""Parsing a level's text as a grid of tiles, allowing for trailing spaces that an editor has trimmed."""

import itertools
import os
from pathlib import Path
from typing import NamedTuple

from balance.caveats import Caveat

_SPACES = str.maketrans("\xa0\u2007\u202f", "   ")


class Drawing(NamedTuple):
    """A level's rows of tiles, with their line numbers and indent in the file."""

    rows: tuple[str, ...]
    lines: list[int]
    indent: int
    caveats: tuple[Caveat, ...]


def read(path: Path, lines: dict[int, str], empty: str, max_width: int, max_height: int) -> Drawing:
    """Parse a level file's `lines`, keyed by line number, as a grid in which a space is an empty tile.

    Short rows are padded with empty tiles, unless they look like typing mistakes. The caller must reject any
    that remain short.
    """
    lines = {number: line.translate(_SPACES).lower() for number, line in lines.items()}
    margins = [line[: len(line) - len(line.lstrip())] for line in lines.values() if line.strip()]
    indent = len(os.path.commonprefix(margins))  # noqa: RUF071 (these are not paths)
    lines = {number: line[indent:] for number, line in lines.items()}
    drawn = {number: line.rstrip() for number, line in lines.items() if line.strip()}
    width = max(map(len, drawn.values()))
    has_spaces = any(" " in row for row in drawn.values())
    has_dots = any(empty in row for row in drawn.values())
    blank, caveats = _blank_rows(path, lines, drawn, empty, has_spaces)
    # One row too many is enough for the refusal.
    numbers, rows = sorted([*drawn, *blank])[: max_height + 1], []
    for number in numbers:
        row = drawn.get(number, "")
        # Among dots, a short row is more likely a slip than the work of an editor.
        may_be_trimmed = empty not in row and (has_spaces or not has_dots)
        is_whole = not row or len(lines[number]) >= width or may_be_trimmed
        rows.append(row.ljust(min(width, max_width) if is_whole else 0).replace(" ", empty))
    return Drawing(tuple(rows), numbers, indent, caveats)


def _blank_rows(
    path: Path, lines: dict[int, str], drawn: dict[int, str], empty: str, has_spaces: bool
) -> tuple[list[int], tuple[Caveat, ...]]:
    """Return which blank lines of a level file are rows of empty tiles, and warnings about guesses."""
    spaces = " " * max(map(len, drawn.values()))
    rows = [number for number, line in lines.items() if number not in drawn and line.startswith(spaces)]
    filled = {*rows, *drawn}
    # Outside the drawing, only the spaces that touch it belong to it.
    top = next(at for at in itertools.count(min(drawn), -1) if at not in filled)
    bottom = next(at for at in itertools.count(max(drawn)) if at not in filled)
    rows = [number for number in rows if top < number < bottom]
    pairs = list(itertools.pairwise(sorted([*drawn, *rows])))
    is_double_spaced = len(pairs) > 1 and all(below - above == 2 for above, below in pairs)
    guessed: list[int] = []
    skipped: list[int] = []
    for above, below in pairs:
        gap = range(above + 1, below)
        if not all(number in lines for number in gap):  # it sets off a remark or a heading
            continue
        ends = [drawn.get(at, " ").ljust(len(spaces))[end] for at in (above, below) for end in (0, -1)]
        is_walled = not {" ", empty} & {*ends}
        if is_double_spaced or is_walled:
            skipped += gap if has_spaces or not is_double_spaced else []
        else:
            rows += gap
            guessed += [] if has_spaces else gap
    doubts = (("empty_line_is_row", guessed), ("empty_line_skipped", skipped))
    return rows, tuple(Caveat(kind, path=path, lines=numbers) for kind, numbers in doubts if numbers)
