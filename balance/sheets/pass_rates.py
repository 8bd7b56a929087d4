"""Reading sheets of levels: the values that make each level, and how often people tried and won it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from balance import sheets
from balance.caveats import Caveat
from balance.errors import InputError, pick, shorten
from balance.params import Value, Values, show_all
from balance.sheets import Record, Sheet, attempts, headings, level_names
from balance.sheets.headings import NAMING, Columns
from balance.sheets.level_names import Names, spelling
from balance.sheets.settings import PRESET_COLUMNS, Settings
from balance.sheets.text import column_name, tester_key


@dataclass(frozen=True, eq=False)
class Level:
    """A named set of parameter values, with any attempts that people made at it."""

    name: str
    group: str  # levels of one group may be played by the same kind of people; empty if it has none
    values: Values
    parts: tuple[str, ...] = ()  # of its name, widest first; empty if it is named after its values
    attempts: float = 0.0
    wins: float = 0.0

    @classmethod
    def of(cls, values: Values, name: str = "", group: str = "", parts: tuple[str, ...] = ()) -> "Level":
        """Make a level, by default named after its values. A name like `Cave 3` implies the group `cave`."""
        words = level_names.words(name)
        group = " ".join(level_names.words(group) or (words[:-1] if words and words[-1].isdecimal() else ()))
        return cls(name or shorten(show_all(values), 60) or "Normal", group, values, parts)

    @property
    def key(self) -> str:
        """The level's full name, normalised so that different spellings of it compare equal."""
        return spelling(*self.parts)


class LevelReader:
    """Reads a game's levels, and people's wins and attempts on them, from spreadsheets.

    `game` lists the names that the game goes by, and `parameters` has its values on Normal.
    """

    def __init__(
        self, game: Sequence[str], parameters: Mapping[str, Value], presets: Mapping[str, Mapping]
    ) -> None:
        self._game, self._parameters, self._presets = game, parameters, presets
        self._known = {name.casefold() for name in parameters}
        self._sheets: list[Sheet] = []

    def caveats(self) -> list[Caveat]:
        """Return the caveats on the columns and rows that went unused in the sheets read so far."""
        return [caveat for sheet in self._sheets for caveat in sheet.caveats()]

    def listed(self, path: Path) -> list[Level]:
        """Return the levels of a file that has a row for each, in the file's order."""

        def is_header(cells: list[str]) -> bool:
            names_setting = {*self._known, *PRESET_COLUMNS} & {*map(column_name, cells)}
            return bool(names_setting) or headings.has(cells, "level", "tier")

        if (sheet := sheets.read_under(path, is_header)) is None:
            raise InputError(
                f"{path} has no header that names a parameter. Give it a 'level' column, and one for each "
                f"parameter that makes a level, from: {shorten(', '.join(self._parameters), 200)}."
            )
        columns = replace(headings.find(sheet, self._known), event="")
        settings = Settings(sheet, self._parameters, self._presets)
        return self._levels(sheet, columns, settings, settings.records(self._game, "", columns.naming), [])

    def played(
        self, sheet: Sheet, listed: Sequence[Level], tester: str | None, is_win: Callable[[float], bool]
    ) -> list[Level]:
        """Return the sheet's levels with their attempts and wins, counting only `tester`'s if one is given.

        A level gets its parameter values from its namesake in `listed`. `is_win` says which scores are wins.
        """
        columns = headings.find(sheet, self._known)
        counting = (columns.wins, columns.tries, columns.losses)
        parameters = {key: each for key, each in self._parameters.items() if key.casefold() not in counting}
        settings = Settings(sheet, parameters, self._presets)
        rows = attempts.records(sheet, columns, self._game, settings)
        if tester is not None:
            if not columns.player:
                raise InputError(f"{sheet.path} has no 'tester' column. Leave out --tester.")
            wanted = tester_key(tester)
            rows = [(line, row) for line, row in rows if tester_key(row[columns.player]) == wanted]
        levels = self._levels(sheet, columns, settings, rows, listed)
        firsts: dict[tuple[str, str], Level] = {}
        same = {one: firsts.setdefault((one.key, repr(one.values)), one) for one in dict.fromkeys(levels)}
        totals = attempts.tallies(sheet, columns, rows, [same[level] for level in levels], is_win)
        return [replace(level, wins=wins, attempts=tries) for level, (wins, tries) in totals.items()]

    def _levels(
        self, sheet: Sheet, columns: Columns, settings: Settings, rows: list[Record], listed: Sequence[Level]
    ) -> list[Level]:
        """Return the level of each row."""
        self._sheets.append(sheet)
        names, by_name = Names(sheet, columns, rows, settings.columns), _by_name(listed)
        named = self._level_parameter(sheet, columns, settings, listed) if names.are_given else ""
        # An export has many rows for each level, so of the rows that are typed alike only the first is read.
        typed = [*names.used, *settings.columns, *filter(None, [settings.preset_column])]
        firsts: dict[tuple, Record] = {}
        lines = [firsts.setdefault(tuple(row[at] for at in typed), (line, row))[0] for line, row in rows]
        distinct, levels = dict(firsts.values()), {}
        for line, row in distinct.items():
            levels[line] = _own_level(sheet, line, row, names, settings, named)
            if listed:
                levels[line] = _with_listed_values(sheet, line, levels[line], by_name)
            elif named:  # its values come from the last part of its name alone
                levels[line] = replace(levels[line], parts=(_value_in(names.parts(row), settings, named),))
        if self._is_only_a_label(sheet, settings.preset_column, names, distinct, levels):
            settings = Settings(sheet, settings.parameters, {})
        given = {name.casefold() for level in levels.values() for name in level.values}
        settings.note_unused_columns([*columns.used, *names.used, *given], not (listed or named))
        if not (listed or named or settings.names):
            raise InputError(
                f"{sheet.path} does not say what its levels are. Add a column for each parameter that makes "
                "a level; `calibrate` also takes them from a file of levels, as --level-file. "
                f"The parameters are: {shorten(', '.join(settings.parameters), 200)}."
            )
        full_names: dict[tuple[str, str], tuple[str, ...]] = {}
        for line, row in distinct.items():
            values, parts = settings.preset_values(line, row) | dict(levels[line].values), names.parts(row)
            levels[line] = replace(levels[line], values=values)
            first = full_names.setdefault((levels[line].key, repr(values)), parts) if parts[1:] else parts
            if spelling(*first) != spelling(*parts):
                raise sheet.error(
                    f"'{shorten(' '.join(parts))}' would be taken for '{shorten(' '.join(first))}'. Give "
                    "each its own values in a file of levels; or, if they are one level, remove the column "
                    "that differs.",
                    line,
                )
        return [levels[line] for line in lines]

    def _level_parameter(
        self, sheet: Sheet, columns: Columns, settings: Settings, listed: Sequence[Level]
    ) -> str:
        """Return the parameter, such as `level`, whose value is a level's name; empty if there is none."""
        for name in self._parameters:
            may_be_renamed = not (listed or settings.columns or name.casefold() in sheet.columns)
            if name.casefold() in NAMING and (name.casefold() in columns.naming or may_be_renamed):
                return name
        return ""

    def _is_only_a_label(
        self, sheet: Sheet, column: str, names: Names, rows: dict[int, dict], levels: dict[int, Level]
    ) -> bool:
        """Return whether a `difficulty` column merely describes each level, and names no preset."""
        if column != "difficulty" or not names.are_given or column in names.splitting:
            return False
        labels = {row[column].casefold() for row in rows.values()}
        own = {name for level in levels.values() for name in level.values}
        in_both = own & {name for label in labels for name in self._presets.get(label, {})}
        if own and len(labels) > 1 and not in_both:
            raise sheet.error(
                f"{column} could be the preset that each level was played on, or only a label. "
                "For the first, call the column 'preset'; for the second, call it 'label'."
            )
        return bool(in_both) and all(in_both <= level.values.keys() for level in levels.values())


