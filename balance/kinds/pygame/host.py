"""Running a pygame script with simulated input and time, and reporting what it draws in each frame."""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from balance import usercode
from balance.errors import InputError
from balance.game.source_lines import SourceLine
from balance.hosts.expressions import UNREADABLE
from balance.hosts.frame import Frame, Input, Position
from balance.hosts.numbers import Coverage, Number
from balance.hosts.protocol import Host, Launch, Run
from balance.hosts.spec import ParamSpec
from balance.kinds.pygame import plain_run
from balance.kinds.pygame.code import numbers
from balance.kinds.pygame.code.python_code import PythonCode
from balance.kinds.pygame.runtime import settings_files
from balance.kinds.pygame.runtime.backdrop import Backdrop
from balance.kinds.pygame.runtime.rewrite import Hooks
from balance.kinds.pygame.runtime.run import ScriptRun
from balance.kinds.pygame.runtime.source import digests, source_of
from balance.kinds.pygame.runtime.things import ThingMaker, Things, are_in_place
from balance.kinds.pygame.spec import Script
from balance.kinds.pygame.variables import Variables
from balance.stand_ins import pygame_input
from balance.stand_ins.pygame_input import pygame
from balance.workspace import Workspace
from balance.workspace.copy import Stopped


@dataclass(frozen=True)
class PygameHost(Host):
    """Starts playthroughs of a pygame script, each from the script's first line and in this process."""

    project: Script

    def start(self, launch: Launch) -> "PygameRun":
        return PygameRun(self.project, launch)

    def code(self) -> PythonCode:
        return PythonCode(self.project)

    def numbers(self, code: Any, coverage: Coverage) -> list[Number]:
        return code.numbers(coverage)

    @property
    def version(self) -> str:
        paths = [*sorted(Path(__file__).parent.rglob("*.py")), *map(Path, pygame_input.SOURCE_FILES)]
        return f"{pygame.__version__} {hashlib.sha256(b''.join(map(Path.read_bytes, paths))).hexdigest()}"

    @property
    def key_names(self) -> Collection[str]:
        return pygame_input.KEY_CODES

    def frame_period(self, frame_rate: float) -> float:
        return pygame_input.frame_period(frame_rate)

    def find_folder(self) -> str:
        """Return the working directory in which the script finds its files, relative to its own folder.

        Unless the user's spec names one, the script's folder and the two above it are tried.
        """
        script, errors = self.project, []
        given, home = script.spec.folder, script.path.parent
        if given and not (script.spec_folder / given).is_dir():
            raise InputError(f"There is no folder {given}. Check `folder` in {script.spec_name}.")
        for candidate in [str(script.spec_folder / given)] if given else [".", "..", "../.."]:
            folder = Path(os.path.relpath(home / candidate, home)).as_posix()
            error = self._first_error(folder)
            if not (isinstance(error, OSError) or "No file" in str(error)):
                return folder
            errors.append(error)
        if isinstance(error, Stopped) or not isinstance(error, OSError):
            return folder  # where the first trial will meet the error again, and report it
        raise InputError(
            f"{script.path.name} failed with {usercode.explain(errors[0])}. "
            'If it must be run from another folder, name that in a spec: folder = "..".'
        )

    def _first_error(self, folder: str) -> Any:
        """Return the error that the script raises within its first two frames; None if it raises none."""
        with closing(self.start(Launch(0, folder=folder, draws=True))) as run, run:
            try:
                if not run.step(Input()).is_finished:
                    run.step(Input())
            except InputError:
                raise
            except usercode.FAILURES as error:
                return error
        return None

    def advice(self, folder: str, error: BaseException | None) -> str:
        if isinstance(error, ImportError):
            return "Install what it needs where balance is installed."
        return "" if isinstance(error, Stopped) else plain_run.advice(self.project, folder, error)

    def locate(self, name: str, declared: ParamSpec, files: Sequence[str]) -> Number:
        return numbers.located(name, declared, [source_of(self.project.root / file, file) for file in files])

    def source_line(self, place: str, workspace: Workspace) -> SourceLine | None:
        label, keys = settings_files.parts_of(place)
        label, *columns = [label] if keys else place.rsplit(":", 4)
        path = self.project.root / label
        text = workspace.text(str(path)).removeprefix("\ufeff")
        if not keys:
            return SourceLine.at(path, text.split("\n"), *map(int, columns))
        span = settings_files.span_of(text, path.suffix, keys)
        return SourceLine.within(path, text, *span) if span else None

    def digests(self, files: Sequence[str]) -> dict[str, str]:
        return digests(self.project.root, tuple(files))


