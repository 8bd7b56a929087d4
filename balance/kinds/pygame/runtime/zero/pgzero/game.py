"""The game loop, which calls a script's `update`, `draw` and event handlers 60 times a second."""

import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from balance.stand_ins.pygame_input import pygame

from . import clock, constants
from .keyboard import keyboard
from .screen import Screen

screen: Any = None  # the window's surface
DISPLAY_FLAGS = 0
_HANDLERS = {
    pygame.MOUSEBUTTONDOWN: "on_mouse_down",
    pygame.MOUSEBUTTONUP: "on_mouse_up",
    pygame.MOUSEMOTION: "on_mouse_move",
    pygame.KEYDOWN: "on_key_down",
    pygame.KEYUP: "on_key_up",
    constants.MUSIC_END: "on_music_end",
}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "key": constants.keys,
    "button": constants.mouse,
    "buttons": lambda states: {button for button, held in zip(constants.mouse, states, strict=False) if held},
}


def exit() -> NoReturn:
    """End the game, once its sounds have ended or a second has passed."""
    started = time.time()
    while pygame.mixer.get_busy() and time.time() - started <= 1:
        time.sleep(0.1)
    sys.exit()


def _parameters(function: Any) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


class PGZeroGame:
    """Runs the game that a script's module defines."""

    def __init__(self, mod: ModuleType) -> None:
        self.mod, self._names = mod, vars(mod)
        self._size: Any = None
        self._title = ""
        self._handlers = {kind: getattr(mod, name) for kind, name in _HANDLERS.items() if name in self._names}

    def run(self) -> None:
        timer = pygame.time.Clock()
        self._follow_settings()
        update, draw, is_stale = self._names.get("update"), self._names.get("draw"), True
        takes_time = update and _parameters(update)
        while True:
            seconds = timer.tick(60) / 1000
            for event in pygame.event.get():
                if event.type == pygame.QUIT:
                    return
                is_stale |= self._handle(event)
            clock.tick(seconds)
            if update:
                update(seconds) if takes_time else update()
            self._follow_settings()
            if update or is_stale or clock.clock.fired:
                if draw:
                    draw()
                pygame.display.flip()
                is_stale = False

    def _follow_settings(self) -> None:
        """Open, resize or rename the window, as the script's `WIDTH`, `HEIGHT` and `TITLE` say."""
        global screen
        names = self._names
        if (size := (names.get("WIDTH", 800), names.get("HEIGHT", 600))) != self._size:
            screen, self._size = pygame.display.set_mode(size, DISPLAY_FLAGS), size
            if not isinstance(names.get("screen"), Screen):
                names["screen"] = names["__builtins__"]["screen"] = Screen(screen)
            names["screen"].surface = screen
        if (title := names.get("TITLE", "Pygame Zero Game")) != self._title:
            pygame.display.set_caption(title)
            self._title = title

    def _handle(self, event: Any) -> bool:
        """Call the script's handler for an event, with the arguments it names. Return whether one exists."""
        if event.type == pygame.KEYDOWN:
            if event.key == pygame.K_q and event.mod & (pygame.KMOD_CTRL | pygame.KMOD_META):
                sys.exit(0)
            keyboard._pressed.add(event.key)
        elif event.type == pygame.KEYUP:
            keyboard._pressed.discard(event.key)
        if not callable(handler := self._handlers.get(event.type)):
            return False
        given = {name: getattr(event, name) for name in _parameters(handler)}
        handler(**given | {name: _CONVERSIONS[name](given[name]) for name in given.keys() & _CONVERSIONS})
        return True
