"""Pygame Zero's `Actor` sprite. Private names match the original's, since helper libraries rely on them."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from balance.kinds.pygame.runtime.zero import calls
from balance.stand_ins.pygame_input import pygame

from . import game, loaders
from .rect import ZRect

POS_TOPLEFT = ANCHOR_CENTER = None  # the defaults of `pos` and `anchor`
_SHARES = {"left": 0.0, "top": 0.0, "center": 0.5, "middle": 0.5, "right": 1.0, "bottom": 1.0}


def transform_anchor(ax: float, ay: float, w: float, h: float, angle: float) -> tuple[float, float]:
    """Return where a point of a picture of this size lies once the picture is turned by `angle` degrees."""
    sine, cosine = math.sin(-math.radians(angle)), math.cos(-math.radians(angle))
    across, down = ax - w / 2, ay - h / 2
    width, height = abs(w * cosine) + abs(h * sine), abs(w * sine) + abs(h * cosine)
    return width / 2 + (across * cosine - down * sine), height / 2 + (across * sine + down * cosine)


class Actor(calls.Placed):
    """A sprite with the attributes of a rectangle, except that `x` and `y` are those of its anchor point."""

    DELEGATED_ATTRIBUTES = tuple(name for name in dir(ZRect) if not name.startswith("_"))
    _anchor: Any = (0, 0)
    _anchor_value: Any = (0, 0)
    _angle = 0.0

    def __init__(self, image: str, pos: Any = POS_TOPLEFT, anchor: Any = ANCHOR_CENTER, **place: Any) -> None:
        if len(place) + bool(pos) > 1 or not place.keys() <= set(self.DELEGATED_ATTRIBUTES):
            raise TypeError(
                f"An Actor takes one position, such as pos or topleft, and not {', '.join(place)}"
            )
        self._rect = ZRect(0, 0, 0, 0)
        is_plain = type(self).__name__ == "Actor"  # also a helper module's extension of it
        self._owner = calls.owner_of_image(image) if is_plain else None
        self.image = image
        self.anchor = ("center", "center") if anchor is None else anchor
        for name, value in ({"pos": pos} if pos else place).items():
            setattr(self, name, value)

    def __iter__(self) -> Iterator[float]:
        return iter(self._rect)

    @property
    def x(self) -> float:
        return self._rect.x + self._anchor[0]

    @x.setter
    def x(self, x: float) -> None:
        self._rect.x = x - self._anchor[0]

    @property
    def y(self) -> float:
        return self._rect.y + self._anchor[1]

    @y.setter
    def y(self, y: float) -> None:
        self._rect.y = y - self._anchor[1]

    @property
    def pos(self) -> tuple[float, float]:
        return self._rect.x + self._anchor[0], self._rect.y + self._anchor[1]

    @pos.setter
    def pos(self, pos: Any) -> None:
        x, y = pos
        self._rect.x, self._rect.y = x - self._anchor[0], y - self._anchor[1]

    @property
    def anchor(self) -> Any:
        return self._anchor_value

    @anchor.setter
    def anchor(self, anchor: Any) -> None:
        self._anchor_value = anchor
        self._calc_anchor()

    def _calc_anchor(self) -> None:
        (x, y), (width, height) = self._anchor_value, self._orig_surf.get_size()
        x = width * _SHARES[x] if isinstance(x, str) else float(x)
        y = height * _SHARES[y] if isinstance(y, str) else float(y)
        self._untransformed_anchor = x, y
        self._anchor = transform_anchor(x, y, width, height, self._angle) if self._angle else (x, y)

    def _update_pos(self) -> None:
        """Fit the rectangle to the picture, keeping the anchor where it is."""
        pos = self.pos
        self._rect.w, self._rect.h = self._surf.get_size()
        self._calc_anchor()
        self.pos = pos

    @property
    def image(self) -> str:
        return self._image_name

    @image.setter
    def image(self, name: str) -> None:
        self._image_name = name
        self._surf = self._orig_surf = loaders.images.load(name)
        self._update_pos()

    @property
    def angle(self) -> float:
        return self._angle

    @angle.setter
    def angle(self, angle: float) -> None:
        self._angle, self._surf = angle, pygame.transform.rotate(self._orig_surf, angle)
        self._update_pos()

    def draw(self) -> None:
        rect, owner = self._rect, self._owner or self
        calls.canvas().plain_blit(calls.caller()[0], owner, game.screen, self._surf, (rect.x, rect.y))

    def _offset_of(self, target: Any) -> tuple[float, float]:
        (x, y), (own_x, own_y) = target.pos if isinstance(target, Actor) else target, self.pos
        return x - own_x, own_y - y

    def angle_to(self, target: Any) -> float:
        """Return the direction of an actor or a point, in degrees anticlockwise from the right."""
        across, up = self._offset_of(target)
        return math.degrees(math.atan2(up, across))

    def distance_to(self, target: Any) -> float:
        across, up = self._offset_of(target)
        return math.sqrt(across * across + up * up)


def _of_rect(name: str) -> property:
    return property(attrgetter(f"_rect.{name}"), lambda actor, value: setattr(actor._rect, name, value))


for _name in Actor.DELEGATED_ATTRIBUTES:
    setattr(Actor, _name, _of_rect(_name))
