"""Does an agent earn reward without scoring, as a Snake that circles its apple does?"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from balance.analysis.review import Stall
from balance.envs.recipes import Recipe
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.params import Values

_EPISODES, _MAX_STEPS = 4, 8000
_LONG, _SHORTEST = (
    6,
    100,
)  # a stall is this many times the usual wait for a point, and this many steps at least


class _Stretch(NamedTuple):
    """Of an episode, from one change of the score to the next or to the end."""

    steps: int
    reward: float
    late_reward: float  # in its second half
    scores: bool
    seed: int


def unknowable(setup: Setup) -> str:
    """Why the question cannot be asked of this agent, if it cannot."""
    if not setup.agent.recipe:
        return "this agent was not trained here, so its rewards are not known"
    if not {name for name, _ in setup.agent.recipe} <= set(setup.game.terms):
        return "it learnt from reward terms of your own"
    return ""


def worst(
    setup: Setup, changes: Values, records: np.ndarray, seeds: np.ndarray
) -> tuple[Stall | None, list[str]]:
    """The best-paid stall in a few slow episodes and a usual one, and the errors of any that failed."""
    scored = np.flatnonzero(np.isfinite(records["score"]))
    pace = (records["score"][scored] - records["score"][scored].min() + 1) / records["steps"][scored].clip(
        _SHORTEST
    )
    pace[records["steps"][scored] < _SHORTEST] = np.inf
    order = scored[np.argsort(pace, kind="stable")]
    chosen = seeds[np.unique([*order[: _EPISODES - 1], *order[len(order) // 2 :][:1]]).astype(int)].tolist()
    short = replace(setup, max_steps=min(setup.max_steps, _MAX_STEPS))
    follow = partial(_stretches, Recipe("", dict(setup.agent.recipe)), changes)
    episodes, errors = general.inspect_episodes(short, changes, chosen, follow)
    stretches = [stretch for episode in episodes for stretch in episode]
    usual = [(one.steps, one.reward) for one in stretches if one.scores]
    steps, reward = np.median(usual, axis=0).tolist() if usual else (0.0, 0.0)
    # Pay for coming nearer stops once the agent is near. Farming is pay that keeps coming.
    long = [one for one in stretches if one.steps >= max(_LONG * steps, _SHORTEST) and not one.scores]
    paid = [one for one in long if one.late_reward > max(reward, 0.0) / 2]
    most = max(paid, key=lambda one: one.reward, default=None)
    return most and Stall(most.steps, most.reward, steps, reward, most.seed), errors


def _stretches(recipe: Recipe, changes: Values, episode: Episode) -> list[_Stretch]:
    stretches, rewards, terms, score = [], [], episode.reward_terms(recipe, changes), episode.score or 0.0
    for _ in episode.play():
        scores, score, reward = (episode.score or 0.0) != score, episode.score or 0.0, sum(terms())
        # What ends an episode is left out: a penalty for starving does not undo the reward for circling.
        rewards.append(reward if episode.is_running or scores else 0.0)
        if scores or not episode.is_running:
            late = sum(rewards[len(rewards) // 2 :])
            stretches.append(_Stretch(len(rewards), sum(rewards), late, scores, episode.seed))
            rewards = []
    return stretches
