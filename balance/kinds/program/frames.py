"""Drawing the frame that a program describes: a PNG, or a list of shapes."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from balance.errors import Failure, shorten
from balance.kinds.program.session import Session

MAX_SIDE, MAX_SHAPES = 4096, 100_000
_FAR = 4 * MAX_SIDE  # drawing takes time with a shape's size, even off the picture
_BAD_FRAME = (TypeError, ValueError, OSError, OverflowError, SyntaxError, Image.DecompressionBombError)


def asked_of(session: Session) -> np.ndarray:
    """Ask the program for its current frame, and return that as rows of pixels."""
    if "frame" not in session.described.features:
        raise Failure("it offers no frames")
    reply = session.ask(b'"op":"frame"')
    try:
        return np.array(drawn(reply))
    except _BAD_FRAME as error:
        assert session.program
        session.program.fail(f"cannot be drawn: {shorten(error, 150)}")


def drawn(frame: dict[str, Any]) -> Image.Image:
    """Return the picture that a reply to `frame` describes, as a PNG or as shapes."""
    if "png" in frame:
        picture = Image.open(io.BytesIO(base64.b64decode(frame["png"])), formats=["PNG"])
        _require_size(picture.size)
        return picture.convert("RGB")
    size, shapes = _require_size((frame.get("width"), frame.get("height"))), frame.get("shapes") or []
    if type(shapes) is not list or len(shapes) > MAX_SHAPES:
        raise ValueError(f"shapes is a list of up to {MAX_SHAPES:,}")
    canvas = Image.new("RGB", size, str(frame.get("background", "black")))
    for shape in shapes:
        _draw(ImageDraw.Draw(canvas), *shape)
    return canvas


def _require_size(size: tuple[Any, Any]) -> tuple[int, int]:
    if not all(type(side) is int and 1 <= side <= MAX_SIDE for side in size):
        raise ValueError(f"width and height are whole numbers from 1 to {MAX_SIDE:,}")
    return size


def _draw(pen: ImageDraw.ImageDraw, kind: Any = None, *rest: Any) -> None:
    def pixels(count: int) -> list[float]:
        return np.array(rest[:count], float).clip(-_FAR, _FAR).tolist()

    match kind, len(rest):
        case "rect", 5:
            x, y, width, height = pixels(4)
            pen.rectangle((x, y, x + max(width - 1, 0), y + max(height - 1, 0)), str(rest[4]))
        case "circle", 4:
            x, y, radius = pixels(3)
            pen.circle((x, y), abs(radius), str(rest[3]))
        case "line", 5:
            pen.line(pixels(4), str(rest[4]), 2)
        case "text", 4:
            x, y = pixels(2)
            pen.text((x, y), str(rest[2])[:500], str(rest[3]), font_size=16)
        case _:
            raise ValueError(f"{shorten([kind, *rest], 60)} is no rect, circle, line or text")
