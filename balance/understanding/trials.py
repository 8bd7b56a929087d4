"""Playing and recording trials: short test games with scripted input, which show how a game works."""

import bisect
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from balance import usercode
from balance.errors import InputError
from balance.hosts import expressions, keys
from balance.hosts.frame import Frame, Input, Thing
from balance.hosts.protocol import EndlessLoop, Host, Launch, PixelsNeeded, Run
from balance.isolation import child
from balance.understanding.inputs import Inputs, holding
from balance.understanding.rules import Question, Rules
from balance.understanding.session import begin

LEAST_FRAMES = 3  # a trial with fewer did not get as far as play
PIXELS = "pixels"  # the site of a made-up thing whose x is a checksum of the window
USUAL_KEYS = (*keys.DIRECTIONS, "space", "return", "a", "d", "w", "s")
_BURST, _BURST_EVERY = 4, 30  # frames; a long trial keeps the things only in bursts
_LEAST_MS = 3000  # before a trial is cut, so that short trials, which are compared, stay whole
_STEADY_SHARE = 0.7  # of frames
_USUAL_WORK = 15_000  # of a second of play; the long trials of a game that takes more are shortened
_USUAL_START_WORK = 60_000  # of getting to play; so are those of a game that takes more
MOST_WORK = 800_000  # of one trial's play, since some games grow slower with every frame
USUAL_TURNS, _MOST_TURNS = 500_000, 10_000_000  # of loops in a frame; odd input may make one endless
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
    lead_in: list[Input] = field(default_factory=list)  # for each of `opening`
    frames: list[Frame] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)  # for each of `frames`
    forced: dict[int, frozenset[str]] = field(default_factory=dict)  # blocks, by the index of their frame
    values: list[list[float]] = field(default_factory=list)  # of the watched variables, for each of `frames`
    is_finished: bool = False  # the game's program ended
    error: str = ""
    exception: BaseException | None = None
    redraws_everything: bool = False
    unlimited_share: float = 0.0  # of frames that had no limit on their rate
    start_work: float = 0.0  # of `opening`
    inspected: Any = None

    @cached_property
    def pictures(self) -> list[object]:
        """The objects and texts drawn in every frame, for testing whether two recordings look the same."""
        return [frame.picture for frame in self.frames]

    @cached_property
    def table(self) -> np.ndarray:
        """The watched variables as an array of frames by variables, with NaN where one did not exist."""
        return np.array(self.values, float)

    @cached_property
    def times(self) -> list[float]:
        """The game's time at each frame, in seconds."""
        return [frame.now / 1000 for frame in self.frames]

    @cached_property
    def frames_of(self) -> dict[str, list[int]]:
        """For each block of code that ran after the menus, the indices of the frames in which it ran."""
        by_set: dict[frozenset[str], list[int]] = {}
        for at, frame in enumerate(self.frames):
            by_set.setdefault(frame.blocks, []).append(at)
        frames_of: dict[str, list[int]] = {}
        for blocks, frames in by_set.items():
            for block in blocks:
                frames_of.setdefault(block, []).extend(frames)
        return {block: sorted(frames) for block, frames in frames_of.items()}

    def later(self, at: int, seconds: float) -> int:
        """Return the index of the first frame that is `seconds` after frame `at`, or before if negative."""
        return bisect.bisect_left(self.times, self.times[min(at, len(self.times) - 1)] + seconds)


