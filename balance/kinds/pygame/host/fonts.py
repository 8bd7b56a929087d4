"""Fonts that are opened once, cannot be missing, and note the text that they render."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import Any

from balance.isolation import routing
from balance.isolation.stand_ins import pygame

_STYLES = ("bold", "italic", "underline", "strikethrough", "align", "point_size", "linesize")
_Style = tuple[tuple[str, Any], ...]


@lru_cache(maxsize=256)
def _opened(path: str | None, size: int, style: _Style) -> Any:
    font = None
    for file in (path, path and os.path.basename(path), None):  # noqa: PTH119 (the second is pygame's own)
        with suppress(OSError, pygame.error):
            font = font or routing.real["pygame.font.Font"](file, size)
    for name, value in style:
        getattr(font, f"set_{name}")(value) if name == "linesize" else setattr(font, name, value)
    return font


@lru_cache(maxsize=50_000)
def _rendered_size(font: tuple[str | None, int, _Style], text: str, wraplength: int) -> tuple[int, int]:
    return _opened(*font).render(text, True, "white", None, wraplength).get_size()


class Font:
    """pygame's Font."""

    def __init__(self, filename: Any = None, size: float = 20) -> None:
        is_path = isinstance(filename, str | os.PathLike)
        self.__dict__["_font"] = os.path.abspath(filename) if is_path else None, max(int(size), 1), ()  # noqa: PTH100

    def __getattr__(self, name: str) -> Any:
        if name.startswith("set_") and name[4:] in _STYLES:
            return lambda value: setattr(self, name[4:], value)
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_opened(*self._font), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _STYLES:
            path, size, style = self._font
            name, value = "_font", (path, size, tuple(sorted({**dict(style), name: value}.items())))
        self.__dict__[name] = value

    def render(
        self,
        text: Any,
        antialias: bool = True,
        color: Any = "white",
        bgcolor: Any = None,
        wraplength: int = 0,
    ) -> Any:
        """Return the text as a surface, which is blank if no one will look at it."""
        table = routing.current.table
        if "blank_text" in table:
            surface = pygame.Surface(_rendered_size(self._font, text, wraplength), pygame.SRCALPHA)
        else:
            surface = _opened(*self._font).render(text, bool(antialias), color, bgcolor, wraplength)
        if "label" in table and isinstance(text, str):
            table["label"](surface, text)
        return surface


class FreetypeFont:
    """pygame.freetype's Font, as far as games use it."""

    def __init__(self, file: Any = None, size: float = 0, *_: Any, **__: Any) -> None:
        self._file, self.size, self.fgcolor = file, size, "black"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("get_sized"):
            return lambda size=0: int(size or self.size)
        raise AttributeError(name)

    def render(self, text: str, fgcolor: Any = None, bgcolor: Any = None, *_: Any, **options: Any) -> Any:
        """Return the text as a surface, and its rectangle."""
        font = Font(self._file, options.get("size") or self.size or 20)
        surface = font.render(text, True, fgcolor or self.fgcolor, bgcolor)
        return surface, surface.get_rect()

    def render_to(self, surf: Any, dest: Any, text: str, *arguments: Any, **options: Any) -> Any:
        """Draw the text, and return where."""
        surface, _ = self.render(text, *arguments, **options)
        return routing.current.table["blit"]("||text|1", None, True, surf, surface, dest)

    def get_rect(self, text: str, *_: Any, **options: Any) -> Any:
        """Return the text's rectangle."""
        return self.render(text, size=options.get("size"))[1]


@lru_cache(maxsize=256)
def _system_font(name: Any, bold: bool, italic: bool) -> str | None:
    return pygame.font.match_font(name, bold, italic) if name else None


def _sys_font(name: Any, size: float, bold: bool = False, italic: bool = False, *_: Any) -> Font:
    with routing.suspended():  # the search runs a program, in real time
        return Font(_system_font(tuple(name) if isinstance(name, list) else name, bold, italic), size)


def install() -> None:
    """Replace pygame's fonts in this process, for good."""
    pygame.font.init()
    replacements = {"font.Font": Font, "Font": Font, "font.SysFont": _sys_font, "font.quit": lambda: None}
    replacements |= {
        "freetype.Font": FreetypeFont,
        "freetype.SysFont": lambda _, size, *__, **___: FreetypeFont(None, size),
    }
    for name, stand_in in replacements.items():
        routing.replace(f"pygame.{name}", stand_in)
