"""Reading a paused script's variables by their paths, such as `game.player.score` or `len(enemies)`.

A path starts with the name of a variable, module, function or class. `main.score` is a local variable of the
function `main`, and `Ship.fuel` is an attribute of the first `Ship` found.
"""

import ast
import ctypes
import dis
import itertools
import re
import sys
from collections import deque
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import CodeType, FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from balance import usercode
from balance.hosts.expressions import UNREADABLE
from balance.kinds.pygame.runtime.run import ScriptRun
from balance.kinds.pygame.runtime.zero.calls import Placed
from balance.stand_ins.pygame_input import pygame

_MAX_VARIABLES = 3000
_MISSING = object()
PATH = re.compile(r"[\w .\[\]'()]+")  # such as `game.players[0].stats['score']`
_LAST_PART = re.compile(r"(.+\.|.+(?=\[)|)(?:(\w+)|\[([^\[]+)\])")  # what holds it, and its name or key
_SCORE_METHOD = re.compile(r"(get_?)?(score|points)", re.IGNORECASE)
_MAX_DEPTH, _MAX_DICT_ITEMS = 5, 50
_LONG_LIST, _MAX_LIST_ITEMS = 10, 2  # a short list may be of the players; a long one is of things


class _Locals:
    """A call's locals, as attributes."""

    __slots__ = ("__dict__", "__frame")
    __frame: FrameType

    def __init__(self, frame: FrameType) -> None:
        names = frame.f_locals if sys.version_info < (3, 13) else dict(frame.f_locals)
        object.__setattr__(self, "__dict__", names)
        object.__setattr__(self, "_Locals__frame", frame)

    def __setattr__(self, name: str, value: Any) -> None:
        self.__frame.f_locals[name] = value
        if sys.version_info < (3, 13):  # where `f_locals` is only a copy
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(self.__frame), 0)


class _Binding(NamedTuple):
    """A cached reference to the stack frame in which a name was found."""

    frame: FrameType
    local: str  # empty if the name is that of the function itself
    code: CodeType

    def read(self) -> Any:
        return self.frame.f_locals[self.local] if self.local else _Locals(self.frame)

    def is_current(self, run: ScriptRun) -> bool:
        """Whether the remembered stack frame is still the innermost running call of its function.

        It may not be, since many games restart by calling their main function again.
        """
        frame, code = run.top_frame, self.code
        while frame is not None and frame is not self.frame and frame.f_code is not code:
            frame = frame.f_back
        return frame is self.frame


@cache
def _reader(path: str) -> tuple[str, Callable[[Any], Any]]:
    """Split a path such as `game.player.score` into `game` and a function that reads the rest from it."""
    root = re.findall(r"\w+", path.removeprefix("len("))[0]
    try:
        return root, eval(f"lambda {root}: {path}", {"__builtins__": {"len": len}})
    except SyntaxError:  # an attribute named by a keyword, which only `setattr` can make
        raise KeyError(path) from None


class Variables(Mapping[str, Any]):
    """A running script's variables, as a mapping from paths such as `player.lives` to their values.

    Iterating gives the paths of the numbers and booleans, and of lengths such as `len(enemies)`.
    """

    def __init__(self, run: ScriptRun) -> None:
        self._run = run
        self._bindings: dict[str, _Binding] = {}
        self._instance_paths: dict[type, str] = {}
        self._roots: dict[str, Any] = {}  # the first names that have been looked up in this frame
        self.forget = self._roots.clear  # to be called before the script goes on

    def __iter__(self) -> Iterator[str]:
        paths: dict[str, None] = {}
        for path, value in _walk(self._run):
            if type(value) in (int, float, bool):
                paths[path] = None
            elif isinstance(value, list | deque | set | pygame.sprite.AbstractGroup):
                paths[f"len({path})"] = None
            if len(paths) == _MAX_VARIABLES:
                break
        return iter(paths)

    def texts(self) -> dict[str, str]:
        """Return the variables that hold a text, by path."""
        texts = ((path, value) for path, value in _walk(self._run) if type(value) is str)
        return dict(itertools.islice(texts, _MAX_VARIABLES))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, path: str) -> Any:
        name, read = _reader(path)
        if name not in self._roots:
            self._roots[name] = self._look_up(name)
        if (root := self._roots[name]) is _MISSING:
            raise KeyError(name)
        return read(root)

    def assign(self, path: str, value: float) -> None:
        """Set a variable. Raises one of `UNREADABLE` if the path does not lead to one that can be set."""
        if not (parts := _LAST_PART.fullmatch(path)):
            raise KeyError(path)
        owner, name, key = parts.groups("")
        holder = self[owner.removesuffix(".")] if owner else self._run.modules.loaded["__main__"]
        if key:
            holder[ast.literal_eval(key)] = value
        else:
            setattr(holder, name, value)
        self.forget()

    def _look_up(self, name: str) -> Any:
        binding = self._bindings.get(name)
        if binding and (self._run.is_finished or binding.is_current(self._run)):
            return binding.read()
        modules = self._run.modules.loaded
        value = vars(modules["__main__"]).get(name, _MISSING)
        if value is not _MISSING and not isinstance(value, type | FunctionType):
            return value
        # A call that has returned keeps its last values, which is how a score is read after the game's end.
        if binding := self._find_binding(name) or binding:
            self._bindings[name] = binding
            return binding.read()
        for module_name, module in modules.items():
            if name in vars(module):
                value = vars(module)[name]
                return self._instance_of(value) if isinstance(value, type) else value
            if name == module_name.rpartition(".")[2]:
                return module
        return _MISSING

    def _find_binding(self, name: str) -> _Binding | None:
        for frame in _calls_under_way(self._run):
            if frame.f_code.co_name == name:
                return _Binding(frame, "", frame.f_code)
            classes = type(frame.f_locals["self"]).__mro__ if "self" in frame.f_locals else ()
            if name in [cls.__name__ for cls in classes]:
                return _Binding(frame, "self", frame.f_code)
        for frame in _calls_under_way(self._run):
            if name in frame.f_locals:
                return _Binding(frame, name, frame.f_code)
        return None

    def _instance_of(self, cls: type) -> Any:
        """Return the first instance of `cls` reachable from the script's variables, or else `cls` itself."""
        if cls not in self._instance_paths:
            paths = (path for path, value in _walk(self._run) if isinstance(value, cls))
            outside_class = (path for path in paths if not path.startswith(cls.__name__))
            self._instance_paths[cls] = next(outside_class, "")
        path = self._instance_paths[cls]
        try:
            return self[path] if path else cls
        except UNREADABLE:
            return None


