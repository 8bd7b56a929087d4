"""Recording whole games of idle and of random play, with the game's variables in every frame."""

import math
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from balance.hosts import keys
from balance.understanding.inputs import Inputs, at_random, holding
from balance.understanding.rules import outcomes
from balance.understanding.trials import LEAST_FRAMES, NOT_KEPT, Trial, Trials

STILL_MS, _AFTER_GAME_OVER_MS = 6000, 1500  # how long a trial goes on after each
_SECONDS_PER_WORK = 8e-6  # several times the usual, so that only a very slow game is cut short by the clock
_FRAME_WORK = 60  # a frame costs about as much as drawing this many things
_IDLE_SEEDS, _RANDOM_SEEDS = (0, 1), (2, 3, 4, 5)


@dataclass
class LongTrials:
    """Recorded full-length test games, some idle and some random. `names` lists the variables recorded."""

    names: list[str]
    idle: list[Trial]
    random: list[Trial]

    @cached_property
    def all(self) -> list[Trial]:
        """The test games, idle and random, that lasted long enough to reach gameplay."""
        return [trial for trial in (*self.idle, *self.random) if len(trial.frames) >= LEAST_FRAMES]

    @cached_property
    def frame_count(self) -> int:
        """The total number of frames in the recorded test games."""
        return sum(len(trial.frames) for trial in self.all)

    @cached_property
    def tables(self) -> list[np.ndarray]:
        """A frames-by-variables array of values for each test game. Row 0 is from just before play begins."""
        rows = (trial.values[len(trial.opening) - 1 :] for trial in self.all)
        return [np.array(table, float).reshape(len(table), len(self.names)) for table in rows]

    def series(self, name: str) -> list[np.ndarray]:
        """Return a variable's value in every frame, as one array for each test game."""
        return [table[1:, self.names.index(name)] for table in self.tables]


class _Limits:
    """Stops a test game once it has used its budget of work, stood still for long, or shown "game over"."""

    def __init__(self, work: int) -> None:
        self._work_left, self._frame_work = work, 0
        self._deadline = time.process_time() + work * _SECONDS_PER_WORK
        self._moved_at, self._over_at = 0.0, math.inf

    def are_reached(self, trial: Trial) -> bool:
        frame = trial.frames[-1]
        if not frame.is_still or len(trial.frames) == 1:
            self._moved_at = frame.now
        if "over" in outcomes(frame.texts, outcomes(trial.frames[0].texts)).values():
            self._over_at = min(self._over_at, frame.now)
        if frame.things is not NOT_KEPT:
            self._frame_work = _FRAME_WORK + len(frame.things)
        self._work_left -= self._frame_work
        has_ended = frame.now > min(self._moved_at + STILL_MS, self._over_at + _AFTER_GAME_OVER_MS)
        return has_ended or self._work_left < 0 or time.process_time() > self._deadline


def play(
    trials: Trials, actions: tuple[str, ...], taps: tuple[str, ...], seconds: float, work: int
) -> LongTrials:
    """Record two games with no input and four with random input.

    Each stops after `seconds` of game time, or once it has drawn about `work` objects in total.
    """
    found: list[str] = []
    for wait in (0, 0.5):  # some variables are only made once play is under way
        found += trials.inspect_start(lambda run: list(iter(run.frame.variables)), wait).inspected or []
    names = list(dict.fromkeys(found))

    def play_one(inputs: Inputs, seed: int) -> Trial:
        return trials.play(inputs, seed, variables=names, should_stop=_Limits(work).are_reached)

    idle = [play_one(holding((keys.NOTHING, seconds)), seed) for seed in _IDLE_SEEDS]
    random = [play_one(at_random(actions, seed, seconds, taps), seed) for seed in _RANDOM_SEEDS]
    return LongTrials(names, idle, random)
