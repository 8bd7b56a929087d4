"""Playing one episode of a game from its title screen to game over, and tracking its score."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from balance.hosts import keys
from balance.hosts.expressions import value
from balance.hosts.frame import NO_INPUT, Input, Text
from balance.hosts.protocol import Run
from balance.understanding.rules import PROMPT, SECONDS, Rules, outcomes, without_numbers

_LONGEST_STOP_MS = 12_000  # of the game's time; play that has not come back by then is over
_UNAIDED_MS = 3_500  # before keys are pressed to end a stop
_LONGEST_START_MS = 30_000
_SKIPPED_FRAMES = 2  # a stop that is shorter than this is no stop


class NotStarted(RuntimeError):
    """The keys and clicks that should have got past the title screen did not start the game."""


def presses(run: Run, steps: tuple[str, ...]) -> Iterator[Input]:
    """Yield each frame's input for steps like `space` and `wait 2`. Keys are held until they are read."""
    for step in steps:
        if (seconds := keys.seconds_to_wait(step)) is not None:
            until = run.frame.now + 1000 * seconds
            while run.frame.now < until:
                yield NO_INPUT
            continue
        action = keys.action(step)
        hover = [Input(position=action.position)] if action.position else []
        for held in (*hover, Input(action.held), NO_INPUT):
            until = run.frame.now + _LONGEST_STOP_MS
            yield held
            while not run.frame.has_read_input and run.frame.now < until:
                yield held


