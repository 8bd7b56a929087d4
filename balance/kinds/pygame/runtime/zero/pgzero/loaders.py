"""Loading pictures, sounds and fonts by name from the folders beside the script, once each."""

import os
from pathlib import Path
from typing import Any

from balance.kinds.pygame.runtime import assets
from balance.stand_ins.pygame_input import pygame

root = "."


def set_root(path: str) -> None:
    """Set the folder that holds `images`, `sounds`, etc. to `path`, or to its parent if it is a file."""
    global root
    place = Path(path).absolute()
    root = str(place if place.is_dir() else place.parent)


class ResourceLoader:
    """The files in one folder, by name as `load("ship")` or `.ship`. A subfolder gives another loader."""

    EXTNS: tuple[str, ...] = ()

    def __init__(self, subpath: str) -> None:
        self.subpath = subpath
        self.cache: dict[Any, Any] = {}

    def _load(self, path: str, *arguments: Any) -> Any:
        return path

    def _path(self, name: str) -> str:
        """Return the path of the file for `name`, trying each extension; the bare path if none exists."""
        bare = f"{root}{os.sep}{self.subpath}{os.sep}{name}"
        return next((path for ending in self.EXTNS if assets.find(path := f"{bare}.{ending}")), bare)

    def load(self, name: str, *arguments: Any) -> Any:
        key = (name, *arguments) if arguments else name
        if key not in self.cache:
            self.cache[key] = self._load(self._path(name), *arguments)
        return self.cache[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            is_folder = Path(root, self.subpath, name).is_dir()
            found = vars(self)[name] = type(self)(f"{self.subpath}/{name}") if is_folder else self.load(name)
        except KeyError as error:
            raise AttributeError(*error.args) from None
        return found


class ImageLoader(ResourceLoader):
    EXTNS = ("png", "gif", "jpg", "jpeg", "bmp")

    def _load(self, path: str, *arguments: Any) -> Any:
        if not assets.find(path):
            raise KeyError(f"No image found like '{Path(path).name}' in the folder {self.subpath}.")
        return pygame.image.load(path).convert_alpha()


class SoundLoader(ResourceLoader):
    EXTNS = ("wav", "ogg", "oga")

    def _load(self, path: str, *arguments: Any) -> Any:
        return pygame.mixer.Sound(path)


class FontLoader(ResourceLoader):
    EXTNS = ("ttf",)

    def _load(self, path: str, *arguments: Any) -> Any:
        return pygame.font.Font(path, *arguments or [24])


class MusicLoader(ResourceLoader):
    EXTNS = ("mp3", "ogg", "oga")


images, sounds, fonts = ImageLoader("images"), SoundLoader("sounds"), FontLoader("fonts")
