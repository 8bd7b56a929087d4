"""Which level a row is about, and when two spellings name the same level."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from balance.sheets import Record, Sheet
from balance.sheets.headings import Columns
from balance.sheets.text import folded

_SEPARATORS = r"[\s_\-‐–—.,:/\\()\[\]]"


def spelling(*parts: str) -> str:
    """Normalise a level's name for comparison, ignoring letter case, separators and leading zeros.

    A trailing sign is kept, so `A+`, `A-` and `A` stay distinct.
    """
    text = folded(" ".join(re.sub(r"^(\d+)[.,]0+$", r"\1", part.strip()) for part in parts))
    text = re.sub(r"(?<!\d)(?<!\d[.,])0+(?=\d)", "", re.sub(r"^#\s*(?=\d+$)", "", text))
    sign, suffix = "-" if re.match(r"-\d", text) else "", text[len(text.rstrip("-")) :]
    # Only between two numbers does a separator tell names apart, as 1-11 from 11-1.
    words = re.sub(rf"(?<!\d){_SEPARATORS}|{_SEPARATORS}(?!\d)", "", re.sub(f"{_SEPARATORS}+", " ", text))
    return f"{sign}{words}{suffix}"


def words(name: str) -> list[str]:
    """Split a name into lower-case words and numbers: `Cave03` gives cave and 3."""
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d+)[.,]0$", r"\1", folded(name)))
    return [part.lstrip("0") or "0" for part in parts]


class Names:
    """Reads level names from a sheet's rows. A name may have several parts, such as a world and a number.

    `settings` are the columns that hold parameters.
    """

    def __init__(
        self, sheet: Sheet, columns: Columns, rows: Sequence[Record], settings: Sequence[str]
    ) -> None:
        self._columns, self._naming = columns, columns.naming
        if self._naming == ("name",) and _varies(rows, self._naming, settings):
            self._naming = ()  # the column holds testers' names
        events = (row[columns.event] for _, row in rows if columns.event)
        self._in_event = not self._naming and any(":" in event for event in events)
        self.are_given = bool(self._naming or self._in_event)
        wider = [name for name in (*columns.variants, columns.group) if name and self._naming]
        # The columns that tell apart levels of the same name.
        self.splitting = [name for name in wider if _varies(rows, self._naming, [name])]
        for line, name in ((line, name) for line, row in rows for name in self.splitting if not row[name]):
            advice = "Fill it in on every row, with no merged cells."
            problem = f"{name} is empty, and is needed to tell levels of one name apart."
            raise sheet.error(f"{problem} {advice}", line)
        self._wider = [name for name in wider if name in (*self.splitting, columns.group)]
        self.used = [*self._wider, *self._naming, *filter(None, [columns.group, columns.event])]

    def parts(self, row: Mapping[str, str]) -> tuple[str, ...]:
        """Return the row's level name in parts, such as ("World 1", "3"); empty if the row names no level."""
        own = self._own(row)
        return (*filter(None, (row[name] for name in self._wider)), *own) if own else ()

    def shown(self, row: Mapping[str, str]) -> str:
        """Return the row's level name for display, with only the parts that are needed to identify it."""
        return " ".join([*(row[name] for name in self.splitting), ":".join(self._own(row))]).strip()

    def group(self, row: Mapping[str, str]) -> str:
        """Return the group of the row's level, such as its world, or an empty string."""
        if self._columns.group:
            return row[self._columns.group]
        own = self._own(row)
        return own[0] if len(own) > 1 else ""

    def _own(self, row: Mapping[str, str]) -> list[str]:
        event = self._columns.event
        cells = row[event].split(":")[1:] if self._in_event else [row[at] for at in self._naming]
        return [cell.removeprefix("'") for cell in cells if cell]


def _varies(rows: Sequence[Record], naming: Sequence[str], columns: Sequence[str]) -> bool:
    """Return whether two rows that agree in the `naming` columns differ in `columns`."""
    written = {(tuple(row[at] for at in naming), tuple(row[at] for at in columns)) for _, row in rows}
    found = defaultdict(set)
    for name, cells in written:
        found[spelling(*name)].add(tuple(map(spelling, cells)))
    return any(len(each) > 1 for each in found.values())
