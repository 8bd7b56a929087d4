"""Episodes stepped from Python: what the Gymnasium env, training and the windows stand on."""

import numpy as np

from balance.builtin import engine
from balance.builtin.game import Game
from balance.jit import kernel
from balance.params import Values


class Batch:
    """`size` episodes of one game. `observations` and `terms` are overwritten by each call."""

    def __init__(self, game: Game, changes: Values, size: int = 1) -> None:
        self.game = game
        self.lanes = engine.new_lanes(game, size)
        self.lanes["params"] = game.pack([changes])[0]
        self.states = self.lanes["state"]
        self.observations = np.zeros((size, game.observation_size), np.float32)
        self.terms = np.zeros((size, len(game.terms)))
        self._bytes = engine.as_bytes(self.lanes)
        self._rules = engine.compiled_rules(game)

    def begin(self, lane: int, seed: int) -> None:
        _begin(self._rules, self._bytes, lane, seed, self.observations)

    def step(self, actions: np.ndarray) -> None:
        _step(
            self._rules, self._bytes, np.ascontiguousarray(actions, np.int64), self.observations, self.terms
        )

    def scripted_action(self, lane: int) -> int:
        return _ask_bot(self._rules, self._bytes, lane)

    def records(self, lane: int) -> tuple[np.record, np.record, np.record]:
        """The lane's live state, parameters and events, with fields as attributes."""
        lanes = self.lanes.view(np.recarray)
        return lanes.state[lane], lanes.params[lane], lanes.events[lane]


@kernel
def _begin(packed: np.ndarray, lanes: np.ndarray, lane: int, seed: int, observations: np.ndarray) -> None:
    rules = engine.unpack(packed)
    engine.begin(rules, lanes, lane, seed)
    engine.observe(rules, lanes, lane, 0, observations)


@kernel
def _step(
    packed: np.ndarray, lanes: np.ndarray, actions: np.ndarray, observations: np.ndarray, terms: np.ndarray
) -> None:
    rules = engine.unpack(packed)
    for lane in range(len(lanes)):
        engine.advance(rules, lanes, lane, actions[lane])
        engine.measure_terms(rules, lanes, lane, 0, terms)
        engine.observe(rules, lanes, lane, 0, observations)


@kernel
def _ask_bot(packed: np.ndarray, lanes: np.ndarray, lane: int) -> int:
    return engine.ask_bot(engine.unpack(packed), lanes, lane, 0)
