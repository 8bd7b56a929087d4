"""Stretches of a test game's frames, such as those in which play seems to have halted."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from balance.understanding.trials import Trial

Sign = Callable[[Trial], np.ndarray]  # says for each frame of a trial whether play seems to have stopped


class Span(NamedTuple):
    """A stretch of a trial's frames."""

    trial: Trial
    first: int
    after: int  # the index just past its last frame

    @property
    def seconds(self) -> float:
        """The span's length in the game's time."""
        return self.trial.times[min(self.after, len(self.trial.times) - 1)] - self.trial.times[self.first]


def spans_where(trial: Trial, holds: np.ndarray) -> Iterator[Span]:
    """Return each unbroken stretch of a trial's frames in which `holds` is true."""
    edges = np.flatnonzero(np.diff(holds.astype(np.int8), prepend=0, append=0)).tolist()
    return (Span(trial, first, after) for first, after in zip(edges[::2], edges[1::2], strict=True))


def span_from(trial: Trial, sign: Sign, at: int) -> Span:
    """Return the stretch of frames from `at` up to the first one for which `sign` is false."""
    gone = np.flatnonzero(~sign(trial)[at:])
    return Span(trial, min(at, len(trial.frames) - 1), at + int(gone[0]) if len(gone) else len(trial.frames))
