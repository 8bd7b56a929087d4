"""Playing one episode of a game from its title screen to its end, and following its score and stage."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from balance import usercode
from balance.errors import InputError
from balance.hosts import expressions, keys
from balance.hosts.frame import NO_INPUT, Input, Text
from balance.hosts.protocol import Run
from balance.understanding import menus, words
from balance.understanding.rules import SECONDS, WON, Rules

_LONGEST_STOP_MS = 12_000  # of the game's time; play that has not come back by then is over
_UNAIDED_MS = 3_500  # before keys are pressed to end a stop
_LONGEST_START_MS = 30_000
_SKIPPED_FRAMES = 2  # a stop that is shorter than this is no stop
_RECENT_MS = 4_000  # a lost life or a new stage explains a stop that begins within this time
_JUST_NOW_MS = 500
_MOST_CHOICES = 6
RESET_SHARE = 0.1  # a score that falls to this share of what was gained has been reset


class NotStarted(RuntimeError):
    """The keys and clicks that should have got past the title screen did not start the game."""


def presses(run: Run, steps: Sequence[str]) -> Iterator[Input]:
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


def begin(run: Run, rules: Rules, is_playing: Callable[[], bool] = lambda: False) -> Iterator[Input]:
    """Yield the input for each frame, from a game's launch until it is past its title screen."""
    yield NO_INPUT
    for number, step in enumerate(rules.start, 1):
        for frames, held in enumerate(presses(run, (step,))):
            if run.frame.is_finished or (frames and number == len(rules.start) and is_playing()):
                return
            yield held


@lru_cache(maxsize=100)
def _resolved(expression: str | None, blocks: tuple[tuple[str, tuple[str, ...]], ...]) -> str:
    return expressions.with_blocks(expression, dict(blocks)) if expression else ""


