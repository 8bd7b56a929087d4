"""One run of a script, in a greenlet that hands control back at the end of each frame."""

import gc
import itertools
import os
from asyncio.events import _get_running_loop, _set_running_loop
from collections.abc import Mapping
from functools import cache
from types import FrameType
from typing import Any, NoReturn

import greenlet

from balance import usercode
from balance.isolation import routing, stand_ins
from balance.isolation.child import heartbeat
from balance.isolation.stand_ins import Input
from balance.kinds.pygame.host import canvas, clocks, disk, fonts, randomness, settings_files, sound, window
from balance.kinds.pygame.host.canvas import Canvas, Drawn, Text
from balance.kinds.pygame.host.frames import Frames
from balance.kinds.pygame.host.modules import Modules
from balance.kinds.pygame.host.rewrite import Hooks
from balance.kinds.pygame.spec import Script
from balance.seeds import seed_globals

_ABSENT_MODULES = ("tkinter", "winsound", "playsound", "webbrowser")
_RUNS_BETWEEN_COLLECTIONS = 20
_runs = itertools.count(1)
_abandoned: list[greenlet.greenlet] = []


def _exit(code: int = 0) -> NoReturn:
    raise SystemExit(code)


_OF_THE_PROCESS: dict[str, Any] = {
    "os._exit": _exit,
    "os.system": lambda command: 0,  # games use it to clear the terminal or to play a sound
    "atexit.register": lambda function, *_, **__: function,
    "signal.signal": lambda *_: None,
}


@cache
def _install() -> None:
    stand_ins.install()
    for module in (window, canvas, fonts, sound):
        module.install()
    per_run = {*Frames(print).table, *window.Window(Canvas(False), print).table} - {"pygame.time.Clock.tick"}
    routing.route([*sorted(per_run), *disk.ROUTED, *clocks.ROUTED, *randomness.ROUTED, *_OF_THE_PROCESS])
    gc.freeze()  # so that collecting what a run leaves does not mean searching every library


class Run:
    """A script under way. Call `frame` within `with run:`, and `close` at the end."""

    def __init__(
        self,
        script: Script,
        folder: str,
        seed: int,
        hooks: Hooks,
        values: Mapping[str, Any],
        draws: bool = False,
        renders_text: bool = False,
    ) -> None:
        """`folder` is the working directory, from the script's own. `values` are by their places."""
        _install()
        seed_globals(seed)
        self.is_finished = False
        self.exit_message = ""
        self.stops_at_restart = False
        self.hits: set[str] = set()  # the marked blocks that ran in the last frame
        self.drawn: list[Drawn] = []  # and what it showed
        self.texts: list[Text] = []
        self.canvas, self.input = Canvas(draws), Frames(self._end_frame)
        self.disk = disk.Overlay(settings_files.edits_by_file(script.root, values))
        self.window = window.Window(self.canvas, self.disk.current)
        generators = randomness.Generators(seed)
        self._table = self._stand_ins(seed, renders_text) | generators.table
        imports: dict[str, Any] = {"random": lambda: generators.module, "datetime": lambda: clocks.DATETIME}
        imports |= dict.fromkeys(_ABSENT_MODULES, sound.Absent)
        working_folder = os.path.normpath(script.path.parent / folder)
        self.modules = Modules(script, working_folder, hooks, self._builtins(values), imports)
        self._greenlet = greenlet.greenlet(self._main)
        self._loop: Any = None
        self._held: Input | None = None
        self._is_closing = False

    def _stand_ins(self, seed: int, renders_text: bool) -> dict[str, Any]:
        """What the routed functions do while this run plays."""
        table = self.input.table | self.window.table | self.disk.table | _OF_THE_PROCESS
        table |= clocks.Clocks(seed, self.input.milliseconds, self.input.wait).table
        table |= {"draw_group": self.canvas.draw_group, "label": self.canvas.label, "blit": self.canvas.blit}
        return table if self.canvas.draws or renders_text else table | {"blank_text": True}

    def _builtins(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The hooks that `rewrite` calls, and a terminal that shows nothing and answers 1."""
        hooks = {"hit": self.hits.add, "value": values.__getitem__, "restart": self._restart}
        terminal = {"print": _print, "input": lambda *_: "1", "exit": _exit, "quit": _exit}
        return self.canvas.hooks | {f"_balance_{name}": hook for name, hook in hooks.items()} | terminal

    def __enter__(self) -> "Run":
        self.modules.enter()
        _set_running_loop(self._loop)
        return self

    def __exit__(self, *_: object) -> None:
        self._loop = _get_running_loop()
        _set_running_loop(None)
        self.modules.leave()

    @property
    def top_frame(self) -> FrameType | None:
        """The innermost call that the script is stopped in."""
        return self._greenlet.gr_frame

    def frame(self, held: Input) -> None:
        """Play one frame with this input. What the script raises is raised here."""
        heartbeat.count += 1
        if held == self._held and held.position is None:
            self.input.keep_pressing()
        else:
            self.input.press(held)
            self._held = held
        self.hits.clear()
        before, routing.current.table = routing.current.table, self._table
        try:
            self._greenlet.switch()
        finally:
            routing.current.table = before
        if self.input.is_waiting and not self.canvas.drawn:
            return  # the last picture stays
        self.drawn, self.texts = self.canvas.take_frame()

    def _main(self) -> None:
        try:
            self.modules.run_main()
        except SystemExit as leaving:
            self.exit_message = leaving.code if isinstance(leaving.code, str) else ""
        except usercode.FAILURES:
            if not (self.window.is_closed or self._is_closing):  # many games end by failing after `quit()`
                raise
        finally:
            self.is_finished = True

    def _end_frame(self) -> None:
        if self.window.is_closed and not self._is_closing:
            self.is_finished = True
        self._greenlet.parent.switch()

    def _restart(self, block: str) -> None:
        if self.stops_at_restart:
            self.is_finished = True
            self._greenlet.parent.switch()

    def close(self) -> None:
        """Stop the script, and free all that it holds."""
        self._is_closing = True
        if self._greenlet:
            with self, routing.using(self._table):
                self._greenlet.throw(SystemExit)
        if self._greenlet:  # a bare `except:` in its loop; collecting it would run it outside its stand-ins
            _abandoned.append(self._greenlet)
        self.modules.discard()
        self.disk.discard()
        self.canvas.discard()
        if next(_runs) % _RUNS_BETWEEN_COLLECTIONS == 0:
            gc.collect()


def _print(*values: Any, file: Any = None, **options: Any) -> None:
    if file is not None:
        print(*values, file=file, **options)
