"""Ranking a game's numbers by their effect in play: the same input is replayed with each one changed."""

import math
import random
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from balance import usercode
from balance.hosts import keys
from balance.hosts.frame import Frame
from balance.hosts.numbers import LISTED, UNLISTED, Number
from balance.hosts.protocol import Host
from balance.understanding.rules import Rules
from balance.understanding.session import Session

# What changing a number did, from the most to the least.
OUTCOME = "outcome"  # the score or the time of the end
PLAY = "play"  # how things move, or how many there are
LOOKS = "looks"  # only where things are, their sizes, or texts
NOTHING = "nothing"
FAILURE = "failure"  # the game broke, as it does when a number is an index

_POINTS = {OUTCOME: 1.5, PLAY: 1.0, LOOKS: 0.0, NOTHING: 0.0, FAILURE: -1.0}
_OF_AN_UNUSED_SPEED = -3.0  # for a number that should have shown at once, and moved nothing
_SEEDS, _SECONDS, _HOLDS_SECONDS = (0, 1), 6.0, (0.07, 0.15, 0.3, 0.6)
_SECONDS_TO_SHOW = 1.5  # that a game goes on after its things have begun to move differently
# In the unit of `Frame.work`. A frame and a start count as at least so much, since they are also analysed.
_WORK, _FRAME_WORK, _START_WORK = 1_200_000, 110, 24_000
_LEAST_TRIED, _MOST_TRIED = 14, 40  # numbers
_MOST_TURNS = 50_000  # of loops in one frame; a changed number can make one endless


class _Moment(NamedTuple):
    """One frame of play, summed up for comparing it with that of another game."""

    score: float
    is_over: bool
    seconds: float
    counts: dict[Any, int]  # of things, by the call that drew them
    places: dict[Any, tuple[float, float]]  # the sums of their x and y
    rest: Any  # their sizes, and the texts


