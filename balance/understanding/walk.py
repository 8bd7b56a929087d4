"""Walking through a game's menus as a new player would, to map its screens and the presses between them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from balance.hosts.frame import NO_INPUT, Frame
from balance.hosts.protocol import Launch, Run
from balance.understanding import menus, words
from balance.understanding.screens import CHANGED_SHARE, words_in
from balance.understanding.session import presses
from balance.understanding.trials import USUAL_KEYS, Trial, Trials

LOOK_FRAMES = 3
COLOURLESS = Launch(0, coloured_sites=frozenset())  # since the colour of a new picture is slow to find
PAUSE = "wait 0.25"  # after each press
_SETTLING_PAUSES = 20  # that a fade may last
_LONG_WAIT = ("wait 1",) * 12  # which outlasts a splash screen
_MOST_RUNS, _MOST_RUNS_FROM_ONE, _MOST_DEPTH = 24, 6, 8
_MOST_PRESSES, _MOST_PAGES = 70, 12
_GROWN_SHARE, _LEAST_GROWTH = 0.5, 3  # more new code, by share and statements, is a new screen
_MOST_WORK_ON_ONE = 1_200_000  # see `Frame.work`; of pressing on one screen, in all runs
_SITE = attrgetter("site")
_GRID = (7, 9)  # clicks across and down, for buttons that are part of a backdrop


class Look(NamedTuple):
    """A fingerprint of a screen over a few frames: its texts, and the code and drawing calls that ran."""

    steady: frozenset[str]  # the marks of all the frames
    marks: frozenset[str]  # the marks of any of the frames
    words: frozenset[str]


def look_of(frames: Sequence[Frame]) -> Look:
    """Return the fingerprint of the screen in the last few `frames`: its texts, and the code that ran."""
    recent = frames[-LOOK_FRAMES:]
    marks = [frame.blocks.union(map(_SITE, frame.things)) for frame in recent]
    steady, every = frozenset.intersection(*marks), frozenset.union(*marks)
    # Some games have two loops, which draw alternate frames.
    takes_turns = len(marks) > 2 and marks[0] == marks[2] != marks[1] and 2 * len(steady) < len(every)
    return Look(every if takes_turns or not steady else steady, every, words_in(recent))


@dataclass(eq=False)
class Node:
    """One screen found while exploring a game's menus, with the way to it and the presses left to try."""

    trials: Trials
    look: Look
    parent: "Node | None" = None
    hop: tuple[str, ...] = ()  # every step from arriving at the parent to arriving here
    seconds: float = 0.0  # that the hop took
    marks: set[str] = field(default_factory=set)  # all that ran or showed here
    to_try: deque[str] = field(default_factory=deque)
    offered: set[str] = field(default_factory=set)
    runs: int = 0
    work: float = 0.0  # of the presses tried here
    has_exit: bool = False

    @property
    def path(self) -> tuple[str, ...]:
        """Every press and wait from the game's first frame to this screen."""
        return (*(self.parent.path if self.parent else ()), *self.hop)

    @property
    def ancestors(self) -> list["Node"]:
        """The screens that are passed on the way to this one, in order."""
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def size(self) -> int:
        """How many statements have run on this screen, as a measure of how much happens on it."""
        return self.trials.size_of(self.marks)

    @property
    def prompts(self) -> set[str]:
        """The texts here that ask for a press."""
        return set(filter(words.is_prompt, self.look.words))

    @property
    def is_dead_end(self) -> bool:
        """Whether this screen says that the game is over or paused."""
        if self.parent is None:
            return False
        new, size_of = self.look.words - self.parent.look.words, self.trials.size_of
        # A much busier screen is play, which may have a button that says "Pause".
        may_be_paused = size_of(self.look.steady) < 1.5 * size_of(self.parent.look.steady)
        return any(
            (may_be_paused and words.PAUSED(text)) or words.outcome(text) in ("over", "lost", "won")
            for text in new
        )

    def share_lost(self, look: Look) -> float:
        """Return the share of this screen's code that did not run in the frames that `look` sums up."""
        size_of = self.trials.size_of
        return size_of(self.look.steady - look.marks) / max(size_of(self.look.steady), 1)

    def is_shown_by(self, look: Look) -> bool:
        """Return whether the frames that `look` sums up show this screen: much the same code and texts."""
        growth = self.trials.size_of(look.steady - self.marks)
        if growth >= max(_GROWN_SHARE * self.trials.size_of(self.look.steady), _LEAST_GROWTH):
            return False
        gone, new = self.look.words - look.words, look.words - self.look.words
        is_reworded = bool(gone and new) and len(gone | new) > len(look.words & self.look.words)
        is_menu_gone = len(gone) > 1 and bool(gone & self.prompts)
        return self.share_lost(look) < CHANGED_SHARE and not (is_reworded or is_menu_gone)


