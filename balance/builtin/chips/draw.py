from typing import Any

import numpy as np

from balance.builtin import canvas
from balance.builtin.canvas import pygame
from balance.builtin.chips import rules

CONTROLS = canvas.Controls(canvas.keys(canvas.UP, canvas.RIGHT, canvas.DOWN, canvas.LEFT), "Arrows move")
PALETTE = {"floor": (222, 216, 200), "wall": (84, 92, 116), "chip": (40, 150, 96), "player": (250, 180, 50)}

_SIDE, _BANNER = 546, 40
_FRAME, _PARTNER, _GOLD = (28, 32, 46), (176, 140, 230), (244, 214, 96)


def draw(s: Any, p: Any, colours: canvas.Palette) -> pygame.Surface:
    """Return a picture of the board and both players, under the counts of chips and moves."""
    surface = pygame.Surface((_SIDE, _SIDE + _BANNER))
    surface.fill(_FRAME)
    size = _SIDE // max(p.width, p.height, 8)
    left, top = (_SIDE - size * p.width) // 2, _BANNER + (_SIDE - size * p.height) // 2

    def box(x: int, y: int) -> pygame.Rect:
        return pygame.Rect(left + x * size, top + y * size, size, size)

    for (y, x), tile in np.ndenumerate(s.board[: p.height, : p.width]):
        surface.fill(canvas.shade(colours["floor"], -0.05 * ((x + y) % 2)), box(x, y))
        if tile != rules.FLOOR:
            _draw_tile(surface, colours, tile, box(x, y), s.chips_left > 0)
    if s.partner_x >= 0:
        _draw_person(surface, _PARTNER, box(s.partner_x, s.partner_y))
    is_dead = s.cause in (rules.BURNT, rules.DROWNED)
    _draw_person(surface, (130, 130, 130) if is_dead else colours["player"], box(s.x, s.y))
    canvas.write(surface, f"{s.chips} of {s.chips + s.chips_left} chips", (_SIDE * 0.25, _BANNER / 2), 30)
    canvas.write(surface, f"{max(p.step_limit - s.steps, 0)} moves left", (_SIDE * 0.75, _BANNER / 2), 30)
    return surface


def _draw_tile(
    surface: pygame.Surface, colours: canvas.Palette, tile: int, box: pygame.Rect, shut: bool
) -> None:
    size = box.width

    def at(*shares: tuple[float, float]) -> list[tuple[float, float]]:
        return [(box.x + across * size, box.y + down * size) for across, down in shares]

    if tile == rules.WALL:
        surface.fill(canvas.shade(colours["wall"], -0.25), box)
        pygame.draw.rect(surface, colours["wall"], box.inflate(-3, -3), border_radius=size // 10)
    elif tile == rules.FIRE:
        surface.fill((110, 36, 24), box)
        flame = at((0.2, 0.9), (0.14, 0.42), (0.36, 0.55), (0.5, 0.08), (0.66, 0.5), (0.86, 0.34), (0.8, 0.9))
        pygame.draw.polygon(surface, (244, 110, 36), flame)
        pygame.draw.polygon(surface, _GOLD, at((0.36, 0.9), (0.5, 0.48), (0.64, 0.9)))
    elif tile == rules.WATER:
        surface.fill((56, 130, 214), box)
        for down in (0.35, 0.7):
            wave = at(*((0.1 + 0.2 * bend, down - 0.1 * (bend % 2)) for bend in range(5)))
            pygame.draw.lines(surface, (190, 224, 250), False, wave, 2)
    elif tile == rules.CHIP:
        for down in (0.36, 0.5, 0.64):
            pygame.draw.lines(surface, _FRAME, False, at((0.12, down), (0.88, down)), 2)
        pygame.draw.rect(surface, colours["chip"], box.scale_by(0.56), border_radius=size // 12)
        pygame.draw.rect(surface, _GOLD, box.scale_by(0.2))
    elif tile == rules.SOCKET:
        pygame.draw.rect(surface, (170, 96, 140), box.scale_by(0.92), 0 if shut else 1, size // 8)
        pygame.draw.rect(surface, _FRAME, box.scale_by(0.3 * shut))
    elif tile == rules.EXIT:
        for ring in range(4):
            colour = canvas.shade((20, 150, 150), ring * 0.28)
            pygame.draw.rect(surface, colour, box.scale_by(1 - ring * 0.24))


def _draw_person(surface: pygame.Surface, colour: canvas.Colour, box: pygame.Rect) -> None:
    size = box.width
    pygame.draw.aacircle(surface, _FRAME, box.center, size * 0.42)
    pygame.draw.aacircle(surface, colour, box.center, size * 0.37)
    for side in (-1, 1):
        eye = (box.centerx + side * size * 0.13, box.centery - size * 0.06)
        pygame.draw.aacircle(surface, _FRAME, eye, 2)
