"""A network's forward pass in Numba, used for compiled games and Python games alike.

Each output is one chain of multiply-adds in a fixed order, so an episode's actions are the same, to the bit,
whatever else shares its batch. BLAS makes no such promise, and one flipped near-tie changes a game.
"""

from typing import NamedTuple

import numpy as np

from balance.agents import simd
from balance.agents.network import Layer, Network
from balance.agents.simd import WIDTH, Vector, load, load_one, multiply_add, store
from balance.jit import address_of, call_at, inlined, kernel

ROWS = 6  # rows in a tile: 12 running sums fill AVX2's registers and keep both FMA units busy
_USUAL_WIDTH = 64
Sums = tuple[Vector, ...]  # one for each row of a tile
_DENSE, _LSTM, _HEAD = range(3)
_NONE, _TANH, _RELU, _LEAKY_RELU, _ELU = range(5)
_ACTIVATIONS = {"none": _NONE, "tanh": _TANH, "relu": _RELU, "leaky_relu": _LEAKY_RELU, "elu": _ELU}


class PackedNetwork(NamedTuple):
    """A network's weights as flat arrays for the Numba forward pass, with working memory for each episode."""

    program: np.ndarray  # per layer: operation, inputs, outputs, activation, weights at, memory at
    weights: np.ndarray
    inputs: np.ndarray
    outputs: np.ndarray
    memory: np.ndarray  # the LSTMs' outputs and cells; zero at the start of an episode
    front: np.ndarray
    back: np.ndarray
    address: int  # of `forward`


