"""Replacing a library's functions only while a game's code runs.

Each function is wrapped once and for good, so that a name bound by `from ... import` is covered too. The
wrapper calls the replacement that is active on the calling thread, or else the real function.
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
    """Within this context, replace library functions on this thread only.

    `table` maps each function's name, such as `time.sleep`, to its replacement.
    """
    before, current.table = current.table, table
    try:
        yield
    finally:
        current.table = before


def suspended() -> Any:
    """Return a context in which this thread calls the real library functions, not their replacements."""
    return using({})


class Wrapper:
    """Takes the place of a library function such as `time.sleep`, and forwards attribute lookups to it.

    It is an object, not a function, so that like a built-in it does not become a method when stored in a
    class.
    """

    def __init__(self, name: str, function: Any) -> None:
        self._name, self.__wrapped__ = name, function

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _at, (self._name,)


class Routed(Wrapper):
    """Wraps a library function, calling the replacement active on this thread, or else the original."""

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
    """Wrap library functions, named like `time.sleep`, so that each thread can swap in replacements.

    Names that the installed library lacks are skipped.
    """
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
    """Wrap methods, named like `threading.Thread.start`, so that each thread can swap in replacements.

    A replacement takes the instance as its first argument.
    """

    def method_for(name: str) -> Callable[..., Any]:
        def method(*arguments: Any, **keywords: Any) -> Any:
            return current.table.get(name, real[name])(*arguments, **keywords)

        return method

    for name in names:
        replace(name, method_for(name))
