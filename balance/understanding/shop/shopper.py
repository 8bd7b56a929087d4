"""Pressing a shop's buttons in a running game, and noticing what was paid."""

import math
import re
from collections.abc import Sequence

from balance.hosts import keys
from balance.hosts.frame import NO_INPUT, Input, Position, Thing
from balance.understanding.inputs import gesture
from balance.understanding.session import Session
from balance.understanding.trials import read_numbers

_AT_SITE = re.compile(r"(.+) site(?: (-?\d{1,4}),? (-?\d{1,4}))?", re.IGNORECASE)
_MOST_UNREAD = 200  # frames; some games tick a clock for each tower
_OUT_OF_THE_WAY = Input(position=(0, 0))


def uses_site(presses: Sequence[str]) -> bool:
    """Return whether any of these presses is made at a site, as `click site` is."""
    return any(_AT_SITE.fullmatch(press.strip()) for press in presses)


def at_site(press: str, site: Position) -> str:
    """Return a press with its place filled in. `click site 40 -20` is 40 right of the site and 20 above."""
    if not (match := _AT_SITE.fullmatch(press.strip())):
        return press
    verb, across, down = match.groups("0")
    return f"{verb} {max(site[0] + int(across), 0)} {max(site[1] + int(down), 0)}"


class Shopper:
    """Plays frames of a game. `paid` adds up every fall of the expression `money`, whatever else comes in."""

    def __init__(self, session: Session, money: str) -> None:
        self.session, self._expression, self.paid = session, [money], 0.0
        self.money = read_numbers(session.run.frame, self._expression)[0]

    @property
    def things(self) -> Sequence[Thing]:
        """What the latest frame shows."""
        return self.session.run.frame.things

    def step(self, held: Input) -> None:
        """Play until the game has read this input, which is usually for one frame."""
        session, stage = self.session, self.session.stage
        for _ in range(_MOST_UNREAD):
            if session.is_over:
                return
            session.step(held)
            if session.run.frame.has_read_input:
                break
        if math.isfinite(money := read_numbers(session.run.frame, self._expression)[0]):
            if money < self.money and session.stage == stage and not session.is_over:
                self.paid += self.money - money
            self.money = money

    def wait(self, seconds: float) -> None:
        """Press nothing for some of the game's time."""
        until = self.now + seconds
        while self.has_time(until):
            self.step(NO_INPUT)

    @property
    def now(self) -> float:
        """The game's time, in seconds."""
        return self.session.run.frame.now / 1000

    def has_time(self, until: float) -> bool:
        """Return whether the game goes on, and its time has not reached `until`."""
        return self.now < until - 1e-6 and not self.session.is_over

    def point_away(self) -> None:
        """Move the pointer to a corner, so that nothing is drawn for its sake."""
        for _ in range(2):
            self.step(_OUT_OF_THE_WAY)

    def press(self, presses: Sequence[str], site: Position = (0, 0)) -> float:
        """Make some presses in turn, and return what was paid meanwhile."""
        before = self.paid
        for press in presses:
            for held in gesture(keys.action(at_site(press, site))):
                self.step(held)
        return self.paid - before

    def buy(self, presses: Sequence[str], site: Position = (0, 0)) -> float:
        """Return what these presses cost. They are tried twice, since a button may first undo a choice."""
        return self.press(presses, site) or self.press(presses, site)
