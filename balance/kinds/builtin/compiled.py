"""Playing built-in games fast: their rules and the agents' networks run in one Numba-compiled loop."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from balance import progress, rng
from balance.agents import action_table, forward
from balance.agents.action_table import Lookup
from balance.agents.agent import Agent, baseline
from balance.agents.forward import PackedNetwork
from balance.builtin import engine
from balance.builtin.definition import Definition
from balance.builtin.engine import Rules
from balance.jit import inlined, kernel
from balance.params import Values
from balance.players import forecast, limits, motor
from balance.players.forecast import Forecasts

LANES = 8 * forward.ROWS  # fewer pay more for each round, and more gain nothing
_STEPS_PER_CALL = 500_000  # play can be stopped only between calls
_LIKELIEST, _SAMPLED, _RANDOM, _SCRIPTED, _CONSTANT = range(5)  # the last, plus the action


class _Queue(NamedTuple):
    params: np.ndarray  # bytes of parameter records
    row: np.ndarray  # per episode, its record
    cell: np.ndarray
    seed: np.ndarray
    final: np.ndarray  # per episode, the first bytes of its last state
    playing: np.ndarray  # per lane, its episode
    counts: np.ndarray  # episodes started, lanes in use


class _Side(NamedTuple):
    network: PackedNetwork
    mode: int
    forecasts: Forecasts


def play(
    game: Definition,
    agent: Agent,
    cells: list[Values],
    cell_of: np.ndarray,
    seeds: np.ndarray,
    max_steps: int,
    opponent: Agent | None = None,
) -> np.ndarray:
    """Play one episode for each seed, and return their results as a structured array.

    `cells` lists combinations of parameter values, and episode i uses `cells[cell_of[i]]`.
    """
    cell_of, seeds = np.array(cell_of, np.int64), np.array(seeds, np.int64)
    agents = [each for each in (agent, opponent) if each]
    if not any(each.members or each.practised for each in agents):
        return _play(game, cells, cell_of, seeds, max_steps, *agents)
    records = np.zeros(len(seeds), game.episode_dtype)
    turns = math.lcm(*(len(each.members) or 1 for each in agents))
    is_limited = np.array(list(map(limits.is_limited, cells)))[cell_of]
    for turn, limited in itertools.product(range(turns), (False, True)):
        if (chosen := (seeds % turns == turn) & (is_limited == limited)).any() or not len(seeds):
            used, cell_in_used = np.unique(cell_of[chosen], return_inverse=True)
            seated = [each.in_episode(turn, limited) for each in agents]
            part = [cells[at] for at in used] or cells
            records[chosen] = _play(game, part, cell_in_used, seeds[chosen], max_steps, *seated)
    return records


def _play(
    game: Definition,
    cells: list[Values],
    cell_of: np.ndarray,
    seeds: np.ndarray,
    max_steps: int,
    agent: Agent,
    opponent: Agent | None = None,
) -> np.ndarray:
    finals = np.zeros(len(seeds), _recorded_part(game))
    params, row_of = game.pack([limits.of_game(cell) for cell in cells], cell_of, seeds)
    queue = _Queue(
        params=engine.as_bytes(params),
        row=row_of,
        cell=cell_of,
        seed=seeds,
        final=engine.as_bytes(finals),
        playing=np.zeros(LANES, np.int64),
        counts=np.zeros(2, np.int64),
    )
    rules, lanes = engine.compiled_rules(game), engine.as_bytes(engine.new_lanes(game, LANES))
    limited = any(map(limits.is_limited, cells))
    shared = (rules, lanes, queue, max_steps)
    if game.players == 2:
        first, second = (
            _Side(forward.build(seated.network, LANES), _mode(seated), forecast.build(game, cells, LANES, at))
            for at, seated in enumerate((agent, opponent or baseline("scripted")))
        )
        while _play_some_matches(*shared, first, second, limited):
            progress.raise_if_stopped()
    else:
        network, lookup = forward.build(agent.network, LANES), action_table.start(agent.network, LANES)
        play_some: Any = _play_some_limited if limited else _play_some
        forecasts = [forecast.build(game, cells, LANES)] if limited else []
        while play_some(*shared, network, _mode(agent), lookup, *forecasts):
            progress.raise_if_stopped()
            lookup = action_table.learn(agent.network, lookup)
    records = np.zeros(len(seeds), game.episode_dtype)
    for name in records.dtype.names or ():
        records[name] = finals[name]
    return records


def _mode(agent: Agent) -> int:
    if agent.kind == "constant":
        return _CONSTANT + (agent.hold[2] if agent.hold else 0)
    networks = _SAMPLED if agent.sampled else _LIKELIEST
    return {"network": networks, "random": _RANDOM, "scripted": _SCRIPTED}[agent.kind]


def _recorded_part(game: Definition) -> np.dtype:
    names = list(game.episode_dtype.names or ())
    formats, offsets = zip(*(game.state.fields[name][:2] for name in names), strict=True)  # type: ignore[index]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets})


@inlined
def _forget(network: PackedNetwork, lane: int) -> None:
    for unit in range(network.memory.shape[1]):
        network.memory[lane, unit] = 0


@inlined
def _fill_lanes(rules: Rules, lanes: np.ndarray, network: PackedNetwork, queue: _Queue) -> None:
    while queue.counts[1] < len(lanes) and queue.counts[0] < len(queue.seed):
        episode, lane = queue.counts[0], queue.counts[1]
        for byte in range(queue.params.shape[1]):
            lanes[lane, rules.params_at + byte] = queue.params[queue.row[episode], byte]
        engine.begin(rules, lanes, lane, queue.seed[episode])
        _forget(network, lane)
        queue.playing[lane] = episode
        queue.counts[0] += 1
        queue.counts[1] += 1


@inlined
def _retire(lanes: np.ndarray, network: PackedNetwork, queue: _Queue, lane: int) -> None:
    """Save the finished episode in row `lane` of the batch, and move the last running one into that row."""
    for byte in range(queue.final.shape[1]):
        queue.final[queue.playing[lane], byte] = lanes[lane, byte]
    queue.counts[1] -= 1
    last = queue.counts[1]
    engine.copy(lanes, last, lanes, lane)
    engine.copy(network.memory, last, network.memory, lane)
    queue.playing[lane] = queue.playing[last]


@inlined
def _has_ended(lanes: np.ndarray, lane: int, max_steps: int) -> bool:
    state = engine.header(lanes, lane)
    return bool((state.cause != 0) | (state.steps >= max_steps))


@inlined
def _choose(
    rules: Rules, lanes: np.ndarray, network: PackedNetwork, mode: int, lane: int, player: int, seed: int
) -> int:
    steps = engine.header(lanes, lane).steps
    if mode == _LIKELIEST:
        return forward.likeliest(network.outputs, lane)
    if mode == _SAMPLED:
        return forward.sampled(network.outputs, lane, rng.uniform(seed, rng.POLICY, steps))
    if mode == _RANDOM:
        return rng.below(seed, rng.POLICY, steps, rules.action_count)
    if mode == _SCRIPTED:
        return engine.ask_bot(rules, lanes, lane, player)
    return mode - _CONSTANT


@kernel
def _play_some(
    packed: np.ndarray,
    lanes: np.ndarray,
    queue: _Queue,
    max_steps: int,
    network: PackedNetwork,
    mode: int,
    lookup: Lookup,
) -> bool:
    """Advance the queued one-player episodes by a bounded number of steps; return whether any are left."""
    rules = engine.unpack(packed)
    played = 0
    while played < _STEPS_PER_CALL and not action_table.is_full(lookup):
        _fill_lanes(rules, lanes, network, queue)
        live = queue.counts[1]
        if live == 0:
            return False
        if mode <= _SAMPLED:
            for lane in range(live):
                engine.observe(rules, lanes, lane, 0, network.inputs)
            action_table.choose(lookup, network, live, mode == _LIKELIEST)
        if mode == _LIKELIEST:  # the common case has a loop of its own, with nothing to decide in it
            ended = False
            for lane in range(live):
                engine.advance(rules, lanes, lane, 0, lookup.chosen[lane])
                ended |= _has_ended(lanes, lane, max_steps)
        else:
            ended = True
            for lane in range(live):
                seed = engine.header(lanes, lane).seed
                engine.advance(rules, lanes, lane, 0, _choose(rules, lanes, network, mode, lane, 0, seed))
        for lane in range(live - 1 if ended else -1, -1, -1):  # downwards, so that a moved lane has been seen
            if _has_ended(lanes, lane, max_steps):
                _retire(lanes, network, queue, lane)
        played += live
    return True


@kernel
def _play_some_limited(
    packed: np.ndarray,
    lanes: np.ndarray,
    queue: _Queue,
    max_steps: int,
    network: PackedNetwork,
    mode: int,
    lookup: Lookup,
    forecasts: Forecasts,
) -> bool:
    """Advance the queued one-player episodes with human-like reflexes; return whether any are left.

    The agent's actions are delayed, and it observes a prediction of the state.
    """
    rules = engine.unpack(packed)
    played = 0
    while played < _STEPS_PER_CALL and not action_table.is_full(lookup):
        before = queue.counts[1]
        _fill_lanes(rules, lanes, network, queue)
        live = queue.counts[1]
        if live == 0:
            return False
        for lane in range(before, live):
            episode = queue.playing[lane]
            motor.begin(forecasts.motor[lane], forecasts.limits[queue.cell[episode]], queue.seed[episode])
        for lane in range(live):
            forecast.update(rules, lanes, forecasts, lane)
            if mode <= _SAMPLED:
                engine.observe(rules, forecasts.lanes, lane, 0, network.inputs)
        if mode <= _SAMPLED:
            action_table.choose(lookup, network, live, mode == _LIKELIEST)
        for lane in range(live - 1, -1, -1):
            h, seed, chosen = forecasts.motor[lane], engine.header(lanes, lane).seed, lookup.chosen[lane]
            if mode != _LIKELIEST:
                chosen = _choose(rules, forecasts.lanes, network, mode, lane, 0, seed)
            forecast.decide(rules, forecasts, lane, chosen)
            while motor.move_is_due(h) and not _has_ended(lanes, lane, max_steps):
                engine.advance(rules, lanes, lane, 0, motor.move(h))
            if _has_ended(lanes, lane, max_steps):
                _retire(lanes, network, queue, lane)
                forecast.move_lane(forecasts, queue.counts[1], lane)
        played += live
    return True


@kernel
def _decide(
    packed: np.ndarray, lanes: np.ndarray, queue: _Queue, side: _Side, limited: bool, first_new: int
) -> None:
    """Choose one player's action in each running episode. With `limited`, human-like reflexes apply."""
    rules, live, (network, mode, forecasts) = engine.unpack(packed), queue.counts[1], side
    seen, shift = forecasts.lanes if limited else lanes, forecasts.player * rng.OPPONENT
    for lane in range(first_new, live):
        episode = queue.playing[lane]
        _forget(network, lane)
        motor.begin(forecasts.motor[lane], forecasts.limits[queue.cell[episode]], queue.seed[episode] + shift)
    for lane in range(live):
        if limited:
            forecast.update(rules, lanes, forecasts, lane)
        if mode <= _SAMPLED:
            engine.observe(rules, seen, lane, forecasts.player, network.inputs)
    if mode <= _SAMPLED:
        forward.call(network, live)
    for lane in range(live):
        seed = engine.header(lanes, lane).seed + shift
        chosen = _choose(rules, seen, network, mode, lane, forecasts.player, seed)
        if limited:
            forecast.decide(rules, forecasts, lane, chosen)
        else:
            forecasts.motor[lane].held = chosen


