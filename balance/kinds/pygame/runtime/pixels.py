"""Skipping the drawing on large surfaces to save time, and noticing if the game then reads their pixels.

A copy or transform of a skipped surface is skipped too. Any other use of its pixels aborts the playthrough,
which is then repeated with everything drawn. Surface methods and pygame's functions are wrapped to detect
such uses. `blit` cannot be wrapped, so a skipped surface is kept locked, which makes blitting from it fail.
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
    """The base of the surface classes that track whether drawing on a surface can be skipped for speed.

    A surface changes state by having its `__class__` set to another subclass.
    """

    __slots__ = ()


class Read(_Ours):
    """A surface whose pixels the game has used, so drawing on it is never skipped."""

    __slots__ = ()


class Watched(_Ours):
    """A large surface whose use is watched. If the game never reads its pixels, it becomes `Skipped`."""

    __slots__ = ()


class Skipped(_Ours):
    """A surface on which drawing is skipped, so its pixels are not what the game drew."""

    __slots__ = ()

    def lock(self) -> None:
        pass

    unlock = lock

    def blit(self, source: Any, *arguments: Any, **keywords: Any) -> Any:
        """Really blit, though drawing is otherwise skipped, as the caller needs the returned rectangle."""
        return blit_unlocked(self, source, *arguments, **keywords)

    def blits(self, blit_sequence: Any, doreturn: Any = True) -> Any:
        changed = [self.blit(*item) for item in blit_sequence]
        return changed if doreturn else None

    def fblits(self, blit_sequence: Any, special_flags: int = 0) -> None:
        self.blits(blit_sequence)


def blit_unlocked(target: Any, source: Any, *arguments: Any, **keywords: Any) -> Any:
    """Really blit, though either surface may be one that is kept locked."""
    locked = [each for each in (target, source)[source is target :] if type(each) is Skipped]
    for surface in locked:
        Surface.unlock(surface)
    try:
        return Surface.blit(target, source, *arguments, **keywords)
    finally:
        for surface in locked:
            Surface.lock(surface)


def new_surface(make: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Stand in for `Surface(...)`, giving a large surface a subclass that notices reads of its pixels."""
    try:
        is_large = make is Surface and arguments[0][0] * arguments[0][1] >= LEAST_LAYER
    except (TypeError, LookupError):  # pygame has the last word on what a size may be
        is_large = False
    return (Watched if is_large else make)(*arguments, **keywords)


def blank(size: Any, like: Any = None) -> Skipped:
    """Return a new surface on which drawing is skipped for speed, in the pixel format of `like`."""
    surface = Skipped(size) if like is None else Skipped(size, like.get_flags() & pygame.SRCALPHA, like)
    Surface.lock(surface)
    return surface


def resize(surface: Any, size: tuple[int, int]) -> None:
    """Resize a surface in place, which clears it to black."""
    Surface.unlock(surface)
    Surface.__init__(surface, size)
    if type(surface) is Skipped:
        Surface.lock(surface)


def skip(surface: Any) -> None:
    """Skip all further drawing on a surface, for speed, if it is large and the game has never read it."""
    if type(surface) is Watched:
        surface.__class__ = Skipped  # type: ignore[assignment]
        Surface.lock(surface)


def spoil(surface: Any) -> None:
    """Mark a surface as undrawn, because an undrawn surface is being copied onto it.

    If the game may need its pixels, the playthrough is aborted and repeated with real drawing.
    """
    skip(surface)
    if type(surface) is not Skipped:
        _need()


def read(values: Iterable[Any]) -> None:
    """Record that the game reads the pixels of the surfaces in `values`, so they must really be drawn.

    If drawing on one was already skipped, abort the playthrough so that it is repeated with real drawing.
    """
    for value in values:
        kind = type(value)
        if kind is Skipped:
            _need()
        elif kind is Watched:
            value.__class__ = Read


def check_failure() -> None:
    """Abort the playthrough if the current exception came from blitting a surface that was left undrawn."""
    error = sys.exception()
    if isinstance(error, pygame.error) and "must not be locked" in str(error):
        _need()


def _need() -> None:
    if need := routing.current.table.get(NEED):
        need()


def transform(function: Any, source: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a `pygame.transform` function. If drawing on `source` was skipped, mark the result likewise."""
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
    """Call `function`, first recording that it needs the real pixels of any surfaces among its arguments."""
    read(arguments)
    if keywords:
        read(keywords.values())
    return function(*arguments, **keywords)


def unbound(holder: Any, name: str) -> Any:
    """Return `getattr(holder, name)`, wrapping a method like `Surface.get_at` so pixel reads are noticed."""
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
    """Return, by dotted name, a wrapper for each pygame function that reads a surface's pixels.

    A wrapper records the read, then calls the function's replacement in `table`, or else pygame's own.
    """
    return _plain_guards() | {name: partial(_guard, name, table[name]) for name in table.keys() & GUARDED}


class _PixelArray(pygame.PixelArray):
    def __new__(cls, surface: Any) -> Any:
        read((surface,))
        return super().__new__(cls, surface)


def install() -> None:
    """Patch surface methods and pygame's functions to notice reads of pixels whose drawing was skipped."""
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
