"""Reading a game that `balance init --play` recorded as the rows of a playtest."""

from pathlib import Path

from balance.errors import InputError
from balance.files import recordings
from balance.sheets.csv_rows import Row


def is_recording(path: Path) -> bool:
    """Return whether a file is named as a recorded game is."""
    return path.name.lower().endswith(recordings.SUFFIX)


def rows(path: Path) -> list[Row]:
    """Return a header and one row, with the recorded game's score and the values that it was played at."""
    match recordings.read_table(path).get("outcome"):
        case {"game": game, "score": score, "seconds": seconds, "won": won, "values": dict(values)}:
            cells = {"game": game, "score": score, "seconds": seconds, "cause": "won" if won else "ended"}
        case _:
            raise InputError(
                f"{path} has no score: its game was not played to the end, or had open questions. "
                "Answer them and run `balance init` on the spec, or leave this file out."
            )
    cells = values | cells
    return [Row(1, list(cells), len(cells)), Row(2, list(map(str, cells.values())), len(cells))]
