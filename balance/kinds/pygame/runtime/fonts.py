"""Stand-ins for pygame's fonts, which are cached, cannot be missing, and record the text they render."""

import io
import os
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from balance.kinds.pygame.runtime import assets
from balance.kinds.pygame.runtime.assets import Asset
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import pygame

from pygame import freetype, sysfont  # isort: skip (the stand-ins import pygame without its greeting)

LABEL, NOTE_TEXT = "label a surface", "note drawn text"  # in a run's table
_ATTRIBUTES = {"bold", "italic", "underline", "strikethrough", "align", "point_size", "outline"}
_HASHABLE = (tuple, str, int, type(None))
_MOST_KEPT_PIXELS = 4_000_000  # of rendered text
_File = Asset | bytes | str | None  # a file, its content, or the name of pygame's own
_Settings = tuple[tuple[str, Any], ...]  # attributes and `set_` methods, in the order of their use


def _file_of(file: Any) -> _File:
    if file is None:
        return None
    if not (assets.is_path(file) or isinstance(file, bytes)):
        start, content = file.tell(), file.read()
        file.seek(start)
        return content
    asset, own = assets.find(file), pygame.font.get_default_font()
    return own if asset is None and os.fsdecode(file).endswith(own) else asset


def _openable(file: _File) -> Any:
    content = _content(file) if isinstance(file, Asset) else file
    return io.BytesIO(content) if isinstance(content, bytes) else content


@lru_cache(maxsize=256)
def _content(file: Asset) -> bytes:
    """Return a font file's bytes, so that pygame need not hold the file open, which locks it on Windows."""
    return Path(file.path).read_bytes()


@lru_cache(maxsize=256)
def _opened(file: _File, size: int, settings: _Settings) -> Any:
    real = routing.real["pygame.font.Font"]
    try:
        font = real(_openable(file), size)
        font.size(" ")  # a damaged file fails only now
    except (OSError, pygame.error):
        font = real(None, size)
    for name, value in settings:
        getattr(font, name)(value) if name.startswith("set_") else setattr(font, name, value)
    return font


@lru_cache(maxsize=4096)
def _size_of(font: tuple[_File, int, _Settings], text: Any) -> tuple[int, int]:
    return _opened(*font).size(text)


class _Rendered(dict[Any, Any]):
    """A cache of rendered texts, since games render most of them anew in every frame."""

    pixels = 0

    def __missing__(self, key: tuple[Any, ...]) -> Any:
        font, *arguments = key
        surface = _opened(*font).render(*arguments)
        self.pixels += max(surface.get_width() * surface.get_height(), 100)
        if self.pixels > _MOST_KEPT_PIXELS:
            self.clear()
            self.pixels = 0
        self[key] = surface
        return surface


_rendered = _Rendered()


def _hashable(colour: Any) -> Any:
    return colour if isinstance(colour, _HASHABLE) else tuple(colour)


class Font:
    """A stand-in for `pygame.font.Font`."""

    def __init__(self, filename: Any = None, size: float = 20) -> None:
        self.__dict__["_font"] = _file_of(filename), max(int(size), 1), ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(_opened(*self._font), name)
        if name.startswith("set_"):
            return lambda value: self._change(name[4:] if name[4:] in _ATTRIBUTES else name, value)
        return member

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _ATTRIBUTES:
            self._change(name, value)
        else:
            object.__setattr__(self, name, value)

    def _change(self, name: str, value: Any) -> None:
        file, size, settings = self._font
        font = file, size, (*(setting for setting in settings if setting[0] != name), (name, value))
        _opened(*font)  # which raises if the value is wrong
        self.__dict__["_font"] = font

    def size(self, text: Any) -> tuple[int, int]:
        """Return the width and height that the text would have."""
        return _size_of(self._font, text)

    def render(
        self,
        text: Any,
        antialias: bool = True,
        color: Any = "white",
        bgcolor: Any = None,
        wraplength: int = 0,
    ) -> Any:
        """Return the text as a surface."""
        if bgcolor is not None or type(color) is not tuple:
            color, bgcolor = _hashable(color), _hashable(bgcolor)
        return _labelled(
            _rendered[self._font, text, bool(antialias), color, bgcolor, wraplength].copy(), text
        )


def _labelled(surface: Any, text: Any) -> Any:
    if isinstance(text, str) and (label := routing.current.table.get(LABEL)):
        label(surface, text)
    return surface


class FreetypeFont(freetype.Font):
    """A stand-in for `pygame.freetype.Font`."""

    def __init__(self, file: Any = None, *arguments: Any, **keywords: Any) -> None:
        with suppress(OSError, pygame.error):
            super().__init__(_openable(_file_of(file)), *arguments, **keywords)
            return
        super().__init__(None, *arguments, **keywords)

    def render(self, text: Any, *arguments: Any, **keywords: Any) -> Any:
        """Return the text as a surface, and its rectangle."""
        surface, rect = super().render(text, *arguments, **keywords)
        return _labelled(surface, text), rect

    def render_to(self, surf: Any, dest: Any, text: Any, *arguments: Any, **keywords: Any) -> Any:
        """Draw the text, and return where."""
        rect = super().render_to(surf, dest, text, *arguments, **keywords)
        if isinstance(text, str) and (note := routing.current.table.get(NOTE_TEXT)):
            note(surf, text, rect)
        return rect


def _in_real_time(function: Any) -> Any:
    """Wrap a function that looks for the system's fonts, which runs a program and takes no game time."""

    def search(*arguments: Any, **keywords: Any) -> Any:
        with routing.suspended(), warnings.catch_warnings(action="ignore"):
            return function(*arguments, **keywords)

    return search


@lru_cache(maxsize=256)
def _system_font(name: Any, bold: bool, italic: bool) -> tuple[str | None, bool, bool]:
    """Return a system font's file, and whether bold and italic must still be applied to it."""
    return _in_real_time(sysfont.SysFont)(name, 1, bold, italic, lambda file, _, *styles: (file, *styles))


def _sys_font_of(kind: Any, bold_attribute: str, italic_attribute: str) -> Any:
    def sys_font(
        name: Any, size: float, bold: Any = False, italic: Any = False, constructor: Any = None
    ) -> Any:
        names = name if not name or isinstance(name, str | bytes) else tuple(name)
        file, is_bold, is_italic = _system_font(names or None, bool(bold), bool(italic))
        if constructor:
            return constructor(file, size, is_bold, is_italic)
        font = kind(file, size)
        if is_bold:
            setattr(font, bold_attribute, True)
        if is_italic:
            setattr(font, italic_attribute, True)
        return font

    return sys_font


def install() -> None:
    """Permanently replace pygame's fonts with ones that are cached and record the text that they render."""
    pygame.font.init()
    freetype.init()
    replacements = {
        "font.Font": Font,
        "Font": Font,
        "font.SysFont": _sys_font_of(Font, "bold", "italic"),
        "font.FontType": Font,
        "font.match_font": _in_real_time(sysfont.match_font),
        "font.get_fonts": _in_real_time(sysfont.get_fonts),
        "font.quit": lambda: None,
        "freetype.Font": FreetypeFont,
        "freetype.SysFont": _sys_font_of(FreetypeFont, "strong", "oblique"),
        "freetype.quit": lambda: None,
    }
    for name, stand_in in replacements.items():
        routing.replace(f"pygame.{name}", stand_in)
