"""Starting episodes: making a new env, and a policy for each player with any human limits applied.

Modules that use Numba are imported only when needed, since they are slow to load.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from balance import usercode
from balance.agents.agent import Agent, baseline
from balance.agents.bots import FunctionPolicy
from balance.agents.constant import ConstantPolicy
from balance.agents.policy import Aim, LegalPolicy, Policy, Seat
from balance.agents.search.records import Records
from balance.evaluation import choices, practice
from balance.evaluation.search import samplers
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.game.options import BAN
from balance.game.protocol import LOADING_SECONDS, Forecastable, Game, ShowsThings
from balance.game.seats import SeatedEpisode
from balance.isolation import child
from balance.params import Values
from balance.players import limits, planning, skill
from balance.players.limited_policy import Forecaster, LimitedPolicy
from balance.spaces import legal_action


class OpponentFailed(Exception):
    """An opponent's code raised an error, which is this exception's `__cause__`."""


class Simulator:
    """Starts episodes of one game with its agents. For the user's code, make it in the child process."""

    shared_records: Records | None = None  # if set, search adds to these in every episode

    def __init__(self, setup: Setup) -> None:
        self.setup, game, agents = setup, setup.game, [setup.agent]
        if game.players > 1:
            usual = game.scripted_agent if game.has_scripted_player else partial(baseline, "random")
            agents.append(setup.opponent or usual())
        self._agents, self._policies = agents, dict[tuple[int, Agent], Policy]()
        self._is_restricted = game.actions.is_masked or BAN in game.normal
        for seat, agent in enumerate(agents):
            for seed in range(len(agent.members) or 1):
                for each in {agent.in_episode(seed, is_limited) for is_limited in (False, True)}:
                    if not each.copies_game:
                        self._policies[seat, each] = policy_of(game, each)

    @cached_property
    def teacher(self) -> practice.Teacher | None:
        """The agent's digest and episodes, if a forecast can be learnt from its play with no limits."""
        agent = replace(self.setup.agent, aim=Aim(), practised=None)
        has_skill = not (agent.is_trivial or agent.copies_game) and self.setup.game.players == 1
        return (f"{agent.digest} {self.setup.max_steps}", self.episode) if has_skill else None

    @contextmanager
    def episode(
        self,
        cell: Values,
        seed: int,
        render: bool = False,
        global_seed: int | None = None,
        policy_seed: int | None = None,
    ) -> Iterator[Episode]:
        """Yield a new episode, ready to play, with the parameter values in `cell`.

        Open one at a time, so that none disturbs another. `seed` also seeds the global random generators and
        the agent, unless `global_seed` or `policy_seed` is given.
        """
        child.heartbeat.count += 1
        game, seed, max_steps = self.setup.game, int(seed), self.setup.max_steps
        policies_for = partial(self._policies_for, cell, seed, forecasters(game, cell, self.teacher))
        game.restore(seed if global_seed is None else global_seed)
        with game.make(limits.of_game(cell), render) as env, self._closing_policies():
            env.action_space.seed(seed)
            if game.players > 1:
                env.opponent_for = lambda number: policies_for(number)[1]
            episode = game.begin(env, seed, max_steps)
            narrow_focus(game, episode, cell)
            own, episode.policy = policies_for(0)
            episode.measured = getattr(own, "measures", dict)
            if choices.are_counted(game):
                episode.policy = counting = choices.CountingPolicy(episode.policy, own, game)
                episode.counted = counting.metrics
            if self.setup.agent.search and not isinstance(episode, SeatedEpisode):
                episode.policy = _Logged(episode.policy, episode.moves)
            episode.policy.begin(episode.seat(seed if policy_seed is None else policy_seed))
            yield episode

    @contextmanager
    def _closing_policies(self) -> Iterator[None]:
        try:
            yield
        finally:
            for policy in self._policies.values():
                policy.close()

    def _policies_for(
        self, cell: Values, seed: int, forecaster_for: Callable[[Seat], Forecaster] | None, number: int
    ) -> tuple[Policy, Policy]:
        """Return player `number`'s plain policy, and the same wrapped to obey the rules and human limits."""
        game, agent = self.setup.game, self._agents[bool(number)].in_episode(seed, bool(forecaster_for))
        budget, slip_rate = skill.of_seat(cell, number)
        if agent.search:
            search = agent.search._replace(budget=budget or agent.search.budget)
            records = self.shared_records or Records(search.records)
            ahead = planning.horizon(cell, game.step_seconds)
            own = samplers.policy(game, search, limits.of_game(cell), self.setup.max_steps, records, ahead)
        elif agent.kind == "solver":
            own = _solver(game, cell)
            return own, own
        else:
            own = self._policies.get((number, agent)) or policy_of(game, agent)
            self._policies[number, agent] = own
        policy, is_restricted = own, self._is_restricted or BAN in cell
        if agent.code and agent.code.takes_limits:
            policy = _WithPlanningLimits(policy, planning.for_bot(cell))
        if is_restricted and not (agent.search or agent.kind == "random"):
            # Under limits a bot answers to a forecast, in which its move may have been legal.
            bot = agent.name if agent.kind == "function" and not forecaster_for else ""
            policy = LegalPolicy(policy, bool(bot or agent.hold), bot)
        if game.players > 1 and agent.code:
            checks_range = game.spaces.is_one_choice and not game.actions.is_masked  # or else a mask checks
            policy = _Attributed(policy, all(other.code for other in self._agents), checks_range)
        if slip_rate:
            policy = skill.SlippingPolicy(policy, slip_rate)
        if forecaster_for:
            policy = LimitedPolicy(policy, forecaster_for, agent.aim)
            policy = LegalPolicy(policy) if is_restricted else policy
        return own, policy


