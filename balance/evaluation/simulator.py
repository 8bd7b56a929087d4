"""Starting episodes: a new env, with a policy in each seat, under any limits.

What needs Numba is imported on use: a bot or random play in a user's game starts sooner without it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from balance import usercode
from balance.agents.agent import Agent
from balance.agents.constant import ConstantPolicy
from balance.agents.policy import FunctionPolicy, Policy, Seat
from balance.evaluation import practice
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.game.protocol import Forecastable, Game
from balance.isolation import child
from balance.params import Values
from balance.players import limits
from balance.players.limited_policy import Forecaster, LimitedPolicy
from balance.spaces import legal_action


class OpponentFailed(Exception):
    """The second player's code raised an error, which is this one's cause."""


class Simulator:
    """Plays a setup in this process. If the setup names a child process, make it there."""

    def __init__(self, setup: Setup) -> None:
        self.setup, game, agents = setup, setup.game, [setup.agent]
        if game.players == 2:
            agents.append(setup.opponent or game.scripted_agent())
        self._agents, self._policies = agents, dict[tuple[int, Agent], Policy]()
        for seat, agent in enumerate(agents):
            for seed in range(len(agent.members) or 1):
                for each in {agent.in_episode(seed, is_limited) for is_limited in (False, True)}:
                    policy = policy_of(game, each)
                    if game.players == 2 and each.code:
                        policy = _Attributed(policy, says_turn=all(other.code for other in agents))
                    self._policies[seat, each] = policy

    @contextmanager
    def episode(
        self,
        cell: Values,
        seed: int,
        render: bool = False,
        global_seed: int | None = None,
        policy_seed: int | None = None,
    ) -> Iterator[Episode]:
        """An episode, ready to `play`. Open one at a time, so that none can disturb another.

        The global generators and the agent follow `seed`, unless they are given seeds of their own.
        """
        child.heartbeat.count += 1
        game, is_limited = self.setup.game, limits.is_limited(cell)
        seats = enumerate(agent.in_episode(seed, is_limited) for agent in self._agents)
        policies = [self._policies[seat] for seat in seats]
        if forecaster_for := forecasters(game, cell):
            policies = [LimitedPolicy(policy, forecaster_for) for policy in policies]
        game.restore(seed if global_seed is None else global_seed)
        with game.make(limits.of_game(cell), render) as env:
            env.action_space.seed(seed)
            episode = game.begin(env, seed, self.setup.max_steps)
            episode.policy, *opponents = policies
            for opponent in opponents:
                from balance import rng

                opponent.begin(Seat(env, seed + rng.OPPONENT, 1))
                env.opponent = opponent.act
            episode.policy.begin(Seat(env, seed if policy_seed is None else policy_seed))
            yield episode


def policy_of(game: Game, agent: Agent) -> Policy:
    """The policy by which an agent plays a game."""
    if agent.network:
        from balance.agents.network_policy import NetworkPolicy

        return NetworkPolicy(agent.network, game.spaces, agent.sampled)
    if agent.code and agent.kind == "pickled":  # by name, since only `training` may import torch
        return usercode.find_once("balance.training.pickled:PickledPolicy", agent.code.root)(agent)
    if agent.code:
        return FunctionPolicy(agent.code, restores=game.process is None)
    return (
        ConstantPolicy(game.spaces, agent.hold) if agent.kind == "constant" else game.baseline_policy(agent)
    )


def forecasters(game: Game, cell: Values) -> Callable[[Seat], Forecaster] | None:
    """What makes each seat's forecaster, if `cell` has limits. Call it while no episode is open."""
    if not limits.is_limited(cell):
        return None
    if isinstance(game, Forecastable):
        return partial(game.forecaster, cell=cell)
    return practice.forecasters(game, cell)


class _Attributed(Policy):
    """The user's code in a game for two, where it matters which side a failure belongs to."""

    def __init__(self, policy: Policy, says_turn: bool) -> None:
        self._policy, self._says_turn = policy, says_turn

    def begin(self, seat: Seat) -> None:
        self._seat, self._actions = seat.number, int(seat.env.action_space.n)
        self._call(lambda: self._policy.begin(seat))

    def act(self, observation: Any) -> int:
        return self._call(lambda: legal_action(self._policy.act(observation), self._actions))

    def _call(self, function: Callable[[], Any]) -> Any:
        if self._says_turn:
            child.say_turn(self._seat)
        try:
            return function()
        except usercode.FAILURES as error:
            if self._seat:
                raise OpponentFailed from error
            raise
