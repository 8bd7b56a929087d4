"""Stand-ins for pygame's keyboard, mouse, events and timers, which follow an agent and the game's time."""

import inspect
import math
import os
from collections import deque
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

from balance import usercode
from balance.stand_ins import between_episodes, routing
from balance.stand_ins.alarms import Alarms
from balance.stand_ins.pygame_clock import TICK as TICK
from balance.stand_ins.pygame_clock import Clock as Clock
from balance.stand_ins.pygame_clock import GameTime
from balance.stand_ins.pygame_clock import frame_period as frame_period

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame
from pygame.event import Event

BUTTONS = range(1, 6)  # pygame's numbers for mouse buttons, which no key has
_KEYBOARD = {name[2:].lower(): getattr(pygame, name) for name in dir(pygame) if name.startswith("K_")}
KEY_CODES = _KEYBOARD | {"click": 1, "middle click": 2, "right click": 3}
SOURCE_FILES = (__file__, *map(inspect.getfile, (Alarms, Clock)))  # on which a script's frames depend
_MAX_EVENTS = 65_535  # unread, as in SDL; later ones are dropped
_REPEAT = "key repeat"  # an alarm's owner
_SCANCODES = 512
_SHIFTED = dict(zip("`1234567890-=[]\\;',./", '~!@#$%^&*()_+{}|:"<>?', strict=True))
_MODIFIERS = {
    getattr(pygame, f"K_{side}{name}"): getattr(pygame, f"KMOD_{side}{name}")
    for side in "LR"
    for name in ("SHIFT", "CTRL", "ALT", "META")
}
_MODIFIER_KEYS = frozenset(_MODIFIERS)
_KEYPAD = {getattr(pygame, f"K_KP{digit}"): str(digit) for digit in range(10)} | {pygame.K_KP_ENTER: "\r"}
_SCANCODE_OF = {code: getattr(pygame, f"KSCAN_{name.upper()}", 0) for name, code in _KEYBOARD.items()}

Position = tuple[int, int]


class Input(NamedTuple):
    """What a player holds down, as pygame's key codes and button numbers, and where they point."""

    held: frozenset[int] = frozenset()  # keys and mouse buttons
    position: Position | None = None  # None leaves the mouse where it is; it may be beyond the window


class KeyStates(dict[int, bool]):
    """The result of the simulated `pygame.key.get_pressed`: whether each key code is held."""

    def __missing__(self, key: int) -> bool:
        return False

    def __len__(self) -> int:
        return _SCANCODES

    def __iter__(self) -> Iterator[bool]:  # for `any(keys)`
        return (index < dict.__len__(self) for index in range(_SCANCODES))

    def __contains__(self, state: object) -> bool:
        return state in list(self)


