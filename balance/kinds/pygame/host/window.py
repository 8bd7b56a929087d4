"""Stand-ins for opening, describing and closing a script's window, and for loading its pictures."""

import os
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

from balance.errors import InputError
from balance.isolation import routing
from balance.isolation.stand_ins import pygame
from balance.kinds.pygame.host.canvas import Canvas

_DESKTOP = (1280, 720)
_IGNORED = ("display.init", "display.set_icon", "display.toggle_fullscreen", "display.iconify")
_IGNORED += ("mouse.set_visible", "mouse.set_cursor", "mouse.set_relative_mode", "event.set_grab")  # type: ignore[assignment]


@cache
def _picture(path: str) -> Any:
    return routing.real["pygame.image.load"](path)


class Window:
    """The display of one run. `table` has its stand-ins."""

    def __init__(self, canvas: Canvas, find_file: Callable[[Any], Any]) -> None:
        self.caption, self.is_closed = "", False
        self._canvas, self._find_file = canvas, find_file
        own = {
            "init": lambda: (5, 0),
            "get_init": lambda: not self.is_closed,
            "quit": self._close,
            "display.quit": self._close,
            "display.set_mode": self.set_mode,
            "display.get_surface": lambda: canvas.screen,
            "display.get_window_size": lambda: canvas.screen.get_size(),
            "display.get_active": lambda: True,
            "display.set_caption": self._set_caption,
            "display.get_caption": lambda: (self.caption, self.caption),
            "display.get_desktop_sizes": lambda: [_DESKTOP],
            "display.list_modes": lambda *_, **__: [_DESKTOP],
            "display.Info": self._info,
            "image.load": self._load,
        }
        own |= dict.fromkeys(_IGNORED, lambda *_, **__: None)
        self.table: dict[str, Any] = {f"pygame.{name}": stand_in for name, stand_in in own.items()}

    def set_mode(self, size: Any = (0, 0), flags: int = 0, *_: Any, **__: Any) -> Any:
        if flags & pygame.OPENGL:
            raise InputError("The game draws with OpenGL, which cannot be followed. Write an Adapter for it.")
        self.is_closed = False
        return self._canvas.open((int(size[0]) or _DESKTOP[0], int(size[1]) or _DESKTOP[1]))

    def _close(self) -> None:
        self.is_closed = self._canvas.screen is not None

    def _set_caption(self, title: str, *_: Any) -> None:
        self.caption = title

    def _info(self) -> Any:
        width, height = _DESKTOP if self._canvas.screen is None else self._canvas.screen.get_size()
        return SimpleNamespace(current_w=width, current_h=height, bitsize=32, bytesize=4, hw=0, wm=1)

    def _load(self, file: Any, *arguments: Any) -> Any:
        where = self._find_file(file)
        if where is not file or not isinstance(file, str | os.PathLike):
            return routing.real["pygame.image.load"](where, *arguments)
        return _picture(os.path.abspath(file)).copy()  # noqa: PTH100


class _WindowClass:
    """pygame-ce's Window."""

    def __init__(self, title: str = "", size: Any = (640, 480), *_: Any, **__: Any) -> None:
        self.title, self.size = title, tuple(size)
        pygame.display.set_caption(title)
        pygame.display.set_mode(size)
        self.get_surface, self.flip, self.destroy = (
            pygame.display.get_surface,
            pygame.display.flip,
            pygame.quit,
        )


def install() -> None:
    """Give pygame a display, without which it cannot convert pictures."""
    pygame.display.init()
    pygame.joystick.init()
    if pygame.display.get_surface() is None:
        pygame.display.set_mode((1, 1), pygame.HIDDEN)
    routing.replace("pygame.Window", _WindowClass)
