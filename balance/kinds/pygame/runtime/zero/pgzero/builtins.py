"""The names that a script can use without importing them. `screen` is added when the window opens."""

from . import clock, music, tone
from .actor import Actor
from .animation import animate
from .constants import keymods, keys, mouse
from .game import exit
from .keyboard import keyboard
from .loaders import images, sounds
from .rect import Rect, ZRect

__all__ = ["Actor", "Rect", "ZRect", "animate", "clock", "exit", "images", "keyboard"]
__all__ += ["keymods", "keys", "mouse", "music", "sounds", "tone"]
