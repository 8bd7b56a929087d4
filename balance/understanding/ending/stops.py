"""Finding the signs that play has stopped, and checking each by whether the controls still do anything."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from balance.hosts import keys
from balance.hosts.frame import Frame, Input
from balance.understanding import words
from balance.understanding.controls.actions import ACROSS, MOVING_KEYS
from balance.understanding.counters import is_end_flag
from balance.understanding.ending.probes import STILL_SECONDS, Probe
from balance.understanding.inputs import at_random, holding, in_turn
from balance.understanding.outline import Outline
from balance.understanding.rules import Ending
from balance.understanding.screens import words_in
from balance.understanding.trials import Trial, Trials, all_blocks, steady_blocks

_LEAST_SECONDS = 0.7  # for which a sign must hold to be looked into
_TEST_SECONDS, _LASTING_SECONDS = 1.6, 1.4  # a sign that is gone sooner is part of play, as a stun is
_COMPARED_SECONDS, _MOVE_SECONDS = 0.3, 0.25
_HITCH_SECONDS = 0.4
_BEFORE_SECONDS = 3.0  # a small change so soon before a stop is part of it
_MOST_SHARE, _LARGE_SHARE = 0.6, 0.12  # of the core's statements
_MOST_TESTS, _MOST_MARKED = 10, 4
_LONGEST_PAUSE_SECONDS = 2.0  # a game that stands still for longer in play does not move by itself

Sign = Callable[[Trial], np.ndarray]  # whether it holds in each frame


class Span(NamedTuple):
    """A stretch of a trial's frames."""

    trial: Trial
    first: int
    after: int

    @property
    def seconds(self) -> float:
        """How long it lasts."""
        return self.trial.times[min(self.after, len(self.trial.times) - 1)] - self.trial.times[self.first]


