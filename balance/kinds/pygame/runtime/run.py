"""One run of a script, in a greenlet that hands control back at the end of each frame."""

import gc
import itertools
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import monotonic
from types import FrameType, ModuleType
from typing import Any, NoReturn

import greenlet

from balance import usercode
from balance.hosts.frame import Box
from balance.hosts.protocol import EndlessLoop, PixelsNeeded
from balance.kinds.pygame.runtime import (
    canvas,
    clocks,
    fonts,
    memory,
    other_scripts,
    pictures,
    pixels,
    randomness,
    renderer,
    settings_files,
    silence,
    sound,
    threads,
    window,
)
from balance.kinds.pygame.runtime.canvas import Canvas, Drawn, Text
from balance.kinds.pygame.runtime.event_loop import EventLoops, RunningLoop
from balance.kinds.pygame.runtime.modules import Modules
from balance.kinds.pygame.runtime.pacing import Pacer
from balance.kinds.pygame.runtime.picture_loaders import Loaders
from balance.kinds.pygame.runtime.rewrite import Hooks
from balance.kinds.pygame.runtime.zero import calls
from balance.kinds.pygame.spec import Script
from balance.seeds import seed_globals
from balance.stand_ins import pygame_input, routing
from balance.stand_ins.pygame_input import Input
from balance.workspace import current

_RUNS_BETWEEN_COLLECTIONS = 20
_TURNS_BETWEEN_LOOKS = 100
_MODULES_OF_A_LIBRARY = 50
_runs = itertools.count(1)
_open: "weakref.WeakSet[ScriptRun]" = weakref.WeakSet()
_modules_frozen = 0
_routed: list[str] = []
_abandoned: list[greenlet.greenlet] = []


def _exit(code: int = 0) -> NoReturn:
    raise SystemExit(code)


def _exit_process(code: int = 0) -> NoReturn:
    raise threads.ProcessExit(code)


_OF_THE_PROCESS: dict[str, Any] = {
    "os._exit": _exit_process,
    "atexit.register": lambda function, *_, **__: function,
    "signal.signal": lambda *_: None,
}


@cache
def _install() -> None:
    memory.tune()
    pygame_input.install()
    for module in (window, renderer, canvas, pixels, fonts, sound, silence, threads):
        module.install()
    routing.route([*randomness.ROUTED, *other_scripts.ROUTED, *_OF_THE_PROCESS])


def _freeze_libraries() -> None:
    """Hide newly imported libraries from the garbage collector, or each collection would search them all.

    It waits until no script is running, since a script's objects must be found when it is closed.
    """
    global _modules_frozen
    if not _open and len(sys.modules) > _modules_frozen + _MODULES_OF_A_LIBRARY:
        if _modules_frozen:
            gc.collect()  # what earlier runs left would otherwise stay for good
        gc.freeze()
        _modules_frozen = len(sys.modules)


