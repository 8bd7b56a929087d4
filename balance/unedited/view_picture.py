"""A picture of one moment of a game, beside what an agent sees of it."""

import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, PngImagePlugin

from balance.understanding.rules import PICKINGS, WALLS, Rules
from balance.unedited.observation import OTHER, seen_kinds
from balance.unedited.view import MANY, VY, View

_COLOURS = ("#56b4e9", "#e69f00", "#5fd38d", "#cc79a7", "#f5d547", "#f2585b", "#b39ddb", "#80cbc4", "#bcaaa4")
_PLAYER_COLOUR = "#ffffff"
_LAYERS = {WALLS: ("walls", "#6b7594"), PICKINGS: ("pickings", "#8a7a3d")}
_HEIGHT, _MARGIN, _LINE = 480, 16, 22
_ARROW_SECONDS = 0.25
_SIGNATURE = "Software", "balance init"

Legend = list[tuple[str, str]]  # each line's text and colour


def png(rules: Rules, picture: Image.Image, sight: View | np.ndarray) -> bytes:
    """Return a PNG of the game's `picture` beside `sight`: the things or pixels that an agent observes."""
    scale = _HEIGHT / rules.size[1]
    size = round(rules.size[0] * scale), _HEIGHT
    if isinstance(sight, View):
        seen = _diagram(rules, sight, size, scale)
        lines = [
            *legend(rules, [sight]),
            *(_LAYERS[layer] for layer in rules.layers),
            ("Lines show how things move.", "gray"),
        ]
    else:
        seen, lines = Image.fromarray(sight).resize(size, Image.Resampling.NEAREST), []
    height = _HEIGHT + 2 * _MARGIN + _LINE * (len(lines) + 2)
    whole = Image.new("RGB", (2 * size[0] + 3 * _MARGIN, height), "#141a2e")
    pen, font = ImageDraw.Draw(whole), ImageFont.load_default(15)
    panels = {"The game": picture.resize(size), "What the agent sees": seen}
    for column, (title, image) in enumerate(panels.items()):
        left = _MARGIN + column * (size[0] + _MARGIN)
        pen.text((left, _MARGIN / 2), title, "white", font)
        whole.paste(image, (left, _MARGIN + _LINE))
    for row, (text, colour) in enumerate(lines, 1):
        pen.text((2 * _MARGIN + size[0], _HEIGHT + 1.5 * _MARGIN + _LINE * row), text, colour, font)
    content, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text(*_SIGNATURE)
    whole.save(content, "PNG", pnginfo=notes)
    return content.getvalue()


def is_ours(path: Path) -> bool:
    """Return whether `png` made the picture in a file, so that a newer one may replace it."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return _SIGNATURE in image.info.items()
    except (OSError, Image.DecompressionBombError):
        return False


def in_sight(rules: Rules, view: View) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield the name, colour and boxes of each kind of thing that an agent sees, and last of the player."""
    for (number, kind), colour in zip(enumerate(seen_kinds(rules)), itertools.cycle(_COLOURS)):
        if len(things := view.listed(number)[: kind.slots]) or kind is not OTHER:
            yield f"{kind.name} (the nearest)" if kind.slots >= MANY else kind.name, colour, things
    origin = "the mouse" if rules.uses_mouse else "the centre"
    player = origin if rules.avatar is None else rules.kinds[rules.avatar].name
    yield f"{player} (the player)", _PLAYER_COLOUR, view.avatar[None]


def legend(rules: Rules, views: Sequence[View]) -> Legend:
    """Return the name and colour of the player, and then of each kind of thing, in any of these views."""
    lines = dict.fromkeys((name, colour) for view in views for name, colour, _ in in_sight(rules, view))
    return sorted(lines, key=lambda line: line[1] != _PLAYER_COLOUR)


def _diagram(rules: Rules, view: View, size: tuple[int, int], scale: float) -> Image.Image:
    squares = np.zeros((*(view.squares.shape if view.squares.size else (1, 1)), 3), np.uint8)
    for layer in reversed(rules.layers):
        squares[view.squares >> layer & 1 == 1] = ImageColor.getrgb(_LAYERS[layer][1])
    image = Image.fromarray(squares).resize(size, Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    for _, colour, things in in_sight(rules, view):
        is_player = colour == _PLAYER_COLOUR
        for x, y, w, h, vx, vy in (things[:, : VY + 1] * scale).tolist():
            w, h = max(w, 2), max(h, 2)
            pen.rectangle((x - w, y - h, x + w, y + h), colour if is_player else None, colour, 2)
            arrow = x, y, x + vx * _ARROW_SECONDS, y + vy * _ARROW_SECONDS
            pen.line(arrow, "gray" if is_player else colour, 2)
    return image
