"""One episode to look at, played again from its seed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from balance.errors import InputError
from balance.evaluation import child, episode, general, paths
from balance.evaluation.games import AnyGame
from balance.evaluation.general import Setup
from balance.evaluation.policies import Policy
from balance.params import Values

_UNKNOWN_STEP_SECONDS = 1 / 30

Frame = tuple[np.ndarray, int]  # a picture, and for how many intervals it stays


@dataclass(frozen=True)
class Replay:
    setup: Setup
    changes: Values
    seed: int

    def ending(self) -> dict[str, Any]:
        played = paths.trial(self.setup, self.changes, np.array([self.seed]))
        (record,) = played.records
        cause = self.setup.game.cause_names[record["cause"]]
        ending = {name: record[name].item() for name in ("score", "steps", "seconds")}
        ending["seconds"] = self.seconds_of(record)
        return (
            ending
            | {"cause": cause, "seed": self.seed}
            | ({"error": played.errors[0]} if played.errors else {})
        )

    def seconds_of(self, record: np.void) -> float:
        """How long it lasts on screen."""
        seconds = float(record["seconds"])
        return int(record["steps"]) * _step_seconds(self.setup.game) if math.isnan(seconds) else seconds

    def frames(self, start: float, stop: float, interval: float) -> Iterator[Frame]:
        try:
            yield from general.stream(self.setup, _frames, self.changes, self.seed, start, stop, interval)
        except child.Lost:  # as `ending` has said, and all up to there has been shown
            return


def _step_seconds(game: AnyGame) -> float:
    seconds = getattr(game, "step_seconds", math.nan)
    return _UNKNOWN_STEP_SECONDS if math.isnan(seconds) else seconds


def _frames(
    setup: Setup, policy: Policy, changes: Values, seed: int, start: float, stop: float, interval: float
) -> Iterator[Frame]:
    """The last moment is always among them."""
    shown, now = 0, 0.0
    with episode.opened(setup.game, changes, seed, policy, setup.max_steps, render=True) as one:
        while True:
            lasts = _step_seconds(setup.game) if math.isnan(one.step_seconds) else one.step_seconds
            due = math.floor((now + lasts - start) / interval + 1e-6) if now + 1e-9 >= start else 0
            if due > shown or not one.is_running:
                yield _picture(one), max(due - shown, 1)
                shown = due
            if now >= stop or not one.is_running:
                return
            try:
                one.step()
            except (Exception, SystemExit):
                one.is_running = False
            now += lasts


def _picture(one: episode.Episode) -> np.ndarray:
    fix = 'It should offer render_mode="rgb_array", or, as an Adapter, have draw().'
    try:
        picture = np.array(one.env.render())
    except Exception as error:
        raise InputError(f"{one.game.name} cannot be drawn: {general.explain(error)}. {fix}") from error
    if picture.ndim != 3:
        raise InputError(f"{one.game.name} gives no picture. {fix}")
    return picture[..., :3].astype(np.uint8)
