"""Replaying episodes to see whether an agent earns reward without scoring, as by circling Snake's apple.

The game's own process imports this file, so its imports must stay light.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from balance.analysis.stalls import SHORTEST, Stall, Stretch, best_paid
from balance.caveats import Caveat
from balance.envs.recipes import Recipe
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.params import Values

_EPISODES, _MAX_STEPS = 4, 8000


def why_uncheckable(setup: Setup) -> Caveat | None:
    """Return why an agent cannot be checked for earning reward without scoring; None if it can be."""
    if not setup.agent.recipe:
        return Caveat("rewards_unknown")
    is_known = {name for name, _ in setup.agent.recipe} <= set(setup.game.terms)
    return None if is_known else Caveat("users_reward_terms")


def worst(setup: Setup, changes: Values, records: np.ndarray, seeds: np.ndarray) -> Stall | Caveat | None:
    """Replay a few episodes, and return the stretch in which the agent earned most reward without scoring.

    Returns None if there is no such stretch, or a `Caveat` that says why the check could not be made.
    """
    if caveat := why_uncheckable(setup):
        return caveat
    scored = np.flatnonzero(np.isfinite(records["score"]))
    scores, lengths = records["score"][scored], records["steps"][scored]
    pace = (scores - scores.min() + 1) / lengths.clip(SHORTEST)
    pace[lengths < SHORTEST] = np.inf
    order = scored[np.argsort(pace, kind="stable")]
    chosen = seeds[np.unique([*order[: _EPISODES - 1], *order[len(order) // 2 :][:1]]).astype(int)].tolist()
    short = replace(setup, max_steps=min(setup.max_steps, _MAX_STEPS))
    follow = partial(_stretches, Recipe("", dict(setup.agent.recipe)), changes)
    episodes, errors = general.inspect_episodes(short, changes, chosen, follow)
    stall = best_paid([stretch for episode in episodes for stretch in episode])
    return Caveat("replay_failed", error=errors[0]) if errors and not stall else stall


def _stretches(recipe: Recipe, changes: Values, episode: Episode) -> list[Stretch]:
    stretches, rewards, terms, score = [], [], episode.reward_terms(recipe, changes), episode.oriented_score
    for _ in episode.play():
        scores, score, reward = episode.oriented_score != score, episode.oriented_score, sum(terms())
        # What ends an episode is left out: a penalty for starving does not undo the reward for circling.
        rewards.append(reward if episode.is_running or scores else 0.0)
        if scores or not episode.is_running:
            late = sum(rewards[len(rewards) // 2 :])
            stretches.append(Stretch(len(rewards), sum(rewards), late, scores, episode.seed))
            rewards = []
    return stretches
