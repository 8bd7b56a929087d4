"""Skipping the drawing on large surfaces to save time, and noticing if the game then reads their pixels.

Whatever is made from a skipped surface is skipped too. Any other use of its pixels stops the run, which is
then played again with everything drawn. Its methods and pygame's functions check for that. `blit` cannot be
made to, so a skipped surface is kept locked, which makes it fail as the source of one.
"""

import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from balance.stand_ins import routing
from balance.stand_ins.pygame_input import pygame

Surface = pygame.Surface
NEED = "need the pixels"  # in a run's table: stops the run
LEAST_LAYER = 100 * 100  # pixels; a smaller surface that is drawn on is a sprite, not a part of the scene

# A surface's other methods, and any that pygame adds, count as reading it.
_COPYING = ("copy", "__copy__", "convert", "convert_alpha")
_BLITTING = ("blit", "blits", "fblits")
_WRITING = ("fill", "scroll", "premul_alpha_ip", "lock", "unlock", "mustlock", "map_rgb", "unmap_rgb")
_FACTS = {"size", "width", "height", "rect", "frect", "clip", "alpha", "colorkey", "blendmode", "flags"}
_FACTS |= {"bitsize", "bytesize", "pitch", "masks", "shifts", "losses", "palette", "palette_at"}
_FACTS |= {"offset", "abs_offset", "parent", "abs_parent"}
_NOT_READING = {*_COPYING, *_BLITTING, *_WRITING, *_FACTS, *(f"get_{fact}" for fact in _FACTS)}
READING_METHODS = {name for name in dir(Surface) if not name.startswith(("_", "set_"))} - _NOT_READING


class _Ours(Surface):
    """The base of `Read`, `Watched` and `Skipped`. A surface changes state by changing its class."""

    __slots__ = ()


class Read(_Ours):
    """A surface whose pixels the game has used, so drawing on it is never skipped."""

    __slots__ = ()


class Watched(_Ours):
    """A large surface that is still really drawn on, but may later be skipped."""

    __slots__ = ()


class Skipped(_Ours):
    """A surface on which drawing is skipped, so its pixels are not what the game drew."""

    __slots__ = ()

    def lock(self) -> None:
        pass

    unlock = lock

    def blit(self, source: Any, *arguments: Any, **keywords: Any) -> Any:
        """Really blit, since the caller uses the rectangle that is returned."""
        locked = (self, source) if type(source) is Skipped and source is not self else (self,)
        for surface in locked:
            Surface.unlock(surface)
        try:
            return Surface.blit(self, source, *arguments, **keywords)
        finally:
            for surface in locked:
                Surface.lock(surface)

    def blits(self, blit_sequence: Any, doreturn: Any = True) -> Any:
        changed = [self.blit(*item) for item in blit_sequence]
        return changed if doreturn else None

    def fblits(self, blit_sequence: Any, special_flags: int = 0) -> None:
        self.blits(blit_sequence)


