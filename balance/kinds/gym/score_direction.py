"""Whether a lower score is better, judging by how the game's own reward follows it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from balance import usercode
from balance.isolation import child
from balance.kinds.gym.game import GymGame
from balance.seeds import TRAINING

_EPISODES, _STEPS = 12, 200
_FEWEST = 5  # steps or episodes of each sort


def detected(game: GymGame) -> GymGame:
    """Return the game, marked if random play is clearly paid less for a higher score."""
    with suppress(child.Lost):  # a game that hangs or fails does so again where that is reported
        if child.call(game.workspace, _is_lower_better, game):
            return replace(game, score=replace(game.score, lower_is_better=True))
    return game


def _is_lower_better(game: GymGame) -> bool:
    child.allow(game.timeout)
    episodes: list[list[tuple[float, float]]] = []  # the rise in score at each step, and the reward
    for seed in TRAINING[:_EPISODES]:
        episodes.append([])
        with suppress(*usercode.FAILURES):
            game.restore(seed)
            with game.make({}) as env:
                env.action_space.seed(seed)
                episode = game.begin(env, seed, min(_STEPS, game.max_steps))
                while episode.is_running:
                    score, reward = episode.score or 0.0, episode.reward
                    episode.step(episode.or_first_legal(env.action_space.sample()))
                    episodes[-1].append(((episode.score or 0.0) - score, episode.reward - reward))
    return is_paid_less_for_more([np.array(steps) for steps in episodes if steps])


def is_paid_less_for_more(episodes: list[np.ndarray]) -> bool:
    """Return whether the reward falls as the score rises. An episode is a (step, 2) array of both changes."""
    # The last step's reward is for the ending, whatever the score.
    rises, rewards = np.concatenate([np.zeros((0, 2)), *(steps[:-1] for steps in episodes)]).T
    with_rise, without = rewards[rises > 0], rewards[rises <= 0]
    if len(with_rise) >= _FEWEST:
        usual = min(float(np.median(without)), 0.0) if len(without) >= _FEWEST else 0.0
        return bool((with_rise < usual).mean() > 0.9)
    if len(episodes) < _FEWEST:
        return False
    scores, returns = np.array([steps.sum(axis=0) for steps in episodes]).T  # it is given only at the end
    return bool(np.ptp(scores) and np.ptp(returns) and np.corrcoef(scores, returns)[0, 1] < -0.9)
