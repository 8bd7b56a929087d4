"""Finding where gameplay halts in test games, and whether each halt ends the game, a life or a level."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from balance.understanding.ending.evidence import MOST_LIVES, Evidence
from balance.understanding.rules import outcome, outcomes
from balance.understanding.trials import all_blocks

_BLINK_MS, _BLINK_FRAMES = 100, 3  # a shorter stop is no stop in play
_LATE_POINTS_MS = 3000  # shots that are under way may score for this long into a stop
_MOST_LIVES_VARIABLES = 2


class Stop(NamedTuple):
    """A stretch of frames in a recorded test game during which gameplay seems to have halted."""

    number: int  # of the trial
    first: int
    after: int  # the first frame after it


@dataclass
class Stops:
    """Finds where gameplay halts in recorded test games, and judges whether each halt is a game over.

    `new_game_blocks` names the runs of statements that start a new game.
    """

    evidence: Evidence
    new_game_blocks: list[str]

    def of_blocks(self, blocks: list[str]) -> list[Stop]:
        """Return each test game's first stretch of frames in which none of these code blocks ran."""
        are_stopped = [np.ones(len(trial.frames), bool) for trial in self.evidence.long.all]
        for block in blocks:
            for is_stopped, frames in zip(are_stopped, self.evidence.frames_of[block], strict=True):
                is_stopped[frames] = False
        return self._first_stops(are_stopped)

    def is_final(self, stop: Stop) -> bool:
        """Return whether a halt in play is a game over: it never ends, shows "game over", or restarts."""
        trial = self.evidence.long.all[stop.number]
        during = trial.frames[stop.first : stop.after + 1]
        if stop.after >= len(trial.frames) - trial.is_finished:
            return True
        if not all_blocks(during).isdisjoint(self.new_game_blocks):
            return True
        if any("over" in outcomes(frame.texts).values() for frame in during):
            return True
        score = self.evidence.score.series[stop.number]
        has_fallen = bool(score[stop.after] < score[stop.first - 1])
        return has_fallen and self.evidence.is_at_first_score(stop.number, stop.after)

    def is_blink(self, stop: Stop) -> bool:
        """Return whether a halt in play can be ignored: it is brief, and the same life and level continue."""
        if self._ends_game_or_life(stop):
            return False
        frames = self.evidence.long.all[stop.number].frames
        milliseconds = frames[stop.after].now - frames[stop.first].now
        return milliseconds < _BLINK_MS and stop.after - stop.first < _BLINK_FRAMES

    def scores_late(self, stop: Stop) -> bool:
        """Return whether points were scored over 3 s into an apparent halt in play, which disproves it."""
        frames = self.evidence.long.all[stop.number].frames[stop.first : stop.after]
        scores = self.evidence.score.series[stop.number][stop.first : stop.after]
        is_late = np.array([frame.now > frames[0].now + _LATE_POINTS_MS for frame in frames])
        return self.evidence.has_score and bool((np.diff(scores[is_late]) > 0).any())

    def flag_stops_play(self, flag: str) -> bool:
        """Return whether a variable turns true only when a game, a life or a level ends."""
        are_set = (np.nan_to_num(values) != 0 for values in self.evidence.long.series(flag))
        return all(map(self._ends_game_or_life, self._first_stops(are_set)))

    def text_ends_game(self, text: str) -> bool:
        """Whether a text that sounds like an ending, such as "You lose", only appears at a game's end."""
        trials = self.evidence.long.all
        showing = [np.array([text in outcomes(frame.texts) for frame in trial.frames]) for trial in trials]
        if any(shows[:2].any() for shows in showing):
            return False
        return outcome(text) == "over" or all(map(self.is_final, self._first_stops(showing)))

    def unnamed_lives(self, stops: list[Stop]) -> list[str]:
        """Return the variables that act like lives: small counts that drop by one when play halts."""
        long, drops = self.evidence.long, []
        for stop in stops:
            if not self.is_final(stop):
                first, after = long.tables[stop.number][[1, stop.after + 1]]
                drops.append((first >= 1) & (first <= MOST_LIVES) & (after == first - 1))
        if not drops:
            return []
        return [long.names[at] for at in np.flatnonzero(np.all(drops, axis=0))[:_MOST_LIVES_VARIABLES]]

    def _ends_game_or_life(self, stop: Stop) -> bool:
        return self.is_final(stop) or self.evidence.has_progressed(stop.number, stop.after)

    def _first_stops(self, are_stopped: Iterable[np.ndarray]) -> list[Stop]:
        """Return each test game's first stretch of frames for which its mask in `are_stopped` is true.

        The game's first frame is ignored, as is a last frame in which the program exits.
        """
        stops = []
        for number, is_stopped in enumerate(are_stopped):
            end = len(is_stopped) - self.evidence.long.all[number].is_finished
            stopped = np.flatnonzero(is_stopped[1:end]) + 1
            if len(stopped):
                first = int(stopped[0])
                going = np.flatnonzero(~is_stopped[first:])
                stops.append(Stop(number, first, first + int(going[0]) if len(going) else len(is_stopped)))
        return stops