def _own_level(
    sheet: Sheet, line: int, row: dict[str, str], names: Names, settings: Settings, named: str
) -> Level:
    """Build a level from a row's own cells, ignoring any preset that it names.

    `named` is the parameter, if any, whose value is the level's name.
    """
    parts = names.parts(row)
    name, group = names.shown(row) or row.get(settings.preset_column or "preset", ""), names.group(row)
    if named and not parts:
        raise InputError(f"{sheet.path}, line {line} names no level. Name it, or remove the row.")
    if named:
        row = row | {named.casefold(): _value_in(parts, settings, named)}
    return Level.of(settings.own_values(line, row), name, group, parts)


def _value_in(parts: tuple[str, ...], settings: Settings, parameter: str) -> str:
    """Read a parameter's value from a level's name. For a numeric parameter, `Level 3` gives "3"."""
    is_numeric = type(settings.parameters[parameter]) in (int, float)
    return headings.without_level(parts[-1]) if is_numeric else parts[-1]


def _by_name(listed: Sequence[Level]) -> Mapping[str, list[Level]]:
    """Index levels by their full names, such as "World 1 Cave", and by their endings, such as "Cave"."""
    index = defaultdict(list)
    for level in listed:
        parts = level.parts or (level.name,)
        for key in {spelling(*parts[at:]) for at in range(len(parts))}:
            index[key].append(level)
    return index


def _with_listed_values(sheet: Sheet, line: int, level: Level, by_name: Mapping[str, list[Level]]) -> Level:
    """Look `level` up by name in the user's file of levels, and return it with the values given there."""
    parts = level.parts or (level.name,)
    namesakes = by_name.get(spelling(*parts), [])
    for key in (spelling(*parts[at:]) for at in range(1, len(parts))):  # the list may have no worlds
        namesakes = namesakes or [other for other in by_name.get(key, []) if other.key == key]
    if not namesakes:
        known = dict.fromkeys(" ".join(each.parts) or each.name for some in by_name.values() for each in some)
        try:
            pick("level", " ".join(parts), known)
        except InputError as error:
            raise sheet.error(f"{error} Add it to the levels, or remove the row.", line) from None
    first, *others = [other for other in namesakes if other.parts[-1:] == parts[-1:]] or namesakes
    if any(other.values != first.values or other.key != first.key for other in others):
        raise sheet.error(f"several levels are called '{shorten(level.name)}'. Rename all but one.", line)
    for name, value in level.values.items():
        if spelling(str(listed := first.values.get(name, value))) != spelling(str(value)):
            problem = f"{name} is {shorten(value)}, but {shorten(listed)} in the file of levels."
            raise sheet.error(f"{problem} Keep that column in one file only.", line)
    return Level(level.name, first.group or level.group, {**level.values, **first.values}, first.parts)
