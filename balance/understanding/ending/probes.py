"""Playing the test games that reveal endings: long ones, and short ones (probes) that force one branch."""

import math
import re
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass

from balance.hosts import keys
from balance.hosts.frame import Input
from balance.understanding import words
from balance.understanding.inputs import Inputs, at_random, exactly, holding, in_turn
from balance.understanding.outline import TURNING, Outline
from balance.understanding.trials import LEAST_FRAMES, Trial, Trials, all_blocks

STILL_SECONDS = 5.0  # after which a long trial is given up
_AFTER_OUTCOME_SECONDS = 1.5
_IDLE_SECONDS, _RANDOM_SECONDS, _RANDOM_SEEDS = 20.0, 15.0, (1, 2, 3)
_LONGER = 6  # times as long, for natural trials of a game in which nothing can be forced
_MOST_PROBES, _LEAST_PROBES = 28, 12
_EARLIEST_SECONDS, _LATEST_SECONDS = 0.4, 8.0  # at which a branch is forced
# How long a probe goes on: if nothing changes, if only more code runs, and if play seems to have stopped.
_QUIET_SECONDS, _NEW_CODE_SECONDS, _EVENTFUL_SECONDS = 0.3, 1.6, 2.6
_HELD_FRAMES = 2000  # for which a branch that only draws an ending is forced
_FAULT = words.Words(r"isfile|isdir|exists|errors?|get init")  # in a test of the program, not of the game


def play_long(trials: Trials, taps: tuple[str, ...], is_longer: bool = False) -> list[Trial]:
    """Play and return the long test games: one with no input, then some with random input.

    `taps` are extra keys to press now and then.
    """
    scale = max(trials.thrift, 0.3) * (_LONGER if is_longer else 1)
    inputs = {0: holding((keys.NOTHING, _IDLE_SECONDS * scale))}
    inputs |= {
        seed: at_random(trials.rules.actions, seed, _RANDOM_SECONDS * scale, taps) for seed in _RANDOM_SEEDS
    }
    return [
        trials.play(each, seed, should_stop=_GivingUp(trials), things_from=None)
        for seed, each in inputs.items()
    ]


class _GivingUp:
    """A test for cutting a long test game short: nothing has moved for a while, or "game over" was shown."""

    def __init__(self, trials: Trials) -> None:
        self._may_rest = trials.rules.clicks_on_places  # as a board does
        self._moved_at, self._over_at = 0.0, math.inf

    def __call__(self, trial: Trial) -> bool:
        frame, now = trial.frames[-1], trial.frames[-1].now / 1000
        if not frame.is_still or len(trial.frames) == 1 or (self._may_rest and trial.inputs[-1].held):
            self._moved_at = now
        if "over" in words.outcomes(frame.texts, words.outcomes(trial.frames[0].texts)).values():
            self._over_at = min(self._over_at, now)
        return now > min(self._moved_at + STILL_SECONDS, self._over_at + _AFTER_OUTCOME_SECONDS)


@dataclass(frozen=True, eq=False)
class Probe:
    """A test game in which one branch of the code was forced to run, after which nothing was pressed."""

    block: str  # the first block of the branch
    trial: Trial
    at: int  # the index of the frame in which it was forced


def play_probes(
    trials: Trials,
    outline: Outline,
    played: dict[Trial, int],
    core: frozenset[str],
    counters: Collection[str],
) -> list[Probe]:
    """Play a short test game for each branch that may end the game, a life or a level, forcing it to run.

    Branches that change a variable named in `counters` are forced too. Each test replays the start of a game
    in `played`, which maps earlier test games to their frames of play. `core` is the code that every frame
    runs.
    """
    facts, played = outline.facts, dict(played)
    branches = [name for name, block in facts.items() if block.can_be_forced and not block.handles_input]
    weights = {
        name: outline.weight(name, counters)
        for name in branches
        if name not in core and _may_be_play(outline, name)
    }
    waiting = sorted(
        (name for name in weights if weights[name] >= TURNING or outline.is_a_collision(name)),
        key=lambda name: -weights[name],
    )
    usual = frozenset().union(*(all_blocks(trial.frames[:count]) for trial, count in played.items()))
    probes: list[Probe] = []
    alike: set[Hashable] = set()
    while len(probes) < max(_MOST_PROBES * trials.thrift, _LEAST_PROBES):
        openings = ((name, _opening(outline, name, played)) for name in waiting)
        name, opening = next(((name, opening) for name, opening in openings if opening), ("", None))
        if opening is None:
            break
        waiting.remove(name)
        effect = tuple(facts[block].code for block in outline.body(name)), _is_about(outline, name)
        if effect in alike:
            continue
        alike.add(effect)
        earlier, at, chain = opening
        frames = range(at, at + (_HELD_FRAMES if _only_shows(outline, name) else 1))
        trial = trials.play(
            _then_resting(earlier.inputs[at]),
            should_stop=_settling(trials, at, usual, core),
            things_from=None,
            after=(earlier, at),
            forced=dict.fromkeys(frames, chain),
        )
        if len(trial.frames) > at and name in trial.frames[at].blocks:
            probes.append(Probe(name, trial, at))
            played[trial] = min(at + LEAST_FRAMES, len(trial.frames)) if len(trial.forced) == 1 else 0
    return probes


