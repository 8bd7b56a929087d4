"""Loading a game's pictures, so that each file is decoded and converted only once in a process."""

import mmap
import tempfile
import weakref
from contextlib import suppress
from typing import Any

from balance.kinds.pygame.runtime import assets
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import pygame
from balance.workspace.watching import unwatched

LOAD = "pygame.image.load"
LEAST_MAPPED = 512 * 512  # pixels
_MOST_MAPPED_BYTES = 2**30
_MOST_MAPS = 100  # in use at once, since each holds a file descriptor
_decoded: dict[str, tuple[assets.Asset, Any]] = {}  # by path


def load(file: Any, namehint: str = "") -> Any:
    """Stand in for `pygame.image.load`."""
    asset = assets.find(file) if assets.is_path(file) else None
    if asset is None:
        real = routing.real[LOAD]
        return real(assets.where(file), namehint) if namehint else real(assets.where(file))
    return _shared(asset).copy()


def _shared(asset: assets.Asset) -> Any:
    if _decoded.get(asset.path, (None,))[0] != asset:
        _decoded[asset.path] = asset, routing.real[LOAD](asset.path)
    return _decoded[asset.path][1]


class _Converted:
    """Large converted pictures, kept in a temporary file and handed out as copy-on-write maps of it.

    A picture then costs nothing until its pixels are used, and most never are, since drawing is skipped.
    """

    def __init__(self) -> None:
        self._file: Any = None
        self._offsets: dict[assets.Asset, int | None] = {}  # None for one that cannot be mapped
        self.maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
        self._end = 0

    def get(self, asset: assets.Asset, picture: Any) -> Any:
        """Return a surface like `picture.convert_alpha()`, which the game may change."""
        with suppress(OSError):  # as when the disk is full
            if asset not in self._offsets:
                self._offsets[asset] = None
                self._offsets[asset] = self._stored(picture.copy().convert_alpha())
            if (offset := self._offsets[asset]) is not None and len(self.maps) < _MOST_MAPS:
                width, height = picture.get_size()
                with unwatched:
                    pixels = mmap.mmap(
                        self._file.fileno(), 4 * width * height, access=mmap.ACCESS_COPY, offset=offset
                    )
                self.maps.add(pixels)
                return pygame.image.frombuffer(pixels, (width, height), "BGRA")
        return picture.copy().convert_alpha()

    def _stored(self, picture: Any) -> int | None:
        """Append a picture's pixels to the file, and return their offset; None if it cannot be mapped."""
        pixels, offset = picture.get_buffer(), self._end
        like = pygame.image.frombuffer(bytearray(4), (1, 1), "BGRA")
        if _settings(like) != _settings(picture) or offset + pixels.length > _MOST_MAPPED_BYTES:
            return None
        with unwatched, routing.suspended():
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
            self._file.seek(offset)
            self._file.write(pixels)
            self._file.flush()
        self._end += pixels.length + -pixels.length % mmap.ALLOCATIONGRANULARITY
        return offset


def _settings(picture: Any) -> tuple[Any, ...]:
    flags = picture.get_flags() & ~pygame.PREALLOC
    return flags, picture.get_masks(), picture.get_alpha(), picture.get_colorkey()


_converted = _Converted()


def holds_many() -> bool:
    """Return whether over half of the allowed memory-mapped pictures are in use, so some should be freed."""
    return len(_converted.maps) > _MOST_MAPS / 2


def with_alpha(function: Any, file: Any) -> Any:
    """Return `function(file).convert_alpha()` if that loads a large picture from a named file; else None."""
    if function is not pygame.image.load or routing.current.table.get(LOAD) is not load:
        return None
    if not assets.is_path(file) or (asset := assets.find(file)) is None:
        return None
    picture = _shared(asset)
    is_large = picture.get_width() * picture.get_height() >= LEAST_MAPPED
    return _converted.get(asset, picture) if is_large else None
