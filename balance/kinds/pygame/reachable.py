"""Listing the values that can be reached from a paused script's globals and locals."""

import re
from collections import deque
from collections.abc import Container, Iterator
from types import FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from balance.kinds.pygame.runtime.run import ScriptRun
from balance.stand_ins.pygame_input import pygame

PATH = re.compile(r"[\w.\[\]']+")  # such as `game.players[0].stats['score']`
_MAX_DEPTH, _MAX_DICT_ITEMS = 4, 50
_LONG_LIST, _MAX_LIST_ITEMS = 10, 2  # a short list may be of the players; a long one is of things


def calls_under_way(run: ScriptRun) -> Iterator[FrameType]:
    """Yield the stack frames of the script's own functions, innermost first."""
    frame = run.top_frame
    while frame is not None:
        if "_balance_hit" in frame.f_builtins and frame.f_code.co_name != "<module>":
            yield frame
        frame = frame.f_back


def walk(run: ScriptRun) -> Iterator[tuple[str, Any]]:
    """Yield each value's path and the value, breadth first, so that an object is met by its shortest path."""
    waiting = deque((path, value, 1) for path, value in (*_globals(run), *_locals(run)))
    seen: dict[int, Any] = {}  # holds the objects, so that their ids are not used again
    while waiting:
        path, value, depth = waiting.popleft()
        if type(value) not in (int, float, bool):
            if id(value) in seen or isinstance(value, str | FunctionType | ModuleType):
                continue
            seen[id(value)] = value
        if PATH.fullmatch(path):
            yield path, value
            parts = _parts(value, run.modules.loaded) if depth < _MAX_DEPTH else ()
            waiting += [(path + step, part, depth + 1) for step, part in parts]


def _globals(run: ScriptRun) -> Iterator[tuple[str, Any]]:
    library = vars(pygame) | vars(pygame.locals)
    modules = run.modules.loaded
    for module_name in sorted(modules, key=lambda name: name != "__main__"):
        prefix = "" if module_name == "__main__" else module_name.rpartition(".")[2] + "."
        for name, value in vars(modules[module_name]).items():
            if name not in library and not name.startswith("__"):
                yield prefix + name, value


def _locals(run: ScriptRun) -> Iterator[tuple[str, Any]]:
    for frame in reversed(list(calls_under_way(run))):
        for name, value in list(frame.f_locals.items()):
            yield type(value).__name__ if name == "self" else f"{frame.f_code.co_name}.{name}", value


def _parts(value: Any, own_modules: Container[str]) -> list[tuple[str, Any]]:
    """Return the attributes or items of a value, each with the text that it adds to a path, such as `.x`."""
    if isinstance(value, pygame.Rect | pygame.FRect | pygame.Vector2):
        return [(".x", value.x), (".y", value.y)]
    if isinstance(value, pygame.sprite.GroupSingle):
        return [(".sprite", value.sprite)]
    if isinstance(value, dict):
        items = list(value.items())[:_MAX_DICT_ITEMS]
        return [(f"[{key!r}]", item) for key, item in items if isinstance(key, str)]
    if isinstance(value, list):
        firsts = value[:_MAX_LIST_ITEMS] if len(value) < _LONG_LIST else []
        return [(f"[{index}]", item) for index, item in enumerate(firsts)]
    if isinstance(value, type):
        members = vars(value).items() if value.__module__ in own_modules else ()
        return [(f".{name}", item) for name, item in members if not name.startswith("__")]
    if type(value).__module__ in own_modules or isinstance(value, SimpleNamespace):
        return _attributes(value)
    return []


def _attributes(instance: Any) -> list[tuple[str, Any]]:
    """Return an object's attributes. Properties are left out, since reading one runs the game's code."""
    of_class = vars(type(instance))
    slots = [name for cls in type(instance).__mro__ for name in getattr(cls, "__slots__", ())]
    attributes = [
        (f".{name}", getattr(instance, name, None))
        for name in dict.fromkeys([*getattr(instance, "__dict__", ()), *slots, *of_class])
        if not name.startswith("__") and not isinstance(of_class.get(name), property)
    ]
    if isinstance(instance, pygame.sprite.Sprite):
        attributes.append((".rect", instance.rect))
    return attributes
