"""A simulated player's forecast of a built-in game: a copy that runs one reaction time ahead of it.

Whenever the player looks, the game's visible state is copied, and the key presses that have not yet reached
the game are played on the copy.

In this module, a lane is one episode's slot in a batch, and `m` is the player's state from `motor`.
"""

from typing import NamedTuple

import numpy as np

from balance.builtin import engine
from balance.builtin.batch import Batch
from balance.builtin.definition import Definition
from balance.builtin.engine import Rules
from balance.jit import inlined, kernel
from balance.params import Values
from balance.players import limits, motor


class Forecasts(NamedTuple):
    """For each episode in a batch, a simulated player's predicted game state and pending key presses."""

    lanes: np.ndarray  # as bytes, one for each true lane
    motor: np.ndarray
    limits: np.ndarray  # per cell
    player: int  # whose forecast it is; an opponent is expected to keep its action


def build(game: Definition, cells: list[Values], size: int, player: int = 0) -> Forecasts:
    """Allocate a player's predicted game states for a batch of `size` episodes.

    `cells` are the parameter settings to be played, which include the player's reflex limits.
    """
    lanes = engine.as_bytes(engine.new_lanes(game, size))
    return Forecasts(lanes, np.zeros(size, motor.DTYPE), motor.pack(cells, game.actions.controls), player)


@inlined
def update(rules: Rules, lanes: np.ndarray, forecasts: Forecasts, lane: int) -> None:
    """If it is time for the player to look at the game, redo their prediction for episode `lane`.

    The true state is copied, and played on through the key presses that have not yet reached the game.
    """
    m = forecasts.motor[lane]
    if motor.glance_is_due(m):
        engine.copy(lanes, lane, forecasts.lanes, lane)
        misplacement = motor.glance(m, engine.header(lanes, lane).step_seconds)
        if m.reaction or m.noise:  # otherwise nothing is forecast, and the agent sees what a perfect one does
            engine.perceive(rules, forecasts.lanes, lane, misplacement)
            engine.header(forecasts.lanes, lane).seed = motor.forecast_seed(m)
        action, press = m.held, m.first
        for step in range(m.played, m.planned):
            action, press = motor.expected_action(m, step, press, action)
            engine.advance(rules, forecasts.lanes, lane, forecasts.player, action)


@inlined
def decide(rules: Rules, forecasts: Forecasts, lane: int, chosen: int) -> None:
    """Queue the agent's action under the player's reflex limits, and advance the predicted game one step."""
    m = forecasts.motor[lane]
    action = motor.decide(m, chosen, engine.header(forecasts.lanes, lane).step_seconds)
    if not motor.glance_is_due(m):
        engine.advance(rules, forecasts.lanes, lane, forecasts.player, action)


@inlined
def move_lane(forecasts: Forecasts, lane: int, to: int) -> None:
    """Copy an episode's predicted state and pending key presses from the batch slot `lane` to slot `to`."""
    engine.copy(forecasts.lanes, lane, forecasts.lanes, to)
    engine.copy(forecasts.motor, lane, forecasts.motor, to)


class LimitedBatch(Batch):
    """A batch of episodes played with a person's reflexes: the agent sees predicted states, and acts late.

    The game follows one reaction time behind the decisions, so an episode's first steps do not advance it.
    """

    def __init__(self, game: Definition, cell: Values, size: int = 1) -> None:
        super().__init__(game, limits.of_game(cell), size)
        self._forecasts = build(game, [cell], size)
        self._step_terms = np.zeros_like(self.terms)

    def _begin(self, lane: int, seed: int) -> None:
        _begin(self._rules, self._bytes, self._forecasts, lane, seed, self.observations)

    def step(self, actions: np.ndarray) -> None:
        """Queue an action for each episode, play the game steps now due, and sum their reward components."""
        chosen, seen = np.ascontiguousarray(actions, np.int64), self.observations
        _step(self._rules, self._bytes, self._forecasts, chosen, seen, self.terms, self._step_terms)