class Trials:
    """Plays and records test games. `rules` collects what is learnt, such as the controls and the score."""

    def __init__(self, host: Host, rules: Rules) -> None:
        self.host, self.project, self.rules, self.code = host, host.project, rules, host.code()
        self.caption, self.exit_message = "", ""
        self.compares_pixels = False
        self.watched: list[str] = []  # the variables whose values are recorded
        self.questions: list[Question] = []
        self.crashes: list[Trial] = []  # on the way through the menus
        self.most_turns = 0  # see `Launch`
        self.work = 0.0  # of all trials so far
        self.thrift = 1.0  # the share of their usual length that long trials of this game may have
        self._block_sets: dict[frozenset[str], frozenset[str]] = {}  # shared, since most frames' are equal

    def update(self, **changes: Any) -> None:
        """Set fields of `rules`, the record of what is known so far about how the game is played."""
        self.rules = self.rules.model_copy(update=changes)

    def begin_proposal(self, start: tuple[str, ...]) -> None:
        """Forget the rules guessed so far, to guess afresh on the screen that the steps `start` reach."""
        self.rules = Rules(
            folder=self.rules.folder, size=self.rules.size, draws=self.rules.draws, start=start
        )
        self.watched, self.questions, self.compares_pixels = [], [], False

    def ask(self, key: str, question: str, *candidates: str | bool | tuple[str, ...]) -> None:
        """Queue a question for the user about the TOML setting `key`, unless it is set or already queued."""
        if getattr(self.project.spec, key) is None and all(asked.key != key for asked in self.questions):
            self.questions.append(Question(key=key, question=question, candidates=candidates))

    def measure_work(self, trial: Trial) -> None:
        """Set `thrift`, the factor by which long tests are shortened, from how costly `trial` was to run.

        The cost is counted work, which unlike CPU time is repeatable.
        """
        work = sum(frame.work for frame in trial.frames[1:])
        for_frames = _USUAL_WORK * (trial.times[-1] - trial.times[0]) / max(work, 1)
        self.thrift = min(for_frames, _USUAL_START_WORK / max(trial.start_work, 1), 1.0)

    def size_of(self, blocks: Iterable[str]) -> int:
        """Return the number of statements in the named blocks of code. An unknown name counts as 1."""
        facts = self.code.blocks
        return sum(facts[name].statements if name in facts else 1 for name in blocks)

    def common_part(self, blocks: frozenset[str], frames: Iterable[frozenset[str]]) -> frozenset[str]:
        """Return the code `blocks` that ran in all `frames`, ignoring frames that ran under half of them."""
        half = self.size_of(blocks) / 2
        return blocks.intersection(*(each for each in frames if self.size_of(each & blocks) > half))

    def may_press(self, key: str) -> bool:
        """Return whether a key may be a game control, unlike Escape, F1 and others that work the window."""
        return not _NEVER_PRESSED.fullmatch(key)

    def keys_to_try(self) -> list[str]:
        """Return the keys that the source mentions, or the common keys if it mentions none."""
        names = set(filter(self.may_press, self.code.keys()))
        if not names:
            return list(USUAL_KEYS)
        return [*(name for name in USUAL_KEYS if name in names), *sorted(names - set(USUAL_KEYS))]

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
        should_stop: Callable[[Trial], bool] | None = None,
        inspect: Callable[[Run], Any] | None = None,
        things_from: int | None = 0,
        after: tuple[Trial, int] | None = None,
        forced: Mapping[int, frozenset[str]] | None = None,
    ) -> Trial:
        """Start a test game, play `inputs`, and return the recording.

        Drawn objects are recorded in every frame from index `things_from`, or only now and then if that is
        None. `after` has an earlier recording, and how many of its frames to replay first. `forced` maps a
        frame's index to the branches of code to force in it.
        """
        rules = self.rules if start is None else self.rules.model_copy(update={"start": start})
        earlier, count = after or (Trial(seed), 0)

        def record(run: Run, trial: Trial) -> None:
            trial.forced = {at: blocks for at, blocks in earlier.forced.items() if at < count}
            trial.forced |= forced or {}
            for held in earlier.lead_in or begin(run, rules):
                run.step(held)
                child.allow(self.project.spec.timeout)  # the first frame may have taken longer
                trial.lead_in.append(held)
                trial.opening.append(self._recorded(run, keeps_things=False))
            if run.frame.is_finished:
                return
            trial.start_work = counted_from = run.work
            for at, chosen in enumerate(_after(earlier.inputs[:count], inputs, run)):
                run.force(trial.forced.get(at, ()))
                run.step(held := rules.allowed(chosen, run.frame.pointer) if rules.keep_out else chosen)
                trial.inputs.append(held)
                if at < count:
                    trial.frames.append(earlier.frames[at])
                    trial.values.append(earlier.values[at])
                    counted_from = run.work
                    continue
                keeps_things = at % _BURST_EVERY < _BURST if things_from is None else at >= things_from
                trial.frames.append(self._recorded(run, keeps_things))
                trial.values.append(read_numbers(run.frame, self.watched))
                if run.frame.is_finished or (should_stop and should_stop(trial)):
                    break
                if (
                    run.work - counted_from > MOST_WORK
                    and run.frame.now > trial.frames[count].now + _LEAST_MS
                ):
                    break
            trial.inspected = inspect(run) if inspect else None

        return self.run(record, earlier.seed)

    def run(self, play: Callable[[Run, Trial], None], seed: int, launch: Launch | None = None) -> Trial:
        """Launch the game, call `play` with it and an empty `Trial` to fill in, and return that `Trial`.

        An error in the game is stored in the result, not raised.
        """
        launch = replace(
            launch or Launch(seed),
            seed=seed,
            folder=self.rules.folder,
            draws=self.rules.draws,
            most_turns=self.most_turns,
        )
        trial, run = Trial(seed), self.host.start(launch)
        with suppress(PixelsNeeded):
            with self._noting_outcome(run, trial):
                play(run, trial)
            if (
                isinstance(trial.exception, EndlessLoop)
                and not trial.forced
                and self.most_turns == USUAL_TURNS
            ):
                self.most_turns = _MOST_TURNS  # it may only be slow, as making a maze is
                return self.run(play, seed, launch)
            return trial
        self.update(draws=True)
        return self.run(play, seed, launch)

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
        longer = child.allowed()  # for the first frame ever, and for our own work between trials
        with closing(run), run:
            try:
                if self.rules.size != (0, 0):
                    child.allow(self.project.spec.timeout)
                yield
            except InputError:
                raise
            except usercode.FAILURES as error:
                trial.error, trial.exception = usercode.explain(error), error
            finally:
                child.allow(longer)
                self.code.note(run)
        trial.is_finished = run.frame.is_finished or bool(trial.error)
        self.work += run.work
        trial.redraws_everything = run.redraws_everything
        trial.unlimited_share = run.unlimited_frames / max(len(trial.opening) + len(trial.frames), 1)
        self.caption, self.exit_message = self.caption or run.caption, run.exit_message
        if trial.frames and trial.frames[0].size != (0, 0):
            self.update(size=trial.frames[0].size)


