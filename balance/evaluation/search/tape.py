"""Recording a game's random draws and feeding them back with changes, as a probabilistic program's trace.

Draws that cannot be intercepted follow the episode's seed, which can be changed like any recorded draw.
"""

import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from balance.evaluation.search.generators import Generators

Address = tuple[int, int, int]  # of a draw: the player's moves so far, the others' since, the draws since
_Generator, _RandomState, _Random = np.random.Generator, np.random.RandomState, random.Random
_NOT_DRAWS = {"seed", "getstate", "setstate", "get_state", "set_state", "spawn", "permuted"}
_JOINT = {"dirichlet", "multinomial", "multivariate_normal", "multivariate_hypergeometric"}
_LONGEST_ORDER = 1000  # items, up to which a sample is taped as a whole permutation


class Draw(NamedTuple):
    """One recorded call of a random generator, and its result."""

    call: object  # equal for two calls only if they have the same distribution
    value: Any
    kind: str  # order: a list that is a permutation. array: independent elements. whole: anything else


class Tape:
    """Supplies and records the random draws of a replayed episode, reusing those in `given` where it can.

    `stale` marks the given values that must be replaced. Replacements come from `donor` if it has them, and
    otherwise from `generators`. If `generators` is None, the game's own are used.
    """

    def __init__(
        self,
        given: Mapping[Address, Draw],
        stale: Mapping[Address, list[int]],
        donor: Mapping[Address, Draw],
        generators: Generators | None,
    ) -> None:
        self._given, self._stale, self._donor, self.generators = given, stale, donor, generators
        self.made: dict[Address, Draw] = {}
        self.go_to(0, 0)

    def go_to(self, own_moves: int, other_moves: int) -> None:
        """Set how many moves the player and the others have made, which identifies the next random draws."""
        self._place, self._count = (own_moves, other_moves), 0

    def take(self, call: object, make: Callable[[], Any], kind: str) -> Any:
        """Return the next random draw, reusing the recorded value if it came from an identical `call`.

        Otherwise `make()` draws a new one. The value must not be modified.
        """
        address = (*self._place, self._count)
        self._count += 1
        draw = self._given.get(address)
        if draw is None or draw.call != call:
            value = make()
            draw = Draw(call, value, "whole" if kind == "array" and type(value) is not np.ndarray else kind)
        elif elements := self._stale.get(address):
            donated = self._donor.get(address)
            value = fresh = donated.value if donated and donated.call == call else make()
            if draw.kind == "array":
                value = draw.value.copy()
                value.flat[elements] = fresh.flat[elements]
            draw = Draw(call, value, draw.kind)
        self.made[address] = draw
        return draw.value


_playing: list[Tape] = []  # at most one; with none, the taped generators are plain ones


@contextmanager
def playing(tape: Tape) -> Iterator[None]:
    """Have `tape` supply and record the draws of all intercepted random generators, during a `with` block."""
    _playing.append(tape)
    try:
        yield
    finally:
        _playing.clear()


def _key(argument: Any) -> object:
    if isinstance(argument, np.ndarray):
        return argument.shape, argument.tobytes()
    if isinstance(argument, list | tuple):
        return tuple(map(_key, argument))
    return tuple(map(_key, argument.items())) if isinstance(argument, dict) else argument


def _plain(tape: Tape, method: Any, source: Any, /, *arguments: Any, **named: Any) -> Any:
    name = method.__name__
    call, kind = (name, _key(arguments), _key(named)), "whole" if name in _JOINT else "array"
    if named.get("out") is not None:
        return method(source, *arguments, **named)
    value = tape.take(call, lambda: method(source, *arguments, **named), kind)
    return value.copy() if type(value) is np.ndarray else value


def _order(tape: Tape, count: int, first: Callable[[], Sequence[int]]) -> list[int]:
    """Return and record a permutation of `range(count)` that starts with the indices from `first()`."""

    def make() -> list[int]:
        taken = list(map(int, first()))
        rest = sorted(set(range(count)).difference(taken))
        _Random(hash(tuple(taken))).shuffle(rest)
        return taken + rest

    return tape.take(("order", count), make, "order")


def _shuffle(tape: Tape, method: Any, source: Any, /, x: Any, axis: int = 0) -> None:
    def shuffled() -> list[int]:
        method(source, places := list(range(len(x))))
        return places

    if axis:
        method(source, x, axis)
    elif isinstance(x, np.ndarray):
        x[:] = x[_order(tape, len(x), shuffled)]
    else:
        for place, item in enumerate([x[at] for at in _order(tape, len(x), shuffled)]):
            x[place] = item


def _permutation(tape: Tape, method: Any, source: Any, /, x: Any, axis: int = 0) -> Any:
    items = np.arange(x) if isinstance(x, int | np.integer) else np.asarray(x)
    count = items.shape[axis]
    return items.take(_order(tape, count, lambda: method(source, count)), axis)


