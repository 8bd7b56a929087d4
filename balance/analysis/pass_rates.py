"""Sheets of levels: how often people tried and won each, and which values each one has."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from balance.analysis import playtests, sheets
from balance.analysis.sheets import Sheet
from balance.errors import InputError, pick, shorten
from balance.params import Value, Values, show_all

NAMING = ("level", "scene", "level_name", "level_id", "stage", "puzzle")
_COUNTS = ("cleared", "clears", "wins", "won", "passes", "passed", "solved", "solves", "successes")
_RATES = ("success_rate", "clear_rate", "win_rate", "pass_rate", "solve_rate", "completion_rate")
_OTHERS = ("completed", "completions", "win", "pass", "result", "outcome")
WON = ("success", *_RATES[:3], *_COUNTS, *_RATES[3:], *_OTHERS)
TRIES = ("attempts", "tries", "plays", "episodes", "starts", "games", "runs")
_LOST = ("losses", "fails", "failures")
_GROUPS = ("group", "pack", "world", "chapter")
_WORDS = dict.fromkeys(("yes", "y", "true", "x", "✓", "won", "win", "pass", "passed", "solved"), "1")
_WORDS |= dict.fromkeys(("no", "n", "false", "lost", "loss", "lose", "fail", "failed"), "0")
# 1.000 alone is left to be refused, since it may as well be a 1 with three decimals.
_THOUSANDS = re.compile(r"(?!\d+[.,]000$)[1-9]\d{0,2}([.,'’])\d{3}(\1\d{3})*")


@dataclass(frozen=True)
class Level:
    """A level, or a setting, with any attempts that people made at it."""

    name: str
    group: str  # levels of one group may be played by the same kind of people; empty if it has none
    values: Values
    attempts: float = 0.0
    wins: float = 0.0

    @classmethod
    def of(cls, values: Values, name: str = "", group: str = "") -> "Level":
        """Return the level. It is named after its values if need be, and `Cave 3` is in the group `cave`."""
        words = name_key(name)
        group = " ".join(name_key(group) or (words[:-1] if words and words[-1].isdecimal() else ()))
        return cls(name or shorten(show_all(values), 60) or "Normal", group, values)


def name_key(name: str) -> tuple[str, ...]:
    """Return a name's words and numbers, whatever its case, punctuation or leading zeros."""
    plain = unicodedata.normalize("NFKC", name).strip()
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d+)[.,]0$", r"\1", plain).casefold())
    return tuple(part.lstrip("0") or "0" for part in parts)


def is_word(text: str) -> bool:
    """Return whether a cell says in a word that one game was won or lost."""
    return text.casefold() in _WORDS


def wins_and_tries(sheet: Sheet, line: int, row: Mapping[str, str], won: str) -> tuple[float, float]:
    """Return a row's wins and attempts. The column `won` may hold a count, a share, or a word."""

    def count(column: str) -> float:
        text = _WORDS.get(row[column].casefold(), row[column])
        is_grouped = _THOUSANDS.fullmatch(text) and not (sheet.delimiter == "," and "." in text)
        return sheets.number(sheet, line, column, re.sub(r"\D", "", text) if is_grouped else text)

    tries, lost = sheet.first_of(TRIES), sheet.first_of(_LOST)
    is_percent = row[won].endswith("%") or "%" in sheet.headings[sheet.columns.index(won)]
    if is_percent or won in (*_RATES, "score"):
        text = _WORDS.get(row[won].casefold(), row[won].removesuffix("%"))
        attempts = count(tries) if tries else 1.0
        wins = sheets.number(sheet, line, won, text) * attempts / (100 if is_percent else 1)
    else:
        wins = count(won)
        attempts = count(tries) if tries else wins + count(lost) if lost else 1.0
        wins *= attempts if won == "success" and wins % 1 else 1
    if not 0 <= wins <= attempts:
        raise InputError(
            f"{sheet.path}, line {line}: {won} '{shorten(row[won])}' is not from none to all of "
            f"{attempts:g} attempts. Write a share as 0.4 or 40%, or wins beside a column of attempts."
        )
    return wins, attempts


def read_sheet(path: Path, has_win_score: bool = False) -> Sheet | None:
    """Return the file's table if it tells of wins, and None if it is one of scores or has neither."""

    def tells_wins(names: set[str]) -> bool:
        if "score" not in names:
            return len(names) > 1 and bool(names & {*WON})
        return has_win_score or bool(names & {*WON} and names & {*TRIES} - {"episodes"})

    return _sheet(path, tells_wins)


