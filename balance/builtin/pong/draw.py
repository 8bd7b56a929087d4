from typing import Any

from balance.builtin import canvas
from balance.builtin.canvas import pygame

CONTROLS = canvas.Controls(canvas.keys(canvas.UP, canvas.DOWN), "Up and Down move the left paddle")
PALETTE = {"court": (18, 26, 46), "paddle": (86, 196, 240), "cpu": (244, 146, 84), "ball": canvas.WHITE}

_LINES = (44, 58, 92)
_THICKNESS = 12


def draw(s: Any, p: Any, colours: canvas.Palette) -> pygame.Surface:
    """Return a picture of the court, the paddles, the ball with its trail, and the points."""
    width, height = int(p.court_width), int(p.court_height)
    surface = pygame.Surface((width, height))
    surface.fill(colours["court"])
    pygame.draw.rect(surface, _LINES, surface.get_rect(), 3)
    pygame.draw.aacircle(surface, _LINES, (width / 2, height / 2), 70, 3)
    for y in range(8, height, 30):
        pygame.draw.rect(surface, _LINES, (width / 2 - 2, y, 4, 16), border_radius=2)
    canvas.write(surface, str(s.points), (width / 2 - 70, 56), 84, colours["paddle"])
    canvas.write(surface, str(s.cpu_points), (width / 2 + 70, 56), 84, colours["cpu"])
    if s.rally > 2:
        canvas.write(surface, f"rally {s.rally}", (width / 2 + 70, height - 26), 26, (130, 146, 184))

    paddles = (
        (colours["paddle"], p.paddle_inset - _THICKNESS, s.paddle_y, p.paddle),
        (colours["cpu"], width - p.paddle_inset, s.cpu_y, p.cpu_paddle),
    )
    for colour, left, middle, length in paddles:
        pygame.draw.rect(surface, colour, (left, middle - length / 2, _THICKNESS, length), border_radius=5)
    for age in range(6, -1, -1):
        at = (s.ball_x - s.ball_vx * age * 0.7, s.ball_y - s.ball_vy * age * 0.7)
        colour_now = canvas.blend(colours["court"], colours["ball"], 0.4 - age * 0.055 if age else 1)
        pygame.draw.aacircle(surface, colour_now, at, max(p.ball_size / 2 * (1 - age * 0.07), 1))
    return surface