@kernel
def _begin(
    packed: np.ndarray, lanes: np.ndarray, forecasts: Forecasts, lane: int, seed: int, seen: np.ndarray
) -> None:
    rules = engine.unpack(packed)
    engine.begin(rules, lanes, lane, seed)
    motor.begin(forecasts.motor[lane], forecasts.limits[0], seed)
    update(rules, lanes, forecasts, lane)
    engine.observe(rules, forecasts.lanes, lane, 0, seen)


@kernel
def _step(
    packed: np.ndarray,
    lanes: np.ndarray,
    forecasts: Forecasts,
    chosen: np.ndarray,
    seen: np.ndarray,
    terms: np.ndarray,
    step_terms: np.ndarray,
) -> None:
    rules = engine.unpack(packed)
    for lane in range(len(lanes)):
        decide(rules, forecasts, lane, chosen[lane])
        engine.clear_events(rules, lanes, lane)
        for term in range(terms.shape[1]):
            terms[lane, term] = 0
        while motor.move_is_due(forecasts.motor[lane]) and engine.header(lanes, lane).cause == 0:
            engine.advance(rules, lanes, lane, 0, motor.move(forecasts.motor[lane]))
            engine.measure_terms(rules, lanes, lane, 0, step_terms)
            for term in range(terms.shape[1]):
                terms[lane, term] += step_terms[lane, term]
        update(rules, lanes, forecasts, lane)
        engine.observe(rules, forecasts.lanes, lane, 0, seen)


class StateForecaster:
    """Gives a policy a person's reflexes in a built-in game, by running a copy one reaction time ahead.

    It is for a game stepped from Python, and follows only the batch's first episode.
    """

    def __init__(self, batch: Batch, cell: Values, seed: int, player: int = 0) -> None:
        self._rules, self._lanes = engine.compiled_rules(batch.game), engine.as_bytes(batch.lanes)
        self._forecasts = build(batch.game, [cell], 1, player)
        self._seen = np.zeros_like(batch.observations)
        _begin_motor(self._forecasts, seed)

    def see(self, observation: object) -> np.ndarray:
        """Return the observation predicted for when the next action will land. `observation` is ignored."""
        _see(self._rules, self._lanes, self._forecasts, self._seen)
        return self._seen[0].copy()

    def scripted_action(self) -> int:
        """Return the action that the game's scripted bot would choose in the predicted state."""
        return _ask_bot(self._rules, self._forecasts)

    def decide(self, chosen: int) -> None:
        """Queue the agent's action, to reach the game one reaction time later."""
        _decide(self._rules, self._forecasts, int(chosen))

    @property
    def move_is_due(self) -> bool:
        """Whether the game must take a step before the next decision."""
        return _move_is_due(self._forecasts)

    def move(self) -> int:
        """Return the action for the game's next step."""
        return _move(self._forecasts)


@kernel
def _begin_motor(forecasts: Forecasts, seed: int) -> None:
    motor.begin(forecasts.motor[0], forecasts.limits[0], seed)


@kernel
def _see(packed: np.ndarray, lanes: np.ndarray, forecasts: Forecasts, seen: np.ndarray) -> None:
    update(engine.unpack(packed), lanes, forecasts, 0)
    engine.observe(engine.unpack(packed), forecasts.lanes, 0, forecasts.player, seen)


@kernel
def _ask_bot(packed: np.ndarray, forecasts: Forecasts) -> int:
    return engine.ask_bot(engine.unpack(packed), forecasts.lanes, 0, forecasts.player)


@kernel
def _decide(packed: np.ndarray, forecasts: Forecasts, chosen: int) -> None:
    decide(engine.unpack(packed), forecasts, 0, chosen)


@kernel
def _move_is_due(forecasts: Forecasts) -> bool:
    return motor.move_is_due(forecasts.motor[0])


@kernel
def _move(forecasts: Forecasts) -> int:
    return motor.move(forecasts.motor[0])
