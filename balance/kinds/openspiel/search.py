"""Search in OpenSpiel's games: tree search or, in a small game with hidden cards, regret minimisation."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache
from random import Random
from typing import Any

import numpy as np
import pyspiel

from balance.agents.policy import Policy, Seat
from balance.agents.search.policy import SearchPolicy
from balance.agents.search.records import Records
from balance.agents.search.state import OVER, Sampler, State
from balance.isolation.child import heartbeat
from balance.kinds.openspiel.match import Rules, SpielMatch

_MOST_STATES = 20_000  # for regret minimisation, which visits all in each iteration
_MOST_VISITS = 3_000_000  # of states, in all its iterations
_TRIAL_EPISODES, _TRIAL_MOVES = 4, 60
_DRAWS = 1004 << 32
_Information, _Chance = pyspiel.GameType.Information, pyspiel.GameType.ChanceMode


def hides(game: Any) -> bool:
    """Return whether an OpenSpiel game has imperfect information."""
    return bool(game.get_type().information != _Information.PERFECT_INFORMATION)


@lru_cache(16)
def size(rules: Rules) -> int | None:
    """Return the number of states of an imperfect-information game small enough to solve; otherwise None."""
    game = rules.game
    kind = game.get_type()
    is_listed = kind.chance_mode != _Chance.SAMPLED_STOCHASTIC and kind.provides_information_state_string
    if not (hides(game) and is_listed and game.num_players() > 1):
        return None
    waiting, count = [game.new_initial_state()], 1
    while waiting and count <= _MOST_STATES:
        state = waiting.pop()
        waiting += (children := [state.child(action) for action in state.legal_actions()])
        count += len(children)
    return count if count <= _MOST_STATES else None


@lru_cache(16)
def can_resample(rules: Rules) -> bool:
    """Return whether OpenSpiel can resample this game's hidden information for tree search.

    Returns False if there is no need to, as when the game is small enough to solve.
    """
    if rules.is_simultaneous or size(rules) or not hides(rules.game):
        return False
    match, random, has_dealt = SpielMatch(rules), Random(0), False
    with suppress(pyspiel.SpielError, RuntimeError):
        for seed in range(_TRIAL_EPISODES):
            match.reset(seed)
            for _ in range(_TRIAL_MOVES):
                if (seat := match.player) == OVER:
                    break
                other = match.state.resample_from_infostate(seat, _uniform(random.getrandbits(31)))
                is_same_turn = other is not None and other.current_player() == seat
                if not is_same_turn or other.legal_actions() != match.legal_actions():
                    return False
                has_dealt |= str(other) != str(match.state)  # some games only return a copy
                match.apply(random.choice(match.legal_actions()))
        return has_dealt
    return False


def _uniform(seed: int) -> Any:
    return pyspiel.UniformProbabilitySampler(seed, 0.0, 1.0)


def policy(rules: Rules, records: Records, budget: int, horizon: int) -> Policy:
    """Return an equilibrium policy if the game is small enough to solve, and otherwise tree search."""
    if states := size(rules):
        return _EquilibriumPolicy(_equilibrium(rules, min(budget, _MOST_VISITS // states)))
    resamples = can_resample(rules)
    return SearchPolicy(
        lambda match, random: nullcontext(_Sampler(match, resamples, random)), records, budget, horizon
    )


@lru_cache(16)
def _equilibrium(rules: Rules, iterations: int) -> Any:
    solver = pyspiel.CFRPlusSolver(rules.game)
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
        heartbeat.count += 1
    return solver.tabular_average_policy()


class _EquilibriumPolicy(Policy):
    def __init__(self, table: Any) -> None:
        self._table = table

    def begin(self, seat: Seat) -> None:
        self._seat, self._random = seat, Random(seat.seed + _DRAWS)

    def act(self, observation: Any) -> int:
        assert self._seat.legal is not None
        weights = dict(self._table.get_state_policy(self._seat.state().state.information_state_string()))
        legal = np.flatnonzero(self._seat.legal()).tolist()
        return int(self._random.choices(legal, [weights[action] + 1e-12 for action in legal])[0])


class _Sampler(Sampler):
    def __init__(self, match: SpielMatch, resamples: bool, random: Random) -> None:
        self._match, self._random, self._seat = copy.copy(match), random, match.player
        self._state, self._uniform = match.state, _uniform(random.getrandbits(31)) if resamples else None
        self._has_chance = hides(match.env) or match.env.get_type().chance_mode != _Chance.DETERMINISTIC
        self._has_sights = match.env.get_type().provides_information_state_string
        history, self._unseen = match.state.full_history() if match.is_simultaneous else [], 0
        if self._seat and [move.player for move in history[-self._seat :]] == list(range(self._seat)):
            self._state, self._unseen = match.env.new_initial_state(), self._seat
            for move in history[: -self._seat]:  # up to the choices that were made at the same time
                self._state.apply_action(move.action)

    def __call__(self) -> State:
        match, state = self._match, self._state
        drawn = state.resample_from_infostate(self._seat, self._uniform) if self._uniform else state.clone()
        match.go_to(drawn, self._random)
        for _ in range(self._unseen):
            if match.player != OVER:
                match.apply(self._random.choice(match.legal_actions()))
        return match

    def sight(self, state: State) -> object:
        match = self._match  # which is the state, or what that wraps
        return match.state.information_state_string() if self._has_sights else None

    def has_chance(self) -> bool:
        return self._has_chance

    def is_moot(self, actions: Sequence[int]) -> bool:
        return False
