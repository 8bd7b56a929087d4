"""Playing a user's game briefly at random, to find its action masks, `info` keys and episode length."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from balance import usercode
from balance.agents.masks import LegalActions, can_mask, find_mask
from balance.agents.policy import RandomPolicy
from balance.game.answers import numbers_in
from balance.game.episode import Episode
from balance.game.protocol import Game
from balance.game.seats import SeatedEpisode
from balance.isolation import child
from balance.seeds import TRAINING

_EPISODES, _STEPS = 2, 300  # it stops at either
_MASKED_EPISODES, _MASKED_STEPS = 30, 2000
_SCORED_EPISODES, _SCORED_STEPS = 12, 200  # the steps are for each episode
_FEWEST = 5  # steps or episodes of each sort, to tell which way the score runs


@dataclass
class Survey:
    """The facts that random play has found about a game."""

    is_masked: bool
    numbers: dict[str, None] = field(default_factory=dict)  # dotted keys of the last `info`, in order
    lengths: list[int] = field(default_factory=list)  # of the episodes, in moves by any player
    totals: set[tuple[float, ...]] = field(default_factory=set)  # of the seats' rewards, at each end
    # For each key, the actions on which it rose by one, with None if it changed in any other way.
    rose_on: defaultdict[str, set[int | None]] = field(default_factory=lambda: defaultdict(set))
    gains: list[list[tuple[float, float]]] = field(default_factory=list)  # of score and reward, at each step

    @property
    def is_cooperative(self) -> bool:
        """Whether all players had equal total rewards in every episode, though the total varied."""
        return len(self.totals) > 1 and all(len(each) > 1 and len({*each}) == 1 for each in self.totals)

    @property
    def counters(self) -> dict[str, int]:
        """The `info` keys that count uses of one action, such as `jabs`, each mapped to that action."""
        single = {key: next(iter(actions)) for key, actions in self.rose_on.items() if len(actions) == 1}
        return {key: action for key, action in single.items() if action is not None}

    @property
    def scored_episodes(self) -> list[np.ndarray]:
        """One array for each non-empty episode. Each row holds a step's change in score and its reward."""
        return [np.array(steps) for steps in self.gains if steps]


def play(game: Game, describes: bool, follows_score: bool) -> Survey:
    """Play random episodes, and return a `Survey` of what they showed. Errors in the game are ignored.

    With `describes`, it records action masks, `info` keys and episode lengths. With `follows_score`, it plays
    enough episodes to tell whether a higher or a lower score is better.
    """
    child.allow(game.timeout)
    survey, steps = Survey(game.actions.is_masked), 0
    for number, seed in enumerate(TRAINING[:_MASKED_EPISODES]):
        most = _MASKED_STEPS if survey.is_masked else _STEPS
        describes = describes and steps < most and (number < _EPISODES or survey.is_masked)
        if not (describes or (follows_score and number < _SCORED_EPISODES)):
            break
        try:
            game.restore(seed)
            with game.make({}) as env:
                episode = game.begin(env, seed, min(most if describes else _SCORED_STEPS, game.max_steps))
                _play(episode, survey, game, describes)
                steps += episode.steps
        except usercode.FAILURES:
            describes = False
    return survey


def _play(episode: Episode, survey: Survey, game: Game, describes: bool) -> None:
    def mask() -> Any:
        return find_mask(episode.observation, episode.info, episode.env)

    seat, policy, action = episode.seat(episode.seed), RandomPolicy(), game.spaces.action
    if game.players == 1 and can_mask(action) and mask() is not None:
        survey.is_masked |= describes
        seat = seat._replace(legal=LegalActions(mask, action[0], (), frozenset()))
    policy.begin(seat)
    counts = describes and survey.is_masked and game.spaces.is_one_choice and not game.actions.names
    before = numbers_in(episode.info) if counts else {}
    survey.gains.append([])
    while episode.is_running:
        score, reward = episode.score or 0.0, episode.reward
        episode.step(chosen := policy.act(episode.observation))
        survey.gains[-1].append(((episode.score or 0.0) - score, episode.reward - reward))
        if counts and isinstance(episode.info, Mapping):
            now = numbers_in(episode.info)
            for key, value in now.items():
                if rise := value - before.get(key, 0):
                    survey.rose_on[key].add(int(chosen) - action[0].starts[0] if rise == 1 else None)
            before |= now
    if describes:
        survey.numbers |= dict.fromkeys(numbers_in(episode.info))
        movers = 1
        if isinstance(episode, SeatedEpisode):
            survey.totals.add(tuple(episode.env.match.totals))
            movers = 1 if episode.env.match.is_simultaneous else game.players
        survey.lengths.append(episode.steps * movers)


def is_paid_less_for_more(episodes: list[np.ndarray]) -> bool:
    """Return whether the reward clearly falls as the score rises.

    Each episode is a (step, 2) array of the change in score and the reward.
    """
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
