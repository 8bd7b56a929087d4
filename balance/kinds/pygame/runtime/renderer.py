"""Stand-ins for `pygame._sdl2.video`, which use the real software renderer and record what is drawn."""

import sys
from collections.abc import Callable
from typing import Any, Self

from balance.kinds.pygame.runtime import pixels
from balance.kinds.pygame.runtime.window import Proxy, Window
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import pygame

_VIDEO = "pygame._sdl2.video"


def _bounds(points: Any) -> tuple[float, float, float, float]:
    xs, ys = [point[0] for point in points], [point[1] for point in points]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def _shape(name: str, bounds: Callable[..., Any]) -> Callable[..., None]:
    def draw(renderer: "Renderer", *arguments: Any, **keywords: Any) -> None:
        box = bounds((*arguments, *keywords.values()))
        if renderer._note(name, tuple(renderer._real.draw_color), box):
            getattr(renderer._real, name)(*arguments, **keywords)

    return draw


class Renderer(Proxy):
    """A stand-in for pygame-ce's `Renderer`, which records what is drawn."""

    def __init__(
        self,
        window: Window,
        index: int = -1,
        accelerated: int = -1,
        vsync: bool = False,
        target_texture: bool = False,
    ) -> None:
        self._window, self._canvas = window, window._display.canvas
        self._target: Texture | None = None
        self._real = routing.real[f"{_VIDEO}.Renderer"](
            window._real, accelerated=0, target_texture=target_texture
        )

    @classmethod
    def from_window(cls, window: Window) -> Self:
        return cls(window)

    @property
    def target(self) -> "Texture | None":
        return self._target

    @target.setter
    def target(self, texture: "Texture | None") -> None:
        self._real.target = texture._real if isinstance(texture, Proxy) else texture
        self._target = texture

    def _note(self, what: str, source: Any, box: Any) -> bool:
        """Record a drawn object and the game function that drew it. Return whether to draw its pixels."""
        if self._target is not None:
            return True
        caller = sys._getframe(1)
        while caller.f_back and caller.f_code.co_filename == __file__:
            caller = caller.f_back
        site = f"{caller.f_globals.get('__name__')}|{caller.f_code.co_qualname}|{what}|1"
        (across, down), view = self._real.scale, self._real.get_viewport()
        x, y, width, height = (0, 0, *view.size) if box is None else box
        box = (x + view.x) * across, (y + view.y) * down, width * across, height * down
        self._canvas.note(site, source, box)
        return self._canvas.draws

    def clear(self) -> None:
        if self._target is None:
            self._canvas.note_clearing()
        if self._target is not None or self._canvas.draws:
            self._real.clear()

    def present(self) -> None:
        if self._canvas.draws:
            self._canvas.screen.blit(self._real.to_surface(), self._real.get_viewport())
        self._window.flip()

    def to_surface(self, surface: Any = None, area: Any = None) -> Any:
        pixels.read((surface, self._canvas.screen if self._target is None else None))
        return self._real.to_surface(surface, area)

    def blit(self, source: Any, dest: Any = None, area: Any = None, special_flags: int = 0) -> Any:
        source.draw(area, dest)
        return dest or self._real.get_viewport()

    draw_rect = _shape("draw_rect", lambda given: pygame.FRect(given[0]))
    fill_rect = _shape("fill_rect", lambda given: pygame.FRect(given[0]))
    draw_point, draw_line = _shape("draw_point", _bounds), _shape("draw_line", _bounds)
    draw_triangle, fill_triangle = _shape("draw_triangle", _bounds), _shape("fill_triangle", _bounds)
    draw_quad, fill_quad = _shape("draw_quad", _bounds), _shape("fill_quad", _bounds)


def _box(place: Any, size: tuple[int, int]) -> Any:
    """Convert a draw call's destination to a rectangle, using `size` if it is only a point."""
    is_point = hasattr(place, "__len__") and len(place) == 2 and not hasattr(place[0], "__len__")
    return None if place is None else (*place, *size) if is_point else pygame.FRect(place)


class Texture(Proxy):
    """A stand-in for pygame-ce's `Texture`, which records where it is drawn."""

    renderer: Any = None

    def __init__(self, renderer: Renderer, *arguments: Any, **keywords: Any) -> None:
        self.renderer, self._picture = renderer, (255, 255, 255)
        self._real = routing.real[f"{_VIDEO}.Texture"](renderer._real, *arguments, **keywords)

    @staticmethod
    def from_surface(renderer: Renderer, surface: Any) -> "Texture":
        pixels.read((surface,))
        texture = Texture.__new__(Texture)
        texture.renderer, texture._picture = renderer, surface
        texture._real = routing.real[f"{_VIDEO}.Texture"].from_surface(renderer._real, surface)
        return texture

    def update(self, surface: Any, area: Any = None) -> None:
        pixels.reading(self._real.update, surface, area)
        self._picture = surface

    def draw(self, srcrect: Any = None, dstrect: Any = None, *arguments: Any, **keywords: Any) -> None:
        if self.renderer._note("draw", self._picture, _box(dstrect, self._real.get_rect().size)):
            self._real.draw(srcrect, dstrect, *arguments, **keywords)


class Image(Proxy):
    """A stand-in for pygame-ce's `Image`, which records where it is drawn."""

    texture: Any = None

    def __init__(self, texture_or_image: "Texture | Image", srcrect: Any = None) -> None:
        self.texture = texture_or_image.texture if isinstance(texture_or_image, Image) else texture_or_image
        self._real = routing.real[f"{_VIDEO}.Image"](texture_or_image._real, srcrect)

    def draw(self, srcrect: Any = None, dstrect: Any = None) -> None:
        texture = self.texture
        if texture.renderer._note("draw", texture._picture, _box(dstrect, self._real.srcrect.size)):
            self._real.draw(srcrect, dstrect)


def install() -> None:
    """Permanently replace pygame's `Renderer`, `Texture` and `Image` with ones that record what is drawn."""
    for module in (_VIDEO, "pygame._sdl2"):
        for stand_in in (Renderer, Texture, Image):
            routing.replace(f"{module}.{stand_in.__name__}", stand_in)
