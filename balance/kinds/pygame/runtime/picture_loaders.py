"""Caching what a game's picture loaders return, so that each sprite sheet is loaded and cut up only once.

A loader is a top-level function that calls `image.load`, and that uses only immutable values and the
functions listed in `_pure`. So it has no side effects, and its result depends only on those values and on the
files. The game always gets copies, which it may change.
"""

import ast
import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache, wraps
from types import ModuleType
from typing import Any, NamedTuple

from balance.kinds.pygame.runtime import assets
from balance.kinds.pygame.runtime.canvas import Canvas
from balance.kinds.pygame.runtime.pictures import LOAD
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import pygame

Surface = pygame.Surface
_TRANSFORMS = ("scale", "smoothscale", "scale_by", "smoothscale_by", "scale2x", "rotate", "rotozoom", "flip")
_BUILT_INS = (range, len, int, float, str, min, max, round, abs, divmod, enumerate, zip, list, tuple)
_PLAIN = (str, int, float, bool, type(None))
_NOT_IN_A_LOADER = (
    *(ast.Global, ast.Import, ast.ImportFrom, ast.Yield, ast.YieldFrom, ast.While, ast.Try, ast.With),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.GeneratorExp),
)
_MOST_PIXELS = 32 * 2**20  # of all that is remembered
_LEAST_PIXELS = 2**15  # that a result counts as, which limits how many there are
_LONG_LIST = 32  # pictures


class _Result(NamedTuple):
    pictures: Any  # a surface, or a list of them
    files: list[tuple[Any, assets.Asset | None]]  # each as the game named it, and as it was found
    blocks: frozenset[str]  # that ran
    pixels: int


_results: dict[Any, _Result] = {}  # the oldest first


def outside_names(function: ast.FunctionDef) -> tuple[str, ...] | None:
    """Return the dotted global names that a function reads; None unless it is a cacheable picture loader."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    if (
        function.decorator_list
        or any(isinstance(node, _NOT_IN_A_LOADER) for node in nodes)
        or not all(isinstance(node, ast.Constant) for node in _defaults(function))
        or not any(node.attr == "load" for node in attributes)
        or any(node.attr.startswith("_") for node in attributes)
    ):
        return None
    # A comprehension's variable hides a global one only within the comprehension.
    hidden = {
        inner: {name.id for each in node.generators for name in ast.walk(each.target) if hasattr(name, "id")}
        for node in nodes
        if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp)
        for inner in ast.walk(node)
        if isinstance(inner, ast.Name) and inner not in ast.walk(node.generators[0].iter)
    }
    own = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    own |= {node.id for node in names if isinstance(node.ctx, ast.Store) and node not in hidden}
    holders = {node.value: node for node in attributes}
    found = set()
    for name in names:
        if name.id not in own and name.id not in hidden.get(name, ()):
            whole: ast.expr = name
            while whole in holders:
                whole = holders[whole]
            if not isinstance(getattr(whole, "ctx", None), ast.Load):
                return None
            found.add(ast.unparse(whole))
    return tuple(sorted(found))


def _defaults(function: ast.FunctionDef) -> Iterator[ast.expr]:
    return filter(None, [*function.args.defaults, *function.args.kw_defaults])


@cache
def _pure() -> dict[int, Any]:
    """Return the side-effect-free functions that a cached picture loader may call, keyed by `id`."""
    transforms = [getattr(pygame.transform, name) for name in _TRANSFORMS]
    functions = [*_BUILT_INS, *transforms, pygame.image.load, Surface, pygame.Rect, os.path.join]
    return {id(function): function for function in functions}


def _is_plain(value: Any) -> bool:
    return type(value) in _PLAIN or (type(value) is tuple and all(map(_is_plain, value)))


def _value_of(name: str, function: Any) -> Any:
    """Look up a dotted name in a function's globals, following only modules; `...` if that fails."""
    first, *rest = name.split(".")
    value = function.__globals__.get(first, function.__builtins__.get(first, ...))
    while rest and isinstance(value, ModuleType):
        value = getattr(value, rest.pop(0), ...)
    return value if not rest or _is_plain(value) else ...


