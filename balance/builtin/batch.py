"""Stepping a batch of a built-in game's episodes from Python, for the Gymnasium env, training and play."""

import numpy as np

from balance.builtin import engine
from balance.builtin.definition import Definition
from balance.jit import kernel
from balance.params import Values


class Batch:
    """`size` episodes of a built-in game that are stepped together, like a vectorised env.

    Each episode's slot is called a lane. Every step overwrites the arrays `observations` and `terms` (the
    unweighted reward terms).
    """

    def __init__(self, game: Definition, changes: Values, size: int = 1) -> None:
        self.game = game
        self.lanes = engine.new_lanes(game, size)
        self.set_values(changes)
        self.states = self.lanes["state"]
        self.observations = np.zeros((size, game.observation_size), np.float32)
        self.terms = np.zeros((size, len(game.terms)))
        self._bytes = engine.as_bytes(self.lanes)
        self._rules = engine.compiled_rules(game)

    def set_values(self, changes: Values) -> None:
        """Override the default parameter values with `changes`, for episodes that begin from now on."""
        seeds = np.arange(len(self.game.levels_in(changes)) or 1)
        self._params = self.game.pack([changes], 0 * seeds, seeds)[0]

    def begin(self, lane: int, seed: int) -> None:
        """Start an episode in slot number `lane` of the batch, and write its first observation."""
        self.lanes["params"][lane] = self._params[seed % len(self._params)]
        self._begin(lane, seed)

    def _begin(self, lane: int, seed: int) -> None:
        _begin(self._rules, self._bytes, lane, seed, self.observations)

    def step(self, actions: np.ndarray) -> None:
        """Step every episode once, and update the first player's `observations` and reward `terms`."""
        actions = np.ascontiguousarray(actions, np.int64)
        _step(self._rules, self._bytes, actions, self.observations, self.terms)

    def scripted_action(self, lane: int, player: int = 0) -> int:
        """Return the action that the game's hand-written bot would take in episode number `lane`."""
        return _ask_bot(self._rules, self._bytes, lane, player)

    def set_opponent_actions(self, lanes: slice, actions: np.ndarray | int) -> None:
        """Set the second player's actions for the next step."""
        self.lanes["actions"][lanes, 1] = actions

    def set_scripted_opponents(self, lanes: slice) -> None:
        """Let the scripted player choose the second player's actions for the next step."""
        _set_scripted_opponents(self._rules, self._bytes[lanes])

    def opponents_view(self, lanes: slice, observations: np.ndarray) -> None:
        """Write the second player's observations to `observations`."""
        _observe_second(self._rules, self._bytes[lanes], observations)

    def opponents_terms(self, terms: np.ndarray) -> None:
        """Write the second player's reward terms to `terms`."""
        _measure_second(self._rules, self._bytes, terms)

    def records(self, lane: int) -> tuple[np.record, np.record, np.record]:
        """Return views of the state, parameters and latest events of episode number `lane`."""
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
        engine.advance(rules, lanes, lane, 0, actions[lane])
        engine.measure_terms(rules, lanes, lane, 0, terms)
        engine.observe(rules, lanes, lane, 0, observations)


@kernel
def _ask_bot(packed: np.ndarray, lanes: np.ndarray, lane: int, player: int) -> int:
    return engine.ask_bot(engine.unpack(packed), lanes, lane, player)


@kernel
def _set_scripted_opponents(packed: np.ndarray, lanes: np.ndarray) -> None:
    rules = engine.unpack(packed)
    for lane in range(len(lanes)):
        engine.set_action(rules, lanes, lane, 1, engine.ask_bot(rules, lanes, lane, 1))


@kernel
def _observe_second(packed: np.ndarray, lanes: np.ndarray, observations: np.ndarray) -> None:
    for lane in range(len(lanes)):
        engine.observe(engine.unpack(packed), lanes, lane, 1, observations)


@kernel
def _measure_second(packed: np.ndarray, lanes: np.ndarray, terms: np.ndarray) -> None:
    for lane in range(len(lanes)):
        engine.measure_terms(engine.unpack(packed), lanes, lane, 1, terms)