def new_surface(make: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Stand in for a call of `Surface(...)`, and make a large one `Watched`."""
    try:
        is_large = make is Surface and arguments[0][0] * arguments[0][1] >= LEAST_LAYER
    except (TypeError, LookupError):  # pygame has the last word on what a size may be
        is_large = False
    return (Watched if is_large else make)(*arguments, **keywords)


def blank(size: Any, like: Any = None) -> Skipped:
    """Return a new `Skipped` surface, in the pixel format of `like`."""
    surface = Skipped(size) if like is None else Skipped(size, like.get_flags() & pygame.SRCALPHA, like)
    Surface.lock(surface)
    return surface


def resize(surface: Any, size: tuple[int, int]) -> None:
    """Give a surface new, black pixels."""
    Surface.unlock(surface)
    Surface.__init__(surface, size)
    if type(surface) is Skipped:
        Surface.lock(surface)


def skip(surface: Any) -> None:
    """Stop drawing on a surface, if it is `Watched`, so that any later read of it will be noticed."""
    if type(surface) is Watched:
        surface.__class__ = Skipped  # type: ignore[assignment]
        Surface.lock(surface)


def spoil(surface: Any) -> None:
    """Prepare a surface to receive skipped pixels: skip it too or, if that cannot be done, stop the run."""
    skip(surface)
    if type(surface) is not Skipped:
        _need()


def read(values: Iterable[Any]) -> None:
    """Note that the game uses the pixels of any surfaces among these values."""
    for value in values:
        kind = type(value)
        if kind is Skipped:
            _need()
        elif kind is Watched:
            value.__class__ = Read


def check_failure() -> None:
    """Stop the run if the error being handled came from blitting a skipped surface."""
    error = sys.exception()
    if isinstance(error, pygame.error) and "must not be locked" in str(error):
        _need()


def _need() -> None:
    if need := routing.current.table.get(NEED):
        need()


def transform(function: Any, source: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a function that scales, turns or flips a surface."""
    if type(function) is not routing.Routed:
        return function(source, *arguments, **keywords)
    result = function.__wrapped__(source, *arguments, **keywords)
    if type(source) is not Skipped:
        return result
    if any(result is given for given in (*arguments, *keywords.values())):
        spoil(result)
        return result
    return blank(result.get_size(), result)


def reading(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a function that reads the surfaces that it is given."""
    read(arguments)
    if keywords:
        read(keywords.values())
    return function(*arguments, **keywords)


def unbound(holder: Any, name: str) -> Any:
    """Stand in for a lookup such as `Surface.get_at`, which would bypass the checks in our subclasses."""
    if holder is not Surface or name not in READING_METHODS:
        return getattr(holder, name)
    return partial(reading, getattr(Surface, name))


def type_of(value: Any) -> type:
    """Stand in for `type`, giving plain `Surface` for our subclasses of it."""
    return Surface if isinstance(value, _Ours) else type(value)


def _reader(name: str) -> Callable[..., Any]:
    def method(surface: Any, *arguments: Any, **keywords: Any) -> Any:
        read((surface,))
        return getattr(Surface, name)(surface, *arguments, **keywords)

    return method


def _copier(name: str) -> Callable[..., Any]:
    def method(surface: Any, *arguments: Any) -> Any:
        copy = getattr(Surface, name)(surface, *arguments)
        Surface.lock(copy)
        return copy

    return method


def _guarded_names() -> list[str]:
    """Return the names of pygame's functions that can read a surface's pixels."""
    names = [f"transform.{n}" for n in dir(pygame.transform) if not n.startswith(("_", "get_", "set_"))]
    names += ["mask.from_surface", "mask.from_threshold", "sprite.from_surface", "draw.flood_fill"]
    names += ["image.tobytes", "image.tostring", "image.save", "image.save_extended"]
    names += ["pixelcopy.surface_to_array", "surfarray.surface_to_array"]
    return [f"pygame.{name}" for name in names]


GUARDED = _guarded_names()


def _guard(name: str, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if name == "pygame.transform.average_surfaces":
        read(arguments[0] if arguments else keywords.get("surfaces", ()))
    return reading(function or routing.real[name], *arguments, **keywords)


@cache
def _plain_guards() -> dict[str, Any]:
    return {name: partial(_guard, name, None) for name in GUARDED}


def guards(table: routing.Table) -> dict[str, Any]:
    """A stand-in for each function that reads pixels. It notes the read, then calls `table`'s or pygame's."""
    return _plain_guards() | {name: partial(_guard, name, table[name]) for name in table.keys() & GUARDED}


class _PixelArray(pygame.PixelArray):
    def __new__(cls, surface: Any) -> Any:
        read((surface,))
        return super().__new__(cls, surface)


def install() -> None:
    """Add the checks for reading skipped pixels to our surface classes and to pygame's functions."""
    for kind in (Read, Watched, Skipped):
        kind.__name__ = Surface.__name__
    for kind in (Watched, Skipped):
        for name in READING_METHODS:
            setattr(kind, name, _reader(name))
        kind._pixels_address = property(lambda self: reading(Surface._pixels_address.__get__, self))  # type: ignore[assignment, method-assign]
    for name in _COPYING:
        setattr(Skipped, name, _copier(name))
    Skipped.__deepcopy__ = lambda self, _: self.copy()  # type: ignore[assignment, method-assign]
    routing.route(GUARDED)
    for name in ("pygame.PixelArray", "pygame.pixelarray.PixelArray"):
        routing.replace(name, _PixelArray)
