"""Numba code that steps any built-in game.

A "lane" is one episode's memory: its state, parameters, events and actions, in one row of a byte array. The
functions here call a game's rules through function pointers, so they are compiled once for all games and cost
a plain C call per step.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from balance import builtin
from balance.builtin.definition import Definition, state_dtype
from balance.jit import Record, c_function, inlined

_EVENT_WORDS = 8  # every lane has room for at least this many events
_HEADER = numba.from_dtype(state_dtype())


class Rules(NamedTuple):
    """The addresses of a game's compiled functions, and the byte offsets within an episode's memory."""

    reset: int
    step: int
    observe: int
    measure_terms: int
    bot: int
    perceive: int
    params_at: int
    events_at: int
    actions_at: int
    action_count: int
    players: int


def _lane_dtype(game: Definition) -> np.dtype:
    parts = [("state", game.state), ("params", game.params_dtype), ("events", game.events)]
    spare = ("spare", "i8", (max(_EVENT_WORDS - game.events.itemsize // 8, 0),))
    return np.dtype([*parts, spare, ("actions", "i8", (game.players,))], align=True)


def new_lanes(game: Definition, count: int) -> np.ndarray:
    """Return a zeroed structured array with the state, parameters, events and actions of `count` episodes."""
    return np.zeros(count, _lane_dtype(game))


def as_bytes(records: np.ndarray) -> np.ndarray:
    """View a structured array as rows of bytes, so that compiled code sees the same type for every game."""
    return records.view(np.uint8).reshape(len(records), records.itemsize)


@cache
def _entry_points(name: str) -> tuple[Any, ...]:
    game = builtin.load(name)
    s, p, e = (numba.from_dtype(dtype) for dtype in (game.state, game.params_dtype, game.events))
    player = types.int64
    return (
        c_function(game.reset, types.void(s, p)),
        c_function(game.step, types.void(s, p, types.CPointer(types.int64), e)),
        c_function(game.observe, types.void(s, p, player, types.CPointer(types.float32))),
        c_function(game.measure_terms, types.void(s, p, e, player, types.CPointer(types.float64))),
        c_function(game.bot, types.int64(s, p, player)),
        c_function(game.perceive, types.void(s, p, types.float64)),
    )


def compiled_rules(game: Definition) -> np.ndarray:
    """Return the addresses of a game's compiled functions, and its memory offsets, as an int64 array.

    The order is that of the `Rules` named tuple, which Numba would be slow to accept on every call.
    """
    fields: Any = _lane_dtype(game).fields
    offsets = [fields[part][1] for part in ("params", "events", "actions")]
    addresses = [entry.address for entry in _entry_points(game.name)]
    return np.array([*addresses, *offsets, len(game.actions.names), game.players], np.int64)


@inlined
def unpack(r: np.ndarray) -> Rules:
    """Convert the int64 array of a game's function addresses and memory offsets to a `Rules` named tuple."""
    return Rules(r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8], r[9], r[10])


def _caller(result: Any) -> Any:
    """Return a Numba intrinsic that calls a C function by address. All its arguments must be 64 bits wide."""

    @intrinsic
    def call(_: Any, address: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            words = cgutils.unpack_tuple(builder, values[1])
            returned = ir.VoidType() if result is types.void else ir.IntType(64)
            function = ir.FunctionType(returned, [word.type for word in words])
            answer = builder.call(builder.inttoptr(values[0], function.as_pointer()), words)
            return context.get_dummy_value() if result is types.void else answer

        return result(address, arguments), generate

    return call


def _caster(target: Any) -> Any:
    """Return a Numba intrinsic that casts an integer address to `target`, a record or pointer type."""

    @intrinsic
    def cast(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], context.get_value_type(target))

        return target(address), generate

    return cast


@intrinsic
def _copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to, origin = (builder.inttoptr(address, cgutils.voidptr_t) for address in values[:2])
        cgutils.raw_memmove(builder, to, origin, values[2], 1)
        return context.get_dummy_value()

    return types.void(target, source, count), generate


