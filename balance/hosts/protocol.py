"""The interface to implement for a game engine: a `Host` starts games, and a `Run` is one playthrough."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from balance.errors import InputError
from balance.game.source_lines import SourceLine
from balance.hosts import keys
from balance.hosts.code import Code
from balance.hosts.frame import Frame, Input, Position
from balance.hosts.numbers import Coverage, Number
from balance.hosts.spec import ParamSpec, Project
from balance.isolation.child import heartbeat
from balance.workspace import Workspace
from balance.workspace.storage import digest_of


class PixelsNeeded(InputError):
    """The game read pixels whose drawing was skipped for speed, so it must be replayed with real drawing."""

    def __init__(
        self, message: str = "The game reads pixels back from its window. Add `draw = true` to its spec."
    ) -> None:
        super().__init__(message)


class EndlessLoop(RuntimeError):
    """A game's loops turned more often in one frame than `Launch.most_turns` allows."""


@dataclass(frozen=True)
class Launch:
    """The settings for one playthrough: its seed, its parameter values, and what must be recorded of it.

    Every engine obeys `seed` and `values`. The other fields concern optional features.
    """

    seed: int
    values: Mapping[str, Any] = field(default_factory=dict)  # in place of the game's, by `Number.places`
    folder: str = "."  # as `Host.find_folder` gave it
    draws: bool = False  # whether the window's pixels are needed
    pause_before: frozenset[str] = frozenset()  # blocks at which a frame ends early, once `Run.is_in_play`
    # What will be read from the frames. A host may save time by leaving the rest out.
    blocks: frozenset[str] | None = None  # None: all, with the buttons, and `Run.force` works
    coloured_sites: frozenset[str] | None = None  # whose things' colours are needed; None: all
    ignored_sites: frozenset[str] = frozenset()
    needs_stillness: bool = True
    # Of `while` loops in one frame, after which the run fails. With 0, no limit, and loops count as no work.
    most_turns: int = 0

    def showing_all(self) -> "Launch":
        """Return these settings with no drawing call left out of the frames."""
        return replace(self, ignored_sites=frozenset())


class Run(ABC):
    """One run of a game from its very start. The same launch and inputs must give the same frames.

    Frames are played inside `with run:`, which may be entered many times. `close` ends the run.
    """

    frame = Frame(0.0, (0, 0), ())  # the latest
    is_in_play = False  # set by the caller once the title screens are past
    work = 0.0  # of all the frames so far; see `Frame.work`
    # What a host may also report:
    caption = ""  # of the window
    exit_message = ""
    unlimited_frames = 0  # whose length would have depended on the computer's speed
    redraws_everything = True  # False if things stay on the screen without being listed again

    @abstractmethod
    def advance(self, held: Input) -> Frame:
        """Play one frame with this input, and return it. An error in the game is raised here."""

    def step(self, held: Input) -> Frame:
        """Play one frame with this input, keep it as `frame`, and return it."""
        heartbeat.count += 1
        frame = self.advance(held)
        if frame.is_still is None:
            frame = frame._replace(is_still=frame.picture == self.frame.picture)
        self.frame = frame
        self.work += frame.work
        return frame

    def force(self, blocks: Collection[str]) -> None:  # noqa: B027 (optional)
        """In the next frame, take the branch to each of these blocks once, whatever its condition says.

        This shows what a win or a lost life does to a game, without the skill or the time to get there.
        """

    def place_pointer(self, position: Position) -> None:
        """Put the pointer somewhere, without the game seeing it move."""
        self.frame = self.frame._replace(pointer=position)

    def assign(self, path: str, value: float) -> None:  # noqa: B027 (optional)
        """Set one of the game's variables, if that can be done. Trials use it to afford all of a shop."""

    def names(self) -> dict[str, str]:
        """Return the game's variables that hold a text, by path. Some say what the player has chosen."""
        return {}

    def picture(self) -> ArrayLike:
        """Return the latest frame as rows of RGB pixels. By default each object is drawn as a filled box."""
        image = Image.new("RGB", self.frame.size)
        pen = ImageDraw.Draw(image)
        for _, _, colour, x, y, width, height in self.frame.things:
            if colour:
                pen.rectangle((x, y, x + width, y + height), colour)
        for string, x, y, _, _ in self.frame.texts:
            pen.text((x, y), string, "white")
        return np.asarray(image)

    def backdrop(self, square: float) -> np.ndarray | None:
        """Return the latest frame's large pictures alone, as rows of RGB pixels that are `square` wide.

        It is the same array for as long as they do not change, and None if there are none, or no way to tell.
        """
        return None

    def thumbnail(self, side: int) -> np.ndarray:
        """Return the latest frame's picture, shrunk to a square."""
        return np.array(Image.fromarray(np.asarray(self.picture())).resize((side, side)))

    def close(self) -> None:  # noqa: B027 (optional)
        """Stop the game, and free what it holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027 (optional)
        pass


@dataclass(frozen=True)
class Host(ABC):
    """Starts playthroughs of a user's game in one engine, such as pygame.

    It is pickled for other processes, so it holds no running state.
    """

    project: Project

    @abstractmethod
    def start(self, launch: Launch) -> Run:
        """Return a new run, which has not yet played a frame."""

    @abstractmethod
    def numbers(self, code: Code, coverage: Coverage) -> list[Number]:
        """Return the game's numbers that can be swept, with those likeliest to affect difficulty first."""

    def code(self) -> Code:
        """Return a new object for inspecting the game's source. Engines override this to parse it."""
        return Code([self.project.entry])

    @property
    def version(self) -> str:
        """A version string for caches, which changes whenever the engine or its support code changes."""
        return ""

    @property
    def key_names(self) -> Collection[str]:
        """The keys and mouse buttons that an `Input` can hold."""
        return keys.COMMON

    def in_copy(self) -> Self:
        """Return this object with its paths pointing into the private copy of the game's folder."""
        return replace(self, project=self.project.in_copy())

    def find_folder(self) -> str:
        """Return the working directory that the game needs, relative to its entry file's folder."""
        return "."

    def frame_period(self, frame_rate: float) -> float:
        """Return the length of a frame in milliseconds at this frame rate; 0 if the rate is 0."""
        return 1000 / frame_rate if frame_rate > 0 else 0

    def advice(self, folder: str, error: BaseException | None) -> str:
        """Return a sentence on what to do about an error that the game raised."""
        return "Fix the game."

    def locate(self, name: str, declared: ParamSpec, files: Sequence[str]) -> Number:
        """Search the source `files` for the number that a parameter's TOML entry, `declared`, describes."""
        raise InputError(f"This engine's numbers can only be chosen by name. Give {name} a `name`.")

    def source_line(self, place: str, workspace: Workspace) -> SourceLine | None:
        """Return the user's source line at `place`, the location of a swept number; None if unknown."""
        return None

    def digests(self, files: Sequence[str]) -> dict[str, str]:
        """Return a digest of each of these source files."""
        return {name: digest_of((self.project.root / name).read_bytes()) for name in files}
