"""A game with a shop, as an environment in which an action says what to buy next and how to place it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from balance.hosts import keys
from balance.hosts.frame import Call, Input
from balance.hosts.protocol import Host
from balance.understanding.rules import Option, Rules, Shop, Site
from balance.understanding.session import Session
from balance.understanding.shop import traffic, waves
from balance.understanding.shop.shopper import Shopper
from balance.understanding.trials import read_numbers
from balance.unedited.env import UneditedEnv

WAIT = 0  # the action that buys nothing, or goes on saving for what was chosen
MOST_COUNTED = 100  # purchases by one action; the observation has each action's count as a share of this
_STATUS = 4  # numbers that come after the counts
_SITES_TRIED = 4  # in one step
_RESTING_SECONDS = 4.0  # for which an option is not offered, once it has failed with money enough
_DEAREST = 2.0  # times its usual price, that an option is saved for if it has not been bought yet
_GONE_FROM = 0.05  # of the window's side: with nothing this near, a thing has been destroyed


class Choice(NamedTuple):
    """One action other than waiting."""

    name: str
    option: Option
    placing: str = ""


def choices_in(shop: Shop) -> list[Choice]:
    """Return what the actions after `WAIT` stand for."""
    return [
        Choice(f"{option.name} {placing}".strip(), option, placing)
        for option in shop.options
        for placing in (traffic.PLACINGS if option.drawn else ("",))
    ]


def frames_in_step(rules: Rules) -> int:
    """Return how many frames a step lasts, unless its presses need more."""
    return max(round(waves.LOOK_SECONDS / rules.frame_seconds), 1)


@dataclass
class _Built:
    choice: Choice
    site: Site
    drawn: Call
    upgrades: int = 0


class _Filming(Shopper):
    """A shopper that has a picture taken of each frame."""

    take_picture: Callable[[], None]

    def step(self, held: Input) -> None:
        super().step(held)
        if not self.session.is_over:
            self.take_picture()


class ShopEnv(UneditedEnv):
    """Saves up for each thing that an agent chooses, then puts it on the best free site of that placing.

    Meanwhile it does the shop's chores, and calls the next wave once no enemy is left.
    """

    random_presses: Random | None = None  # if set, it plays the game's plain actions at random instead

    def __init__(self, host: Host, rules: Rules, values: Mapping[str, Any], render: bool = False) -> None:
        super().__init__(host, rules, values, render)
        assert rules.shop is not None
        self._shop, self._side = rules.shop, max(rules.size)
        self._choices = choices_in(rules.shop)
        self.action_space = gymnasium.spaces.Discrete(1 + len(self._choices))
        self.observation_space = gymnasium.spaces.Box(-1, 1, (len(self._choices) + _STATUS,))
        self.frames_per_step = frames_in_step(rules)
        self.step_seconds = self.frames_per_step * rules.frame_seconds
        self._traffic, self._drawn = (
            np.array(rules.shop.traffic),
            {each.drawn for each in rules.shop.options if each.drawn},
        )
        self._launch = self._launch.showing_all()

    def _first_observation(self, session: Session) -> np.ndarray:
        self._shopper = Shopper(session, self._shop.money)
        if self._renders:
            self._shopper = filming = _Filming(session, self._shop.money)
            filming.take_picture = self._take_picture
        self._caller = waves.WaveCaller(self._shopper, self._shop.next_wave, self._shop.wave_button)
        self._built: list[_Built] = []
        self._blocked: set[Site] = set()
        self._prices: dict[str, float] = {}  # the last that was paid
        self._rests_until: dict[str, float] = {}
        self._saving_for: Choice | None = None
        self._counts = dict.fromkeys(self._choices, 0)
        self._moves: list[traffic.Move] = []
        self._first_health = self._health()
        return self._observation()

    def _health(self) -> float:
        return read_numbers(self._shopper.session.run.frame, [self._shop.health or "1"])[0]

    def action_masks(self) -> np.ndarray:
        """Return which actions are open. While it is saving for something, that is `WAIT` alone."""
        return np.array([True, *(not self._saving_for and self._is_offered(each) for each in self._choices)])

    def _is_offered(self, choice: Choice) -> bool:
        option = choice.option
        if self._rests_until.get(option.name, 0) > self._shopper.session.seconds:
            return False
        if option.upgrades:
            return any(built.choice.option.name == option.upgrades for built in self._built)
        return not option.drawn or bool(self._free_sites())

    def _free_sites(self) -> list[Site]:
        taken = self._blocked.union(built.site for built in self._built)
        return [site for site in self._shop.sites if site not in taken]

    def _act(self, session: Session, action: int, frames_late: int) -> np.ndarray:
        shopper, until = self._shopper, self._shopper.now + self.step_seconds
        stage = session.stage
        if self.random_presses:
            self._press_at_random(self.random_presses, until)
        else:
            if action != WAIT and self.action_masks()[action]:
                self._saving_for = self._choices[action - 1]
            if not (self._saving_for and self._try_to_buy(self._saving_for)):
                waves.collect(shopper, self.rules, self._shop.chores)
                if not self._moves:
                    self._caller.call()
        self._moves = waves.look(shopper, until - shopper.now, self._side, self._shop.enemies)
        if self._moves:
            self._progress_at = session.seconds
        self._forget_the_destroyed(has_advanced=session.stage > stage)
        return self._observation()

    def _press_at_random(self, random: Random, until: float) -> None:
        while self._shopper.has_time(until):
            if keys.action(press := random.choice(self.rules.actions)).target:
                waves.collect(self._shopper, self.rules, [press])
            else:
                self._shopper.press([press])

    def _try_to_buy(self, choice: Choice) -> bool:
        """Return whether it was bought. Its price is not taken on trust: a sweep may have changed it."""
        option, shopper = choice.option, self._shopper
        price, money = self._prices.get(option.name, option.price), shopper.money
        sites = self._sites_for(choice)
        for tried, site in enumerate(sites[: _SITES_TRIED if money >= price else 1]):
            count = self._count_of(option)
            paid = (
                shopper.buy(option.presses, site.place)
                if money >= price
                else shopper.press(option.presses, site.place)
            )
            shopper.point_away()
            if paid or self._count_of(option) > count:  # an income in the same frame may hide the payment
                self._prices[option.name] = paid or price
                self._blocked.update(sites[:tried] if option.drawn else ())
                self._note_purchase(choice, site)
                return True
        if not sites or money >= self._prices.get(option.name, _DEAREST * option.price):
            self._rests_until[option.name] = shopper.session.seconds + _RESTING_SECONDS
            self._saving_for = None
        return False

    def _count_of(self, option: Option) -> int:
        return sum(thing.call == option.drawn for thing in self._shopper.things) if option.drawn else 0

    def _note_purchase(self, choice: Choice, site: Site) -> None:
        self._counts[choice] += 1
        self._saving_for = None
        if choice.option.drawn:
            self._built.append(_Built(choice, site, choice.option.drawn))
        for built in self._built if choice.option.upgrades else ():
            built.upgrades += built.site == site

    def _sites_for(self, choice: Choice) -> list[Site]:
        """Return where to try a purchase, the best first."""
        if base := choice.option.upgrades:
            own = [built for built in self._built if built.choice.option.name == base]
            return [built.site for built in sorted(own, key=lambda built: built.upgrades)]
        if not choice.placing:
            return [Site(0, 0, 0, 0)]
        sites, rows = self._free_sites(), self._traffic
        if choice.placing == traffic.IN_LINE and self._moves:  # the enemies of the moment count as much again
            rows = np.vstack([rows, traffic.summed(self._moves, self._side)])
        alike = np.array([built.site.foot for built in self._built if built.choice.placing == choice.placing])
        worth = traffic.worth(
            choice.placing, np.array([site.foot for site in sites]), rows, alike, self._side
        )
        return [sites[at] for at in np.argsort(-worth, kind="stable")]

    def _forget_the_destroyed(self, has_advanced: bool) -> None:
        standing = traffic.feet_of(self._shopper.things, self._side, self._drawn)
        kept = [
            built
            for built in self._built
            if any(abs(foot - built.site.foot) < _GONE_FROM * self._side for foot in standing[built.drawn])
        ]
        if len(kept) < len(self._built):
            self._built, self._blocked = kept, set()
            if has_advanced and not kept:  # a new map, on which a build order begins again
                self._counts, self._saving_for = dict.fromkeys(self._choices, 0), None

    def _observation(self) -> np.ndarray:
        dearest, money = max(option.price for option in self._shop.options), max(self._shopper.money, 0)
        stages, enemies = self._shopper.session.stage - self._first_stage, len(self._moves)
        status = (
            money / (money + dearest),
            self._health_left(),
            stages / (stages + 5),
            enemies / (enemies + 5),
        )
        counts = [min(count / MOST_COUNTED, 1) for count in self._counts.values()]
        return np.nan_to_num(np.array([*counts, *status], np.float32))

    def _health_left(self) -> float:
        share = self._health() / self._first_health if self._first_health else 0
        return min(max(share, 0), 1) if math.isfinite(share) else 0

    def _note_ground(self, session: Session) -> bool:
        return False

    def progress(self) -> float:
        """Add the worth of the health left, or of lasting longer before a loss."""
        session = self._shopper.session
        is_lost = session.is_over and not session.has_won
        lasted = session.seconds / (session.seconds + 300) if is_lost else 1 + self._health_left()
        return super().progress() + lasted
