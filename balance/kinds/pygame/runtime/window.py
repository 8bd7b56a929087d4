"""Stand-ins for opening, describing and closing a script's window."""

from importlib import import_module
from typing import Any, Self

from balance.errors import InputError
from balance.kinds.pygame.runtime import pictures
from balance.kinds.pygame.runtime.canvas import Canvas
from balance.kinds.pygame.runtime.pacing import Pacer
from balance.kinds.pygame.runtime.sound import Mixer
from balance.kinds.pygame.runtime.threads import Refuse
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import pygame

_DISPLAY = "the display"  # in a run's table
DESKTOP = (1280, 720)
_FIRST_CAPTION = "pygame window"
_IGNORED = ("display.set_icon", "mouse.set_cursor", "mouse.set_system_cursor", "joystick.quit")


class Display:
    """A script's simulated window. `table` has the replacement for each of pygame's display functions."""

    def __init__(self, canvas: Canvas, frames: Pacer, mixer: Mixer, refuse: Refuse) -> None:
        self.caption, self.is_closed = "", False
        self.canvas, self.frames, self.refuse = canvas, frames, refuse
        self.windows: list[Any] = []  # real and hidden, one for each `Window` that is open
        self.is_scaled = False  # whether its surface keeps its size when the window does not
        self.is_grabbed, self._cursor_is_shown = False, True
        self._mixer, self._was_started, self._is_fullscreen = mixer, False, False
        own = {
            "init": self._init,
            "get_init": lambda: self._was_started,
            "quit": self._quit,
            "display.init": lambda: None,
            "display.quit": self.close,
            "display.set_mode": self._set_mode,
            "display.get_surface": lambda: None if self.is_closed or self.windows else canvas.screen,
            "display.get_window_size": lambda: canvas.screen.get_size(),
            "display.get_active": lambda: canvas.screen is not None and not self.is_closed,
            "display.set_caption": self._set_caption,
            "display.get_caption": lambda: (self.caption or _FIRST_CAPTION,) * 2,
            "display.get_desktop_sizes": lambda: [DESKTOP],
            "display.list_modes": lambda *_, **__: [DESKTOP],
            "display.Info": self._info,
            "display.is_fullscreen": lambda: self._is_fullscreen,
            "display.toggle_fullscreen": self._toggle_fullscreen,
            "display.iconify": lambda: True,
            "joystick.get_count": lambda: 0,  # whatever is plugged in
            "image.load": pictures.load,
            "event.set_grab": self.set_grab,
            "event.get_grab": lambda: self.is_grabbed,
            "mouse.set_visible": self._set_visible,
            "mouse.get_visible": lambda: self._cursor_is_shown and not frames.mouse_is_relative,
            "mouse.set_relative_mode": self._set_relative_mode,
            "mouse.get_relative_mode": lambda: frames.mouse_is_relative,
        }
        own |= dict.fromkeys(_IGNORED, lambda *_, **__: None)
        self.table: dict[str, Any] = {f"pygame.{name}": stand_in for name, stand_in in own.items()}
        self.table[_DISPLAY] = self

    def open(self, size: Any, uses_opengl: bool = False) -> Any:
        """Open or resize the window, and return its surface."""
        if uses_opengl:
            self.refuse(
                InputError("The game draws with OpenGL, which cannot be followed. Write an Adapter for it.")
            )
        if self.canvas.screen is None:  # some games need an event in their first frame, as a desktop sends
            self.frames.send(pygame.event.Event(pygame.WINDOWSHOWN, window=None))
        self.is_closed = False
        self.frames.window_size = int(size[0]) or DESKTOP[0], int(size[1]) or DESKTOP[1]
        return self.canvas.open(self.frames.window_size)

    def close(self) -> None:
        """Close the window, which ends the game unless it opens another."""
        self.is_closed = self.canvas.screen is not None
        self.frames.window = None
        while self.windows:
            self.windows.pop().destroy()

    def set_grab(self, is_grabbed: Any) -> None:
        """Grab or release the mouse. As in pygame, a grabbed and hidden mouse reports relative motion."""
        self.is_grabbed = bool(is_grabbed)
        self._set_relative_mode(self.is_grabbed and not self._cursor_is_shown)

    def _set_relative_mode(self, is_relative: Any) -> None:
        """Have the mouse report motion beyond the window's edge, or not."""
        self.frames.mouse_is_relative = bool(is_relative)

    def _set_visible(self, is_shown: Any) -> bool:
        was_shown, self._cursor_is_shown = self._cursor_is_shown, bool(is_shown)
        self._set_relative_mode(self.is_grabbed and not is_shown)
        return was_shown

    def _init(self) -> tuple[int, int]:
        self._was_started = True
        self._mixer.init()
        return 5, 0

    def _quit(self) -> None:
        self._was_started = False
        self.close()
        self._mixer.quit()
        self.frames.stop_timers()
        self.frames.events.clear()

    def _set_mode(self, size: Any = (0, 0), flags: int = 0, *_: Any, **__: Any) -> Any:
        self._is_fullscreen = bool(flags & pygame.FULLSCREEN)
        self.is_scaled = bool(flags & pygame.SCALED)
        return self.open(size, bool(flags & pygame.OPENGL))

    def _toggle_fullscreen(self) -> int:
        self._is_fullscreen = not self._is_fullscreen
        return 1

    def _set_caption(self, title: str, *_: Any) -> None:
        self.caption = title

    def _info(self) -> Any:
        width, height = DESKTOP if self.canvas.screen is None else self.canvas.screen.get_size()
        return _Info(width, height)


