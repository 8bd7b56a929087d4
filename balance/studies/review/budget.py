"""How many episodes each part of a review gets."""

from dataclasses import dataclass
from typing import NamedTuple

from balance.planning.plan import Plan

_USUAL_EPISODES = 100
_LEVELS = (_USUAL_EPISODES, 70, 50, 35, 25, 18, 12)
_CORE_SECONDS = 280  # that a slow game's review keeps within, if it can
_FEWEST_OF_OTHERS, _FEWEST_LEVELS = 4, 10
_FREE_STEPS = 800  # that the other players' episodes may take together, if there is time for the usual number
_MAIN_CELLS = 45  # about how many cells the main player plays, until a pilot tells


class Lengths(NamedTuple):
    """Mean episode lengths in steps, from a short pilot run, used to estimate how long a review will take."""

    main: float
    others: float  # the sum over all other players
    values: int  # how many values of the parameter are played
    baselines: float = 0.0  # the sum over those who play only the profile, such as the scripted player


@dataclass(frozen=True)
class Budget:
    """How many episodes a review plays per parameter value: for the player it focuses on, and for others."""

    episodes: int
    of_others: int
    is_fast: bool

    @classmethod
    def of(cls, plan: Plan, episodes: int | None, lengths: Lengths) -> "Budget":
        """Return a budget of `episodes` per value or, if None, the largest that plays in a few minutes."""
        is_fast = plan.path == "compiled"
        for count in [episodes] if episodes else _LEVELS:
            # In a slow game, the other players together may cost as much as the main one.
            allowed = max(lengths.main, _FREE_STEPS) if count >= _USUAL_EPISODES else lengths.main
            share = 1.0 if is_fast else allowed / max(lengths.others + lengths.baselines, 1)
            budget = cls(count, min(max(round(share * count), _FEWEST_OF_OTHERS), count), is_fast)
            if is_fast or budget.steps(lengths) * plan.evaluator.step_seconds <= _CORE_SECONDS:
                break
        return budget

    @property
    def is_thin(self) -> bool:
        """Whether players other than the review's main one get too few episodes for detailed analysis."""
        return self.of_others < _FEWEST_LEVELS

    @property
    def levels(self) -> int:
        """The number of seeds to play repeatedly, to measure how much of the score depends on the seed."""
        return max(self.of_others, _FEWEST_LEVELS)

    @property
    def to_locate(self) -> int:
        """The number of episodes played at each candidate, when searching for a value to recommend."""
        return min(self.episodes * (2 if self.is_fast else 1), 1000)

    @property
    def to_confirm(self) -> int:
        """The number of episodes that confirm a recommended value."""
        return min(max(self.episodes * (6 if self.is_fast else 4), 48), 3000)

    @property
    def what_if_cells(self) -> int:
        """How many parameter combinations are sampled to fit the forecasts behind the report's sliders.

        The corners of the sliders' ranges are played in addition.
        """
        return 64 if self.is_fast else 16

    def what_if_episodes(self, is_main: bool) -> int:
        """Return a player's episodes per parameter combination sampled for the report's what-if sliders."""
        return max(self.episodes // 4, 4) if is_main else max(self.of_others // 5, 1)

    def what_if_steps(self, lengths: Lengths) -> float:
        """Estimate the game steps needed to fit the forecasts behind the report's what-if sliders."""
        episodes = self.what_if_episodes(True) * lengths.main + self.what_if_episodes(False) * lengths.others
        return (self.what_if_cells + 8) * episodes

    def advice_steps(self, lengths: Lengths) -> float:
        """Estimate the game steps needed to find and confirm values for Easy, Normal and Hard."""
        return 3 * (2 * self.to_locate + self.to_confirm) * lengths.main

    def steps(self, lengths: Lengths) -> float:
        """Estimate the game steps that a review plays under this budget, apart from sensitivity analysis."""
        cells = lengths.values + (0 if self.is_thin else 7)
        others = lengths.others * cells + lengths.baselines * lengths.values
        profiles = self.episodes * lengths.main * (lengths.values + 7) + self.of_others * others
        return profiles + self.what_if_steps(lengths) + self.advice_steps(lengths)


def effort_for(plan: Plan, episodes: int | None, steps: float) -> float:
    """Return the fraction, at most 1, of the usual number of episodes that this review should play.

    It follows from `episodes` if the user gave that, and else from the time an episode of `steps` steps
    takes.
    """
    if episodes is None and plan.path != "compiled":
        seconds = _MAIN_CELLS * steps * plan.evaluator.step_seconds
        episodes = next((count for count in _LEVELS if count * seconds <= _CORE_SECONDS), _LEVELS[-1])
    return min((episodes or _USUAL_EPISODES) / _USUAL_EPISODES, 1)
