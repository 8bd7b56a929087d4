"""Learning from a person's recorded game: where play began, the presses that led there, and its result."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from balance.hosts import keys
from balance.hosts.frame import NO_INPUT, Frame, Input
from balance.hosts.protocol import Run
from balance.hosts.recording import MAX_TEXT_LENGTH, Recording
from balance.understanding.rules import Rules
from balance.understanding.screens import Screen
from balance.understanding.session import Session
from balance.understanding.start import wait_to_arrive
from balance.understanding.trials import Trial, Trials
from balance.understanding.walk import COLOURLESS, LOOK_FRAMES, Node, look_of

_LOOK_EVERY = 6  # frames
_SHORT_WAIT_SECONDS, _LEAST_WAIT_SECONDS = 0.3, 0.1
_LONGEST_START = 100  # steps, as in a spec


@dataclass(frozen=True)
class Recorded:
    """A person's recorded game that still replays correctly, split at the point where gameplay began."""

    trial: Trial  # whose `lead_in` is the input before play, and whose `inputs` are the rest
    screen: Screen  # of play, reached by the person's presses


def replay(trials: Trials, recording: Recording) -> Recorded | None:
    """Replay a recording to find where play began in it. Return None if the game has changed too much."""
    inputs: list[Input] = []
    times: list[float] = []
    pointers: list[tuple[int, int]] = []
    visits: list[tuple[Node, int]] = []  # each screen that was looked at, with the index of the frame

    def play(run: Run, trial: Trial) -> None:
        del inputs[:], times[:], pointers[:], visits[:]
        recent: list[Frame] = []
        for at, held in enumerate(recording.inputs(run)):
            recent = [*recent[1 - LOOK_FRAMES :], run.step(held)]
            inputs.append(held)
            times.append(run.frame.now / 1000)
            pointers.append(run.frame.pointer)
            trial.inspected = run.frame.strings or trial.inspected
            if at % _LOOK_EVERY == LOOK_FRAMES:  # never at the first frame, in which all is set up
                visits.append((_node_of(trials, recent, visits), at))

    texts = trials.run(play, recording.seed, COLOURLESS).inspected or ()
    last_texts = {text[:MAX_TEXT_LENGTH] for text in texts}
    is_as_played = len(inputs) == recording.frames and last_texts >= set(recording.last_texts)
    if not (is_as_played and visits):
        return None
    node, first = _play_screen(visits, inputs)
    node.parent = next((earlier for earlier, at in reversed(visits) if at < first), None)
    began = max(first - LOOK_FRAMES + 1, 1) if node.parent else 1
    start = _start(trials, node, list(_steps(inputs[:began], times, pointers))) if node.parent else ()
    return Recorded(
        Trial(recording.seed, lead_in=inputs[:began], inputs=inputs[began:]), Screen(trials, start)
    )


def _node_of(trials: Trials, frames: list[Frame], visits: list[tuple[Node, int]]) -> Node:
    look = look_of(frames)
    known = dict.fromkeys(node for node, _ in reversed(visits))
    node = next((node for node in known if node.is_shown_by(look)), None) or Node(trials, look)
    node.marks |= look.marks
    return node


def _play_screen(visits: list[tuple[Node, int]], inputs: list[Input]) -> tuple[Node, int]:
    """Return the screen likeliest to be gameplay, and the index of the frame at which it began.

    That is the screen that ran the most code, for the longest, with the most input.
    """
    frames = dict.fromkeys((node for node, _ in visits), 0)
    for node, at in visits:
        frames[node] += 1 + 2 * any(each.held for each in inputs[at : at + _LOOK_EVERY])
    best = max(frames, key=lambda node: node.size * frames[node] ** 0.5)
    number = next(number for number, (node, _) in enumerate(visits) if node is best)
    while number and _only_grew(visits[number - 1][0], visits[number][0]):
        number -= 1
    return visits[number]


def _only_grew(earlier: Node, later: Node) -> bool:
    """Return whether a later screen has all the code and texts of an earlier one."""
    is_whole = earlier.share_lost(later.look) == 0 and earlier.look.words <= later.look.words
    return earlier is later or is_whole


def _steps(inputs: list[Input], times: list[float], pointers: list[tuple[int, int]]) -> Iterator[str]:
    """Turn a person's input, frame by frame, into steps such as `wait 1.5`, `space` and `click 40 90`."""
    last = times[0]
    for at, (before, now) in enumerate(itertools.pairwise([NO_INPUT, *inputs])):
        if pressed := now.held - before.held:
            if times[at] - last >= _LEAST_WAIT_SECONDS:
                yield f"wait {min(times[at] - last, 999):.1f}"
            x, y = pointers[at]
            yield "+".join(
                f"{key} {max(x, 0)} {max(y, 0)}" if key in keys.BUTTONS else key for key in sorted(pressed)
            )
            last = times[at]


def _start(trials: Trials, node: Node, steps: list[str]) -> tuple[str, ...]:
    """Return a person's `steps` through the menus, with the waits cut if they still reach the screen `node`.

    Every press is kept, since any of them may choose an option.
    """
    node.seconds = _SHORT_WAIT_SECONDS + sum(filter(None, map(keys.seconds_to_wait, steps))) + 10
    presses = [step for step in steps if keys.seconds_to_wait(step) is None]
    hurried = [
        f"wait {min(seconds, _SHORT_WAIT_SECONDS)}" if (seconds := keys.seconds_to_wait(step)) else step
        for step in steps
    ]
    for attempt in (presses, hurried, steps):
        if (
            len(attempt) < _LONGEST_START
            and (wait := wait_to_arrive(trials, tuple(attempt), node)) is not None
        ):
            return (*attempt, *wait)
    return tuple(steps[:_LONGEST_START])


class Replaying(Session):
    """A `Session` that plays a person's recorded input in every frame, even while gameplay is halted.

    It takes other input once `is_following` is unset. Launch it with no `pause_before`: a pause would put the
    input out of step.
    """

    def __init__(self, run: Run, rules: Rules, lead_in: Sequence[Input], inputs: Sequence[Input]) -> None:
        super().__init__(run, rules)
        self._lead_in, self.to_come, self.is_following = lead_in, deque(inputs), True
        self.last_held = lead_in[-1].held if lead_in else frozenset()

    def start(self) -> None:
        for held in self._lead_in:
            self.run.step(held)
        self.take_over()

    def advance(self, held: Input) -> None:
        if self.is_following:
            held = self.to_come.popleft() if self.to_come else NO_INPUT
        self.last_held = held.held
        super().advance(held)


def result_of(trials: Trials, recorded: Recorded) -> tuple[float, float, bool] | None:
    """Return a recorded game's score, its seconds and whether it was won; None if it was left unfinished."""

    def play(run: Run, trial: Trial) -> None:
        session = Replaying(run, trials.rules, recorded.trial.lead_in, recorded.trial.inputs)
        session.start()
        while session.to_come and not session.is_over:
            session.step(NO_INPUT)
        trial.inspected = (session.score, session.seconds, session.has_won) if session.is_over else None

    launch = replace(trials.rules.launch(), pause_before=frozenset())
    return trials.run(play, recorded.trial.seed, launch).inspected
