"""A player's forecast of a built-in game: a second lane, which runs one reaction time ahead of the true one.

At each glance it is copied from what can be seen, and played on through the presses that are under way.
"""

from typing import NamedTuple

import numpy as np

from balance.builtin import engine
from balance.builtin.batch import Batch
from balance.builtin.engine import Rules
from balance.builtin.game import Game
from balance.jit import inlined, kernel
from balance.params import Values
from balance.players import hands, limits


class Minds(NamedTuple):
    lanes: np.ndarray  # as bytes, one for each true lane
    hands: np.ndarray
    limits: np.ndarray  # per cell
    player: int  # the forecast takes an opponent to keep doing the same


def build(game: Game, cells: list[Values], size: int, player: int = 0) -> Minds:
    lanes = engine.as_bytes(engine.new_lanes(game, size))
    return Minds(lanes, np.zeros(size, hands.DTYPE), hands.pack(cells, game.controls), player)


@inlined
def look(rules: Rules, lanes: np.ndarray, minds: Minds, lane: int) -> None:
    """Bring the forecast to the step that is to be decided."""
    h = minds.hands[lane]
    if hands.glance_is_due(h):
        engine.copy(lanes, lane, minds.lanes, lane)
        misplacement = hands.glance(h, engine.header(lanes, lane).step_seconds)
        if h.reaction or h.noise:  # otherwise nothing is forecast, and the agent sees what a perfect one does
            engine.perceive(rules, minds.lanes, lane, misplacement)
            engine.header(minds.lanes, lane).seed = hands.fancied_seed(h)
        action, press = h.held, h.first
        for step in range(h.played, h.planned):
            action, press = hands.foresee(h, step, press, action)
            engine.advance(rules, minds.lanes, lane, minds.player, action)


@inlined
def intend(rules: Rules, minds: Minds, lane: int, wish: int) -> None:
    h = minds.hands[lane]
    action = hands.decide(h, wish, engine.header(minds.lanes, lane).step_seconds)
    if not hands.glance_is_due(h):
        engine.advance(rules, minds.lanes, lane, minds.player, action)


@inlined
def move_lane(minds: Minds, lane: int, to: int) -> None:
    engine.copy(minds.lanes, lane, minds.lanes, to)
    engine.copy(minds.hands, lane, minds.hands, to)


class LimitedBatch(Batch):
    """A batch whose steps are a player's decisions, and whose observations are forecasts.

    The game follows one reaction time behind, so an episode's first steps leave it where it is.
    """

    def __init__(self, game: Game, cell: Values, size: int = 1) -> None:
        super().__init__(game, limits.of_game(cell), size)
        self._minds = build(game, [cell], size)
        self._step_terms = np.zeros_like(self.terms)

    def _begin(self, lane: int, seed: int) -> None:
        _begin(self._rules, self._bytes, self._minds, lane, seed, self.observations)

    def step(self, actions: np.ndarray) -> None:
        wishes = np.ascontiguousarray(actions, np.int64)
        _step(self._rules, self._bytes, self._minds, wishes, self.observations, self.terms, self._step_terms)


@kernel
def _begin(
    packed: np.ndarray, lanes: np.ndarray, minds: Minds, lane: int, seed: int, seen: np.ndarray
) -> None:
    rules = engine.unpack(packed)
    engine.begin(rules, lanes, lane, seed)
    hands.begin(minds.hands[lane], minds.limits[0], seed)
    look(rules, lanes, minds, lane)
    engine.observe(rules, minds.lanes, lane, 0, seen)


@kernel
def _step(
    packed: np.ndarray,
    lanes: np.ndarray,
    minds: Minds,
    wishes: np.ndarray,
    seen: np.ndarray,
    terms: np.ndarray,
    step_terms: np.ndarray,
) -> None:
    rules = engine.unpack(packed)
    for lane in range(len(lanes)):
        intend(rules, minds, lane, wishes[lane])
        engine.forget_events(rules, lanes, lane)
        for term in range(terms.shape[1]):
            terms[lane, term] = 0
        while hands.move_is_due(minds.hands[lane]) and engine.header(lanes, lane).cause == 0:
            engine.advance(rules, lanes, lane, 0, hands.move(minds.hands[lane]))
            engine.measure_terms(rules, lanes, lane, 0, step_terms)
            for term in range(terms.shape[1]):
                terms[lane, term] += step_terms[lane, term]
        look(rules, lanes, minds, lane)
        engine.observe(rules, minds.lanes, lane, 0, seen)


class Mind:
    """The forecast of a batch's first lane, for whoever steps that batch from Python."""

    def __init__(self, batch: Batch, cell: Values, seed: int, player: int = 0) -> None:
        self._rules, self._lanes = engine.compiled_rules(batch.game), engine.as_bytes(batch.lanes)
        self._minds = build(batch.game, [cell], 1, player)
        self._seen = np.zeros_like(batch.observations)
        _begin_hands(self._minds, seed)

    def see(self, observation: object) -> np.ndarray:
        _see(self._rules, self._lanes, self._minds, self._seen)
        return self._seen[0].copy()

    def scripted_action(self) -> int:
        return _ask_bot(self._rules, self._minds)

    def decide(self, wish: int) -> None:
        _intend(self._rules, self._minds, int(wish))

    @property
    def move_is_due(self) -> bool:
        return _move_is_due(self._minds)

    def move(self) -> int:
        return _move(self._minds)


@kernel
def _begin_hands(minds: Minds, seed: int) -> None:
    hands.begin(minds.hands[0], minds.limits[0], seed)


@kernel
def _see(packed: np.ndarray, lanes: np.ndarray, minds: Minds, seen: np.ndarray) -> None:
    look(engine.unpack(packed), lanes, minds, 0)
    engine.observe(engine.unpack(packed), minds.lanes, 0, minds.player, seen)


@kernel
def _ask_bot(packed: np.ndarray, minds: Minds) -> int:
    return engine.ask_bot(engine.unpack(packed), minds.lanes, 0, minds.player)


@kernel
def _intend(packed: np.ndarray, minds: Minds, wish: int) -> None:
    intend(engine.unpack(packed), minds, 0, wish)


@kernel
def _move_is_due(minds: Minds) -> bool:
    return hands.move_is_due(minds.hands[0])


@kernel
def _move(minds: Minds) -> int:
    return hands.move(minds.hands[0])
