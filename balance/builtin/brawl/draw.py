from typing import Any

from balance.builtin import canvas
from balance.builtin.brawl import moves, rules
from balance.builtin.canvas import pygame

_JUMP, _DODGE, _TAUNT = (pygame.K_SPACE, *canvas.UP), (pygame.K_l, pygame.K_c), (pygame.K_t,)
_LIGHT, _HEAVY = (pygame.K_j, pygame.K_z), (pygame.K_k, pygame.K_x)
CONTROLS = canvas.Controls(
    canvas.keys(canvas.LEFT, canvas.RIGHT),
    "You are p1. Arrows run, Space jumps, J light, K heavy, L dodge, T taunt",
    also=canvas.keys(_JUMP, _LIGHT, _HEAVY, _DODGE, _TAUNT, first=3, step=3),
)
PALETTE = {"sky": (44, 40, 84), "stage": (110, 104, 134), "p1": (86, 180, 240), "p2": (244, 146, 70)}

_WIDTH, _HEIGHT, _FLOOR = 800, 520, 330
_FLASH = (255, 240, 170)


def draw(s: Any, p: Any, colours: canvas.Palette) -> pygame.Surface:
    """Return a picture of the stage and both fighters, with their damage and stocks and the time left."""
    surface = pygame.Surface((_WIDTH, _HEIGHT))
    for y in range(0, _HEIGHT, 10):
        sky = canvas.blend(colours["sky"], (190, 110, 120), (y / _HEIGHT) ** 2 * 0.7)
        surface.fill(sky, (0, y, _WIDTH, 10))
    scale = _WIDTH / (p.stage_width + 2 * rules.BLAST_SIDE - 2)
    stage = pygame.Rect(0, _FLOOR, p.stage_width * scale, rules.STAGE_DEPTH * scale)
    stage.centerx = _WIDTH // 2
    pygame.draw.rect(
        surface, colours["stage"], stage, border_bottom_left_radius=16, border_bottom_right_radius=16
    )
    pygame.draw.rect(surface, canvas.shade(colours["stage"], 0.45), (*stage.topleft, stage.width, 7))
    for f, name in enumerate(("p1", "p2")):
        if s.stocks[f]:
            _draw_fighter(surface, colours[name], s, f, scale)
        middle = _WIDTH * (0.3 + 0.4 * f)
        heat = canvas.blend(canvas.WHITE, (250, 80, 60), s.damage[f] / 130)
        canvas.write(surface, name, (middle - 62, _HEIGHT - 52), 34, colours[name])
        canvas.write(surface, f"{s.damage[f]:.0f}%", (middle + 10, _HEIGHT - 54), 52, heat)
        for stock in range(s.stocks[f]):
            pygame.draw.aacircle(surface, colours[name], (middle - 22 + 20 * stock, _HEIGHT - 22), 7)
    canvas.write(surface, f"{max(p.time_limit - s.seconds, 0):.0f}", (_WIDTH / 2, 32), 48)
    return surface


def _draw_fighter(surface: pygame.Surface, colour: canvas.Colour, s: Any, f: int, scale: float) -> None:
    def at(ahead: float, up: float) -> tuple[float, float]:
        return _WIDTH / 2 + (s.x[f] + ahead * s.facing[f]) * scale, _FLOOR - (s.y[f] + up) * scale

    cast, lean, fist = moves.CASTS[moves.NAMES[s.cast[f]]], 0.0, (0.42, 1.1)
    foot = (0.25 + 0.2 * abs(s.x[f] * 2 % 2 - 1), 0.08 if s.mode[f] == rules.GROUND else 0.3)
    if s.mode[f] == rules.HURT:
        colour, lean, fist = canvas.shade(colour, 0.6 * (s.timer[f] % 4 < 2)), -0.35, (0.3, 1.6)
        trail = at(-0.12 * s.vx[f] * s.facing[f], 0.8 - 0.12 * s.vy[f])
        pygame.draw.line(surface, _FLASH, at(0, 0.8), trail, 3)
    elif s.safe[f]:
        pygame.draw.aacircle(surface, canvas.shade(colour, 0.5), at(0, 0.8), scale, 2)
    if cast.damage:
        tip = (cast.reach - 0.15, cast.high - 0.3 if cast.leap else max(cast.low + 0.7, 0.2))
        radius = scale * (0.2 + cast.damage / 50)
        pygame.draw.aacircle(surface, _FLASH, at(*tip), radius, 0 if s.has_hit[f] else 2)
        lean, fist, foot = (-0.15, fist, tip) if cast.low < 0 else (0.25, tip, foot)
    elif moves.CASTS[cast.on_miss].damage:
        lean, fist = -0.15, (-0.03 * moves.CASTS[cast.on_miss].damage - 0.2, 1.15)
    elif s.cast[f] == moves.TAUNT:
        fist = (0.35 + 0.15 * (s.timer[f] // 3 % 2), 1.9)
    elif s.cast[f]:
        lean, fist = 0.3, (0.6, 0.55)
    hip, neck = (0.0, 0.6), (lean * 0.6, 1.1)
    limbs = (hip, (-0.3, 0.08), 0.2), (hip, foot, 0.2), (hip, neck, 0.36), (neck, fist, 0.19)
    for start, end, width in limbs:
        pygame.draw.line(surface, colour, at(*start), at(*end), round(width * scale))
        pygame.draw.aacircle(surface, colour, at(*end), width * scale * 0.62)
    pygame.draw.aacircle(surface, colour, at(lean, 1.42), 0.25 * scale)
    pygame.draw.aacircle(surface, (24, 24, 40), at(lean + 0.12, 1.46), 0.05 * scale)
