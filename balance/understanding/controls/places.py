"""Finding the cells, cards and buttons of a game that is played by clicking or dragging."""

import itertools
import math
import random
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from balance.hosts import keys
from balance.hosts.frame import NO_INPUT, Box, Frame, Input, Position, Thing
from balance.hosts.protocol import Run
from balance.understanding import menus, words
from balance.understanding.controls.actions import Controls
from balance.understanding.inputs import Inputs, gesture
from balance.understanding.outline import Outline
from balance.understanding.screens import CHANGED_SHARE, Screen
from balance.understanding.trials import Trial, all_blocks

_LEAST_CELLS, _CELLS_TRIED = 4, 3  # of one size, drawn by one call
_MOST_LONE, _MOST_PLACES, _MOST_RUNS = 20, 700, 6
_GROUND_CLICKS, _TARGET_ROUNDS = 10, 10
_GROUND_GRID = (12, 9)
_SMALLEST, _LEAST_PITCH = 8, 16  # pixels
_DRAGS = 8
_CHANCE = 0.2  # that some lattice fits centres that are on none
GROUND, TARGET = "ground", "target"  # the groups of clicks on nothing, and on things that come and go


class _Click(NamedTuple):
    """One click of a survey, and what followed it at once."""

    group: object  # the same for the cells of a board
    place: Position
    blocks: frozenset[str]  # that never ran without a click
    appeared: list[Thing]  # and that stay put
    has_changed: bool  # whether something at the place did
    leaves: bool


