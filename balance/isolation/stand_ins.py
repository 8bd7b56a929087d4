"""Stand-ins for pygame's keyboard, mouse, events and clock, which follow an agent and the game's time."""

import math
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from balance import usercode
from balance.isolation import between_episodes, routing

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame
from pygame.event import Event

BUTTONS = range(1, 6)  # pygame's numbers for mouse buttons, which no key has
_MAX_EVENTS = 1000  # unread; older ones are dropped
_SCANCODES = 512
_SHIFTED = dict(zip("`1234567890-=[]\\;',./", '~!@#$%^&*()_+{}|:"<>?', strict=True))
_MODIFIERS = {
    getattr(pygame, f"K_{side}{name}"): getattr(pygame, f"KMOD_{side}{name}")
    for side in "LR"
    for name in ("SHIFT", "CTRL", "ALT", "META")
}
_KEYPAD = {getattr(pygame, f"K_KP{digit}"): str(digit) for digit in range(10)} | {pygame.K_KP_ENTER: "\r"}

Position = tuple[int, int]


class Input(NamedTuple):
    """What a player holds down, and where they point."""

    held: frozenset[int] = frozenset()  # keys and mouse buttons
    position: Position | None = None  # None leaves the mouse where it is


class KeyStates(dict[int, bool]):
    """What `key.get_pressed` returns."""

    def __missing__(self, key: int) -> bool:
        return False

    def __len__(self) -> int:
        return _SCANCODES

    def __iter__(self) -> Iterator[bool]:  # for `any(keys)`
        return (index < dict.__len__(self) for index in range(_SCANCODES))

    def __contains__(self, state: object) -> bool:
        return state in list(self)


@dataclass
class _Timer:
    event: Event
    interval: float
    due: float
    left: float  # firings