class ScriptRun:
    """A running script. Call `frame` within `with run:`, and `close` at the end."""

    def __init__(
        self,
        script: Script,
        folder: str,
        seed: int,
        hooks: Hooks,
        values: Mapping[str, Any],
        draws: bool = False,
    ) -> None:
        """Prepare to run `script`, with the numbers in `values` replacing those in its source.

        `values` is keyed by source position. `folder` is the working directory, relative to the script's
        folder.
        """
        _install()
        _freeze_libraries()
        if pictures.holds_many():  # in the reference cycles of closed runs
            gc.collect()
        _open.add(self)
        seed_globals(seed)
        answers = script.spec.answers or ["1"]
        self._answers = itertools.chain(answers, itertools.repeat(answers[-1]))
        self.is_finished = False
        self.exit_message = ""
        self.is_in_play = False  # from then on, a frame ends before each block of `Hooks.pauses`
        self._turns, self._most_turns = 0, hooks.most_turns
        self._spinning_since, self._patience = 0.0, script.spec.timeout * 0.6
        self.hits: set[str] = set()  # the marked blocks that ran in the last frame
        self.forced: set[str] = set()  # blocks that will run when their condition is next tested
        self.buttons: dict[Box, None] = {}  # that it tested the mouse against
        self.drawn: list[Drawn] = []  # and what it showed
        self.texts: list[Text] = []
        self.canvas, self.input = Canvas(draws), Pacer(self._end_frame, self._refuse)
        mixer = sound.Mixer(self.input)
        settings_files.apply(script.root, values)
        self.window = window.Display(self.canvas, self.input, mixer, self._refuse)
        generators = randomness.Generators(seed)
        self._table = self._stand_ins(seed, mixer) | generators.table
        imports: dict[str, Any] = {"random": lambda: generators.module, "datetime": lambda: clocks.DATETIME}
        imports |= {"threading": threads.module} | silence.MODULES
        working_folder = os.path.normpath(f"{script.path}/../{folder}")
        builtins = self._builtins(values) | generators.hooks
        self.modules = Modules(script, working_folder, hooks, builtins, imports, self._has_window)
        others = other_scripts.OtherScripts(self.modules, self._as_program)
        self._table |= others.table
        self._table[calls.CANVAS], self._table[calls.SOURCE_AT] = self.canvas, self.modules.source_at
        self.modules.stand_ins |= others.imports
        self.modules.builtins["exec"] = others.exec
        self._greenlet = self._paused = greenlet.greenlet(self._main)  # the second may become a thread's
        self._loop = RunningLoop()
        self._held: Input | None = None
        self._is_closing = False

    def _stand_ins(self, seed: int, mixer: sound.Mixer) -> dict[str, Any]:
        """Return this run's stand-in for each replaced function of pygame and Python, by its dotted name."""
        time = self.input
        table = time.table | time.threads.table | self.window.table | self.canvas.table | mixer.table
        table |= clocks.Clocks(seed, time.milliseconds, time.wait).table | EventLoops(time.wait_until).table
        if not _routed:  # every run's table has the same names
            _routed.extend(name for name in table if "." in name and name != pygame_input.TICK)
            routing.route(_routed)
        table |= _OF_THE_PROCESS
        table |= {fonts.LABEL: self.canvas.label, fonts.NOTE_TEXT: self.canvas.note_text}
        if not self.canvas.draws:
            table |= pixels.guards(table) | {pixels.NEED: lambda: self._refuse(PixelsNeeded())}
        return table

    def _builtins(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the script's extra built-ins: balance's hook functions, and silent `print` and `input`."""
        hooks: dict[str, Any] = {"hit": self.hits.add, "value": values.__getitem__, "pause": self._pause_at}
        hooks |= {"piece": self.input.expect_piece, "forced": self.forced, "force": self._force}
        hooks["collidepoint"] = self._collidepoint
        hooks["turn"], hooks["count"] = self._turn, self.canvas.meter.turn
        hooks["loader"] = Loaders(self.canvas, self.hits, self.forced, values).decorator
        terminal = {"print": _print, "input": lambda *_: next(self._answers), "exit": _exit, "quit": _exit}
        own = {f"_balance_{name}": hook for name, hook in hooks.items()}
        return self.canvas.hooks | self.input.threads.hooks | own | terminal

    def __enter__(self) -> "ScriptRun":
        self.modules.enter()
        self._loop.take_up()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.put_aside()
        self.modules.leave()

    @property
    def top_frame(self) -> FrameType | None:
        """The innermost Python stack frame of the paused script."""
        return self._paused.gr_frame

    def frame(self, held: Input) -> None:
        """Play one frame with the input `held`. Exceptions from the script propagate to the caller."""
        if held != self._held or held.position is not None:
            self.input.press(held)
            self._held = held
        self.hits.clear()
        self._turns = 0
        self.buttons.clear()
        before, routing.current.table = routing.current.table, self._table
        try:
            self._paused.switch()
        finally:
            routing.current.table = before
        if self.input.is_waiting and not self.canvas.drawn:
            return  # the last picture stays
        self.drawn, self.texts = self.canvas.take_frame()

    def take_work(self) -> float:
        """Return the estimated CPU cost of the last frame. Call it once after each frame."""
        return self.canvas.meter.take(self._turns, len(self.texts))

    def _main(self) -> None:
        try:
            self.modules.run_main()
            if not self.window.is_closed:
                self.input.threads.outlive_main()
        except SystemExit as leaving:
            self.exit_message = leaving.code if isinstance(leaving.code, str) else ""
        except usercode.FAILURES:
            pixels.check_failure()
            if not (self.window.is_closed or self._is_closing):  # many games end by failing after `quit()`
                raise
        finally:
            self.is_finished = True

    def _has_window(self) -> bool:
        return self.canvas.screen is not None

    def _as_program(self, run: Callable[[], None]) -> int:
        """Call `run` as a program that the script has started, and return its exit status."""
        window, code = self.window, 0
        size = self.canvas.screen.get_size() if self._has_window() and not window.is_closed else None
        try:
            run()
        except SystemExit as leaving:
            code = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
        except usercode.FAILURES:
            pixels.check_failure()
            if not window.is_closed:
                raise
        if self._is_closing:
            raise SystemExit
        if size:  # the first script's window was its own
            window.open(size)
        return code

    def _end_frame(self) -> None:
        if self.window.is_closed and not self._is_closing:
            self.is_finished = True
        self._pause()

    def _pause_at(self, block: str) -> None:
        if self.is_in_play:
            self.hits.add(block)
            self._pause()

    def _collidepoint(self, area: Any, *point: Any) -> Any:
        """Call `area.collidepoint`, and note the area as a button if the point is the mouse's."""
        is_inside = area.collidepoint(*point)
        with suppress(AttributeError, TypeError):  # a class of the game's own may have the method
            if tuple(point if len(point) == 2 else point[0]) == self.input.position:
                self.buttons[area.left, area.top, area.width, area.height] = None
        return is_inside

    def _turn(self) -> None:
        """Count an iteration of a `while` loop, and abort the script if one frame loops too often or long."""
        self._turns += 1
        if self._turns == _TURNS_BETWEEN_LOOKS:
            self._spinning_since = monotonic()
        is_hanging = (
            self._turns % _TURNS_BETWEEN_LOOKS == 0 and monotonic() - self._spinning_since > self._patience
        )
        if self._turns > self._most_turns or is_hanging:
            loop = sys._getframe(1)
            self._refuse(
                EndlessLoop(f"a loop never ends ({Path(loop.f_code.co_filename).name}, line {loop.f_lineno})")
            )

    def _force(self, block: str) -> bool:
        is_forced = block in self.forced
        self.forced.discard(block)
        return is_forced

    def _pause(self) -> None:
        self._paused = greenlet.getcurrent()
        self._greenlet.parent.switch()

    def _refuse(self, error: Exception) -> NoReturn:
        """Abort the script by raising `error` outside its greenlet, where the script cannot catch it."""
        if not self._is_closing:
            self._greenlet.parent.throw(error)
        raise SystemExit

    def close(self) -> None:
        """Stop the script and its threads, run its finalizers, and free all that it holds."""
        self._is_closing, self.is_in_play = True, False
        if self.modules.loaded:
            with self, routing.using(self._table):
                self._wind_up()
        self.modules.discard()
        current.reset()
        self.canvas.discard()
        _open.discard(self)
        if next(_runs) % _RUNS_BETWEEN_COLLECTIONS == 0:
            gc.collect()

    def _wind_up(self) -> None:
        if self._greenlet:
            with suppress(SystemExit):  # which comes back if it was stopped while failing
                self._greenlet.throw(SystemExit)
        unstopped = [self._greenlet, *self.input.threads.close()]
        if any("__del__" in source.text for source in self.modules.sources.values()):
            finalizing = greenlet.greenlet(_run_finalizers)  # one may show a picture, which ends a frame
            finalizing.switch(self.modules.loaded.values())
            unstopped += [finalizing, *self.input.threads.close()]
        # As after a bare `except:` in a loop. Collecting one would run it outside its stand-ins.
        _abandoned.extend(filter(None, unstopped))
        self.window.close()


def _print(*values: Any, file: Any = None, **options: Any) -> None:
    if file is not None:
        print(*values, file=file, **options)


def _run_finalizers(modules: Iterable[ModuleType]) -> None:
    """Call `__del__` on every live object of these modules' classes, and then disable it."""
    namespaces, objects = {id(vars(module)) for module in modules}, gc.get_objects()
    classes = tuple(
        kind
        for kind in objects
        if issubclass(type(kind), type)
        and id(getattr(vars(kind).get("__del__"), "__globals__", None)) in namespaces
    )
    for found in objects:
        if issubclass(type(found), classes):
            with suppress(*usercode.FAILURES):  # as Python ignores them
                found.__del__()
    for kind in classes:
        kind.__del__ = lambda _: None
