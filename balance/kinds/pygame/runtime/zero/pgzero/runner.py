"""Setting a script up for Pygame Zero, and running it."""

from types import ModuleType

from balance.stand_ins.pygame_input import pygame

from . import builtins, constants, loaders
from .game import PGZeroGame

has_run = False


def prepare_mod(mod: ModuleType) -> None:
    """Give a script, and the modules that it imports, Pygame Zero's built-ins such as `Actor`."""
    pygame.mixer.pre_init(22050, -16, 2)
    pygame.init()
    pygame.mixer.music.set_endevent(constants.MUSIC_END)
    loaders.set_root(str(mod.__file__))
    names = {name: getattr(builtins, name) for name in builtins.__all__}
    vars(mod).update(names)
    vars(mod)["__builtins__"].update(names)


def run_mod(mod: ModuleType) -> None:
    """Run a script's game loop until it is told to quit."""
    global has_run
    has_run = True
    PGZeroGame(mod).run()
    pygame.quit()
