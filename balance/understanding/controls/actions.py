"""A game's keys and clicks, and the list of actions that an agent gets from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from balance.hosts import keys
from balance.hosts.frame import Box, Call

ACROSS, UP_AND_DOWN = ("left", "right", "a", "d"), ("up", "down", "w", "s")
MOVING_KEYS = (*ACROSS, *UP_AND_DOWN)
MODIFIERS = ("lshift", "rshift", "lctrl", "rctrl")
_MOST_COMBINED = 30  # actions made of keys
_MOST_MOVES_WITH_DIAGONALS = 4


@dataclass
class Controls:
    """The keys and clicks that have been tried, sorted by what they do."""

    moves: list[str] = field(default_factory=list)  # keys for directions
    buttons: list[str] = field(default_factory=list)
    mouse_moves: list[str] = field(default_factory=list)  # actions that steer the pointer
    places: list[str] = field(default_factory=list)  # clicks on cells and buttons, and drags to them
    together: list[str] = field(default_factory=list)  # combinations that are known to be needed
    choices: list[str] = field(default_factory=list)  # presses on screens that interrupt play
    aliases: dict[str, str] = field(default_factory=dict)  # keys, each with the control that does the same
    left_out: dict[str, str] = field(default_factory=dict)  # keys that are not play, with the reason
    undecided: list[str] = field(default_factory=list)  # keys that have done nothing so far
    are_held: bool = False  # whether a direction acts for as long as it is down
    aims: bool = False  # whether the player moves by keys, and points at the same time
    given: tuple[str, ...] = ()  # a spec's actions, in place of all that is found
    clicks_are_unsure: bool = False  # clicks act, but may only be a tool of the author's
    clicked: set[Call] = field(default_factory=set)  # the calls that draw moving targets for clicks
    leaving: list[Box] = field(default_factory=list)  # buttons that quit, pause or start again
    targets: list[str] = field(default_factory=list)  # the kinds of thing to aim at or to click

    def actions(self) -> tuple[str, ...]:
        """Return the agent's actions: nothing, each control, and combinations such as `left+space`."""
        if self.given:
            return self.given
        diagonals = self._diagonals()
        actions = [keys.NOTHING, *self.moves, *self.mouse_moves, *diagonals, *self.buttons]
        for combinations in self._combinations(diagonals):
            if len(actions) + len(combinations) <= _MOST_COMBINED:
                actions += combinations
        if self.aims:
            aims = [f"mouse on {kind}" for kind in self.targets]
            fires = [f"{aim}+click" for aim in aims] if "click" in self.buttons else aims
            actions += [*aims, *fires, *(f"{move}+{fire}" for fire in fires[:1] for move in self.moves)]
        else:
            actions += [f"click on {kind}" for kind in self.targets]
        return _distinct([*actions, *self.together, *self.choices, *self.places])

    @property
    def steers_pointer(self) -> bool:
        """Whether some action moves the pointer bit by bit."""
        return any(keys.action(action).direction != (0, 0) for action in self.actions())

    def _diagonals(self) -> list[str]:
        if not self.are_held or len(self.moves) > _MOST_MOVES_WITH_DIAGONALS:
            return []
        across = [key for key in self.moves if key in ACROSS]
        return [f"{first}+{second}" for first in across for second in self.moves if second in UP_AND_DOWN]

    def _combinations(self, diagonals: list[str]) -> list[list[str]]:
        """Return groups of key combinations, such as `left+space`, with the most useful group first."""
        if not self.are_held:
            return []
        across = [key for key in self.moves if key in ACROSS]
        modifiers = [key for key in self.buttons if key in MODIFIERS]
        others = [key for key in self.buttons if key not in MODIFIERS]
        groups = [[f"{move}+{button}" for move in self.moves] for button in self.buttons]
        groups += [
            [f"{move}+{held}+{key}" for move in across] for held in modifiers[:1] for key in others[:1]
        ]
        return groups + [[f"{move}+{button}" for move in diagonals] for button in (others or modifiers)[:1]]


def _distinct(actions: list[str]) -> tuple[str, ...]:
    by_meaning: dict[keys.Action, str] = {}
    for action in actions:
        by_meaning.setdefault(keys.action(action), action.strip())
    return tuple(by_meaning.values())


def given_actions(actions: list[str]) -> tuple[str, ...]:
    """Return the actions that the user listed, without repeats, and with "do nothing" added first."""
    return _distinct([keys.NOTHING, *actions])


def mouse_moves(directions: Iterable[str]) -> list[str]:
    """Return the actions that move the mouse in each of `directions`."""
    return [f"mouse {direction}" for direction in directions]
