"""Finding the rows of a playtest table that are totals, means or other statistics, rather than games.

A label alone is no proof, since a tester may be called Max. Nor is a number alone, since one game may happen
to score the average. So labels and blank cells only make rows suspect, and arithmetic decides. Rows are
totals if they form a series: one statistic for every group of games, such as each tester's or the whole
table. A row that looks like any other is taken for a total only if it is a sum.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from balance.sheets import total_labels
from balance.sheets.text import tester_key, words
from balance.sheets.total_labels import Label

_STATISTICS: dict[str, Callable[[np.ndarray], list]] = {
    "sum": lambda scores: [scores.sum()],
    "mean": lambda scores: [scores.mean()],
    "median": lambda scores: [np.median(scores)],
    "count": lambda scores: [len(scores)],
    "min": lambda scores: [scores.min()],
    "max": lambda scores: [scores.max()],
    "spread": lambda scores: [scores.var(ddof=n) ** p for n in (0, 1)[: len(scores)] for p in (1, 0.5)],
}
_ANY, _FRACTIONAL = frozenset(_STATISTICS), frozenset({"mean", "median", "spread"})
_MAX_FOOTER, _MAX_CHECKED = 8, 50  # rows
# Numbers of scores above zero. By chance, a game often scores the sum of two others, and seldom that of five.
_SURE_SUM, _POSSIBLE_SUM = 5, 3
# The probabilities of a coincidence below which a series is left out, or else puts the result in doubt.
_SURE_CHANCE, _POSSIBLE_CHANCE = 0.0001, 0.02

Rows = Sequence[list[str]]
# The caveat that names a row: left out; counted, with no verdict given; or counted as a likely coincidence.
Verdict = Literal["total_rows", "possible_totals", "taken_as_games"]


class _Mark(NamedTuple):
    """A reason to suspect a row of being a total, such as its label. Rows sharing one are judged as a set."""

    # A "name" is blank or may be a tester's. A "note" is a label in a spare column, or beside a name.
    cause: Literal["name", "note", "fraction", "no value", "clear label"]
    label: Label | None = None

    @property
    def is_weak(self) -> bool:
        """Whether this reason for suspicion often applies to rows of real games too."""
        return self.cause in ("name", "note", "fraction")

    @property
    def statistics(self) -> frozenset[str]:
        """The statistics, such as `sum` or `mean`, that a row suspected for this reason may hold."""
        if self.label and "any" not in self.label.statistics:
            return self.label.statistics
        return _FRACTIONAL if self.cause == "fraction" else _ANY


def find(
    rows: Rows, scores: np.ndarray, names: list[int], numbers: list[int], certain: list[bool]
) -> dict[int, Verdict]:
    """Return a verdict on each row that is a total or may be one, by the row's index.

    `scores` is NaN for a row with no score. `names` and `numbers` are the indexes of the columns that say who
    played and at which parameter values. A row that is `certain` is never a total.
    """
    if all(certain):
        return {}
    key_of = cache(lambda cell: hash(tester_key(cell)))
    keys = np.array([[key_of(row[at]) for at in (*names, *numbers)] for row in rows], int)
    marks, verdicts = _marks(rows, scores, names, numbers, certain)
    table = _Table(scores, keys, marks, verdicts)
    table.judge_all()
    left = np.flatnonzero(table.is_game)
    if len(left) > _POSSIBLE_SUM and not certain[left[-1]]:
        sums, is_sure = _unmarked_sums(scores[left])
        verdicts |= dict.fromkeys(left[sums].tolist(), "total_rows" if is_sure else "possible_totals")
        if not sums and _last_is_odd_one_out(scores[left], keys[left]):
            verdicts[int(left[-1])] = "possible_totals"
    return verdicts


def _marks(
    rows: Rows, scores: np.ndarray, names: list[int], numbers: list[int], certain: list[bool]
) -> tuple[dict[_Mark, list[int]], dict[int, Verdict]]:
    """Group the rows that may be totals by the main reason for suspicion, such as a label or a blank cell.

    Also returns verdicts on the rows that are plainly totals, with no need to check their arithmetic.
    """
    keys, label = [*names, *numbers], cache(total_labels.label)
    plain = [row for row in rows if not any(found and found.is_clear for found in map(label, row))]
    cells = {row[at] for row in plain for at in keys}
    known = frozenset(words(" ".join(cell for cell in cells if not label(cell) or cell.isalpha())))

    def is_filled(row: list[str], at: int) -> bool:
        found = label(row[at]) if at in numbers else None
        return any(map(str.isalnum, row[at])) and not (found and found.is_whole)

    # A column that is seldom filled, such as with a name on each block's first row, says nothing by a blank.
    usual = [at for at in keys if 3 * sum(is_filled(row, at) for row in plain) > len(plain)]
    is_fraction = _stray_fractions(scores)
    marks, verdicts = defaultdict(list), dict[int, Verdict]()
    for index in np.flatnonzero(np.logical_not(certain)).tolist():
        row = rows[index]
        blanks = {at for at in usual if not is_filled(row, at)}
        lacks_value, found = not blanks.isdisjoint(numbers), []
        for at, cell in enumerate(row):
            if not (text := label(cell) and label(cell, known)):
                continue
            is_name = at in (0, *names) and at not in numbers
            if (text.is_whole and at in numbers) or (text.is_clear and (is_name or lacks_value)):
                found.append(_Mark("clear label", text))
            elif is_name and not (text.is_whole and len(words(cell)) > 1):
                found.append(_Mark("name", text))
            elif text.is_whole:
                found.append(_Mark("note", text))
        mark = min(found, key=lambda each: (each.cause != "clear label", each.cause == "name"), default=None)
        is_clear = mark is not None and mark.cause == "clear label"
        if mark and blanks and (is_clear or np.isnan(scores[index])):
            verdicts[index] = "total_rows"
        elif lacks_value:
            marks[_Mark("no value")].append(index)
        elif mark or blanks or is_fraction[index]:
            marks[mark or _Mark("name" if blanks else "fraction")].append(index)
    return marks, verdicts


def _stray_fractions(scores: np.ndarray) -> np.ndarray:
    """Return whether each score is a fraction in a table of mostly whole numbers."""
    is_fraction = scores % 1 > 0
    return is_fraction & (2 * is_fraction.sum() < len(scores))


class _Table:
    """Checks by arithmetic which of the suspected rows in `marks` are totals, and fills in `verdicts`."""

    def __init__(
        self,
        scores: np.ndarray,
        keys: np.ndarray,
        marks: dict[_Mark, list[int]],
        verdicts: dict[int, Verdict],
    ) -> None:
        self._scores, self._marks, self._verdicts = scores, marks, verdicts
        self._is_marked = np.isin(np.arange(len(scores)), [*verdicts, *itertools.chain(*marks.values())])
        self.is_game = np.isfinite(scores) & ~self._is_marked
        self._is_fraction = _stray_fractions(scores)
        self._ends_run = np.append((keys[1:] != keys[:-1]).any(axis=1), True)
        self._unmarked_above = np.cumsum(~self._is_marked)
        self._last_unmarked = np.flatnonzero(~self._is_marked).max(initial=-1)
        # Games may be summed up all together, by any one key column, by all of them, or by all but the first.
        # A sum of the keys' hashes with random weights stands for their combination.
        mixed = np.random.default_rng(0).integers(2**62, size=keys.shape[1]) * keys
        groupings = (mixed[:, :0].sum(axis=1), *keys.T, mixed.sum(axis=1), mixed[:, 1:].sum(axis=1))
        firsts = (np.unique(each, return_index=True, return_inverse=True) for each in groupings if marks)
        distinct = {(ids := first[inverse]).tobytes(): ids for _, first, inverse in firsts}
        self._groupings = [(ids, np.argsort(ids, kind="stable")) for ids in distinct.values()]

    def judge_all(self) -> None:
        """Give verdicts on all suspected rows, top down, since totals include the games above them."""
        marks = sorted(self._marks, key=lambda mark: self._marks[mark][-1])
        weak = [mark for mark in marks if mark.is_weak]
        # A first guess: a row is a game if the next has the same tester and values, and no label in a note.
        is_followed = ~self._ends_run & np.isfinite(self._scores)
        is_followed[[at - 1 for mark in weak if mark.cause == "note" for at in self._marks[mark]]] = False
        for mark in weak:
            self.is_game[self._marks[mark]] = is_followed[self._marks[mark]]
        # Each verdict changes which rows are games, so the weak marks are judged twice.
        for mark in (*weak, *weak, *(mark for mark in marks if not mark.is_weak)):
            for at in self._marks[mark]:
                self._verdicts.pop(at, None)
            self._verdicts |= self._judge(mark, np.array(self._marks[mark]))
            for at in self._marks[mark]:
                self.is_game[at] = self._verdicts.get(at) != "total_rows" and not np.isnan(self._scores[at])

    def _judge(self, mark: _Mark, rows: np.ndarray) -> dict[int, Verdict]:
        """Return verdicts on those of `rows`, all suspected for the reason `mark`, that may be totals."""

        def games(without: np.ndarray) -> Iterator[np.ndarray]:
            is_game = self.is_game.copy()
            is_game[rows], is_game[without] = np.isfinite(self._scores[rows]), False
            yield is_game
            if unsure := [at for at in self._verdicts if is_game[at]]:  # these may have been totals after all
                yield is_game & ~np.isin(np.arange(len(is_game)), unsure)

        def every(some: np.ndarray, verdict: Verdict) -> dict[int, Verdict]:
            return dict.fromkeys(some.tolist(), verdict)

        proposals = dict.fromkeys(map(tuple, self._proposals(mark, rows))) if mark.is_weak else {}
        series = [
            (self._chance(mark, some, is_game), some, is_game)
            for some in map(np.array, filter(None, proposals))
            for is_game in games(some)
            if self._is_series(mark, some, is_game)
        ]
        if series:
            return self._weigh(mark, *min(series, key=lambda each: each[0]))
        checked = rows[:_MAX_CHECKED]
        holds = np.any([self._hold_any(mark, checked, is_game) for is_game in games(rows)], axis=0)
        if mark.cause == "clear label":
            played = np.flatnonzero(next(games(rows)))
            if len(played):
                is_alone = len(rows) == 1 and not played[0] < rows[0] < played[-1]
                is_sure = is_alone or (holds | np.isnan(self._scores[checked])).mean() > 0.5
            else:  # there is no arithmetic to go by
                is_sure = len(rows) == 1 or len(rows) < len(self._scores) / 3
            return every(rows, "total_rows" if is_sure else "possible_totals")
        if mark.cause in ("fraction", "no value") and holds.all():
            return every(rows, "total_rows")
        if mark.cause == "note" and mark.statistics == {"sum"} and 2 * len(rows) <= len(self._scores):
            return every(rows, "possible_totals")
        # Subtotals may be incomplete or out of date. One such row among the games is only a coincidence.
        if holds.mean() > 0.75 and (len(rows) > 1 or rows[0] > self._last_unmarked):
            return every(rows, "taken_as_games")
        return {}

    def _proposals(self, mark: _Mark, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield subsets of the suspected `rows` that may be the totals, since the rest may be real games.

        The subsets are: all the rows; those where subtotals would stand, with any footer; and the table's
        last few.
        """
        yield rows
        if mark.label and not mark.label.is_whole:
            return
        last = rows[rows > self._last_unmarked][-_MAX_CHECKED:]
        is_subtotal = self._ends_run[rows] | (self._ends_run[rows - 1] & ~self._is_marked[rows - 1])
        for start in range(max(len(last) - _MAX_FOOTER, 0), len(last) + 1):
            yield np.union1d(rows[is_subtotal], last[start:])
        yield from (last[start:] for start in range(len(last)))

    def _groups(self, rows: np.ndarray, is_game: np.ndarray, most: int) -> Iterator[list[np.ndarray]]:
        """Yield the groupings of the games' rows (`is_game`) that a sheet's subtotals might sum up.

        Rows are grouped by equal values in some columns, or by cutting the table at each suspected total in
        `rows`. A grouping with more than `most` groups is skipped.
        """
        every = np.arange(len(is_game))
        for ids, order in (*self._groupings, (np.searchsorted(rows, every), every)):
            games = order[is_game[order]]
            if len(games) and len(cuts := np.flatnonzero(np.diff(ids[games])) + 1) < most:
                yield sorted(np.split(games, cuts), key=lambda group: group[0])

    def _matcher(self, mark: _Mark, rows: np.ndarray) -> Callable[[np.ndarray, str], np.ndarray]:
        """Return a function that says which of the `rows` hold a statistic of a group of games.

        If `mark` is only weak evidence, a row must also be right beneath that group, or at the bottom of the
        table.
        """
        values = self._scores[rows]
        # A sheet shows a mean rounded, and under a label it may be rounded to a whole number.
        rounding = np.where(values % 1 > 0, 0.0051, 0.51 * (mark.cause == "clear label"))
        rounding[(values % 1 > 0) & (values.round(1) == values)] = 0.051

        def matches(group: np.ndarray, statistic: str) -> np.ndarray:
            tolerance = 1e-9 * abs(values) + (rounding if statistic in _FRACTIONAL else 0)
            wanted = np.array(_STATISTICS[statistic](self._scores[group]))
            holds = (abs(values - wanted[:, None]) <= tolerance).any(axis=0)
            if mark.cause == "clear label":
                return holds
            if not mark.is_weak:  # a pivot table puts totals above their games
                return holds & ((rows > group[-1]) | (rows < group[0]))
            is_next = self._unmarked_above[rows] == self._unmarked_above[group[-1]]
            return holds & (rows > group[-1]) & (is_next | (rows > self._last_unmarked))

        return matches

    def _is_series(self, mark: _Mark, rows: np.ndarray, is_game: np.ndarray) -> bool:
        """Return whether the rows are a subtotal for every group of games, grand totals, or both in turn."""
        if len(games := np.flatnonzero(is_game)) < 2:
            return False
        matches = self._matcher(mark, rows)
        is_grand = np.array([matches(games, statistic) for statistic in mark.statistics])

        def are_grand_from(start: int) -> bool:
            held = is_grand[:, start:]  # each row needs a statistic of its own
            return bool(held.any(axis=0).all() and held.any(axis=1).sum() >= len(rows) - start)

        def are_subtotals(groups: list[np.ndarray], statistic: str) -> bool:
            each = (matches(group, statistic)[: len(groups)] for group in groups)
            if len(held := np.array(list(itertools.takewhile(np.any, each)))) < len(groups):
                return False
            # With no label to name the statistic, too many rows would match in some order or other.
            return bool((held.any(axis=0) if mark.label else held.diagonal()).all())

        return are_grand_from(0) or any(
            are_subtotals(groups, statistic)
            for groups in self._groups(rows, is_game, len(rows))
            if len(groups) > 1 and are_grand_from(len(groups))
            for statistic in mark.statistics
        )

    def _hold_any(self, mark: _Mark, rows: np.ndarray, is_game: np.ndarray) -> np.ndarray:
        """Return whether each row holds a statistic of some group of games."""
        matches, holds = self._matcher(mark, rows), np.zeros(len(rows), bool)
        most = _MAX_CHECKED + 1 if mark.is_weak else len(is_game)  # of many groups, one matches any game
        for group in itertools.chain.from_iterable(self._groups(rows, is_game, most)):
            for statistic in mark.statistics:
                holds |= matches(group, statistic)
            if holds.all():
                break
        return holds

    def _chance(self, mark: _Mark, rows: np.ndarray, is_game: np.ndarray) -> float:
        """Estimate the probability that real games would have had the scores in `rows` by coincidence."""
        counts, total = Counter(self._scores[is_game].tolist()), is_game.sum() + 1
        shares = [(counts[score] + 1) / total for score in self._scores[rows].tolist()]
        return len(mark.statistics) * float(np.prod(shares))

    def _weigh(self, mark: _Mark, chance: float, rows: np.ndarray, is_game: np.ndarray) -> dict[int, Verdict]:
        """Return verdicts on `rows` that add up as totals, given the `chance` that this is a coincidence."""
        stands_out = mark.label or not np.isin(self._scores[rows], self._scores[is_game]).all()
        if chance < _SURE_CHANCE or (stands_out and len(rows) == len(self._marks[mark])):
            return dict.fromkeys(rows.tolist(), "total_rows")
        unsure: Verdict = "possible_totals" if chance < _POSSIBLE_CHANCE else "taken_as_games"
        verdicts, footer = dict[int, Verdict](), np.flatnonzero(is_game)[-1] + 1
        for at in rows.tolist():
            is_beneath_total = at > footer and verdicts.get(at - 1) != unsure
            verdicts[at] = "total_rows" if is_beneath_total or self._is_fraction[at] else unsure
        return verdicts


def _holds(value: float, statistics: Set[str], scores: np.ndarray) -> bool:
    """Return whether `value` is one of these statistics of the `scores`, to one decimal."""
    wanted = [each for name in statistics for each in _STATISTICS[name](scores)]
    return bool(np.isclose(value, wanted, 1e-9, 0.051).any())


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
        if (subtotals or games.sum() in footer) and all(_holds(each, _ANY, games) for each in footer):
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
    return is_odd and _holds(scores[-1], _FRACTIONAL | {"sum", "count"}, scores[:-1])
