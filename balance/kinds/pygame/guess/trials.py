"""Short plays of a script, with all that ran and was drawn in each frame."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, cast

from balance import usercode
from balance.errors import InputError
from balance.isolation import child
from balance.isolation.stand_ins import Input
from balance.kinds.pygame import keys
from balance.kinds.pygame.guess.frames import PIXELS, Colour, Frame, Thing
from balance.kinds.pygame.guess.inputs import Inputs, holding
from balance.kinds.pygame.guess.snapshots import Snapshots
from balance.kinds.pygame.host.pixels import PixelsNeeded
from balance.kinds.pygame.host.rewrite import Hooks
from balance.kinds.pygame.host.run import Run
from balance.kinds.pygame.host.source import Block, Source
from balance.kinds.pygame.rules import Rules
from balance.kinds.pygame.session import NO_INPUT, begin, is_same_picture
from balance.kinds.pygame.spec import Script
from balance.kinds.pygame.variables import Variables
from balance.workspace import current

LEAST_FRAMES = 3  # a trial with fewer did not get as far as play
_BURST, _BURST_EVERY = 6, 30  # frames; a long trial keeps what was drawn only in bursts
_HitSets = dict[frozenset[str], frozenset[str]]  # one copy of each, since most frames run the same blocks


@dataclass(eq=False)
class Trial:
    """One play, from the script's first line."""

    seed: int
    opening: list[Frame] = field(default_factory=list)  # up to the end of the starting presses
    frames: list[Frame] = field(default_factory=list)
    is_finished: bool = False  # the script ended
    error: str = ""
    exception: BaseException | None = None
    was_cleared: bool = False
    unlimited_share: float = 0.0  # of frames that had no limit on their rate
    tick_rate: float = 0.0  # the last that it gave its Clock
    inspected: Any = None

    @property
    def pictures(self) -> list[object]:
        """All that was shown, for comparing with another trial."""
        return [frame.picture for frame in self.frames]


@dataclass
class _Recorder:
    """Turns each frame of a run into a Frame."""

    run: Run
    snapshots: Snapshots | None
    hit_sets: _HitSets
    compares_pixels: bool
    is_never_still: bool  # for a game that is seen as pixels, whose drawn things do not tell

    def __post_init__(self) -> None:
        self._variables = Variables(self.run)
        self._shown: tuple[list[Any], list[Any]] | None = None

    def frame(self, held: Input, number: int) -> Frame:
        run, snapshots = self.run, self.snapshots
        before, self._shown = self._shown, (run.drawn, run.texts)
        hits = frozenset(run.hits)
        hits = self.hit_sets.setdefault(hits, hits)
        things = None if snapshots and number % _BURST_EVERY >= _BURST else self._things()
        values = snapshots.take(self._variables) if snapshots else []
        is_still = before is not None and is_same_picture(before, self._shown) and not self.is_never_still
        return Frame(run.input.now, held, hits, things, tuple(run.texts), is_still, values)

    def _things(self) -> tuple[Thing, ...]:
        look, screen = cast("Callable[[Any], Colour]", self.run.canvas.look), self.run.canvas.screen
        things = [
            Thing(site, owner.__name__, None if source is None else look(source), x, y, width, height)
            for site, owner, source, x, y, width, height in self.run.drawn
        ]
        if self.compares_pixels and screen is not None:
            things.append(Thing(PIXELS, "", None, zlib.crc32(screen.get_buffer()), 0, 0, 0))
        return tuple(things)


class Trials:
    """Plays a script under `rules`, which are filled in as they are found."""

    def __init__(self, script: Script, rules: Rules) -> None:
        self.script, self.rules = script, rules
        self.sources: dict[str, Source] = {}
        self.blocks: dict[str, Block] = {}
        self.opened: set[str] = set()  # the user's own paths of the files
        self.caption, self.exit_message = "", ""
        self.compares_pixels = False
        self._hit_sets: _HitSets = {}

    def update(self, **changes: Any) -> None:
        """Change some of the rules."""
        self.rules = self.rules.model_copy(update=changes)

    def size_of(self, blocks: Iterable[str]) -> int:
        """Return the number of statements in these blocks."""
        return sum(len(self.blocks[name].statements) for name in blocks)

    def source_matches(self, pattern: str | re.Pattern[str]) -> bool:
        """Return whether a regular expression is found in any file that the script has run."""
        return any(re.search(pattern, source.text) for source in self.sources.values())

    def inspect_start(self, inspect: Callable[[Run], Any], seconds: float = 0) -> Trial:
        """Start a game and wait. Return the trial, with what `inspect` then gave as its `inspected`."""
        return self.play(holding((keys.NOTHING, seconds)), inspect=inspect)

    def play(
        self,
        inputs: Inputs,
        seed: int = 0,
        start: tuple[str, ...] | None = None,
        snapshots: Snapshots | None = None,
        should_stop: Callable[[Trial], bool] | None = None,
        inspect: Callable[[Run], Any] | None = None,
        keeps_from: int = 0,
    ) -> Trial:
        """Start a game, play `inputs`, and return the trial.

        With `snapshots`, variables are kept and most pictures are not.
        Nothing is kept of the frames before `keeps_from`.
        """
        rules = self.rules if start is None else self.rules.model_copy(update={"start": start})
        trial = Trial(seed)
        run = Run(self.script, rules.folder, seed, Hooks(), {}, rules.draws)
        recorder = _Recorder(run, snapshots, self._hit_sets, self.compares_pixels, rules.pixels)
        with closing(run), suppress(PixelsNeeded):
            with self._noting_outcome(run, trial), run:
                for _ in begin(run, rules):
                    child.allow(self.script.spec.timeout)  # the first frame may have taken longer
                    trial.opening.append(recorder.frame(NO_INPUT, 0))
                for number, held in enumerate(() if run.is_finished else inputs(run)):
                    run.frame(held)
                    trial.frames.append(
                        recorder.frame(held, number) if number >= keeps_from else trial.opening[-1]
                    )
                    if run.is_finished or (should_stop and should_stop(trial)):
                        break
                trial.inspected = inspect(run) if inspect else None
            return trial
        self.update(draws=True)
        return self.play(inputs, seed, start, snapshots, should_stop, inspect, keeps_from)

    @contextmanager
    def _noting_outcome(self, run: Run, trial: Trial) -> Iterator[None]:
        """A failure of the script is kept in the trial, and not raised."""
        try:
            yield
        except InputError:
            raise
        except usercode.FAILURES as error:
            trial.error, trial.exception = usercode.explain(error), error
        finally:
            self._note(run, trial)

    def _note(self, run: Run, trial: Trial) -> None:
        trial.is_finished, trial.was_cleared = run.is_finished, run.canvas.was_cleared
        trial.tick_rate = run.input.tick_rate
        trial.unlimited_share = run.input.unlimited_frames / max(len(trial.opening) + len(trial.frames), 1)
        self.caption, self.exit_message = self.caption or run.window.caption, run.exit_message
        if run.canvas.screen is not None and trial.frames:
            self.update(size=run.canvas.screen.get_size())
        self.opened |= current.required().opened
        for label in sorted(run.modules.sources.keys() - self.sources.keys()):
            self.sources[label] = run.modules.sources[label]
            self.blocks |= self.sources[label].blocks
