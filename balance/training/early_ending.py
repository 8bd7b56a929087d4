"""Warning of a reward function that pays an agent for dying early, judged from a little random play."""

from functools import partial
from typing import NamedTuple

import numpy as np

from balance.agents.agent import baseline
from balance.caveats import Caveat
from balance.envs.recipes import Recipe
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.game.protocol import Game
from balance.params import Values
from balance.seeds import validation_seeds
from balance.training.job import Job

_EPISODES, _STEPS, _LONGEST = 40, 3000, 500  # it stops at either of the first two
_GOOD_STEP = 0.75  # the quantile of reward that an agent which only wants to stay alive can count on
_CLEARLY = 1.5


class _Rollout(NamedTuple):
    rewards: list[float]
    score: float
    cause: str


def caveats(job: Job) -> list[Caveat]:
    """Return a warning if the job's reward makes dying at once pay clearly more than playing on.

    This is judged from random play. If all of that play fails, the warning says so instead.
    """
    game, recipe, seeds = job.game, job.recipe, validation_seeds(_EPISODES).tolist()
    setup = Setup(game, baseline("random"), min(job.settings.max_steps, _LONGEST))
    follow = partial(_rollout, recipe, job.changes)
    rollouts, errors = general.inspect_episodes(setup, job.changes, seeds, follow, _STEPS)
    if not rollouts:
        return [Caveat("recipe_unchecked", recipe=recipe.name, error=errors[0].rstrip("."))]
    if not (rewards := [reward for rollout in rollouts for reward in rollout.rewards[:-1]]):
        return []
    step_cost = -float(np.quantile(rewards, _GOOD_STEP))
    longest = max(len(rollout.rewards) for rollout in rollouts)
    gamma = job.settings.sb3.get("gamma", 0.99)
    if step_cost <= 0 or not isinstance(gamma, int | float) or not 0 <= gamma <= 1:
        return []
    last_rewards: dict[str, list[float]] = {}
    for rollout in _failures(game, rollouts, float(np.median(rewards))):
        if len(rollout.rewards) < longest:
            last_rewards.setdefault(rollout.cause, []).append(rollout.rewards[-1])
    costs = {cause: -float(np.mean(last)) for cause, last in last_rewards.items()}
    staying = step_cost * float(np.sum(float(gamma) ** np.arange(longest)))
    if not costs or staying <= _CLEARLY * min(costs.values()):
        return []
    cause = min(costs, key=costs.__getitem__)
    figures = {"step_cost": step_cost, "staying_cost": staying, "failing_cost": costs[cause]}
    named = cause if game.endings.are_named else ""
    return [Caveat("pays_for_ending", recipe=recipe.name, cause=named, steps=longest, **figures)]


def _failures(game: Game, rollouts: list[_Rollout], usual_reward: float) -> list[_Rollout]:
    ended = [rollout for rollout in rollouts if rollout.cause != "capped"]
    if game.endings.are_named:
        return [rollout for rollout in ended if rollout.cause not in game.endings.wins]
    if game.endings.score is not None:
        return [rollout for rollout in ended if rollout.score < game.score.sign * game.endings.score]
    # With no word on what a win is, an ending is bad if it is penalised, or if lasting longer scores more.
    lengths, scores = np.array([(len(rollout.rewards), rollout.score) for rollout in rollouts]).T
    lasting_pays = np.ptp(lengths) and np.ptp(scores) and np.corrcoef(lengths, scores)[0, 1] > 0.5
    penalty = usual_reward - abs(usual_reward) / 2
    return [rollout for rollout in ended if lasting_pays or rollout.rewards[-1] < penalty]


def _rollout(recipe: Recipe, changes: Values, episode: Episode) -> _Rollout:
    terms = episode.reward_terms(recipe, changes)
    rewards = [recipe.clipped(sum(terms())) for _ in episode.play()]
    return _Rollout(rewards, episode.oriented_score, episode.ending()[0])
