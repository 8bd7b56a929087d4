"""One game of a script: from past its title screen to its end."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from balance.isolation.stand_ins import Input
from balance.kinds.pygame import keys
from balance.kinds.pygame.host.run import Run
from balance.kinds.pygame.rules import PROMPT, SECONDS, Rules, verdicts, wording
from balance.kinds.pygame.spec import Script
from balance.kinds.pygame.variables import Variables

_LONGEST_STOP_MS = 12_000  # of the game's time; play that has not come back by then is over
_UNAIDED_MS = 3_500  # before keys are pressed to end a stop
_LONGEST_START_MS = 30_000
_SKIPPED_FRAMES = 2  # a stop that is shorter than this is no stop
NO_INPUT = Input()


class NotStarted(RuntimeError):
    """The presses that should begin a game did not."""


def presses(run: Run, steps: tuple[str, ...]) -> Iterator[Input]:
    """The input for each frame of steps such as `space` and `wait 2`. Each is held until it has been read."""
    for step in steps:
        if (seconds := keys.seconds_to_wait(step)) is not None:
            until = run.input.now + 1000 * seconds
            while run.input.now < until:
                yield NO_INPUT
            continue
        action = keys.action(step)
        hover = [Input(position=action.position)] if action.position else []
        for held in (*hover, Input(action.held), NO_INPUT):
            until = run.input.now + _LONGEST_STOP_MS
            yield held
            while not run.input.has_read_input and run.input.now < until:
                yield held


def begin(run: Run, rules: Rules, is_playing: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Play a new run's first frame and the presses that start a game, yielding after each frame."""
    run.frame(NO_INPUT)
    yield
    for number, step in enumerate(rules.start, 1):
        for held in presses(run, (step,)):
            if run.is_finished or (number == len(rules.start) and is_playing()):
                return
            run.frame(held)
            yield


def is_same_picture(first: tuple[list[Any], list[Any]], second: tuple[list[Any], list[Any]]) -> bool:
    """Whether two frames, each as its drawn things and its texts, have everything in the same place."""
    if len(first[0]) != len(second[0]) or first[1] != second[1]:
        return False
    for (_, _, source, *box), (_, _, other_source, *other_box) in zip(first[0], second[0], strict=True):
        if box != other_box or (type(source) is tuple and source != other_source):  # a tuple is a colour
            return False
    return True


