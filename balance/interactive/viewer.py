"""Showing an episode in a window, or writing it as a GIF."""

import io
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from balance import files, progress
from balance.builtin.canvas import pygame
from balance.errors import TRY_PLAINLY, InputError
from balance.interactive import window
from balance.interactive.replay import Ending, Frame, Replay

_GIF_SECONDS, _MAX_GIF_SECONDS = 15.0, 60.0
_GIF_LAST_FRAME_MS = 1000
_COLOUR_ERROR = 64  # of 255, in any pixel
_WINDOW_FRAME_SECONDS = 1 / 60
_ENDING_SECONDS = 2.0


def require_gif(path: Path, seconds: float) -> None:
    """Raise InputError unless `path` is a writable .gif file and `seconds` is within the limit on length."""
    if path.suffix.lower() != ".gif":
        raise InputError(f"The recording is a GIF, so '{path}' should end in .gif.")
    if seconds > _MAX_GIF_SECONDS:
        raise InputError(f"A GIF may last {_MAX_GIF_SECONDS:g} s. Lower --seconds or raise --speed.")
    files.require_writable(path)


def show(
    replay: Replay, start: float, seconds: float | None, speed: float, out: files.PathLike | None
) -> Ending:
    """Show the episode in a window, or write it to the GIF `out`, and return how it ends."""
    ending = replay.ending()
    if start > ending["seconds"]:
        raise InputError(f"The episode is over after {ending['seconds']:.1f} s. Use an earlier --start.")
    start = start if start >= 0 else max(ending["seconds"] + start, 0.0)
    if out is None:
        frames = replay.frames(start, start + (seconds or math.inf), _WINDOW_FRAME_SECONDS * speed)
        _show_in_window(replay, frames, None if seconds else f"Score {ending['score']:g} ({ending['cause']})")
        return ending
    stop = start + (seconds or _GIF_SECONDS * speed)
    if stop < ending["seconds"] and seconds is None:
        progress.listener().say(
            f"The GIF shows {stop - start:g} s of {ending['seconds']:,.0f}. For the end, add --start -10."
        )
    files.write(Path(out), gif(replay, start, stop, speed))
    return ending


def _show_in_window(replay: Replay, frames: Iterator[Frame], caption: str | None) -> None:
    surfaces = ((pygame.surfarray.make_surface(picture.swapaxes(0, 1)), stay) for picture, stay in frames)
    frame = next(surfaces)[0]
    title = f"{replay.setup.game.title}: {replay.setup.agent.name}, seed {replay.seed}"
    with window.opened(title, frame.get_size(), "Add --out FILE.gif to record it instead.") as screen:
        for frame, intervals in surfaces:
            screen.show(frame)
            screen.wait(intervals * _WINDOW_FRAME_SECONDS)
            screen.key_events()
            if screen.closed:
                return
        for _ in range(int(_ENDING_SECONDS / _WINDOW_FRAME_SECONDS) if caption else 0):
            screen.show(frame, str(caption))
            screen.wait(_WINDOW_FRAME_SECONDS)
            screen.key_events()
            if screen.closed:
                return


def gif(
    replay: Replay, start: float, stop: float, speed: float = 1.0, side: int = 640, frame_ms: int = 40
) -> bytes:
    """Return the episode from `start` to `stop` seconds as a GIF of at most `side` pixels a side."""
    pictures: list[Image.Image] = []
    durations = []
    for frame, intervals in replay.frames(start, stop, frame_ms / 1000 * speed):
        picture = Image.fromarray(frame)
        picture.thumbnail((side, side))
        pictures.append(_indexed(picture, pictures[-1] if pictures else None))
        durations.append(intervals * frame_ms)
    if not pictures:
        raise InputError(f"{replay.setup.game.name} hung or died before its first picture. {TRY_PLAINLY}")
    durations[-1] = max(durations[-1], _GIF_LAST_FRAME_MS)
    content = io.BytesIO()
    pictures[0].save(content, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0)
    return content.getvalue()


def _indexed(picture: Image.Image, previous: Image.Image | None) -> Image.Image:
    """Quantise a GIF frame, reusing the previous frame's palette if it is close enough, to avoid flicker."""
    if previous is not None:
        alike = picture.quantize(palette=previous, dither=Image.Dither.NONE)
        if np.asarray(ImageChops.difference(alike.convert("RGB"), picture)).max() <= _COLOUR_ERROR:
            return alike
    palette = picture.quantize(255, Image.Quantize.MAXCOVERAGE)
    return picture.quantize(palette=palette, dither=Image.Dither.NONE)