class StandIns(GameTime):
    """A simulated keyboard, mouse, event queue and clock for one episode.

    `table` maps the names of pygame's functions to the methods that replace them.
    """

    def __init__(self) -> None:
        super().__init__()
        self.held: frozenset[int] = frozenset()
        self.position = self._moved = (0, 0)  # and how far it has moved since `get_rel`
        self.window: Any = None  # that events name, if the game made it as a `Window`
        self.window_size: Position | None = None  # which the mouse cannot leave
        self.mouse_is_relative = False  # so that it goes on moving at the window's edge
        self.mouse_was_read = False
        self.events: deque[Event] = deque()
        self._queued_types: set[int] = set()  # at least those of `events`
        self._pressed = self._released = self.held  # in this frame
        self._key_states = KeyStates()
        self._timers: set[int] = set()  # their types
        self._blocked: set[int] | None = set()  # None: all but the allowed
        self._allowed: set[int] = set()
        self._repeat, self._repeating_key = (0, 0), 0  # the first is a delay and an interval
        self._locked_mods = 0
        self.table: dict[str, Any] = {
            "pygame.key.get_pressed": self.get_pressed,
            "pygame.key.get_just_pressed": lambda: _key_states(self._pressed),
            "pygame.key.get_just_released": lambda: _key_states(self._released),
            "pygame.key.get_mods": self._mods,
            "pygame.key.set_mods": self._set_mods,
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
            TICK: self.tick,
        }

    def press(self, new: Input) -> None:
        """Hold exactly these keys and buttons from now on, and queue pygame's events for what changed."""
        if new.position is not None and new.position != self.position:
            self._move_mouse(new.position)
        self._pressed, self._released = new.held - self.held, self.held - new.held
        if self.held == new.held:
            return
        self._key_states = _key_states(new.held)
        for key in sorted(self._released):
            self.held -= {key}
            self._send_change(key, False)
            if key == self._repeating_key:
                self.alarms.cancel(_REPEAT)
        for key in sorted(self._pressed, key=lambda key: (key not in _MODIFIERS, key)):
            self.held |= {key}
            self._send_change(key, True)
            if self._repeat[0] and key not in BUTTONS:
                self._repeating_key = key
                self.alarms.set(_REPEAT, self.now + self._repeat[0], self._repeat_key)

    def _repeat_key(self) -> None:
        self.send(self._key_event(self._repeating_key, True))
        if self._repeat[1]:
            self.alarms.set(_REPEAT, self.now + self._repeat[1], self._repeat_key)

    def _move_mouse(self, target: Position) -> None:
        (x, y), self.position = self.position, self._within_window(target)
        reached = target if self.mouse_is_relative else self.position
        across, down = reached[0] - x, reached[1] - y
        if across or down:
            self._moved = self._moved[0] + across, self._moved[1] + down
            buttons = tuple(map(int, _button_states(self.held, 3)))
            motion: dict[str, Any] = {"pos": self.position, "rel": (across, down), "buttons": buttons}
            self.send(Event(pygame.MOUSEMOTION, **motion, touch=False, window=self.window))

    def _within_window(self, position: Position) -> Position:
        if self.window_size is None:
            return position
        (x, y), (width, height) = position, self.window_size
        if 0 <= x < width and 0 <= y < height:
            return position
        return min(max(x, 0), width - 1), min(max(y, 0), height - 1)

    def _send_change(self, key: int, is_down: bool) -> None:
        if key in BUTTONS:
            kind = pygame.MOUSEBUTTONDOWN if is_down else pygame.MOUSEBUTTONUP
            self.send(Event(kind, pos=self.position, button=key, clicks=1, touch=False, window=self.window))
        else:
            self.send(self._key_event(key, is_down))

    def _key_event(self, key: int, is_down: bool) -> Event:
        mods = self._mods()
        kind = pygame.KEYDOWN if is_down else pygame.KEYUP
        text, scancode = text_of(key, mods), _SCANCODE_OF.get(key, 0)
        return Event(kind, key=key, mod=mods, unicode=text, scancode=scancode, window=self.window)

    def send(self, event: Event) -> bool:
        """Queue an event unless its type is blocked. Returns whether it was queued."""
        is_allowed = not self._is_blocked(event.type) and len(self.events) < _MAX_EVENTS
        if is_allowed:
            self.events.append(event)
            self._queued_types.add(event.type)
        return is_allowed

    def stop_timers(self) -> None:
        """Cancel every timer, as `pygame.quit` does."""
        for kind in self._timers:
            self.alarms.cancel(kind)

    # What follows stands in for pygame's functions of the same names.

    def get_pressed(self) -> KeyStates:
        return self._key_states

    def get_buttons(self, num_buttons: int = 3, desktop: bool = False) -> tuple[bool, ...]:
        self.mouse_was_read = True
        return _button_states(self.held, num_buttons)

    def _mods(self) -> int:
        return sum(map(_MODIFIERS.__getitem__, self.held & _MODIFIER_KEYS)) | self._locked_mods

    def _set_mods(self, mods: int) -> None:
        self._locked_mods = mods

    def _set_repeat(self, delay: int = 0, interval: int = 0) -> None:
        if delay < 0 or interval < 0:
            raise ValueError("delay and interval must equal at least 0")
        self._repeat = int(delay), int(interval or delay)

    def _get_pos(self, desktop: bool = False) -> Position:
        self.mouse_was_read = True
        return self.position

    def _get_rel(self) -> Position:
        moved, self._moved, self.mouse_was_read = self._moved, (0, 0), True
        return moved

    def _set_pos(self, *position: Any) -> None:
        x, y = position if position[1:] else position[0]
        self.position = self._within_window((int(x), int(y)))

    def pump(self) -> None:
        pass

    def get(self, eventtype: Any = None, pump: bool = True, exclude: Any = None) -> list[Event]:
        if pump:
            self.pump()
        if not self.events:
            return []
        if eventtype is None and exclude is None:
            taken = list(self.events)
            self.events.clear()
            return taken
        if eventtype is None:
            return self._take(self._queued_types - _types(exclude))
        kinds = [eventtype] if isinstance(eventtype, int) else eventtype
        return [event for kind in kinds if kind in self._queued_types for event in self._take({kind})]

    def _take(self, kinds: set[int]) -> list[Event]:
        queued = list(self.events)
        self.events.clear()
        self._queued_types = self._queued_types - kinds
        self.events.extend(event for event in queued if event.type not in kinds)
        return [event for event in queued if event.type in kinds]

    def poll(self) -> Event:
        self.pump()
        return self.events.popleft() if self.events else Event(pygame.NOEVENT)

    def wait_for_event(self, timeout: int = 0) -> Event:
        return self.poll()

    def peek(self, eventtype: Any = None, pump: bool = True) -> bool:
        if pump:
            self.pump()
        kinds = self._queued_types if eventtype is None else self._queued_types & _types(eventtype)
        return bool(kinds) and any(event.type in kinds for event in self.events)

    def _clear(self, eventtype: Any = None, pump: bool = True) -> None:
        self.get(eventtype, pump)

    def post(self, event: Event) -> bool:
        return self.send(Event(event.type, event.dict))

    def _is_blocked(self, kind: int) -> bool:
        return kind not in self._allowed if self._blocked is None else kind in self._blocked

    def _set_blocked(self, kinds: Any) -> None:
        self._blocked = None if kinds is None or self._blocked is None else self._blocked | _types(kinds)
        self._allowed = set() if kinds is None else self._allowed - _types(kinds)
        self._take(set(filter(self._is_blocked, self._queued_types)))

    def _set_allowed(self, kinds: Any) -> None:
        if kinds is None:
            self._blocked = set()
        else:
            self._allowed |= _types(kinds)
            self._blocked = self._blocked and self._blocked - _types(kinds)

    def set_timer(self, event: int | Event, millis: float, loops: int = 0) -> None:
        event = Event(event) if isinstance(event, int) else event
        self.alarms.cancel(event.type)
        if millis >= 1:
            self._timers.add(event.type)
            self._start_timer(event, millis, loops if loops > 0 else math.inf)

    def _start_timer(self, event: Event, interval: float, firings: float) -> None:
        self.alarms.set(event.type, self.now + interval, partial(self._fire, event, interval, firings))

    def _fire(self, event: Event, interval: float, firings: float) -> None:
        self.post(event)
        if firings > 1:
            self._start_timer(event, interval, firings - 1)


