"""Finding how to tell that gameplay has halted, as after a death, by testing whether the controls work."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from balance.hosts.frame import Frame
from balance.understanding import words
from balance.understanding.controls.actions import MOVING_KEYS
from balance.understanding.ending.probes import STILL_SECONDS, Probe
from balance.understanding.ending.responding import COMPARED_SECONDS, Response, response_in
from balance.understanding.ending.spans import Sign, Span, spans_where
from balance.understanding.outline import Outline
from balance.understanding.rules import Ending
from balance.understanding.screens import words_in
from balance.understanding.trials import Trial, Trials, all_blocks, steady_blocks
from balance.understanding.watch_list import is_end_flag

_LEAST_SECONDS = 0.7  # for which a sign must hold to be looked into
_HITCH_SECONDS = 0.4  # a shorter gap in play's code is no stop
_BEFORE_SECONDS = 3.0  # a small change so soon before a stop is part of it
_MOST_SHARE, _LARGE_SHARE = 0.6, 0.12  # of the core's statements
_MOST_TESTS, _MOST_MARKED = 10, 4
_LONGEST_PAUSE_SECONDS = 2.0  # a game that stands still for longer in play does not move by itself
_Part = TypeVar("_Part")


class Stops:
    """Learns from test games how to tell that gameplay has halted: by a text, a flag or the code that runs.

    `core` names the blocks of code that run in every frame as play begins. `flags` names boolean variables.
    """

    def __init__(self, trials: Trials, outline: Outline, core: frozenset[str], flags: list[str]) -> None:
        self._trials, self._outline, self._core, self._flags = trials, outline, core, flags
        self._stopped: dict[Trial, np.ndarray] = {}
        self._signs: list[Sign] = [self._shows_ending, _has_exited]
        self._rejected: set[str] = set()  # flags and blocks that were tested, and are no sign of a stop
        self._tests = 0
        self.groups: list[list[str]] = []  # of blocks that all stop with play
        self.stopping: list[str] = []  # blocks that run only in a stop
        self.flags: list[str] = []  # variables that are true only in a stop
        self.usual_texts: set[str] = set()  # texts that sound like an ending, but show during play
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

    def shows_move(self, frame: Frame) -> bool:
        """Return whether a frame is from a separate phase of gameplay, such as a shell's flight."""
        return not self._other_play.isdisjoint(frame.blocks)

    def learn(self, played: list[Trial]) -> None:
        """Find where gameplay halts in these test games, and remember how to detect such halts."""
        for trial in played:
            first_texts = [text for frame in trial.frames[:2] for text in frame.texts]
            self.usual_texts |= words.outcomes(first_texts).keys()
        self._stopped |= dict.fromkeys(played, np.zeros(0, bool))
        self._learn_texts(played)
        self._stopped = {trial: self._by_signs(trial) for trial in self._stopped}
        self._learn_phases(played)
        self._learn_big_stops(played)
        self._learn_flags()
        self._learn_showing_blocks()
        self._learn_missing_blocks()

    def _by_signs(self, trial: Trial) -> np.ndarray:
        """Return for each frame whether gameplay has halted, going by the indicators learnt so far."""
        stopped = np.logical_or.reduce([sign(trial) for sign in self._signs])
        stopped[:1] = False
        return stopped

    def _accept(self, sign: Sign) -> None:
        self._signs.append(sign)
        for trial, stopped in self._stopped.items():
            stopped[1:] |= sign(trial)[1:]

    def _shows_ending(self, trial: Trial) -> np.ndarray:
        """Return for each frame of a trial whether a text announces an ending."""
        return _where(
            trial, lambda frame: frame.texts, lambda texts: bool(words.outcomes(texts, self.usual_texts))
        )

    def _learn_texts(self, played: list[Trial]) -> None:
        """Add to `usual_texts` each text that sounds like an ending, but shows while the controls work."""
        natural = [trial for trial in played if not trial.forced]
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
                for span in spans_where(trial, sign(trial))
                if span.after < len(trial.frames)
            ]
            if kind not in ("over", "won") and text not in self.usual_texts and passing:
                span = min(passing, key=lambda span: span.first)
                if span.seconds > COMPARED_SECONDS and self._response(span, sign).responds:
                    self.usual_texts.add(text)

    def _lacks_most(self, trial: Trial) -> np.ndarray:
        """Return for each frame whether most of the usual gameplay code is not running, bar brief gaps."""
        lacking = self._is_lacking(trial)
        for span in spans_where(trial, lacking):
            if span.after < len(lacking) and span.seconds < _HITCH_SECONDS:
                lacking[span.first : span.after] = False
        return lacking

    def _is_lacking(self, trial: Trial) -> np.ndarray:
        """Return for each frame whether most of the usual gameplay code did not run in it."""
        size_of, most = self._trials.size_of, _MOST_SHARE * self._trials.size_of(self._core)
        return _where(
            trial,
            lambda f: f.blocks,
            lambda ran: size_of(self._core - ran) > most and self._other_play.isdisjoint(ran),
        )

    def _learn_phases(self, played: list[Trial]) -> None:
        """Count code in which the game can be lost as gameplay, even if no control works, as in a wave."""
        ran = {name for trial in played for name in trial.frames_of} - self._core
        for name in filter(self._outline.can_lose_in, ran):
            if self._lasting_spans(partial(_running, blocks=[name]), played):
                self._other_play.add(name)

    def _learn_big_stops(self, played: list[Trial]) -> None:
        """Count frames that skip most gameplay code as halts, unless they are another phase of play."""
        for span in self._lasting_spans(self._lacks_most, played):
            is_open = (
                self._lacks_most(span.trial)[span.first]
                and not self._stopped[span.trial][span.first : span.first + 30].any()
            )
            if is_open and (blocks := self._other_phase(span)):
                self._other_play.update(self._outline.outermost(blocks)[:1])
            elif is_open:
                self._other_play.update(self._move_being_shown(span))
        self._big_stops += self._lasting_spans(self._lacks_most, played)
        if self._lacks_most not in self._signs:
            self._signs.append(self._lacks_most)
        self._stopped = {trial: self._by_signs(trial) for trial in self._stopped}

    def _other_phase(self, span: Span) -> frozenset[str]:
        """Return the code blocks peculiar to `span` if it is gameplay, such as a second level; else empty."""
        trial, size_of = span.trial, self._trials.size_of
        frames = trial.frames[span.first + 1 : min(span.after, trial.later(span.first, 3))]
        throughout = frozenset.intersection(*{frame.blocks for frame in frames}) if frames else frozenset()
        own = throughout - self._core
        is_large = size_of(all_blocks(frames) - self._core) >= _MOST_SHARE * size_of(self._core)
        if not (own and is_large and own.isdisjoint(_opening_blocks(trial))):
            return frozenset()
        counts = set(filter(words.is_count, words_in(trial.frames[1:3]) & words_in(frames[-1:])))
        is_lively = (
            len(counts) > 1
            and not frames[-1].is_still
            and not any(map(words.is_prompt, words_in(frames[-1:]) - words_in(trial.frames[1:3])))
        )
        return (
            own
            if is_lively or self._response(span, self._lacks_most, keys_only=True).responds
            else frozenset()
        )

    def _move_being_shown(self, span: Span) -> set[str]:
        """Return the code blocks that animate a player's move in `span`, such as a shell's flight, if any."""
        trial, outline, facts = span.trial, self._outline, self._outline.facts
        first = all_blocks(trial.frames[span.first - 1 : span.first + 1])
        pressed = trial.inputs[span.first].held | trial.inputs[span.first - 1].held
        handlers = [name for name in first if facts[name].keys & pressed]
        showing = [name for name in handlers if any(block.waits for block in outline.reach(name))]
        within = {block for name in showing for block in outline.all_within(name)} - self._core
        if trial.forced or any(outline.says(name) or outline.starts_again(name) for name in within):
            return set()
        drawing = {facts[name].function for name in within if facts[name].waits}
        return {name for name in within if facts[name].function in drawing}

    def _learn_flags(self) -> None:
        """Find variables such as `game_over` that are true only while play has halted, and watch them."""
        for flag in filter(is_end_flag, self._flags):
            column = self._trials.watched.index(flag)

            def sign(trial: Trial, column: int = column) -> np.ndarray:
                return np.nan_to_num(trial.table[:, column]) != 0

            is_set_at_first = any(sign(trial)[:2].any() for trial in self._stopped)
            is_of_game = words.OVER(flag) or words.WIN_NAME(flag) or words.OWN_SIDE(flag) or "." not in flag
            is_known = is_of_game or any(sign(trial).any() for trial in self._stopped)
            is_candidate = flag not in self.flags and not is_set_at_first and is_known
            if is_candidate and self._stands(flag, sign, trusted=is_of_game):
                self.flags.append(flag)
                self._accept(sign)

    def _learn_showing_blocks(self) -> None:
        """Find the code that runs only while play has halted, such as that which draws "Game over"."""
        played, outline = list(self._stopped), self._outline
        ran = {name for trial in played for name in trial.frames_of}
        for name in sorted(ran - self._core - set(self.stopping)):
            block = outline.facts[name]
            if not block.holds or block.handles_input or block.ends_loop or not (says := outline.says(name)):
                continue
            sign = partial(_running, blocks=[name])
            is_new = self._uncovered(self._lasting_spans(sign, played)) and not any(
                sign(trial)[:2].any() for trial in played
            )
            if is_new and self._stands(name, sign, trusted="over" in says):
                self.stopping.append(name)
                self._accept(sign)

    def _learn_missing_blocks(self) -> None:
        """Find groups of gameplay code that stop running whenever the controls stop working.

        From then on, a frame in which such a group does not run counts as a halt.
        """
        played, groups = list(self._stopped), defaultdict(list)
        for name in sorted(self._core):
            if spans := self._lasting_spans(partial(_not_running, blocks=[name]), played):
                starts = tuple((id(span.trial), span.trial.times[span.first] // 0.25) for span in spans)
                groups[starts].append(name)
        size_of, rules = self._trials.size_of, self._trials.rules
        for blocks in sorted(groups.values(), key=size_of, reverse=True):
            marked = self._outline.outermost(blocks)[:_MOST_MARKED]

            def sign(trial: Trial, marked: list[str] = marked) -> np.ndarray:
                return ~_running(trial, [*marked, *self._other_play])

            is_small = size_of(blocks) < _LARGE_SHARE * size_of(self._core)
            if is_small and rules.uses_mouse and set(rules.actions).isdisjoint(MOVING_KEYS):
                return  # in such a game, most clicks do nothing even during play
            if self._uncovered(self._lasting_spans(sign, played), is_small) and self._stands(marked[0], sign):
                self.groups.append(marked)
                self._accept(sign)

    def _lasting_spans(self, sign: Sign, played: list[Trial]) -> list[Span]:
        """Return the stretches of frames in which `sign` is true for at least 0.7 seconds.

        In a game with a forced branch, stretches that end before the forcing are left out.
        """
        spans = (span for trial in played for span in spans_where(trial, sign(trial)))
        return [
            span
            for span in spans
            if span.seconds >= _LEAST_SECONDS and span.after > min(span.trial.forced, default=0)
        ]

    def _uncovered(self, spans: list[Span], is_small: bool = False) -> list[Span]:
        """Return the spans that begin before any known halt in play, earliest first."""

        def is_covered(span: Span) -> bool:
            until = span.trial.later(span.first, _BEFORE_SECONDS) if is_small else span.first + 3
            return bool(self._stopped[span.trial][: until + 1].any())

        return sorted((span for span in spans if not is_covered(span)), key=lambda span: span.first)

    @cached_property
    def _can_tell(self) -> bool:
        """Whether the controls visibly work as play begins. If not, testing them later proves nothing."""
        return self._response(Span(next(iter(self._stopped)), 0, 1), _always).responds

    def _stands(self, name: str, sign: Sign, trusted: bool = False) -> bool:
        """Return whether `sign` really indicates a halt: while it is true, the controls do nothing.

        A `trusted` sign is rejected only if the controls work and it does not last. `name` is the flag or
        block of code that the sign watches.
        """
        if name in self._rejected or not (trusted or self._can_tell):
            return False
        spans = self._uncovered(self._lasting_spans(sign, list(self._stopped)))
        passing = [span for span in spans if span.after < len(span.trial.frames) and not span.trial.forced]
        lasting = [span for span in spans if span not in passing]
        for span in [*passing[:1], *([] if trusted else lasting[:1])]:
            if self._tests >= _MOST_TESTS * max(self._trials.thrift, 0.5):
                return False
            self._tests += 1
            responds, lasts = self._response(span, sign)
            if (responds and not (trusted and lasts)) or not (lasts or trusted):
                self._rejected.add(name)
                return False
        return True

    def _response(self, span: Span, sign: Sign, keys_only: bool = False) -> Response:
        return response_in(self._trials, self._outline, span, sign, keys_only)

    def is_killed_by(self, probe: Probe) -> bool:
        """Return whether forcing a branch disabled the controls, which work in the same game unforced."""
        unforced = replace(
            probe.trial, forced={at: each for at, each in probe.trial.forced.items() if at < probe.at}
        )
        return (
            self.is_dead_at_end(probe.trial)
            and self._response(Span(unforced, max(probe.at - 2, 0), probe.at), _always).responds
        )

    def is_dead_at_end(self, trial: Trial) -> bool:
        """Return whether the controls do nothing near the end of a trial."""
        span = Span(trial, max(len(trial.frames) - 3, 1), len(trial.frames))
        return not self._response(span, _always).responds

    def _throughout_play(self, title_blocks: frozenset[str]) -> list[str]:
        """Return code blocks whose running shows that play is going on: they ran in every frame of play.

        Blocks that also run on the title screen, or while most of the game is halted, are left out if
        possible.
        """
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
        """Return the `Ending` rules by which an episode detects that gameplay has halted."""
        groups = [group for group in (self._throughout_play(title_blocks), *self.groups) if group]
        return Ending(
            playing=tuple((*group, *sorted(self._other_play)) for group in groups),
            stopping=tuple(self.stopping),
            flags=tuple(self.flags),
            usual_texts=tuple(sorted(self.usual_texts)),
            longest_still=self._longest_still(),
        )

    def _longest_still(self) -> float | None:
        """Return the seconds without movement after which the game counts as frozen, and so over.

        Returns None if the game never froze, or if it also stands still for long during normal play.
        """
        has_frozen, longest = False, 0.0
        for trial in self._stopped:
            count = self.first_stop(trial)
            for span in spans_where(
                trial, np.array([bool(frame.is_still) for frame in trial.frames[:count]])
            ):
                is_pressed = any(held.held for held in trial.inputs[span.first :])
                is_final = span.after == len(trial.frames) and span.first > 2
                if is_final and is_pressed and span.seconds > STILL_SECONDS - 0.2:
                    has_frozen = True
                elif span.after < len(trial.frames) or span.first <= 2:
                    longest = max(longest, span.seconds)
        return round(1 + 2 * longest, 2) if has_frozen and longest < _LONGEST_PAUSE_SECONDS else None


def _opening_blocks(trial: Trial) -> frozenset[str]:
    return steady_blocks(trial.opening[1:-3]) if len(trial.opening) > 4 else frozenset()


def _always(trial: Trial) -> np.ndarray:
    return np.ones(len(trial.frames), bool)


def _has_exited(trial: Trial) -> np.ndarray:
    return np.array([frame.is_finished for frame in trial.frames], bool)


def _where(trial: Trial, part: Callable[[Frame], _Part], test: Callable[[_Part], bool]) -> np.ndarray:
    """Return `test(part(frame))` for each frame, calling `test` only once for each distinct value."""
    parts = list(map(part, trial.frames))
    results = {each: test(each) for each in set(parts)}
    return np.array([results[each] for each in parts], bool)


def _not_running(trial: Trial, blocks: list[str]) -> np.ndarray:
    return ~_running(trial, blocks)


def _running(trial: Trial, blocks: list[str]) -> np.ndarray:
    """Return for each frame of a trial whether any of the blocks ran."""
    running = np.zeros(len(trial.frames), bool)
    for block in blocks:
        running[trial.frames_of.get(block, [])] = True
    return running