class Session:
    """Call `start`, then `frame` until `is_over`, within `with session.run:`."""

    def __init__(
        self, script: Script, rules: Rules, values: Mapping[str, Any], seed: int, draws: bool
    ) -> None:
        """`values` are by their places in the source."""
        hooks = rules.hooks(frozenset(values))
        self.run = Run(script, rules.folder, seed, hooks, values, draws or rules.draws)
        self.variables, self._rules, self._ending = Variables(self.run), rules, rules.ending
        self.is_over = self.has_won = False
        self.score = self.seconds = 0.0
        self.on_stop: Callable[[], None] = lambda: None  # called at the first frame that is not play
        self._flags: list[str] = []
        self._usual_texts = set(rules.ending.usual_texts)
        self._texts_of_play: list[Any] = []  # the last that gave no verdict
        self._waiting_since = math.inf
        self._playing, self._setups = frozenset(rules.ending.playing), frozenset(rules.ending.setups)
        self._last_blocks = frozenset(rules.ending.last_blocks)

    def start(self) -> None:
        """Get past the title screen."""
        run, rules = self.run, self._rules
        for _ in begin(run, rules, lambda: rules.title_blocks_differ and self._runs_play()):
            pass
        again = itertools.chain.from_iterable(
            presses(run, ("wait 4", *rules.start[-1:])) for _ in itertools.count()
        )
        while not (self._runs_play() or run.is_finished) and run.input.now < _LONGEST_START_MS:
            run.frame(next(again))
        if run.is_finished or not self._runs_play():
            raise NotStarted(
                f"the game ended, or never began, before its first frame {run.exit_message}".strip()
            )
        run.stops_at_restart, self._started_at = True, run.input.now
        read = self.variables.value
        self._usual_texts |= {*(wording(text[0]) for text in run.texts), *verdicts(run.texts)}
        self._flags = [flag for flag in self._ending.flags if not read(flag)]
        self._first_lives = [read(name) for name in self._ending.lives]
        self._first_levels = [read(name) for name in self._ending.levels]
        self.score = self._first_score = self._read_score() or 0.0
        self._last_change = 0.0, self.score

    def frame(self, held: Input) -> None:
        """Play a frame. If play stops, go on without the player until it is clear whether for good."""
        run = self.run
        before = run.drawn, run.texts
        run.frame(held)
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
        self.seconds = (run.input.now - self._started_at) / 1000
        if self._ending.longest_still is not None and self._rules.over is None:
            self._notice_freezing(before)

    def _is_set_back(self, score: float | None) -> bool:
        return score is not None and score < self.score and score <= self._first_score

    def _notice_freezing(self, before: tuple[list[Any], list[Any]]) -> None:
        if not is_same_picture(before, (self.run.drawn, self.run.texts)):
            self._last_change = self.seconds, self.score
        elif self.seconds - self._last_change[0] > (self._ending.longest_still or 0):
            self.is_over, (self.seconds, self.score) = True, self._last_change

    def _runs_play(self) -> bool:
        return not self._playing or not self._playing.isdisjoint(self.run.hits)

    def _has_ended(self) -> bool:
        """Whether the last frame shows for certain that this game is over."""
        run, last_texts = self.run, self._ending.last_texts
        if run.is_finished or not self._last_blocks.isdisjoint(run.hits):
            return True
        if last_texts and any(wording(text[0]) in last_texts for text in run.texts):
            return True
        return not self._setups.isdisjoint(run.hits) and not self._has_progressed()

    def _follow_spec(self) -> None:
        run = self.run
        self._waiting_since = min(self._waiting_since, run.input.now) if run.input.is_waiting else math.inf
        is_stuck = run.input.now - self._waiting_since > _LONGEST_STOP_MS and self._rules.over != "False"
        self.is_over = run.is_finished or is_stuck or bool(self.variables.value(str(self._rules.over)))
        if self.is_over:
            self.on_stop()
            self._keep_last_score()
        elif (score := self._read_score()) is not None:
            self.score = score

    def _read_score(self) -> float | None:
        if self._rules.score == SECONDS:
            return round((self.run.input.now - self._started_at) / 1000, 6)
        score = self.variables.value(self._rules.score)
        return None if score is None else float(score)

    def _keep_last_score(self) -> None:
        """The last moment's points count, but not a score that has already been set back."""
        score = None if self._rules.score == SECONDS else self._read_score()
        may_be_a_penalty = score != self._first_score and not self._ending.score_only_rises
        if score is not None and (score > self.score or may_be_a_penalty):
            self.score = score

    def _is_playing(self) -> bool:
        texts = self.run.texts
        if not self._runs_play() or (texts != self._texts_of_play and verdicts(texts, self._usual_texts)):
            return False
        self._texts_of_play = texts
        return not (self._flags and any(map(self.variables.value, self._flags)))

    def lives_lost(self) -> float:
        """Return by how much the counts of lives have fallen."""
        return _fall(self._first_lives, [self.variables.value(name) for name in self._ending.lives])

    def _has_progressed(self) -> bool:
        """Whether something shows that this is still the same game."""
        levels = [self.variables.value(name) for name in self._ending.levels]
        has_scored = self._rules.score != SECONDS and (self._read_score() or 0) > self._first_score
        return has_scored or self.lives_lost() > 0 or _fall(levels, self._first_levels) > 0

    def _resumes(self) -> bool:
        """Whether the same game goes on, as after a lost life or a finished level."""
        run, ending = self.run, self._ending
        stopped_at, was_pressed = run.input.now, False
        notices_new_games = bool(ending.restarts or ending.setups)
        could_tell = notices_new_games or bool(ending.lives or ending.levels) or self._has_progressed()
        pressing = itertools.chain.from_iterable(
            presses(run, (step, "wait 0.2")) for step in itertools.cycle(ending.resume or ("wait 1",))
        )
        for frames in itertools.count():
            said, waited = verdicts(run.texts, self._usual_texts).values(), run.input.now - stopped_at
            self.has_won = self.has_won or "won" in said
            if "over" in said or waited > _LONGEST_STOP_MS or (frames == _SKIPPED_FRAMES and not could_tell):
                break
            was_pressed = was_pressed or self._asks_for_press() or waited > _UNAIDED_MS
            run.frame(next(pressing) if was_pressed else NO_INPUT)
            if self._has_ended():
                break
            if self._is_playing():
                is_unaided = not was_pressed and (notices_new_games or frames < _SKIPPED_FRAMES)
                return self._take_up_play(is_unaided)
        return False

    def _asks_for_press(self) -> bool:
        unusual = (text for text, *_ in self.run.texts if wording(text) not in self._usual_texts)
        return self.run.input.is_waiting or any(map(PROMPT.search, unusual))

    def _take_up_play(self, is_unaided: bool) -> bool:
        """Play has come back after a stop. Returns whether it is the same game, and if so reads its score."""
        score = self._read_score()
        if self._is_set_back(score) or not (is_unaided or self._has_progressed()):
            return False
        self.score, self.has_won = self.score if score is None else score, False
        return True


def _fall(before: list[Any], after: list[Any]) -> float:
    return sum(max(old - new, 0) for old, new in zip(before, after, strict=True) if None not in (old, new))
