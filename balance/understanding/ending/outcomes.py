"""Replaying test games that forced a branch of code, to see which branches end the game, and which win."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from balance.hosts.frame import NO_INPUT, Input
from balance.hosts.protocol import Run
from balance.understanding import words
from balance.understanding.ending.probes import Probe
from balance.understanding.inputs import Inputs
from balance.understanding.outline import Outline
from balance.understanding.rules import Rules
from balance.understanding.session import NotStarted, Session
from balance.understanding.trials import MOST_WORK, Trial, Trials

_FOLLOWED_SECONDS = 3.0
_FIRST_FRAMES = 4
_MOST_EPISODE_WORK = 4 * MOST_WORK
_REACHED = re.compile(r"^(.+?) (>=|==|>) (?!0$)")


@dataclass(eq=False)
class Followed:
    """What was seen while one episode was played: whether and how it ended, its texts, the code that ran."""

    is_over: bool = False
    has_won: bool = False
    has_exited: bool = False
    has_advanced: bool = False  # to a later stage
    has_gone_on: bool = False  # play resumed in that stage, so a later end is no win of the earlier one
    score: float = 0.0
    seconds: float = 0.0
    texts: dict[str, str] = field(default_factory=dict)  # that announced an outcome, with its kind
    frames_with_text: int = 0
    blocks: set[str] = field(default_factory=set)  # that ran while nothing was pressed
    all_blocks: set[str] = field(default_factory=set)
    has_come_back: bool = False  # play's code ran again after the last stop
    first_blocks: set[str] = field(default_factory=set)  # that ran as the last stop began


class WatchedSession(Session):
    """A `Session` that records what happens in `followed`. `forced` has the branches to force, by frame."""

    def __init__(
        self, run: Run, rules: Rules, followed: Followed, forced: Mapping[int, frozenset[str]]
    ) -> None:
        super().__init__(run, rules)
        self._followed, self._forced = followed, forced
        self._frames, self._stopped_at = 0, -_FIRST_FRAMES
        self.on_stop = self._begin_stop

    def _begin_stop(self) -> None:
        self._stopped_at, self._followed.first_blocks = self._frames, set(self.run.frame.blocks)

    def step(self, held: Input) -> None:
        followed, frames = self._followed, self._frames
        super().step(held)
        has_resumed = self._frames > frames + 1 and not self.is_over
        followed.has_gone_on |= followed.has_advanced and has_resumed
        followed.is_over, followed.has_won = self.is_over, self.has_won
        followed.score, followed.seconds = self.score, self.seconds
        followed.has_exited = self.run.frame.is_finished
        followed.has_come_back = self._frames > frames + 1 and self._is_playing()

    def advance(self, held: Input) -> None:
        stage = self._latest_stage
        self.run.force(self._forced.get(self._frames, ()))
        super().advance(held)
        frame, followed = self.run.frame, self._followed
        self._frames += 1
        followed.has_advanced |= self._latest_stage > stage
        if words.outcomes(frame.texts, self._usual_texts):
            followed.frames_with_text += 1
            for text in frame.texts:
                for kind in words.outcomes([text], self._usual_texts).values():
                    followed.texts[text[0]] = kind
        followed.all_blocks |= frame.blocks
        if not held.held:
            followed.blocks |= frame.blocks
        if self._frames < self._stopped_at + _FIRST_FRAMES:
            followed.first_blocks |= frame.blocks


def play_episode(trials: Trials, inputs: Inputs, seed: int) -> Followed | None:
    """Play an episode under the rules guessed so far, and return what happened; None if it never starts."""

    def play(run: Run, trial: Trial) -> None:
        session = WatchedSession(run, trials.rules, followed := Followed(), {})
        try:
            session.start()
        except NotStarted:
            return
        trial.inspected, most_work = followed, run.work + _MOST_EPISODE_WORK
        for held in inputs(run):
            session.step(held)
            if session.is_over or run.work > most_work:
                return

    return trials.run(play, seed, replace(trials.rules.launch(), blocks=None)).inspected


def follow(trials: Trials, probe: Probe, is_forced: bool = True) -> Followed:
    """Replay a test game that forced a branch, under the rules guessed so far, and return what happened.

    With `is_forced` false, that branch is left alone, for comparison.
    """
    followed, earlier = Followed(), probe.trial

    def play(run: Run, _: Trial) -> None:
        for held in earlier.lead_in:
            run.step(held)
        forced = {at: blocks for at, blocks in earlier.forced.items() if is_forced or at < probe.at}
        session = WatchedSession(run, trials.rules, followed, forced)
        session.take_over()
        for at, held in enumerate(_inputs(run, earlier.inputs[: probe.at + 1])):
            if at == probe.at:
                followed.blocks.clear()

            session.step(held)
            if session.is_over:
                return

    launch = replace(trials.rules.launch(), blocks=None, coloured_sites=frozenset())
    if trials.run(play, earlier.seed, launch).error:
        followed.is_over = False
    return followed


def _inputs(run: Run, first: list[Input]) -> Iterator[Input]:
    yield from first
    until = run.frame.now + 1000 * _FOLLOWED_SECONDS
    while run.frame.now < until:
        yield NO_INPUT


def verdict(
    probe: Probe, followed: Followed, outline: Outline, score: str, stage: str, seen: frozenset[str]
) -> str:
    """Return how a forced branch ended the game: `won`, `lost`, `decided` (some side won), or "" if unknown.

    `score` and `stage` are the names of the score and level variables, or empty. `seen` has the blocks of
    code that ran in test games with nothing forced.
    """
    for kind in ("lost", "won", "decided"):
        if kind in followed.texts.values():
            return kind
    for blocks in ([probe.block], [name for name in followed.blocks - seen if outline.facts[name].holds]):
        said = {kind for name in blocks for kind in outline.says(name)} - {"over"}
        if len(said) == 1:
            return said.pop()
    conditions = outline.facts[probe.block].holds
    if any(words.LIVES(test) and not words.OTHER_SIDE(test) for test in conditions):
        return "lost"
    is_achieved = any(words.is_cleared(test) or is_reached(test, [score, stage]) for test in conditions)
    has_no_next_stage = any(test.startswith("not ") and is_about(test, stage) for test in conditions)
    if (followed.has_advanced and not followed.has_gone_on) or is_achieved or has_no_next_stage:
        return "won"
    comments = " ".join(outline.facts[name].comments for name in outline.body(probe.block))
    if words.WIN_NAME(comments) != words.LOSS_NAME(comments):
        return "won" if words.WIN_NAME(comments) else "lost"
    if any(words.GOAL(test) and re.search("collid|==", test) for test in conditions):
        return "won"
    if any(map(words.TIME_LIMIT, conditions)):
        return "lost"
    return "lost" if followed.texts or "over" in outline.says(probe.block) else ""


def is_reached(test: str, counters: Collection[str]) -> bool:
    """Return whether a condition, such as `score >= 100`, says that a variable in `counters` hit a target."""
    return any(is_about(what_reaches(test), name) for name in counters)


def what_reaches(test: str) -> str:
    """Return the code that must hit a target in a condition: `score` in `score >= 100`. It may be empty."""
    reached = _REACHED.search(test)
    return reached[1] if reached and " or " not in test and "%" not in test else ""


def is_about(code: str, name: str) -> bool:
    """Return whether some code mentions a name."""
    return bool(name) and f" {words.spaced(name)} " in f" {words.spaced(code)} "
