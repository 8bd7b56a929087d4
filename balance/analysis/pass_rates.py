"""Sheets of levels: how often people tried and won each, and which values each one has."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from balance.analysis import attempts, headings, level_names, playtests, sheets
from balance.analysis.attempts import Record
from balance.analysis.headings import NAMING, Columns
from balance.analysis.level_names import Names, spelling
from balance.analysis.playtests import Settings
from balance.analysis.sheets import Sheet
from balance.errors import InputError, pick, shorten
from balance.params import Value, Values, show_all


@dataclass(frozen=True, eq=False)
class Level:
    """A level, or a setting, with any attempts that people made at it."""

    name: str
    group: str  # levels of one group may be played by the same kind of people; empty if it has none
    values: Values
    parts: tuple[str, ...] = ()  # of its name, from the widest; none if it is named after its values
    attempts: float = 0.0
    wins: float = 0.0

    @classmethod
    def of(cls, values: Values, name: str = "", group: str = "", parts: tuple[str, ...] = ()) -> "Level":
        """Return the level. It is named after its values if need be, and `Cave 3` is in the group `cave`."""
        words = level_names.words(name)
        group = " ".join(level_names.words(group) or (words[:-1] if words and words[-1].isdecimal() else ()))
        return cls(name or shorten(show_all(values), 60) or "Normal", group, values, parts)

    @property
    def key(self) -> str:
        """Its whole name, however that is spelt. Levels with the same values may differ in this alone."""
        return spelling(*self.parts)


class LevelReader:
    """Reads the levels of one game. `parameters` has each one's value on Normal."""

    def __init__(
        self, game: Sequence[str], parameters: Mapping[str, Value], presets: Mapping[str, Mapping]
    ) -> None:
        self._game, self._parameters, self._presets = game, parameters, presets
        self._known = {name.casefold() for name in parameters}
        self.sheets: list[Sheet] = []  # that were read, each with its account of the rows left out
        self.unused: dict[Path, list[str]] = {}  # their columns

    def listed(self, path: Path) -> list[Level]:
        """Return the levels of a file with a row for each, in its order."""
        known = {*self._known, *playtests.PRESET_COLUMNS}

        def is_header(cells: list[str]) -> bool:
            return bool(known & {*map(sheets.column_name, cells)}) or headings.has(cells, "level", "tier")

        if (sheet := sheets.under(path, is_header)) is None:
            raise InputError(
                f"{path} has no header that names a parameter. Give it a 'level' column, and one for each "
                f"parameter that makes a level, from: {shorten(', '.join(self._parameters), 200)}."
            )
        columns = replace(headings.find(sheet, self._known), event="")
        settings = Settings(sheet, self._parameters, self._presets)

        def is_drawn(cells: list[str]) -> bool:
            """A drawn level may start with #, as a comment does."""
            return sheet.columns[0] in settings.words and cells[0].startswith("##") and all(cells[:2])

        data = sheet.data("", [*columns.naming, "game", *settings.words], settings.numbers, is_drawn)
        kept = playtests.of_game(sheet, data, self._game)
        rows = [(line, dict(zip(sheet.columns, cells, strict=True))) for line, cells in kept]
        return self._levels(sheet, columns, settings, rows, [])

    def played(
        self, sheet: Sheet, listed: Sequence[Level], tester: str | None, reaches: Callable[[float], bool]
    ) -> list[Level]:
        """Return the sheet's levels, each with the values of the `listed` one of its name.

        In a sheet of scores, a game is won if it `reaches` the winning score.
        """
        columns = headings.find(sheet, self._known)
        counting = (columns.wins, columns.tries, columns.losses)
        parameters = {
            name: each for name, each in self._parameters.items() if name.casefold() not in counting
        }
        settings = Settings(sheet, parameters, self._presets)
        rows = attempts.records(sheet, columns, self._game, settings.words, settings.numbers)
        if tester is not None:
            if not columns.player:
                raise InputError(f"{sheet.path} has no 'tester' column. Leave out --tester.")
            name = playtests.plain_name(tester)
            rows = [(line, row) for line, row in rows if playtests.plain_name(row[columns.player]) == name]
        levels = self._levels(sheet, columns, settings, rows, listed)
        firsts: dict[tuple[str, str], Level] = {}
        alike = {
            each: firsts.setdefault((each.key, repr(each.values)), each) for each in dict.fromkeys(levels)
        }
        totals = attempts.tallies(sheet, columns, rows, [alike[level] for level in levels], reaches)
        return [replace(level, wins=wins, attempts=tries) for level, (wins, tries) in totals.items()]

    def _levels(
        self, sheet: Sheet, columns: Columns, settings: Settings, rows: list[Record], listed: Sequence[Level]
    ) -> list[Level]:
        """The level of each row."""
        names = Names(sheet, columns, rows, settings.columns)
        named = self._named_parameter(sheet, columns, settings, listed) if names.are_given else ""
        # An export has many rows for each level, so only the first that is typed alike is read.
        typed = [*names.used, *settings.columns, *filter(None, [settings.by_preset])]
        keys, firsts = [tuple(row[name] for name in typed) for _, row in rows], dict[tuple, Record]()
        for key, record in zip(keys, rows, strict=True):
            firsts.setdefault(key, record)
        index = _index(listed)
        found = [
            (line, row, _own_level(sheet, line, row, names, settings, named, index))
            for line, row in firsts.values()
        ]
        settings = self._with_presets(sheet, settings, names, found)
        given = {name.casefold() for *_, level in found for name in level.values}
        self.sheets.append(sheet)
        self.unused[sheet.path] = playtests.unused_columns(
            sheet, settings, [*columns.used, *names.used, *given], not (listed or named)
        )
        if not (listed or named or settings.names):
            raise InputError(
                f"{sheet.path} does not say what its levels are. Add a column for each parameter that makes "
                "a level; `calibrate` also takes them from a file of levels, as --level-file. "
                f"The parameters are: {shorten(', '.join(settings.parameters), 200)}."
            )
        levels, written = {}, dict[tuple[str, str], tuple[str, ...]]()
        for key, (line, row, level) in zip(firsts, found, strict=True):
            values, parts = settings.of_preset(line, row) | dict(level.values), names.parts(row)
            levels[key] = replace(level, values=values)
            if len(parts) > 1:
                first = written.setdefault((level.key, repr(values)), parts)
                _require_same(first, parts, f"{sheet.path}, line {line}")
        return [levels[key] for key in keys]

    def _named_parameter(
        self, sheet: Sheet, columns: Columns, settings: Settings, listed: Sequence[Level]
    ) -> str:
        """The parameter whose value is a level's own name, if there is one."""
        for name in self._parameters:
            is_column = name.casefold() in columns.naming
            may_be_renamed = not (listed or settings.columns or name.casefold() in sheet.columns)
            if name.casefold() in NAMING and (is_column or may_be_renamed):
                return name
        return ""

    def _with_presets(
        self, sheet: Sheet, settings: Settings, names: Names, rows: list[tuple[int, dict[str, str], Level]]
    ) -> Settings:
        """The settings, without their presets if the column `difficulty` only describes each level."""
        column = settings.by_preset
        if column != "difficulty" or not names.are_given or column in names.splitting:
            return settings
        labels = {row[column].casefold() for _, row, _ in rows}
        own = {name for *_, level in rows for name in level.values}
        implied = {name for label in labels for name in self._presets.get(label, {})}
        if own & implied and all(own & implied <= level.values.keys() for *_, level in rows):
            return settings.without_presets()
        if own and len(labels) > 1 and not own & implied:
            raise InputError(
                f"{sheet.path}: {column} could be the preset that each level was played on, or only a label. "
                "For the first, call the column 'preset'; for the second, call it 'label'."
            )
        return settings


