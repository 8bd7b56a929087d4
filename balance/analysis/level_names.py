"""Which level a row is of, and when two spellings are the same level."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

from balance.analysis.attempts import Record
from balance.analysis.headings import Columns
from balance.analysis.sheets import Sheet
from balance.errors import InputError

_SEPARATORS = r"[\s_\-‐–—.,:/\\()\[\]]"


def spelling(*parts: str) -> str:
    """Return a name without its letter case, separators or leading zeros. `A+`, `A-` and `A` all differ."""
    text = " ".join(re.sub(r"^(\d+)[.,]0+$", r"\1", part.strip()) for part in parts)
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("−", "-")
    text = "".join(mark for mark in text if unicodedata.category(mark) != "Cf")
    text = re.sub(r"(?<!\d)(?<!\d[.,])0+(?=\d)", "", re.sub(r"^#\s*(?=\d+$)", "", text))
    sign, suffix = re.match(r"(-(?=\d))?", text), re.search("-*$", text)
    # Only between two numbers does a separator tell names apart, as 1-11 from 11-1.
    words = re.sub(rf"(?<!\d){_SEPARATORS}|{_SEPARATORS}(?!\d)", "", re.sub(f"{_SEPARATORS}+", " ", text))
    return f"{sign[0] if sign else ''}{words}{suffix[0] if suffix else ''}"


def words(name: str) -> list[str]:
    """Return a name's words and numbers."""
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d+)[.,]0$", r"\1", unicodedata.normalize("NFKC", name)))
    return [part.casefold().lstrip("0") or "0" for part in parts]


class Names:
    """The names of a sheet's levels, each in parts from the widest, such as its world, to its own."""

    def __init__(
        self, sheet: Sheet, columns: Columns, rows: Sequence[Record], settings: Sequence[str]
    ) -> None:
        self._columns, self._naming = columns, columns.naming
        if self._naming == ("name",) and _varies(rows, self._naming, settings):
            self._naming = ()  # it is the tester's
        self._in_event = not self._naming and any(
            ":" in row[columns.event] for _, row in rows if columns.event
        )
        self.are_given = bool(self._naming or self._in_event)
        wider = [name for name in (*columns.variants, columns.group) if name and self._naming]
        self.splitting = [name for name in wider if _varies(rows, self._naming, [name])]
        for (line, row), name in itertools.product(rows, self.splitting):
            if not row[name]:
                raise InputError(
                    f"{sheet.path}, line {line}: {name} is empty, and is needed to tell levels of one name "
                    "apart. Fill it in on every row, with no merged cells."
                )
        self._wider = [name for name in wider if name in (*self.splitting, columns.group)]
        self.used = [*self._wider, *self._naming, *filter(None, [columns.group, columns.event])]

    def parts(self, row: Mapping[str, str]) -> tuple[str, ...]:
        """Return the parts of a row's name; none if it has no name of its own."""
        own = self._own(row)
        return (*filter(None, (row[name] for name in self._wider)), *own) if own else ()

    def shown(self, row: Mapping[str, str]) -> str:
        """Return as much of the name as is needed to know it by."""
        return " ".join([*(row[name] for name in self.splitting), ":".join(self._own(row))]).strip()

    def group(self, row: Mapping[str, str]) -> str:
        """Return the row's group, if it says one."""
        own = self._own(row)
        return row[self._columns.group] if self._columns.group else own[0] if own[1:] else ""

    def _own(self, row: Mapping[str, str]) -> list[str]:
        cells = (
            row[self._columns.event].split(":")[1:] if self._in_event else map(row.__getitem__, self._naming)
        )
        return [cell.removeprefix("'") for cell in cells if cell]


def _varies(rows: Sequence[Record], naming: Sequence[str], columns: Sequence[str]) -> bool:
    """Whether the rows of some name differ in these columns."""
    written = {(tuple(row[at] for at in naming), tuple(row[at] for at in columns)) for _, row in rows}
    found = defaultdict(set)
    for name, cells in written:
        found[spelling(*name)].add(tuple(map(spelling, cells)))
    return any(len(each) > 1 for each in found.values())
