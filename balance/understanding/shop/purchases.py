"""Searching for the presses that buy or upgrade something."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from balance.hosts import keys
from balance.hosts.frame import Position
from balance.understanding.shop.shopper import Shopper, at_site, uses_site
from balance.understanding.shop.visits import CLEAR_OF_BUTTONS, Purchase, Visits, apart

_SITE = "click site"
_SPREAD = (0.42, 0.2, 0.64, 0.86), (0.46, 0.24, 0.7, 0.88)  # across and down the window
_PROBES_ONCE_KNOWN, _MOST_CANCELS = 2, 3
_WAYS_TO_LET_GO = ("right click site", "escape")


class Search:
    """Tries likely presses, each in a fresh game. `probes` are the sites to try, with good ones first."""

    def __init__(self, visits: Visits) -> None:
        self._visits, self._has_site, (width, height) = visits, False, visits.rules.size
        spread = [(round(x * width), round(y * height)) for x, y in itertools.product(*_SPREAD)]
        slots = [group[len(group) // 2] for group in visits.slots]
        self.probes = apart(spread, visits.button_places, CLEAR_OF_BUTTONS) + slots

    def purchases(self) -> Iterator[Purchase]:
        """Yield each purchase as it is found. One thing may be bought in several ways."""
        visits, idle = self._visits, list[str]()
        drags = [(_at("mouse", place), "drag site") for place in visits.button_places]
        drags_first = any(action.startswith("drag") for action in visits.rules.actions)
        yield from filter(None, map(self.attempt, drags if drags_first else ()))
        yield from filter(None, [self.attempt((_SITE,))])
        for button in visits.buttons:
            if found := self.attempt((button, _SITE)):
                yield found
            idle += [] if found else [button]
        yield from filter(None, map(self.attempt, () if self._has_site or drags_first else drags))
        if self._has_site:
            return
        for button in idle:
            menu = visits.opened_by((button,), self.probes[0])
            yield from filter(None, (self.attempt((button, _at("click", place), _SITE)) for place in menu))
        if not self._has_site:
            for press in (*self._menu_of_a_site, *idle):
                yield from filter(None, [self.attempt((_SITE, press))])

    @cached_property
    def _menu_of_a_site(self) -> list[str]:
        """The presses on what appears once a site is clicked."""
        menus = ((site, menu) for site in self.probes if (menu := self._visits.opened_by((_SITE,), site)))
        if not (opened := list(itertools.islice(menus, 2))):
            return []
        self.probes = list(dict.fromkeys([*(site for site, _ in opened), *self.probes]))
        return _presses_on(opened)

    def attempt(self, presses: tuple[str, ...]) -> Purchase | None:
        """Return the purchase that some presses make at one of the probes, or that their first one makes."""
        probes = self.probes[:_PROBES_ONCE_KNOWN] if self._has_site else self.probes

        def errand(shopper: Shopper) -> Purchase | None:
            tries = (self._visits.purchase(shopper, presses, site) for site in probes)
            return next(filter(None, tries), None)

        if not (found := self._visits.play(errand)):
            return None
        if presses[1:] and not uses_site(presses[:1]) and (alone := self._alone(presses[0])):
            return None if alone.built else alone._replace(presses=presses[:1])  # built: it was no button
        if (found := self.again(presses, found.site)) and found.built:
            self.probes, self._has_site = list(dict.fromkeys([found.site, *self.probes])), True
        return found

    def _alone(self, button: str) -> Purchase | None:
        place = keys.action(button).position
        return (
            self.again((_SITE,), place)
            if place and button.startswith("click")
            else self.again((button,), (0, 0))
        )

    def again(self, presses: tuple[str, ...], site: Position, first: Sequence[str] = ()) -> Purchase | None:
        """Return what some presses buy in a fresh game. The presses `first` come before."""
        return self._visits.play(partial(self._in_turn, first, presses, site))

    def _in_turn(
        self, first: Sequence[str], presses: tuple[str, ...], site: Position, shopper: Shopper
    ) -> Purchase | None:
        shopper.press(first)
        shopper.point_away()
        found = self._visits.purchase(shopper, presses, site, is_fresh=True)
        return found and found._replace(names=shopper.session.run.names())

    def upgrade(
        self, base: Purchase, other_site: Position, known: Sequence[tuple[str, ...]]
    ) -> Purchase | None:
        """Return a purchase that is made on what `base` built. `known` are presses that upgrade others."""
        first = [at_site(press, base.site) for press in base.presses]
        for presses in known or self._upgrades_to_try(base, other_site):
            found = self.again(presses, base.site, first)
            if found and not (found.built and base.built and found.built.call == base.built.call):
                with_none = self.again(presses, base.site)
                if not with_none or with_none.built:  # or else it is bought for the whole map
                    return found._replace(built=None)
        return None

    def _upgrades_to_try(self, base: Purchase, other_site: Position) -> Iterator[tuple[str, ...]]:
        visits = self._visits
        yield from ((_SITE,), ("right click site",))
        cancels = [
            _at("click", place) for place in visits.opened_by(base.presses, base.site) if place != base.site
        ]
        for lead in ((), *((each,) for each in (*cancels[:_MOST_CANCELS], *_WAYS_TO_LET_GO))):
            sites = base.site, other_site
            opened = [(site, visits.opened_by((_SITE,), site, (*base.presses, *lead))) for site in sites]
            choices = _presses_on(opened)
            choices += [button for button in visits.buttons if not lead and not keys.action(button).position]
            yield from ((*lead, _SITE, choice) for choice in choices)


def _at(verb: str, place: Position) -> str:
    return f"{verb} {place[0]} {place[1]}"


def _presses_on(menus: Sequence[tuple[Position, Sequence[Position]]]) -> list[str]:
    """Return clicks on the first site's menu. A button moves with the site, unless the last has it too."""
    ((x, y), menu), (_, other) = menus[0], menus[-1]
    return [
        _at("click", place) if place in other else _at(_SITE, (place[0] - x, place[1] - y)) for place in menu
    ]
