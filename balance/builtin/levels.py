"""Levels as text files that a designer draws, and the parameter that chooses among them."""

import hashlib
import itertools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from balance import files
from balance.builtin import drawings
from balance.caveats import Caveat
from balance.errors import InputError, pick, shorten
from balance.params import Param, Value

FORMAT_VERSION = 1
NAME, ALL = "level", "all"
MAX_LEVELS, MAX_BYTES = 1000, 100_000
_REMARKS = (";", "//")
_HEADING = re.compile(r"\s*+([^\W\d][\w -]*+)\s*+:(.*)")
_KEYS = ("patterns", "title", "format_version")

Rows = tuple[str, ...]


class Tile(NamedTuple):
    """A kind of tile that a level may hold."""

    name: str
    colour: str  # on a report's map


class _Flaw(NamedTuple):
    row: int
    column: int
    text: str


@dataclass(frozen=True)
class Level:
    """One level: its rows of tile characters, and the tags for its design patterns, such as "gap"."""

    name: str
    rows: Rows
    patterns: tuple[str, ...] = ()
    group: str = ""
    caveats: tuple[Caveat, ...] = field(default=(), compare=False)  # on how its file was read


class Levels(str):
    """A string that names some levels, such as a folder's name, and holds those levels in `each`.

    The episode with seed n plays `each[n % len(each)]`.
    """

    each: tuple[Level, ...]

    def __new__(cls, text: str, each: Sequence[Level]) -> "Levels":
        value = super().__new__(cls, text)
        value.each = tuple(each)
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return Levels, (str(self), self.each)

    @property
    def fingerprint(self) -> str:
        """A hash of the levels' tiles."""
        return hashlib.sha256(repr([level.rows for level in self.each]).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class LevelFormat:
    """The format of one game's level files: its tile characters, size limits and required tiles."""

    folder: Path  # of the built-in ones; its subfolders are groups
    tiles: Mapping[str, Tile]  # by character, in the order of their numbers; the first is empty space
    max_width: int
    max_height: int
    counts: Mapping[str, tuple[int, int]]  # the fewest and most of some characters, taken together
    locate: Callable[[Any], tuple[float, float]]  # from a state to the player's middle, in tiles
    ordered: str = ""  # characters that must stand in this order from left to right
    others: tuple[Path, ...] = ()  # folders of further levels, which can be named but are not among `all`
    # The tiles of a shortest solution, from the start, or None if there is none.
    search: Callable[[Rows], list[tuple[int, int]] | None] | None = None

    @property
    def fields(self) -> list[tuple[Any, ...]]:
        """The dtype fields that pass a level to the game's compiled code: width, height and tiles."""
        return [("width", "i8"), ("height", "i8"), ("tiles", "u1", (self.max_height, self.max_width))]

    @cache  # noqa: B019
    def encoded(self, rows: Rows) -> np.ndarray:
        """Return a level's characters as integer tile codes, padded to shape (max_height, max_width)."""
        tiles, order = np.zeros((self.max_height, self.max_width), np.uint8), "".join(self.tiles)
        tiles[: len(rows), : len(rows[0])] = [[order.index(tile) for tile in row] for row in rows]
        return tiles

    @cache  # noqa: B019
    def shipped(self) -> dict[str, tuple[Level, ...]]:
        """Return the built-in levels, keyed by "all", by each group's name and by each level's name."""
        own, *others = (
            [
                self.read(path, path.stem, "" if path.parent == folder else path.parent.name)
                for path in sorted(folder.rglob("*.txt"), key=lambda path: path.stem)
            ]
            for folder in (self.folder, *self.others)
        )
        levels = list(itertools.chain(own, *others))
        groups = {level.group: tuple(o for o in levels if o.group == level.group) for level in levels}
        groups.pop("", None)
        return {ALL: tuple(own)} | groups | {level.name: (level,) for level in levels}

    def find(self, value: object) -> Levels:
        """Return the levels that `value` names: a built-in level or group, a text file, or a folder."""
        text = str(value).strip()
        # Unlike pathlib's, these take `~draft.txt` and a name that is too long without an error.
        path = Path(os.path.expanduser(text))  # noqa: PTH111
        is_path = path.suffix or (text and os.path.lexists(path)) or path.parts[1:]
        if text.casefold() in self.shipped() or not is_path:
            name = pick(NAME, text, self.shipped(), "; or give a .txt file, or a folder of them")
            return Levels(name, self.shipped()[name])
        if not os.path.isdir(path):  # noqa: PTH112
            return Levels(text, [self.read(path, text)])
        paths = [file for file in path.iterdir() if file.suffix.lower() == ".txt" and file.name[0] != "."]
        if not 1 <= len(paths) <= MAX_LEVELS:
            fix = f"Give a folder of 1 to {MAX_LEVELS:,} levels."
            raise InputError(f"{path} holds {len(paths):,} .txt files. {fix}")
        paths.sort(key=_natural_order)
        return Levels(text, [self.read(file, file.as_posix(), text) for file in paths])

    def read(self, path: Path, name: str, group: str = "") -> Level:
        """Read and check a level file. An error gives the line and column."""
        lines, patterns = _read_lines(path)
        if not any(line.strip() for line in lines.values()):
            raise InputError(f"{path} has no level in it. Draw one with {self._legend}.")
        drawn = drawings.read(path, lines, next(iter(self.tiles)), self.max_width, self.max_height)
        if flaw := self._flaw(drawn.rows):
            where = f"line {drawn.lines[flaw.row]}, column {drawn.indent + flaw.column + 1}"
            raise InputError(f"{path}, {where}: {flaw.text}.")
        return Level(name, drawn.rows, patterns, group, drawn.caveats)

    @property
    def _legend(self) -> str:
        return ", ".join(f"{mark} {tile.name}" for mark, tile in self.tiles.items())

    def _flaw(self, rows: Rows) -> _Flaw | None:
        if len(rows) > self.max_height:
            return _Flaw(self.max_height, 0, f"a level may have {self.max_height} rows. Remove some")
        spots = [(y, x, tile) for y, row in enumerate(rows) for x, tile in enumerate(row)]
        for y, x, tile in spots:
            if tile == "\t":
                return _Flaw(y, x, "a tab may stand for any number of tiles. Draw them with spaces")
            if tile not in self.tiles:
                return _Flaw(y, x, f"{tile!r} is not a tile. Use {self._legend}; start a remark with ;")
            if x >= self.max_width:
                return _Flaw(y, x, f"a level may have {self.max_width} columns. Remove some")
        widths = [len(row) for row in rows]
        usual = max(widths, key=widths.count)
        for y, width in enumerate(widths):
            if width != usual:
                fix = f"Make them alike, with {next(iter(self.tiles))} for empty space"
                return _Flaw(y, min(width, usual), f"this row has {width} tiles, and others {usual}. {fix}")
        for marks, (fewest, most) in self.counts.items():
            marked = [(y, x) for y, x, tile in spots if tile in marks]
            what = " or ".join(f"{self.tiles[mark].name} ({mark})" for mark in marks)
            if len(marked) < fewest:
                return _Flaw(0, 0, f"the level that starts here has no {what}. Add one")
            if len(marked) > most:
                return _Flaw(*marked[most], f"one {what} too many: a level may have {most}. Remove it")
        places = {tile: (y, x) for y, x, tile in spots}
        for first, second in itertools.pairwise(self.ordered):
            if second in places and places[second][1] <= places[first][1]:
                text = f"the {self.tiles[second].name} must be right of the {self.tiles[first].name}. Move it"
                return _Flaw(*places[second], text)
        return None


def _natural_order(path: Path) -> list[Any]:
    """Return a sort key under which level2 comes before level10."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name.casefold())]


def _read_lines(path: Path) -> tuple[dict[int, str], tuple[str, ...]]:
    """Return a level file's lines of tiles by line number, and the tags on its "patterns:" line."""
    rows: dict[int, str] = {}
    patterns: list[str] = []
    for number, line in enumerate(files.read_text(path, MAX_BYTES).split("\n"), 1):
        if line.lstrip().startswith(_REMARKS):
            continue
        if not (heading := _HEADING.fullmatch(line)):
            rows[number] = line
            continue
        typed = re.sub("[ -]", "_", heading[1].rstrip())
        try:
            key = pick("heading", typed, _KEYS, "; or start a remark with ;")
        except InputError as error:
            raise InputError(f"{path}, line {number}, column {heading.start(1) + 1}: {error}") from None
        value = heading[2].strip()
        if key == "patterns":
            patterns += [shorten(name).lower() for name in re.split("[,;]", value) if name.strip()]
        elif key == "format_version" and value.isdecimal():
            files.require_version(path, int(value[:9]), FORMAT_VERSION)
    return rows, tuple(dict.fromkeys(patterns))


@dataclass(frozen=True)
class LevelParam(Param):
    """The parameter that chooses the levels to play."""

    format: LevelFormat = field(kw_only=True)

    def check(self, value: Any) -> Levels:
        """Return the levels that `value` names."""
        return value if isinstance(value, Levels) else self.format.find(value)

    def split(self, value: Value) -> list[Value]:
        """Return one value for each level that `value` names, so that a sweep plays them separately."""
        return [Levels(level.name, [level]) for level in self.check(value).each]


def param(default: str, format: LevelFormat) -> LevelParam:
    """Return a game's `level` parameter."""
    return LevelParam(NAME, default, help="a level, a group of them, a .txt file or a folder", format=format)
