"""Silence in place of sound and MIDI. It costs nothing, needs no device or file, and cannot fail."""

from typing import Any

from balance.isolation import routing

_ANSWERS: dict[str, Any] = {"get_init": (44100, -16, 2), "get_busy": False, "get_volume": 1.0}
_ANSWERS |= {"get_length": 1.0, "get_num_channels": 8, "get_raw": b"", "get_endevent": 0, "get_count": 0}
_ANSWERS |= {"get_default_output_id": 0, "get_default_input_id": -1, "poll": False, "read": ()}


class Silent:
    """A sound, a channel or a MIDI device."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _silent(name)

    def play(self, *_: Any, **__: Any) -> "Silent":
        """Return the channel that it would have played on."""
        return Silent()


def _silent(name: str) -> Any:
    return lambda *_, **__: Silent() if name in ("find_channel", "copy") else _ANSWERS.get(name)


class Absent:
    """A module that would open a dialog or make a noise, and anything got from it."""

    __all__ = ("Tk", "messagebox")

    def __getattr__(self, name: str) -> "Absent":
        return self

    def __call__(self, *_: Any, **__: Any) -> "Absent":
        return self

    def __bool__(self) -> bool:
        return False


def install() -> None:
    """Silence pygame in this process, for good."""
    import pygame.midi
    import pygame.sndarray

    for module in (pygame.mixer, pygame.mixer.music, pygame.midi):
        path = "pygame.mixer.music" if module is pygame.mixer.music else module.__name__
        for name, member in list(vars(module).items()):
            if name in ("Sound", "Channel", "Input", "Output"):
                routing.replace(f"{path}.{name}", Silent)
            elif callable(member) and name[0].islower() and not name.startswith(("midi_to", "frequency_to")):
                routing.replace(f"{path}.{name}", _silent(name))
    for name in ("pygame.Sound", "pygame.Channel", "pygame.sndarray.make_sound"):
        routing.replace(name, Silent)