def narrow_focus(game: Game, episode: Episode, cell: Values) -> None:
    """Limit the things that are observed to the player's attention, if it is set and the game can."""
    if planning.ATTENTION.name in cell and isinstance(game, ShowsThings):
        game.narrow_focus(episode, int(cell[planning.ATTENTION.name]))


def policy_of(game: Game, agent: Agent) -> Policy:
    """Return the policy by which an agent plays a game. It does not handle tree search or the solver."""
    if agent.network:
        from balance.agents.network_policy import NetworkPolicy

        return NetworkPolicy(agent.network, game.spaces, agent.sampled, agent.reads)
    if agent.code and agent.code.untrusted:
        from balance.agents.sandboxed import SandboxedPolicy

        return SandboxedPolicy(agent.code.untrusted)
    if agent.code and agent.kind == "pickled":  # by name, since only `training` may import torch
        return usercode.find_once("balance.training.pickled:PickledPolicy", agent.code.root)(agent)
    if agent.code:
        return FunctionPolicy(agent.code, restores=game.workspace is None)
    if agent.kind == "constant":
        return ConstantPolicy(game.spaces, agent.hold)
    return game.baseline_policy(agent)


def _solver(game: Game, cell: Values) -> Policy:
    with child.allowing(LOADING_SECONDS):
        from balance.agents.solver.policy import SolverPolicy
        from balance.evaluation.search import puzzles

        puzzles.compile_attempts()
    explore, patience = puzzles.explorer(game, limits.of_game(cell)), cell.get(skill.PATIENCE.name)
    return SolverPolicy(explore, partial(puzzles.key_of, game), *skill.of_seat(cell, 0), int(patience or 0))


def forecasters(
    game: Game, cell: Values, teacher: practice.Teacher | None = None
) -> Callable[[Seat], Forecaster] | None:
    """Return a factory of the predictors with which a simulated human makes up for their reaction time.

    The result is None if the values in `cell` set no human limits, or the game waits for each move. This
    may play the game, so call it while no episode is open.
    """
    if not limits.is_limited(cell) or game.actions.are_awaited:
        return None
    if isinstance(game, Forecastable):
        return partial(game.forecaster, cell=cell)
    return practice.forecasters(game, cell, teacher)


class _WithPlanningLimits(Policy):
    """Wraps a bot's policy, and tells the bot how far it may plan."""

    def __init__(self, policy: Policy, planning: dict[str, float]) -> None:
        self._policy, self._planning = policy, planning

    def begin(self, seat: Seat) -> None:
        self._policy.begin(seat._replace(planning=self._planning))

    def act(self, observation: Any) -> Any:
        return self._policy.act(observation)


class _Logged(Policy):
    """Wraps a policy and records its moves, from which search may have to replay the episode."""

    def __init__(self, policy: Policy, moves: list[int]) -> None:
        self._policy, self._moves = policy, moves

    def begin(self, seat: Seat) -> None:
        self._first = int(seat.env.action_space.start)
        self._policy.begin(seat)

    def act(self, observation: Any) -> Any:
        action = self._policy.act(observation)
        self._moves.append(int(action) - self._first)
        return action


class _Attributed(Policy):
    """Wraps a user's bot in a multiplayer game, so that an error or a hang is blamed on the right player."""

    def __init__(self, policy: Policy, says_turn: bool, checks_range: bool) -> None:
        self._policy, self._says_turn, self._checks_range = policy, says_turn, checks_range

    def begin(self, seat: Seat) -> None:
        self._seat, self._space = min(seat.number, 1), seat.env.action_space
        self._call(lambda: self._policy.begin(seat))

    def act(self, observation: Any) -> Any:
        if self._checks_range:
            return self._call(lambda: legal_action(self._policy.act(observation), int(self._space.n)))
        return self._call(lambda: self._policy.act(observation))

    def _call(self, function: Callable[[], Any]) -> Any:
        if self._says_turn:
            child.say_turn(self._seat)
        try:
            return function()
        except usercode.FAILURES as error:
            if self._seat:
                raise OpponentFailed from error
            raise
