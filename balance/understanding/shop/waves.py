"""Watching a shop game's enemies with nothing bought, and finding the presses that cost nothing but help."""

import itertools
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from balance.hosts import keys
from balance.hosts.frame import Call
from balance.understanding import menus
from balance.understanding.rules import Rules
from balance.understanding.shop import traffic
from balance.understanding.shop.shopper import Shopper
from balance.understanding.shop.visits import Purchase, Visits, apart
from balance.understanding.things.units import call_of
from balance.understanding.trials import MOST_WORK, read_numbers

LOOK_SECONDS = 0.5  # from one look at the enemies to the next
_GLANCE_SECONDS = 0.12  # over longer, one enemy could be taken for the one behind it
_QUIET_SECONDS, _ANSWER_SECONDS = 30, 6  # with no enemy: before a press is tried, and for each one
_WATCHED_SECONDS, _CHORE_SECONDS = 90, 16
_MOST_LATE_BUTTONS = 8
_LEAST_WAY = 0.25  # of the window's side, that the things of one call must go in all


class Waves(NamedTuple):
    """What happens in a game in which nothing is bought."""

    enemies: tuple[Call, ...]
    traffic: tuple[tuple[float, ...], ...]
    fallen: list[str]  # of the watched variables
    next_wave: str  # the press that brought enemies, if they had stayed away
    wave_button: tuple[Call, ...]


def collect(shopper: Shopper, rules: Rules, chores: Sequence[str]) -> None:
    """Make each chore once. One such as `click on Sun` is made only if there is such a thing."""
    for chore in chores:
        if not (action := keys.action(chore)).target:
            shopper.press([chore])
            continue
        calls, (width, height) = _calls_of(rules, chore), rules.size
        places = (thing.centre for thing in shopper.things if thing.call in calls)
        if place := next(
            (place for place in places if 0 <= place[0] < width and 0 <= place[1] < height), None
        ):
            shopper.press([f"{min(action.held, default='mouse')} site"], place)


def _calls_of(rules: Rules, chore: str) -> set[Call]:
    kinds = (kind for kind in rules.kinds if kind.name.casefold() == keys.action(chore).target)
    return {call_of(unit) for kind in kinds for unit in kind.units}


def find_chores(visits: Visits) -> tuple[str, ...]:
    """Return the clicks on things that bring in money, such as on a coin that has dropped."""

    def earnings(chores: Sequence[str], shopper: Shopper) -> float:
        until = shopper.session.seconds + _CHORE_SECONDS
        while shopper.session.seconds < until and not shopper.session.is_over:
            collect(shopper, visits.rules, chores)
            shopper.wait(LOOK_SECONDS)
        return shopper.money if not shopper.paid else 0

    clicks = [action for action in visits.rules.actions if keys.action(action).target]
    idle = (visits.play(partial(earnings, ())) or 0) if clicks else 0
    return tuple(click for click in clicks if (visits.play(partial(earnings, [click])) or 0) > idle + 1)


def look(
    shopper: Shopper, seconds: float, side: int, calls: Container[Call] | None = None
) -> list[traffic.Move]:
    """Wait for `seconds` or a little longer, and return what is then moving. `calls` picks some things."""
    shopper.wait(seconds - _GLANCE_SECONDS)
    before = traffic.feet_of(shopper.things, side, calls)
    shopper.wait(_GLANCE_SECONDS)
    return traffic.moves(before, traffic.feet_of(shopper.things, side, calls), side)


class WaveCaller:
    """Makes the press that calls a wave, but only while its button looks as it did when this was made."""

    def __init__(self, shopper: Shopper, press: str, button: Iterable[Call] | None = None) -> None:
        self._shopper, self.press = shopper, press
        self.button = frozenset(self._drawn_there() if button is None else button)

    def _drawn_there(self) -> set[Call]:
        place = keys.action(self.press).position
        return {t.call for t in self._shopper.things if place and menus.contains(t.box, (*place, 0, 0))}

    def call(self) -> None:
        """Press, unless the button is gone: a click on the bare ground might build there."""
        if self.press and self.button <= self._drawn_there():
            self._shopper.press([self.press])
            self._shopper.point_away()


def _to_try(visits: Visits, shopper: Shopper, callers: Sequence[str]) -> Iterator[str]:
    """Yield the callers, and then clicks on what was not on the first screen."""
    yield from callers
    known = [*visits.button_places, *itertools.chain(*visits.slots)]
    new = apart(visits.targets(shopper.session.run.frame), known)[:_MOST_LATE_BUTTONS]
    yield from (f"click {x} {y}" for x, y in new)


def watch(
    visits: Visits, chores: Sequence[str], callers: Sequence[str], watched: Sequence[str], bought: Purchase
) -> Waves | None:
    """Return what the enemies do, or None if none come. If they stay away, `callers` are tried in turn."""
    pickings = {call for chore in chores for call in _calls_of(visits.rules, chore)}

    def errand(known: Container[Call] | None, shopper: Shopper) -> Waves | None:
        shopper.press(bought.presses if known else (), bought.site)
        run, moved, untried = shopper.session.run, list[traffic.Move](), _to_try(visits, shopper, callers)
        lowest = first = read_numbers(run.frame, watched)
        caller = tried = WaveCaller(shopper, "")
        quiet, active, most_work = 0.0, 0.0, run.work + 3 * MOST_WORK
        while (
            active < _WATCHED_SECONDS and not shopper.session.is_over and (run.work < most_work or not moved)
        ):
            moves = [
                move for move in look(shopper, LOOK_SECONDS, visits.side, known) if move[0] not in pickings
            ]
            lowest = list(map(min, lowest, read_numbers(run.frame, watched)))
            if moves:
                moved, active, quiet = moved + moves, active + LOOK_SECONDS, max(quiet - _ANSWER_SECONDS, 0)
                caller = caller if caller.press or quiet else tried
            elif (quiet := quiet + LOOK_SECONDS) > _QUIET_SECONDS + _ANSWER_SECONDS:
                if caller.press or not (press := next(untried, "")):
                    break
                (tried := WaveCaller(shopper, press)).call()
                quiet = _QUIET_SECONDS
            else:
                caller.call()
        ways = Counter[Call]()
        for call, _, move in moved:
            ways[call] += round(abs(move) * LOOK_SECONDS / _GLANCE_SECONDS)
        enemies = sorted(call for call, way in ways.items() if way > _LEAST_WAY * visits.side)
        rows = traffic.summed([move for move in moved if move[0] in enemies], visits.side)
        fallen = [name for name, was, least in zip(watched, first, lowest, strict=True) if least < was]
        return (
            Waves(tuple(enemies), rows, fallen, caller.press, tuple(sorted(caller.button)))
            if enemies
            else None
        )

    seen = visits.play(partial(errand, None))
    # A map with nothing on it may pass for a pause between waves, which is then pressed through unasked.
    if seen and not seen.next_wave and (built_up := visits.play(partial(errand, seen.enemies))):
        return seen._replace(next_wave=built_up.next_wave, wave_button=built_up.wave_button)
    return seen
