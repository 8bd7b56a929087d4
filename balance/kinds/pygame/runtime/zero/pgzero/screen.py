"""Pygame Zero's `screen`, which records each thing drawn with the call in the script that drew it."""

from typing import Any

from balance.kinds.pygame.runtime.zero import calls
from balance.stand_ins.pygame_input import pygame

from . import loaders, ptext
from .rect import ZRect, box_of


def _rounded(point: Any) -> tuple[int, int]:
    x, y = point
    return round(x), round(y)


class SurfacePainter:
    """Draws shapes and text, as `screen.draw`."""

    def __init__(self, screen: "Screen") -> None:
        self._screen = screen

    def _shape(self, function: Any, color: Any, *arguments: Any) -> None:
        colour = color if isinstance(color, tuple) else tuple(pygame.Color(color))
        calls.canvas().shape(*calls.caller(True), False, function, self._screen.surface, colour, *arguments)

    def line(self, start: Any, end: Any, color: Any, width: int = 1) -> None:
        self._shape(pygame.draw.line, color, _rounded(start), _rounded(end), width)

    def circle(self, pos: Any, radius: float, color: Any, width: int = 1) -> None:
        self._shape(pygame.draw.circle, color, _rounded(pos), radius, width)

    def filled_circle(self, pos: Any, radius: float, color: Any) -> None:
        self.circle(pos, radius, color, 0)

    def rect(self, rect: Any, color: Any, width: int = 1) -> None:
        self._shape(pygame.draw.rect, color, box_of(rect), width)

    def filled_rect(self, rect: Any, color: Any) -> None:
        self.rect(rect, color, 0)

    def polygon(self, points: Any, color: Any, width: int = 1) -> None:
        self._shape(pygame.draw.polygon, color, list(map(_rounded, points)), width)

    def filled_polygon(self, points: Any, color: Any) -> None:
        self.polygon(points, color, 0)

    def text(self, *arguments: Any, **options: Any) -> None:
        ptext.draw(*arguments, surf=self._screen.surface, **options)

    def textbox(self, *arguments: Any, **options: Any) -> None:
        ptext.drawbox(*arguments, surf=self._screen.surface, **options)


class Screen:
    """The window, or any other surface, with Pygame Zero's drawing methods."""

    def __init__(self, surface: Any) -> None:
        self.surface, self.draw = surface, SurfacePainter(self)
        self.width, self.height = surface.get_size()
        self._sites: dict[str, str] = {}  # for each that the rewritten script gives
        calls.canvas().zero_screen = Screen

    def bounds(self) -> ZRect:
        return ZRect(0, 0, self.width, self.height)

    def clear(self) -> None:
        self.fill((0, 0, 0))

    def fill(self, color: Any, gcolor: Any = None) -> None:
        calls.canvas().fill("", None, False, self.surface, color)

    def blit(self, image: Any, pos: Any) -> None:
        """Draw a surface, or the image of this name, with its top left at `pos`."""
        site, owner = calls.caller(True)
        calls.canvas().plain_blit(*self.resolve_blit(site, owner, image, is_named=True), pos)

    def resolve_blit(
        self, site: str, owner: Any, image: Any, is_named: bool = False
    ) -> tuple[str, Any, Any, Any]:
        """Return what to record for a blit: the call's identifier, its owner, the target and the picture.

        Unless `is_named`, `site` is an identifier from `rewrite`, and is converted to the form that `calls`
        uses. The conversion is cached, since a tile map takes hundreds of blits a frame.
        """
        if not is_named:
            site = self._sites.get(site) or self._sites.setdefault(site, calls.caller()[0])
        if isinstance(image, str):
            owner = calls.owner_of_image(image) if owner is None else owner
            image = loaders.images.cache.get(image) or loaders.images.load(image)
        return site, owner, self.surface, image
