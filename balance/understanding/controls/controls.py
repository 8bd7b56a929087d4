"""The presses that a player uses, and the actions that they make up."""

from dataclasses import dataclass, field

from balance.hosts import keys

ACROSS, UP_AND_DOWN = ("left", "right", "a", "d"), ("up", "down", "w", "s")
MOVING_KEYS = (*ACROSS, *UP_AND_DOWN)
_MOST_ACTIONS = 20
_MOST_MOVES_WITH_DIAGONALS, _MOST_BUTTONS_WITH_MOVES = 4, 2


@dataclass
class Controls:
    """The keys and clicks that have been tried, sorted by what they do."""

    moves: list[str] = field(default_factory=list)  # keys for directions
    buttons: list[str] = field(default_factory=list)
    mouse_moves: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)  # which do the same as another
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    undecided: list[str] = field(default_factory=list)  # which have done nothing so far
    are_held: bool = False  # whether a direction acts for as long as it is down

    def actions(self) -> tuple[str, ...]:
        """The agent's actions: nothing, each press, and usual combinations if there is room for them."""
        can_combine = self.are_held and len(self.buttons) <= _MOST_BUTTONS_WITH_MOVES
        combined = self.buttons if can_combine else []
        for actions in (self._actions(self._diagonals(), combined), self._actions([], combined)):
            if len(actions) <= _MOST_ACTIONS:
                return actions
        return self._actions([], [])

    def _diagonals(self) -> list[str]:
        if not self.are_held or len(self.moves) > _MOST_MOVES_WITH_DIAGONALS:
            return []
        across = [key for key in self.moves if key in ACROSS]
        up_and_down = [key for key in self.moves if key in UP_AND_DOWN]
        return [f"{first}+{second}" for first in across for second in up_and_down]

    def _actions(self, diagonals: list[str], combined_buttons: list[str]) -> tuple[str, ...]:
        together = [f"{move}+{button}" for button in combined_buttons for move in (*self.moves, *diagonals)]
        return (keys.NOTHING, *self.moves, *self.mouse_moves, *diagonals, *self.buttons, *together)
