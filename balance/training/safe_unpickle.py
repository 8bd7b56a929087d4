"""Reading the numbers out of a pickle without running any of it.

Every class or function that the pickle names is replaced by a stand-in that only keeps its arguments.
Nothing is imported or called, and arrays are rebuilt from their bytes.
"""

import base64
import io
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

_NUMBER_TYPES = {f"{kind}{size}" for kind in "fiub" for size in (1, 2, 4, 8)}


class _StandIn(dict[Any, Any]):
    name = ""  # of the class or function
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *_: Any, **__: Any) -> "_StandIn":
        return super().__new__(cls)

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __call__(self, *arguments: Any) -> "_StandIn":
        return _StandIn(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def extend(self, items: Any) -> None:
        pass

    append = extend


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # New each time, so that a pickle can alter no class of ours.
        return type("_StandIn", (_StandIn,), {"name": f"{module}.{name}"})


def read(content: bytes) -> Any:
    """Return a pickle's content, with a stand-in for each object. Raises ValueError if it is damaged."""
    try:
        return _Reader(io.BytesIO(content)).load()
    except Exception as error:  # a damaged pickle fails in almost any way
        raise ValueError("it is damaged, or is not a pickle") from error


def serialized(entry: Mapping[str, Any]) -> Any:
    """Decode an entry of a zip's `data` that stable-baselines3 stored as a base64 pickle."""
    return read(base64.b64decode(str(entry.get(":serialized:"))))


def array(value: Any) -> np.ndarray:
    """Convert a number, or the stand-in of a NumPy array or scalar, to an array. Raises ValueError if not."""
    try:
        return np.array(value) if isinstance(value, int | float) else _rebuilt(value)
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise ValueError("it holds something else in place of numbers") from error


def _rebuilt(stand_in: _StandIn) -> np.ndarray:
    order: Any
    axes: list[Any] = []
    if stand_in.name.endswith(".scalar"):
        (dtype, content), shape, order = stand_in.arguments, (), "C"
    elif stand_in.state is None:
        content, dtype, shape, order, *axes = stand_in.arguments  # a transposed array has its axes too
    else:
        _, shape, dtype, is_fortran, content = stand_in.state
        order = "F" if is_fortran else "C"
    if dtype.arguments[0] not in _NUMBER_TYPES or not isinstance(content, bytes | bytearray):
        raise ValueError("it holds an array that is not of numbers")
    kind = np.dtype(dtype.arguments[0]).newbyteorder(">" if dtype.state[1] == ">" else "<")
    flat = np.frombuffer(content, kind)
    return flat.reshape(shape).transpose(axes[0]) if order == "K" else flat.reshape(shape, order=order)
