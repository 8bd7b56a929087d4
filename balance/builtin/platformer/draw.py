from typing import Any

import numpy as np

from balance.builtin import canvas
from balance.builtin.canvas import pygame
from balance.builtin.platformer import hazards, motion, world

CONTROLS = canvas.Controls(
    canvas.keys(canvas.LEFT, canvas.RIGHT),
    "Left and Right run; hold Space to jump higher, or to climb",
    also=canvas.keys((pygame.K_SPACE, *canvas.UP), first=motion.JUMP),
)
PALETTE = {"sky": (120, 176, 214), "ground": (132, 98, 72), "hero": (250, 244, 226), "enemy": (150, 52, 120)}

_TILE, _COLUMNS, _HERO_AT = 32, 22, 8
_INK, _GRASS, _GOLD = (34, 34, 48), (106, 170, 84), (248, 206, 70)
_WOOD, _STONE, _FIRE = (138, 90, 43), (89, 99, 110), (226, 70, 40)
_BLOCKS = {world.BRICK: (196, 138, 84), world.PIPE: (70, 140, 160)}


def draw(s: Any, p: Any, colours: canvas.Palette) -> pygame.Surface:
    """Return a picture of the level around the hero, with the coins collected and the time left."""
    surface = pygame.Surface((_COLUMNS * _TILE, world.ROWS * _TILE))
    width, height = surface.get_size()
    for y in range(0, height, 16):
        surface.fill(canvas.shade(colours["sky"], 0.7 * y / height), (0, y, width, 16))
    camera = max(min(s.x - _HERO_AT, s.left[p.width] - _COLUMNS), 0)
    for x in range(-int(camera * 8) % 260 - 260, width, 260):
        pygame.draw.ellipse(surface, canvas.shade(colours["sky"], 0.1), (x, height - 230, 330, 460))

    def box(x: float, y: float, across: float, down: float) -> pygame.Rect:
        left, top = round((x - camera) * _TILE), round((y + world.ROWS - p.height) * _TILE)
        return pygame.Rect(left, top, round((x + across - camera) * _TILE) - left, round(down * _TILE))

    for row, column in zip(*np.nonzero(p.tiles), strict=True):
        tile, wide = p.tiles[row, column], s.left[column + 1] - s.left[column]
        place = box(s.left[column], row, wide + _COLUMNS * (column == p.width - 1), 1)
        if tile == world.GROUND:
            colour = canvas.shade(colours["ground"], -0.06 * ((row + column) % 2))
            surface.fill(colour, place.clip(0, 0, width, height))
            if row == 0 or p.tiles[row - 1, column] != world.GROUND:
                pygame.draw.rect(surface, _GRASS, (*place.topleft, place.width, 7))
        elif tile in _BLOCKS:
            pygame.draw.rect(surface, _BLOCKS[tile], place)
            pygame.draw.rect(surface, canvas.shade(_BLOCKS[tile], -0.35), place, 2)
        elif tile == world.COIN and not s.taken[column] >> row & 1:
            pygame.draw.aacircle(surface, _GOLD, place.center, 9)
        elif tile >= world.LADDER:
            _draw_fixture(surface, tile, place)
        elif tile == world.GOAL:
            x, y = place.bottomleft
            pygame.draw.line(surface, _INK, (x, y), (x, y - 110), 4)
            pygame.draw.polygon(surface, (226, 84, 60), [(x + 2, y - 110), (x + 42, y - 94), (x + 2, y - 78)])
    for mover in range(s.movers):
        x, y = world.mover_at.py_func(s, p, mover, s.steps)  # type: ignore[attr-defined]
        if s.kind[mover] >= world.FERRY:
            pygame.draw.rect(surface, (84, 92, 130), box(x, y, s.length[mover], 0.35), border_radius=5)
        elif not s.beaten >> mover & 1:
            body = box(x, y, world.ENEMY_SIZE, world.ENEMY_SIZE)
            if s.kind[mover] == world.FLYER:
                pygame.draw.ellipse(surface, canvas.WHITE, body.inflate(22, -14).move(0, s.steps % 6 - 8))
            _draw_creature(surface, colours["enemy"], body, -1)
    for track in range(s.tracks):
        for number in range(*hazards.numbers(s, p, track, s.steps)):
            is_there, across, down = hazards.place(s, p, track, number, s.steps)
            if is_there:
                body = box(across - hazards.SIZE / 2, down - hazards.SIZE / 2, hazards.SIZE, hazards.SIZE)
                _draw_hazard(surface, s.track_kind[track], body, across)
    hero = box(s.x, s.y - world.HERO_HEIGHT, world.HERO_WIDTH, world.HERO_HEIGHT)
    _draw_creature(surface, (236, 96, 80) if s.cause > motion.CLEARED else colours["hero"], hero, s.facing)
    canvas.write(surface, f"{max(p.time_limit - s.seconds, 0):.1f} s", (width - 60, 26), 32)
    canvas.write(surface, f"{s.coins} coins", (64, 26), 32, _GOLD)
    return surface


def _draw_fixture(surface: pygame.Surface, tile: int, place: pygame.Rect) -> None:
    x, y = place.topleft
    if tile == world.LADDER:
        for rail in (x + 5, place.right - 8):
            pygame.draw.rect(surface, _WOOD, (rail, y, 3, _TILE))
        for rung in range(y, place.bottom, 11):
            pygame.draw.rect(surface, _WOOD, (x + 5, rung, place.width - 10, 3))
    elif tile == world.PRIZE:
        corners = [place.midtop, (x + 28, y + 14), place.midbottom, (x + 4, y + 14)]
        pygame.draw.polygon(surface, _GOLD, corners)
        pygame.draw.polygon(surface, _INK, corners, 2)
    elif tile == world.THROWER:
        _draw_creature(surface, _WOOD, place.inflate(10, 14).move(0, -7), 1)
    elif tile == world.DROPPER:
        pygame.draw.polygon(surface, _STONE, [(x + 2, y), (x + 30, y), (x + 22, y + 12), (x + 10, y + 12)])


def _draw_hazard(surface: pygame.Surface, source: int, body: pygame.Rect, x: float) -> None:
    middle, radius = pygame.Vector2(body.center), body.width / 2
    colour = {world.THROWER: _WOOD, world.DROPPER: _STONE, world.FLAME: _FIRE}[source]
    pygame.draw.aacircle(surface, colour, middle, radius + 1)
    if source == world.FLAME:
        pygame.draw.polygon(surface, _FIRE, [body.midleft, middle - (0, 2 * radius), body.midright])
        pygame.draw.aacircle(surface, _GOLD, middle, radius / 2)
    elif source == world.THROWER:
        spoke = pygame.Vector2(radius, 0).rotate_rad(2 * x / hazards.SIZE)
        pygame.draw.line(surface, _INK, middle - spoke, middle + spoke, 3)


def _draw_creature(surface: pygame.Surface, colour: canvas.Colour, body: pygame.Rect, facing: int) -> None:
    pygame.draw.rect(surface, colour, body, border_radius=8)
    pygame.draw.rect(surface, _INK, body, 2, border_radius=8)
    for eye in (-1, 6):
        pygame.draw.rect(surface, _INK, (body.centerx + facing * eye - 1, body.y + 8, 3, 7))
