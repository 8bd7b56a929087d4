"""Finding the cells, cards and buttons of a game that is played by clicking or dragging."""

import math
import random
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Literal, NamedTuple

from balance.hosts import keys
from balance.hosts.frame import NO_INPUT, Box, Call, Frame, Input, Position, Thing
from balance.hosts.protocol import Run
from balance.understanding import menus, words
from balance.understanding.controls import drags, lattice
from balance.understanding.controls.actions import Controls
from balance.understanding.inputs import Inputs, exactly, gesture
from balance.understanding.outline import Outline
from balance.understanding.screens import CHANGED_SHARE, Screen
from balance.understanding.trials import MOST_WORK, Trial, all_blocks

_MOST_WITHOUT_BOARD = 8  # more boxes than this, of one size and drawn by one call, are a board's cells
_CELLS_TRIED = 3  # of each board
_MOST_LONE, _MOST_ACTIONS, _MOST_RUNS = 20, 1400, 6
_GROUND_CLICKS, _TARGET_ROUNDS = 10, 10
_SMALLEST = 8  # pixels on a side, of anything that may be clicked
_MANY_CELLS = 30  # more boxes than this are a whole board
_COMMON_SHARE = 0.8  # a block that runs after this share of clicks says nothing of the place clicked
_TARGET_WAIT_MS = 600  # before each click on a thing that comes and goes


class _Group(NamedTuple):
    """Places that should react alike to a click: a board's cells, a button, targets or the background."""

    kind: Literal["cells", "lone", "target", "ground"]
    look: tuple[str, float, float] | None = None  # the drawing site, width and height of cells
    box: Box | None = None  # of a lone button or picture
    call: Call | None = None  # that draws a target


_GROUND, _ANY_TARGET = _Group("ground"), _Group("target")
_Planned = tuple[_Group, Position | None]  # a click to make; a target's place is found when its turn comes


class _Click(NamedTuple):
    """One test click, and what the game did straight after it."""

    group: _Group
    place: Position
    blocks: frozenset[str]  # that ran during the click and just after it
    appeared: list[Thing]  # the things that appeared near the place and stayed put
    has_changed: bool  # whether something at the place appeared or went
    leaves: bool  # whether play stopped, with no word of a win or a loss


