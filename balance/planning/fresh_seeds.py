"""Episodes on seeds that have not been played yet, for searches that go round by round."""

from collections.abc import Sequence

import numpy as np

from balance.caveats import Caveat
from balance.errors import TRY_PLAINLY, RunError
from balance.params import Values, show_all
from balance.planning.plan import Plan
from balance.players import limits
from balance.seeds import MAX_EPISODES, MAX_SEED


class FreshSeeds:
    """Plays a plan's first agent on a new seed for every episode, so that all episodes are independent."""

    def __init__(self, plan: Plan, skip: int = 0, allow_failures: bool = False) -> None:
        """Start after `skip` seeds. Unless `allow_failures`, `play` raises RunError if most episodes fail."""
        self._plan, self._allow_failures = plan, allow_failures
        self._first_seed = plan.request.seed * MAX_EPISODES + skip
        self.episodes = self._failed = 0
        self.members = np.zeros((0, 0), int)  # the panel member who played each of the latest episodes

    def play(self, cells: Sequence[Values], episodes: int) -> np.ndarray:
        """Play `episodes` new episodes at each set of parameter values in `cells`.

        Returns their records, with shape (cells, episodes).
        """
        seeds = self._first_seed + self.episodes + np.arange(len(cells) * episodes).reshape(-1, episodes)
        played = self._plan.play(cells, seeds % (MAX_SEED + 1), store=False)
        self.members = self._plan.setup.agent.turns(seeds % (MAX_SEED + 1))
        failed = np.isnan(played.records["score"])
        self.episodes += failed.size
        self._failed += int(failed.sum())
        # A cell's few episodes may all fail by chance, so the cells of one game are judged together.
        games = [show_all(limits.of_game(cell)) or "Normal" for cell in cells]
        for game in dict.fromkeys(games) if failed.any() and not self._allow_failures else ():
            numbers = np.flatnonzero(np.repeat(np.array(games) == game, episodes))
            if (lost := numbers[failed[numbers]]).size > max(numbers.size / 2, 3):
                raise RunError(
                    f"Most episodes failed at {game}, the first with: {played.errors[int(lost[0])]}. "
                    f"{TRY_PLAINLY} If so, fix that, or leave that value out."
                )
        return played.by_cell

    @property
    def caveats(self) -> list[Caveat]:
        """The warnings from checking the game and agents, plus one on failed episodes if there were any."""
        if not self._failed:
            return list(self._plan.caveats)
        return [*self._plan.caveats, Caveat("episodes_failed", failed=self._failed, episodes=self.episodes)]
