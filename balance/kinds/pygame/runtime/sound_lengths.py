"""How long a sound or a piece of music lasts. The real mixer decodes each once, and never plays it."""

import io
import os
import struct
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from balance.isolation import child
from balance.kinds.pygame.runtime.assets import Asset
from balance.stand_ins import routing
from balance.stand_ins.pygame_input import pygame

Format = tuple[int, int, int]  # samples a second, bits (negative if signed), and channels
Source = Asset | bytes | None  # a file, the content of one, or one that is missing
UNKNOWN_SECONDS = 1.0  # of a file that is missing or damaged
FLOAT_BITS = 32  # asked for as positive, and reported as negative

_DRIVER = "SDL_AUDIODRIVER"
_MIDI_DATA_BYTES = {0xC0: 1, 0xD0: 1}  # of a message; others have two
_MIDI_TEMPO, _MIDI_FIRST_TEMPO = 0x51, 500_000  # microseconds a beat
_opened: list[Format] = []


def decode(form: Format, *arguments: Any, **keywords: Any) -> Any:
    """Return a real `pygame.mixer.Sound`, made from these arguments in this sample format."""
    if _opened != [form]:
        routing.real["pygame.mixer.quit"]()
        os.environ[_DRIVER] = "dummy"  # the game may have named another
        rate, bits, channels = form
        size = FLOAT_BITS if bits == -FLOAT_BITS else bits
        routing.real["pygame.mixer.init"](rate, size, channels, allowedchanges=0)
        _opened[:] = [form]
    return routing.real["pygame.mixer.Sound"](*arguments, **keywords)


def decode_file(source: Source, form: Format) -> Any:
    """Return a sound file as a real `pygame.mixer.Sound`; a silent one if it cannot be decoded."""
    if source is not None:
        try:
            with child.allowing(child.STARTING_SECONDS):  # long music takes seconds, and is no hang
                return decode(form, io.BytesIO(source) if isinstance(source, bytes) else source.path)
        except (OSError, pygame.error):
            pass
    rate, bits, channels = form
    return decode(form, buffer=bytes(int(UNKNOWN_SECONDS * rate) * abs(bits) // 8 * channels))


def seconds_of(source: Source, form: Format) -> float:
    """Return the length of a sound or music file, in seconds; 1 if it is missing or damaged."""
    if source is None:
        return UNKNOWN_SECONDS
    return _of_content(source, form) if isinstance(source, bytes) else _of_file(source, form)


@cache
def _of_file(file: Asset, form: Format) -> float:
    if Path(file.path).suffix.lower() in (".mid", ".midi", ".kar"):
        return _of_content.__wrapped__(Path(file.path).read_bytes(), form)
    return decode_file(file, form).get_length()


@lru_cache(maxsize=256)
def _of_content(content: bytes, form: Format) -> float:
    if not content.startswith(b"MThd"):
        return decode_file(content, form).get_length()
    try:  # SDL cannot decode MIDI without instruments, which few computers have where it looks
        return _midi_seconds(content)
    except (struct.error, IndexError, ZeroDivisionError):
        return UNKNOWN_SECONDS


def _midi_seconds(content: bytes) -> float:
    header_size, _, tracks, ticks_a_beat = struct.unpack_from(">IHHH", content, 4)
    at = 8 + header_size
    events: list[tuple[int, int]] = []
    for _ in range(tracks):
        (size,) = struct.unpack_from(">I", content, at + 4)
        events += _midi_tempos(content[at + 8 : at + 8 + size])
        at += 8 + size
    microseconds, last, tempo = 0.0, 0, _MIDI_FIRST_TEMPO
    for tick, new_tempo in sorted(events, key=lambda event: event[0]):
        microseconds += (tick - last) * tempo / ticks_a_beat
        last, tempo = tick, new_tempo or tempo
    return microseconds / 1e6


def _midi_tempos(track: bytes) -> Iterator[tuple[int, int]]:
    """Yield the tick and tempo of each tempo change in a MIDI track, and then its last tick with tempo 0."""
    at = tick = status = 0
    while at < len(track):
        delay, at = _midi_number(track, at)
        tick += delay
        if track[at] >= 0xF0:
            kind = track[at + 1] if track[at] == 0xFF else None
            size, at = _midi_number(track, at + (1 if kind is None else 2))
            if kind == _MIDI_TEMPO:
                yield tick, int.from_bytes(track[at : at + size])
            at += size
        else:
            if track[at] >= 0x80:  # else it is as in the last message
                status, at = track[at], at + 1
            at += _MIDI_DATA_BYTES.get(status & 0xF0, 2)
    yield tick, 0


def _midi_number(track: bytes, at: int) -> tuple[int, int]:
    """Read one of MIDI's variable-length numbers. Return it, and the offset after it."""
    number = 0
    while track[at] & 0x80:
        number, at = number << 7 | track[at] & 0x7F, at + 1
    return number << 7 | track[at], at + 1
