"""A stand-in for `pygame.mixer`, whose sounds are silent but last as long as they would in the game's time.

It needs no device, and no file has to exist.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np

from balance.kinds.pygame.runtime import assets, sound_lengths
from balance.kinds.pygame.runtime.music import FULL_VOLUME, Music, changed_volume, source_of
from balance.kinds.pygame.runtime.pacing import Pacer
from balance.kinds.pygame.runtime.sound_lengths import FLOAT_BITS, Format
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import Event, pygame

_MIXER = "the mixer"  # in a run's table
_USUAL_FORMAT, _USUAL_CHANNELS = (44100, -16, 2), 8


class _Track:
    """The state of one mixer channel: its current and queued sounds, volume and end time."""

    sound: "Sound | None" = None
    queued: "Sound | None" = None
    volume, end_event, started_at = FULL_VOLUME, pygame.NOEVENT, 0.0
    _ends_at = _paused_at = math.inf
    _fade_in = _fade_out = (0.0, 0.0)  # when each began, and its length

    def __init__(self, number: int, time: Pacer) -> None:
        self.number, self._time = number, time

    def play(self, sound: "Sound", loops: int = 0, maxtime: int = 0, fade_ms: int = 0) -> None:
        while self.sound:  # pygame starts a queued sound, only to cut that short too
            self.stop()
        now, plays = self._time.now, math.inf if loops < 0 else loops + 1
        lasts = min(plays * max(1000 * sound.get_length(), 1), maxtime if maxtime > 0 else math.inf)
        self.sound, self.started_at, self._ends_at, self._paused_at = sound, now, now + lasts, math.inf
        self._fade_in, self._fade_out = (now, max(fade_ms, 0)), (math.inf, 0)
        self._plan_end()

    def _plan_end(self) -> None:
        is_playing = self.sound is not None and self._paused_at == math.inf
        ends_at = min(self._ends_at, sum(self._fade_out)) if is_playing else math.inf
        self._time.alarms.set(self, ends_at, self.stop)

    def stop(self) -> None:
        if self.sound is None:
            return
        following, self.sound, self.queued = self.queued, None, None
        self._time.alarms.cancel(self)
        if self.end_event:
            details = {"code": self.number} if self.end_event >= pygame.USEREVENT else {}
            self._time.send(Event(self.end_event, details))
        if following:
            self.play(following)

    def pause(self) -> None:
        self._paused_at = min(self._paused_at, self._time.now)
        self._plan_end()

    def unpause(self) -> None:
        self._ends_at += max(self._time.now - self._paused_at, 0)
        self._paused_at = math.inf
        self._plan_end()

    def fadeout(self, time: int) -> None:
        if self.sound and self.volume and self._fade_out[0] == math.inf:
            self._fade_out = self._time.now, max(time, 0)
            self._plan_end()

    def present_volume(self) -> int:
        now, share = self._time.milliseconds(), 1.0
        if self.sound and self._fade_out[0] < math.inf:
            share = 1 - (now - self._fade_out[0]) / max(self._fade_out[1], 1)
        elif self.sound and self._fade_in[1]:
            share = (now - self._fade_in[0]) / self._fade_in[1]
        return int(self.volume * min(max(share, 0), 1))


class Mixer:
    """A silent `pygame.mixer` for one playthrough. `table` has the replacement for each of its functions."""

    def __init__(self, time: Pacer) -> None:
        self.time = time
        self.format: Format = _USUAL_FORMAT
        self.tracks: list[_Track] = []
        self.reserved = 0
        self._wanted, self._is_open = _USUAL_FORMAT, False
        self._music = Music(time, lambda: self.format)
        self._set_num_channels(_USUAL_CHANNELS)
        self.table: dict[str, Any] = {
            "pygame.mixer.init": self.init,
            "pygame.mixer.pre_init": self._pre_init,
            "pygame.mixer.quit": self.quit,
            "pygame.mixer.get_init": lambda: self.format if self._is_open else None,
            "pygame.mixer.get_driver": lambda: "dummy",
            "pygame.mixer.get_busy": lambda: any(self.playing()),
            "pygame.mixer.find_channel": self._find_channel,
            "pygame.mixer.set_num_channels": self._set_num_channels,
            "pygame.mixer.get_num_channels": lambda: len(self.tracks),
            "pygame.mixer.set_reserved": self._set_reserved,
            "pygame.mixer.set_soundfont": lambda *_: None,
            "pygame.mixer.get_soundfont": lambda: None,
            "pygame.mixer.stop": partial(self._on_all, "stop"),
            "pygame.mixer.pause": partial(self._on_all, "pause"),
            "pygame.mixer.unpause": partial(self._on_all, "unpause"),
            "pygame.mixer.fadeout": partial(self._on_all, "fadeout"),
            _MIXER: self,
        } | self._music.table

    def playing(self) -> Iterator[_Track]:
        """Yield the state of each busy channel. Repeated calls advance simulated time, so busy-waits end."""
        self.time.milliseconds()
        return (track for track in self.tracks if track.sound)

    def init(self, frequency: int = 0, size: int = 0, channels: int = 0, *_: Any, **__: Any) -> None:
        if not self._is_open:
            self.format, self._is_open = _format(frequency, size, channels, self._wanted), True

    def _pre_init(self, frequency: int = 0, size: int = 0, channels: int = 0, *_: Any, **__: Any) -> None:
        self._wanted = _format(frequency, size, channels, _USUAL_FORMAT)

    def quit(self) -> None:
        self._music.stop()
        self._music.unload()
        for track in self.tracks:
            self.time.alarms.cancel(track)
        self.tracks, self._is_open = [], False
        self._set_num_channels(_USUAL_CHANNELS)

    def _on_all(self, method: str, *arguments: Any) -> None:
        for track in self.tracks:
            getattr(track, method)(*arguments)

    def _find_channel(self, force: bool = False) -> "Channel | None":
        self.time.milliseconds()
        track = next((track for track in self.tracks if not track.sound), None)
        if track is None and force:
            track = min(reversed(self.tracks), key=lambda track: track.started_at)
        return Channel(track.number) if track else None

    def _set_num_channels(self, count: int) -> None:
        for track in self.tracks[count:]:
            track.queued = None
            track.stop()
        self.tracks[count:] = []
        self.tracks += [_Track(number, self.time) for number in range(len(self.tracks), count)]

    def _set_reserved(self, count: int) -> int:
        self.reserved = min(max(count, 0), len(self.tracks))
        return self.reserved


def _format(frequency: int, size: int, channels: int, usual: Format) -> Format:
    bits = -FLOAT_BITS if size == FLOAT_BITS else size
    return int(frequency) or usual[0], bits or usual[1], channels or usual[2]


def _mixer() -> Mixer:
    mixer = routing.current.table.get(_MIXER)
    if not isinstance(mixer, Mixer):
        raise pygame.error("mixer not initialized")
    return mixer


class Sound:
    """A silent stand-in for `pygame.mixer.Sound`, which lasts as long as the real one in simulated time."""

    __decoded: Any  # its samples, once they are asked for

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self.__format, self.__volume = _mixer().format, FULL_VOLUME
        given = keywords.get("file", arguments[0] if arguments else None)
        if assets.is_path(given) or hasattr(given, "read"):
            self.__source, self.__decoded = source_of(given), None
            self.__seconds = sound_lengths.seconds_of(self.__source, self.__format)
        else:
            samples = [given.get_raw()] if isinstance(given, Sound) else arguments
            self.__keep(sound_lengths.decode(self.__format, *samples, **keywords))

    def __keep(self, real: Any) -> None:
        self.__decoded, self.__seconds = np.array(real), real.get_length()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if self.__decoded is None:
            self.__keep(sound_lengths.decode_file(self.__source, self.__format))
        return np.array(self.__decoded, dtype, copy=copy)

    def __tracks(self) -> list[_Track]:
        return [track for track in _mixer().playing() if track.sound is self]

    def play(self, loops: int = 0, maxtime: int = 0, fade_ms: int = 0) -> "Channel | None":
        mixer = _mixer()
        for track in mixer.tracks[mixer.reserved :]:
            if track.sound is None:
                track.volume = FULL_VOLUME
                track.play(self, loops, maxtime, fade_ms)
                return Channel(track.number)
        return None

    def stop(self) -> None:
        for track in self.__tracks():
            track.stop()

    def fadeout(self, time: int) -> None:
        for track in self.__tracks():
            track.fadeout(time)

    def get_num_channels(self) -> int:
        return len(self.__tracks())

    def set_volume(self, value: float) -> None:
        self.__volume = changed_volume(self.__volume, value)

    def get_volume(self) -> float:
        return self.__volume / FULL_VOLUME

    def get_length(self) -> float:
        return self.__seconds

    def get_raw(self) -> bytes:
        return self.__array__().tobytes()

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


class Channel:
    """A silent stand-in for `pygame.mixer.Channel`."""

    def __init__(self, id: int) -> None:
        self.id, self.__mixer = id, _mixer()
        if not 0 <= id < len(self.__mixer.tracks):
            raise IndexError("invalid channel index")

    @property
    def __track(self) -> _Track:
        tracks = self.__mixer.tracks
        return tracks[self.id] if self.id < len(tracks) else _Track(self.id, self.__mixer.time)

    def play(self, Sound: Sound, loops: int = 0, maxtime: int = 0, fade_ms: int = 0) -> None:
        self.__track.play(Sound, loops, maxtime, fade_ms)

    def queue(self, sound: Sound) -> None:
        if self.__track.sound:
            self.__track.queued = sound
        else:
            self.__track.play(sound)

    def stop(self) -> None:
        self.__track.stop()

    def pause(self) -> None:
        self.__track.pause()

    def unpause(self) -> None:
        self.__track.unpause()

    def fadeout(self, time: int) -> None:
        self.__track.fadeout(time)

    def set_source_location(self, angle: float, distance: float) -> None:
        pass

    def set_volume(self, left: float, right: float | None = None) -> None:
        """Set the channel's volume. As in pygame, two values only pan it, and leave it at full volume."""
        self.__track.volume = changed_volume(self.__track.volume, left if right is None else 1)

    def get_volume(self) -> float:
        return self.__track.present_volume() / FULL_VOLUME

    def get_busy(self) -> bool:
        return self.get_sound() is not None

    def get_sound(self) -> Sound | None:
        self.__mixer.time.milliseconds()  # a loop may wait for the end
        return self.__track.sound

    def get_queue(self) -> Sound | None:
        self.__mixer.time.milliseconds()
        return self.__track.queued

    def set_endevent(self, type: int = pygame.NOEVENT) -> None:
        self.__track.end_event = type

    def get_endevent(self) -> int:
        return self.__track.end_event


def install() -> None:
    """Permanently replace pygame's `Sound` and `Channel` with silent ones that need no audio device."""
    for stand_in in (Sound, Channel):
        for name in ("pygame.mixer.{}", "pygame.mixer.{}Type", "pygame.{}"):
            routing.replace(name.format(stand_in.__name__), stand_in)
