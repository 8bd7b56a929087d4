"""Playing and recording trials: short test games with scripted input, which show how a game works."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from balance import usercode
from balance.errors import InputError
from balance.hosts import keys
from balance.hosts.expressions import UNREADABLE
from balance.hosts.frame import Frame, Input, Thing
from balance.hosts.protocol import Host, Launch, PixelsNeeded, Run
from balance.isolation import child
from balance.understanding.inputs import Inputs, holding
from balance.understanding.rules import Rules
from balance.understanding.session import begin

LEAST_FRAMES = 3  # a trial with fewer did not get as far as play
PIXELS = "pixels"  # the site of a made-up thing whose x is a checksum of the window
_BURST, _BURST_EVERY = 6, 30  # frames; a long trial keeps the things only in bursts
_STEADY_SHARE = 0.7  # of frames
_USUAL_KEYS = (*keys.DIRECTIONS, "space", "return", "a", "d", "w", "s")
# Keys that work the window, the system or the settings.
_NEVER_PRESSED = re.compile(
    r"escape|f\d+|tab|backquote|print.*|pause|[lr](alt|meta|super|gui)|(kp_)?(plus|minus|equals)"
)
_NO_VARIABLES = Frame._field_defaults["variables"]


class _NotKept(tuple[Thing, ...]):
    pass


NOT_KEPT = _NotKept()  # the things of a frame between two bursts; tell it from an empty frame with `is`


@dataclass(eq=False)
class Trial:
    """One recorded run of a game, from its very start."""

    seed: int
    opening: list[Frame] = field(default_factory=list)  # up to the end of the starting presses
    frames: list[Frame] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)  # for each of `frames`
    values: list[list[float]] = field(default_factory=list)  # of the chosen variables, in every frame
    is_finished: bool = False  # the game's program ended
    error: str = ""
    exception: BaseException | None = None
    redraws_everything: bool = False
    unlimited_share: float = 0.0  # of frames that had no limit on their rate
    inspected: Any = None

    @property
    def pictures(self) -> list[object]:
        """The objects and texts drawn in every frame, for testing whether two recordings look the same."""
        return [frame.picture for frame in self.frames]


class Trials:
    """Plays and records test games. `rules` collects what is learnt, such as the controls and the score."""

    def __init__(self, host: Host, rules: Rules) -> None:
        self.host, self.project, self.rules, self.code = host, host.project, rules, host.code()
        self.caption, self.exit_message = "", ""
        self.compares_pixels = False
        self._block_sets: dict[frozenset[str], frozenset[str]] = {}  # shared, since most frames' are equal

    def update(self, **changes: Any) -> None:
        """Set fields of `rules`, the record of what is known so far about how the game is played."""
        self.rules = self.rules.model_copy(update=changes)

    def size_of(self, blocks: Iterable[str]) -> int:
        """Return the total number of statements in these blocks of the game's code."""
        return sum(self.code.block(name).statements for name in blocks)

    def keys_to_try(self) -> list[str]:
        """Return the keys that the source mentions, or the common keys if it mentions none."""
        names = {name for name in self.code.keys() if not _NEVER_PRESSED.fullmatch(name)}  # noqa: SIM118
        if not names:
            return list(_USUAL_KEYS)
        return [*(name for name in _USUAL_KEYS if name in names), *sorted(names - set(_USUAL_KEYS))]

    def failure(self, what: str, trial: Trial) -> InputError:
        """Return the InputError for a game that crashed in a test: the message `what`, then how to fix it."""
        return InputError(f"{what}. {self.host.advice(self.rules.folder, trial.exception)}".strip())

    def inspect_start(self, inspect: Callable[[Run], Any], seconds: float = 0) -> Trial:
        """Start a game, wait `seconds`, and return a recording whose `inspected` is `inspect(run)`."""
        return self.play(holding((keys.NOTHING, seconds)), inspect=inspect)

    def play(
        self,
        inputs: Inputs,
        seed: int = 0,
        start: tuple[str, ...] | None = None,
        variables: Sequence[str] | None = None,
        should_stop: Callable[[Trial], bool] | None = None,
        inspect: Callable[[Run], Any] | None = None,
        keeps_from: int = 0,
    ) -> Trial:
        """Start a test game, play `inputs`, and return the recording.

        If `variables` are named, their values are recorded in every frame, and the drawn objects in only
        some. Frames before index `keeps_from` are not recorded.
        """
        rules = self.rules if start is None else self.rules.model_copy(update={"start": start})
        trial, run = Trial(seed), self.host.start(Launch(seed, folder=rules.folder, draws=rules.draws))

        def recorded(number: int) -> Frame:
            if variables is not None:
                trial.values.append(_read_numbers(run.frame.variables, variables))
            return self._recorded(run, keeps_things=variables is None or number % _BURST_EVERY < _BURST)

        with suppress(PixelsNeeded):
            with self._noting_outcome(run, trial):
                for _ in begin(run, rules):
                    child.allow(self.project.spec.timeout)  # the first frame may have taken longer
                    trial.opening.append(recorded(0))
                for number, held in enumerate(() if run.frame.is_finished else inputs(run)):
                    run.step(held)
                    trial.inputs.append(held)
                    trial.frames.append(recorded(number) if number >= keeps_from else trial.opening[-1])
                    if run.frame.is_finished or (should_stop and should_stop(trial)):
                        break
                trial.inspected = inspect(run) if inspect else None
            return trial
        self.update(draws=True)
        return self.play(inputs, seed, start, variables, should_stop, inspect, keeps_from)

    def _recorded(self, run: Run, keeps_things: bool) -> Frame:
        """Return a copy of the latest frame that keeps no reference to the running game."""
        frame = run.frame
        things: tuple[Thing, ...] = tuple(frame.things) if keeps_things else NOT_KEPT
        if keeps_things and self.compares_pixels and frame.size != (0, 0):
            things += (Thing(PIXELS, "", None, zlib.crc32(np.asarray(run.picture()).data), 0, 0, 0),)
        return frame._replace(
            things=things,
            texts=tuple(frame.texts),
            variables=_NO_VARIABLES,
            blocks=self._block_sets.setdefault(frame.blocks, frame.blocks),
            is_still=frame.is_still and not self.rules.pixels,  # then the things do not tell
        )

    @contextmanager
    def _noting_outcome(self, run: Run, trial: Trial) -> Iterator[None]:
        """A context for playing `run`, which closes it afterwards and stores any game error in `trial`."""
        with closing(run), run:
            try:
                yield
            except InputError:
                raise
            except usercode.FAILURES as error:
                trial.error, trial.exception = usercode.explain(error), error
            finally:
                self.code.note(run)
        trial.is_finished = run.frame.is_finished or bool(trial.error)
        trial.redraws_everything = run.redraws_everything
        trial.unlimited_share = run.unlimited_frames / max(len(trial.opening) + len(trial.frames), 1)
        self.caption, self.exit_message = self.caption or run.caption, run.exit_message
        if trial.frames and run.frame.size != (0, 0):
            self.update(size=run.frame.size)


def _read_numbers(variables: Mapping[str, Any], names: Sequence[str]) -> list[float]:
    values = []
    for name in names:
        try:
            values.append(float(variables[name]))
        except UNREADABLE:
            values.append(np.nan)
    return values


def steady_blocks(frames: list[Frame]) -> frozenset[str]:
    """Return the names of the game's code blocks that ran in most of these frames."""
    counts = Counter(block for frame in frames for block in frame.blocks)
    return frozenset(block for block, count in counts.items() if count >= _STEADY_SHARE * len(frames))


def all_blocks(frames: Iterable[Frame]) -> frozenset[str]:
    """Return the names of the game's code blocks that ran in any of these frames."""
    return frozenset().union(*{frame.blocks for frame in frames})
