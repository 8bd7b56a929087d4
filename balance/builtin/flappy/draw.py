import math
from functools import cache
from typing import Any

from balance.builtin import canvas
from balance.builtin.canvas import pygame
from balance.builtin.flappy import rules

CONTROLS = canvas.Controls(canvas.keys((pygame.K_SPACE, *canvas.UP), first=rules.FLAP), "Space flaps")
PALETTE = {"sky": (86, 172, 228), "pipe": (92, 184, 88), "bird": (252, 208, 62)}

_BEAK_X, _GROUND = 90, 24
_WIDTH = _BEAK_X + rules.VIEW_AHEAD
_OUTLINE = (38, 62, 48)


@cache
def _sky(height: int, colour: canvas.Colour) -> pygame.Surface:
    sky = pygame.Surface((_WIDTH, height + _GROUND))
    for y in range(0, height, 10):
        sky.fill(canvas.shade(colour, 0.8 * y / height), (0, y, _WIDTH, 10))
    return sky


def draw(s: Any, p: Any, colours: canvas.Palette) -> pygame.Surface:
    """Return a picture of the bird, the pipes in view and the score."""
    height = int(p.screen_height)
    surface = _sky(height, colours["sky"]).copy()
    travelled = s.steps * p.pipe_speed
    _draw_scenery(surface, height, travelled)
    cleared = int(s.score)
    first = max(cleared - math.ceil(_BEAK_X / p.pipe_spacing), 0)
    for pipe in range(first, cleared + int(_WIDTH / p.pipe_spacing) + 2):
        left = _BEAK_X + s.distance + (pipe - cleared) * p.pipe_spacing
        centre = rules.gap_centre(s.seed, p, pipe)
        _draw_pipe(surface, colours["pipe"], left, p.pipe_width, centre - p.gap / 2, -1)
        _draw_pipe(surface, colours["pipe"], left, p.pipe_width, centre + p.gap / 2, 1)
    surface.fill((222, 200, 142), (0, height, _WIDTH, _GROUND))
    surface.fill((104, 176, 76), (0, height, _WIDTH, 8))
    for x in range(-int(travelled % 32), _WIDTH, 32):
        pygame.draw.rect(surface, (84, 150, 62), (x, height, 16, 8))
    _draw_bird(surface, colours["bird"], s, p)
    canvas.write(surface, f"{cleared:,}", (_WIDTH / 2, 48), 64)
    return surface


def _draw_scenery(surface: pygame.Surface, height: int, travelled: float) -> None:
    for start, share in ((40, 0.16), (250, 0.3), (430, 0.1)):
        x, y = (start - travelled * 0.08) % (_WIDTH + 160) - 80, height * share
        for dx, dy, radius in ((-26, 6, 16), (0, -4, 24), (26, 6, 17), (0, 8, 15)):
            pygame.draw.aacircle(surface, (244, 250, 253), (x + dx, y + dy), radius)
    for colour, pace, span, rise in (((172, 216, 200), 0.15, 230, 110), ((140, 200, 160), 0.3, 170, 62)):
        for x in range(-int(travelled * pace % span) - span, _WIDTH, span):
            pygame.draw.ellipse(surface, colour, (x, height - rise, span * 1.4, rise * 2.6))


def _draw_pipe(
    surface: pygame.Surface, colour: canvas.Colour, left: float, width: float, mouth: float, direction: int
) -> None:
    """Draw one pipe, from the edge of the gap outwards, so that it covers exactly its collision area."""
    length = surface.get_height() + abs(mouth)
    for long in (length, 22):  # the shaft, then its rim
        body = pygame.Rect(left, mouth if direction > 0 else mouth - long, width, long)
        pygame.draw.rect(surface, colour, body)
        for light, start, share in ((0.35, 0.14, 0.16), (-0.22, 0.74, 0.26)):  # a highlight and a shadow
            stripe = (body.x + width * start, body.y, width * share, long)
            pygame.draw.rect(surface, canvas.shade(colour, light), stripe)
        pygame.draw.rect(surface, _OUTLINE, body, 2)


def _draw_bird(surface: pygame.Surface, colour: canvas.Colour, s: Any, p: Any) -> None:
    bird = pygame.Surface((120, 96), pygame.SRCALPHA)  # drawn large, then scaled down for smooth edges
    wing = (8, 46 if s.velocity < -2 else 28, 50, 32)
    pygame.draw.ellipse(bird, _OUTLINE, (0, 0, 108, 96))
    pygame.draw.ellipse(bird, (236, 96, 80) if s.cause else colour, (6, 6, 96, 84))
    pygame.draw.ellipse(bird, canvas.shade(colour, 0.7), wing)
    pygame.draw.ellipse(bird, _OUTLINE, wing, 4)
    pygame.draw.circle(bird, canvas.WHITE, (76, 32), 17)
    pygame.draw.circle(bird, _OUTLINE, (82, 32), 7)
    pygame.draw.polygon(bird, (240, 118, 48), [(84, 48), (120, 58), (84, 72)])
    bird = pygame.transform.smoothscale(bird, (p.bird_width, p.bird_height))
    bird = pygame.transform.rotozoom(bird, min(max(-3 * s.velocity, -30), 20), 1)
    surface.blit(bird, bird.get_rect(center=(_BEAK_X - p.bird_width / 2, s.y + p.bird_height / 2)))
