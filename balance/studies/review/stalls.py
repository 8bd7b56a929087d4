"""Does an agent earn reward without scoring, as a Snake that circles its apple does?"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from balance.caveats import Caveat
from balance.envs.recipes import Recipe
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.params import Values

if TYPE_CHECKING:
    from balance.analysis.review import Stall

_EPISODES, _MAX_STEPS = 4, 8000
_LONG, _SHORTEST = 6, 100  # a stall lasts this many usual waits for a point, and at least this many steps


class _Stretch(NamedTuple):
    """Of an episode, from one change of the score to the next or to the end."""

    steps: int
    reward: float
    late_reward: float  # in its second half
    scores: bool
    seed: int


def why_uncheckable(setup: Setup) -> Caveat | None:
    """Return why this agent's rewards cannot be worked out, or None if they can."""
    if not setup.agent.recipe:
        return Caveat("rewards_unknown")
    is_known = {name for name, _ in setup.agent.recipe} <= set(setup.game.terms)
    return None if is_known else Caveat("users_reward_terms")


def worst(
    setup: Setup, changes: Values, records: np.ndarray, seeds: np.ndarray
) -> tuple["Stall | None", Caveat | None]:
    """Replay a few slow episodes and a usual one. Return the best-paid stall, or why the check failed."""
    from balance.analysis.review import Stall  # the game's process imports this file, and needs no statistics

    if caveat := why_uncheckable(setup):
        return None, caveat
    scored = np.flatnonzero(np.isfinite(records["score"]))
    scores, lengths = records["score"][scored], records["steps"][scored]
    pace = (scores - scores.min() + 1) / lengths.clip(_SHORTEST)
    pace[lengths < _SHORTEST] = np.inf
    order = scored[np.argsort(pace, kind="stable")]
    chosen = seeds[np.unique([*order[: _EPISODES - 1], *order[len(order) // 2 :][:1]]).astype(int)].tolist()
    short = replace(setup, max_steps=min(setup.max_steps, _MAX_STEPS))
    follow = partial(_stretches, Recipe("", dict(setup.agent.recipe)), changes)
    episodes, errors = general.inspect_episodes(short, changes, chosen, follow)
    stretches = [stretch for episode in episodes for stretch in episode]
    usual = [(part.steps, part.reward) for part in stretches if part.scores]
    steps, reward = np.median(usual, axis=0).tolist() if usual else (0.0, 0.0)
    # Pay for coming nearer stops once the agent is near. Farming is pay that keeps coming.
    long = [part for part in stretches if part.steps >= max(_LONG * steps, _SHORTEST) and not part.scores]
    paid = [part for part in long if part.late_reward > max(reward, 0.0) / 2]
    if most := max(paid, key=lambda part: part.reward, default=None):
        return Stall(most.steps, most.reward, steps, reward, most.seed), None
    return None, Caveat("replay_failed", error=errors[0]) if errors else None


def _stretches(recipe: Recipe, changes: Values, episode: Episode) -> list[_Stretch]:
    stretches, rewards, terms, score = [], [], episode.reward_terms(recipe, changes), episode.oriented_score
    for _ in episode.play():
        scores, score, reward = episode.oriented_score != score, episode.oriented_score, sum(terms())
        # What ends an episode is left out: a penalty for starving does not undo the reward for circling.
        rewards.append(reward if episode.is_running or scores else 0.0)
        if scores or not episode.is_running:
            late = sum(rewards[len(rewards) // 2 :])
            stretches.append(_Stretch(len(rewards), sum(rewards), late, scores, episode.seed))
            rewards = []
    return stretches
