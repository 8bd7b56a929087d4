"""Reading the file of a recorded game as a plain table. `hosts.recording` says what the table holds."""

from pathlib import Path
from typing import Any

from balance import files
from balance.errors import InputError

SUFFIX = ".play.json"
FORMAT_VERSION = 1
MAX_BYTES = 30_000_000


def read_table(path: Path) -> dict[str, Any]:
    """Return the JSON object in a recording's file. Raises InputError if the file is not a recording."""
    table = files.read_json(path, FORMAT_VERSION, MAX_BYTES)
    if table is None or not {"format_version", "changes"} <= table.keys():
        raise InputError(f"{path} is not a recording, or is damaged. `balance init GAME --play` makes one.")
    return table