_call, _call_for_int = _caller(types.void), _caller(types.int64)
_header_at, _integers_at = _caster(_HEADER), _caster(types.CPointer(types.int64))


@inlined
def _address(rows: np.ndarray, row: int) -> int:
    return int(np.int64(rows.ctypes.data) + row * rows.strides[0])


@inlined
def header(lanes: np.ndarray, lane: int) -> Record:
    """Return a writable view of the state fields that all games share, such as score, for episode `lane`."""
    return _header_at(_address(lanes, lane))


@inlined
def set_action(rules: Rules, lanes: np.ndarray, lane: int, player: int, action: int) -> None:
    """Set a player's action in episode number `lane`. It applies at every step until it is set again."""
    _integers_at(_address(lanes, lane) + rules.actions_at)[player] = action


@inlined
def begin(rules: Rules, lanes: np.ndarray, lane: int, seed: int) -> None:
    """Start a new episode in row `lane` of `lanes`, with the parameter values already stored in that row."""
    at = _address(lanes, lane)
    words = _integers_at(at)
    for word in range(rules.params_at // 8):
        words[word] = 0
    for player in range(rules.players):
        set_action(rules, lanes, lane, player, 0)
    header(lanes, lane).seed = seed
    _call(rules.reset, (at, at + rules.params_at))


@inlined
def clear_events(rules: Rules, lanes: np.ndarray, lane: int) -> None:
    """Zero the record of what happened in the last step, such as "died", for episode number `lane`."""
    events = _integers_at(_address(lanes, lane) + rules.events_at)
    for word in range(_EVENT_WORDS):  # a known count is two stores, where any other is a call to memset
        events[word] = 0
    for word in range(_EVENT_WORDS, (rules.actions_at - rules.events_at) // 8):
        events[word] = 0


@inlined
def advance(rules: Rules, lanes: np.ndarray, lane: int, player: int, action: int) -> None:
    """Step episode number `lane` once, with `action` for `player` and any opponent's most recent action."""
    at = _address(lanes, lane)
    clear_events(rules, lanes, lane)
    set_action(rules, lanes, lane, player, action)
    state = header(lanes, lane)
    state.steps += 1
    state.seconds += state.step_seconds
    _call(rules.step, (at, at + rules.params_at, at + rules.actions_at, at + rules.events_at))


@inlined
def observe(rules: Rules, lanes: np.ndarray, lane: int, player: int, out: np.ndarray) -> None:
    """Write the player's observation to row `lane` of `out`."""
    at = _address(lanes, lane)
    _call(rules.observe, (at, at + rules.params_at, player, _address(out, lane)))


@inlined
def measure_terms(rules: Rules, lanes: np.ndarray, lane: int, player: int, out: np.ndarray) -> None:
    """Write the player's reward terms for the last step to row `lane` of `out`."""
    at = _address(lanes, lane)
    _call(rules.measure_terms, (at, at + rules.params_at, at + rules.events_at, player, _address(out, lane)))


@inlined
def ask_bot(rules: Rules, lanes: np.ndarray, lane: int, player: int) -> int:
    """Return the action that the game's hand-written bot would take for `player` in episode number `lane`."""
    at = _address(lanes, lane)
    return _call_for_int(rules.bot, (at, at + rules.params_at, player))


@inlined
def perceive(rules: Rules, lanes: np.ndarray, lane: int, misplacement: float) -> None:
    """Overwrite the state of episode number `lane` with what a simulated human would perceive.

    Moving objects are shifted by the distance that they travel in `misplacement` steps.
    """
    at = _address(lanes, lane)
    _call(rules.perceive, (at, at + rules.params_at, misplacement))


@inlined
def copy(rows: np.ndarray, row: int, into: np.ndarray, at: int) -> None:
    """Do `into[at] = rows[row]` as a raw copy of bytes. The two arrays must have the same row layout."""
    if rows.size:  # rows of no length still have a stride
        _copy_bytes(_address(into, at), _address(rows, row), rows.strides[0])
