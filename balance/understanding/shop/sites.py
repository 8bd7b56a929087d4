"""Finding the sites where a shop's things can be put, starting with the best placed."""

import itertools
from collections.abc import Iterator

import numpy as np

from balance.hosts.frame import Position, Thing
from balance.understanding import menus
from balance.understanding.rules import Site
from balance.understanding.shop import traffic
from balance.understanding.shop.shopper import Shopper
from balance.understanding.shop.visits import CLEAR_OF_BUTTONS, Purchase, Visits, apart

_ACROSS = 20  # places tried, along the window's longer side
_ENOUGH, _BUDGET_SHARE = 48, 0.5
_TURNS = (traffic.BY_PATH, traffic.IN_LINE, traffic.BY_PATH, traffic.IN_LINE, traffic.AT_BACK)


class _Survey:
    def __init__(self, visits: Visits, bought: Purchase, rows: np.ndarray) -> None:
        assert bought.built is not None
        self._visits, self._bought, self._rows = visits, bought, rows
        gap, (width, height) = visits.side // _ACROSS, visits.rules.size
        grid = itertools.product(range(gap // 2, width, gap), range(gap // 2, height, gap))
        slots = [group for group in visits.slots if bought.site in group]
        self._untried = [
            *itertools.chain(*slots),
            *apart(grid, visits.button_places, min(CLEAR_OF_BUTTONS, gap - 1)),
        ]
        self._shift = traffic.foot_of(bought.built) - complex(*bought.site)
        self.found: list[Site] = []
        self._add(bought.site, bought.built)
        self.buys_in_a_row = False

    @property
    def is_done(self) -> bool:
        return len(self.found) >= _ENOUGH or not self._untried

    def _add(self, place: Position, built: Thing) -> None:
        foot = traffic.foot_of(built)
        if all(abs(foot - site.foot) > min(built.width, built.height) / 2 for site in self.found):
            self.found.append(Site(*place, foot.real, foot.imag))
        shift = complex(*place) - complex(*built.centre)
        is_snapped = not menus.contains(built.box, (*place, 0, 0))
        box = (built.x + shift.real * is_snapped, built.y + shift.imag * is_snapped, *built.box[2:])
        self._untried = [each for each in self._untried if not menus.contains(box, (*each, 0, 0))]

    def _best_untried(self) -> Iterator[Position]:
        while not self.is_done:
            feet = np.array([complex(*place) for place in self._untried]) + self._shift
            placing, built = (
                _TURNS[len(self.found) % len(_TURNS)],
                np.array([site.foot for site in self.found]),
            )
            worth = traffic.worth(placing, feet, self._rows, built, self._visits.side)
            yield self._untried.pop(int(worth.argmax()))

    def errand(self, shopper: Shopper) -> None:
        """Try sites for as long as a failure can only be the site's fault."""
        for place in self._best_untried():
            bought = self._visits.purchase(shopper, self._bought.presses, place)
            if bought and bought.built and bought.built.call == self._bought.built.call:  # type: ignore[union-attr]
                self._add(place, bought.built)
            if shopper.session.is_over or (
                bought and not (self.buys_in_a_row and shopper.money > 9 * bought.price)
            ):
                break

    def try_in_a_row(self, shopper: Shopper) -> None:
        """Find out whether a second one can be bought at once, as it cannot if its button has to recharge."""
        places = [site.place for site in self.found[:2]]
        self.buys_in_a_row = all(shopper.buy(self._bought.presses, place) for place in places)


def find_sites(visits: Visits, bought: Purchase, rows: np.ndarray) -> tuple[Site, ...]:
    """Return sites at which a purchase can be made. `rows` is the traffic, as from `traffic.summed`."""
    survey, least_left = _Survey(visits, bought, rows), visits.share_left * (1 - _BUDGET_SHARE)
    while not survey.is_done and visits.share_left > least_left:
        known = len(survey.found)
        visits.play(survey.errand)
        if known < 2 <= len(survey.found):
            visits.play(survey.try_in_a_row)
    return tuple(survey.found)
