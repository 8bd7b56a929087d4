"""Reading a stopped script's variables and what it has written on the screen, through short expressions.

A name is a global, a local of a call under way, a module, a function (`main.score` is its local), or a class
(`Ship.fuel` is that of the ship being played).
"""

import sys
from collections import deque
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from balance.errors import InputError
from balance.isolation.stand_ins import pygame
from balance.kinds.pygame.expressions import FUNCTIONS, HELPER_PREFIX, compiled
from balance.kinds.pygame.host.run import Run
from balance.kinds.pygame.reachable import calls_under_way, walk
from balance.kinds.pygame.text_numbers import number_in

UNREADABLE = (LookupError, AttributeError, NameError, TypeError, ValueError)  # as when it does not exist yet
_MAX_VARIABLES = 400
_MISSING = object()


class _Locals:
    """A call's locals, as attributes."""

    def __init__(self, frame: FrameType) -> None:
        self.__dict__ = frame.f_locals if sys.version_info < (3, 13) else dict(frame.f_locals)


class _Binding(NamedTuple):
    """The call in which a name was found."""

    frame: FrameType
    local: str  # empty if the name is that of the function itself
    code: CodeType

    def read(self) -> Any:
        return self.frame.f_locals[self.local] if self.local else _Locals(self.frame)

    def is_current(self, run: Run) -> bool:
        """Whether it is the innermost call of its function. Many games start again by calling themselves."""
        frame, code = run.top_frame, self.code
        while frame is not None and frame is not self.frame and frame.f_code is not code:
            frame = frame.f_back
        return frame is self.frame


class Variables:
    """The names that an expression can use, in one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._bindings: dict[str, _Binding] = {}
        self._instance_paths: dict[type, str] = {}
        helpers = {**FUNCTIONS, "text": self._shows, "number": self._number}
        self._helpers = {HELPER_PREFIX + name: function for name, function in helpers.items()}

    def value(self, expression: str) -> Any:
        """Return an expression's value, or None if it cannot be read just now."""
        try:
            return compiled(expression)(self)
        except InputError:
            raise
        except UNREADABLE:
            return None

    def why_unreadable(self, expression: str) -> str:
        """Return the error that reading an expression gives; empty if there is none."""
        try:
            compiled(expression)(self)
        except UNREADABLE as error:
            return f"{error} is not defined" if isinstance(error, KeyError) else str(error)
        return ""

    def numbers(self) -> dict[str, Any]:
        """Return each number, boolean and length that is within reach, by the expression that reads it."""
        found = {}
        for path, value in walk(self._run):
            if type(value) in (int, float, bool):
                found[path] = value
            elif isinstance(value, list | deque | set | pygame.sprite.AbstractGroup):
                found[f"len({path})"] = len(value)
            if len(found) == _MAX_VARIABLES:
                break
        return found

    def __getitem__(self, name: str) -> Any:
        binding = self._bindings.get(name)
        if binding and (self._run.is_finished or binding.is_current(self._run)):
            return binding.read()
        if name in self._helpers:
            return self._helpers[name]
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
        raise KeyError(name)

    def _shows(self, words: str) -> bool:
        return words.casefold() in " ".join(self._strings()).casefold()

    def _number(self, label: str) -> float | None:
        return number_in(self._strings(), label)

    def _strings(self) -> list[str]:
        return [string for string, *_ in self._run.texts]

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
        """The class itself if it has none, as when it only holds settings or state."""
        if cls not in self._instance_paths:
            paths = (path for path, value in walk(self._run) if isinstance(value, cls))
            self._instance_paths[cls] = next(
                (path for path in paths if not path.startswith(cls.__name__)), ""
            )
        path = self._instance_paths[cls]
        return self.value(path) if path else cls