class Stops:
    """Learns from trials in which frames play has stopped, and the signs by which an episode can tell."""

    def __init__(self, trials: Trials, outline: Outline, core: frozenset[str], flags: list[str]) -> None:
        self._trials, self._outline, self._core, self._flags = trials, outline, core, flags
        self._stopped: dict[Trial, np.ndarray] = {}
        self._signs: list[Sign] = [self._shows_ending, _has_exited]
        self._judged: set[str] = set()
        self._tests = 0
        self.groups: list[list[str]] = []  # of blocks that all stop with play
        self.stopping: list[str] = []
        self.flags: list[str] = []
        self.usual_texts: set[str] = set()
        self._other_play: set[str] = set()  # blocks of later stages that have a loop of their own
        self._big_stops: list[Span] = []

    def first_stop(self, trial: Trial) -> int:
        """Return how many of a trial's frames pass before play first stops."""
        stopped = self._stopped[trial] if trial in self._stopped else self._by_signs(trial)
        return int(np.argmax(stopped)) if stopped.any() else len(stopped)

    def has_stop(self, trial: Trial) -> bool:
        """Return whether play stops in a trial."""
        return self.first_stop(trial) < len(trial.frames)

    def is_stopped_at_end(self, trial: Trial) -> bool:
        """Return whether play has stopped in a trial's last frame."""
        return bool(self._by_signs(trial)[-1])

    def learn(self, traces: list[Trial]) -> None:
        """Find the stops in these trials, and add their signs to those that are known."""
        for trial in traces:
            self.usual_texts |= words.outcomes(
                [text for frame in trial.frames[:2] for text in frame.texts]
            ).keys()
        self._stopped |= dict.fromkeys(traces, np.zeros(0, bool))
        self._learn_texts(traces)
        self._stopped = {trial: self._by_signs(trial) for trial in self._stopped}
        self._learn_big_stops(traces)
        self._learn_flags()
        self._learn_showing_blocks()
        self._learn_missing_blocks()

    def _by_signs(self, trial: Trial) -> np.ndarray:
        stopped = np.logical_or.reduce([sign(trial) for sign in self._signs])
        stopped[:1] = False
        return stopped

    def _accept(self, sign: Sign) -> None:
        self._signs.append(sign)
        for trial, stopped in self._stopped.items():
            stopped[1:] |= sign(trial)[1:]

    def _shows_ending(self, trial: Trial) -> np.ndarray:
        return _where(
            trial, lambda frame: frame.texts, lambda texts: bool(words.outcomes(texts, self.usual_texts))
        )

    def _learn_texts(self, traces: list[Trial]) -> None:
        """Take a text that sounds like an ending for a usual one, if it comes and goes while play goes on."""
        natural = [trial for trial in traces if not trial.forced]
        shown = {
            item
            for trial in natural
            for texts in {f.texts for f in trial.frames}
            for item in words.outcomes(texts).items()
        }
        for text, kind in sorted(shown):

            def sign(trial: Trial, text: str = text) -> np.ndarray:
                return _where(trial, lambda frame: frame.texts, lambda texts: text in words.outcomes(texts))

            passing = [
                span
                for trial in natural
                for span in _spans(trial, sign(trial))
                if span.after < len(trial.frames)
            ]
            if kind not in ("over", "won") and text not in self.usual_texts and passing:
                span = min(passing, key=lambda span: span.first)
                if span.seconds > _COMPARED_SECONDS and self._responds(span, sign)[0]:
                    self.usual_texts.add(text)

    def _lacks_most(self, trial: Trial) -> np.ndarray:
        """Return the frames in which most of play's code does not run, but for short hitches."""
        lacking = self._is_lacking(trial)
        for span in _spans(trial, lacking):
            if span.after < len(lacking) and span.seconds < _HITCH_SECONDS:
                lacking[span.first : span.after] = False
        return lacking

    def _is_lacking(self, trial: Trial) -> np.ndarray:
        size_of, most = self._trials.size_of, _MOST_SHARE * self._trials.size_of(self._core)
        return _where(
            trial,
            lambda f: f.blocks,
            lambda ran: size_of(self._core - ran) > most and self._other_play.isdisjoint(ran),
        )

    def _learn_big_stops(self, traces: list[Trial]) -> None:
        """Accept the frames in which most of play's code stops, unless that is for another phase of play."""
        for span in self._lasting_spans(self._lacks_most, traces):
            is_open = (
                self._lacks_most(span.trial)[span.first]
                and not self._stopped[span.trial][span.first : span.first + 30].any()
            )
            if is_open and (blocks := self._other_phase(span)):
                self._other_play.update(self._outline.outermost(blocks)[:1])
        self._big_stops += self._lasting_spans(self._lacks_most, traces)
        if self._lacks_most not in self._signs:
            self._signs.append(self._lacks_most)
        self._stopped = {trial: self._by_signs(trial) for trial in self._stopped}

    def _other_phase(self, span: Span) -> frozenset[str]:
        """Return the blocks that run throughout a span if it is play, such as a second level or a wave; else none."""
        trial, size_of = span.trial, self._trials.size_of
        frames = trial.frames[span.first + 1 : min(span.after, trial.later(span.first, 3))]
        own = (
            frozenset.intersection(*{frame.blocks for frame in frames}) - self._core
            if frames
            else frozenset()
        )
        is_large = size_of(all_blocks(frames) - self._core) >= _MOST_SHARE * size_of(self._core)
        if not (own and is_large and own.isdisjoint(_opening_blocks(trial))):
            return frozenset()
        counts = set(filter(words.is_count, words_in(trial.frames[1:3]) & words_in(frames[-1:])))
        is_lively = (
            len(counts) > 1
            and not frames[-1].is_still
            and not any(map(words.is_prompt, words_in(frames[-1:]) - words_in(trial.frames[1:3])))
        )
        return own if is_lively or self._responds(span, self._lacks_most, keys_only=True)[0] else frozenset()

    def _learn_flags(self) -> None:
        for flag in filter(is_end_flag, self._flags):
            column = self._trials.watched.index(flag)

            def sign(trial: Trial, column: int = column) -> np.ndarray:
                return np.nan_to_num(trial.table[:, column]) != 0

            is_set_at_first = any(sign(trial)[:2].any() for trial in self._stopped)
            is_of_game = words.OVER(flag) or words.WIN_NAME(flag) or words.OWN_SIDE(flag) or "." not in flag
            is_known = is_of_game or any(sign(trial).any() for trial in self._stopped)
            if (
                flag not in self.flags
                and not is_set_at_first
                and is_known
                and self._stands(flag, sign, trusted=is_of_game)
            ):
                self.flags.append(flag)
                self._accept(sign)

    def _learn_showing_blocks(self) -> None:
        """Accept blocks that run only while play has stopped, such as one that draws a game-over picture."""
        traces, outline = list(self._stopped), self._outline
        for name in sorted(
            {name for trial in traces for name in trial.frames_of} - self._core - set(self.stopping)
        ):
            block = outline.facts[name]
            if not block.holds or block.handles_input or block.ends_loop or not (says := outline.says(name)):
                continue
            sign = partial(_running, blocks=[name])
            is_new = self._uncovered(self._lasting_spans(sign, traces)) and not any(
                sign(trial)[:2].any() for trial in traces
            )
            if is_new and self._stands(name, sign, trusted="over" in says):
                self.stopping.append(name)
                self._accept(sign)

    def _learn_missing_blocks(self) -> None:
        """Accept groups of play's blocks that stop together while the controls do nothing, the largest first."""
        traces, groups = list(self._stopped), defaultdict(list)
        for name in sorted(self._core):
            spans = self._lasting_spans(lambda trial, name=name: ~_running(trial, [name]), traces)  # type: ignore[misc]
            if spans:
                groups[
                    tuple((id(span.trial), span.trial.times[span.first] // 0.25) for span in spans)
                ].append(name)
        size_of = self._trials.size_of
        for blocks in sorted(groups.values(), key=size_of, reverse=True):
            marked = self._outline.outermost(blocks)[:_MOST_MARKED]

            def sign(trial: Trial, marked: list[str] = marked) -> np.ndarray:
                return ~_running(trial, [*marked, *self._other_play])

            is_small = size_of(blocks) < _LARGE_SHARE * size_of(self._core)
            if (
                is_small and self._trials.rules.clicks_on_places
            ):  # where most clicks do nothing at the best of times
                return
            if self._uncovered(self._lasting_spans(sign, traces), is_small) and self._stands(marked[0], sign):
                self.groups.append(marked)
                self._accept(sign)

    def _lasting_spans(self, sign: Sign, traces: list[Trial]) -> list[Span]:
        spans = (span for trial in traces for span in _spans(trial, sign(trial)))
        return [
            span
            for span in spans
            if span.seconds >= _LEAST_SECONDS and span.after > min(span.trial.forced, default=0)
        ]

    def _uncovered(self, spans: list[Span], is_small: bool = False) -> list[Span]:
        """Return the spans that begin in what is still taken for play, the cheapest to replay first."""

        def is_covered(span: Span) -> bool:
            until = span.trial.later(span.first, _BEFORE_SECONDS) if is_small else span.first + 3
            return bool(self._stopped[span.trial][: until + 1].any())

        return sorted((span for span in spans if not is_covered(span)), key=lambda span: span.first)

    @cached_property
    def _can_tell(self) -> bool:
        """Whether the controls visibly do something as play begins. If not, their doing nothing says nothing."""
        return self._responds(Span(next(iter(self._stopped)), 0, 1), _always)[0]

    def _stands(self, name: str, sign: Sign, trusted: bool = False) -> bool:
        """Return whether the controls do nothing while a sign holds. A `trusted` sign need only last."""
        if name in self._judged or not (trusted or self._can_tell):
            return False
        spans = self._uncovered(self._lasting_spans(sign, list(self._stopped)))
        passing = [span for span in spans if span.after < len(span.trial.frames) and not span.trial.forced]
        lasting = [span for span in spans if span not in passing]
        for span in [*passing[:1], *([] if trusted else lasting[:1])]:
            if self._tests >= _MOST_TESTS * max(self._trials.thrift, 0.5):
                return False
            self._tests += 1
            responds, lasts = self._responds(span, sign)
            if (responds and not (trusted and lasts)) or not (lasts or trusted):
                self._judged.add(name)
                return False
        return True

    def _responds(self, span: Span, sign: Sign, keys_only: bool = False) -> tuple[bool, bool]:
        """Replay up to a span, with and without input. Return whether that mattered, and whether the sign lasted."""
        at = min(span.first + 2, len(span.trial.frames))
        idle, pressed = self._with_and_without_input(span.trial, at, keys_only)
        idle_span, pressed_span = (_span_from(trial, sign, at) for trial in (idle, pressed))
        lasts = idle_span.seconds >= _LASTING_SECONDS or idle.is_finished
        compared = range(at, min(idle_span.after, pressed_span.after))
        is_pointed = self._trials.rules.clicks_on_places
        if any(
            _things(idle.frames[n]) != _things(pressed.frames[n])
            for n in compared
            if not (is_pointed and pressed.inputs[n].position)
        ):
            return True, lasts
        if pressed_span.seconds >= _COMPARED_SECONDS:
            return False, lasts
        # A press ended it at once: by starting a new game, or as any move does.
        outline, after = (
            self._outline,
            all_blocks(pressed.frames[pressed_span.after - 1 : pressed_span.after + 2]),
        )
        handlers = [name for name in after if outline.facts[name].handles_input]
        restarts = any(
            outline.starts_again(name) or outline.sets_gate(outline.reach(name)) for name in handlers
        )
        return not (restarts or pressed.is_finished), lasts

    def _with_and_without_input(self, trial: Trial, at: int, keys_only: bool) -> tuple[Trial, Trial]:
        """Replay so many frames of a trial, and go on twice: with no press, and with the controls."""
        trials, actions = self._trials, self._trials.rules.actions
        moves = [
            (action, _MOVE_SECONDS) for action in actions if action in (ACROSS if keys_only else MOVING_KEYS)
        ][:4]
        rest = _TEST_SECONDS - _MOVE_SECONDS * len(moves)
        pressing = in_turn(
            holding(*moves), holding((keys.NOTHING, rest)) if keys_only else at_random(actions, 0, rest)
        )
        held = {frame: blocks for frame, blocks in trial.forced.items() if frame >= at}
        pressed = trials.play(pressing, after=(trial, at), forced=held)
        resting = holding((keys.NOTHING, _TEST_SECONDS))
        if trials.rules.clicks_on_places:  # hovering lights things up whether or not the game is over
            resting = in_turn(
                lambda _: [Input(position=each.position) for each in pressed.inputs[at:]],
                holding((keys.NOTHING, 0)),
            )
        return trials.play(resting, after=(trial, at), forced=held), pressed

    def is_killed_by(self, probe: Probe) -> bool:
        """Return whether the controls do nothing after a probe, though the same presses work without it."""
        unforced = replace(
            probe.trial, forced={at: each for at, each in probe.trial.forced.items() if at < probe.at}
        )
        return (
            self.is_dead_at_end(probe.trial)
            and self._responds(Span(unforced, max(probe.at - 2, 0), probe.at), _always)[0]
        )

    def is_dead_at_end(self, trial: Trial) -> bool:
        """Return whether the controls do nothing near the end of a trial."""
        span = Span(trial, max(len(trial.frames) - 3, 1), len(trial.frames))
        return not self._responds(span, _always)[0]

    def _throughout_play(self, title_blocks: frozenset[str]) -> list[str]:
        """Return blocks that ran in every frame of play, and neither on a title screen nor in a big stop."""
        always = set(self._core)
        for trial in self._stopped:
            if not trial.forced and (count := self.first_stop(trial) - 2) > 1:
                lacking = self._is_lacking(trial)
                always.intersection_update(
                    *{trial.frames[at].blocks for at in range(1, count) if not lacking[at - 1 : at + 2].any()}
                )
        for span in self._big_stops:
            always = always - steady_blocks(span.trial.frames[span.first : span.after]) or always
        return self._outline.outermost(always - title_blocks or always)[:_MOST_MARKED]

    def ending(self, title_blocks: frozenset[str]) -> Ending:
        """Return the signs of a stop, as rules for an episode."""
        groups = [group for group in (self._throughout_play(title_blocks), *self.groups) if group]
        return Ending(
            playing=tuple((*group, *sorted(self._other_play)) for group in groups),
            stopping=tuple(self.stopping),
            flags=tuple(self.flags),
            usual_texts=tuple(sorted(self.usual_texts)),
            longest_still=self._longest_still(),
        )

    def _longest_still(self) -> float | None:
        """Return after how many still seconds the game has frozen; None if it never did, or also rests in play."""
        has_frozen, longest = False, 0.0
        for trial in self._stopped:
            count = self.first_stop(trial)
            for span in _spans(trial, np.array([bool(frame.is_still) for frame in trial.frames[:count]])):
                is_pressed = any(held.held for held in trial.inputs[span.first :])
                if (
                    span.after == len(trial.frames)
                    and span.first > 2
                    and is_pressed
                    and span.seconds > STILL_SECONDS - 0.2
                ):
                    has_frozen = True
                elif span.after < len(trial.frames) or span.first <= 2:
                    longest = max(longest, span.seconds)
        return round(1 + 2 * longest, 2) if has_frozen and longest < _LONGEST_PAUSE_SECONDS else None


def _opening_blocks(trial: Trial) -> frozenset[str]:
    return steady_blocks(trial.opening[1:-3]) if len(trial.opening) > 4 else frozenset()


def _things(frame: Frame) -> list[object]:
    return [thing for thing in frame.things if thing.colour or thing.site == "pixels"]


def _always(trial: Trial) -> np.ndarray:
    return np.ones(len(trial.frames), bool)


def _has_exited(trial: Trial) -> np.ndarray:
    return np.array([frame.is_finished for frame in trial.frames], bool)


def _where(trial: Trial, part: Callable[[Frame], object], test: Callable) -> np.ndarray:
    """Return a test of one part of each frame, made once for each distinct value of that part."""
    parts = list(map(part, trial.frames))
    results = {each: test(each) for each in set(parts)}
    return np.array([results[each] for each in parts], bool)


def _running(trial: Trial, blocks: list[str]) -> np.ndarray:
    running = np.zeros(len(trial.frames), bool)
    for block in blocks:
        running[trial.frames_of.get(block, [])] = True
    return running


def _spans(trial: Trial, holds: np.ndarray) -> Iterator[Span]:
    edges = np.flatnonzero(np.diff(holds.astype(np.int8), prepend=0, append=0)).tolist()
    return (Span(trial, first, after) for first, after in zip(edges[::2], edges[1::2], strict=True))


def _span_from(trial: Trial, sign: Sign, at: int) -> Span:
    gone = np.flatnonzero(~sign(trial)[at:])
    return Span(trial, min(at, len(trial.frames) - 1), at + int(gone[0]) if len(gone) else len(trial.frames))
