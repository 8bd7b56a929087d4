"""Short test games in which a shop is tried, with far more money than the game gives."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from balance.hosts import keys
from balance.hosts.frame import Box, Frame, Position, Thing
from balance.hosts.protocol import Run
from balance.understanding import menus
from balance.understanding.controls import lattice
from balance.understanding.session import Session
from balance.understanding.shop.shopper import Shopper, uses_site
from balance.understanding.trials import Trial, Trials

_Result = TypeVar("_Result")
_MOST_WORK = 50_000_000  # see `Frame.work`
RICH = 90_000
CLEAR_OF_BUTTONS = 30  # pixels, that a site keeps from any
_SETTLING_SECONDS = 0.3
_MOST_BUTTONS, _MOST_IN_A_MENU, _MOST_SLOTS = 40, 12, 60
_SMALLEST, _LARGEST, _NEAR = 0.012, 0.22, 0.1  # shares of the window's longer side


class Purchase(NamedTuple):
    """Presses that cost money, and what they left on the map, if anything."""

    presses: tuple[str, ...]
    site: Position
    price: float
    built: Thing | None
    names: dict[str, str]  # the game's variables that hold words, once it is made

    @property
    def kind(self) -> object:
        """A key that is the same for two ways to buy one thing."""
        built = self.built
        return self.price, built and (built.call, tuple(part // 24 for part in built.colour or ()))


class Visits:
    """Plays errands in fresh games, within a budget of work. `money` is the expression that they watch."""

    def __init__(self, trials: Trials, keys_to_try: Sequence[str]) -> None:
        self.rules, self.money, self.side = trials.rules, "0", max(trials.rules.size)
        self.lives: Sequence[str] = ()  # variables that are raised too, so that the game is not lost
        self._trials, self._keys, self._last_work = trials, keys_to_try, trials.work + _MOST_WORK

    @property
    def share_left(self) -> float:
        """The share of the budget that remains."""
        return (self._last_work - self._trials.work) / _MOST_WORK

    def play(self, errand: Callable[[Shopper], _Result], sees_buttons: bool = False) -> _Result | None:
        """Start a game and return what `errand` does; None if the game fails, or the budget is spent."""
        launch = replace(self.rules.launch().showing_all(), coloured_sites=None)
        launch = replace(launch, blocks=None) if sees_buttons else launch

        def visit(run: Run, trial: Trial) -> None:
            (session := Session(run, self.rules)).start()
            for name in (self.money, *self.lives):
                run.assign(name, RICH)
            (shopper := Shopper(session, self.money)).point_away()
            shopper.wait(_SETTLING_SECONDS)
            trial.inspected = errand(shopper)

        result: _Result | None = self._trials.run(visit, 0, launch).inspected if self.share_left > 0 else None
        return result

    def is_rich(self) -> bool:
        """Start a game, and return whether its money could be raised, so that all can be afforded."""
        return (self.play(lambda shopper: shopper.money) or 0) > RICH / 2

    def purchase(
        self, shopper: Shopper, presses: tuple[str, ...], site: Position, is_fresh: bool = False
    ) -> Purchase | None:
        """Return what some presses buy at a site, if anything. In a fresh game one try is enough."""
        shopper.point_away()
        before = list(shopper.things)
        if not (price := (shopper.press if is_fresh else shopper.buy)(presses, site)):
            return None
        shopper.point_away()
        known = {(thing.call, thing.centre) for thing in before}
        more = Counter(thing.call for thing in shopper.things) - Counter(thing.call for thing in before)
        new = [t for t in shopper.things if t.call in more and (t.call, t.centre) not in known]
        new = [thing for thing in new if thing.colour and self._fits(thing.box)]
        gaps = [
            (abs(complex(*t.centre) - complex(*site)) // 8, not t.owner, -t.area, at)
            for at, t in enumerate(new)
        ]
        is_built = gaps and uses_site(presses) and 8 * min(gaps)[0] < _NEAR * self.side
        return Purchase(presses, site, price, new[min(gaps)[-1]] if is_built else None, {})

    def _fits(self, box: Box) -> bool:
        return _SMALLEST * self.side < min(box[2:]) and max(box[2:]) < _LARGEST * self.side

    def targets(self, frame: Frame) -> list[Position]:
        """Return the middles of all that might be a button in a frame, with the likeliest first."""
        boxes = [*frame.buttons, *(thing.box for thing in frame.things if self._fits(thing.box))]
        return list(dict.fromkeys(map(menus.middle, boxes)))

    def opened_by(self, presses: Sequence[str], site: Position, first: Sequence[str] = ()) -> list[Position]:
        """Return where buttons appear after these presses, as in a menu. The presses `first` come before."""

        def errand(shopper: Shopper) -> list[Position]:
            shopper.press(first, site)
            shopper.point_away()
            before = self.targets(shopper.session.run.frame)
            shopper.press(presses, site)
            shopper.point_away()
            now = self.targets(shopper.session.run.frame)
            shopper.wait(0.1)  # what moves is no button
            return apart([place for place in self.targets(shopper.session.run.frame) if place in now], before)

        return (self.play(errand, sees_buttons=True) or [])[:_MOST_IN_A_MENU]

    @cached_property
    def _first_look(self) -> tuple[list[Position], list[list[Position]]]:
        """The lone buttons of the first screen, and each group of like things, which may be sites."""

        def errand(shopper: Shopper) -> tuple[list[Position], list[list[Position]]]:
            earlier = set(shopper.things)
            shopper.wait(_SETTLING_SECONDS)
            frame = shopper.session.run.frame
            still = [thing for thing in frame.things if thing in earlier and self._fits(thing.box)]
            counts = Counter(thing.call for thing in still)
            lone = [thing.centre for thing in still if counts[thing.call] <= _MOST_IN_A_MENU]
            looks = [
                look for look, count in Counter(t.look for t in still).items() if 2 < count < _MOST_SLOTS
            ]
            groups = [[thing.centre for thing in still if thing.look == look] for look in looks]
            tested = list(map(menus.middle, dict.fromkeys(frame.buttons)))
            return (tested + lone, groups) if len(tested) <= _MOST_IN_A_MENU else (lone, [tested, *groups])

        return self.play(errand, sees_buttons=True) or ([], [])

    @cached_property
    def button_places(self) -> list[Position]:
        """Where the first screen may have buttons."""
        grid = set(map(menus.middle, lattice.grid(self.rules.size, [])))
        known = [place for action in self.rules.actions if (place := keys.action(action).position)]
        known = [place for place in dict.fromkeys(known) if place not in grid]
        return apart([*(known if len(known) <= _MOST_BUTTONS else []), *self._first_look[0]])[:_MOST_BUTTONS]

    @cached_property
    def buttons(self) -> list[str]:
        """The presses that may choose something."""
        return [*(f"click {x} {y}" for x, y in self.button_places), *self._keys]

    @property
    def slots(self) -> list[list[Position]]:
        """Groups of like places on the first screen, of which one may be the only ground to build on."""
        return self._first_look[1]


def apart(places: Iterable[Position], taken: Sequence[Position] = (), gap: float = 14) -> list[Position]:
    """Return the places that are more than `gap` pixels from each other, and from those `taken`."""
    kept: list[Position] = []
    for x, y in places:
        if all(max(abs(x - across), abs(y - down)) > gap for across, down in (*taken, *kept)):
            kept.append((x, y))
    return kept