def _calls_under_way(run: ScriptRun) -> Iterator[FrameType]:
    """Yield the stack frames of the script's own functions, innermost first."""
    frame = run.top_frame
    while frame is not None:
        if "_balance_hit" in frame.f_builtins and frame.f_code.co_name != "<module>":
            yield frame
        frame = frame.f_back


def _walk(run: ScriptRun) -> Iterator[tuple[str, Any]]:
    """Yield every value reachable from the script's variables, with its path such as `game.player.x`.

    The search is breadth first, so each object gets its shortest path.
    """
    waiting = deque((path, value, 1) for path, value in (*_globals(run), *_locals(run)))
    seen: dict[int, Any] = {}  # holds the objects, so that their ids are not used again
    while waiting:
        path, value, depth = waiting.popleft()
        if type(value) not in (int, float, bool, str):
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
    calls, main = list(_calls_under_way(run)), vars(run.modules.loaded["__main__"])
    # A function's name stands for its innermost call, unless a global variable has the same name.
    innermost = {frame.f_code.co_name: frame for frame in reversed(calls)}
    for frame in reversed(calls):
        function = frame.f_code.co_name
        is_hidden = function in main and not isinstance(main[function], type | FunctionType)
        for name, value in list(frame.f_locals.items()):
            if name == "self":
                yield type(value).__name__, value
            elif innermost[function] is frame and not (is_hidden and name in main):
                yield (name if is_hidden else f"{function}.{name}"), value


def _parts(value: Any, own_modules: Container[str]) -> list[tuple[str, Any]]:
    """Return the attributes or items of a value, each with the text that it adds to a path, such as `.x`."""
    if isinstance(value, pygame.Rect | pygame.FRect | pygame.Vector2):
        return [(".x", value.x), (".y", value.y)]
    if isinstance(value, Placed):  # Pygame Zero's `Actor`, on which games keep attributes of their own
        public = [part for part in _attributes(value) if not part[0].startswith("._")]
        return [(".x", value.x), (".y", value.y), *public] if hasattr(value, "_rect") else []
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


def _only_reads(code: CodeType) -> bool:
    """Return whether a method takes no arguments, and neither sets an attribute nor draws."""
    sets = any(step.opname in ("STORE_ATTR", "STORE_GLOBAL") for step in dis.get_instructions(code))
    return (
        code.co_argcount == 1
        and not sets
        and not any("blit" in name or "draw" in name for name in code.co_names)
    )


def _attributes(instance: Any) -> list[tuple[str, Any]]:
    """Return an object's attributes. Of properties and methods, which run the game's code, only a score's."""
    of_class = vars(type(instance))
    slots = [name for cls in type(instance).__mro__ for name in getattr(cls, "__slots__", ())]
    attributes = [
        (f".{name}", getattr(instance, name, None))
        for name in dict.fromkeys([*getattr(instance, "__dict__", ()), *slots, *of_class])
        if not name.startswith(("__", "_Sprite__")) and not isinstance(of_class.get(name), property)
    ]
    for name in filter(_SCORE_METHOD.fullmatch, of_class):
        with suppress(*usercode.FAILURES):
            if isinstance(of_class[name], property):
                attributes.append((f".{name}", getattr(instance, name)))
            elif isinstance(of_class[name], FunctionType) and _only_reads(of_class[name].__code__):
                attributes.append((f".{name}()", getattr(instance, name)()))
    if isinstance(instance, pygame.sprite.Sprite):
        attributes.append((".rect", instance.rect))
    return attributes