def _current_display() -> Display:
    display = routing.current.table[_DISPLAY]
    assert isinstance(display, Display)
    return display


class Proxy:
    """Wraps one of pygame's objects, and passes on to it every attribute that a subclass does not define."""

    _real: Any

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._real, name)

    def __setattr__(self, name: str, value: Any) -> None:
        is_own = name.startswith("_") or hasattr(type(self), name) or "_real" not in vars(self)
        if is_own or not hasattr(type(self._real), name):
            object.__setattr__(self, name, value)
        else:
            setattr(self._real, name, value)


class _Info(Proxy):
    """What `display.Info` returns: pygame's real display info, but with the given width and height."""

    def __init__(self, width: int, height: int) -> None:
        self.current_w, self.current_h = width, height
        self._real = routing.real["pygame.display.Info"]()


class Window(Proxy):
    """A stand-in for pygame-ce's `Window`, which is never shown on the desktop."""

    focused = True
    _display: Display

    def __init__(
        self, title: str = _FIRST_CAPTION, size: Any = (640, 480), *arguments: Any, **options: Any
    ) -> None:
        display = self._display = _current_display()
        if display.windows:
            display.refuse(InputError("The game opens a second window, and only one can be followed."))
        size = DESKTOP if options.get("fullscreen_desktop") else size
        display.open(size, bool(options.get("opengl") or options.get("vulkan")))
        display.caption = title
        display.set_grab(options.get("mouse_grabbed", False))
        kept = {name: options[name] for name in ("position", "resizable", "borderless") if name in options}
        self._real = routing.real["pygame.Window"](title, size, *arguments, hidden=True, **kept)
        display.windows.append(self._real)
        display.frames.window = self

    @classmethod
    def from_display_module(cls) -> Self:
        """Return the window that `set_mode` opened."""
        window = cls.__new__(cls)
        window._display = display = _current_display()
        window._real = routing.real["pygame.Window"](
            display.caption, display.canvas.screen.get_size(), hidden=True
        )
        return window

    @property
    def size(self) -> tuple[int, int]:
        return self._real.size

    @size.setter
    def size(self, size: Any) -> None:
        self._real.size = size
        if not self._display.is_scaled:
            self._display.open(self._real.size)

    grab_mouse = property(lambda self: self._display.is_grabbed, lambda self, on: self._display.set_grab(on))
    mouse_grabbed = property(lambda self: self._display.is_grabbed)

    def get_surface(self) -> Any:
        return self._display.canvas.screen

    def flip(self) -> None:
        self._display.frames.flip()

    def destroy(self) -> None:
        self._display.close()

    def _stay_as_it_is(self, *_: Any, **__: Any) -> None:
        pass

    show = hide = focus = flash = restore = maximize = minimize = _stay_as_it_is
    set_fullscreen = set_windowed = _stay_as_it_is


def install() -> None:
    """Open a hidden display, which pygame needs to convert pictures, and make `pygame.Window` hidden too."""
    import_module("pygame._sdl2.video")  # which checks on import that Window is pygame's own
    pygame.display.init()
    pygame.joystick.init()
    if pygame.display.get_surface() is None:
        pygame.display.set_mode((1, 1), pygame.HIDDEN)
    for module in ("pygame", "pygame.window", "pygame._sdl2", "pygame._sdl2.video"):
        routing.replace(f"{module}.Window", Window)
