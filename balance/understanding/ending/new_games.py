"""Finding the code that begins a new game: statements that zero the score, or else reset many variables."""

import re

import numpy as np

from balance.understanding.ending.evidence import MOST_LIVES, Evidence
from balance.understanding.inputs import holding
from balance.understanding.score import last_name

# Names of counts that last from one game to the next.
_ACROSS_GAMES = re.compile(
    r"death|attempt|tries|games|round|run|gen|best|high|hi(?![a-z])|top|record", re.IGNORECASE
)
_MOST_SETUP_SHARE = 1 / 8  # of all frames
_LEAST_SETUP_RUNS, _LEAST_RESET_VARIABLES = 2, 2
_RESET_PER_KEPT = 1.5  # a new game resets at least this many variables for each that it leaves
_OPENING_ROWS = 4  # which give the range of a variable's first values
_TALLY_REST_FRAMES = 3  # a tally stands still this long before it rises, unlike a clock


def zeroing_blocks(evidence: Evidence) -> list[str]:
    """Return the code blocks that seem to start a new game, because they set the score to 0."""
    trials, score = evidence.trials, evidence.score.expression
    if not evidence.has_score or score.startswith("number("):
        return []
    in_source = trials.play(holding(), inspect=lambda run: trials.code.zeroing_blocks(run, score)).inspected
    return [
        block
        for block in in_source or ()
        if block not in evidence.core_blocks
        and all(evidence.is_at_first_score(number, at) for number, at in evidence.times_of(block))
    ]


def setup_blocks(evidence: Evidence) -> list[str]:
    """Return the code blocks that always reset the game to its starting state, earliest first."""
    resets, first_frames = _Resets(evidence), {}
    for block in evidence.frames_of:
        times = evidence.times_of(block)
        if not _LEAST_SETUP_RUNS <= len(times) <= _MOST_SETUP_SHARE * evidence.long.frame_count:
            continue
        first = min(at for _, at in times)
        if first > 1 and evidence.assigns(block) and resets.happen_at(times):
            first_frames[block] = first
    return sorted(first_frames, key=lambda block: (first_frames[block], block))


class _Resets:
    """Detects the frames in which variables jump back to their first values."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, tables = evidence, evidence.long.tables
        firsts = np.concatenate([table[:_OPENING_ROWS] for table in tables])
        with np.errstate(invalid="ignore"):
            self._low, self._high = firsts.min(axis=0), firsts.max(axis=0)
            self._starts_alike = np.ptp([table[0] for table in tables], axis=0) == 0
            # Unlike a clock or a best score.
            self._ever_falls = [(np.diff(table, axis=0) < 0).any(axis=0) for table in tables]
        words = map(last_name, evidence.long.names)
        self._is_of_one_game = np.array([not _ACROSS_GAMES.search(word) for word in words], bool)

    def happen_at(self, times: list[tuple[int, int]]) -> bool:
        counts = []
        for number, at in times:
            if (count := self._reset_count(number, at)) is None:
                return False
            counts.append(count)
        return bool(np.median(counts) >= _LEAST_RESET_VARIABLES)

    def _reset_count(self, number: int, at: int) -> int | None:
        """Count the variables that return to their starting values in frame `at` of test game `number`.

        Returns None if the game as a whole is not back in its starting state.
        """
        evidence, table = self._evidence, self._evidence.long.tables[number]
        if not evidence.is_at_first_score(number, at) or evidence.has_progressed(number, at):
            return None
        if self._counts_a_loss(table, at):
            return None
        before, after = table[at], table[at + 1]
        was_as_at_first = (before >= self._low) & (before <= self._high)
        is_as_at_first = (after >= self._low) & (after <= self._high)
        reset = self._starts_alike & ~was_as_at_first & is_as_at_first
        kept = self._starts_alike & ~is_as_at_first & self._ever_falls[number] & ~np.isnan(after)
        return int(reset.sum()) if reset.sum() >= _RESET_PER_KEPT * kept.sum() else None

    def _counts_a_loss(self, table: np.ndarray, at: int) -> bool:
        """Whether in frame `at` a variable like lives fell by one, or a variable like misses rose by one."""
        earlier, before, after = table[max(at - _TALLY_REST_FRAMES, 0)], table[at], table[at + 1]
        first, is_steady = self._low, self._low == self._high
        is_lives = is_steady & (first >= 2) & (first <= MOST_LIVES) & (after == before - 1)
        is_tally = is_steady & (first == 0) & (after == before + 1) & (before == earlier)
        return bool(is_lives.any() or (is_tally & self._is_of_one_game).any())
