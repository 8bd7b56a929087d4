"""What recorded test games show of a game's code and variables, for working out how the game ends.

Throughout, `number` is the index of a test game, and `at` is the index of one of its frames.
"""

import itertools
import re
from collections import defaultdict

import numpy as np

from balance.understanding.long_trials import LongTrials
from balance.understanding.rules import SECONDS
from balance.understanding.score import OTHER_SIDE, Candidate, last_name
from balance.understanding.trials import Trial, Trials

NEVER = 10**9  # in place of the frame of something that did not happen
MOST_LIVES = 9  # in a count that is not named as one of lives
_OPENING_MS = 300
# Names of variables that turn true at the end.
_FLAG = re.compile(
    r"(is_?|has_?)?(game_?(over|ended|won|lost|finished)(_?(mode|flag|state))?"
    r"|over|lost|won|win_?mode|victory|dead|crashed)",
    re.IGNORECASE,
)
# Names of counts that fall as one game goes on.
_LIVES = re.compile(
    r"li[vf]es|^life$|_life$|heart|health|^hp$|_hp$|attempts|tries|chances|balls_?(left|rem)|ships(_?left)?$",
    re.IGNORECASE,
)
# Names of counts that rise as one game goes on.
_LEVELS = re.compile(
    r"(level|lvl|stage|wave)(_?(n[ou]|idx|index|count).*)?$|miss(es|ed)|strikes", re.IGNORECASE
)


class Evidence:
    """Recorded test games, with their score and the variables named like lives, levels or game over."""

    def __init__(
        self, trials: Trials, long: LongTrials, score: Candidate, blocks_with_keys: list[frozenset[str]]
    ) -> None:
        """Index the recorded test games by which of the game's code blocks ran in each frame.

        `blocks_with_keys` lists the blocks that ran at the start of play while a key was held.
        """
        self.trials, self.long, self.score = trials, long, score
        self.has_score = score.expression != SECONDS
        first = {name: long.series(name)[0][0] for name in long.names if _is_players_variable(long, name)}
        self.lives = [name for name in first if _LIVES.search(last_name(name)) and first[name] > 0]
        self.levels = [n for n in first if _LEVELS.search(last_name(n)) and not n.startswith("len(")]
        self.flags = [name for name in first if _FLAG.fullmatch(last_name(name)) and first[name] == 0]
        self.frames_of = _frames_by_block(long.all)
        # The blocks that run in every frame as play begins, whatever is pressed.
        self.core_blocks = frozenset.intersection(*map(self._opening_blocks, long.all), *blocks_with_keys)

    def has_run(self, block: str) -> bool:
        """Return whether this block of the game's code ran in any test game."""
        return any(self.frames_of[block])

    def times_of(self, block: str) -> list[tuple[int, int]]:
        """Return (test game index, frame index) for each frame in which this block of code ran."""
        return [(number, at) for number, frames in enumerate(self.frames_of[block]) for at in frames]

    def assigns(self, block: str) -> bool:
        """Return whether this block of the game's code assigns to any variable."""
        return self.trials.code.block(block).assigns

    def is_at_first_score(self, number: int, at: int) -> bool:
        """Return whether test game `number` has no more than its starting score in frame `at` or the next."""
        values = self.score.series[number]
        is_higher = self.has_score and values[at : at + 2].min() > max(values[:2].max(), self.score.first)
        return not is_higher

    def has_progressed(self, number: int, at: int) -> bool:
        """Return whether test game `number` has lost a life or gained a level by frame `at`.

        If so, the game has not restarted.
        """

        def change(name: str) -> float:
            values = self.long.series(name)[number]
            return float(values[min(at + 1, len(values) - 1)] - values[0])

        return any(change(name) < 0 for name in self.lives) or any(change(name) > 0 for name in self.levels)

    def _opening_blocks(self, trial: Trial) -> frozenset[str]:
        """Return the code blocks that run in every frame at the start of a test game's play."""
        first, size = trial.frames[1], self.trials.size_of
        opening = (frame.blocks for frame in trial.frames[1:] if frame.now <= first.now + _OPENING_MS)
        half = size(first.blocks) / 2
        until_lost = itertools.takewhile(lambda hits: size(first.blocks & hits) > half, opening)
        return first.blocks.intersection(*until_lost)


def _is_players_variable(long: LongTrials, name: str) -> bool:
    """Return whether a variable may describe the player. Constants, list items and enemies' values do not."""
    if re.search(r"\[\d\]", name) or OTHER_SIDE.search(name):
        return False
    return not last_name(name).isupper() or any(np.ptp(values) > 0 for values in long.series(name))


def _frames_by_block(trials: list[Trial]) -> dict[str, list[list[int]]]:
    """Map each block of the game's code to the frames in which it ran, as one unsorted list per test game."""
    frames_of: dict[str, list[list[int]]] = defaultdict(lambda: [[] for _ in trials])
    for number, trial in enumerate(trials):
        by_hits = defaultdict(list)
        for at, frame in enumerate(trial.frames):
            by_hits[frame.blocks].append(at)
        for hits, frames in by_hits.items():
            for block in hits:
                frames_of[block][number] += frames
    return frames_of
