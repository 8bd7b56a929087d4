"""Practising under a person's limits, to find the `Aim` with which an agent scores most.

With perfect reflexes an agent loses nothing by jumping at the last moment, so when it jumps is an accident of
its training. Under a person's errors that accident would decide the score. A search over four numbers mends
it in far fewer steps than training the weights would.
"""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.interpolate import RBFInterpolator

from balance.agents.agent import Agent
from balance.agents.policy import Aim
from balance.analysis import hazard
from balance.game.protocol import ShowsThings
from balance.players import player
from balance.seeds import validation_seeds
from balance.training.job import Job
from balance.training.race.actors import Actors

_SHARE = 0.1  # of a training's time
_FEWEST_STEPS, _ENOUGH_STEPS = 15_000, 200_000  # with fewer, the search would only follow chance
_STRIDES = np.array(Aim(lead_ms=60.0, lift=0.25, margin=0.3, reluctance=0.15))  # changes that may just matter
_REACHES = (1.5, 1.2, 1.0, 0.8, 0.7, 0.6, 0.5, 0.5)  # in strides, of each round
_AT_ONCE, _EPISODE_STEPS = 8, 500  # aims in a round, and the longest episode
_FEWEST_UNAIMED, _MOST_EPISODES = 6, 12
_NEARBY = 500  # points on the surface that are looked at round the best one tried
_SELDOM = 0.25  # of games; a player who loses fewer needs no aim
_LEAST_SIGNAL, _USUAL_SIGNAL = 0.02, 0.3  # shares of the episodes' variance that the aim explains
_COST = 0.06  # of one stride, in episodes' standard deviations, so that a needless aim is left out
_FIRST_SEED = 20_000  # past the validation seeds that checks and finals use


def is_suited(job: Job) -> bool:
    """Return whether a job trains without limits on a game of reflexes that is seen as things."""
    return isinstance(job.game, ShowsThings) and job.game.actions.need_timing and not job.player.limits


def seconds_for(job: Job, steps_a_second: float) -> float:
    """Return the time to set aside for finding one agent's aim; 0 if it needs none, or cannot find one."""
    seconds = min(_SHARE * job.seconds, _ENOUGH_STEPS / steps_a_second)
    return seconds if is_suited(job) and seconds * steps_a_second >= _FEWEST_STEPS else 0.0


def best_aim(actors: Actors, agent: Agent, seconds: float) -> Aim:
    """Return the aim with which the agent does best as the casual player, after about `seconds` of play."""
    game, seeds = actors.job.game, itertools.count(_FIRST_SEED, _MOST_EPISODES)
    terms = {"limits": player.load("casual").limits, "max_steps": min(_EPISODE_STEPS, game.max_steps)}
    deadline, rounds_left = time.monotonic() + seconds, itertools.count(len(_REACHES) + 1, -1)

    def play(points: np.ndarray, fewest: int = 1) -> list[np.ndarray]:
        agents = [replace(agent, aim=_aim_at(point)) for point in points]
        allowed = (deadline - time.monotonic()) / next(rounds_left) * len(points) / _AT_ONCE
        fresh = validation_seeds(next(seeds) + _MOST_EPISODES)[-_MOST_EPISODES:]
        played = actors.score(agents, fresh, allowed, fewest, presses_late=False, **terms)
        return [records[np.isfinite(records["score"])] for records in played]

    (unaimed,) = play(np.zeros((1, len(_STRIDES))), _FEWEST_UNAIMED)
    if not len(unaimed) or hazard.lost(game, unaimed).mean() < _SELDOM:
        return Aim()
    return _aim_at(peak(lambda points: [each["merit"] for each in play(points)], unaimed["merit"]))


def _aim_at(point: np.ndarray) -> Aim:
    return Aim(*(point * _STRIDES).round(2).tolist())


def peak(play: Callable[[np.ndarray], list[np.ndarray]], at_zero: np.ndarray) -> np.ndarray:
    """Return the point, in strides, where noisy merits are highest. `play` gives some for each point.

    Each round tries points about the best so far, which is judged on a smooth surface through all of them.
    """
    best, spread = np.zeros(len(_STRIDES)), stats.qmc.Halton(len(_STRIDES), rng=0)
    tried, nearby = [(best, at_zero)], np.vstack([best, spread.random(_NEARBY) - 0.5])
    for reach in _REACHES:
        moves = reach * (2 * spread.random(_AT_ONCE // 2) - 1)
        new = best + np.vstack([moves, -moves])
        tried += [(point, merits) for point, merits in zip(new, play(new), strict=True) if len(merits)]
        points, counts = np.array([point for point, _ in tried]), np.array([len(each) for _, each in tried])
        every = np.concatenate([merits for _, merits in tried])
        heights = (np.array([merits.mean() for _, merits in tried]) - every.mean()) / (every.std() or 1)
        # The less the points differ beyond chance, the flatter the surface is.
        repeats, excess = len(every) - len(counts), counts @ heights**2 - len(counts) + 1
        signal = max(excess / repeats, _LEAST_SIGNAL) if repeats >= len(counts) else _USUAL_SIGNAL
        surface = RBFInterpolator(
            points, heights, smoothing=1 / (signal * counts), kernel="gaussian", epsilon=0.8, degree=-1
        )
        best = _highest(surface, _highest(surface, points) + nearby)
    return best


def _highest(surface: RBFInterpolator, points: np.ndarray) -> np.ndarray:
    return np.asarray(points[np.argmax(surface(points) - _COST * (points**2).sum(axis=1))])
