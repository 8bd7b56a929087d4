"""A picture of one moment of a game, beside what an agent sees of it."""

import io
import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from balance.understanding.rules import Rules
from balance.unedited.env import UneditedEnv
from balance.unedited.observation import OTHER, seen_kinds
from balance.unedited.view import LISTED, MANY, VY, View

_COLOURS = ("#56b4e9", "#e69f00", "#5fd38d", "#cc79a7", "#f5d547", "#f2585b", "#b39ddb", "#80cbc4", "#bcaaa4")
_HEIGHT, _MARGIN, _LINE = 480, 16, 22
_ARROW_SECONDS = 0.25
_STEPS, _SEEDS = 90, 3


Legend = list[tuple[str, str]]  # each line's text and colour


def png(env: UneditedEnv) -> bytes:
    """Return a PNG of the game beside what the agent observes, at the busiest moment of brief random play.

    `env` must have been made with `render=True`.
    """
    picture, sight = _busiest_moment(env)
    scale = _HEIGHT / env.rules.size[1]
    size = round(env.rules.size[0] * scale), _HEIGHT
    if isinstance(sight, View):
        seen, legend = _diagram(env.rules, sight, size, scale)
    else:
        seen, legend = Image.fromarray(sight).resize(size, Image.Resampling.NEAREST), []
    height = _HEIGHT + 2 * _MARGIN + _LINE * (len(legend) + 2)
    whole = Image.new("RGB", (2 * size[0] + 3 * _MARGIN, height), "#141a2e")
    pen, font = ImageDraw.Draw(whole), ImageFont.load_default(15)
    panels = {"The game": Image.fromarray(picture).resize(size), "What the agent sees": seen}
    for column, (title, image) in enumerate(panels.items()):
        left = _MARGIN + column * (size[0] + _MARGIN)
        pen.text((left, _MARGIN / 2), title, "white", font)
        whole.paste(image, (left, _MARGIN + _LINE))
    for row, (text, colour) in enumerate(legend, 1):
        pen.text((2 * _MARGIN + size[0], _HEIGHT + 1.5 * _MARGIN + _LINE * row), text, colour, font)
    content = io.BytesIO()
    whole.save(content, "PNG")
    return content.getvalue()


def _busiest_moment(env: UneditedEnv) -> tuple[np.ndarray, View | np.ndarray]:
    """Play at random, and return the window and the agent's view at the moment with the most in sight."""
    most = (-1, 0, 0)
    for seed in range(_SEEDS):
        draws = np.random.default_rng(seed)
        observation, _ = env.reset(seed=seed)
        for step in range(_STEPS):
            counts = [] if env.rules.pixels else env.view.counts[:, LISTED].tolist()
            if (busyness := (sum(map(bool, counts)), sum(counts), step)) > most:
                most, moment = busyness, (env.render(), observation if env.rules.pixels else env.view.copy())
            observation, _, is_over, _, _ = env.step(draws.integers(len(env.rules.actions)))
            if is_over:
                break
    return moment


def _diagram(rules: Rules, view: View, size: tuple[int, int], scale: float) -> tuple[Image.Image, Legend]:
    image = Image.new("RGB", size, "black")
    pen = ImageDraw.Draw(image)

    def draw(thing: np.ndarray, colour: str, is_filled: bool) -> None:
        x, y, w, h, vx, vy = (thing[: VY + 1] * scale).tolist()
        w, h = max(w, 2), max(h, 2)
        pen.rectangle((x - w, y - h, x + w, y + h), colour if is_filled else None, colour, 2)
        pen.line((x, y, x + vx * _ARROW_SECONDS, y + vy * _ARROW_SECONDS), "gray" if is_filled else colour, 2)

    origin = "the mouse" if rules.uses_mouse else "the centre"
    legend = [(f"{origin if rules.avatar is None else rules.kinds[rules.avatar].name} (the player)", "white")]
    for (number, kind), colour in zip(enumerate(seen_kinds(rules)), itertools.cycle(_COLOURS)):
        for thing in (things := view.listed(number)[: kind.slots]):
            draw(thing, colour, False)
        if len(things) or kind is not OTHER:
            legend.append((f"{kind.name} (the nearest)" if kind.slots >= MANY else kind.name, colour))
    draw(view.avatar, "white", True)
    return image, [*legend, ("Lines show how things move.", "gray")]