class Loaders:
    """Wraps a game's picture-loading functions, to return copies of results cached in any playthrough."""

    def __init__(self, canvas: Canvas, hits: set[str], forced: set[str], values: Mapping[str, Any]) -> None:
        self._canvas, self._hits, self._forced, self._values = canvas, hits, forced, values
        self._called: set[Any] = set()

    def decorator(
        self, names: tuple[str, ...], places: tuple[str, ...], blocks: tuple[str, ...]
    ) -> Callable[[Any], Any]:
        """Return a decorator that caches the results of one of the game's picture-loading functions.

        `names` are the globals that the function reads, `places` the source positions of the swept numbers in
        it, and `blocks` the names of its blocks of code.
        """

        def decorate(function: Any) -> Any:
            @wraps(function)
            def loader(*arguments: Any, **keywords: Any) -> Any:
                outside = [_value_of(name, function) for name in names]
                given = (arguments, tuple(keywords.items()), function.__defaults__)
                given += (tuple((function.__kwdefaults__ or {}).items()), *map(self._values.get, places))
                is_pure = all(id(value) in _pure() or _is_plain(value) for value in outside)
                if not (is_pure and _is_plain(given) and self._forced.isdisjoint(blocks)):
                    return function(*arguments, **keywords)
                facts = [value if _is_plain(value) else [id(value)] for value in outside]
                key = function.__code__, self._canvas.draws, repr((given, facts))  # which tells 1 from 1.0
                return self._result(key, lambda: function(*arguments, **keywords))

            return loader

        return decorate

    def _result(self, key: Any, load: Callable[[], Any]) -> Any:
        is_repeat, known = key in self._called, _results.get(key)
        self._called.add(key)
        if known is None or any(assets.find(file) != asset for file, asset in known.files):
            return self._loaded(key, load)
        self._hits.update(known.blocks)
        if type(known.pictures) is Surface:
            return known.pictures.copy()
        if is_repeat and len(known.pictures) >= _LONG_LIST:  # a sheet that is cut again for one of its tiles
            return _LazyCopies.of(known.pictures)
        return [picture.copy() for picture in known.pictures]

    def _loaded(self, key: Any, load: Callable[[], Any]) -> Any:
        """Call `load` and return its pictures, caching them under `key` if copies would behave the same."""
        table, files, earlier = routing.current.table, [], self._hits.copy()
        meter, pixels_before = self._canvas.meter, self._canvas.meter.pixels

        def noting(file: Any, *arguments: Any, **keywords: Any) -> Any:
            picture = table[LOAD](file, *arguments, **keywords)
            files.append((file, assets.find(file)))
            return picture

        if LOAD not in table:  # no game is running
            return load()
        self._hits.clear()
        try:
            with routing.using({**table, LOAD: noting}):
                result = load()
            blocks = frozenset(self._hits)
        finally:
            self._hits.update(earlier)
        pictures = result if type(result) is list else [result]
        if not all(map(self._stands_alone, pictures)) or len(set(pictures)) < len(pictures):
            return result
        copies = [picture.copy() for picture in pictures]
        if all(_looks(copy) == _looks(picture) for copy, picture in zip(copies, pictures, strict=True)):
            meter.pixels = pixels_before  # as if it had been remembered
            pixels = _LEAST_PIXELS + sum(copy.get_width() * copy.get_height() for copy in copies)
            _results[key] = _Result(copies if type(result) is list else copies[0], files, blocks, pixels)
            while sum(each.pixels for each in _results.values()) > _MOST_PIXELS:
                del _results[next(iter(_results))]
        return result

    def _stands_alone(self, picture: Any) -> bool:
        """Return whether a value is a surface that a copy could stand in for.

        It must not be a subsurface, be locked, or have drawing on it that the canvas has recorded.
        """
        return (
            type(picture) is Surface
            and picture.get_parent() is None
            and not (picture.get_locked() or self._canvas.is_layer(picture))
        )


def _looks(picture: Any) -> tuple[Any, ...]:
    """Return a surface's settings and pixels, some of which `copy` does not keep."""
    settings = picture.get_flags(), picture.get_alpha(), picture.get_colorkey(), picture.get_clip()
    return *settings, picture.get_masks(), picture.get_buffer().raw


class _Copies(list[Any]):
    """A list of pictures that have all been copied."""

    _shared: list[Any]


class _LazyCopies(_Copies):
    """A list of shared pictures, each copied when it is first taken by index. Any other use copies all."""

    @classmethod
    def of(cls, shared: list[Any]) -> "_LazyCopies":
        copies = cls(shared)
        copies._shared = shared
        return copies

    def __getitem__(self, index: Any) -> Any:
        if type(index) is not int:
            return self._whole()[index]
        if list.__getitem__(self, index) is self._shared[index]:
            list.__setitem__(self, index, self._shared[index].copy())
        return list.__getitem__(self, index)

    def __radd__(self, other: Any) -> Any:
        self._whole()
        return NotImplemented  # so the other list's own `+` or `+=` is used

    def _whole(self) -> _Copies:
        for index in range(len(self)):
            self[index]
        self.__class__ = _Copies  # type: ignore[assignment]
        del self._shared
        return self


def _on_the_whole(name: str) -> Callable[..., Any]:
    def method(copies: _LazyCopies, *arguments: Any, **keywords: Any) -> Any:
        for other in arguments:
            if type(other) is _LazyCopies and other is not copies:
                other._whole()
        return getattr(copies._whole(), name)(*arguments, **keywords)

    return method


_NEED_NO_ITEMS = {"__new__", "__init__", "__getattribute__", "__class_getitem__", "__len__", "__sizeof__"}
for _name in {*vars(list), "__reduce_ex__"} - _NEED_NO_ITEMS - {"__getitem__", "__hash__", "__doc__"}:
    setattr(_LazyCopies, _name, _on_the_whole(_name))
