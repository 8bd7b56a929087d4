"""Detecting games that end by freezing the screen for good, and the code or text that signals the freeze."""

import numpy as np

from balance.understanding.ending.evidence import Evidence
from balance.understanding.long_trials import STILL_MS, LongTrials
from balance.understanding.rules import Ending, without_numbers
from balance.understanding.trials import Trial

_FROZEN_MS = STILL_MS - 100  # a little less than a long trial waits
_LONGEST_PAUSE_MS = 2000  # a game that stands still for longer in play does not move by itself
_LEAST_FREEZES = 2  # to tell what comes with them all


def find_freezing(evidence: Evidence) -> Ending:
    """Return a rule that detects game over by a frozen screen; an empty rule if random play never froze."""
    long, frozen_at = evidence.long, _last_changes(evidence.long)
    with_keys = [number for number in frozen_at if long.all[number] in long.random]
    if not with_keys:
        return Ending()
    if len(with_keys) < _LEAST_FREEZES:
        return Ending(longest_still=_longest_still(long, frozen_at))

    def comes_only_with_freezes(frames_by_trial: list[list[int]]) -> bool:
        firsts = {number: min(frames) for number, frames in enumerate(frames_by_trial) if frames}
        if not set(with_keys) <= firsts.keys() <= frozen_at.keys():
            return False
        return all(abs(at - frozen_at[number]) <= 1 for number, at in firsts.items())

    blocks = [block for block, frames in evidence.frames_of.items() if comes_only_with_freezes(frames)]
    final_texts = set(map(without_numbers, long.all[with_keys[0]].frames[-1].strings))
    texts = [
        text
        for text in sorted(final_texts)
        if comes_only_with_freezes([_frames_showing(trial, text) for trial in long.all])
    ]
    assigning, longest = sorted(filter(evidence.assigns, blocks)), _longest_still(long, frozen_at)
    return Ending(last_blocks=tuple(assigning), last_texts=tuple(texts), longest_still=longest)


def _last_changes(long: LongTrials) -> dict[int, int]:
    """Return {test game index: last frame in which the screen changed} for the games that then froze."""
    frozen_at = {}
    for number, trial in enumerate(long.all):
        last = max((at for at, frame in enumerate(trial.frames) if not frame.is_still), default=0)
        if last > 1 and trial.frames[-1].now - trial.frames[last].now > _FROZEN_MS:
            frozen_at[number] = last
    return frozen_at


def _frames_showing(trial: Trial, text: str) -> list[int]:
    return [at for at, frame in enumerate(trial.frames) if text in map(without_numbers, frame.strings)]


def _longest_still(long: LongTrials, frozen_at: dict[int, int]) -> float | None:
    """Return for how many seconds the screen must stay unchanged for the game to count as frozen.

    None if the screen also stays unchanged for long during normal play.
    """
    longest = 0.0
    for number, trial in enumerate(long.all):
        changes = [frame.now for frame in trial.frames if not frame.is_still]
        if number not in frozen_at:
            changes.append(trial.frames[-1].now)
        longest = max(longest, np.diff(changes).max(initial=0))
    return round(1 + 2 * longest / 1000, 2) if longest < _LONGEST_PAUSE_MS else None
