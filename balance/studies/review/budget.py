"""How many episodes each part of a review gets."""

from dataclasses import dataclass
from typing import NamedTuple

USUAL_EPISODES = 100
_LEVELS = (USUAL_EPISODES, 70, 50, 35, 25, 18, 12)
_CORE_SECONDS = 280  # that a slow game's review keeps within, if it can
_FEWEST_OF_OTHERS, _FEWEST_LEVELS = 4, 10
_FREE_STEPS = 800  # for an episode of each of the others; where time is ample, so few are not rationed
_MAIN_CELLS = 45  # played for each of the main player's episodes, about, until a pilot tells


class Lengths(NamedTuple):
    """Mean steps of an episode, from a pilot along the followed parameter."""

    main: float
    others: float  # the sum over all other players
    values: int
    second_opinions: float = 0.0  # and over those who play only the profile, such as a bot


@dataclass(frozen=True)
class Budget:
    """Episodes at each value: for the main player, and for each of the others."""

    episodes: int
    of_others: int
    is_fast: bool

    @classmethod
    def of(cls, episodes: int, lengths: Lengths, is_fast: bool) -> "Budget":
        """Return a budget in which, in a slow game, the others together cost no more than the main one."""
        allowed = max(lengths.main, _FREE_STEPS * (episodes >= USUAL_EPISODES))
        share = 1.0 if is_fast else allowed / max(lengths.others + lengths.second_opinions, 1)
        return cls(episodes, min(max(round(share * episodes), _FEWEST_OF_OTHERS), episodes), is_fast)

    @classmethod
    def affordable(cls, lengths: Lengths, step_seconds: float, is_fast: bool) -> "Budget":
        """Return the largest budget that takes a few minutes, where a step takes that long to compute."""
        budgets = [cls.of(episodes, lengths, is_fast) for episodes in _LEVELS]
        fits = (each for each in budgets if is_fast or each.steps(lengths) * step_seconds <= _CORE_SECONDS)
        return next(fits, budgets[-1])

    @property
    def is_thin(self) -> bool:
        """Whether the other players have too few episodes for anything but their profiles."""
        return self.of_others < _FEWEST_LEVELS

    @property
    def levels(self) -> int:
        """Seeds that are attempted several times."""
        return max(self.of_others, _FEWEST_LEVELS)

    @property
    def to_locate(self) -> int:
        """Episodes at each guess of a value to recommend."""
        return min(self.episodes * (2 if self.is_fast else 1), 1000)

    @property
    def to_confirm(self) -> int:
        """Episodes at a value that is recommended."""
        return min(max(self.episodes * (6 if self.is_fast else 4), 48), 3000)

    @property
    def what_if_cells(self) -> int:
        """Beside the corners."""
        return 64 if self.is_fast else 16

    def what_if_episodes(self, is_main: bool) -> int:
        """Return a player's episodes at each of those."""
        return max(self.episodes // 4, 4) if is_main else max(self.of_others // 5, 1)

    def profile_steps(self, lengths: Lengths) -> float:
        """Return about how many steps the profiles, presets and attempts take."""
        cells = lengths.values + (0 if self.is_thin else 7)
        others = lengths.others * cells + lengths.second_opinions * lengths.values
        return self.episodes * lengths.main * (lengths.values + 7) + self.of_others * others

    def what_if_steps(self, lengths: Lengths) -> float:
        """Return about how many the what-if cells take."""
        episodes = self.what_if_episodes(True) * lengths.main + self.what_if_episodes(False) * lengths.others
        return (self.what_if_cells + 8) * episodes

    def advice_steps(self, lengths: Lengths) -> float:
        """Return about how many three recommendations take."""
        return 3 * (2 * self.to_locate + self.to_confirm) * lengths.main

    def steps(self, lengths: Lengths) -> float:
        """Return about how many all three take."""
        return self.profile_steps(lengths) + self.what_if_steps(lengths) + self.advice_steps(lengths)


def first_guess(episode_seconds: float) -> int:
    """Return the episodes that can be afforded, judging by the main player's on Normal alone."""
    return next(
        (each for each in _LEVELS if each * _MAIN_CELLS * episode_seconds <= _CORE_SECONDS), _LEVELS[-1]
    )
