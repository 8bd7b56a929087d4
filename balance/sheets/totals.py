"""Finding the rows of a playtest table that are totals, means or other statistics, rather than games.

A label alone is no proof, since a tester may be called Max. A number alone is none either, since one game may
happen to score the average. So rows that look suspect in the same way, such as by sharing a label, count as
totals only if every one is a statistic of other rows. An ordinary-looking row counts only if it is a sum.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cache
from typing import NamedTuple

import numpy as np

from balance.sheets import total_labels
from balance.sheets.text import words
from balance.sheets.total_labels import Label

_ANY, _FRACTIONAL = frozenset({"any"}), frozenset({"mean", "median", "spread"})
_MAX_FOOTER, _MAX_CHECKED = 8, 50  # rows
# Numbers of scores above zero. By chance, a game often scores the sum of two others, and seldom that of five.
_SURE_SUM, _POSSIBLE_SUM = 5, 3

Rows = Sequence[list[str]]


class _Mark(NamedTuple):
    """Why a row is suspected of being a total: its label, such as `Sum`, and its blank cells.

    A row with neither is suspected because its score is not a whole number.
    """

    label: Label | None
    blanks: tuple[int, ...]  # the key columns that most rows fill in, and this row does not

    @property
    def is_clear(self) -> bool:
        return bool(self.label and self.label.is_clear)

    @property
    def may_be_name(self) -> bool:
        return bool(self.label and not self.label.is_clear and not self.blanks)


def find(
    rows: Rows, scores: np.ndarray, names: list[int], numbers: list[int], certain: list[bool]
) -> tuple[set[int], set[int]]:
    """Return the indexes of the rows that are totals, and of those that may be but are kept as games.

    `scores` is NaN where a row has none. `names` and `numbers` index the key columns, which say who played
    and at which values. A row that is `certain` is never a total.
    """
    if all(certain):
        return set(), set()
    marks = _marks(rows, scores, names, numbers, certain)
    name_in = cache(total_labels.without_label)
    keys = np.array([[hash(name_in(row[at])) for at in (*names, *numbers)] for row in rows], int)
    is_game = np.isfinite(scores)
    is_game[list(marks)] = False
    found, undecided = set[int](), list(marks)
    # Footer rows get a second chance on their own, since the `Max` there need not be the tester called Max.
    for second_chance in (_footer(marks, len(rows)), set()):
        groups = defaultdict(list)
        for at in undecided:
            groups[marks[at]].append(at)
        # The likeliest testers go first, since their games are a part of what the totals sum up.
        for mark in sorted(groups, key=lambda mark: (not mark.may_be_name, -len(groups[mark]))):
            if _are_totals(mark, groups[mark], scores, _Pools(np.flatnonzero(is_game), keys)):
                found.update(groups[mark])
            else:
                games = [at for at in groups[mark] if at not in second_chance]
                is_game[games] = np.isfinite(scores[games])
        undecided = sorted(second_chance - found)
    possible = {at for at, mark in marks.items() if mark.is_clear}
    left = np.flatnonzero(is_game)
    if len(left) > _POSSIBLE_SUM and not certain[left[-1]]:
        sums, is_sure = _unmarked_sums(scores[left])
        (found if is_sure else possible).update(left[sums].tolist())
        if not sums and _last_is_odd_one_out(scores[left], keys[left]):
            possible.add(int(left[-1]))
    return found, possible - found


def _marks(
    rows: Rows, scores: np.ndarray, names: list[int], numbers: list[int], certain: list[bool]
) -> dict[int, _Mark]:
    keys, label = [*names, *numbers], cache(total_labels.label)
    unlabelled = [row for row in rows if not any(map(label, row))]
    known = frozenset(words(" ".join({row[at] for row in unlabelled for at in keys})))

    def is_filled(row: list[str], at: int) -> bool:
        return any(map(str.isalnum, row[at])) and not (at in numbers and label(row[at]))

    usual = [at for at in keys if 2 * sum(is_filled(row, at) for row in unlabelled) > len(unlabelled)]
    is_fraction = scores % 1 > 0
    is_fraction &= 2 * is_fraction.sum() < len(rows)
    marks = {}
    for index, row in enumerate(rows):
        blanks, labels = tuple(at for at in usual if not is_filled(row, at)), []
        for at, cell in enumerate(row):
            if found := label(cell) and label(cell, known):
                if at in numbers:  # where no name can stand
                    labels.append(found._replace(is_clear=found.is_whole))
                elif at in (0, *names) or blanks:
                    labels.append(found)
                elif found.is_whole:  # it may be a note on a game
                    labels.append(found._replace(is_clear=False))
        if not certain[index] and (labels or blanks or is_fraction[index]):
            marks[index] = _Mark(max(labels, key=lambda each: each.is_clear, default=None), blanks)
    return marks


def _footer(marks: dict[int, _Mark], count: int) -> set[int]:
    """Return the indexes of the rows at the bottom of the table that look like a footer of totals.

    `marks` holds the rows that are suspected of being totals, and `count` is the number of rows in the table.
    """
    last = list(itertools.takewhile(marks.__contains__, range(count - 1, max(count - _MAX_FOOTER, 0), -1)))
    if unlabelled := set(itertools.takewhile(lambda at: not marks[at].label, last)):
        return unlabelled if len(unlabelled) < _MAX_FOOTER - 1 else set()
    footer: set[int] = set()
    for at in last:
        if not marks[at].label or marks[at] in map(marks.get, (at - 1, *footer)):
            break
        footer.add(at)
    uses = Counter(marks.values())
    return {at for at in footer if len(footer) > 2 or uses[marks[at]] == 1}


class _Pools:
    """Finds the groups of data rows that a suspected total row might summarise."""

    def __init__(self, games: np.ndarray, keys: np.ndarray) -> None:
        self.games, self._keys = games, keys
        self._blocks = np.split(games, np.flatnonzero(np.diff(games) > 1) + 1) if len(games) else []
        self._starts = np.array([block[0] for block in self._blocks])

    def of(self, row: int, is_clear: bool) -> Iterator[np.ndarray]:
        """Yield, as index arrays, each group of data rows that `row` might be the total of.

        Those are the unbroken run of rows above it, all rows, and the rows with its tester or parameter
        values.
        """
        below = int(np.searchsorted(self._starts, row))
        yield from self._blocks[max(below - 1, 0) : below]
        if is_clear:  # a pivot table puts each subtotal above its block
            yield from self._blocks[below : below + 1]
        is_same = self._keys[self.games] == self._keys[row]
        shared = is_same[:, is_same.any(axis=0)]
        for pool in (self.games, self.games[shared.all(axis=1)], *(self.games[each] for each in shared.T)):
            if len(pool) and (is_clear or not pool[0] < row < pool[-1]):
                yield pool


def _are_totals(mark: _Mark, rows: list[int], scores: np.ndarray, pools: _Pools) -> bool:
    games, label = pools.games, mark.label
    statistics = label.statistics if label else _ANY if mark.blanks else _FRACTIONAL
    smallest_pool = 1 if mark.is_clear or (mark.may_be_name and len(rows) > 1) else 2

    def summed_up(row: int) -> Iterator[np.ndarray]:
        # A sheet shows a mean rounded, and under a label it may be rounded to a whole number.
        decimals = len(np.format_float_positional(scores[row]).partition(".")[2])
        tolerance = 0.51 * 10.0**-decimals if decimals or (label and not mark.may_be_name) else 0
        for pool in pools.of(row, mark.is_clear):
            if len(pool) >= smallest_pool and _holds(scores[row], statistics, scores[pool], tolerance):
                yield pool

    def is_total(row: int) -> bool:
        return next(summed_up(row), None) is not None

    if label and mark.blanks and (mark.is_clear or np.isnan(scores[rows]).all()):
        return True
    if mark.is_clear and not len(games):  # there is no arithmetic to go by
        return len(rows) == 1 or len(rows) < len(scores) / 3
    if mark.is_clear:
        held = [np.isnan(scores[row]) or is_total(row) for row in rows[:_MAX_CHECKED]]
        return 2 * sum(held) > len(held) or (len(rows) == 1 and not games[0] < rows[0] < games[-1])
    if not mark.may_be_name:
        return all(map(is_total, rows))
    # Under a label that may be a name, each row must sum up a different pool. Any pools smaller than the
    # whole must together hold every game, since one subtotal never comes alone.
    used: list[frozenset[int]] = []
    for row in rows:
        if not (unused := [pool for pool in map(frozenset, summed_up(row)) if pool not in used]):
            return False
        used.append(unused[0])
    options = ([pool for pool in (*used[:-1], last) if len(pool) < len(games)] for last in unused)
    return any(not parts or len(frozenset().union(*parts)) == len(games) for parts in options)


def _holds(value: float, statistics: Set[str], scores: np.ndarray, tolerance: float) -> bool:
    """Return whether `value` is one of these statistics of the `scores`, within the tolerance."""
    variances = [scores.var(ddof=ddof) for ddof in (0, 1) if len(scores) > ddof]
    every = {
        "sum": [scores.sum()],
        "mean": [scores.mean()],
        "median": [np.median(scores)],
        "count": [len(scores)],
        "min": [scores.min()],
        "max": [scores.max()],
        "spread": [*variances, *np.sqrt(variances)],
    }
    wanted = [each for name in (every if "any" in statistics else statistics) for each in every[name]]
    return bool(np.isclose(value, wanted, 1e-9, tolerance).any())


def _unmarked_sums(scores: np.ndarray) -> tuple[list[int], bool]:
    """Find unlabelled rows whose score is the sum of other rows, and any other statistics below them.

    Returns their indexes, and whether enough rows were summed to rule out coincidence.
    """
    block_start, possible = _blocks_ending_in_sums(scores), list[int]()
    for end in range(len(scores), max(len(scores) - _MAX_FOOTER, 1), -1):
        subtotals, at = [], end
        while at in block_start:
            subtotals.append(at - 1)
            at = block_start[at]
        games, footer = np.delete(scores[:end], subtotals), scores[end:]
        if (subtotals or games.sum() in footer) and all(_holds(each, _ANY, games, 0.051) for each in footer):
            found = [*subtotals, *range(end, len(scores))]
            if np.count_nonzero(games) >= _SURE_SUM:
                return found, True
            if np.count_nonzero(games) >= _POSSIBLE_SUM:
                possible = found
    if np.count_nonzero(scores[1:]) >= _SURE_SUM and np.isclose(scores[0], scores[1:].sum(), 1e-9):
        return [0], True
    return possible, False


def _blocks_ending_in_sums(scores: np.ndarray) -> dict[int, int]:
    """Find consecutive blocks of rows, from the top, that each end in a subtotal of their scores.

    Returns a dict from each block's end index (exclusive) to its start index.
    """
    running, nonzero = np.cumsum([0, *scores]).round(6), np.cumsum([0, *(scores != 0)])
    starts, block_start = {0.0: 0}, {}
    for at, wanted in enumerate((running[:-1] - scores).round(6).tolist()):
        if wanted in starts and nonzero[at] - nonzero[starts[wanted]] > 1 and scores[at]:
            block_start[at + 1] = starts[wanted]
            starts.setdefault(running[at + 1], at + 1)
    return block_start


def _last_is_odd_one_out(scores: np.ndarray, keys: np.ndarray) -> bool:
    """Return whether the last row looks like an unlabelled total.

    Its score must be a statistic of the other scores, such as their mean. Also, in some column of `keys`, its
    value must be the only one that appears just once.
    """
    uses = [Counter(column) for column in keys.T.tolist()]
    is_odd = any(list(each.values()).count(1) == each[keys[-1, at]] == 1 for at, each in enumerate(uses))
    return is_odd and _holds(scores[-1], _FRACTIONAL | {"sum", "count"}, scores[:-1], 0.051)