def _sheet(path: Path, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    def header_in(rows: list[list[str]]) -> int | None:
        headings = (set(map(sheets.column_name, cells)) for cells in rows)
        return next((at for at, names in enumerate(headings) if is_header(names)), None)

    if sheet := sheets.read(path, header_in):
        sheets.require_distinct(sheet, sheet.columns)
    return sheet


class LevelReader:
    """Reads the levels of one game. `parameters` has each one's value on Normal."""

    def __init__(
        self, game: Sequence[str], parameters: Mapping[str, Value], presets: Mapping[str, Mapping]
    ) -> None:
        self._game, self._parameters, self._presets = game, parameters, presets
        self.sheets: list[Sheet] = []  # that were read, each with its account of the rows left out
        self.unused: dict[Path, list[str]] = {}  # their columns

    def listed(self, path: Path) -> list[Level]:
        """Return the levels of a file with a row for each, in its order."""
        known = {*NAMING, *map(str.casefold, self._parameters), *playtests.PRESET_COLUMNS}
        if (sheet := _sheet(path, lambda names: bool(names & known))) is None:
            raise InputError(
                f"{path} has no header that names a parameter. Give it a 'level' column, and one for each "
                f"parameter that makes a level, from: {shorten(', '.join(self._parameters), 200)}."
            )
        return [level for level, *_ in self._rows(sheet, "", needs_values=True)]

    def played(
        self, sheet: Sheet, listed: Sequence[Level], tester: str | None, reaches: Callable[[float], bool]
    ) -> list[Level]:
        """Return a level for each row, with the values of the `listed` one of its name.

        In a sheet of scores, a game is won if it `reaches` the winning score.
        """
        won, levels, by_name = sheet.first_of(WON), [], dict[tuple[str, ...], list[Level]]()
        for level in listed:
            by_name.setdefault(name_key(level.name), []).append(level)
        if tester is not None and "tester" not in sheet.columns:
            raise InputError(f"{sheet.path} has no 'tester' column. Leave out --tester.")
        for level, line, row in self._rows(sheet, won or "score", needs_values=not listed):
            if tester is not None and playtests.plain_name(row["tester"]) != playtests.plain_name(tester):
                continue
            if row.get("cause", "").casefold() == "quit":
                sheet.note("unfinished_rows", line)
                continue
            if (tries := sheet.first_of(TRIES)) and row[tries] in ("0", "") and not row[won or "score"]:
                sheet.note("unplayed_rows", line)
                continue
            if won:
                wins, attempts = wins_and_tries(sheet, line, row, won)
            else:
                wins, attempts = float(reaches(sheets.number(sheet, line, "score", row["score"]))), 1.0
            if not attempts:
                sheet.note("unplayed_rows", line)
                continue
            if attempts % 1 or (wins % 1 and not sheet.first_of(TRIES)):
                raise InputError(
                    f"{sheet.path}, line {line} does not say how many attempts there were. "
                    "Give a whole number in a column called attempts."
                )
            level = _completed(level, by_name, f"{sheet.path}, line {line}") if listed else level
            levels.append(replace(level, attempts=attempts, wins=wins))
        return levels

    def _rows(self, sheet: Sheet, won: str, needs_values: bool) -> list[tuple[Level, int, dict[str, str]]]:
        counts = (won, sheet.first_of(TRIES), sheet.first_of(_LOST)) if won else ()
        parameters = {
            name: value for name, value in self._parameters.items() if name.casefold() not in counts
        }
        settings = playtests.Settings(sheet, parameters, self._presets)
        naming, grouping = sheet.first_of((*NAMING, "name")), sheet.first_of(_GROUPS)
        self.sheets.append(sheet)
        own = (*counts, naming, grouping, *WON)
        self.unused[sheet.path] = playtests.unused_columns(
            sheet, parameters, self._presets, own, needs_values
        )
        if needs_values and not settings.names:
            listing = "or list them in a file of levels, for --level-file" if won else "beside its name"
            raise InputError(
                f"{sheet.path} does not say what its levels are. Add a column for each parameter that makes "
                f"a level, {listing}. The parameters are: {shorten(', '.join(parameters), 200)}."
            )

        def is_certain(cells: list[str]) -> bool:
            """A drawn level may start with #, as a comment does."""
            is_drawn = sheet.columns[0] in settings.words and cells[0].startswith("##") and all(cells[:2])
            is_one_game = bool(won) and cells[sheet.columns.index(won)].isalpha()
            return is_drawn or is_one_game or playtests.is_recorded(sheet, cells)

        data, rows = (
            sheet.data(won, [naming, "tester", "game", *settings.words], settings.numbers, is_certain),
            [],
        )
        for line, cells in playtests.of_game(sheet, data, self._game):
            row = dict(zip(sheet.columns, cells, strict=True))
            name = row[naming].removeprefix("'") if naming else row.get(settings.by_preset or "preset", "")
            rows.append(
                (Level.of(settings.of(line, row), name, row[grouping] if grouping else ""), line, row)
            )
        return rows


def _completed(level: Level, by_name: Mapping[tuple[str, ...], list[Level]], where: str) -> Level:
    if not (namesakes := by_name.get(name_key(level.name))):
        try:
            pick("level", level.name, [others[0].name for others in by_name.values()])
        except InputError as error:
            raise InputError(f"{where}: {error} Add it to the levels, or remove the row.") from None
    alike = [other for other in namesakes or () if other.name == level.name] or namesakes or []
    first, *others = [{**other.values, **level.values} for other in alike]
    if any(other != first for other in others):
        raise InputError(f"{where}: several levels are called '{shorten(level.name)}'. Rename all but one.")
    return replace(level, values=first, group=alike[0].group or level.group)