@kernel
def _play_some_matches(
    packed: np.ndarray,
    lanes: np.ndarray,
    queue: _Queue,
    max_steps: int,
    first: _Side,
    second: _Side,
    limited: bool,
) -> bool:
    """Advance the queued two-player episodes by a bounded number of steps; return whether any are left.

    Both players have the same reflexes, so their moves fall on the same step.
    """
    rules = engine.unpack(packed)
    played = 0
    while played < _STEPS_PER_CALL:
        before = queue.counts[1]
        _fill_lanes(rules, lanes, first.network, queue)
        live = queue.counts[1]
        if live == 0:
            return False
        _decide(packed, lanes, queue, first, limited, before)
        _decide(packed, lanes, queue, second, limited, before)
        for lane in range(live - 1, -1, -1):
            each_agent, other = first.forecasts.motor[lane], second.forecasts.motor[lane]
            if not limited or motor.move_is_due(each_agent):
                engine.set_action(rules, lanes, lane, 1, motor.move(other) if limited else other.held)
                engine.advance(rules, lanes, lane, 0, motor.move(each_agent) if limited else each_agent.held)
            if _has_ended(lanes, lane, max_steps):
                _retire(lanes, first.network, queue, lane)
                engine.copy(second.network.memory, queue.counts[1], second.network.memory, lane)
                forecast.move_lane(first.forecasts, queue.counts[1], lane)
                forecast.move_lane(second.forecasts, queue.counts[1], lane)
        played += live
    return True
