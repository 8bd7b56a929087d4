"""A stand-in for `pygame.mixer.music`, which is silent but has a length and a position in the game's time."""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from balance.kinds.pygame.runtime import assets, sound_lengths
from balance.kinds.pygame.runtime.pacing import Pacer
from balance.kinds.pygame.runtime.sound_lengths import Format, Source
from balance.stand_ins.pygame_input import Event, pygame

FULL_VOLUME = 128
_FADE_CHECK_MS = 100  # SDL looks this often whether a fade that it waits for has ended
_FUNCTIONS = ["load", "unload", "play", "queue", "stop", "pause", "unpause", "fadeout", "rewind", "set_pos"]
_FUNCTIONS += ["get_pos", "get_busy", "set_volume", "get_volume", "set_endevent", "get_endevent"]
_ROUTED, _METHODS = [f"pygame.mixer.music.{name}" for name in _FUNCTIONS], attrgetter(*_FUNCTIONS)


def source_of(file: Any) -> Source:
    """Return a cache key for a sound: a named file's path, size and date, or an open file's bytes."""
    return assets.find(file) if assets.is_path(file) or isinstance(file, bytes) else file.read()


def changed_volume(volume: int, share: float) -> int:
    """Return SDL's whole-number volume after `set_volume(share)`. A negative share leaves it unchanged."""
    steps = int(share * FULL_VOLUME)
    return volume if steps < 0 else min(steps, FULL_VOLUME)


class Music:
    """A silent `pygame.mixer.music` for one playthrough, with a method for each of pygame's functions."""

    def __init__(self, time: Pacer, get_format: Callable[[], Format]) -> None:
        self._time, self._get_format = time, get_format
        self._loaded: list[Source] = []  # one or none
        self._queued: list[tuple[Source, int]] = []  # one or none, with its loops
        self._is_playing = self._is_paused = self._was_started = False
        self._plays = 0.0  # that are left, with the one under way
        self._volume, self._end_event = FULL_VOLUME - 1, pygame.NOEVENT
        self._counted_to = 0.0  # the time up to which the next three are counted
        self._position = self._played = 0.0  # in the file, and since `play`
        self._fade_left = math.inf
        self._has_ended = False
        self.table: dict[str, Any] = dict(zip(_ROUTED, _METHODS(self), strict=True))
        self.table["pygame.mixer.music.get_metadata"] = lambda *_, **__: dict.fromkeys(
            ("title", "album", "artist", "copyright"), ""
        )

    def _count(self) -> None:
        passed, self._counted_to = self._time.now - self._counted_to, self._time.now
        if not self._is_paused:
            self._position += passed
            self._fade_left -= passed
            self._played += 0 if self._has_ended else passed

    def _length(self) -> float:
        return max(1000 * sound_lengths.seconds_of(self._loaded[0], self._get_format()), 1)

    def _plan_end(self) -> None:
        """Schedule the music's end in simulated time. Endless music needs no length, so is not decoded."""
        left = math.inf
        if self._is_playing and not self._is_paused:
            left = self._plays * self._length() - self._position if self._plays < math.inf else left
            left = max(min(left, self._fade_left), 0)
        self._time.alarms.set(self, self._time.now + left, self._end)

    def _start(self, loops: int, position: float) -> None:
        self._counted_to, self._position, self._played = self._time.now, position, 0.0
        self._is_playing = self._was_started = True
        self._is_paused = self._has_ended = False
        self._plays, self._fade_left = math.inf if loops < 0 else max(loops, 1), math.inf
        self._plan_end()

    def _halt(self) -> None:
        self._count()
        self._is_playing = self._is_paused = False
        self._fade_left = math.inf
        self._plan_end()

    def _end(self) -> None:
        self._halt()
        if self._end_event:
            self._time.send(Event(self._end_event))
        if self._queued:
            source, loops = self._queued.pop()
            self._loaded = [source]
            self._start(loops, 0)
        else:
            self._has_ended = True

    def load(self, filename: Any, namehint: str = "") -> None:
        source = source_of(filename)
        self.unload()
        self._loaded = [source]

    def unload(self) -> None:
        while self._fade_left < math.inf and not self._is_paused:
            self._time.wait(_FADE_CHECK_MS)
        self._halt()
        self._loaded, self._queued = [], []

    def play(self, loops: int = 0, start: float = 0.0, fade_ms: int = 0) -> None:
        if not self._loaded:
            raise pygame.error("music not loaded")
        self._start(loops, 1000 * max(start, 0))

    def queue(self, filename: Any, namehint: str = "", loops: int = 0) -> None:
        self._queued = [(source_of(filename), loops)]

    def stop(self) -> None:
        self._queued = []
        if self._is_playing:
            self._end()

    def fadeout(self, time: int) -> None:
        self._queued = []
        if time <= 0:
            self.stop()
        elif self._is_playing:
            self._count()
            self._fade_left = time
            self._plan_end()

    def pause(self) -> None:
        self._set_paused(True)

    def unpause(self) -> None:
        self._set_paused(False)

    def _set_paused(self, is_paused: bool) -> None:
        self._count()
        self._is_paused = is_paused
        self._plan_end()

    def rewind(self) -> None:
        if self._is_playing:
            self.set_pos(0)

    def set_pos(self, pos: float) -> None:
        if not self._is_playing:
            raise pygame.error("Music isn't playing")
        self._count()
        if self._plays < math.inf:
            self._plays -= self._position // self._length()
        self._position = 1000 * max(pos, 0)
        self._plan_end()

    def get_pos(self) -> int:
        now = self._time.milliseconds()
        self._count()
        if not self._was_started:
            return -1
        # Once the music has ended, pygame-ce adds `get_ticks`, though its documentation promises -1.
        return int(self._played + (now + 1 if self._has_ended and not self._is_paused else 0) + 1e-6)

    def get_busy(self) -> bool:
        self._time.milliseconds()  # a loop may wait for the end
        return self._is_playing and not self._is_paused

    def set_volume(self, volume: float) -> None:
        self._volume = changed_volume(self._volume, volume)

    def get_volume(self) -> float:
        return self._volume / FULL_VOLUME

    def set_endevent(self, event_type: int = pygame.NOEVENT) -> None:
        self._end_event = event_type

    def get_endevent(self) -> int:
        return self._end_event