class _Replays:
    """Plays games with seeded random input and changed numbers, and adds up their CPU cost in `work`."""

    def __init__(self, host: Host, rules: Rules, numbers: Sequence[Number]) -> None:
        self._host, self._rules = host, rules
        # Every game replaces the same places, so that a host need prepare the source only once.
        self._usual = {place: each.value for each in numbers for place in each.places}
        self._launch = replace(rules.launch(), most_turns=_MOST_TURNS)
        self.work = 0.0

    def play(self, seed: int, changes: Mapping[str, Any]) -> Generator[_Moment, None, None]:
        """Play one game with `changes` to its numbers, and yield a summary of each frame.

        An error in the game is raised here.
        """
        rules = self._rules
        self.work += _START_WORK
        launch = replace(self._launch, seed=seed, values={**self._usual, **changes})
        with closing(self._host.start(launch)) as run, run:
            session, mouse, now = Session(run, rules), keys.Mouse(rules.size), 0.0
            session.start()
            self.work += max(run.work - _START_WORK, 0)
            if run.frame.pointer == (0, 0):
                run.place_pointer((rules.size[0] // 2, rules.size[1] // 2))
            for action in _random_actions(rules, seed):
                work_before = run.work
                session.step(mouse.input_for(action, run.frame.pointer, rules.frame_seconds))
                moment = _moment(run.frame, session)
                frames = max((run.frame.now - now) / 1000 / rules.frame_seconds, 1)  # many, through a pause
                least = min(frames, 600) * (_FRAME_WORK + sum(moment.counts.values()))
                self.work += max(least, run.work - work_before)
                now = run.frame.now
                yield moment
                if session.is_over:
                    return


def ranked_by_effect(host: Host, rules: Rules, numbers: list[Number]) -> list[Number]:
    """Return the numbers in a game's source, reordered after changing each promising one in a test game.

    Those that were tried get an `effect` and an adjusted weight. Since the test is short, having no effect
    lowers a number's weight only if the number is flagged `shows_at_once`. No number is dropped.
    """
    can_show = (each for each in numbers if each.is_reached and each.value and not each.is_derived)
    candidates = [each for each in can_show if each.weight > UNLISTED][:_MOST_TRIED]
    replays = _Replays(host, rules, candidates)
    usual = _usual_games(replays, rules) if candidates else {}
    if not usual or _effect(replays, usual, {}) != NOTHING:  # it does not repeat from its seed
        return numbers
    tried = {}
    for number in candidates:
        if replays.work > _WORK:
            break
        for value in _other_values(number.value):
            if (effect := _effect(replays, usual, dict.fromkeys(number.places, value))) != FAILURE:
                break
        is_unused = effect in (NOTHING, LOOKS) and number.shows_at_once
        points = _OF_AN_UNUSED_SPEED if is_unused else _POINTS[effect]
        weight = max(number.weight + points, min(number.weight, LISTED))
        tried[number.name] = replace(number, effect=effect, weight=weight)
    return sorted((tried.get(number.name, number) for number in numbers), key=lambda number: -number.weight)


def _usual_games(replays: _Replays, rules: Rules) -> dict[int, list[_Moment]]:
    """Play the unchanged game as a baseline, and return each seed's frame summaries.

    It stops early enough to leave most of the CPU budget for the games with changed numbers.
    """
    games: dict[int, list[_Moment]] = {}
    frames_left, most_work = _SECONDS / rules.frame_seconds, _WORK / _LEAST_TRIED
    for seed in _SEEDS:
        moments = []
        try:
            with closing(replays.play(seed, {})) as game:
                for moment in game:
                    moments.append(moment)
                    if len(moments) >= frames_left or replays.work > most_work:
                        break
        except usercode.FAILURES:
            continue
        games[seed] = moments
        frames_left -= len(moments)
        if frames_left < 1 / rules.frame_seconds or replays.work > most_work - 1.5 * _START_WORK:
            break
    return games


def _effect(replays: _Replays, usual: dict[int, list[_Moment]], changes: Mapping[str, Any]) -> str:
    """Replay the baseline games `usual` with `changes` to the numbers. Return the effect, such as `PLAY`."""
    effect = NOTHING
    for seed, moments in usual.items():
        try:
            with closing(replays.play(seed, changes)) as game:
                found = _difference(moments, game)
        except usercode.FAILURES:
            return FAILURE
        if found in (OUTCOME, PLAY):
            return found
        effect = LOOKS if found == LOOKS else effect
    return effect


def _difference(usual: list[_Moment], changed: Iterator[_Moment]) -> str:
    """Compare two games frame by frame, and return how they differ: `OUTCOME`, `PLAY`, `LOOKS` or `NOTHING`.

    It stops reading `changed` once the answer is known.
    """
    found, until = NOTHING, math.inf
    before: dict[Any, tuple[float, float]] = {}
    for old, new in zip(usual, changed, strict=False):
        if (old.score, old.is_over) != (new.score, new.is_over):
            return OUTCOME
        shifts = _shifts(old, new)
        has_moved = any(shifts.get(key, shift) != shift for key, shift in before.items())
        if has_moved or (old.counts, old.seconds) != (new.counts, new.seconds):
            found, until = PLAY, min(until, old.seconds + _SECONDS_TO_SHOW)
        elif found == NOTHING and old != new:
            found = LOOKS
        if old.seconds > until:
            break
        before = shifts
    return found


def _shifts(old: _Moment, new: _Moment) -> dict[Any, tuple[float, float]]:
    """Return how far the drawn things moved from `old` to `new`, keyed by (drawing call, count of things)."""
    return {
        (call, old.counts[call]): (round(new.places[call][0] - x), round(new.places[call][1] - y))
        for call, (x, y) in old.places.items()
        if call in new.places
    }


def _moment(frame: Frame, session: Session) -> _Moment:
    counts: dict[Any, int] = {}
    places: dict[Any, tuple[float, float]] = {}
    sizes = 0.0
    for site, owner, colour, x, y, width, height in frame.things:
        if colour is not None:  # else it is a text
            call = site, owner
            across, down = places.get(call, (0, 0))
            counts[call], places[call] = counts.get(call, 0) + 1, (across + x, down + y)
            sizes += width + height
    return _Moment(
        session.score, session.is_over, session.seconds, counts, places, (sizes, tuple(frame.texts))
    )


def _random_actions(rules: Rules, seed: int) -> Iterator[keys.Action]:
    """Yield a random action for each frame. They go by frame count, so a changed game speed gets the same."""
    generator, actions = random.Random(seed), list(map(keys.action, rules.actions or (keys.NOTHING,)))
    while True:
        generator.shuffle(actions)  # each in turn, so that a short game tries them all
        for action in actions:
            frames = round(generator.choice(_HOLDS_SECONDS) / rules.frame_seconds)
            yield from keys.in_frames(action, max(frames, keys.GESTURE_FRAMES))


def _other_values(value: Any) -> tuple[Any, ...]:
    """Return values to try in place of `value`. The second is a fallback, in case the first breaks the game.

    About half the value comes first, since a lower limit or interval shows its effect earlier in a game.
    """
    if isinstance(value, bool):
        return (not value,)
    if isinstance(value, float):
        return value / 2, value * 1.5
    return (2 * value,) if abs(value) == 1 else (int(value / 2), round(value * 1.5))
