"""Recording a person's whole game, from its title screen on, with nothing guessed about it beforehand."""

import math
import os
import secrets
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from balance import usercode
from balance.builtin.canvas import pygame
from balance.errors import BalanceError, InputError
from balance.game.protocol import LOADING_SECONDS
from balance.hosts import recording
from balance.hosts.frame import NO_INPUT, Frame, Input, Position
from balance.hosts.protocol import Host, Launch, Run
from balance.hosts.recording import Change, Recording
from balance.interactive import window
from balance.isolation import child
from balance.seeds import MAX_SEED
from balance.stand_ins.pygame_input import BUTTONS, KEY_CODES
from balance.workspace import Workspace

_OPENING_FRAMES = 600  # within which a game must open its window
_LEAST_SHOWN_MS = 12  # a game that runs faster than a screen has some frames left out
_SLICE_SECONDS = 0.1  # of a long pause, after which the window is attended to
_CLICKS = frozenset(name for name, code in KEY_CODES.items() if code in BUTTONS)


class _Played(NamedTuple):
    """One frame that the person played."""

    change: Change | None
    ms: float
    size: tuple[int, int]
    texts: list[str]


def record(host: Host, path: Path) -> str:
    """Let a person play until the game exits or they close its window, and save their input at `path`.

    What was played is saved whatever stops it. Returns why it was cut short, as by a crash; else "".
    """
    project, seed = host.project, secrets.randbelow(MAX_SEED)
    folder, changes, frames, size, last = ".", [], 0, (0, 0), None
    stream = child.stream(Workspace.of(project.root), _play, host, seed, os.environ.get(window.DRIVER))
    try:
        with closing(stream):
            folder = next(stream)
            for last in stream:
                frames, size = frames + 1, size if last.size == (0, 0) else last.size
                if last.change:
                    changes.append(last.change)
                if frames == recording.MAX_FRAMES or len(changes) == recording.MAX_CHANGES:
                    return "It reached the limit on a recording's length."
    except (child.Lost, BalanceError) as error:
        message = f"{project.name} stopped: {error}." if isinstance(error, child.Lost) else str(error)
        if not _has_presses(changes):
            raise InputError(message) from error
        return message
    finally:
        child.close()
        if last and _has_presses(changes):
            facts = {"seed": seed, "folder": folder, "size": size, "frames": frames, "ms": last.ms}
            Recording(**facts, last_texts=last.texts, changes=tuple(changes)).write(path)
    if not _has_presses(changes):
        raise InputError("No key or mouse was used, so nothing was recorded. Play one game to its end.")
    return ""


def _has_presses(changes: list[Change]) -> bool:
    """Return whether the person did anything. A pointer that rests over a new window makes one change."""
    return len(changes) > 1 or any(change.held for change in changes)


def _play(given: Host, seed: int, driver: str | None) -> Iterator[str | _Played]:
    """Yield the game's working folder, and then each frame as the person plays it."""
    host = given.in_copy()
    child.allow(max(LOADING_SECONDS, host.project.spec.timeout))
    launch = Launch(seed, folder=host.find_folder(), draws=True)
    yield launch.folder
    size, caption = _window_of(host, launch)
    window.leave_hidden_display(driver)
    with (
        window.opened(caption or host.project.name, size, "Run it on a desktop.") as screen,
        closing(host.start(launch)) as run,
    ):
        yield from _frames(host, run, screen)


def _window_of(host: Host, launch: Launch) -> tuple[tuple[int, int], str]:
    """Run the game unseen until it opens its window, and return that window's size and caption."""
    with closing(host.start(launch)) as run:
        for _ in range(_OPENING_FRAMES):
            if (frame := _step(host, run, launch.folder)).size != (0, 0) or frame.is_finished:
                break
    if frame.size == (0, 0):
        raise InputError(f"{host.project.path.name} showed no window. Name the file that starts the game.")
    return frame.size, run.caption


def _step(host: Host, run: Run, folder: str | None, held: Input = NO_INPUT) -> Frame:
    """Play a frame. A failure of the game is an InputError, with advice if its `folder` is given."""
    try:
        with run:
            return run.step(held)
    except InputError:
        raise
    except usercode.FAILURES as error:
        advice = "" if folder is None else host.advice(folder, error)
        message = f"{host.project.path.name} failed with {usercode.explain(error)}. {advice}"
        raise InputError(message.strip()) from error