def _own_level(
    sheet: Sheet,
    line: int,
    row: dict[str, str],
    names: Names,
    settings: Settings,
    named: str,
    index: Mapping[str, list[Level]],
) -> Level:
    """A row's level, with no preset. The parameter that is `named` takes the level's name as its value."""
    parts, where = names.parts(row), f"{sheet.path}, line {line}"
    name, group = names.shown(row) or row.get(settings.by_preset or "preset", ""), names.group(row)
    if named:
        if not parts:
            raise InputError(f"{where} names no level. Name it, or remove the row.")
        is_number = type(settings.parameters[named]) in (int, float)
        row = row | {named.casefold(): headings.without_level(parts[-1]) if is_number else parts[-1]}
    values = settings.own(line, row, [named] if named else [])
    level = Level.of(values, name, group, parts)
    if index:
        return _completed(level, index, where)
    return replace(level, parts=(row[named.casefold()],)) if named else level


def _index(listed: Sequence[Level]) -> Mapping[str, list[Level]]:
    """The levels by their whole names, and by those without the widest parts."""
    index = defaultdict(list)
    for level in listed:
        parts = level.parts or (level.name,)
        for key in {spelling(*parts[at:]) for at in range(len(parts))}:
            index[key].append(level)
    return index


def _completed(level: Level, index: Mapping[str, list[Level]], where: str) -> Level:
    """The level with the name, values and group of the listed one."""
    parts = level.parts or (level.name,)
    namesakes = index.get(spelling(*parts), [])
    for key in (spelling(*parts[at:]) for at in range(1, len(parts))):  # the list may have no worlds
        namesakes = namesakes or [other for other in index.get(key, []) if other.key == key]
    if not namesakes:
        try:
            names = dict.fromkeys(
                " ".join(each.parts) or each.name for some in index.values() for each in some
            )
            pick("level", " ".join(parts), names)
        except InputError as error:
            raise InputError(f"{where}: {error} Add it to the levels, or remove the row.") from None
    first, *others = [other for other in namesakes if other.parts[-1:] == parts[-1:]] or namesakes
    if any(other.values != first.values or other.key != first.key for other in others):
        raise InputError(f"{where}: several levels are called '{shorten(level.name)}'. Rename all but one.")
    for name, value in level.values.items():
        if spelling(str(first.values.get(name, value))) != spelling(str(value)):
            raise InputError(
                f"{where}: {name} is {shorten(value)}, but {shorten(first.values[name])} in the file of "
                "levels. Keep that column in one file only."
            )
    values = {**level.values, **first.values}
    return Level(level.name, first.group or level.group, values, first.parts)


def _require_same(first: tuple[str, ...], second: tuple[str, ...], where: str) -> None:
    if spelling(*first) != spelling(*second):
        raise InputError(
            f"{where}: '{shorten(' '.join(second))}' would be taken for '{shorten(' '.join(first))}'. "
            "Give each its own values in a file of levels; or, if they are one level, remove the column that "
            "differs."
        )