class PygameRun(Run):
    """One playthrough of a pygame script, advanced a frame at a time, that reports what each frame drew."""

    def __init__(self, script: Script, launch: Launch) -> None:
        hooks = Hooks(frozenset(launch.values), launch.blocks, launch.pause_before, launch.ignored_sites)
        hooks = hooks._replace(most_turns=launch.most_turns)
        self.script = ScriptRun(script, launch.folder, launch.seed, hooks, launch.values, launch.draws)
        self.variables, self._launch = Variables(self.script), launch
        self._maker = ThingMaker(self.script.canvas, launch.coloured_sites)
        self._backdrop = Backdrop(self.script.canvas)

    def advance(self, held: Input) -> Frame:
        script, launch = self.script, self._launch
        drawn, texts, things = script.drawn, script.texts, self.frame.things
        script.is_in_play = self.is_in_play
        self.variables.forget()
        script.frame(pygame_input.Input(_key_codes(held.held), held.position))
        if script.drawn is not drawn:
            things = Things(script.drawn, self._maker)
        script.forced.clear()
        self.exit_message = script.exit_message
        clock, screen = script.input, script.canvas.screen
        return Frame(
            clock.now,
            (0, 0) if screen is None else screen.get_size(),
            things,
            script.texts,
            self.variables,
            frozenset(script.hits),
            clock.position,
            clock.tick_rate,
            script.is_finished,
            clock.is_waiting,
            clock.has_read_input,
            launch.needs_stillness and texts == script.texts and are_in_place(drawn, script.drawn),
            tuple(script.buttons),
            script.take_work(),
        )

    def force(self, blocks: Collection[str]) -> None:
        self.script.forced.update(blocks)

    def place_pointer(self, position: Position) -> None:
        super().place_pointer(position)
        self.script.input.position = position

    def assign(self, path: str, value: float) -> None:
        with suppress(*UNREADABLE):
            self.variables.assign(path, value)

    def names(self) -> dict[str, str]:
        return self.variables.texts()

    def picture(self) -> ArrayLike:
        return _Picture(self.script.canvas.screen.copy())

    def backdrop(self, square: float) -> np.ndarray | None:
        return self._backdrop.of(self.script.drawn, self.frame.size, square)

    def thumbnail(self, side: int) -> np.ndarray:
        return np.asarray(_Picture(pygame.transform.smoothscale(self.script.canvas.screen, (side, side))))

    def close(self) -> None:
        script = self.script
        self.caption = script.window.caption
        self.unlimited_frames = script.input.unlimited_frames
        self.redraws_everything = script.canvas.was_cleared
        self.variables.forget()
        script.close()

    def __enter__(self) -> Self:
        self.script.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.script.__exit__()


@cache
def _key_codes(names: frozenset[str]) -> frozenset[int]:
    return frozenset(pygame_input.KEY_CODES[name] for name in names)


class _Picture:
    """A surface that becomes rows of RGB pixels only when NumPy asks, since few pictures are ever shown."""

    def __init__(self, surface: Any) -> None:
        self._surface = surface

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        width, height = self._surface.get_size()
        pixels = bytearray(pygame.image.tobytes(self._surface, "RGB"))
        return np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
