"""Recognising the columns and events in a sheet of attempts, by the words that game analytics tools use."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from typing import Literal

from balance.sheets import Sheet
from balance.sheets.text import words

NAMING = ("level", "scene", "level_name", "level_id", "stage", "puzzle")
Event = Literal["start", "won", "lost", "end"]  # whether an `end` was won is in another column

_LEVEL = "(level|lvl|scene|stage|puzzle|mission)"
_COUNT = "(num|number|n|no|nb|nr|of|total|count|cnt|sum|level|is|daily|today|cumulative|cum|running|so|far)"
_SHARE = "(rate|ratio|share|percent|percentage|pct)"
_WINS = "success(es|ful)?|clear(s|ed)?|wins?|won|pass(es|ed)?|solve[sd]?|victor(y|ies)"
_COMPLETIONS = "complet(e[sd]?|ions?)"  # second choice, as it may count every game that was played to its end
_LOSSES = "loss(es)?|lost|fail(s|ed|ures?)?|defeats"


def _counting(stems: str) -> str:
    return f"({_COUNT} )*({stems})( {_COUNT})*"


def _sharing(stems: str) -> str:
    return f"(level )?({stems}) ?{_SHARE}|{_SHARE} (of )?({stems})"


# For each role, patterns of a heading's words. The first that a column matches is taken.
_ROLES = {
    "number": ["(max )?(attempt|try)( (num|number|no|nr|n|index|idx))?"],
    "tries": [_counting("attempts?|tries"), _counting("plays|episodes|starts|started|games|runs")],
    "wins": [
        *(form(stems) for stems in (_WINS, _COMPLETIONS) for form in (_counting, _sharing)),
        "result|outcome",
    ],
    "losses": [_counting(_LOSSES), _sharing(_LOSSES)],
    "weight": ["(event )?count|(num |total )?events"],
    "player": ["tester", "(player|user|tester)( ?(pseudo )?id| ?name)?|uid|device id"],
    "day": ["(event )?(date|day|dt)|checkpoint", "(event )?(client )?(time ?stamp|ts)"],
    "group": ["(group|pack|world|chapter)( (name|id))?"],
    "level": ["level", "scene", f"{_LEVEL} ?name", f"{_LEVEL} ?(id|index|num|number|no|nr)", _LEVEL, "name"],
}
_TIER = "progression ?0?[123]"  # GameAnalytics names a level in up to three parts
_STATUS = "(progression ?|level ?)?(status|result|outcome|state)"
_EVENT = "event( ?(name|type|id))?|action|name"
_VARIANT = re.compile("(level_)?(variant|version|revision)|preset|difficulty|mode")
_EVENTS: dict[Event, str] = {
    "start": "start(ed)?|begin|began|restart(ed)?",
    "won": "yes|y|true|x|w|won|win|victory|pass(ed)?|solved|success(ful)?|succeeded|clear(ed)?|completed?",
    "lost": "no|n|false|l|lost|loss|lose|fail(ed|ure)?|defeat(ed)?|died|death|dead|time ?out|game ?over|"
    "quit|abandon(ed)?|gave up|drawn?|tied?",
    "end": "end(ed)?|finish(ed)?",
}
_EVENT_PATTERNS = {kind: re.compile(f"({_LEVEL} ?)?({text})( {_LEVEL})?") for kind, text in _EVENTS.items()}


@dataclass(frozen=True)
class Columns:
    """Which of a sheet's columns holds the wins, the attempts, the player and so on; "" where none does."""

    number: str  # numbers a player's attempts at a level: 1, 2, 3
    tries: str
    wins: str
    losses: str
    weight: str  # how many events a row stands for
    player: str
    day: str
    group: str
    event: str
    naming: tuple[str, ...]  # the parts of a level's name
    variants: tuple[str, ...]  # may tell apart levels of one name

    @property
    def used(self) -> list[str]:
        """The names of the recognised columns, except those that mark a level's variant, like `version`."""
        return [name for name in (*astuple(self)[:-2], *self.naming) if name]


