"""Finding walls that are painted into a backdrop, by the colours that the player never stands on."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from balance.hosts.frame import Colour
from balance.hosts.protocol import Run
from balance.understanding.inputs import at_random
from balance.understanding.rules import MAP_SIDE, ThingKind
from balance.understanding.session import Session
from balance.understanding.things.colours import SAME_COLOUR, is_same_colour
from balance.understanding.trials import Trial, Trials

_SEEDS, _SECONDS = (20, 21, 22, 23), 4.0
_EVERY = 2  # frames
_MOST_COLOURS, _LEAST_RANGE = 3, 8  # of the ground; and pixels, that the avatar must move each way
_TOUCHING = 1.6  # times the avatar's half size
_RARE_SHARE = 0.03  # of frames; a colour that is under the player so seldom was only reached in a crash
_WALL_SHARES = 0.03, 0.9  # of the backdrop, at least and at most


def walls_in(backdrop: np.ndarray, ground: Sequence[Colour]) -> np.ndarray:
    """Return a mask of the backdrop's pixels that have none of the colours of the ground."""
    apart = backdrop[:, :, None].astype(np.int32) - np.array(ground, np.int32)
    return np.asarray(np.einsum("yxgc,yxgc->yxg", apart, apart).min(axis=-1) >= SAME_COLOUR**2)


def find_ground(trials: Trials, avatar: ThingKind) -> tuple[Colour, ...]:
    """Return the colours that the player keeps to; empty unless random play ran up against others."""
    cell = max(trials.rules.size) / MAP_SIDE
    visits: list[tuple[np.ndarray, np.ndarray]] = []
    for seed in _SEEDS:
        trials.run(partial(_visit, trials, avatar, visits), seed)
        if not visits:
            return ()
    is_scrolled = not np.array_equal(visits[0][0], visits[-1][0])
    if not is_scrolled and np.ptp([box[:2] for _, box in visits], axis=0).min() < _LEAST_RANGE:
        return ()  # on one line, the avatar shows nothing of what the colours mean
    under = [tuple(backdrop[_pixel(backdrop, box[:2] / cell)].tolist()) for backdrop, box in visits]
    ground: list[Colour] = []
    while len(under) > _RARE_SHARE * len(visits) and len(ground) <= _MOST_COLOURS:
        ground.append(max(sorted(set(under)), key=under.count))
        under = [colour for colour in under if not is_same_colour(colour, ground[-1])]
    if (
        len(ground) > _MOST_COLOURS
        or not _WALL_SHARES[0] < walls_in(visits[0][0], ground).mean() < _WALL_SHARES[1]
    ):
        return ()
    for backdrop, box in visits:
        reach = _TOUCHING * box[2:] / cell + 1
        (top, left), (bottom, right) = (_pixel(backdrop, box[:2] / cell + way * reach) for way in (-1, 1))
        if walls_in(backdrop[top : bottom + 1, left : right + 1], ground).any():
            return tuple(ground)
    return ()


def _pixel(backdrop: np.ndarray, place: np.ndarray) -> tuple[int, int]:
    """Return the row and column of the backdrop that are nearest to a place, given as x and y."""
    row, column = np.clip(place[::-1].astype(int), 0, np.subtract(backdrop.shape[:2], 1))
    return row, column


def _visit(
    trials: Trials, avatar: ThingKind, visits: list[tuple[np.ndarray, np.ndarray]], run: Run, trial: Trial
) -> None:
    """Play at random, and add the backdrop and the avatar's centre and half size to `visits` now and then."""
    rules, calls = trials.rules, {(unit.site, unit.owner) for unit in avatar.units}
    session = Session(run, rules)
    session.start()
    for at, held in enumerate(at_random(rules.actions, trial.seed, _SECONDS * math.sqrt(trials.thrift))(run)):
        session.step(held)
        if session.is_over:
            return
        if at and not at % _EVERY:
            backdrop = run.backdrop(max(rules.size) / MAP_SIDE)
            if backdrop is None:
                return
            if thing := next((each for each in run.frame.things if each.call in calls), None):
                visits.append((backdrop, np.array([*thing.centre, thing.width / 2, thing.height / 2])))
