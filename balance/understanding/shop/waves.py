"""Watching a shop game's enemies with nothing bought, and finding the presses that cost nothing but help."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from balance.hosts import keys
from balance.hosts.frame import Call
from balance.understanding.rules import Rules
from balance.understanding.shop import traffic
from balance.understanding.shop.shopper import Shopper
from balance.understanding.shop.visits import Visits
from balance.understanding.trials import MOST_WORK, read_numbers

LOOK_SECONDS = 0.5  # from one look at the enemies to the next
_FIRST_WAVE_SECONDS, _ANSWER_SECONDS, _WATCHED_SECONDS, _CHORE_SECONDS = 35, 3, 110, 16
_LEAST_WAY = 0.25  # of the window's side, that the things of one call must go in all


class Waves(NamedTuple):
    """What happens in a game in which nothing is bought."""

    enemies: tuple[Call, ...]
    traffic: tuple[tuple[float, ...], ...]
    fallen: list[str]  # of the watched variables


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
    return {(unit.site, unit.owner) for kind in kinds for unit in kind.units}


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


def _moves(
    visits: Visits, shopper: Shopper, seconds: float, left_out: set[Call]
) -> Iterator[list[tuple[Call, complex, complex]]]:
    session, feet = shopper.session, traffic.feet_of(shopper.things, visits.side)
    until, most_work = session.seconds + seconds, session.run.work + 3 * MOST_WORK
    while session.seconds < until and not session.is_over and session.run.work < most_work:
        shopper.wait(LOOK_SECONDS)
        before, feet = feet, traffic.feet_of(shopper.things, visits.side)
        yield [move for move in traffic.moves(before, feet, visits.side) if move[0] not in left_out]


def watch(
    visits: Visits, chores: Sequence[str], next_wave: str, watched: Sequence[str], seconds: float = 0
) -> Waves | None:
    """Return what the enemies do, or None if none come. `next_wave` is pressed whenever nothing moves."""
    pickings = {call for chore in chores for call in _calls_of(visits.rules, chore)}

    def errand(shopper: Shopper) -> Waves | None:
        first, moved, ways = read_numbers(shopper.session.run.frame, watched), [], Counter[Call]()
        lowest, waited = first, 0.0
        for moves in _moves(visits, shopper, seconds or _WATCHED_SECONDS, pickings):
            moved += moves
            for call, _, move in moves:
                ways[call] += round(abs(move))
            lowest = list(map(min, lowest, read_numbers(shopper.session.run.frame, watched)))
            if not moves and next_wave:
                shopper.press([next_wave])
                shopper.point_away()
            if shopper.paid or (waited := waited + LOOK_SECONDS * (not moved)) > _FIRST_WAVE_SECONDS:
                return None
        lasting = {call for call, count in Counter(move[0] for move in moved).items() if count > 2}
        enemies = sorted(call for call in lasting if seconds or ways[call] > _LEAST_WAY * visits.side)
        rows = traffic.summed([move for move in moved if move[0] in enemies], visits.side)
        fallen = [name for name, was, least in zip(watched, first, lowest, strict=True) if least < was]
        return Waves(tuple(enemies), rows, fallen) if enemies else None

    return visits.play(errand)


def find_next_wave(visits: Visits, chores: Sequence[str], taken: Sequence[str]) -> str:
    """Return the press that brings enemies to a game in which none come unasked; empty if none does."""
    free = (button for button in visits.buttons if button not in taken)
    return next((button for button in free if watch(visits, chores, button, (), _ANSWER_SECONDS)), "")
