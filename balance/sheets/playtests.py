"""Reading a playtest: a sheet with a row per episode, from `balance play` or a designer's spreadsheet."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from balance import files, sheets
from balance.errors import InputError
from balance.params import Value
from balance.seeds import MAX_EPISODES
from balance.sheets import Sheet
from balance.sheets.settings import Settings
from balance.sheets.text import column_name, tester_key

FORMAT_VERSION = 1
_UNFINISHED = ("capped", "quit")


def read_sheet(path: Path) -> Sheet:
    """Read the table under the first row that has a `score` column."""
    sheet = sheets.read_under(path, lambda cells: len(cells) > 1 and "score" in map(column_name, cells))
    if sheet is None:
        raise InputError(
            f"{path} has no header with a 'score' column and at least one other. Give it one, with a column "
            "per parameter or for the 'tester'. "
            "To calibrate on pass rates, give it 'attempts' and 'wins', or a 'status' of start, fail or "
            "complete."
        )
    return sheet


def games(
    playtests: Sequence[Sheet],
    game: Sequence[str],
    parameters: Mapping[str, Value],
    presets: Mapping[str, Mapping],
) -> list[pd.DataFrame]:
    """Parse each playtest sheet into a DataFrame of its games, indexed by line number.

    The columns are `tester`, `score`, `episodes`, `finished` and the `parameters` that the sheet sets. `game`
    is the game's name and title. A tester's name is spelt throughout as it first appears. Rows that are left
    out are recorded as warnings on their sheet.
    """
    tables, spellings, key_of = [], dict[str, str](), cache(tester_key)
    for sheet in playtests:
        settings, records = Settings(sheet, parameters, presets), {}
        for line, row in settings.records(game, "score", ["tester"]):
            if row.get("format_version", "").isdecimal():
                files.require_version(sheet.path, int(row["format_version"][:9]), FORMAT_VERSION)
            tester = " ".join(row.get("tester", "").removeprefix("'").split()) or "playtest"
            score = sheets.number(sheet, line, "score", row["score"])
            episodes = sheets.number(sheet, line, "episodes", row.get("episodes") or "1")
            if not 1 <= episodes <= MAX_EPISODES:
                raise sheet.error("episodes is how many games the score is the mean of. Correct it.", line)
            records[line] = {
                "tester": spellings.setdefault(key_of(tester), tester),
                "score": score,
                "episodes": episodes,
                "finished": row.get("cause", "").casefold() not in _UNFINISHED,
                **settings.preset_values(line, row),
                **settings.own_values(line, row),
            }
        columns = ["tester", "score", "episodes", "finished", *settings.names]
        tables.append(pd.DataFrame(list(records.values()), list(records), columns))
    return tables