@lru_cache(maxsize=1000)
def text_of(key: int, mods: int) -> str:
    """Return the character that a key types under these modifiers; empty if it types none."""
    text = chr(key) if key < 0x110000 else _KEYPAD.get(key, "")
    if mods & pygame.KMOD_CTRL and text.isalpha():
        return chr(key & 0x1F)
    return _SHIFTED.get(text, text.upper()) if mods & pygame.KMOD_SHIFT else text


def _types(kinds: Any) -> set[int]:
    return {kinds} if isinstance(kinds, int) else set(kinds)


def _key_states(keys: frozenset[int]) -> KeyStates:
    return KeyStates({key: True for key in keys if key not in BUTTONS})


def _button_states(held: frozenset[int], count: int) -> tuple[bool, ...]:
    return tuple(button in held for button in BUTTONS[:count])


def install() -> None:
    """Replace pygame's input and clock functions, even where the user's modules have imported them."""
    if "pygame.time.Clock" in routing.real:
        return
    names = StandIns().table.keys() - {TICK}
    routing.route(names)
    for name in ("pygame.time.Clock", "pygame.Clock"):
        routing.replace(name, Clock)
    routed = {id(routing.real[name]): routing.Routed(name) for name in names & routing.real.keys()}
    routed[id(routing.real["pygame.time.Clock"])] = Clock  # type: ignore[assignment]
    for members in map(vars, usercode.users_modules()):
        members.update({name: routed[id(value)] for name, value in members.items() if id(value) in routed})
    routing.current.table = between_episodes.TABLE