class StandIns:
    """The keyboard, mouse, event queue and clock of one episode. `table` has them by pygame's names."""

    def __init__(self) -> None:
        self.now = 0.0  # in milliseconds
        self.tick_rate = 0.0  # the latest that `Clock.tick` was given
        self.held: frozenset[int] = frozenset()
        self.position = self._last_read = (0, 0)
        self.mouse_was_read = False
        self.events: deque[Event] = deque(maxlen=_MAX_EVENTS)
        self._pressed = self._released = self.held  # in this frame
        self._key_states = KeyStates()
        self._timers: dict[int, _Timer] = {}
        self._blocked: set[int] | None = set()  # None: all but the allowed
        self._allowed: set[int] = set()
        self._repeat, self._repeating = (0, 0), (0, math.inf)  # delay and interval; a key and when it is due
        self.table: dict[str, Any] = {
            "pygame.key.get_pressed": self.get_pressed,
            "pygame.key.get_just_pressed": lambda: _key_states(self._pressed),
            "pygame.key.get_just_released": lambda: _key_states(self._released),
            "pygame.key.get_mods": self._mods,
            "pygame.key.get_focused": lambda: True,
            "pygame.key.set_repeat": self._set_repeat,
            "pygame.key.get_repeat": lambda: self._repeat,
            "pygame.mouse.get_pressed": self.get_buttons,
            "pygame.mouse.get_just_pressed": lambda: _button_states(self._pressed, 5),
            "pygame.mouse.get_just_released": lambda: _button_states(self._released, 5),
            "pygame.mouse.get_pos": self._get_pos,
            "pygame.mouse.get_rel": self._get_rel,
            "pygame.mouse.set_pos": self._set_pos,
            "pygame.mouse.get_focused": lambda: True,
            "pygame.event.get": self.get,
            "pygame.event.poll": self.poll,
            "pygame.event.wait": self.wait_for_event,
            "pygame.event.peek": self.peek,
            "pygame.event.clear": self._clear,
            "pygame.event.pump": self.pump,
            "pygame.event.post": self.post,
            "pygame.event.set_blocked": self._set_blocked,
            "pygame.event.set_allowed": self._set_allowed,
            "pygame.event.get_blocked": lambda kinds: any(map(self._is_blocked, _types(kinds))),
            "pygame.time.get_ticks": self.get_ticks,
            "pygame.time.set_timer": self.set_timer,
            "pygame.time.wait": self.wait,
            "pygame.time.delay": self.wait,
            _TICK: self.tick,
        }

    def press(self, new: Input) -> None:
        """Hold exactly this input from now on, and queue the events of the change."""
        before, self.held = self.held, new.held
        self._pressed, self._released = new.held - before, before - new.held
        if new.position not in (None, self.position):
            (x, y), self.position = self.position, new.position
            moved, buttons = (self.position[0] - x, self.position[1] - y), _button_states(before, 3)
            self.send(Event(pygame.MOUSEMOTION, pos=self.position, rel=moved, buttons=buttons, touch=False))
        if before == new.held:
            return
        self._key_states = _key_states(new.held)
        for key in sorted(self._released):
            self._send_change(key, False)
        for key in sorted(self._pressed, key=lambda key: (key not in _MODIFIERS, key)):
            self._send_change(key, True)
            if self._repeat[0] and key not in BUTTONS:
                self._repeating = key, self.now + self._repeat[0]

    def keep_pressing(self) -> None:
        """Begin a frame in which the input stays as it was."""
        self._pressed = self._released = frozenset()

    def _send_change(self, key: int, is_down: bool) -> None:
        if key in BUTTONS:
            kind = pygame.MOUSEBUTTONDOWN if is_down else pygame.MOUSEBUTTONUP
            self.send(Event(kind, pos=self.position, button=key, clicks=1, touch=False, window=None))
            return
        mods, text = self._mods(), chr(key) if key < 0x110000 else _KEYPAD.get(key, "")
        text = _SHIFTED.get(text, text.upper()) if mods & pygame.KMOD_SHIFT else text
        kind = pygame.KEYDOWN if is_down else pygame.KEYUP
        self.send(Event(kind, key=key, mod=mods, unicode=text, scancode=_scancode(key), window=None))

    def send(self, event: Event) -> bool:
        """Queue an event unless its type is blocked. Returns whether it was queued."""
        is_allowed = not self._is_blocked(event.type)
        if is_allowed:
            self.events.append(event)
        return is_allowed

    def advance_to(self, now: float) -> None:
        """Let the game's time pass, and queue the events that fall due."""
        self.now = max(now, self.now)
        for timer in self._timers.values():
            while timer.left and timer.due <= self.now + 1e-6:
                self.send(timer.event)
                timer.due, timer.left = timer.due + timer.interval, timer.left - 1
        key, due = self._repeating
        if due <= self.now and key in self.held:
            self._send_change(key, True)
            self._repeating = key, max(due + self._repeat[1], self.now)

    # What follows stands in for pygame's functions of the same names.

    def get_pressed(self) -> KeyStates:
        return self._key_states

    def get_buttons(self, num_buttons: int = 3, desktop: bool = False) -> tuple[bool, ...]:
        self.mouse_was_read = True
        return _button_states(self.held, num_buttons)

    def _mods(self) -> int:
        return sum(_MODIFIERS.get(key, 0) for key in self.held)

    def _set_repeat(self, delay: int = 0, interval: int = 0) -> None:
        self._repeat = delay, interval or delay

    def _get_pos(self, desktop: bool = False) -> Position:
        self.mouse_was_read = True
        return self.position

    def _get_rel(self) -> Position:
        (x, y), self._last_read = self._last_read, self._get_pos()
        return self.position[0] - x, self.position[1] - y

    def _set_pos(self, *position: Any) -> None:
        x, y = position if position[1:] else position[0]
        self.position = self._last_read = int(x), int(y)

    def pump(self) -> None:
        pass

    def get(self, eventtype: Any = None, pump: bool = True, exclude: Any = None) -> list[Event]:
        self.pump()
        taken = list(self.events)
        if not taken:
            return taken
        self.events.clear()
        if eventtype is None and exclude is None:
            return taken
        types, is_wanted = _types(exclude if eventtype is None else eventtype), eventtype is not None
        self.events.extend(event for event in taken if (event.type in types) != is_wanted)
        return [event for event in taken if (event.type in types) == is_wanted]

    def poll(self) -> Event:
        self.pump()
        return self.events.popleft() if self.events else Event(pygame.NOEVENT)

    def wait_for_event(self, timeout: int = 0) -> Event:
        return self.poll()

    def peek(self, eventtype: Any = None, pump: bool = True) -> bool:
        self.pump()
        return any(eventtype is None or event.type in _types(eventtype) for event in self.events)

    def _clear(self, eventtype: Any = None, pump: bool = True) -> None:
        self.get(eventtype)

    def post(self, event: Event) -> bool:
        return self.send(event)

    def _is_blocked(self, kind: int) -> bool:
        return kind not in self._allowed if self._blocked is None else kind in self._blocked

    def _set_blocked(self, kinds: Any) -> None:
        self._blocked = None if kinds is None or self._blocked is None else self._blocked | _types(kinds)
        self._allowed = set() if kinds is None else self._allowed - _types(kinds)

    def _set_allowed(self, kinds: Any) -> None:
        if kinds is None:
            self._blocked = set()
        else:
            self._allowed |= _types(kinds)
            self._blocked = self._blocked and self._blocked - _types(kinds)

    def get_ticks(self) -> int:
        return int(self.now + 1e-6)

    def set_timer(self, event: int | Event, millis: float, loops: int = 0) -> None:
        event = Event(event) if isinstance(event, int) else event
        self._timers.pop(event.type, None)
        if millis >= 1:
            self._timers[event.type] = _Timer(event, millis, self.get_ticks() + millis, loops or math.inf)

    def wait(self, milliseconds: float) -> int:
        self.advance_to(self.now + milliseconds)
        return int(milliseconds)

    def tick(self, clock: "Clock", framerate: float) -> int:
        if clock.episode is not self:  # one that was made on import starts again with each episode
            clock.episode, clock.last_tick = self, 0.0
        if framerate > 0:
            self.tick_rate = framerate
            self.advance_to(clock.last_tick + 1000 / framerate)
        before, clock.last_tick = clock.last_tick, self.now
        clock.frame_time = self.now - before
        return int(self.now + 1e-6) - int(before + 1e-6)


