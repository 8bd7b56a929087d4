"""Finding a sheet's rows of totals, means and the like, by their labels and by their arithmetic.

A label alone does not settle it, since a tester may be called Max; nor does a number alone, since a game may
score what the others average. So rows that are marked alike are judged together, by whether each one holds
a statistic of the rows that it would sum up.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from balance.analysis import total_labels

_ANY = frozenset(("sum", "mean", "median", "count", "min", "max", "spread"))
_FRACTIONAL = frozenset(("mean", "median", "spread"))
_MAX_FOOTER = 8
# Of scores above zero. By chance, a game seldom scores the sum of many others, and often that of two.
_SURE_SUM, _POSSIBLE_SUM = 5, 3


@dataclass(frozen=True)
class Table:
    """The rows to judge."""

    rows: Sequence[list[str]]
    scores: np.ndarray  # NaN where a row has none
    names: Sequence[int]  # the columns that say who or what played
    numbers: Sequence[int]  # those that say at which values
    certain: Sequence[bool]  # rows that are known to be no total


class _Mark(NamedTuple):
    """What sets a row apart. Rows with the same mark are all totals, or none is."""

    text: str  # its label, if it has one
    statistics: frozenset[str]
    is_plain: bool = False
    is_partial: bool = False  # it lacks a name or a value that the other rows have
    is_aside: bool = False  # its label is in a column of notes
    in_footer: bool = False


def find(table: Table) -> tuple[set[int], set[int]]:
    """Return the places of the rows that sum up others, and of those that may and yet are taken as games."""
    marks = _marks(table)
    groups = defaultdict(list)
    for at, mark in marks.items():
        groups[mark].append(at)
    is_game = np.isfinite(table.scores)
    is_game[list(marks)] = False
    judge = _Judge(table, is_game.copy())
    rest = {mark: places for mark, places in groups.items() if not judge.are_totals(mark, places)}
    # The first round finds the testers with such names. Their games are a part of what the totals sum up.
    testers = {mark: places for mark, places in rest.items() if not (mark.is_partial or mark.in_footer)}
    for places in testers.values():
        is_game[places] = np.isfinite(table.scores[places])
    judge = _Judge(table, is_game)
    games = {mark: at for mark, at in rest.items() if mark in testers or not judge.are_totals(mark, at)}
    totals = {at for at, mark in marks.items() if mark not in games}
    doubtful = {at for mark, places in games.items() if mark.is_plain for at in places}
    left = np.array([at for at in np.flatnonzero(np.isfinite(table.scores)) if at not in totals], int)
    unmarked, possible = _unmarked(table, left)
    return totals | unmarked, (doubtful | possible) - unmarked


def _marks(table: Table) -> dict[int, _Mark]:
    rows, label = table.rows, cache(total_labels.label)
    keys = [*table.names, *table.numbers]
    unlabelled = [row for row in rows if not any(map(label, row))]
    known = frozenset(
        w for at in keys for cell in {row[at] for row in unlabelled} for w in total_labels.words(cell)
    )

    def is_filled(row: list[str], at: int) -> bool:
        return any(map(str.isalnum, row[at])) and not (at in table.numbers and label(row[at]))

    usual = [at for at in keys if 2 * sum(is_filled(row, at) for row in unlabelled) > len(unlabelled)]
    is_fraction = table.scores % 1 > 0
    is_fraction &= 2 * is_fraction.sum() < len(rows)
    marks = {}
    for place, row in enumerate(rows):
        if table.certain[place]:
            continue
        is_partial = not all(is_filled(row, at) for at in usual)
        labels = [(at, found) for at, cell in enumerate(row) if label(cell) and (found := label(cell, known))]
        labels = [(at, found) for at, found in labels if found.is_whole or at in (0, *keys) or is_partial]
        if labels:
            at, found = max(labels, key=lambda pair: (pair[1].is_plain, pair[0] in keys))
            is_aside = at not in (0, *keys) and not is_partial
            statistics = _ANY if "any" in found.statistics else found.statistics
            is_plain = found.is_whole if at in table.numbers else found.is_plain and not is_aside
            marks[place] = _Mark(row[at].casefold(), statistics, is_plain, is_partial, is_aside)
        elif is_partial:
            marks[place] = _Mark("", _ANY, is_partial=True)
        elif is_fraction[place]:
            marks[place] = _Mark("", _FRACTIONAL)
    return marks | {at: marks[at]._replace(in_footer=True) for at in _footer(marks, len(rows))}


def _footer(marks: dict[int, _Mark], count: int) -> list[int]:
    """The last rows, if they may be totals though others that are marked alike are games.

    Those are rows with no label, or three or more with one each, where `Max` need not be the tester.
    """
    last = range(count - 1, max(count - _MAX_FOOTER, 0), -1)
    places = list(itertools.takewhile(lambda at: at in marks and not marks[at].text, last))
    if places:
        return places if len(places) < len(last) else []
    for at in last:
        if at not in marks or not marks[at].text or marks[at] in (marks.get(at - 1), *map(marks.get, places)):
            break
        places.append(at)
    return places if len(places) > 2 else []


class _Judge:
    """Sets marked rows against the statistics of the games round them."""

    def __init__(self, table: Table, is_game: np.ndarray) -> None:
        self._table, self._games = table, np.flatnonzero(is_game)
        self._blocks = np.split(self._games, np.flatnonzero(np.diff(self._games) > 1) + 1)
        self._starts = np.array([block[0] for block in self._blocks if len(block)])
        self._alike, self._statistics = cache(self._games_by), cache(self._statistics_of)

    def are_totals(self, mark: _Mark, places: list[int]) -> bool:
        """Whether the rows with this mark sum up others."""
        scores, games = self._table.scores, self._games
        if mark.text and mark.is_partial and (mark.is_plain or np.isnan(scores[places]).all()):
            return True
        if mark.is_plain:
            if not len(games):  # there is no arithmetic to go by
                return len(places) == 1 or len(places) < len(scores) / 3
            at_an_end = len(places) == 1 and not games[0] < places[0] < games[-1]
            held = [np.isnan(scores[at]) or self._summed_up(at, mark, True) is not None for at in places]
            return at_an_end or 2 * sum(held) > len(places)
        if mark.is_aside and not all(map(self._ends_a_run, places)):
            return False
        may_be_games = bool(mark.text) and not mark.is_partial
        # One subtotal never comes alone.
        found = (self._summed_up(at, mark, len(places) > 1 or not may_be_games) for at in places)
        pools = list(itertools.takewhile(bool, found))
        if len(pools) < len(places) or not may_be_games or len(places) == 1:
            return len(pools) == len(places)
        # The subtotals with one label share out the games among them, and a last may be of all.
        parts = [self._games_in(pool) for pool in pools[: -1 if pools[-1] == ((), ()) else None] if pool]
        return len(parts) > 1 and sum(map(len, parts)) == len(set(itertools.chain(*parts))) == len(games)

    def _ends_a_run(self, place: int) -> bool:
        table, after = self._table, np.searchsorted(self._games, place)
        following = [table.rows[at] for at in self._games[after : after + 1]]
        keys = (*table.names, *table.numbers)
        return all(any(row[at] != table.rows[place][at] for at in keys) for row in following)

    def _summed_up(self, place: int, mark: _Mark, may_be_subtotal: bool) -> tuple | None:
        """The pool of games whose statistic the row holds, if there is one."""
        score = self._table.scores[place]
        # A sheet shows a mean rounded, and may show it as a whole number.
        decimals = len(np.format_float_positional(score).partition(".")[2])
        is_marked_twice = mark.is_plain or (mark.text and mark.is_partial)
        slack = 0.51 * 10.0**-decimals if decimals or is_marked_twice else 0
        for pool in self._pools(place, mark, may_be_subtotal):
            size, statistics = self._statistics(pool)
            if size > (not mark.is_plain) and _is_among(score, statistics, mark.statistics, slack):
                return pool
        return None

    def _pools(self, place: int, mark: _Mark, may_be_subtotal: bool) -> Iterator[tuple]:
        """The sets of games that a row may sum up: a block's number, or columns and their cells."""
        table, above = self._table, int(np.searchsorted(self._starts, place))
        row, keys = table.rows[place], (*table.names, *table.numbers)
        shared = tuple(at for at in keys if may_be_subtotal and (row[at],) in self._alike((at,)))
        for columns in dict.fromkeys([shared, *((at,) for at in shared), ()]):
            cells = tuple(row[at] for at in columns)
            games = self._alike(columns).get(cells)
            if games and (mark.is_plain or not games[0] < place < games[-1]):
                yield columns, cells
        if may_be_subtotal and above:
            yield (above - 1,)
        if mark.is_plain and above < len(self._starts):  # a pivot table's subtotals come first
            yield (above,)
        for at in table.names if mark.text else ():  # as in `Ann total`
            for word in mark.text.split():
                yield from (((at,), (cell,)) for cell in {word, word.title(), word.upper()})

    def _games_by(self, columns: tuple[int, ...]) -> dict[tuple[str, ...], list[int]]:
        games = defaultdict(list)
        for place in self._games.tolist():
            games[tuple(self._table.rows[place][at] for at in columns)].append(place)
        return dict(games)

    def _games_in(self, pool: tuple) -> tuple[int, ...]:
        return tuple(self._alike(pool[0]).get(pool[1], []) if pool[1:] else self._blocks[pool[0]])

    def _statistics_of(self, pool: tuple) -> tuple[int, dict[str, list[float]]]:
        places = list(self._games_in(pool))
        return len(places), _statistics(self._table.scores[places]) if len(places) else {}