class Session:
    """Keeps one game's score and notices its end. Call `start`, then `step` until `is_over`."""

    def __init__(self, run: Run, rules: Rules) -> None:
        self.run, self._rules, self._ending = run, rules, rules.ending
        self.is_over = self.has_won = False
        self.score = self.seconds = self.stage = 0.0
        self.setbacks = 0  # how often lives or health have fallen
        self.on_stop: Callable[[], None] = lambda: None  # called at the first frame that is not play
        blocks = tuple(rules.named_blocks.items())
        self._over, self._won = _resolved(rules.over, blocks), _resolved(rules.won, blocks)
        self._groups = list(map(frozenset, rules.ending.playing))
        self._resets, self._stopping = frozenset(rules.ending.resets), frozenset(rules.ending.stopping)
        self._usual_texts = set(rules.ending.usual_texts)
        self._texts_of_play: Sequence[Text] = ()  # the last that announced no outcome
        self._marks = self._resets.union(rules.ending.final)
        self._waiting_since = self._choosing_since = math.inf
        self._advanced_at = self._scored_at = self._resumed_at = -math.inf  # the latest of each, in ms
        self._fell_at: dict[str, float] = {}  # for each count of lives
        self._rose_at: dict[str, float] = {}

    def _read(self, expression: str) -> Any:
        return expressions.value(expression, self.run.frame)

    def _read_number(self, expression: str) -> float | None:
        number = self._read(expression)
        return None if number is None else float(number)

    def start(self) -> None:
        """Get past the title screen."""
        run, rules = self.run, self._rules
        for held in begin(run, rules, lambda: rules.title_blocks_differ and self._runs_play()):
            run.step(held)
        again = itertools.chain.from_iterable(
            presses(run, ("wait 4", *rules.start[-1:])) for _ in itertools.count()
        )
        until = run.frame.now + _LONGEST_START_MS
        while not (self._runs_play() or run.frame.is_finished) and run.frame.now < until:
            run.step(next(again))
        if run.frame.is_finished or not self._runs_play():
            message = f"the game ended, or never began, before its first frame {run.exit_message}"
            raise NotStarted(message.strip())
        self.take_over()

    def take_over(self) -> None:
        """Start tracking the score, level and lives of a game that has just got past its title screen."""
        run, rules = self.run, self._rules
        self._started_at, self._frames_to_settle = run.frame.now, _SKIPPED_FRAMES
        self._usual_texts |= {
            *map(words.without_numbers, run.frame.strings),
            *words.outcomes(run.frame.texts),
        }
        self._flags = [flag for flag in self._ending.flags if not self._read(flag)]
        self._lives = {name: self._read_number(name) for name in self._ending.lives}
        self.stage = self._first_stage = (rules.stage and self._read_number(rules.stage)) or 0.0
        self._latest_stage = self.stage
        self.score = self._first_score = self._read_score() or 0.0
        self._last_change = 0.0, self.score

    def step(self, held: Input) -> None:
        """Play a frame. If gameplay halts, as after a death, run on until it resumes or the game is over."""
        run = self.run
        self.advance(self._rules.allowed(held, run.frame.pointer) if self._rules.keep_out else held)
        if not run.is_in_play and not run.frame.is_finished:  # the game may still be setting itself up
            self._frames_to_settle -= 1
            run.is_in_play = not self._frames_to_settle
            self._keep(self._read_score())
        elif self._over:
            self._follow_spec()
        elif self._is_choosing():
            self._keep(self._read_score())
        elif run.frame.is_finished or not (self._marks.isdisjoint(run.frame.blocks) and self._is_playing()):
            self.on_stop()
            self._keep_last_score()
            self.is_over = not self._resumes(held)
        else:
            score = self._read_score()
            if self._ending.score_only_rises and self._is_set_back(score):
                self.is_over = not self._shows_progress(run.frame.now)
            self._keep(None if self.is_over else score)
        if self.is_over:
            self._keep(float(self.has_won) if self._rules.score == WON else None)
            return
        self.seconds = (run.frame.now - self._started_at) / 1000
        if self._ending.longest_still is not None:
            self._notice_freezing()

    def _is_choosing(self) -> bool:
        """Return whether the game is showing a choice, as of upgrades, and the player's time is not up."""
        frame = self.run.frame
        if not self._ending.choosing or frame.blocks.isdisjoint(self._ending.choosing):
            self._choosing_since = math.inf
            return False
        self._choosing_since = min(self._choosing_since, frame.now)
        return frame.now - self._choosing_since < _UNAIDED_MS

    def advance(self, held: Input) -> None:
        """Play exactly one frame, even if gameplay is halted, and note any lost life or new level."""
        now = self.run.step(held).now
        for name, before in self._lives.items():
            if (lives := self._read_number(name)) is not None and lives != before:
                has_fallen = before is not None and lives < before
                self._lives[name] = lives
                (self._fell_at if has_fallen else self._rose_at)[name] = now
                self.setbacks += has_fallen
        if self._rules.stage and (stage := self._read_number(self._rules.stage)) is not None:
            self._advanced_at = now if stage > self._latest_stage else self._advanced_at
            self._latest_stage = stage
            if not self.has_won:  # some games count on behind their last screen
                self.stage = max(self.stage, stage)

    def _keep(self, score: float | None) -> None:
        if score is not None:
            self._scored_at = self.run.frame.now if score > self.score else self._scored_at
            self.score = score

    def _is_set_back(self, score: float | None) -> bool:
        """Return whether a new score is a fall to about where the score started."""
        if score is None:
            return False
        gained = self.score - self._first_score
        return score - self._first_score <= RESET_SHARE * gained and score < self.score

    def _notice_freezing(self) -> None:
        if not self.run.frame.is_still:
            self._last_change = self.seconds, self.score
        elif self.seconds - self._last_change[0] > (self._ending.longest_still or 0):
            self.is_over, (self.seconds, self.score) = True, self._last_change

    def _runs_play(self) -> bool:
        return not any(map(self.run.frame.blocks.isdisjoint, self._groups))

    def _is_reset(self) -> bool:
        return not self._resets.isdisjoint(self.run.frame.blocks)

    def _is_playing(self) -> bool:
        frame = self.run.frame
        if not (self._runs_play() and self._stopping.isdisjoint(frame.blocks)):
            return False
        if frame.texts != self._texts_of_play and words.outcomes(frame.texts, self._usual_texts):
            return False
        self._texts_of_play = frame.texts
        return not (any(map(self._read, self._flags)) or (self._won and self._read(self._won)))

    def _follow_spec(self) -> None:
        """Decide whether the game is over by the user's own `over` condition, not by the guessed ending."""
        run = self.run
        self._waiting_since = min(self._waiting_since, run.frame.now) if run.frame.is_waiting else math.inf
        is_stuck = run.frame.now - self._waiting_since > _LONGEST_STOP_MS and self._over != "False"
        self.has_won = bool(self._won and self._read(self._won))
        self.is_over = run.frame.is_finished or is_stuck or self.has_won or bool(self._read(self._over))
        if self.is_over:
            self.on_stop()
            self._keep_last_score()
        else:
            self._keep(self._read_score())

    def _read_score(self) -> float | None:
        if self._rules.score == SECONDS:
            return round((self.run.frame.now - self._started_at) / 1000, 6)
        return 0.0 if self._rules.score == WON else self._read_number(self._rules.score)

    def _keep_last_score(self) -> None:
        """Read the score at the game's end, unless the game has already reset it."""
        score = None if self._rules.score == SECONDS else self._read_score()
        may_be_a_penalty = score != self._first_score and not self._ending.score_only_rises
        if score is not None and (score > self.score or may_be_a_penalty):
            self._keep(score)

    def _has_advanced(self, stopped_at: float) -> bool:
        return self._advanced_at >= stopped_at - _RECENT_MS and self._latest_stage > self._first_stage

    def _shows_progress(self, stopped_at: float) -> bool:
        """Return whether the halt at time `stopped_at` is explained by a new level or by one lost life.

        A life that was then given back does not count, since that suggests a new game.
        """
        fallen = (name for name, at in self._fell_at.items() if at >= stopped_at - _RECENT_MS)
        is_spared = any(
            self._rose_at.get(name, -math.inf) < min(stopped_at - _JUST_NOW_MS, self._fell_at[name])
            for name in fallen
        )
        return is_spared or self._has_advanced(stopped_at)

    def _has_kept_lives(self, stopped_at: float) -> bool:
        """Return whether the player has spare lives, whose count did not change near time `stopped_at`."""
        changed_at = max((*self._fell_at.values(), *self._rose_at.values()), default=-math.inf)
        has_spare = any((lives or 0) > 1 for lives in self._lives.values())
        return has_spare and changed_at < stopped_at - _RECENT_MS

    def _resumes(self, held: Input) -> bool:
        """Run on through a halt in gameplay; return whether the same game resumes, as after a lost life."""
        run, stopped_at = self.run, self.run.frame.now
        said: set[str] = set()
        was_pressed = is_a_pause = self._choosing_since < math.inf
        was_reset = is_marked = False
        pressing = self._resuming_presses(stopped_at)
        for frames in itertools.count():
            said.update(words.outcomes(run.frame.texts, self._usual_texts).values())
            self.has_won = self.has_won or self._is_won(said)
            is_resetting, waited = self._is_reset(), run.frame.now - stopped_at
            was_reset |= is_resetting
            is_marked |= not run.frame.blocks.isdisjoint(self._ending.final)
            if frames and not (is_resetting or is_marked or run.frame.is_finished) and self._is_playing():
                is_brief = frames < _SKIPPED_FRAMES or waited < _JUST_NOW_MS
                would_show = bool(self._resets) or self._has_kept_lives(stopped_at)  # if it were a new game
                is_unaided = is_a_pause or (not was_pressed and (would_show or is_brief))
                return self._take_up_play(stopped_at, is_unaided, was_reset, said)
            is_loading = self._has_advanced(stopped_at) and not words.outcomes(
                run.frame.texts, self._usual_texts
            )
            longest = _LONGEST_START_MS if is_loading else _LONGEST_STOP_MS
            if run.frame.is_finished or waited > longest or self._is_final(said, frames, is_marked):
                break
            is_a_pause = is_a_pause or any(map(words.PAUSED, self._unusual_texts()))
            was_pressed = was_pressed or waited > (_JUST_NOW_MS if self._asks_for_press() else _UNAIDED_MS)
            try:
                # Letting go in a frame that is only drawn apart would turn one press into two.
                idle = Input(held.held - keys.BUTTONS) if frames < _SKIPPED_FRAMES else NO_INPUT
                self.advance(next(pressing) if was_pressed else idle)
            except usercode.FAILURES as error:
                # Starting again often fails where no one has tried it, but the game was over by then.
                if isinstance(error, InputError) or not was_pressed or self._shows_progress(stopped_at):
                    raise
                break
        return False

    def _is_won(self, said: set[str]) -> bool:
        return self._won != "False" and ("won" in said or bool(self._won and self._read(self._won)))

    def _is_final(self, said: set[str], frames: int, is_marked: bool) -> bool:
        """Return whether a halt in gameplay, `frames` long so far, is surely the end of the game.

        `said` has the outcomes announced on screen, and `is_marked` says that game-ending code ran. A game
        that can be won gets two frames' grace, since a win may be drawn just after "game over".
        """
        if self.has_won:
            return is_marked or not self._rules.stage
        if self._won and frames < _SKIPPED_FRAMES:
            return False
        return is_marked or "over" in said

    def _unusual_texts(self) -> list[str]:
        return [
            text for text in self.run.frame.strings if words.without_numbers(text) not in self._usual_texts
        ]

    def _asks_for_press(self) -> bool:
        return self.run.frame.is_waiting or any(map(words.is_prompt, self._unusual_texts()))

    def _resuming_presses(self, stopped_at: float) -> Iterator[Input]:
        """Endlessly yield each frame's input for presses that may make a halted game go on."""
        while True:
            texts = self.run.frame.texts
            unusual = [text for text in texts if words.without_numbers(text[0]) not in self._usual_texts]
            for step in (*self._ending.ways_on, *menus.ways_on(unusual), *self._ending.resume, "wait 0.2"):
                yield from presses(self.run, (step, "wait 0.2"))
            if self._has_advanced(stopped_at):  # each stage may begin as the first did
                yield from presses(self.run, self._rules.start)
            if not words.outcomes(unusual):  # it may offer a choice that trial play never came to
                clicks = menus.clicks(self.run.frame._replace(things=(), texts=unusual))
                yield from presses(self.run, ["1", *clicks[:_MOST_CHOICES]])

    def _take_up_play(self, stopped_at: float, is_unaided: bool, was_reset: bool, said: set[str]) -> bool:
        """After a halt in gameplay, return whether the same game resumed, and if so update the score."""
        score = self._read_score()
        has_points = self._rules.score != SECONDS and (score or 0) > self._first_score
        if self.has_won:
            goes_on = self._has_advanced(stopped_at) and self._latest_stage >= self.stage
        elif said and any(
            lives is not None and lives <= 0 for name, lives in self._lives.items() if name[0] != "-"
        ):
            goes_on = False  # as after "Continue?"
        elif self._shows_progress(stopped_at):
            goes_on = True
        elif said or self._is_set_back(score) or self._latest_stage < self.stage:
            goes_on = False
        elif was_reset:  # as when a frog that has got across starts again
            goes_on = (
                has_points and (score or 0) >= self.score and self._scored_at >= stopped_at - _JUST_NOW_MS
            )
        else:
            goes_on = is_unaided or has_points
        if goes_on:
            self._keep(score)
            # A new stage may show a frame of play before a menu of its own, which it then explains too.
            now, is_new = self.run.frame.now, self._advanced_at > self._resumed_at
            self._advanced_at = now - _RECENT_MS + _JUST_NOW_MS / 5 if is_new else -math.inf
            self.has_won, self._fell_at, self._resumed_at = False, {}, now
        return goes_on