_TICK = "pygame.time.Clock.tick"


class Clock:
    """pygame's Clock, on the game's time during an episode and on the real time outside one."""

    def __init__(self) -> None:
        tick = routing.current.table.get(_TICK)
        self.episode: StandIns | None = getattr(tick, "__self__", None)
        self.last_tick = self.episode.now if self.episode else 0.0
        self.frame_time, self._elapsed = 0.0, 0
        self._real = routing.real["pygame.time.Clock"]()

    def tick(self, framerate: float = 0) -> int:
        """Wait out the rest of a frame, and return the milliseconds since the last call."""
        tick = routing.current.table.get(_TICK)
        self._elapsed = tick(self, framerate) if tick else self._real.tick(framerate)
        return self._elapsed

    tick_busy_loop = tick

    def get_time(self) -> int:
        """Return what `tick` last did."""
        return self._elapsed

    def get_rawtime(self) -> int:
        """Return the part of `get_time` that was not spent waiting."""
        return self._elapsed if self.episode else self._real.get_rawtime()

    def get_fps(self) -> float:
        """Return the frames per second."""
        return (self.frame_time and 1000 / self.frame_time) if self.episode else self._real.get_fps()


def _types(kinds: Any) -> set[int]:
    return {kinds} if isinstance(kinds, int) else set(kinds)


def _key_states(keys: frozenset[int]) -> KeyStates:
    return KeyStates({key: True for key in keys if key not in BUTTONS})


def _button_states(held: frozenset[int], count: int) -> tuple[bool, ...]:
    return tuple(button in held for button in BUTTONS[:count])


_SCANCODE_OF = {
    getattr(pygame, name): getattr(pygame, f"KSCAN_{name[2:].upper()}", 0)
    for name in dir(pygame)
    if name.startswith("K_")
}


def _scancode(key: int) -> int:
    return _SCANCODE_OF.get(key, 0)


def install() -> None:
    """Route pygame's functions, and any that the user's modules have already imported by name."""
    if "pygame.time.Clock" in routing.real:
        return
    names = StandIns().table.keys() - {_TICK}
    routing.route(names)
    for name in ("pygame.time.Clock", "pygame.Clock"):
        routing.replace(name, Clock)
    routed = {id(routing.real[name]): routing.Routed(name) for name in names & routing.real.keys()}
    routed[id(routing.real["pygame.time.Clock"])] = Clock  # type: ignore[assignment]
    for members in map(vars, usercode.users_modules()):
        members.update({name: routed[id(value)] for name, value in members.items() if id(value) in routed})
    routing.current.table = between_episodes.TABLE
