"""The learning methods and hyperparameters that compete in a race, where the best get more training time."""

import math
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from balance import files
from balance.game.protocol import Game
from balance.spaces import Spaces
from balance.training import encoding

METHODS = ("dqn", "ppo", "cmaes")  # of a full race; stored jobs' digests include these
REWARDED = ("dqn", "ppo")  # CMA-ES goes by the score alone
_MOST_INPUTS = 4096


class Candidate(BaseModel, frozen=True, extra="forbid"):
    """A learning method with its hyperparameters and reward weights, to be trained against rival ones."""

    name: str
    method: Literal["dqn", "ppo", "cmaes", "advised", "orders"]
    repeat: int = 1  # steps for which each action is held
    gamma: float = 0.99
    learning_rate: float = 1e-3
    lookahead: int = 4  # steps of reward in each of DQN's targets
    gae_lambda: float = 0.9
    exploration: float = 0.01  # PPO's entropy bonus, or DQN's share of random actions
    hidden: int = 0  # units of the policy that CMA-ES searches; with none, it is linear
    by_features: bool = False  # whether actions are at first ranked by `Actions.features` alone
    sparsity: float = 0.0  # how strongly DQN is drawn to ignore each input
    # The weights of the recipe's reward, of the score's gain, and of an episode's ending.
    reward: float = 1.0
    score: float = 0.0
    ending: float = 0.0
    progress: float = 0.0  # the reward for each place further along the way; see `race.route`
    novelty: float = 0.0  # and for each that is new to an episode
    losses: float = 1.0  # the share of a negative reward that counts; fear of one can keep an agent idle

    @property
    def explores(self) -> bool:
        """Whether this candidate is made to explore, as by shrinking penalties or repeating actions."""
        return self.losses < 1 or self.repeat > 1 or self.progress > 0

    def suits(self, game: Game) -> bool:
        """Return whether a game has what this candidate needs."""
        return (
            (self.method != "dqn" or game.spaces.is_one_choice)
            and (self.method != "advised" or game.actions.are_advised)
            and (not self.progress or game.actions.lead_far)
            and (not self.by_features or bool(game.actions.features))
        )

    @property
    def is_special(self) -> bool:
        """Whether this candidate suits only some games, and so joins the usual number of them."""
        return self.progress > 0 or self.by_features or self.method == "advised"


def can_race(spaces: Spaces) -> bool:
    """Return whether several learning methods can compete on a game: it has no pictures, and few inputs."""
    encoders = encoding.encoders_for(spaces)
    inputs = sum(math.prod(encoder.shape) for encoder in encoders)
    return inputs <= _MOST_INPUTS and not any(encoder.image for encoder in encoders)


def suited(game: Game, methods: tuple[str, ...], keeps_recipe: bool) -> list[Candidate]:
    """Return the preset training configurations that use one of `methods` and suit this game.

    With `keeps_recipe`, those that reweight the user's chosen reward are left out.
    """
    if methods == METHODS:  # a game with a shop is too long for anything to be learnt step by step
        methods = ("orders",) if game.actions.are_purchases else (*methods, "advised")
    table = files.read_toml(Path(__file__).with_name("candidates.toml"))
    candidates = [Candidate(**row) for row in table["candidates"] if row["method"] in methods]
    if keeps_recipe:
        candidates = [each for each in candidates if each.reward == each.losses == 1 and not each.progress]
    return [candidate for candidate in candidates if candidate.suits(game)]