def _may_be_play(outline: Outline, name: str) -> bool:
    """Return whether a branch may be taken in play, unlike a pause, a cheat or the end of `while running`."""
    block = outline.facts[name]
    if any(map(_FAULT, block.holds)):
        return False
    if block.ends_loop:
        is_counted = any(change.sign for word in block.reads for _, change in outline.changes_of(word))
        return is_counted or any(re.search(r"[<>]|collid|len\(", test) for test in block.holds)
    tests = [test for test in block.holds if not test.startswith("not ")]
    return not any((words.NOT_PLAY(test) and not words.GOAL(test)) or words.CHEAT(test) for test in tests)


def _is_about(outline: Outline, name: str) -> tuple[bool, ...]:
    """Return whether a branch's condition mentions each of several topics, such as the score or an enemy.

    This tells a win from a loss when both run the same statements.
    """
    header = " ".join(outline.facts[name].holds)
    topics = (words.SCORE, words.STAGE, words.GOAL, words.TARGETS, words.OTHER_SIDE)
    return *(topic(header) for topic in topics), "len(" in header


def _only_shows(outline: Outline, name: str) -> bool:
    """Return whether a branch only draws an ending, and so must be forced in every frame to stay visible."""
    reach = outline.reach(name)
    has_effect = any(
        block.leaves or block.exits or block.waits or outline.sets_gate([block]) for block in reach
    )
    return (
        bool(outline.says(name))
        and not has_effect
        and not any(c.sign for block in reach for c in block.changes)
        and not outline.starts_again(name)
    )


def _opening(
    outline: Outline, name: str, played: dict[Trial, int]
) -> tuple[Trial, int, frozenset[str]] | None:
    """Return how to make the code block `name` run: a test game to replay, a frame, and branches to force.

    Returns None if no game in `played` comes near enough to that block.
    """
    chain = {name}
    for ancestor in outline.ancestors(name):
        moments = []
        for number, (trial, count) in enumerate(played.items()):
            frames = [at for at in trial.frames_of.get(ancestor, ()) if 0 < at < count]
            earliest = trial.later(0, _EARLIEST_SECONDS)
            if not frames:
                continue
            at = next((at for at in frames if at >= earliest), frames[-1])
            if trial.times[at] - trial.times[0] < _LATEST_SECONDS:
                moments.append((bool(trial.forced), at > 2 * earliest and at, number == 0, number, at, trial))
        if moments:
            *_, at, trial = min(moments, key=lambda moment: moment[:4])
            return trial, at, frozenset(chain | trial.forced.get(at, set()))
        block = outline.facts[ancestor]
        if block.handles_input or (block.holds and not block.can_be_forced):
            return None
        chain |= {ancestor} if block.can_be_forced else set()
    return None


def _then_resting(held: Input) -> Inputs:
    return in_turn(exactly([held]), holding((keys.NOTHING, _EVENTFUL_SECONDS)))


def _settling(
    trials: Trials, at: int, usual: frozenset[str], core: frozenset[str]
) -> Callable[[Trial], bool]:
    """Return a test of whether to stop a game in which a branch was forced at frame `at`.

    It stops once play is back to normal, or an ending has been shown for a while.
    """
    giving_up = _GivingUp(trials)

    def is_over(trial: Trial) -> bool:
        frame, before = trial.frames[-1], trial.frames[at - 1]
        if giving_up(trial):
            return True
        if frame.now < before.now + 1000 * _QUIET_SECONDS or len(trial.frames) < at + LEAST_FRAMES:
            return False
        stopped = (core & before.blocks) - frame.blocks - trial.frames[-2].blocks
        has_frozen = frame.is_still and not before.is_still
        is_recent = frame.now < before.now + 1000 * _NEW_CODE_SECONDS
        runs_new_code = is_recent and bool(frame.blocks & (trial.frames[-2].blocks - usual))
        if runs_new_code or has_frozen or trials.size_of(stopped) > 2:
            return False
        return not words.outcomes(frame.texts, words.outcomes(before.texts))

    return is_over
