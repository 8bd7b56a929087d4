"""An OpenSpiel state as a `Match`."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import pyspiel
from gymnasium import spaces

from balance.agents.policy import MASK
from balance.agents.search.state import OVER
from balance.game.match import Match

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


class Rules:
    """An OpenSpiel game as it was loaded, and as it is played: with simultaneous moves one after another."""

    def __init__(self, original: Any) -> None:
        self.is_simultaneous = original.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS
        self.original = original
        self.game = pyspiel.convert_to_turn_based(original) if self.is_simultaneous else original


class SpielMatch(Match):
    """Chance moves are played at once."""

    def __init__(self, rules: Rules) -> None:
        self.env = game = rules.game
        self.seats, self.is_simultaneous, kind = game.num_players(), rules.is_simultaneous, game.get_type()
        is_perfect = kind.information == pyspiel.GameType.Information.PERFECT_INFORMATION
        self._remembers = kind.provides_information_state_tensor and not (
            is_perfect and kind.provides_observation_tensor
        )
        self._size = 0
        if self._remembers or kind.provides_observation_tensor:
            size = game.information_state_tensor_size if self._remembers else game.observation_tensor_size
            self._size = size()

    def reset(self, seed: int, options: Any = None) -> None:
        self.go_to(self.env.new_initial_state(), Random(seed))

    def go_to(self, state: Any, dice: Random) -> None:
        """Play on from that state, with these dice."""
        self.state, self._dice = state, dice
        self._find_player()

    def _find_player(self) -> None:
        state = self.state
        while (player := state.current_player()) == _CHANCE:
            state.apply_action(self._dice.choices(*zip(*state.chance_outcomes(), strict=True))[0])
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
        """Each seat's rewards so far."""
        return self.state.returns()

    def observation(self, seat: int) -> Any:
        read = self.state.information_state_tensor if self._remembers else self.state.observation_tensor
        mask = self.mask() if seat == self.player else np.zeros(self.env.num_distinct_actions())
        return {"observation": np.array(read(seat) if self._size else [], "f"), MASK: np.array(mask, np.int8)}

    def spaces(self, seat: int) -> tuple[Any, Any]:
        count = self.env.num_distinct_actions()
        seen = {"observation": spaces.Box(-np.inf, np.inf, (self._size,)), MASK: spaces.MultiBinary(count)}
        return spaces.Dict(seen), spaces.Discrete(count)
