from functools import cache
from typing import Any

import numpy as np

from balance.builtin import canvas
from balance.builtin.canvas import pygame
from balance.builtin.snake import rules

_ARROWS = canvas.keys(canvas.UP, canvas.RIGHT, canvas.DOWN, canvas.LEFT, first=0)
CONTROLS = canvas.Controls(_ARROWS, "Arrows steer")
PALETTE = {"board": (33, 54, 46), "snake": (168, 236, 112), "apple": (240, 84, 72)}

_SIDE, _MARGIN, _BANNER = 600, 8, 40
_FRAME = (16, 26, 24)


@cache
def _board(tiles: int, colour: canvas.Colour) -> pygame.Surface:
    tile = _SIDE // tiles
    surface = pygame.Surface((tiles * tile + 2 * _MARGIN, tiles * tile + _BANNER + _MARGIN))
    surface.fill(_FRAME)
    for y, x in np.ndindex(tiles, tiles):
        surface.fill(canvas.shade(colour, 0 if (x + y) % 2 else -0.11), _tile(tiles, x, y))
    border = (_MARGIN - 2, _BANNER - 2, tiles * tile + 4, tiles * tile + 4)
    pygame.draw.rect(surface, (92, 128, 110), border, 2)
    return surface


def _tile(tiles: int, x: int, y: int) -> pygame.Rect:
    tile = _SIDE // tiles
    return pygame.Rect(_MARGIN + x * tile, _BANNER + y * tile, tile, tile)


def draw(s: Any, p: Any, colours: canvas.Palette) -> pygame.Surface:
    """Return a picture of the board, the snake and the apple, under the score and speed."""
    tiles = int(p.board)
    surface = _board(tiles, colours["board"]).copy()
    apple = _tile(tiles, s.apple_x, s.apple_y)
    size = apple.width
    pygame.draw.aacircle(surface, colours["apple"], apple.center, size * 0.55)
    pygame.draw.aacircle(surface, (150, 220, 110), (apple.centerx + size * 0.2, apple.top), size * 0.2)

    newest = s.visited.max()
    rows, columns = np.nonzero(s.visited > max(newest - s.length, 0))
    body = [_tile(tiles, columns[i], rows[i]).inflate(-2, -2) for i in np.argsort(s.visited[rows, columns])]
    for index, part in enumerate(body):
        colour = canvas.shade(colours["snake"], 0.45 * ((index + 1) / len(body) - 1))
        pygame.draw.rect(surface, colour, part.union(body[max(index - 1, 0)]), border_radius=size // 3)
    head = body[-1].inflate(2, 2)
    head_colour = (250, 190, 80) if s.cause else canvas.shade(colours["snake"], 0.35)
    pygame.draw.rect(surface, head_colour, head, border_radius=size // 3)
    dx, dy = rules.DX[max(s.heading, 0)], rules.DY[max(s.heading, 0)]
    for side in (-1, 1):
        eye_x = head.centerx + size * (0.15 * dx + 0.22 * side * dy)
        eye_y = head.centery + size * (0.15 * dy + 0.22 * side * dx)
        pygame.draw.aacircle(surface, _FRAME, (eye_x, eye_y), max(size * 0.11, 1))

    width, speed = surface.get_width(), f"{1 / s.step_seconds:.1f} tiles/s"
    canvas.write(surface, f"{int(s.score)} apples", (width * 0.25, _BANNER / 2), 30)
    canvas.write(surface, speed, (width * 0.75, _BANNER / 2), 30, (160, 196, 178))
    return surface
