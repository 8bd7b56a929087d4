"""Running a script's `__del__` methods when it ends, rather than whenever its objects are collected."""

import gc
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType

from balance import usercode


def run_all(modules: Iterable[ModuleType]) -> None:
    """Call `__del__` on every live object of these modules' classes, and then disable it."""
    namespaces, objects = {id(vars(module)) for module in modules}, gc.get_objects()
    classes = tuple(
        kind
        for kind in objects
        if issubclass(type(kind), type)
        and id(getattr(vars(kind).get("__del__"), "__globals__", None)) in namespaces
    )
    for found in objects:
        if issubclass(type(found), classes):
            with suppress(*usercode.FAILURES):  # as Python ignores them
                found.__del__()
    for kind in classes:
        kind.__del__ = lambda _: None
