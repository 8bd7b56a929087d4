"""Finding the code that restarts a game with no pause, by zeroing the score or putting the player back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from balance.understanding import words
from balance.understanding.counter import Counter
from balance.understanding.inputs import holding
from balance.understanding.outline import TURNING, Outline
from balance.understanding.session import RESET_SHARE
from balance.understanding.trials import Trial, Trials

_JUMP = 3  # times the usual step; the player was put back, and did not walk
_COMMON_SHARE = 0.2  # of frames; a block that runs in more does not start a game

_FrameTest = Callable[[Trial, int], bool]  # of a trial's frame, given by its index


@dataclass
class Resets:
    """Finds the blocks of code that restart a game. `played` maps test games to their frames of play."""

    trials: Trials
    outline: Outline
    played: dict[Trial, int]
    score: Counter | None
    position: list[str]  # the variables that the controls move

    def zeroing(self) -> list[str]:
        """Return the names of the blocks of code that set the score back to its starting value."""
        score, trials = self.score, self.trials
        if score is None:
            return []
        in_source: list[str] = []
        if not score.expression.startswith(("number(", "len(")) and not score.expression.endswith(")"):
            inspect = partial(trials.code.zeroing_blocks, variable=score.expression)
            in_source = trials.play(holding(), inspect=inspect).inspected or []
        found = [
            name
            for name in in_source
            if name in self.outline.facts and self._always(name, self._is_at_first_score)
        ]
        for trial, at in self._set_backs(score):
            if trial.frames[at].blocks.isdisjoint(found) and trial.frames[at - 1].blocks.isdisjoint(found):
                found += self._causes(trial, at, self._is_at_first_score)
        return found

    def respawning(self) -> list[str]:
        """Return the blocks of code that put the player back at the start, or that set the game up again."""
        found: list[str] = []
        for trial, at in self._jumps_home():
            if not any(map(self._adds_to_score, trial.frames[at].blocks - trial.frames[at - 1].blocks)):
                found += self._causes(trial, at, self._is_home)
        if not self.position:
            ran = {
                name
                for trial, count in self.played.items()
                for name, frames in trial.frames_of.items()
                if 1 < frames[0] < count
            }
            facts = self.outline.facts
            found += [
                name
                for name in sorted(ran)
                if facts[name].can_be_forced
                and not facts[name].handles_input
                and self.outline.starts_again(name)
                and self._always(name, lambda *_: True)
            ]
        return list(dict.fromkeys(found))

    def _adds_to_score(self, name: str) -> bool:
        """Return whether the block of code `name` adds to the score."""
        changes = self.outline.changes_of(self.score.name) if self.score else []
        return any(block == name and change.sign > 0 for block, change in changes)

    def moves_player(self, trial: Trial, at: int) -> bool:
        """Return whether the player is put back at the start in this frame of a trial, or just after."""
        return any(other is trial and at <= when <= at + 2 for other, when in self._jumps_home())

    def _set_backs(self, score: Counter) -> Iterator[tuple[Trial, int]]:
        """Yield each trial and frame in which the score fell back to about its start."""
        for trial, values in score.series.items():
            is_near_start = values[1:] - score.first <= RESET_SHARE * (values[:-1] - score.first)
            falls = np.flatnonzero((np.diff(values) < 0) & is_near_start & (values[:-1] > score.first)) + 1
            yield from ((trial, int(at)) for at in falls[:2] if at < self.played[trial])

    def _is_at_first_score(self, trial: Trial, at: int) -> bool:
        """Return whether the score is at or below its starting value, in frame `at` or the next."""
        assert self.score is not None
        values = np.nan_to_num(self.score.series[trial])
        return at >= len(values) or values[at : at + 2].min() <= max(self.score.first, values[:2].max())

    def _places(self, trial: Trial) -> np.ndarray:
        return trial.table[:, [self.trials.watched.index(name) for name in self.position]]

    def _step(self, trial: Trial) -> np.ndarray:
        """Return how far each position variable usually moves in a frame in which it moves at all."""
        moves = abs(np.diff(self._places(trial), axis=0))
        return np.array([np.median(column[column > 0]) if (column > 0).any() else 0 for column in moves.T])

    def _is_home(self, trial: Trial, at: int) -> bool:
        """Return whether the player is near the starting place in a frame or the next."""
        places = self._places(trial)
        return bool((abs(places[at : at + 2] - places[0]) <= 2 * self._step(trial)).all(axis=1).any())

    def _jumps_home(self) -> Iterator[tuple[Trial, int]]:
        """Yield each trial and frame in which the player jumped back to the starting place."""
        for trial, count in self.played.items() if self.position else ():
            step = self._step(trial)
            moves = abs(np.diff(self._places(trial)[:count], axis=0))
            jumps = ((moves > _JUMP * step) & (step > 0)).any(axis=1)
            yield from ((trial, int(at)) for at in np.flatnonzero(jumps)[:6] + 1 if self._is_home(trial, at))

    def _always(self, name: str, holds: _FrameTest) -> bool:
        """Return whether the code block `name` seldom runs, and `holds` is true of the frames it ran in."""
        firings = [
            (trial, at)
            for trial, count in self.played.items()
            for at in trial.frames_of.get(name, ())
            if 0 < at < count
        ]
        is_rare = len(firings) <= _COMMON_SHARE * sum(self.played.values())
        return is_rare and all(holds(trial, at) for trial, at in firings[:: max(len(firings) // 20, 1)])

    def _causes(self, trial: Trial, at: int, holds: _FrameTest) -> list[str]:
        """Return the blocks of code that may have restarted the game in frame `at`.

        A block counts only if the test `holds` is also true of the other frames in which the block ran.
        """
        facts, outline = self.outline.facts, self.outline
        ran = sorted(trial.frames[at].blocks - trial.frames[at - 1].blocks)
        turning = [
            name
            for name in ran
            if facts[name].holds
            and not facts[name].handles_input
            and (outline.weight(name) >= TURNING or outline.says(name))
        ]
        named = [name for name in ran if facts[name].parent is None and words.NEW_GAME(facts[name].function)]
        moved = {words.last_name(name) for name in self.position}
        setting = [
            name
            for name in ran
            if any(c.name in moved and not c.sign for c in facts[name].changes)
            and not facts[name].handles_input
        ]
        return [name for name in ([*turning, *named] or setting) if self._always(name, holds)]