class Walk:
    """Presses what each screen offers, one press after another, and notes where the game goes."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._runs = trials, 0
        self.nodes: list[Node] = []
        self.setup: set[str] = set()  # the blocks that ran between screens

    def go_on(self) -> bool:
        """Launch the game again, and explore from the newest screen with untried presses.

        Returns False, without playing, if there is no such screen or the limit on launches is reached.
        """
        left = [node for node in self.nodes if node.to_try and node.runs < _MOST_RUNS_FROM_ONE]
        if self._runs == _MOST_RUNS or (self._runs and not left):
            return False
        self._runs += 1
        trial = self._trials.run(partial(self._walk, left[-1] if left else None), 0, COLOURLESS)
        if trial.error:
            self._trials.crashes.append(trial)
        return True

    def _walk(self, node: Node | None, run: Run, _: Trial) -> None:
        self.setup |= run.step(NO_INPUT).blocks
        if node is None:
            node = self._arrive(run, None, [], run.frame.now, [run.frame])
        else:
            _play(run, node.path)
        while node is not None:
            node.runs += 1
            node = self._try_presses(run, node)

    def _try_presses(self, run: Run, node: Node) -> Node | None:
        """Try presses until the screen changes. Return the new screen; None if no new one is reached."""
        hop, arrived_at, pages = [], run.frame.now, 0
        while node.to_try:
            step, before = node.to_try.popleft(), run.frame
            steps = [step] if step.startswith("wait") else [step, PAUSE]
            hop += steps
            work_before = run.work
            frames = _play(run, steps)
            node.work += run.work - work_before
            if run.frame.is_finished:
                return None
            if not node.is_shown_by(look := look_of(frames)):
                return self._arrive(run, node, hop, arrived_at, frames)
            node.marks.update(look.marks, *{frame.blocks for frame in frames})
            if len(node.offered) < _MOST_PRESSES:
                self._offer_more(node, before, frames)
            turns_page = before.is_still and run.frame.is_still and _differs(before, run.frame)
            if turns_page and step in ("return", "space") and pages < _MOST_PAGES:
                pages += 1
                node.to_try.appendleft(step)
            if not node.to_try and not node.has_exit and "grid" not in node.offered and run.frame.is_still:
                node.offered.add("grid")
                node.to_try += self._grid(run.frame)
            if node.work > _MOST_WORK_ON_ONE:
                node.to_try.clear()
        return None

    def _arrive(
        self, run: Run, parent: Node | None, hop: list[str], since: float, frames: list[Frame]
    ) -> Node | None:
        """Wait for the screen to settle, and return it as a new node; None if it is not new."""
        passing = Node(self._trials, look_of(frames))
        for _ in range(_SETTLING_PAUSES):
            passing.marks |= passing.look.marks
            hop.append(PAUSE)
            frames += _play(run, [PAUSE])
            if run.frame.is_finished or passing.is_shown_by(look_of(frames)):
                break
            passing = Node(self._trials, look_of(frames))
        look = look_of(frames)
        self.setup |= frozenset().union(*(frame.blocks for frame in frames)) - look.marks
        if parent and (run.frame.is_finished or any(known.is_shown_by(look) for known in self.nodes)):
            return None
        node = Node(self._trials, look, parent, tuple(hop), (run.frame.now - since) / 1000, set(look.marks))
        self.nodes.append(node)
        if parent:
            parent.has_exit = True
        if not node.is_dead_end and len(node.ancestors) < _MOST_DEPTH:
            node.to_try += self._first_presses(_fullest(frames))
            node.offered |= set(node.to_try)
        return node

    def _first_presses(self, frame: Frame) -> Iterator[str]:
        """Yield the presses and waits to try on a new screen, those likeliest to get past it first."""
        code, mentioned = self._trials.code, self._trials.keys_to_try()
        ways_on = [step for step in menus.ways_on(frame.texts) if code.reads_mouse or "click" not in step]
        clicks = [click for click in menus.clicks(frame) if click not in ways_on] if code.reads_mouse else []
        yield from dict.fromkeys([*ways_on, "return", "space"])
        if code.reads_mouse:  # a menu may want its choices made first
            labelled = [step for step in clicks if step in (menus.click_on(text[1:]) for text in frame.texts)]
            yield from dict.fromkeys([*clicks[: max(len(labelled), 1)], *labelled])
            yield from ways_on[:2]
            yield from clicks[max(len(labelled), 1) :]
            yield menus.click_on((0, 0, *frame.size))
        yield from (key for key in mentioned if key in USUAL_KEYS and key not in ("return", "space"))
        yield from (key for key in USUAL_KEYS if key not in (*mentioned, "return", "space"))
        yield from (key for key in mentioned if key not in (*USUAL_KEYS, "q", "p"))
        yield from ("a", "return", *ways_on[:2])  # as after typing a name
        if "down" in mentioned:
            yield from ("down", "return" if "return" in mentioned else "space") * 2
        yield from _LONG_WAIT
        yield from ("return", "space", *ways_on[:1])

    def _offer_more(self, node: Node, before: Frame, frames: list[Frame]) -> None:
        """Add presses for the buttons and prompts that have appeared since the screen was reached."""
        frame = frames[-1]._replace(buttons=[box for each in frames for box in each.buttons])
        known = {thing.site for thing in before.things}
        new_things = [thing for thing in frame.things if thing.site not in known]
        steps = menus.ways_on(frame.texts)
        if self._trials.code.reads_mouse:
            steps += menus.clicks(
                frame._replace(things=new_things, texts=[t for t in frame.texts if words.NOT_PLAY(t[0])])
            )
        steps = [step for step in dict.fromkeys(steps) if step not in node.offered]
        if self._trials.code.reads_mouse and frame.is_still:
            later = [
                click for click in menus.clicks(frame) if click not in node.offered and click not in steps
            ]
            node.to_try += later
            node.offered.update(later)
        node.to_try.extendleft(reversed(steps))
        node.offered.update(steps)

    def _grid(self, frame: Frame) -> list[str]:
        """Return clicks all over a screen that is one picture, the middle columns first."""
        if not self._trials.code.reads_buttons or len(frame.things) > 3:
            return []
        (width, height), (across, down) = frame.size, _GRID
        columns = sorted(range(across), key=lambda column: abs(column - across // 2))
        cells = ((column * width / across, row * height / down) for column in columns for row in range(down))
        return [menus.click_on((x, y, width / across, height / down)) for x, y in cells]


def _play(run: Run, steps: Iterable[str]) -> list[Frame]:
    """Play steps such as `space` and `wait 1`, and return their frames."""
    frames = []
    for held in presses(run, list(steps)):
        if run.frame.is_finished:
            break
        frames.append(run.step(held))
    return frames or [run.frame]


def _fullest(frames: list[Frame]) -> Frame:
    """Return the last frame that drew anything, since some screens are drawn only once."""
    return next((frame for frame in reversed(frames) if len(frame.things)), frames[-1])


def _differs(one: Frame, other: Frame) -> bool:
    return list(one.things) != list(other.things) or one.texts != other.texts
