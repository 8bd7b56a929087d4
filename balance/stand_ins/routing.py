"""Replacing a library's functions only while a game's code runs.

Each function is wrapped once and for good, so that a name bound by `from ... import` is covered too. The
wrapper calls the stand-in in its thread's current table, or else the real function.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

Table = Mapping[str, Callable[..., Any]]  # stand-ins by the dotted name of what they replace


class _Current(threading.local):
    def __init__(self) -> None:
        self.table: Table = {}


current = _Current()
real: dict[str, Any] = {}  # what was replaced, by its dotted name


@contextmanager
def using(table: Table) -> Iterator[None]:
    """Use the stand-ins in `table` on this thread, within the block."""
    before, current.table = current.table, table
    try:
        yield
    finally:
        current.table = before


def suspended() -> Any:
    """Return a context in which this thread calls the real functions."""
    return using({})


class Wrapper:
    """Stands in a library for the function of that dotted name, and has the function's attributes.

    It is no function itself, because a built-in function that is stored in a class does not become a method.
    """

    def __init__(self, name: str, function: Any) -> None:
        self._name, self.__wrapped__ = name, function

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _at, (self._name,)


class Routed(Wrapper):
    """Calls the stand-in that this thread's current table has for a function, or else the real function."""

    def __init__(self, name: str) -> None:
        super().__init__(name, real[name])

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return current.table.get(self._name, self.__wrapped__)(*arguments, **keywords)


def _holder(name: str) -> tuple[Any, str]:
    package, *parts, last = name.split(".")
    holder = import_module(package)
    for part in parts:
        holder = getattr(holder, part, None) or import_module(f"{holder.__name__}.{part}")
    return holder, last


def _at(name: str) -> Any:
    return getattr(*_holder(name))


def route(names: Iterable[str]) -> None:
    """Wrap the functions with these dotted names, skipping any that the installed library lacks."""
    for name in names:
        if name not in real and hasattr(*_holder(name)):
            real[name] = _at(name)
            setattr(*_holder(name), Routed(name))


def replace(name: str, stand_in: Any) -> None:
    """Permanently replace a library's class or module, named by its dotted name."""
    if name not in real and hasattr(*_holder(name)):
        real[name] = _at(name)
        setattr(*_holder(name), stand_in)


def route_methods(names: Iterable[str]) -> None:
    """Wrap the methods with these dotted names. Their stand-ins take the instance as first argument."""

    def method_for(name: str) -> Callable[..., Any]:
        def method(*arguments: Any, **keywords: Any) -> Any:
            return current.table.get(name, real[name])(*arguments, **keywords)

        return method

    for name in names:
        replace(name, method_for(name))
