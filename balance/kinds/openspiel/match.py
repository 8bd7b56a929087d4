"""Adapting OpenSpiel's games and states to balance's multiplayer interface, `Match`."""

from collections.abc import Mapping, Sequence
from random import Random
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyspiel
from gymnasium import spaces

from balance.agents.masks import MASK
from balance.agents.search.state import OVER
from balance.game.match import SeatedMatch

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_SEEDS = ("rng_seed", "seed")  # the parameters by which a game seeds a generator of its own


class Rules:
    """Holds an OpenSpiel game, `original`, and a version of it in which players always take turns, `game`.

    `given` are the parameter values that `original` was loaded with.
    """

    def __init__(self, original: Any, given: Mapping[str, Any] | None = None) -> None:
        self.original, self._given, kind = original, given or {}, original.get_type()
        self.is_simultaneous = kind.dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS
        self.is_cooperative = kind.utility == pyspiel.GameType.Utility.IDENTICAL
        self.game = self._in_turns(original)
        has_chance = kind.chance_mode != pyspiel.GameType.ChanceMode.DETERMINISTIC
        self._seeds = [key for key in _SEEDS if has_chance and key in kind.parameter_specification]

    def _in_turns(self, game: Any) -> Any:
        return pyspiel.convert_to_turn_based(game) if self.is_simultaneous else game

    def for_episode(self, seed: int) -> Any:
        """Return the OpenSpiel game for one episode, reloaded with a new seed if it has its own RNG."""
        if not self._seeds:
            return self.game
        drawn = Random(f"rules {seed}").randrange(1, 2**30)
        seeds = {key: drawn for key in self._seeds if self._given.get(key, -1) < 0}  # unless the user set it
        name = self.original.get_type().short_name
        return self._in_turns(pyspiel.load_game(name, {**self._given, **seeds}))


class SpielMatch(SeatedMatch):
    """An OpenSpiel game in play. Chance moves are sampled as soon as they are due."""

    def __init__(self, rules: Rules) -> None:
        self.env = game = rules.game
        self._rules = rules
        self.seats, self.is_simultaneous, kind = game.num_players(), rules.is_simultaneous, game.get_type()
        is_perfect = kind.information == pyspiel.GameType.Information.PERFECT_INFORMATION
        sees_all = is_perfect and kind.provides_observation_tensor
        self._remembers = kind.provides_information_state_tensor and not sees_all
        self._size = 0
        if self._remembers or kind.provides_observation_tensor:
            size = game.information_state_tensor_size if self._remembers else game.observation_tensor_size
            self._size = size()

    def reset(self, seed: int, options: Any = None) -> None:
        self.env = self._rules.for_episode(seed)
        self.go_to(self.env.new_initial_state(), Random(seed))

    def go_to(self, state: Any, random: Random) -> None:
        """Continue from an OpenSpiel state, and sample its chance moves from `random`."""
        self.state, self._random = state, random
        self._find_player()

    def _find_player(self) -> None:
        state = self.state
        while (player := state.current_player()) == _CHANCE:
            state.apply_action(self._random.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        self.player = OVER if player == _TERMINAL else player

    def apply(self, action: int) -> None:
        self.state.apply_action(action)
        if (player := self.state.current_player()) >= 0:
            self.player = player
        else:
            self._find_player()

    def step(self, action: Any) -> None:
        self.apply(int(action))

    def legal_actions(self) -> Sequence[int]:
        return self.state.legal_actions()

    def mask(self) -> Any:
        return self.state.legal_actions_mask()

    @property
    def totals(self) -> Sequence[float]:  # type: ignore[override]
        return self.state.returns()

    def observation(self, seat: int) -> Any:
        read = self.state.information_state_tensor if self._remembers else self.state.observation_tensor
        mask = self.mask() if seat == self.player else np.zeros(self.env.num_distinct_actions())
        return {"observation": np.array(read(seat) if self._size else [], "f"), MASK: np.array(mask, np.int8)}

    def spaces(self, seat: int) -> Any:
        count = self.env.num_distinct_actions()
        seen = {"observation": spaces.Box(-np.inf, np.inf, (self._size,)), MASK: spaces.MultiBinary(count)}
        return SimpleNamespace(observation_space=spaces.Dict(seen), action_space=spaces.Discrete(count))
