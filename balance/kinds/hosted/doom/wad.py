"""Reading and writing Doom's WAD archives, whose named entries are called lumps, and their pictures."""

import io
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

Lump = tuple[str, bytes]
Offsets = tuple[int, int]  # of a sprite's anchor, from its left and top
_ENTRY = struct.Struct("<ii8s")


def lumps(path: Path) -> list[Lump]:
    """Return the name and content of each entry (lump) in a Doom WAD archive."""
    data = path.read_bytes()
    count, at = struct.unpack_from("<ii", data, 4)
    entries = _ENTRY.iter_unpack(data[at : at + count * _ENTRY.size])
    return [(_text(name), data[start : start + size]) for start, size, name in entries]


def joined(parts: Iterable[Lump]) -> bytes:
    """Return the bytes of a Doom add-on archive (PWAD) that holds these (name, content) entries."""
    body, directory = bytearray(), []
    for name, content in parts:
        directory.append(_ENTRY.pack(12 + len(body), len(content), name.encode()))
        body += content
    return struct.pack("<4sii", b"PWAD", len(directory), 12 + len(body)) + body + b"".join(directory)


def png(picture: Image.Image, offsets: Offsets | None = None) -> bytes:
    """Return a picture as PNG, with a sprite's offsets in the chunk that Doom reads them from."""
    chunks, content = PngImagePlugin.PngInfo(), io.BytesIO()
    if offsets:
        chunks.add(b"grAb", struct.pack(">ii", *offsets))
    picture.save(content, "PNG", pnginfo=chunks)
    return content.getvalue()


def _text(name: bytes) -> str:
    return name.partition(b"\0")[0].decode("ascii").upper()


class Art:
    """The pictures of a game's main WAD, in RGBA."""

    def __init__(self, path: Path) -> None:
        self.lumps = dict(lumps(path))
        colours = np.frombuffer(self.lumps["PLAYPAL"], np.uint8, 768).reshape(256, 3)
        self._palette = np.pad(colours, ((0, 0), (0, 1)), constant_values=255)

    def flat(self, name: str) -> Image.Image:
        """Return a floor's or a ceiling's picture."""
        return Image.fromarray(self._palette[np.frombuffer(self.lumps[name], np.uint8).reshape(64, 64)])

    def patch(self, name: str) -> tuple[Image.Image, Offsets]:
        """Decode a sprite or a piece of wall texture, and return the image and its (left, top) offsets.

        In the file, each column is a series of runs: first row, length, a pad byte, the pixels, a pad byte.
        """
        data = self.lumps[name]
        width, height, left, top = struct.unpack_from("<hhhh", data)
        pixels = np.zeros((height, width, 4), np.uint8)
        for column, at in enumerate(struct.unpack_from(f"<{width}i", data, 8)):
            while data[at] != 0xFF:
                row, length = data[at], data[at + 1]
                pixels[row : row + length, column] = self._palette[list(data[at + 3 : at + 3 + length])]
                at += length + 4
        return Image.fromarray(pixels), (left, top)

    def texture(self, name: str) -> Image.Image:
        """Return a wall texture, assembled from the smaller images (patches) that the WAD lists for it."""
        table, names = self.lumps["TEXTURE1"], self.lumps["PNAMES"]
        starts = struct.unpack_from(f"<{struct.unpack_from('<i', table)[0]}i", table, 4)
        at = next(start for start in starts if _text(table[start : start + 8]) == name)
        width, height, _, count = struct.unpack_from("<hhih", table, at + 12)
        whole = Image.new("RGBA", (width, height))
        for x, y, number, _ in struct.iter_unpack("<hhhi", table[at + 22 : at + 22 + 10 * count]):
            patch = self.patch(_text(names[4 + 8 * number : 12 + 8 * number]))[0]
            whole.paste(patch, (x, y), patch)
        return whole
