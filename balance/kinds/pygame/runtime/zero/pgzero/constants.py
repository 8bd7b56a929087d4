"""The names of keys, mouse buttons and events."""

from balance.kinds.pygame.runtime.zero.enums import keymods, keys, mouse

__all__ = ["MUSIC_END", "keymods", "keys", "mouse"]
MUSIC_END = 99