def begin(run: Run, rules: Rules, is_playing: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Play a game's first frame, then the keys that get past its title screen, yielding after each frame."""
    run.step(NO_INPUT)
    yield
    for number, step in enumerate(rules.start, 1):
        for held in presses(run, (step,)):
            if run.frame.is_finished or (number == len(rules.start) and is_playing()):
                return
            run.step(held)
            yield


class Session:
    """Keeps one game's score and notices its end. Call `start`, then `step` until `is_over`."""

    def __init__(self, run: Run, rules: Rules) -> None:
        self.run, self._rules, self._ending = run, rules, rules.ending
        self.is_over = self.has_won = False
        self.score = self.seconds = 0.0
        self.on_stop: Callable[[], None] = lambda: None  # called at the first frame that is not play
        self._flags: list[str] = []
        self._usual_texts = set(rules.ending.usual_texts)
        self._texts_of_play: Sequence[Text] = ()  # the last that announced no outcome
        self._waiting_since = math.inf
        self._playing, self._setups = frozenset(rules.ending.playing), frozenset(rules.ending.setups)
        self._last_blocks = frozenset(rules.ending.last_blocks)

    def _read(self, expression: str) -> Any:
        return value(expression, self.run.frame)

    def start(self) -> None:
        """Get past the title screen."""
        run, rules = self.run, self._rules
        for _ in begin(run, rules, lambda: rules.title_blocks_differ and self._runs_play()):
            pass
        again = itertools.chain.from_iterable(
            presses(run, ("wait 4", *rules.start[-1:])) for _ in itertools.count()
        )
        while not (self._runs_play() or run.frame.is_finished) and run.frame.now < _LONGEST_START_MS:
            run.step(next(again))
        if run.frame.is_finished or not self._runs_play():
            message = f"the game ended, or never began, before its first frame {run.exit_message}"
            raise NotStarted(message.strip())
        run.is_in_play, self._started_at = True, run.frame.now
        self._usual_texts |= {*map(without_numbers, run.frame.strings), *outcomes(run.frame.texts)}
        self._flags = [flag for flag in self._ending.flags if not self._read(flag)]
        self._first_lives = [self._read(name) for name in self._ending.lives]
        self._first_levels = [self._read(name) for name in self._ending.levels]
        self.score = self._first_score = self._read_score() or 0.0
        self._last_change = 0.0, self.score

    def step(self, held: Input) -> None:
        """Play a frame. If gameplay halts, as after a death, run on until it resumes or the game is over."""
        run = self.run
        run.step(held)
        if self._rules.over is not None:
            self._follow_spec()
        elif (has_ended := self._has_ended()) or not self._is_playing():
            self.on_stop()
            self._keep_last_score()
            self.is_over = has_ended or not self._resumes()
        elif (score := self._read_score()) is not None:
            self.is_over = self._ending.score_only_rises and self._is_set_back(score)
            self.score = self.score if self.is_over else score
        if self.is_over:
            return
        self.seconds = (run.frame.now - self._started_at) / 1000
        if self._ending.longest_still is not None and self._rules.over is None:
            self._notice_freezing()

    def _is_set_back(self, score: float | None) -> bool:
        return score is not None and score < self.score and score <= self._first_score

    def _notice_freezing(self) -> None:
        if not self.run.frame.is_still:
            self._last_change = self.seconds, self.score
        elif self.seconds - self._last_change[0] > (self._ending.longest_still or 0):
            self.is_over, (self.seconds, self.score) = True, self._last_change

    def _runs_play(self) -> bool:
        return not self._playing or not self._playing.isdisjoint(self.run.frame.blocks)

    def _has_ended(self) -> bool:
        """Whether the last frame shows for certain that this game is over."""
        run, last_texts = self.run, self._ending.last_texts
        if run.frame.is_finished or not self._last_blocks.isdisjoint(run.frame.blocks):
            return True
        if last_texts and any(without_numbers(text[0]) in last_texts for text in run.frame.texts):
            return True
        return not self._setups.isdisjoint(run.frame.blocks) and not self._has_progressed()

    def _follow_spec(self) -> None:
        run = self.run
        self._waiting_since = min(self._waiting_since, run.frame.now) if run.frame.is_waiting else math.inf
        is_stuck = run.frame.now - self._waiting_since > _LONGEST_STOP_MS and self._rules.over != "False"
        self.is_over = run.frame.is_finished or is_stuck or bool(self._read(str(self._rules.over)))
        if self.is_over:
            self.on_stop()
            self._keep_last_score()
        elif (score := self._read_score()) is not None:
            self.score = score

    def _read_score(self) -> float | None:
        if self._rules.score == SECONDS:
            return round((self.run.frame.now - self._started_at) / 1000, 6)
        score = self._read(self._rules.score)
        return None if score is None else float(score)

    def _keep_last_score(self) -> None:
        """Read the score at the game's end, unless the game has already reset it."""
        score = None if self._rules.score == SECONDS else self._read_score()
        may_be_a_penalty = score != self._first_score and not self._ending.score_only_rises
        if score is not None and (score > self.score or may_be_a_penalty):
            self.score = score

    def _is_playing(self) -> bool:
        texts = self.run.frame.texts
        if not self._runs_play() or (texts != self._texts_of_play and outcomes(texts, self._usual_texts)):
            return False
        self._texts_of_play = texts
        return not (self._flags and any(map(self._read, self._flags)))

    def lives_lost(self) -> float:
        """Return how many lives have been lost since the start."""
        return _fall(self._first_lives, [self._read(name) for name in self._ending.lives])

    def _has_progressed(self) -> bool:
        """Return whether the score, lives or level have moved on, which shows the game has not restarted."""
        levels = [self._read(name) for name in self._ending.levels]
        has_scored = self._rules.score != SECONDS and (self._read_score() or 0) > self._first_score
        return has_scored or self.lives_lost() > 0 or _fall(levels, self._first_levels) > 0

    def _resumes(self) -> bool:
        """Run on through a halt in gameplay; return whether the same game resumes, as after a lost life."""
        run, ending = self.run, self._ending
        stopped_at, was_pressed = run.frame.now, False
        notices_new_games = bool(ending.restarts or ending.setups)
        could_tell = notices_new_games or bool(ending.lives or ending.levels) or self._has_progressed()
        pressing = itertools.chain.from_iterable(
            presses(run, (step, "wait 0.2")) for step in itertools.cycle(ending.resume or ("wait 1",))
        )
        for frames in itertools.count():
            said, waited = outcomes(run.frame.texts, self._usual_texts).values(), run.frame.now - stopped_at
            self.has_won = self.has_won or "won" in said
            if "over" in said or waited > _LONGEST_STOP_MS or (frames == _SKIPPED_FRAMES and not could_tell):
                break
            was_pressed = was_pressed or self._asks_for_press() or waited > _UNAIDED_MS
            run.step(next(pressing) if was_pressed else NO_INPUT)
            if self._has_ended():
                break
            if self._is_playing():
                is_unaided = not was_pressed and (notices_new_games or frames < _SKIPPED_FRAMES)
                return self._take_up_play(is_unaided)
        return False

    def _asks_for_press(self) -> bool:
        unusual = (text for text in self.run.frame.strings if without_numbers(text) not in self._usual_texts)
        return self.run.frame.is_waiting or any(map(PROMPT.search, unusual))

    def _take_up_play(self, is_unaided: bool) -> bool:
        """After a halt in gameplay, return whether the same game resumed, and if so update the score."""
        score = self._read_score()
        if self._is_set_back(score) or not (is_unaided or self._has_progressed()):
            return False
        self.score, self.has_won = self.score if score is None else score, False
        return True


def _fall(before: list[Any], after: list[Any]) -> float:
    return sum(max(old - new, 0) for old, new in zip(before, after, strict=True) if None not in (old, new))