class Survey:
    """Clicks on a sample of the things on a screen, to find the places where a click has an effect."""

    def __init__(self, screen: Screen, outline: Outline, controls: Controls) -> None:
        self._screen, self._outline, self._controls = screen, outline, controls
        self._size, self._random = screen.trials.rules.size, random.Random(0)
        self._clicks: list[_Click] = []
        self._tested: Counter[Box] = Counter()  # the game's own buttons, by the frames that tested them
        self._quiet = set(all_blocks(screen.idle.frames))  # blocks that run without a click
        self._groups: dict[_Group, list[Box]] = {}

    def add_places(self, least_buttons: int) -> list[str]:
        """Add to the controls, and return, a click action for each place where clicking has an effect.

        Nothing is added if there are fewer than `least_buttons` such places.
        """
        self._groups = self._fixed_groups()
        plan = deque(self._plan())
        for _ in range(_MOST_RUNS):
            if plan:
                self._screen.trials.run(partial(self._click_through, plan), seed=0)
        answering = self._answering()
        self._controls.clicked = {group.call for group in answering if group.call}
        boxes = [box for group in self._groups if group in answering for box in self._groups[group]]
        if (
            not boxes and _GROUND not in answering and self._controls.moves
        ):  # a hidden menu's buttons are tested too
            return []
        boxes += [box for box in self._tested if self._is_fixed(box) and self._is_play(box)]
        places = _apart(boxes)
        has_ground = _GROUND in answering or (bool(places) and self._has_drags)
        has_board = any(len(self._groups.get(group, ())) > _MANY_CELLS for group in answering)
        if has_ground and not has_board:
            cells = self._lattice()
            if cells or len(places) >= least_buttons or self._waits_for_player():
                places = _apart([*boxes, *(cells or self._grid(answering))])
        if len(places) < least_buttons:
            return []
        verbs = ["click", *(["right click"] if self._has_right_clicks(places) else [])]
        verbs += ["drag"] if self._has_drags else []
        self._controls.places = [
            f"{verb} {x} {y}" for verb in verbs for x, y in places[: _MOST_ACTIONS // len(verbs)]
        ]
        return self._controls.places

    def _waits_for_player(self) -> bool:
        """Return whether nothing moves on the screen until something is pressed."""
        return all(frame.is_still for frame in self._screen.idle.frames[3:])

    def _fixed_groups(self) -> dict[_Group, list[Box]]:
        """Return the boxes drawn in the same place on two seeds, grouped into boards and single buttons."""
        screen = self._screen
        other = screen.play(exactly([NO_INPUT] * 6), seed=1)
        lasting = {thing.box for frame in other.frames for thing in frame.things}
        late = {thing.box for thing in screen.idle.frames[-1].things} or lasting
        things = [
            t for t in screen.shown.things if t.box in lasting and t.box in late and self._is_small(t.box)
        ]
        alike: dict[_Group, list[Box]] = defaultdict(list)
        for thing in things:
            look = thing.site if thing.colour else "", thing.width, thing.height
            alike[_Group("cells", look=look)].append(thing.box)
        groups = {
            key: list(dict.fromkeys(boxes))
            for key, boxes in alike.items()
            if len(set(boxes)) > _MOST_WITHOUT_BOARD
        }
        cells = [box for boxes in groups.values() for box in boxes]
        pictures = [thing.box for thing in things if thing.colour and thing.box not in set(cells)]
        lone = [*screen.shown.buttons, *pictures, *(thing.box for thing in things if not thing.colour)]
        lone = [box for box in _distinct_boxes(lone) if self._is_small(box) and box not in cells]
        for box in lone[:_MOST_LONE]:
            groups[_Group("lone", box=box)] = [box]
        return groups

    def _is_small(self, box: Box) -> bool:
        is_inside = menus.contains((0, 0, self._size[0] - 1, self._size[1] - 1), box)
        return is_inside and min(box[2:]) >= _SMALLEST and box[2] * box[3] < math.prod(self._size) / 5

    def _plan(self) -> Iterator[_Planned]:
        """Yield the group and position of each test click to make.

        After a button come clicks elsewhere, since the button may choose something to place, such as a tower.
        """
        boards = [group for group in self._groups if group.kind == "cells"]

        def elsewhere(count: int) -> Iterator[_Planned]:
            for _ in range(count):
                yield _GROUND, (self._random.randrange(self._size[0]), self._random.randrange(self._size[1]))
                if boards:
                    board = self._random.choice(boards)
                    yield board, menus.middle(self._random.choice(self._groups[board]))

        for board in boards:
            yield from (
                (board, menus.middle(box)) for box in self._random.sample(self._groups[board], _CELLS_TRIED)
            )
        yield from elsewhere(_GROUND_CLICKS)
        for group, boxes in self._groups.items():
            if group not in boards and self._is_play(boxes[0]):
                yield group, menus.middle(boxes[0])
                yield from elsewhere(2)
        yield from [(_ANY_TARGET, None)] * _TARGET_ROUNDS

    def _click_through(self, plan: deque[_Planned], run: Run, _: Trial) -> None:
        """Make the planned clicks, taking each from `plan`, until one of them stops play."""
        screen = self._screen
        for held in screen.idle.lead_in:
            run.step(held)
        usual = {words.without_numbers(text) for text in screen.shown.strings}
        most_work = run.work + MOST_WORK
        while plan and not run.frame.is_finished and run.work < most_work:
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
            core_size = max(screen.trials.size_of(screen.core), 1)
            is_decided = bool(words.outcomes(run.frame.texts, usual))  # by a move, such as standing on a hand
            leaves = not is_decided and (run.frame.is_finished or stopped >= CHANGED_SHARE * core_size)
            self._clicks.append(
                _Click(group, place, all_blocks(after), *_changes(before, after, place), leaves)
            )
            if leaves or is_decided:
                return

    def _next_target(self, run: Run) -> _Planned:
        """Wait a moment, then return the group and position of a moving or short-lived thing to click.

        The kind of thing that has been clicked least is chosen.
        """
        until = run.frame.now + _TARGET_WAIT_MS
        while run.frame.now < until and not run.frame.is_finished:
            self._quiet |= run.step(NO_INPUT).blocks
        fixed = {box for boxes in self._groups.values() for box in boxes}
        tried = Counter(click.group for click in self._clicks)
        loose = [t for t in run.frame.things if t.colour and t.box not in fixed and self._is_small(t.box)]
        loose = [thing for thing in loose if not menus.contains(thing.box, (*run.frame.pointer, 0, 0))]
        thing = min(loose, key=lambda thing: tried[_Group("target", call=thing.call)], default=None)
        return (_Group("target", call=thing.call), thing.centre) if thing else (_ANY_TARGET, None)

    def _answering(self) -> set[_Group]:
        """Return the groups of places where a click had an effect of its own, without leaving the game."""
        extras = [click.blocks - self._quiet for click in self._clicks]
        counts = Counter(block for blocks in extras for block in blocks)
        facts, answering = self._outline.facts, set()
        starting = all_blocks([*self._screen.idle.opening, self._screen.idle.frames[0]])
        for click, blocks in zip(self._clicks, extras, strict=True):
            own = [name for name in blocks if counts[name] < _COMMON_SHARE * len(extras) and facts[name].code]
            is_lone = click.group.kind == "lone"
            is_handled = not facts or any(facts[name].code for name in blocks)
            handlers = [name for name in own if facts[name].holds]
            if is_lone and (click.leaves or any(self._outline.starts_again(name) for name in handlers)):
                self._controls.leaving += [
                    box for box in self._groups.pop(click.group, []) if self._is_a_button(box)
                ]
                if len(self._tested) <= _MANY_CELLS:
                    for box in [box for box in self._tested if menus.contains(box, (*click.place, 0, 0))]:
                        del self._tested[box]
            elif any(name in starting and self._outline.starts_again(name) for name in handlers):
                continue  # the title's button, which is no longer drawn
            elif (click.has_changed and is_handled) or (
                own and (click.group != _GROUND or self._is_on_nothing(click.place))
            ):
                answering.add(click.group)
        return answering

    def _is_a_button(self, box: Box) -> bool:
        """Return whether a box is small and is not on a board, where a move may also end the game."""
        cells = (cell for group, boxes in self._groups.items() if group.kind == "cells" for cell in boxes)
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
        """Return whether a box that the game checks the mouse against is small, and there on two seeds."""
        return self._is_small(box) and box in self._other_seeds_buttons and self._tested[box] > 1

    def _is_play(self, box: Box) -> bool:
        """Return whether a box has no label that leads away from play, such as `Quit` or `New game`."""
        labels = [text[0] for text in self._screen.shown.texts if menus.contains(box, text[1:])]
        return not any(
            words.NOT_PLAY(label) or (words.GO[1](label) and "new" in label.casefold()) for label in labels
        )

    def _lattice(self) -> list[Box]:
        """Return a board's cells, inferred from its grid lines or from where clicks put pieces."""
        centres = [thing.centre for click in self._clicks for thing in click.appeared]
        return lattice.cells(self._screen.shown.things, centres, self._size)

    def _grid(self, answering: set[_Group]) -> list[Box]:
        """Return evenly spaced boxes to click, except on the boards in `answering`, whose cells are known."""
        boards = (self._groups[group] for group in answering if group.kind == "cells")
        return lattice.grid(self._size, [cell for board in boards for cell in board])

    def _has_right_clicks(self, places: list[Position]) -> bool:
        """Return whether right clicks do what neither hovering nor left clicks do."""
        sample = self._random.sample(places, min(len(places), 4))
        inputs = [held for x, y in sample for held in gesture(keys.action(f"right click {x} {y}"))]
        hovering = [held._replace(held=frozenset()) for held in inputs]
        clicking = [held._replace(held=frozenset(["click"] if held.held else [])) for held in inputs]
        right, *others = (self._screen.play(exactly(each)) for each in (inputs, hovering, clicking))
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
        boxes = [box for box in boxes if self._is_play(box)][: 2 * drags.LEAST_TRIED] or [
            (width / 2, height / 2, 0, 0)
        ]
        return drags.do_more_than_clicks(self._screen, self._size, boxes, draws)


def _click(place: Position) -> keys.Action:
    return keys.action(f"click {max(place[0], 0)} {max(place[1], 0)}")


def _clicking_about(size: tuple[int, int]) -> Inputs:
    places = [(size[0] * fifth // 5, size[1] * fifth // 5) for fifth in range(1, 5)]
    return exactly(held for place in places for held in gesture(_click(place)))


def _changes(before: list[Frame], after: list[Frame], place: Position) -> tuple[list[Thing], bool]:
    """Return the things that appeared near a click and stayed put, and whether anything there changed."""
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
    """Return the boxes without near duplicates: of two that contain each other's middle, the first stays."""
    kept: list[Box] = []
    for box in boxes:
        if not any(menus.contains(box, other) and menus.contains(other, box) for other in kept):
            kept.append(box)
    return kept


def _apart(boxes: Sequence[Box]) -> list[Position]:
    """Return the middles of the boxes in reading order, counting boxes that nearly coincide as one."""
    return sorted(
        map(menus.middle, _distinct_boxes(list(dict.fromkeys(boxes)))), key=lambda place: place[::-1]
    )
