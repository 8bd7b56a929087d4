"""Playing the files in the folder `music`, by name."""

from balance.stand_ins.pygame_input import pygame

from .loaders import MusicLoader

_music, _files = pygame.mixer.music, MusicLoader("music")
rewind, stop, pause, unpause = _music.rewind, _music.stop, _music.pause, _music.unpause
get_volume, set_volume, get_pos, set_pos = (
    _music.get_volume,
    _music.set_volume,
    _music.get_pos,
    _music.set_pos,
)


def play(name: str) -> None:
    """Play the named music file in an endless loop."""
    _music.load(_files.load(name))
    _music.play(-1)


def play_once(name: str) -> None:
    _music.load(_files.load(name))
    _music.play()


def queue(name: str) -> None:
    _music.queue(_files.load(name))


def is_playing(name: str = "") -> bool:
    """Return whether any piece is playing. As in Pygame Zero, the name makes no difference."""
    return _music.get_busy()


def fadeout(seconds: float) -> None:
    _music.fadeout(int(1000 * seconds))
