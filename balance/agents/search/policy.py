"""Monte Carlo tree search over sampled states, as a policy.

A node stands for a sequence of actions, whatever the random draws and the hidden cards (Cowling, Powley and
Whitehouse's information set search). A node also keeps its results by observation, so that an action which
reveals information gets credit for that. Playouts favour actions that did well after the same previous action
(Tak's N-grams). In a game without chance, playouts are random, and wins and losses are proved (Winands's
solver).
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from random import Random
from typing import Any

import numpy as np

from balance.agents.policy import Policy, Seat
from balance.agents.search.records import NO_ACTION, Context, Records
from balance.agents.search.state import OVER, Sampler, State, WithBan
from balance.isolation.child import heartbeat

_SEARCH = 1002 << 32
Samplers = Callable[[Any, Random], AbstractContextManager[Sampler]]  # from the true state, for one move
_EXPLORATION = 0.5  # for returns that range from 0 to 1
_RANDOM_SHARE = 0.15  # of the moves in a playout
_RECORD_WEIGHT = 16.0  # in playouts; how much an action's record counts at a new node
_LINE_WEIGHT = 4.0  # in playouts; how much an action's mean over all sights counts at one sight
_Results = dict[int, tuple[int, float]]  # each action's visits and total


class SearchPolicy(Policy):
    """Chooses each move by Monte Carlo tree search, with `budget` playouts of at most `horizon` moves.

    `records` collects how well each action did, to guide later playouts.
    """

    def __init__(self, samplers: Samplers, records: Records, budget: int, horizon: int) -> None:
        self._samplers, self._records, self._budget, self._horizon = samplers, records, budget, horizon

    def begin(self, seat: Seat) -> None:
        self._seat, self._random, self._last = seat, Random(seat.seed + _SEARCH), NO_ACTION
        self._first, self._has_chance = int(seat.env.action_space.start), False
        self.outlook = math.nan  # the return that it expected at its last move; NaN if that was no choice

    def act(self, observation: Any) -> int:
        seat, self.outlook = self._seat, math.nan
        state = seat.state()
        legal = np.flatnonzero(seat.legal()).tolist() if seat.legal else state.legal_actions()
        action = legal[0]
        if legal[1:]:
            with self._samplers(state, self._random) as sample:
                if sample.is_moot(legal):
                    return self._first + action
                action, self.outlook = self._search(state, sample, legal)
        self._last = action
        return self._first + action

    def _search(self, state: State, sample: Sampler, legal: Sequence[int]) -> tuple[int, float]:
        may_prove = not (self._has_chance or state.is_simultaneous or sample.hides_moves)
        context = state.player, self._last
        tree = Tree(context, self._records, self._random.random, self._horizon, may_prove, sample)
        banned_player, banned = self._seat.ban
        for count in range(self._budget):
            tree.add_playout(WithBan(sample(), banned_player, banned) if banned else sample())
            heartbeat.count += 1
            is_last = tree.is_proven or count == self._budget - 1
            if may_prove and (is_last or not count) and sample.has_chance():
                self._has_chance = True  # so a line that won once proves nothing
                return self._search(state, sample, legal)
            if is_last:
                break
        return tree.best(legal)


class _Node:
    __slots__ = ("children", "offers", "proven", "sights", "total", "visits")

    def __init__(self) -> None:
        self.children: dict[int, _Node] = {}
        self.visits, self.offers, self.total = 0, 1, 0.0  # the total is of the player who moved here
        self.proven: Sequence[float] | None = None  # the returns under best play
        self.sights: dict[object, _Results] = {}


class Tree:
    """The Monte Carlo search tree for choosing one move.

    `draw` gives uniform random numbers. `may_prove` says that the game has no chance, so that wins and losses
    can be proved.
    """

    def __init__(
        self,
        context: Context,
        records: Records,
        draw: Callable[[], float],
        horizon: int,
        may_prove: bool,
        sampler: Sampler,
    ) -> None:
        (self._player, self._last), self._records, self._draw, self._horizon = context, records, draw, horizon
        self._may_prove, self._root, self._sampler = may_prove, _Node(), sampler
        self._roots = defaultdict(_Node, {self._player: self._root})  # one per player if moves are hidden
        self._least, self._most, self._count = math.inf, -math.inf, 0
        self._means: defaultdict[int, float] = defaultdict(float)

    @property
    def is_proven(self) -> bool:
        """Whether the root's result under best play is known, so that more playouts could change nothing."""
        return self._root.proven is not None

    def add_playout(self, state: State) -> None:
        """Follow the tree from a new state, add a node, play on to the end, and count the result."""
        gains, draw = self._records.gains, self._draw
        is_apart = state.is_simultaneous or self._sampler.hides_moves
        sighted: list[tuple[_Results, int, int]] = []
        places: dict[int, _Node | None] = {}
        path: list[tuple[_Node, _Node, int, Sequence[int]]] = []
        used, depth, last = set(), 0, {self._player: self._last}
        while (player := state.player) != OVER and depth < self._horizon:
            legal, owner = state.legal_actions(), player if is_apart else self._player
            context = player, last.get(player, NO_ACTION)
            if node := places[owner] if owner in places else self._roots[owner]:
                results: _Results = {}
                if not (self._may_prove or node is self._root) and legal[1:]:
                    results = node.sights.setdefault(self._sampler.sight(state), results)
                action = self._select(node, legal, player, gains[context], results)
                sighted.append((results, action, player))
                child = node.children[action]
                path.append((node, child, player, legal))
                places[owner] = child if child.visits else None
                if child.proven is not None:
                    break
            elif self._may_prove:
                depth += _play_at_random(state, draw, self._horizon - depth)
                break
            elif draw() < _RANDOM_SHARE:
                action = legal[int(draw() * len(legal))]
            else:
                action = max(legal, key=gains[context].__getitem__)
            state.apply(action)
            last[player] = action
            used.add((context, action))
            depth += 1
        leaf = path[-1][1]
        self._records.moves += depth
        returns = state.returns() if leaf.proven is None else leaf.proven
        if self._may_prove and state.player == OVER and depth == len(path):
            leaf.proven = returns
        self._count_result(returns, used)
        for results, action, player in sighted:
            visits, total = results.get(action, (0, 0.0))
            results[action] = visits + 1, total + returns[player]
        for node, child, player, legal in reversed(path):
            child.visits += 1
            child.total += returns[player]
            if child.proven is not None:
                _prove(node, child.proven, player, legal, state.best_return)

    def _count_result(self, returns: Sequence[float], used: set[tuple[Context, int]]) -> None:
        self._least, self._most = min(self._least, *returns), max(self._most, *returns)
        self._count += 1
        for player, value in enumerate(returns):
            self._means[player] += (value - self._means[player]) / self._count
        for context, action in used if self._most > self._least and not self._may_prove else ():
            self._records.add(context, action, returns[context[0]] - self._means[context[0]])

    def _select(
        self, node: _Node, legal: Sequence[int], player: int, gains: Mapping[int, float], results: _Results
    ) -> int:
        children = node.children
        if untried := [action for action in legal if action not in children]:
            first = int(self._draw() * len(untried))  # which breaks ties
            action = max(untried[first:] + untried[:first], key=gains.__getitem__)
            children[action] = _Node()
            return action
        reach = _EXPLORATION * (self._most - self._least or 1.0)
        best, highest, usual = legal[0], -math.inf, self._means[player]
        weight = 0.0 if self._may_prove else _RECORD_WEIGHT
        for action in legal:
            child = children[action]
            child.offers += 1
            if child.proven is None:
                value = (child.total + weight * (usual + gains[action])) / (child.visits + weight)
                if action in results:  # by how much it does better at this sight than at any
                    visits, total = results[action]
                    value += (total - visits * child.total / child.visits) / (visits + _LINE_WEIGHT)
                value += reach * math.sqrt(math.log(child.offers) / child.visits)
            else:
                value = child.proven[player]
            if value > highest:
                best, highest = action, value
        return best

    def best(self, legal: Sequence[int]) -> tuple[int, float]:
        """Return the action to play, and the return that is expected of it."""
        root, player, gains = self._root, self._player, self._records.gains[self._player, self._last]

        def value(action: int) -> float:
            child = root.children[action]
            return child.total / child.visits if child.proven is None else child.proven[player]

        if not (tried := [action for action in legal if action in root.children]):
            return legal[0], math.nan
        proven = [action for action in tried if root.children[action].proven is not None]
        unproven = [action for action in tried if action not in proven]
        likeliest = sorted(unproven, key=lambda at: (root.children[at].visits, value(at), gains[at]))[-1:]
        # Of equals, the one whose playouts did best gives the other player most ways to go wrong.
        surest = sorted(proven, key=lambda at: root.children[at].total / root.children[at].visits)[::-1]
        action = max(surest + likeliest if self.is_proven else likeliest + surest, key=value)
        return action, value(action)


def _play_at_random(state: State, draw: Callable[[], float], most: int) -> int:
    """Play up to `most` random moves, and return how many were played."""
    for count in range(most):
        if state.player == OVER:
            return count
        legal = state.legal_actions()
        state.apply(legal[int(draw() * len(legal))])
    return most


def _prove(node: _Node, returns: Sequence[float], player: int, legal: Sequence[int], best: float) -> None:
    """Record a node's exact result if it can now be proved, after a child was proved to give `returns`.

    It can if that child gives `player` the `best` possible return, or if all the children are proved.
    """
    proofs = [child.proven for child in node.children.values() if child.proven is not None]
    if returns[player] >= best:
        node.proven = returns
    elif len(proofs) == len(legal):
        node.proven = max(proofs, key=lambda proof: proof[player])
