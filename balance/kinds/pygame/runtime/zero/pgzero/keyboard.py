"""Which keys are held, as of the events that the game loop has handled."""

from typing import Any

from .constants import keys

_CODES = {name.lower(): int(key) for name, key in keys.__members__.items()}


class Keyboard:
    """Whether each key is held, as `keyboard.left` or `keyboard[keys.LEFT]`."""

    def __init__(self) -> None:
        self._pressed: set[int] = set()

    def __getattr__(self, name: str) -> bool:
        code = _CODES.get(name.lower(), _CODES.get(name.lower().removeprefix("k_")))
        if code is None:
            raise AttributeError(f'The key "{name}" does not exist')
        return code in self._pressed

    def __getitem__(self, key: Any) -> bool:
        return key in self._pressed if isinstance(key, int) else getattr(self, key)


keyboard = Keyboard()
