"""Training a race's winner further under a person's limits, where its aim leaves it losing often.

It takes many steps to learn from a person's occasional errors, so it is for time that is left over,
or for an agent that those errors undo.
"""

import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from balance.agents.agent import Agent
from balance.agents.policy import Aim
from balance.analysis import competence, hazard
from balance.players import player
from balance.seeds import validation_seeds
from balance.training.job import Job
from balance.training.race.actors import Actors
from balance.training.race.aiming import is_suited

if TYPE_CHECKING:
    from balance.training.race.learner import Learner

_SHARE = 0.25  # of a training's time
_FEWEST_STEPS, _ENOUGH_STEPS = 40_000, 400_000  # with fewer, it could not be told whether practice helped
_TURNS, _CHECK_SHARE, _MOST_EPISODES, _FEWEST_EPISODES = 3, 0.09, 100, 4
_EPISODE_STEPS = 900
_SELDOM = 0.25  # of games; a player who loses fewer needs no practice
_TRIAL_SHARE, _HARDLY = 0.005, 0.08  # of the time; of an agent's lead
_FIRST_RATE = 0.6  # as a share of the first learning rate
_FIRST_SEED = 21_000  # past the validation seeds that checks, finals and aiming use


def seconds_for(job: Job, steps_a_second: float) -> float:
    """Return the time that an agent's practice takes; 0 if it needs none, or the game is too slow."""
    seconds = min(_SHARE * job.seconds, _ENOUGH_STEPS / steps_a_second)
    return seconds if is_suited(job) and seconds * steps_a_second >= _FEWEST_STEPS else 0.0


def _seeds() -> np.ndarray:
    return validation_seeds(_FIRST_SEED + _MOST_EPISODES)[_FIRST_SEED:]


def is_undone(actors: Actors, agent: Agent, merit: float, trivial: float) -> bool:
    """Return whether an agent of this merit keeps hardly any lead over `trivial` as a casual player."""
    seeds = _seeds()
    terms = {"presses_late": False, "limits": player.load("casual").limits}
    merits = actors.score([agent], seeds, _TRIAL_SHARE * actors.job.seconds, _FEWEST_EPISODES, **terms)[0][
        "merit"
    ]
    return bool(np.isfinite(merits).any() and np.nanmean(merits) - trivial < _HARDLY * (merit - trivial))


def practised(actors: Actors, agent: Agent, learner: "Learner", seconds: float) -> Agent:
    """Return the agent, with a network for playing under limits if one is found that does clearly better."""
    job, deadline = actors.job, time.monotonic() + seconds
    seeds = _seeds()
    terms = {"presses_late": False, "max_steps": min(_EPISODE_STEPS, job.game.max_steps)}
    players = [player.load(name) for name in ("casual", "novice")]

    def check(each: Agent) -> np.ndarray:
        """Return its records, as (player, seed). Both players have the same number."""
        play = partial(actors.score, [each], seeds, _CHECK_SHARE * seconds / 2, _FEWEST_EPISODES, **terms)
        played = np.array([play(limits=who.limits)[0] for who in players])
        return played[:, np.isfinite(played["score"]).all(axis=0)]

    records = check(agent)
    if records.shape[1] < 2 or hazard.lost(job.game, records).mean() < _SELDOM:
        return agent
    merits = records["merit"].mean(axis=0)
    best, to_beat = agent, merits.mean() + competence.standard_error(merits)
    learner.forget_steps()
    actors.job = replace(job, player=players[-1], start=agent.network)  # more errors teach more
    try:
        for turns_left in range(_TURNS, 0, -1):
            if (turn := (deadline - time.monotonic()) / turns_left - _CHECK_SHARE * seconds) > 0:
                learner.train(actors, turn, _FIRST_RATE * turns_left / _TURNS)
                records = check(latest := replace(agent, practised=learner.network(), aim=Aim()))
                if records.size and records["merit"].mean() > to_beat:
                    best, to_beat = latest, records["merit"].mean()
    finally:
        actors.job = job
    return best
