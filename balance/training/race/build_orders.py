"""Searching for a good build order: what to buy, how many, and in which order.

Games with a shop are long, so only some dozens can be played. The search begins with the simplest orders, and
then changes the best ones a little at a time.
"""

import math
import time
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from balance.agents.agent import Agent
from balance.agents.decoder import Decoder
from balance.agents.network import Layer, Network
from balance.schema import Actions
from balance.seeds import TRAINING
from balance.training.candidates import Candidate
from balance.training.job import Job
from balance.training.race.actors import Actors
from balance.training.race.learner import Learner
from balance.training.race.replay import Replays
from balance.training.race.scaling import Observations

ENDLESS = 100  # purchases; the observation counts no further
_COUNTS = (1, 2, 3, 5, 8, ENDLESS)
_PARENTS, _MOST_ROWS, _MOST_SEEDS = 3, 5, 3
_FOR_SIMPLICITY = 1e-3  # of merit, for each row
_NEVER = 1e4


class Row(NamedTuple):
    """Part of a build order. Its purchases take their turns at `start`, `start + gap`, and so on."""

    action: int
    start: float = 0.0
    gap: float = 1.0
    most: int = ENDLESS


Order = tuple[Row, ...]


def layers_of(order: Order, actions: int, inputs: int) -> list[Layer]:
    """Return a network that makes the open purchase whose turn is first, and waits only if there is none.

    Its first inputs are how often each action after the first has been taken, as shares of `ENDLESS`.
    """
    hidden, offsets = np.zeros((2 * actions, inputs), np.float32), np.zeros(2 * actions, np.float32)
    weight, bias = np.zeros((actions, 2 * actions), np.float32), np.full(actions, -2 * _NEVER, np.float32)
    bias[0] = -_NEVER / 4
    for action, start, gap, count in order:
        made, too_many = 2 * action, 2 * action + 1
        hidden[[made, too_many], action - 1], offsets[too_many] = ENDLESS, 0.5 - count
        weight[action, [made, too_many]], bias[action] = (-gap, -_NEVER * (count < ENDLESS)), -start
    return [Layer("dense", hidden, offsets, "relu"), Layer("dense", weight, bias)]


def simplest(actions: Actions) -> list[Order]:
    """Return the orders with one kind of thing. The last placing is left for things that do not fight."""
    return [(Row(own[placing]),) for placing in (0, 1) for own in actions.options.values() if own[1:]]


def with_upgrades(order: Order, actions: Actions) -> Order:
    """Return an order that also upgrades what it buys."""
    bought = {row.action for row in order}
    upgrades = {
        actions.options[name][0]
        for name, base in actions.upgrades.items()
        if bought & {*actions.options[base]}
    }
    return tuple(sorted([*order, *(Row(action, 1.5, 0.5) for action in upgrades - bought)]))


def changed(order: Order, actions: Actions, random: np.random.Generator) -> Order:
    """Return an order with one row more or fewer, or with one row altered."""
    rows, at, draw = list(order), int(random.integers(len(order))), random.random()
    count, options = int(random.choice(_COUNTS)), list(actions.options.values())
    if draw < 0.5 and len(rows) < _MOST_ROWS:
        own = options[random.integers(len(options))]
        start, gap = ((-9, 0.1), (-0.5, 0.3), (0.5, 0.3), (0.5, 1), (2.5, 2))[random.integers(5)]
        rows.append(Row(int(random.choice(own)), start, gap, min(count, 8) if start < 0 else count))
    elif draw < 0.6 and rows[1:]:
        del rows[at]
    elif draw < 0.7:
        own = next(own for own in options if rows[at].action in own)
        rows[at] = rows[at]._replace(action=int(random.choice(own)))
    elif draw < 0.85:
        rows[at] = rows[at]._replace(most=count)
    else:
        gap = min(rows[at].gap * float(random.choice((0.3, 3))), 10)
        rows[at] = rows[at]._replace(start=rows[at].start + float(random.choice((-2, 0, 2))), gap=gap)
    return tuple(sorted({row.action: row for row in rows}.values()))


class BuildOrders(Learner):
    """Keeps the merits of every order that it has played. All play the same seeds, and the best play more."""

    def __init__(self, job: Job, candidate: Candidate, replays: Replays, seed: int) -> None:
        self._actions, self._random = job.game.actions, np.random.default_rng(seed)
        self._observations, self._seeds = (
            Observations(job),
            TRAINING.start + job.seed + np.arange(_MOST_SEEDS),
        )
        self._observations.std[:] = 1
        self._merits: dict[Order, list[float]] = defaultdict(list)

    def _network_of(self, order: Order) -> Network:
        layers = layers_of(order, len(self._actions.names), self._observations.size)
        return self._observations.network(layers, Decoder(spread="none"))

    def _ranked(self) -> list[Order]:
        """Return the played orders, the best first. A merit counts by its gap to its seed's best."""
        table = np.array([[*each, *[math.nan] * (_MOST_SEEDS - len(each))] for each in self._merits.values()])
        gaps = np.nanmean(table - np.fmax.reduce(table, axis=0), axis=1) if table.size else []
        worth = {
            order: gap - _FOR_SIMPLICITY * len(order) for order, gap in zip(self._merits, gaps, strict=True)
        }
        return sorted(worth, key=worth.__getitem__, reverse=True)

    def network(self) -> Network:
        ranked = self._ranked()
        proven = [order for order in ranked[:_PARENTS] if self._merits[order][1:]]
        return self._network_of([*proven, *ranked, *simplest(self._actions)][0])

    def _next_orders(self, count: int) -> list[Order]:
        ranked = self._ranked()[:_PARENTS]
        likely = [*simplest(self._actions), *(with_upgrades(order, self._actions) for order in ranked[:2])]
        orders = [order for order in dict.fromkeys(likely) if order not in self._merits][:count]
        if not orders and ranked[1:] and len(self._merits[ranked[0]]) < _MOST_SEEDS - 1:
            return ranked[:2] if len(self._merits[ranked[1]]) == len(self._merits[ranked[0]]) else ranked[:1]
        for _ in range(100 * bool(ranked)):
            parent = ranked[min(int(self._random.geometric(0.6)), len(ranked)) - 1]
            order = changed(parent, self._actions, self._random)
            orders += [order] if len(orders) < count and order not in (*self._merits, *orders) else []
        return orders

    def train(self, actors: Actors, seconds: float, share_left: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and (orders := self._next_orders(actors.workers)):
            agents = [Agent("build order", "network", self._network_of(order)) for order in orders]
            seed = self._seeds[[len(self._merits.get(orders[0], ()))]]
            for order, records in zip(orders, actors.score(agents, seed, 0, 1), strict=True):
                (score, steps, merit), *_ = records[["score", "steps", "merit"]].tolist()
                self._merits[order].append(merit if math.isfinite(merit) else -_NEVER)
                if math.isfinite(score):
                    actors.tally.add_steps(score, [score], steps)
                    actors.tally.add_episode(score, steps)
                    actors.steps += steps

    def state(self) -> dict[str, np.ndarray]:
        rows = {f"order/{at}": np.array(order, float) for at, order in enumerate(self._merits)}
        return rows | {f"merits/{at}": np.array(merits) for at, merits in enumerate(self._merits.values())}

    def load(self, state: dict[str, np.ndarray]) -> None:
        for at in range(len(state) // 2):
            rows = state[f"order/{at}"].tolist()
            order = tuple(Row(int(action), start, gap, int(count)) for action, start, gap, count in rows)
            self._merits[order] = state[f"merits/{at}"].tolist()

    def start_from(self, network: Network) -> None:
        pass