def _after(first: Sequence[Input], inputs: Inputs, run: Run) -> Iterator[Input]:
    yield from first
    yield from inputs(run)


def all_variables(run: Run) -> dict[str, Any]:
    """Return the current value of each of a running game's variables, by name."""
    found = {}
    for name in list(iter(run.frame.variables)):
        with suppress(*expressions.UNREADABLE):
            if not re.search(r"\b__(?!init__\.)", name):  # which no expression may name
                found[name] = run.frame.variables[name]
    return found


def read_numbers(frame: Frame, names: Iterable[str]) -> list[float]:
    """Return the value in a frame of each variable or expression; NaN for one that is not a number."""
    values = []
    for name in names:
        try:
            values.append(float(frame.variables[name] if _is_path(name) else expressions.value(name, frame)))
        except expressions.UNREADABLE:
            values.append(np.nan)
    return values


_is_path = cache(re.compile(r"(len\()?[\w.]+(\[(\d+|'[\w ]*')\][\w.]*)*(?(1)\)|(\(\))?)").fullmatch)


def steady_blocks(frames: Sequence[Frame]) -> frozenset[str]:
    """Return the blocks of code that ran in most (70%) of the given frames."""
    counts = Counter(block for frame in frames for block in frame.blocks)
    return frozenset(block for block, count in counts.items() if count >= _STEADY_SHARE * len(frames))


def all_blocks(frames: Iterable[Frame]) -> frozenset[str]:
    """Return the blocks of code that ran in any of the given frames."""
    return frozenset().union(*{frame.blocks for frame in frames})