def _padded(size: int, multiple: int = WIDTH) -> int:
    return -(-size // multiple) * multiple


def _panels(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Flatten a layer's weights and biases into the order in which the SIMD kernels read them.

    Outputs are grouped to fill one vector. Each group stores its biases, then its weights for each input.
    """
    table = np.pad(np.column_stack([bias, weight]), ((0, _padded(len(bias)) - len(bias)), (0, 0)))
    return table.reshape(-1, WIDTH, table.shape[1]).transpose(0, 2, 1).ravel()


def _lay_out(layer: Layer, is_last: bool) -> tuple[int, np.ndarray]:
    if layer.kind == "lstm":
        gates = zip(np.split(layer.weight, 4), np.split(layer.bias, 4), strict=True)
        return _LSTM, np.concatenate([_panels(weight, bias) for weight, bias in gates])
    if is_last:  # too few outputs to fill a vector, so each is a dot product
        rows = np.pad(layer.weight, ((0, 0), (0, _padded(layer.inputs) - layer.inputs)))
        return _HEAD, np.column_stack([np.pad(layer.bias[:, None], ((0, 0), (0, WIDTH - 1))), rows]).ravel()
    return _DENSE, _panels(layer.weight, layer.bias)


def build(network: Network | None, rows: int) -> PackedNetwork:
    """Pack a network for up to `rows` episodes at once. With no network, the result has no layers."""
    program, blocks = [], [np.zeros(0, np.float32)]
    weights_at = memory_at = 0
    width = WIDTH
    for layer in network.layers if network else ():
        operation, block = _lay_out(layer, network is not None and layer is network.layers[-1])
        activation = _ACTIVATIONS[layer.activation]
        program.append((operation, layer.inputs, layer.outputs, activation, weights_at, memory_at))
        blocks.append(block)
        weights_at += len(block)
        size = _padded(layer.outputs)
        memory_at += 2 * size if operation == _LSTM else 0
        width = max(width, _padded(layer.inputs) + size, 4 * size) if operation == _LSTM else max(width, size)
        width = max(width, _padded(layer.inputs))
    weights = simd.aligned_zeros(weights_at)
    weights[:] = np.concatenate(blocks)
    rows = _padded(rows, ROWS)
    packed = PackedNetwork(
        program=np.array(program, np.int64).reshape(-1, 6),
        weights=weights,
        inputs=simd.aligned_zeros(rows, width),
        outputs=simd.aligned_zeros(rows, network.outputs if network else 1),
        memory=simd.aligned_zeros(rows, memory_at),
        front=simd.aligned_zeros(rows, width),
        back=simd.aligned_zeros(rows, width),
        address=0,
    )
    return packed._replace(address=address_of(forward, packed, rows)) if network else packed


@inlined
def _dense(
    weights: np.ndarray, at: int, inputs: int, size: int, x: np.ndarray, y: np.ndarray, rows: int
) -> None:
    tiled = rows - rows % ROWS
    # With a constant row length all six rows hang off one register, which spares many
    # instructions. It is worth a second copy of the loop for the width that SB3 uses by default.
    if x.shape[1] == _USUAL_WIDTH:
        _tiles(weights, at, inputs, size, x, y, tiled, _USUAL_WIDTH)
    else:
        _tiles(weights, at, inputs, size, x, y, tiled, x.shape[1])
    for row in range(tiled, rows):
        _one_row(weights, at, inputs, size, x, y, row * x.shape[1])


@inlined
def _tiles(
    weights: np.ndarray, at: int, inputs: int, size: int, x: np.ndarray, y: np.ndarray, rows: int, stride: int
) -> None:
    """Compute a dense layer for six batch rows at a time, keeping the running sums in SIMD registers."""
    for column in range(0, size, 2 * WIDTH if simd.FITS_ONE_REGISTER else WIDTH):
        beside = min(column + WIDTH, size - WIDTH)  # past the end, the last is computed twice
        left_at, right_at = at + column * (inputs + 1), at + beside * (inputs + 1)
        for row in range(0, rows, ROWS):
            left, right = _six(load(weights, left_at)), _six(load(weights, right_at))
            for k in range(inputs):
                left = _added(left, x, row * stride + k, stride, load(weights, left_at + (k + 1) * WIDTH))
                right = _added(right, x, row * stride + k, stride, load(weights, right_at + (k + 1) * WIDTH))
            _store_six(y, row * stride + column, stride, left)
            if simd.FITS_ONE_REGISTER:  # otherwise the compiler drops all that leads to `right`
                _store_six(y, row * stride + beside, stride, right)


@inlined
def _six(vector: Vector) -> Sums:
    return vector, vector, vector, vector, vector, vector


@inlined
def _added(sums: Sums, x: np.ndarray, at: int, stride: int, weight: Vector) -> Sums:
    return (
        multiply_add(load_one(x, at), weight, sums[0]),
        multiply_add(load_one(x, at + stride), weight, sums[1]),
        multiply_add(load_one(x, at + 2 * stride), weight, sums[2]),
        multiply_add(load_one(x, at + 3 * stride), weight, sums[3]),
        multiply_add(load_one(x, at + 4 * stride), weight, sums[4]),
        multiply_add(load_one(x, at + 5 * stride), weight, sums[5]),
    )


@inlined
def _store_six(y: np.ndarray, at: int, stride: int, sums: Sums) -> None:
    store(y, at, sums[0])
    store(y, at + stride, sums[1])
    store(y, at + 2 * stride, sums[2])
    store(y, at + 3 * stride, sums[3])
    store(y, at + 4 * stride, sums[4])
    store(y, at + 5 * stride, sums[5])


@inlined
def _one_row(
    weights: np.ndarray, at: int, inputs: int, size: int, x: np.ndarray, y: np.ndarray, first: int
) -> None:
    """Compute a dense layer for a single input, four SIMD vectors of outputs at a time."""
    last, length = size - WIDTH, inputs + 1
    for a in range(0, size, 4 * WIDTH):
        b, c, d = min(a + WIDTH, last), min(a + 2 * WIDTH, last), min(a + 3 * WIDTH, last)
        sum_a, sum_b = load(weights, at + a * length), load(weights, at + b * length)
        sum_c, sum_d = load(weights, at + c * length), load(weights, at + d * length)
        for k in range(inputs):
            number, weight_at = load_one(x, first + k), at + (k + 1) * WIDTH
            sum_a = multiply_add(number, load(weights, weight_at + a * length), sum_a)
            sum_b = multiply_add(number, load(weights, weight_at + b * length), sum_b)
            sum_c = multiply_add(number, load(weights, weight_at + c * length), sum_c)
            sum_d = multiply_add(number, load(weights, weight_at + d * length), sum_d)
        store(y, first + a, sum_a)
        store(y, first + b, sum_b)
        store(y, first + c, sum_c)
        store(y, first + d, sum_d)


@inlined
def _activate(activation: int, size: int, y: np.ndarray, rows: int) -> None:
    if activation == _TANH and size == y.shape[1]:  # the rows touch, so they are one long run
        size, rows = size * rows, 1
    for row in range(rows):
        first = row * y.shape[1]
        if activation == _TANH:
            for at in range(first, first + size, WIDTH):
                store(y, at, simd.tanh(load(y, at)))
        elif activation == _RELU:
            for at in range(first, first + size, WIDTH):
                store(y, at, simd.maximum(load(y, at), simd.constant(0.0)))
        elif activation != _NONE:
            for column in range(size):
                if y[row, column] < 0:
                    y[row, column] = np.expm1(y[row, column]) if activation == _ELU else 0.01 * y[row, column]


@inlined
def _append_memory(memory: np.ndarray, at: int, inputs: int, size: int, x: np.ndarray, rows: int) -> None:
    """Append the LSTM's previous output, from `memory`, to each row of its inputs `x`."""
    for row in range(rows):
        for column in range(0, size, WIDTH):
            store(x, row * x.shape[1] + inputs + column, load(memory, row * memory.shape[1] + at + column))


@inlined
def _apply_gates(memory: np.ndarray, at: int, size: int, y: np.ndarray, rows: int) -> None:
    for row in range(rows):
        for column in range(0, size, WIDTH):
            gates = row * y.shape[1] + column
            kept = row * memory.shape[1] + at + column
            written: Vector = simd.sigmoid(load(y, gates)) * simd.tanh(load(y, gates + 2 * size))
            cell = multiply_add(simd.sigmoid(load(y, gates + size)), load(memory, kept + size), written)
            output = simd.sigmoid(load(y, gates + 3 * size)) * simd.tanh(cell)
            store(memory, kept + size, cell)
            store(memory, kept, output)
            store(y, gates, output)


@inlined
def _head(weights: np.ndarray, at: int, inputs: int, x: np.ndarray, out: np.ndarray, rows: int) -> None:
    size, stride = (inputs + WIDTH - 1) // WIDTH * WIDTH, x.shape[1]
    for output in range(out.shape[1]):
        for row in range(0, rows, 3):
            sum0 = sum1 = sum2 = load(weights, at)
            for k in range(0, size, WIDTH):
                weight = load(weights, at + WIDTH + k)
                sum0 = multiply_add(load(x, row * stride + k), weight, sum0)
                sum1 = multiply_add(load(x, (row + 1) * stride + k), weight, sum1)
                sum2 = multiply_add(load(x, (row + 2) * stride + k), weight, sum2)
            out[np.uint64(row), np.uint64(output)] = simd.total(sum0)
            out[np.uint64(row + 1), np.uint64(output)] = simd.total(sum1)
            out[np.uint64(row + 2), np.uint64(output)] = simd.total(sum2)
        at += WIDTH + size


@kernel
def forward(network: PackedNetwork, rows: int) -> None:
    """Run the network on its first `rows` inputs, filling `outputs` and updating any LSTM memory."""
    x, y, spare = network.inputs, network.front, network.back
    program = network.program
    for layer in range(len(program)):
        operation, inputs, outputs = program[layer, 0], program[layer, 1], program[layer, 2]
        weights_at, memory_at = program[layer, 4], program[layer, 5]
        size = (outputs + WIDTH - 1) // WIDTH * WIDTH
        if operation == _HEAD:
            _head(network.weights, weights_at, inputs, x, network.outputs, rows)
            return
        has_gates = operation == _LSTM
        if has_gates:
            _append_memory(network.memory, memory_at, inputs, size, x, rows)
        # One call for both kinds of layer, since each is compiled anew.
        fan_in, fan_out = (inputs + outputs, 4 * size) if has_gates else (inputs, size)
        _dense(network.weights, weights_at, fan_in, fan_out, x, y, rows)
        if has_gates:
            _apply_gates(network.memory, memory_at, size, y, rows)
        else:
            _activate(program[layer, 3], size, y, rows)
        x, y, spare = y, spare, y


@inlined
def call(network: PackedNetwork, rows: int) -> None:
    """Run the forward pass from Numba code through a function pointer, so that the caller compiles faster."""
    call_at(network.address, (network, np.int64(rows)))


@inlined
def likeliest(logits: np.ndarray, row: int) -> int:
    """Return the action with the highest logit in a row; of equals, the first."""
    best, highest = 0, logits[np.uint64(row), 0]  # unsigned, which spares Numba's test for negative indices
    for action in range(1, logits.shape[1]):
        logit = logits[np.uint64(row), np.uint64(action)]
        best, highest = (action if logit > highest else best), max(logit, highest)
    return best


@inlined
def sampled(logits: np.ndarray, row: int, draw: float) -> int:
    """Sample an action from the softmax of a row's logits. `draw` is a uniform random number in [0, 1)."""
    highest = logits[row, likeliest(logits, row)]
    whole = 0.0
    for action in range(logits.shape[1]):
        whole += np.exp(np.float64(logits[row, action] - highest))
    rest = draw * whole
    for action in range(logits.shape[1] - 1):
        rest -= np.exp(np.float64(logits[row, action] - highest))
        if rest < 0:
            return action
    return logits.shape[1] - 1
