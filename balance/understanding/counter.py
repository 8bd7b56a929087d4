"""One number that a game keeps, such as its score, and how it changed during test games."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from balance.hosts.text_numbers import numbers_in
from balance.understanding.session import RESET_SHARE
from balance.understanding.trials import Trial
from balance.understanding.words import last_name

_SAMPLED_FRAMES = 20  # of each trial, in which to look for the value on the screen
_SHOWN_SHARE = 0.8  # a value that is on the screen in more than this share of sampled frames is shown
_RARE_SHARE = 0.05  # a count of events changes in less than this share of frames


@dataclass(frozen=True, eq=False)
class Counter:
    """A number that a game keeps: an expression that reads it, and its values, by test game and frame."""

    expression: str
    series: dict[Trial, np.ndarray]

    @property
    def name(self) -> str:
        """The last name in the expression: `score` for `game.player.score`."""
        return last_name(self.expression)

    @cached_property
    def _known(self) -> list[np.ndarray]:
        return [known for values in self.series.values() if len(known := values[~np.isnan(values)])]

    @cached_property
    def steps(self) -> np.ndarray:
        """Every change of the value from one frame to the next."""
        changes = np.concatenate([[], *map(np.diff, self._known)])
        return changes[changes != 0]

    @property
    def rises(self) -> bool:
        """Whether the value ever rose."""
        return bool((self.steps > 0).any())

    @property
    def changes_rarely(self) -> bool:
        """Whether the value changes at events, and not in most frames as a clock does."""
        return len(self.steps) < _RARE_SHARE * sum(map(len, self._known))

    @cached_property
    def first(self) -> float:
        """The lowest value that the number starts with in any test game."""
        return float(min((values[0] for values in self._known), default=np.nan))

    @property
    def only_rises(self) -> bool:
        """Whether the value never falls, except back to its start."""
        for values in self._known:
            falls_part_way = (np.diff(values) < 0) & (
                values[1:] - self.first > RESET_SHARE * (values[:-1] - self.first)
            )
            if falls_part_way.any() or (values < min(self.first, 0)).any():
                return False
        return True

    @property
    def is_a_clock(self) -> bool:
        """Whether the value rises by one each second, once it has begun to."""
        rates = []
        for trial, values in self.series.items():
            if len(rising := np.flatnonzero(np.diff(values) > 0)) > 2:
                first, last = rising[0] + 1, rising[-1] + 1
                rates.append((values[last] - values[first]) / (trial.times[last] - trial.times[first]))
        return bool(rates) and bool(np.allclose(rates, 1, atol=0.06))

    @cached_property
    def is_shown(self) -> bool:
        """Whether the value appears on the screen once it has risen, perhaps rounded or a frame late."""
        shown = []
        for trial, values in self.series.items():
            risen = np.flatnonzero(values > self.first)
            for at in risen[:: max(len(risen) // _SAMPLED_FRAMES, 1)]:
                numbers = [number for string in trial.frames[at].strings for number in numbers_in(string)]
                recent = values[max(at - 1, 0) : at + 1]
                if trial.frames[at].texts:
                    shown.append(any(abs(number - value) < 1 for number in numbers for value in recent))
        return bool(shown) and bool(np.mean(shown) > _SHOWN_SHARE)
