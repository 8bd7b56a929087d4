"""Sixteen floats at a time, for Numba kernels. LLVM maps them to whatever vectors the processor has."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model

from balance.jit import inlined

WIDTH = 16
# Whether one register holds a whole vector. Otherwise it takes two (AVX2) or four (NEON).
FITS_ONE_REGISTER = "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features())
Vector = Any

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{WIDTH}")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]], inbounds=True)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), number, _INDEX(0))
    return _shuffle(builder, first, [0] * WIDTH)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Load a vector from a contiguous array of any shape, starting at a flat `index`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.bitcast(_element(context, builder, signature, values), _FLOATS.as_pointer())
        return builder.load(pointer, align=4)

    return _vector(array, types.int64), generate


@intrinsic
def load_one(_: Any, array: Any, index: Any) -> Any:
    """Return a vector that is filled with the array's float at a flat `index`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, builder.load(_element(context, builder, signature, values)))

    return _vector(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the vector to a contiguous array, from a flat `index` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.bitcast(_element(context, builder, signature, values), _FLOATS.as_pointer())
        builder.store(values[2], pointer, align=4)
        return context.get_dummy_value()

    return types.void(array, types.int64, _vector), generate


@intrinsic
def constant(_: Any, number: Any) -> Any:
    """Return a vector that is filled with `number`."""
    return _vector(types.float32), lambda context, builder, signature, values: _spread(builder, values[0])


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, fused where the processor can."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
        return builder.call(fused, values)

    return _vector(_vector, _vector, _vector), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of a vector's floats, added in a fixed order so that all processors agree."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest, size = values[0], WIDTH
        while size > 1:
            size //= 2
            halves = [_shuffle(builder, rest, list(range(start, start + size))) for start in (0, size)]
            rest = builder.fadd(*halves)
        return builder.extract_element(rest, _INDEX(0))

    return types.float32(_vector), generate


@intrinsic
def first_bytes(_: Any, vector: Any) -> Any:
    """Clamp the vector's first eight floats to 0-255, and pack them as an integer's bytes. NaN gives 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x = _shuffle(builder, values[0], list(range(8)))
        for comparison, limit in ((">", ir.Constant(x.type, 0.0)), ("<", ir.Constant(x.type, 255.0))):
            x = builder.select(builder.fcmp_ordered(comparison, x, limit), x, limit)
        whole = builder.fptosi(x, ir.VectorType(_INDEX, 8))
        return builder.bitcast(builder.trunc(whole, ir.VectorType(ir.IntType(8), 8)), ir.IntType(64))

    return types.int64(_vector), generate


def _binary(emit: Any) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _vector(_vector, _vector), lambda context, builder, signature, values: emit(builder, *values)

    return apply


def _define(symbol: Any, instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _clamp(builder: Any, x: Any, limit: Any) -> Any:
    """Clamp `x` to ±`limit` by comparing bit patterns, which leaves the floating-point units free."""
    integers = ir.VectorType(_INDEX, WIDTH)
    bits, high, low = (builder.bitcast(vector, integers) for vector in (x, limit, builder.fneg(limit)))
    bits = builder.select(builder.icmp_signed("<", bits, high), bits, high)
    return builder.bitcast(builder.select(builder.icmp_unsigned("<", bits, low), bits, low), _FLOATS)


clamp = _binary(_clamp)


@inlined
def tanh(x: Vector) -> Vector:
    """Return tanh to within 2e-6, by a minimax rational fit on [-7, 7]."""
    x = clamp(x, constant(7.0))
    square = x * x
    top = multiply_add(square, constant(3.92996163e-06), constant(0.00227697824))
    top = multiply_add(square, top, constant(0.123021711))
    top = multiply_add(square, top, constant(0.999995687))
    bottom = multiply_add(square, constant(0.000142349677), constant(0.0210721304))
    bottom = multiply_add(square, bottom, constant(0.456340195))
    bottom = multiply_add(square, bottom, constant(1.0))
    return x * top / bottom


@inlined
def sigmoid(x: Vector) -> Vector:
    """Return the logistic function, by way of `tanh`."""
    half = constant(0.5)
    return multiply_add(tanh(x * half), half, half)


def aligned_zeros(*shape: int) -> np.ndarray:
    """Return float32 zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    raw = np.zeros(size + WIDTH, np.float32)
    start = -raw.ctypes.data % (4 * WIDTH) // 4
    return raw[start : start + size].reshape(shape)