class Survey:
    """Clicks on a sample of all that a screen shows, and finds out which places answer."""

    def __init__(self, screen: Screen, outline: Outline, controls: Controls) -> None:
        self._screen, self._outline, self._controls = screen, outline, controls
        self._size, self._random = screen.trials.rules.size, random.Random(0)
        self._clicks: list[_Click] = []
        self._tested: Counter[Box] = Counter()  # the game's own buttons, by the frames that tested them
        self._quiet = set(all_blocks(screen.idle.frames))  # blocks that run without a click
        self._groups: dict[object, list[Box]] = {}

    def add_places(self, least_buttons: int) -> list[str]:
        """Add a click on each place that answers to the controls, if there are enough. Return those clicks."""
        self._groups = self._fixed_groups()
        plan = deque(self._plan())
        for _ in range(_MOST_RUNS):
            if plan:
                self._screen.trials.run(partial(self._click_through, plan), seed=0)
        answering = self._answering()
        self._controls.clicked = {
            group[1] for group in answering if isinstance(group, tuple) and group[0] == TARGET
        }
        boxes = [box for group in self._groups if group in answering for box in self._groups[group]]
        boxes += [box for box in self._tested if self._is_fixed(box) and self._is_play(box)]
        places = _apart(boxes)
        has_ground = GROUND in answering or (bool(places) and self._has_drags)
        if has_ground and not any(
            len(self._groups[group]) > 30 for group in answering if group in self._groups
        ):
            cells = self._lattice()
            if cells or len(places) >= least_buttons or self._waits_for_player():
                places = _apart([*boxes, *(cells or self._grid(answering))])
        if len(places) < least_buttons:
            return []
        verbs = ["click", *(["right click"] if self._has_right_clicks(places) else [])]
        verbs += ["drag"] if self._has_drags else []
        self._controls.places = [
            f"{verb} {x} {y}" for verb in verbs for x, y in places[: _MOST_PLACES // len(verbs) * 2]
        ]
        return self._controls.places

    def _waits_for_player(self) -> bool:
        return all(frame.is_still for frame in self._screen.idle.frames[3:])

    def _fixed_groups(self) -> dict[object, list[Box]]:
        """Return the boxes that stay put and are the same on another seed: boards' cells together, others alone."""
        screen = self._screen
        other = screen.play(_resting, seed=1)
        lasting = {thing.box for frame in other.frames for thing in frame.things}
        late = {thing.box for thing in screen.idle.frames[-1].things} or lasting
        things = [
            t for t in screen.shown.things if t.box in lasting and t.box in late and self._is_small(t.box)
        ]
        alike: dict[object, list[Box]] = defaultdict(list)
        for thing in things:
            alike["cells", thing.site if thing.colour else "", thing.width, thing.height].append(thing.box)
        groups = {
            key: list(dict.fromkeys(boxes))
            for key, boxes in alike.items()
            if len(set(boxes)) > 2 * _LEAST_CELLS
        }
        cells = [box for boxes in groups.values() for box in boxes]
        pictures = [thing.box for thing in things if thing.colour and thing.box not in set(cells)]
        lone = [*screen.shown.buttons, *pictures, *(thing.box for thing in things if not thing.colour)]
        for box in [box for box in _distinct_boxes(lone) if self._is_small(box) and box not in cells][
            :_MOST_LONE
        ]:
            groups["lone", box] = [box]
        return groups

    def _is_small(self, box: Box) -> bool:
        is_inside = menus.contains((0, 0, self._size[0] - 1, self._size[1] - 1), box)
        return is_inside and min(box[2:]) >= _SMALLEST and box[2] * box[3] < math.prod(self._size) / 5

    def _plan(self) -> Iterator[tuple[object, Position | None]]:
        """Yield each click's group and place. After a button come other places, as after choosing a tower."""
        boards = [group for group in self._groups if _kind(group) == "cells"]

        def elsewhere(count: int) -> Iterator[tuple[object, Position | None]]:
            for _ in range(count):
                yield GROUND, (self._random.randrange(self._size[0]), self._random.randrange(self._size[1]))
                if boards:
                    board = self._random.choice(boards)
                    yield board, _middle(self._random.choice(self._groups[board]))

        for board in boards:
            yield from (
                (board, _middle(box)) for box in self._random.sample(self._groups[board], _CELLS_TRIED)
            )
        yield from elsewhere(_GROUND_CLICKS)
        for group, boxes in self._groups.items():
            if group not in boards and self._is_play(boxes[0]):
                yield group, _middle(boxes[0])
                yield from elsewhere(2)
        yield from [(TARGET, None)] * _TARGET_ROUNDS

    def _click_through(self, plan: deque[tuple[object, Position | None]], run: Run, _: Trial) -> None:
        screen = self._screen
        for held in screen.idle.lead_in:
            run.step(held)
        usual = {words.without_numbers(text) for text in screen.shown.strings}
        while plan and not run.frame.is_finished:
            group, place = plan.popleft()
            if place is None:
                group, place = self._next_target(run)
            if place is None or run.frame.is_finished:
                continue
            before = [run.step(Input(position=place)) for _ in range(2) if not run.frame.is_finished]
            self._quiet |= all_blocks(before[1:])
            after = [run.step(held) for held in gesture(_click(place))[1:] if not run.frame.is_finished]
            self._tested.update(box for frame in (*before, *after) for box in frame.buttons)
            if not after:
                return
            stopped = screen.trials.size_of(screen.core - all_blocks(after[-2:]))
            leaves = run.frame.is_finished or stopped >= CHANGED_SHARE * max(
                screen.trials.size_of(screen.core), 1
            )
            leaves = leaves or bool(words.outcomes(run.frame.texts, usual))
            self._clicks.append(
                _Click(group, place, all_blocks(after), *_changes(before, after, place), leaves)
            )
            if leaves:
                return

    def _next_target(self, run: Run) -> tuple[object, Position | None]:
        """Wait a moment, and return the group and place of a thing that is not fixed; the least tried first."""
        until = run.frame.now + 600
        while run.frame.now < until and not run.frame.is_finished:
            self._quiet |= run.step(NO_INPUT).blocks
        fixed = {box for boxes in self._groups.values() for box in boxes}
        tried = Counter(click.group for click in self._clicks)
        loose = [t for t in run.frame.things if t.colour and t.box not in fixed and self._is_small(t.box)]
        loose = [thing for thing in loose if not menus.contains(thing.box, (*run.frame.pointer, 0, 0))]
        thing = min(loose, key=lambda thing: tried[TARGET, thing.call], default=None)
        return ((TARGET, thing.call), thing.centre) if thing else (TARGET, None)

    def _answering(self) -> set[object]:
        """Return the groups in which some click did more than every click does, and stayed in the game."""
        extras = [click.blocks - self._quiet for click in self._clicks]
        counts = Counter(block for blocks in extras for block in blocks)
        facts, answering = self._outline.facts, set()
        for click, blocks in zip(self._clicks, extras, strict=True):
            own = [name for name in blocks if counts[name] < 0.8 * len(extras) and facts[name].code]
            is_lone = _kind(click.group) == "lone"
            handlers = [name for name in own if facts[name].holds]
            if is_lone and (click.leaves or any(self._outline.starts_again(name) for name in handlers)):
                self._controls.leaving += [
                    box for box in self._groups.pop(click.group, []) if self._is_a_button(box)
                ]
                self._tested = Counter(
                    {
                        box: n
                        for box, n in self._tested.items()
                        if not menus.contains(box, (*click.place, 0, 0)) or len(self._tested) > 30
                    }
                )
            elif click.has_changed or (own and (click.group != GROUND or self._is_on_nothing(click.place))):
                answering.add(click.group)
        return answering

    def _is_a_button(self, box: Box) -> bool:
        """Return whether a box is small, and none of a board's cells is under it, which may end the game too."""
        cells = (cell for group, boxes in self._groups.items() if _kind(group) == "cells" for cell in boxes)
        return box[2] * box[3] < math.prod(self._size) / 20 and not any(
            menus.contains(cell, box) for cell in cells
        )

    def _is_on_nothing(self, place: Position) -> bool:
        boxes = (*self._tested, *(box for boxes in self._groups.values() for box in boxes))
        return not any(menus.contains(box, (*place, 0, 0)) for box in boxes)

    @cached_property
    def _other_seeds_buttons(self) -> set[Box]:
        trial = self._screen.play(_clicking_about(self._size), seed=1)
        return {box for frame in trial.frames for box in frame.buttons}

    def _is_fixed(self, box: Box) -> bool:
        return self._is_small(box) and box in self._other_seeds_buttons and self._tested[box] > 1

    def _is_play(self, box: Box) -> bool:
        labels = [text[0] for text in self._screen.shown.texts if menus.contains(box, text[1:])]
        return not any(
            words.NOT_PLAY(label) or (words.GO[1](label) and "new" in label.casefold()) for label in labels
        )

    def _lattice(self) -> list[Box]:
        """Return the cells that the screen's lines draw, or that things snap to; none if there are none."""
        things = self._screen.shown.things
        xs = sorted(
            {round(t.x + t.width / 2) for t in things if t.width < _SMALLEST and t.height > 6 * _SMALLEST}
        )
        ys = sorted(
            {round(t.y + t.height / 2) for t in things if t.height < _SMALLEST and t.width > 6 * _SMALLEST}
        )
        across, down = _between(xs, self._size[0]), _between(ys, self._size[1])
        if not (across and down):
            centres = [thing.centre for click in self._clicks for thing in click.appeared]
            across, down = (
                _snapped({centre[axis] for centre in centres}, self._size[axis]) for axis in (0, 1)
            )
        return [(x - 4, y - 4, 8, 8) for y in down for x in across]

    def _grid(self, answering: set[object]) -> list[Box]:
        """Return evenly spaced places, but for those on a board whose cells are clicked already."""
        (width, height), (across, down) = self._size, _GROUND_GRID
        boards = (self._groups[group] for group in answering if _kind(group) == "cells")
        cells = [(x - 4, y - 4, w + 8, h + 8) for board in boards for x, y, w, h in board]  # with their gaps
        grid = [
            ((x + 0.5) * width / across - 4, (y + 0.5) * height / down - 4, 8, 8)
            for y in range(down)
            for x in range(across)
        ]
        return [box for box in grid if not any(menus.contains(cell, box) for cell in cells)]

    def _has_right_clicks(self, places: list[Position]) -> bool:
        sample = self._random.sample(places, min(len(places), 4))
        inputs = [held for x, y in sample for held in gesture(keys.action(f"right click {x} {y}"))]
        hovering = [held._replace(held=frozenset()) for held in inputs]
        clicking = [held._replace(held=frozenset(["click"] if held.held else [])) for held in inputs]
        right, *others = (
            self._screen.play(lambda run, each=each: each) for each in (inputs, hovering, clicking)
        )
        return all(self._screen.shows_difference(right, other) for other in others)

    @cached_property
    def _has_drags(self) -> bool:
        """Whether dragging from one place to another does what no click at either end does."""
        if not self._screen.trials.code.reads_drags:
            return False
        draws, (width, height) = random.Random(1), self._size
        fixed = {box for boxes in self._groups.values() for box in boxes}
        pieces = (t.box for t in self._screen.shown.things if t.colour and t.box not in fixed)
        boxes = [draws.choice(boxes) for boxes in self._groups.values() for _ in range(min(len(boxes), 4))]
        boxes += [box for box in pieces if self._is_small(box)][-4:]  # which are drawn last
        boxes = [box for box in boxes if self._is_play(box)][: 2 * _DRAGS] or [(width / 2, height / 2, 0, 0)]
        pairs = []
        for box in itertools.islice(itertools.cycle(boxes), max(len(boxes), _DRAGS)):
            (x, y), near = _middle(box), len(pairs) % 2 and box[2]
            near = near if x + near < width else -near
            pairs.append(
                ((x, y), (int(x + near), y) if near else (draws.randrange(width), draws.randrange(height)))
            )
        patterns = (
            "01111100",
            "01100000",
            "00000110",
            "00000000",
        )  # a drag, a click at each end, and no press
        dragged, *others = (self._screen.play(_moving(pairs, pattern)) for pattern in patterns)
        ends = slice(len(patterns[0]) - 1, self._screen.frames_of_play(dragged), len(patterns[0]))
        return all(dragged.pictures[ends] != other.pictures[ends] for other in others)


def _kind(group: object) -> str:
    return group[0] if isinstance(group, tuple) else str(group)


def _middle(box: Box) -> Position:
    return round(box[0] + box[2] / 2), round(box[1] + box[3] / 2)


def _click(place: Position) -> keys.Action:
    return keys.action(f"click {max(place[0], 0)} {max(place[1], 0)}")


def _resting(run: Run) -> list[Input]:
    return [NO_INPUT] * 6


def _clicking_about(size: tuple[int, int]) -> Inputs:
    places = [(size[0] * fifth // 5, size[1] * fifth // 5) for fifth in range(1, 5)]
    return lambda run: [held for place in places for held in gesture(_click(place))]


def _moving(pairs: list[tuple[Position, Position]], pressed: str) -> Inputs:
    """Return inputs that go from each first place to its second, with the button down in the frames marked 1."""
    held = [frozenset(["click"] if mark == "1" else []) for mark in pressed]
    frames = [Input(down, pair[at > 3]) for pair in pairs for at, down in enumerate(held)]
    return lambda run: frames


def _changes(before: list[Frame], after: list[Frame], place: Position) -> tuple[list[Thing], bool]:
    """Return the things that appeared near a click and stay put, and whether a resting thing there changed."""
    earlier, last = set(before[-1].things), set(after[-1].things)
    drawn_once = {thing for frame in after for thing in frame.things} if not last else set()
    staying = (last & set(after[max(len(after) - 2, 0)].things)) | drawn_once
    appeared = [
        t
        for t in staying - earlier
        if math.dist(t.centre, place) <= max(t.width, t.height, 30) and t.area < 40_000
    ]
    resting = earlier & set(before[0].things)
    gone = [thing for thing in resting - last if last and menus.contains(thing.box, (*place, 0, 0))]
    return sorted(appeared, key=lambda thing: thing.box), bool(appeared or gone)


def _distinct_boxes(boxes: Sequence[Box]) -> list[Box]:
    kept: list[Box] = []
    for box in boxes:
        if not any(menus.contains(box, other) and menus.contains(other, box) for other in kept):
            kept.append(box)
    return kept


def _apart(boxes: Sequence[Box]) -> list[Position]:
    """Return the middles of these boxes, with one for those that are the same button, in reading order."""
    return sorted(map(_middle, _distinct_boxes(list(dict.fromkeys(boxes)))), key=lambda place: place[::-1])


def _between(lines: list[int], side: int) -> list[int]:
    """Return the middles of the cells between evenly spaced lines, and of any that fit beyond the outermost."""
    gaps = np.diff(lines)
    if (
        not len(gaps)
        or (pitch := float(np.median(gaps))) < _LEAST_PITCH
        or np.mean(abs(gaps - pitch) < 3) < 0.7
    ):
        return []
    middles = np.arange(lines[0] - pitch / 2, lines[-1] + pitch, pitch)
    return [round(middle) for middle in middles if pitch / 3 < middle < side - pitch / 3]


def _snapped(centres: set[int], side: int) -> list[int]:
    """Return every position along a side on the coarsest lattice that has these centres."""
    offsets = np.array(sorted(centres)) - min(centres, default=0)
    if len(offsets) == 3 and abs(offsets[2] - 2 * offsets[1]) <= 1 and offsets[1] > side / 5:
        return sorted(centres)
    for pitch in range(side // 2, _LEAST_PITCH - 1, -1):
        is_no_chance = (4 / pitch) ** (len(offsets) - 1) < _CHANCE / side
        if is_no_chance and np.mean(abs(offsets - np.round(offsets / pitch) * pitch) <= 1.5) > 0.85:
            return list(range(min(centres) % pitch, side, pitch))
    return []
