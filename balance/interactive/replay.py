"""Replaying one episode from its seed, to get its frames or its outcome."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np

from balance import usercode
from balance.errors import InputError
from balance.evaluation import general, paths
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.episode import Episode
from balance.isolation import child
from balance.params import Values

_UNKNOWN_STEP_SECONDS = 1 / 30

Frame = tuple[np.ndarray, int]  # a picture, and for how many intervals it stays


class Ending(TypedDict):
    """How an episode ended, as `balance.watch` returns it."""

    score: float
    steps: int
    seconds: float
    cause: str
    seed: int
    error: NotRequired[str]


@dataclass(frozen=True)
class Replay:
    """What is needed to play one episode again: the game and agent, the parameter values and the seed."""

    setup: Setup
    changes: Values
    seed: int

    def ending(self) -> Ending:
        """Play the episode without drawing, and return how it ends."""
        played = paths.trial(self.setup, self.changes, np.array([self.seed]))
        (record,) = self.setup.game.oriented(played.records)
        score, steps, cause = record["score"].item(), record["steps"].item(), record["cause"]
        seconds, cause = self.seconds_of(record), self.setup.game.endings.names[cause]
        ending = Ending(score=score, steps=steps, seconds=seconds, cause=cause, seed=self.seed)
        if played.errors:
            ending["error"] = played.errors[0]
        return ending

    def seconds_of(self, record: np.void) -> float:
        """Return how many seconds an episode takes to watch, given its row of results."""
        seconds = float(record["seconds"])
        if math.isnan(seconds):
            return int(record["steps"]) * _on_screen(self.setup.game.step_seconds)
        return seconds

    def frames(self, start: float, stop: float, interval: float) -> Iterator[Frame]:
        """Yield the episode's pictures from `start` to `stop`, one every `interval`, in game seconds."""
        try:
            yield from general.stream(self.setup, _frames, self.changes, self.seed, start, stop, interval)
        except child.Lost:  # the game hung or died, which `ending` reports
            return


def _on_screen(step_seconds: float) -> float:
    return _UNKNOWN_STEP_SECONDS if math.isnan(step_seconds) else step_seconds


def _frames(
    simulator: Simulator, changes: Values, seed: int, start: float, stop: float, interval: float
) -> Iterator[Frame]:
    """Play an episode, and yield a picture every `interval` seconds of game time from `start` to `stop`.

    Each comes with the number of intervals for which it stays. If the episode ends by `stop`, its final
    picture is always included.
    """
    shown, now = 0, 0.0
    with simulator.episode(changes, seed, render=True) as episode:
        while True:
            lasts = _on_screen(episode.step_seconds) / episode.frames_per_step
            for frame in range(episode.frames_per_step):
                is_last = not episode.is_running and frame == episode.frames_per_step - 1
                due = math.floor((now + lasts - start) / interval + 1e-6) if now + 1e-9 >= start else 0
                if due > shown or is_last:
                    yield _picture(episode, frame), max(due - shown, 1)
                    shown = due
                if now >= stop or is_last:
                    return
                now += lasts
            try:
                next(episode.play())
            except usercode.FAILURES:  # the replay stops where the episode failed, and `ending` says why
                episode.is_running = False


def _picture(episode: Episode, frame: int) -> np.ndarray:
    name, fix = episode.game.name, episode.HOW_TO_DRAW
    try:
        picture = np.array(episode.picture(frame))
    except usercode.FAILURES as error:
        raise InputError(f"{name} cannot be drawn: {general.explain(error)}. {fix}") from error
    if picture.ndim != 3:
        raise InputError(f"{name} gives no picture. {fix}")
    return picture[..., :3].astype(np.uint8)
