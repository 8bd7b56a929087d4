"""A cache of a small network's actions, which spares compiled games most forward passes.

The input space is cut into boxes. For each box that play often visits, the module `regions` tries to prove
which action the network takes there, and that action is looked up from then on. So the table changes how long
an episode takes, and never how it goes.
"""

import threading
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from balance.agents import forward, regions, simd
from balance.agents.forward import PackedNetwork
from balance.agents.network import Network
from balance.jit import inlined

_MOST_INPUTS, _MOST_ACTIONS = 7, 8  # a word has a byte for each input's box, and one for a pair of actions
_KEY_BITS = 8 * _MOST_INPUTS
_KEY_MASK, _SLOTS = 2**_KEY_BITS - 1, 2**17
_UNKNOWN, _UNPROVEN, _FIRST_PAIR = range(3)
_SIDE = 0.1  # of a box, as the typical change that it makes to a unit of the first layer
_MIDDLE, _LAST = 128, 255  # boxes along an input; the first and the last have no end
_ONE_IN = 32  # one in so many visits to unknown boxes is sampled; a proof costs that many passes
_MOST_SAMPLED, _FEWEST_PROVED_AT_ONCE = 256, 64
_TRIAL_BOXES, _USEFUL_SHARE = 1000, 0.35  # a table with fewer whole boxes costs more than it saves
_writing = threading.Lock()


class Lookup(NamedTuple):
    """A cache of a network's action in each small box of input space, as arrays for Numba code.

    It includes working space for one batch of inputs. Threads share `words` and `planes`.
    """

    words: np.ndarray  # per slot, a box's key and what is known of it; none if there is no table
    planes: np.ndarray  # per slot; written before its word, and never again
    scales: np.ndarray
    chosen: np.ndarray  # per row, its action
    keys: np.ndarray  # per row
    open_rows: np.ndarray  # those whose action is yet to be found
    sampled: np.ndarray  # keys to prove
    misses: np.ndarray  # one count, of visits to unknown boxes


class _Table:
    def __init__(self, slots: int) -> None:
        self.words, self.planes = np.zeros(slots, np.int64), simd.aligned_zeros(slots, 1 + _MOST_INPUTS)
        self.tried = self.whole = 0  # boxes tried, and boxes with one action throughout


@lru_cache(8)
def _table_of(digest: str) -> _Table:
    return _Table(_SLOTS)


def start(network: Network | None, rows: int) -> Lookup:
    """Return the cache of this network's known actions, with working space for up to `rows` inputs."""
    table, scales = _Table(0), np.zeros(simd.WIDTH, np.float32)
    is_small = network and network.inputs <= _MOST_INPUTS and network.outputs <= _MOST_ACTIONS
    if network and is_small and regions.can_prove(network):
        weights = np.sqrt(np.square(network.layers[0].weight, dtype=float).mean(axis=0))
        with _writing:
            table, scales[: network.inputs] = _table_of(network.digest), (weights / _SIDE).clip(1e-3, 1e3)
    chosen, keys, open_rows = np.zeros((3, rows), np.int64)
    sampled, misses = np.zeros(_MOST_SAMPLED, np.int64), np.zeros(1, np.int64)
    return Lookup(table.words, table.planes, scales, chosen, keys, open_rows, sampled, misses)


