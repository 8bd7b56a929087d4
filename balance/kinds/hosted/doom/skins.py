"""Replacement textures (skins) for ViZDoom, and building a scenario file that uses them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, UnidentifiedImageError

from balance.errors import InputError, pick
from balance.kinds.hosted.doom import wad

NAMES = ("stock", "flat", "other", "animated")
_FRAMES = 3
MAX_SIDE = 4096
_TEXTURES = {"wall": "BRICK9", "floor": "FLOOR0_1", "ceiling": "FLAT4"}
_MONSTER = "HEAD"
_FLAT = {"monster": (0, 0, 120), "wall": (72, 48, 24), "floor": (160, 124, 84), "ceiling": (112, 112, 112)}
_GLOW = {"monster": (240, 200, 40), "wall": (60, 220, 70), "floor": (240, 60, 40), "ceiling": (70, 110, 250)}


class Skin(NamedTuple):
    """The art that replaces one part of the scene: monster, wall, floor or ceiling."""

    part: str
    name: str  # one of NAMES, or a picture's path
    blend: float
    frame: int = 0


def chosen(part: str, name: str, blend: float) -> Skin | None:
    """Return the texture for a `part` such as "wall", by name or PNG path; None to keep the original."""
    if name.lower().endswith(".png"):
        _users_picture(name)
    else:
        name = pick(f"skin for {part}", name, NAMES, ", or a .png file")
    return Skin(part, name, blend) if name != "stock" and blend else None


def frames(skins: tuple[Skin, ...]) -> list[tuple[Skin, ...]]:
    """Return the set of textures to show in each animation frame; just one set if none is animated."""
    by_frame = (
        tuple(skin._replace(frame=frame) if skin.name == "animated" else skin for skin in skins)
        for frame in range(_FRAMES)
    )
    return list(dict.fromkeys(by_frame))


def scene(home: Path, skins: tuple[Skin, ...]) -> bytes:
    """Return the Basic scenario as a WAD file with these textures added. `home` is ViZDoom's folder."""
    parts = wad.lumps(home / "scenarios" / "basic.wad")
    for skin in skins:
        mark = "S" if skin.part == "monster" else "TX"
        pictures = [
            (name, wad.png(_blended(stock, _picture(skin, stock), skin.blend), offsets))
            for name, stock, offsets in _stock(_art(home), skin.part)
        ]
        parts += [(f"{mark}_START", b""), *pictures, (f"{mark}_END", b"")]
    return wad.joined(parts)


@cache
def _art(home: Path) -> wad.Art:
    return wad.Art(home / "freedoom2.wad")


def _stock(art: wad.Art, part: str) -> Iterator[tuple[str, Image.Image, wad.Offsets | None]]:
    if part == "monster":
        yield from ((name, *art.patch(name)) for name in art.lumps if name.startswith(_MONSTER))
    else:
        yield _TEXTURES[part], (art.texture if part == "wall" else art.flat)(_TEXTURES[part]), None


def _picture(skin: Skin, stock: Image.Image) -> Image.Image:
    if skin.name == "flat":
        return Image.new("RGBA", stock.size, _FLAT[skin.part])
    if skin.name == "animated":
        return _ripples(stock, _GLOW[skin.part], skin.frame / _FRAMES)
    picture = (_other_monster() if skin.name == "other" else _users_picture(skin.name)).resize(stock.size)
    return picture if skin.part == "monster" else Image.alpha_composite(stock, picture)


def _ripples(stock: Image.Image, glow: tuple[int, int, int], phase: float) -> Image.Image:
    """Return one frame of a tileable texture of drifting bright patches, in the shape of image `stock`."""
    y, x = np.meshgrid(*(np.arange(side) * 2 * np.pi / side for side in stock.size[::-1]), indexing="ij")
    turn = 2 * np.pi * phase
    wave = np.sin(x + turn + 1.3 * np.sin(y)) + np.sin(2 * y - turn + np.cos(x))
    colours = np.clip(0.5 + 0.3 * wave, 0.08, 1)[..., None] * glow
    return Image.fromarray(np.dstack([colours, np.asarray(stock)[..., 3]]).astype(np.uint8))


@cache
def _other_monster() -> Image.Image:
    picture = Image.new("RGBA", (128, 128))
    pen = ImageDraw.Draw(picture)
    for side in (-1, 1):
        pen.polygon([(64 + side * 52, 0), (64 + side * 48, 44), (64 + side * 20, 24)], (210, 200, 170))
    for shade in range(6):
        box = (4 + 4 * shade, 14 + 3 * shade, 124 - 5 * shade, 126 - 7 * shade)
        pen.ellipse(box, (120 + 20 * shade, 12 + 5 * shade, 12 + 4 * shade))
    for eye in (30, 74):
        pen.ellipse((eye, 44, eye + 24, 66), (250, 220, 60))
        pen.ellipse((eye + 9, 47, eye + 15, 63), (20, 0, 0))
    pen.chord((28, 56, 100, 112), 0, 180, (36, 0, 8))
    for tooth in range(32, 92, 13):
        pen.polygon([(tooth, 84), (tooth + 12, 84), (tooth + 6, 97)], (235, 230, 215))
    return picture


def _users_picture(path: str) -> Image.Image:
    too_large = InputError(f"{path} is over the limit of {MAX_SIDE:,} pixels a side. Scale it down.")
    try:
        with Image.open(Path(path).expanduser()) as picture:
            if max(picture.size) > MAX_SIDE:
                raise too_large
            return picture.convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not a picture. Save it as a PNG file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the file.") from None


def _blended(stock: Image.Image, skin: Image.Image, share: float) -> Image.Image:
    """Mix two pictures. The engine has no translucency, so a pixel is shown if at least half opaque."""
    layers = np.stack([np.asarray(stock), np.asarray(skin)]).astype(float)
    weights = layers[..., 3:] / 255 * np.reshape([1 - share, share], (2, 1, 1, 1))
    cover = weights.sum(axis=0)
    colours = (layers[..., :3] * weights).sum(axis=0) / cover.clip(1e-9)
    return Image.fromarray(np.dstack([colours.round(), 255 * (cover >= 0.5)]).astype(np.uint8))