def _sample(tape: Tape, method: Any, source: Any, /, population: Any, k: int, counts: Any = None) -> Any:
    count = len(population)
    if counts is not None or count > _LONGEST_ORDER:
        return method(source, population, k, counts=counts)
    return [population[at] for at in _order(tape, count, lambda: method(source, range(count), k))[:k]]


def _python_choice(tape: Tape, method: Any, source: Any, /, seq: Any) -> Any:
    return seq[_plain(tape, method, source, range(len(seq)))]


def _choices(tape: Tape, method: Any, source: Any, /, population: Any, *rest: Any, **named: Any) -> Any:
    places = range(len(population))
    call = "choices", places, _key(rest), _key(named)
    chosen = tape.take(call, lambda: np.array(method(source, places, *rest, **named), int), "array")
    return [population[at] for at in chosen.tolist()]


def _numpy_choice(
    tape: Tape,
    method: Any,
    source: Any,
    /,
    a: Any,
    size: Any = None,
    replace: bool = True,
    p: Any = None,
    **named: Any,
) -> Any:
    items = np.asarray(a)
    if named or not items.size:
        return method(source, a, size, replace, p, **named)
    count = len(items) if items.ndim else int(items)
    if replace or size is None:
        places = _plain(tape, method, source, count, size, replace, p)
    elif p is None and count <= _LONGEST_ORDER:
        order = _order(tape, count, lambda: method(source, count, size, False).ravel())
        places = np.reshape(np.array(order[: int(np.prod(size))], int), size)
    else:
        call = "choice", count, _key(size), _key(p)
        places = tape.take(call, lambda: method(source, count, size, False, p), "whole").copy()
    return items[places] if items.ndim else places


_HANDLERS: dict[str, Any] = {"shuffle": _shuffle, "permutation": _permutation}
_OF_NUMPY = _HANDLERS | {"choice": _numpy_choice}
_OF_PYTHON = _HANDLERS | {"choice": _python_choice, "choices": _choices, "sample": _sample}


def _taped_method(method: Any, handler: Any) -> Any:
    def draw(generator: Any, /, *arguments: Any, **named: Any) -> Any:
        if not _playing:
            return method(generator, *arguments, **named)
        tape = _playing.pop()  # since one method may call another
        try:
            source = tape.generators.like(generator) if tape.generators else generator
            return handler(tape, method, source, *arguments, **named)
        finally:
            _playing.append(tape)

    return draw


def _taped_class(base: Any, handlers: dict[str, Any]) -> Any:
    names = [name for name in dir(base) if name[0] != "_" and name not in _NOT_DRAWS]
    methods = {
        name: _taped_method(method, handlers.get(name, _plain))
        for name in names
        if callable(method := getattr(base, name))
    }
    return type(base.__name__, (base,), methods)


def _bound(method: Any, generator: Any) -> Any:
    return lambda *arguments, **named: method(generator, *arguments, **named)


def _stand_ins() -> dict[int, tuple[Any, Any]]:
    """Return (original, recording version) for each class and function of `random` and `numpy.random`.

    The key is the original's `id`.
    """
    modern, legacy = _taped_class(_Generator, _OF_NUMPY), _taped_class(_RandomState, _OF_NUMPY)
    python, default_rng = _taped_class(_Random, _OF_PYTHON), np.random.default_rng
    pairs: list[tuple[Any, Any]] = [(_Generator, modern), (_RandomState, legacy), (_Random, python)]
    pairs.append((default_rng, lambda seed=None: modern(default_rng(seed).bit_generator)))
    for module, taped in ((random, python), (np.random, legacy)):
        for name, method in vars(taped).items():
            function: Any = getattr(module, name, None)
            if name[0] != "_" and hasattr(function, "__self__"):
                pairs.append((function, _bound(method, function.__self__)))
    return {id(original): (original, taped) for original, taped in pairs}


_STAND_INS = _stand_ins()


class Taping:
    """A context that replaces random generators and functions by versions whose draws can be recorded."""

    def __init__(self, package: str) -> None:
        """Find the random functions and classes that the user's modules and the game's `package` use."""
        self._names = [
            (members, name, *_STAND_INS[id(value)])
            for members in _namespaces(package)
            for name, value in members.items()
            if id(value) in _STAND_INS
        ]

    def __enter__(self) -> None:
        for members, name, _, taped in self._names:
            members[name] = taped

    def __exit__(self, *_: object) -> None:
        for members, name, original, _taped in self._names:
            members[name] = original


def _namespaces(package: str) -> Iterator[dict[str, Any]]:
    for name, module in list(sys.modules.items()):
        top, members = name.partition(".")[0], getattr(module, "__dict__", {})
        is_library = top in sys.stdlib_module_names or "-packages" in (members.get("__file__") or "-packages")
        is_the_games = top != "balance" and (top == package or not is_library)
        if is_the_games or name in ("random", "numpy.random", "gymnasium.utils.seeding"):
            yield members