def _frames(host: Host, run: Run, screen: window.Window) -> Iterator[_Played]:
    hands, shown_at = Hands(host.key_names), -math.inf
    waited = last_length = 0.0
    for number in range(recording.MAX_FRAMES):
        before, held, pointer = run.frame, hands.held, hands.pointer
        hands.next_frame()
        change = None
        if (hands.held, hands.pointer) != (held, pointer):
            text = _text_at(before, hands.pointer) if (hands.held - held) & _CLICKS else None
            keys = tuple(sorted(hands.held))
            change = Change(frame=number, ms=before.now, held=keys, pointer=hands.pointer, text=text)
        frame = _step(host, run, None, recording.input_of(hands.held, hands.pointer, pointer))
        shown = before if frame.is_finished and not frame.texts else frame  # it may exit before it draws
        texts = [_cut(text) for text in shown.strings[: recording.MAX_TEXTS]]
        yield _Played(change, frame.now, frame.size, texts)
        length = (frame.now - before.now) / 1000
        if frame.is_finished:  # a last message is drawn before the pause that it is read in
            _show(run, screen)
        _pause(screen, hands, length - waited)
        if frame.is_finished:
            return
        if frame.now - shown_at >= _LEAST_SHOWN_MS and (not screen.is_late or number % 4 == 0):
            shown_at = frame.now
            _show(run, screen)
        # The next frame's usual time passes before it is played, so that it takes the keys pressed meanwhile.
        waited, last_length = min(length, last_length), length
        _pause(screen, hands, waited)
        if screen.closed:
            return


def _show(run: Run, screen: window.Window) -> None:
    if (size := run.frame.size) != (0, 0):
        screen.resize(size)
        screen.show(pygame.image.frombuffer(np.ascontiguousarray(run.picture()).data, size, "RGB"))


def _pause(screen: window.Window, hands: "Hands", seconds: float) -> None:
    while not screen.closed:
        screen.wait(part := min(seconds, _SLICE_SECONDS))
        hands.feed(screen.events())
        child.heartbeat.count += 1
        if (seconds := seconds - part) <= 0:
            return


def _text_at(frame: Frame, pointer: Position) -> str | None:
    """Return the topmost text under the pointer, or else the only one on the smallest thing under it."""

    def holds(box: tuple[float, ...], point: tuple[float, float]) -> bool:
        return 0 <= point[0] - box[0] <= box[2] and 0 <= point[1] - box[1] <= box[3]

    if under := [text for text in frame.texts if holds(text[1:], pointer)]:
        return _cut(under[-1][0])
    things = (thing for thing in frame.things if holds(thing.box, pointer))
    button = min(things, key=lambda thing: thing.area, default=None)
    if button is None or 4 * button.area > math.prod(frame.size):  # a backdrop is no button
        return None
    labels = {string for string, x, y, w, h in frame.texts if holds(button.box, (x + w / 2, y + h / 2))}
    return _cut(labels.pop()) if len(labels) == 1 else None


def _cut(text: str) -> str:
    return text[: recording.MAX_TEXT_LENGTH].encode(errors="replace").decode()


class Hands:
    """Turns a window's events into the keys held and the pointer in each frame, losing no press."""

    def __init__(self, key_names: Collection[str]) -> None:
        self.held, self.pointer = frozenset[str](), recording.FIRST_POINTER
        self._names = {code: name for name, code in reversed(KEY_CODES.items()) if name in key_names}
        self._waiting: deque[tuple[str | None, bool, Position | None]] = deque()  # key, went down, pointer

    def feed(self, events: list[pygame.event.Event]) -> None:
        """Queue the events of the keyboard and the mouse among these."""
        for event in events:
            is_down = event.type in (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN)
            if event.type == pygame.MOUSEMOTION:
                self._waiting.append((None, False, event.pos))
            elif event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
                name = self._names.get(event.button)
                self._waiting.append((name if name in _CLICKS else None, is_down, event.pos))
            elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
                self._waiting.append((self._names.get(event.key), is_down, None))

    def next_frame(self) -> None:
        """Update `held` and `pointer` with as many of the queued events as one frame can show.

        A key changes once a frame at most, and a click keeps its place. Later events wait their turn.
        """
        changed = set[str]()
        while self._waiting:
            key, is_down, pointer = self._waiting[0]
            if key in changed or (pointer not in (None, self.pointer) and changed & _CLICKS):
                return
            self._waiting.popleft()
            self.pointer = pointer or self.pointer
            if key and is_down != (key in self.held):
                self.held ^= {key}
                changed.add(key)
