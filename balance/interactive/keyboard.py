"""From key events to an action for each step."""

from collections import deque
from collections.abc import Iterable

from balance.builtin.definition import Definition

_QUEUED_PRESSES = 3  # two quick turns within one step should both count, one after the other


class Keyboard:
    """Turns a person's key presses into a built-in game's actions."""

    def __init__(self, game: Definition) -> None:
        self._controls, self._style = game.drawing.CONTROLS, game.actions.controls
        self._presses: deque[int] = deque(maxlen=_QUEUED_PRESSES)
        self._held: list[int] = []
        self._last = 0

    def feed(self, events: Iterable[tuple[int, bool]]) -> None:
        """Record key events, each a key and whether it went down."""
        for key, is_down in events:
            if key in self._controls.keys or key in self._controls.also:
                self._held = [held for held in self._held if held != key]
                if is_down:
                    self._held.append(key)
                    self._presses.append(key)

    @property
    def was_pressed(self) -> bool:
        """Whether a key press has not been turned into an action yet."""
        return bool(self._presses)

    def forget_presses(self) -> None:
        """Drop the key presses that have not been turned into actions."""
        self._presses.clear()

    def action(self) -> int:
        """Return the action for the next step, and use up the key press that it came from."""
        if self._controls.also:  # a key that was let go within the step still counts
            down = [*self._held, *self._presses]
            self._presses.clear()
            groups = (self._controls.keys, self._controls.also)
            return sum(next((group[key] for key in reversed(down) if key in group), 0) for group in groups)
        if self._presses:
            self._last = self._controls.keys[self._presses.popleft()]
            return self._last
        if self._style == "hold" and self._held:
            return self._controls.keys[self._held[-1]]
        return self._last if self._style == "steer" else 0