def _statistics(scores: np.ndarray) -> dict[str, list[float]]:
    variances = [scores.var(ddof=ddof) for ddof in (0, 1) if len(scores) > ddof]
    return {
        "sum": [scores.sum()],
        "mean": [scores.mean()],
        "median": [float(np.median(scores))],
        "count": [len(scores)],
        "min": [scores.min()],
        "max": [scores.max()],
        "spread": [*variances, *np.sqrt(variances)],
    }


def _is_among(score: float, statistics: dict[str, list[float]], kinds: frozenset[str], slack: float) -> bool:
    return any(
        abs(score - value) <= slack + 1e-9 * abs(value) for kind in kinds for value in statistics[kind]
    )


def _unmarked(table: Table, places: np.ndarray) -> tuple[set[int], set[int]]:
    """The totals that nothing but their numbers gives away, and the rows that may be such."""
    scores, count = table.scores[places], len(places)
    if count <= _POSSIBLE_SUM or table.certain[places[-1]]:
        return set(), set()
    before, possible = _subtotals(scores), set[int]()
    for end in range(count, max(count - _MAX_FOOTER, 1), -1):
        sums, at = [], end
        while before.get(at) is not None:
            sums.append(at - 1)
            at = before[at]
        games = np.delete(scores[:end], sums)
        statistics = _statistics(games)
        has_sum = sums or statistics["sum"][0] in scores[end:]
        if has_sum and all(_is_among(score, statistics, _ANY, 0.051) for score in scores[end:]):
            found = {*places[sums].tolist(), *places[end:].tolist()}
            if np.count_nonzero(games) >= _SURE_SUM:
                return found, set()
            possible = found if np.count_nonzero(games) >= _POSSIBLE_SUM else possible
    if np.count_nonzero(scores[1:]) >= _SURE_SUM and np.isclose(scores[0], scores[1:].sum(), 1e-9):
        return {int(places[0])}, set()
    return set(), possible or _odd_last_row(table, places)


def _subtotals(scores: np.ndarray) -> dict[int, int]:
    """For each first n rows that are blocks which end in their sums, where the last block starts."""
    running, nonzero = np.cumsum([0, *scores]).round(6), np.cumsum([0, *(scores != 0)])
    starts, before = {0.0: 0}, {}
    for at, wanted in enumerate((running[:-1] - scores).round(6).tolist()):
        if wanted in starts and nonzero[at] - nonzero[starts[wanted]] > 1 and scores[at]:
            before[at + 1] = starts[wanted]
            starts.setdefault(running[at + 1], at + 1)
    return before


def _odd_last_row(table: Table, places: np.ndarray) -> set[int]:
    """The last row, if it alone has a name or a value of its own, and it holds the others' mean or median."""
    scores, last = table.scores[places], table.rows[places[-1]]
    for at in (*table.names, *table.numbers):
        uses = Counter(table.rows[place][at] for place in places)
        is_odd = [cell for cell, times in uses.items() if times == 1] == [last[at]]
        if is_odd and _is_among(scores[-1], _statistics(scores[:-1]), _ANY - {"min", "max"}, 0.051):
            return {int(places[-1])}
    return set()
