"""A pygame window that shows frames at the game's real speed."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from balance.builtin import canvas
from balance.builtin.canvas import pygame
from balance.errors import InputError

DRIVER = "SDL_VIDEODRIVER"
_MAX_LAG_SECONDS = 0.1  # after a longer stall the game resumes, and does not rush to catch up


class Window:
    """An open window. `closed` is set once the person has asked to leave."""

    def __init__(self, screen: pygame.Surface) -> None:
        self._screen = screen
        self._due = time.perf_counter()
        self.closed = False

    def show(self, frame: pygame.Surface, *message: str) -> None:
        """Show a frame, with any lines of a message over it."""
        self._screen.blit(frame, (0, 0))
        if message:
            band = pygame.Surface((frame.get_width(), 30 * len(message) + 24), pygame.SRCALPHA)
            band.fill((12, 16, 26, 190))
            for index, line in enumerate(message):
                middle = (band.get_width() / 2, 28 + 30 * index)
                canvas.write(band, line, middle, 28 if len(line) < 60 else 24)
            self._screen.blit(band, (0, frame.get_height() * 0.68))
        pygame.display.flip()

    def resize(self, size: tuple[int, int]) -> None:
        """Give the window this size, if it has another."""
        if size != self._screen.get_size():
            self._screen = pygame.display.set_mode(size)

    def events(self) -> list[pygame.event.Event]:
        """Return the window's events since the last call. Closing the window sets `closed`."""
        events = pygame.event.get()
        self.closed = self.closed or any(event.type == pygame.QUIT for event in events)
        return events

    def key_events(self) -> list[tuple[int, bool]]:
        """Return each key or button event since the last call, as the key and whether it went down.

        Esc, or closing the window, sets `closed`.
        """
        keys = []
        for event in self.events():
            if event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE:
                self.closed = True
            elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
                keys.append((event.key, event.type == pygame.KEYDOWN))
            elif event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
                keys.append((event.button, event.type == pygame.MOUSEBUTTONDOWN))
        return keys

    def wait(self, seconds: float) -> None:
        """Sleep until `seconds` after the previous call's deadline, so drawing does not slow the game."""
        self._due = max(self._due, time.perf_counter() - _MAX_LAG_SECONDS) + seconds
        time.sleep(max(self._due - time.perf_counter(), 0.0))

    @property
    def is_late(self) -> bool:
        """Whether drawing has fallen behind the game's time."""
        return time.perf_counter() - self._due > _MAX_LAG_SECONDS / 4


def leave_hidden_display(driver: str | None) -> None:
    """In a game's process, which draws off screen, let the next window use the user's own video driver."""
    pygame.display.quit()
    os.environ.pop(DRIVER, None)
    os.environ.update({DRIVER: driver} if driver else {})


@contextmanager
def opened(title: str, size: tuple[int, int], without_screen: str) -> Iterator[Window]:
    """Open a window for a `with` block. With no display, raise InputError with the hint `without_screen`."""
    try:
        try:
            pygame.display.init()
            if pygame.display.get_driver() in ("offscreen", "dummy") and DRIVER not in os.environ:
                raise pygame.error("there is no screen")
            pygame.display.set_caption(title)
            screen = pygame.display.set_mode(size)
        except pygame.error as error:
            raise InputError(f"Cannot open a window: {error}. {without_screen}") from None
        yield Window(screen)
    finally:
        pygame.display.quit()
