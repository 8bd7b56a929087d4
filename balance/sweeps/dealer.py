"""Episodes on seeds that have not been played yet, for searches that go round by round."""

from collections.abc import Sequence

import numpy as np

from balance.errors import RunError
from balance.params import Values, show_all
from balance.players import limits
from balance.seeds import MAX_EPISODES, MAX_SEED
from balance.sweeps.runner import Runner
from balance.sweeps.stage import Stage


class Dealer:
    """Plays with a stage's first agent. No two episodes share a seed, so their luck is independent."""

    def __init__(self, stage: Stage, runner: Runner, skip: int = 0, patient: bool = False) -> None:
        """`skip` seeds are taken as used. Unless `patient`, a cell that mostly fails ends the run."""
        self._stage, self._runner, self._patient = stage, runner, patient
        self._next_seed = stage.spec.seed * MAX_EPISODES + skip
        self.episodes = self.failed = 0

    def play(self, cells: Sequence[Values], episodes: int) -> np.ndarray:
        """Records by cell and episode."""
        count, stage = len(cells) * episodes, self._stage
        seeds = (self._next_seed + np.arange(count).reshape(-1, episodes)) % (MAX_SEED + 1)
        series = self._runner.records(stage.setups[0], stage.path, cells, seeds)
        failed = np.isnan(series.by_cell["score"])
        self._next_seed += count
        self.episodes += count
        self.failed += int(failed.sum())
        # A cell's few episodes may all fail by chance, so the cells of one game are judged together.
        games = [show_all(limits.of_game(cell)) or "Normal" for cell in cells]
        for game in dict.fromkeys(games) if failed.any() and not self._patient else ():
            own = np.flatnonzero(np.repeat(np.array(games) == game, episodes))
            if (lost := own[failed.ravel()[own]]).size > max(own.size / 2, 3):
                raise RunError(
                    f"Most episodes failed at {game}, the first with: {series.errors[int(lost[0])]}. "
                    "Fix the game, or leave that value out."
                )
        return series.by_cell

    @property
    def warnings(self) -> list[str]:
        text = (
            f"{self.failed:,} of {self.episodes:,} episodes failed and are left out, which shifts the "
            "answer if long games fail more often than short ones. A sweep shows why."
        )
        return [text] if self.failed else []
