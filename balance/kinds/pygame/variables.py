"""Reading a paused script's variables by their paths, such as `game.player.score` or `len(enemies)`.

A path starts with a global, a local of a call under way, a module, a function (`main.score` is its local),
or a class (`Ship.fuel` is the fuel of the ship being played).
"""

import re
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from balance.hosts.expressions import UNREADABLE
from balance.kinds.pygame.reachable import calls_under_way, walk
from balance.kinds.pygame.runtime.run import ScriptRun
from balance.stand_ins.pygame_input import pygame

_MAX_VARIABLES = 400
_MISSING = object()


class _Locals:
    """A call's locals, as attributes."""

    def __init__(self, frame: FrameType) -> None:
        self.__dict__ = frame.f_locals if sys.version_info < (3, 13) else dict(frame.f_locals)


class _Binding(NamedTuple):
    """The running function call in which a name was found, so that it need not be searched for again."""

    frame: FrameType
    local: str  # empty if the name is that of the function itself
    code: CodeType

    def read(self) -> Any:
        return self.frame.f_locals[self.local] if self.local else _Locals(self.frame)

    def is_current(self, run: ScriptRun) -> bool:
        """Whether this is still its function's innermost call. Many games restart by calling themselves."""
        frame, code = run.top_frame, self.code
        while frame is not None and frame is not self.frame and frame.f_code is not code:
            frame = frame.f_back
        return frame is self.frame


@cache
def _reader(path: str) -> tuple[str, Callable[[Any], Any]]:
    """Return a path's first name, and a function from that name's value to the path's."""
    root = re.findall(r"\w+", path.removeprefix("len("))[0]
    try:
        return root, eval(f"lambda {root}: {path}", {"__builtins__": {"len": len}})
    except SyntaxError:  # an attribute named by a keyword, which only `setattr` can make
        raise KeyError(path) from None


class Variables(Mapping[str, Any]):
    """The variables of one run, by path. Iterating gives the paths of its numbers, booleans and lengths."""

    def __init__(self, run: ScriptRun) -> None:
        self._run = run
        self._bindings: dict[str, _Binding] = {}
        self._instance_paths: dict[type, str] = {}
        self._roots: dict[str, Any] = {}  # the first names that have been looked up in this frame
        self.forget = self._roots.clear  # to be called before the script goes on

    def __iter__(self) -> Iterator[str]:
        paths: dict[str, None] = {}
        for path, value in walk(self._run):
            if type(value) in (int, float, bool):
                paths[path] = None
            elif isinstance(value, list | deque | set | pygame.sprite.AbstractGroup):
                paths[f"len({path})"] = None
            if len(paths) == _MAX_VARIABLES:
                break
        return iter(paths)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, path: str) -> Any:
        name, read = _reader(path)
        if name not in self._roots:
            self._roots[name] = self._look_up(name)
        if (root := self._roots[name]) is _MISSING:
            raise KeyError(name)
        return read(root)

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
        for frame in calls_under_way(self._run):
            if frame.f_code.co_name == name:
                return _Binding(frame, "", frame.f_code)
            classes = type(frame.f_locals["self"]).__mro__ if "self" in frame.f_locals else ()
            if name in [cls.__name__ for cls in classes]:
                return _Binding(frame, "self", frame.f_code)
        for frame in calls_under_way(self._run):
            if name in frame.f_locals:
                return _Binding(frame, name, frame.f_code)
        return None

    def _instance_of(self, cls: type) -> Any:
        """Return the first instance of a class that can be reached; the class itself if there is none."""
        if cls not in self._instance_paths:
            paths = (path for path, value in walk(self._run) if isinstance(value, cls))
            self._instance_paths[cls] = next(
                (path for path in paths if not path.startswith(cls.__name__)), ""
            )
        path = self._instance_paths[cls]
        try:
            return self[path] if path else cls
        except UNREADABLE:
            return None
