"""Laying out and drawing text, with the options of `screen.draw.text`."""

import math
from functools import cache
from typing import Any, NamedTuple

from balance.kinds.pygame.runtime import pixels
from balance.kinds.pygame.runtime.zero import calls
from balance.stand_ins.pygame_input import pygame

from . import loaders
from .rect import box_of

DEFAULT_FONT_NAME, DEFAULT_FONT_SIZE, DEFAULT_COLOR = None, 24, "white"
_OUTLINE_UNIT, _SHADOW_UNIT = 1 / 24, 1 / 18  # of the font's size
_LARGEST_SIZE = 256
_ALIGNMENTS = {"left": 0, "center": 0.5, "right": 1}
_ACROSS, _DOWN = {"left": 0, "centerx": 0.5, "right": 1}, {"top": 0, "centery": 0.5, "bottom": 1}
_POINTS = {"topleft": (0, 0), "midtop": (0.5, 0), "topright": (1, 0), "midleft": (0, 0.5)}
_POINTS |= {"center": (0.5, 0.5), "midright": (1, 0.5), "bottomleft": (0, 1), "midbottom": (0.5, 1)}
_POINTS |= {"bottomright": (1, 1)}
Options = dict[str, Any]


class _Layout(NamedTuple):
    font: Any
    size: tuple[int, int]
    lines: list[tuple[str, int, int, int, int]]  # each with its box within the whole
    outline: int  # in pixels
    shadow: tuple[int, ...]


@cache
def getfont(fontname: str | None = None, fontsize: int | None = None, *styles: Any) -> Any:
    """Return a font from the folder `fonts`, or pygame's own. The styles are bold, italic and underline."""
    name, size = fontname or DEFAULT_FONT_NAME, fontsize or DEFAULT_FONT_SIZE
    font = pygame.font.Font(name and loaders.fonts._path(name), size)
    for style, is_on in zip(("bold", "italic", "underline"), styles, strict=False):
        if is_on:
            setattr(font, style, True)
    return font


def _wrapped(text: str, font: Any, width: float | None) -> list[str]:
    lines = []
    for paragraph in text.replace("\t", "    ").split("\n"):
        line, *words = paragraph.rstrip(" ").split(" ") if width else [paragraph.rstrip(" ")]
        for word in words:
            if line.strip() and font.size(f"{line} {word}")[0] > width:
                lines.append(line)
                line = word
            else:
                line += f" {word}"
        lines.append(line)
    return lines


def _lay_out(text: str, options: Options) -> _Layout:
    size = round(options.get("fontsize") or DEFAULT_FONT_SIZE)
    font = getfont(options.get("fontname"), size, *map(options.get, ("bold", "italic", "underline")))
    texts = _wrapped(text, font, options.get("width") or size * (options.get("widthem") or 0))
    widths = [font.size(line)[0] for line in texts]
    height = font.get_height() if texts[1:] else font.render(texts[0]).get_height()
    outline = math.ceil((options.get("owidth") or 0) * size * _OUTLINE_UNIT)
    shadow = tuple(math.ceil(part * size * _SHADOW_UNIT) for part in options.get("shadow") or (0, 0))
    align = _ALIGNMENTS.get(options.get("align"), options.get("align")) or 0  # type: ignore[arg-type]
    left, top = outline + max(-shadow[0], 0), outline + max(-shadow[1], 0)
    step = font.get_linesize() * (options.get("lineheight") or 1)
    lines = [
        (line, left + round(align * (max(widths) - width)), top + round(row * step), width, height)
        for row, (line, width) in enumerate(zip(texts, widths, strict=True))
    ]
    whole = max(widths), lines[-1][2] - top + height
    padded = whole[0] + 2 * outline + abs(shadow[0]), whole[1] + 2 * outline + abs(shadow[1])
    return _Layout(font, padded, lines, outline, shadow)


def _painted(layout: _Layout, options: Options) -> Any:
    picture = pygame.Surface(layout.size, pygame.SRCALPHA)
    picture.fill(options.get("background") or (0, 0, 0, 0))
    coats: list[tuple[Any, Any]] = []
    if any(layout.shadow):
        coats.append((options.get("scolor") or "black", layout.shadow))
    if layout.outline:
        steps = (-layout.outline, 0, layout.outline)
        coats += [(options.get("ocolor") or "black", (x, y)) for x in steps for y in steps]
    for colour, (across, down) in [*coats, (options.get("color") or DEFAULT_COLOR, (0, 0))]:
        for line, x, y, _, _ in layout.lines:
            picture.blit(layout.font.render(line, True, colour), (x + across, y + down))
    picture.set_alpha(int(255 * min(max(options.get("alpha", 1), 0), 1)))
    return pygame.transform.rotate(picture, angle) if (angle := options.get("angle")) else picture


def getsurf(text: str, **options: Any) -> Any:
    """Return a picture of a text."""
    picture = _painted(_lay_out(text, options), options)
    calls.canvas().label(picture, text)
    return picture


def _anchored(pos: Any, options: Options) -> tuple[float, float, float, float]:
    """Return the x and y at which to place a text, then its anchor as fractions of its width and height."""
    (x, y), (across, down) = pos or (None, None), options.get("anchor") or (0, 0)
    for name, value in options.items():
        if value is not None and name in _POINTS:
            (x, y), (across, down) = value, _POINTS[name]
        elif value is not None and name in _ACROSS:
            x, across = value, _ACROSS[name]
        elif value is not None and name in _DOWN:
            y, down = value, _DOWN[name]
    if x is None or y is None:
        raise ValueError("Unable to determine the text's position")
    return x, y, across, down


def draw(text: str, pos: Any = None, *font: Any, surf: Any = None, **options: Any) -> None:
    """Draw a text on a surface, by default the window, and record each of its lines."""
    x, y, across, down = _anchored(pos, options)
    options = {"align": across} | dict(zip(("fontname", "fontsize"), font, strict=False)) | options
    layout = _lay_out(text, options)
    surface: Any = pygame.display.get_surface() if surf is None else surf
    whole = pygame.Rect((round(x - across * layout.size[0]), round(y - down * layout.size[1])), layout.size)
    canvas, site = calls.canvas(), calls.caller()[0]
    for line, left, top, width, height in layout.lines:
        if line:
            canvas.note_text(surface, line, (whole.x + left, whole.y + top, width, height), site)
    if type(surface) is not pixels.Skipped:
        picture = _painted(layout, options)
        surface.blit(picture, picture.get_rect(center=whole.center))


def drawbox(text: str, rect: Any, anchor: Any = (0.5, 0.5), **options: Any) -> None:
    """Draw a text as large as will fit in a rectangle."""
    box = pygame.Rect(box_of(rect))
    options["width"], low, high = box.width, 1, _LARGEST_SIZE + 1
    bare = options | {"owidth": 0, "shadow": None}
    while high - low > 1:
        middle = (low + high) // 2
        layout = _lay_out(text, bare | {"fontsize": middle})
        width, height = layout.size[0], layout.lines[-1][2] + layout.font.get_height()
        low, high = (middle, high) if width <= box.width and height <= box.height else (low, middle)
    pos = box.x + anchor[0] * box.width, box.y + anchor[1] * box.height
    draw(text, pos, anchor=anchor, **options | {"fontsize": low})
