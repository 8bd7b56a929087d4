"""One progress bar for all the rounds of a review."""

import math

from balance import progress
from balance.evaluation.evaluator import Evaluator

_LAST_SECONDS = 8  # for the replays and the page
_RAY_SECONDS = 10


class OverallProgress(progress.Relay):
    """One progress bar for a whole review, which replaces the separate bar of each batch of episodes."""

    def __init__(self, evaluator: Evaluator, counts_seconds: bool = False) -> None:
        """Measure progress in game steps or, with `counts_seconds`, in seconds of play on one core."""
        super().__init__(progress.listener())
        self._evaluator, self._counts_seconds = evaluator, counts_seconds
        self._done = self._done_before = 0.0
        self._work_before = self._expected = 0.0

    @property
    def _work(self) -> float:
        return self._evaluator.play_seconds if self._counts_seconds else self._evaluator.steps

    def _core_seconds(self, work: float) -> float:
        return work if self._counts_seconds else work * self._evaluator.step_seconds

    def expect(self, work: float) -> None:
        """Update the estimate of the work left, in steps or seconds. The bar never moves backwards."""
        self._done_before, self._work_before, self._expected = self._done, self._work, max(work, 1)
        self._evaluator.expected_seconds = self._core_seconds(work)

    def announce(self, work: float, fine_tune: bool = False) -> None:
        """Set the first estimate of the work, in steps or seconds, and print how long it will take."""
        self.expect(work)
        wall = self._seconds_for(self._expected) + _RAY_SECONDS
        minutes = max(round(wall / 60), 2)
        length = f"{10 * math.ceil(wall / 10)} seconds" if wall <= 80 else f"{minutes} minutes"
        self.say(f"The review will take about {length}.{' Fine-tuning adds to that.' if fine_tune else ''}")

    def _seconds_for(self, work: float) -> float:
        return self._core_seconds(work) / self._evaluator.most_workers + _LAST_SECONDS

    def update(self, task: str, done: int, total: int, seconds_left: float | None, note: str = "") -> None:
        if task != self._evaluator.task:  # a training
            super().update(task, done, total, seconds_left, note)
        elif self._expected:
            played = self._work - self._work_before
            # Where the estimate was too low, the round under way says more.
            left = max(self._expected - played, 0.1 * self._expected * (1 - done / max(total, 1)), 1)
            share = self._done_before + (0.97 - self._done_before) * played / (played + left)
            self._done = max(self._done, share)
            super().update(task, int(100 * self._done), 100, self._seconds_for(left), progress.PERCENT)

    def finish(self) -> None:
        """Show the review as complete."""
        super().update(self._evaluator.task, 100, 100, None, progress.PERCENT)
