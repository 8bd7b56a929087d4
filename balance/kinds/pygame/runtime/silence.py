"""Do-nothing stand-ins for MIDI devices, dialogs, the terminal's colours and other libraries' sounds."""

import ctypes
from types import ModuleType
from typing import Any

from balance.kinds.pygame.runtime.window import DESKTOP
from balance.stand_ins import routing

_ANSWERS: dict[str, Any] = {"get_init": True, "get_count": 0, "poll": False, "read": ()}
_ANSWERS |= {"get_default_output_id": 0, "get_default_input_id": -1}


class _Device:
    """A MIDI input or output that does nothing."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _silent(name)


def _silent(name: str) -> Any:
    return lambda *_, **__: _ANSWERS.get(name)


class Absent:
    """Stands in for a module that would open a dialog or make a noise. Every call does nothing."""

    __all__ = ("Tk", "messagebox")

    def __getattr__(self, name: str) -> "Absent":
        return self

    def __call__(self, *_: Any, **__: Any) -> "Absent":
        return self

    def __bool__(self) -> bool:
        return False


class _NoColour(str):
    """Stands in for a module that colours the terminal. Every name and every call gives an empty text."""

    __all__ = ("Fore", "Back", "Style", "init", "colored", "cprint")

    def __getattr__(self, name: str) -> "_NoColour":
        return self

    def __call__(self, *_: Any, **__: Any) -> "_NoColour":
        return self


class _WindowsLibraries(Absent):
    """Stands in for `ctypes.windll`, through which games ask for the desktop's size or for no scaling."""

    def GetSystemMetrics(self, index: int) -> int:
        return DESKTOP[index] if index in (0, 1) else 0


def _ctypes() -> ModuleType:
    module = ModuleType("ctypes")
    vars(module).update(vars(ctypes), windll=_WindowsLibraries())
    return module


MODULES: dict[str, Any] = dict.fromkeys(("tkinter", "winsound", "playsound", "webbrowser"), Absent)
MODULES |= dict.fromkeys(("colorama", "termcolor"), _NoColour)
if not hasattr(ctypes, "windll"):
    MODULES["ctypes"] = _ctypes


def install() -> None:
    """Permanently replace `pygame.midi`'s devices and functions with ones that do nothing."""
    import pygame.midi

    for name in ("Input", "Output"):
        routing.replace(f"pygame.midi.{name}", _Device)
    defaults = ("get_default_input_id", "get_default_output_id")
    for name in ("init", "quit", "get_init", "get_count", "get_device_info", *defaults):
        routing.replace(f"pygame.midi.{name}", _silent(name))
    routing.replace("pygame.midi.time", lambda: pygame.time.get_ticks())