def find(sheet: Sheet, parameters: Collection[str] = ()) -> Columns:
    """Work out from the headings which column holds the wins, the attempts, the level and so on.

    A column named after one of the game's `parameters` can only be read as attempts, wins, losses, or the
    name of a level or its group.
    """
    left = {name: _words(text) for name, text in zip(sheet.columns, sheet.headings, strict=True) if name}

    def matching(pattern: str) -> list[str]:
        return [name for name, heading in left.items() if re.fullmatch(pattern, heading)]

    def take(names: Iterable[str]) -> str:
        left.pop(name := next(iter(names), ""), None)
        return name

    def holds_events(name: str) -> bool:
        cells = set(sheet.cells(name))
        has_wins = bool(matching("|".join(_ROLES["wins"][:-1])))
        # A level may be called Start; and beside counts, a status may be that of the level's design.
        if name == "name" or (has_wins and matching("|".join(_ROLES["tries"]))):
            cells = set(filter(is_level_event, cells))
        kinds = set(map(event, cells)) - {None}
        return bool(kinds & {"start", "end"} if has_wins else kinds)

    candidates = [name for name in (*matching(_STATUS), *matching(_EVENT)) if name not in parameters]
    found = {"event": take(filter(holds_events, candidates))}
    for role, patterns in _ROLES.items():
        names = [name for pattern in patterns for name in matching(pattern)]
        may_be_parameter = role in ("tries", "wins", "losses", "level", "group")
        found[role] = take(name for name in names if may_be_parameter or name not in parameters)
    level = found.pop("level")
    return Columns(
        **found,
        naming=(level,) if level else tuple(sorted(matching(_TIER))),
        variants=tuple(name for name in left if _VARIANT.fullmatch(name) and name not in parameters),
    )


def has(cells: Sequence[str], *roles: str) -> bool:
    """Return whether any cell is a usual heading for one of these kinds of column, such as "wins"."""
    patterns = _ROLES | {"event": [_STATUS, _EVENT.removesuffix("|name")], "tier": [_TIER]}
    pattern = "|".join(each for role in roles for each in patterns[role])
    return any(re.fullmatch(pattern, _words(cell)) for cell in cells)


def is_status(column: str) -> bool:
    """Return whether a column's name, such as `status` or `result`, says that it holds attempts' outcomes."""
    return bool(re.fullmatch(_STATUS, _words(column)))


def is_share(heading: str) -> bool:
    """Return whether a heading says that its numbers are shares."""
    return is_percent(heading) or bool(re.search(f"{_SHARE}( |$)", _words(heading)))


def is_percent(heading: str) -> bool:
    """Return whether a heading says that its numbers are out of 100."""
    return bool(re.search("%|percent|pct", heading.casefold()))


def is_running(heading: str) -> bool | None:
    """Return whether a heading says that its counts are running totals; None if it does not say."""
    found = set(words(heading))
    if found & {"cumulative", "cum", "running", "far"}:
        return True
    return False if found & {"daily", "today"} else None


@lru_cache(maxsize=10_000)
def event(cell: str) -> Event | None:
    """Return the kind of event in a cell such as `Fail` or `Start:World1:Level3`, or None."""
    text = {"✓": "yes", "✔": "yes", "✗": "no", "✘": "no"}.get(cell) or _split(cell.partition(":")[0])
    return next((kind for kind in _EVENTS if _EVENT_PATTERNS[kind].fullmatch(text)), None)


def is_level_event(cell: str) -> bool:
    """Return whether an event's name, such as `level_bust`, suggests that it starts or ends a level."""
    return bool(re.fullmatch(f"{_LEVEL} (?!up$|skip|select|unlock|load).+", _split(cell)))


def without_level(name: str) -> str:
    """Return a numbered level's name without the word for a level: `level_3` gives `3`."""
    return re.sub(rf"^{_LEVEL}[\s_#-]*(?=\d+$)", "", name, flags=re.IGNORECASE)


def _words(heading: str) -> str:
    """Return a heading's words, without any unit or table prefix such as `event_params.`."""
    return _split(re.sub(r"^(\w{4,}\.)+(?=\w)", "", re.split(r"[(\[]", heading)[0]))


def _split(text: str) -> str:
    return " ".join(words(text))
