"""Appending a person's episodes to a playtest CSV."""

import csv
import io
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from balance import files
from balance.errors import InputError, RunError
from balance.params import Values, show
from balance.schema import GameInfo
from balance.sheets import playtests

_OUTCOME = ("score", "steps", "seconds", "cause", "seed")


class Playtest:
    """Appends episodes to a playtest's CSV file, keeping the columns and separator of an existing file."""

    def __init__(self, path: Path, game: GameInfo, values: Values, tester: str) -> None:
        if path.suffix.lower() != ".csv":
            raise InputError(f"A playtest is a CSV file, so '{path}' should end in .csv.")
        files.require_writable(path)
        self.path = path
        self._same_each_row = {"game": game.name, "tester": tester, **values}
        self._same_each_row |= {"rules_version": game.version, "format_version": playtests.FORMAT_VERSION}
        self._columns = ["game", "tester", *_OUTCOME, *values, "played", "rules_version", "format_version"]
        self._delimiter = ","
        if path.exists() and path.stat().st_size:
            sheet = playtests.read_sheet(path)
            if missing := [name for name in self._columns if name not in sheet.columns]:
                raise InputError(
                    f"{path} has no column '{missing[0]}', so rows cannot be added. Choose another --out."
                )
            self._columns, self._delimiter = sheet.columns, sheet.delimiter

    def append(self, outcome: dict[str, Any]) -> None:
        """Add an episode's row."""
        row = self._same_each_row | outcome | {"played": datetime.now(UTC).isoformat(timespec="seconds")}
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._delimiter, lineterminator="\n")
        try:
            before = self.path.read_bytes() if self.path.exists() else b""
            if not before:
                writer.writerow(self._columns)
            elif not before.endswith((b"\n", b"\r")):
                text.write("\n")
            cells = [row.get(name, "") for name in self._columns]
            writer.writerow(files.spreadsheet_text(c) if isinstance(c, str) else show(c) for c in cells)
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(text.getvalue())
        except OSError as error:
            raise RunError(
                f"Could not add to {self.path}: {error.strerror}. Close it elsewhere. The row was: "
                f"{text.getvalue()}"
            ) from error