def learn(network: Network | None, lookup: Lookup) -> Lookup:
    """Work out the network's actions in regions of input space that missed the cache, and add them to it.

    Returns the updated cache. Nothing is added until enough misses have been sampled.
    """
    if network is None or (count := lookup.misses[0] // _ONE_IN) < _FEWEST_PROVED_AT_ONCE:
        return lookup
    slots, firsts = np.unique(_slot(lookup.sampled[:count]), return_index=True)
    keys, scales = lookup.sampled[firsts], lookup.scales[: network.inputs].astype(float)
    boxes = keys[:, None] >> 8 * np.arange(network.inputs) & _LAST
    # A little wider, since the kernel rounds when it finds an input's box.
    first, second, planes = regions.choices(network, (boxes + 0.5 - _MIDDLE) / scales, 0.501 / scales)
    is_proven = (first != regions.UNPROVEN) & (boxes % _LAST != 0).all(axis=1)
    known = np.where(is_proven, _FIRST_PAIR + _MOST_ACTIONS * first + second, _UNPROVEN)
    with _writing:
        is_free = lookup.words[slots] == 0
        lookup.planes[slots[is_free], : planes.shape[1]] = planes[is_free]
        lookup.words[slots[is_free]] = (keys | known << _KEY_BITS)[is_free]
        table, lookup.misses[0] = _table_of(network.digest), 0
        table.tried += len(keys)
        table.whole += int((is_proven & (first == second)).sum())
        if table.tried > _TRIAL_BOXES and table.whole < _USEFUL_SHARE * table.tried:
            table.words = np.zeros(0, np.int64)
        return lookup._replace(words=table.words, planes=table.planes)


@inlined
def _slot(keys: Any) -> Any:
    """Return the hash-table slot for each key, which identifies a box of input space.

    Boxes that are adjacent along the first input get adjacent slots.
    """
    return (((keys >> 8) * 0x1E3779B97F4A7C15 >> 40) + (keys & _LAST)) & (_SLOTS - 1)


@inlined
def is_full(lookup: Lookup) -> bool:
    """Return whether the buffer of cache misses is full, so that play should pause to update the cache."""
    return bool(lookup.misses[0] >= _ONE_IN * _MOST_SAMPLED)


@inlined
def _look_up(lookup: Lookup, inputs: np.ndarray, rows: int) -> int:
    """Put each row's cached action in `lookup.chosen`, and return how many rows still have no action.

    Those rows get a negative number instead: the bitwise complement of their cache entry.
    """
    count = 0
    for row in range(rows):
        scaled = simd.load(inputs, row * inputs.shape[1]) * simd.load(lookup.scales, 0)
        key = lookup.keys[row] = simd.first_bytes(scaled + simd.constant(_MIDDLE)) & _KEY_MASK
        word = lookup.words[np.uint64(_slot(key))]
        known = word >> _KEY_BITS if word & _KEY_MASK == key else min(word, _UNPROVEN)
        first, second = (known - _FIRST_PAIR) >> 3, (known - _FIRST_PAIR) & 7
        lookup.chosen[row] = first if first == second else ~known
    for row in range(rows):
        lookup.open_rows[np.uint64(count)] = row
        count += lookup.chosen[row] < 0
    return count


@inlined
def _settle_by_plane(lookup: Lookup, inputs: np.ndarray, open_count: int) -> int:
    """Choose between two cached actions for each input, by which side of their boundary plane it is on.

    Returns how many inputs still need a forward pass, and moves those to the first rows of `inputs`.
    """
    count = 0
    for at in range(open_count):
        row = np.uint64(lookup.open_rows[at])
        pair, slot = ~lookup.chosen[row] - _FIRST_PAIR, np.uint64(_slot(lookup.keys[row]))
        lead = np.float64(lookup.planes[slot, 0])
        for column in range(_MOST_INPUTS):
            lead += np.float64(lookup.planes[slot, column + 1]) * inputs[row, column]
        if pair >= 0 and abs(lead) > 1:
            lookup.chosen[row] = pair >> 3 if lead > 0 else pair & 7
            continue
        if pair == _UNKNOWN - _FIRST_PAIR and not is_full(lookup):
            lookup.sampled[lookup.misses[0] // _ONE_IN] = lookup.keys[row]
            lookup.misses[0] += 1
        simd.store(inputs, count * inputs.shape[1], simd.load(inputs, np.int64(row) * inputs.shape[1]))
        lookup.open_rows[count] = row
        count += 1
    return count


@inlined
def choose(lookup: Lookup, network: PackedNetwork, rows: int, may_look_up: bool) -> None:
    """Put the likeliest action for each of the network's first `rows` inputs in `lookup.chosen`.

    With `may_look_up`, cached actions replace forward passes, so `network.outputs` is left incomplete. The
    inputs are overwritten.
    """
    has_table = may_look_up and len(lookup.words) > 0
    if has_table:
        rows = _settle_by_plane(lookup, network.inputs, _look_up(lookup, network.inputs, rows))
    forward.call(network, rows)
    for at in range(rows):
        lookup.chosen[lookup.open_rows[at] if has_table else at] = forward.likeliest(network.outputs, at)
