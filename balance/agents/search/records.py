"""Statistics of how well each action did in playouts, which guide later playouts."""

from collections import defaultdict
from functools import partial

Context = tuple[int, int]  # a player, and their last action
Gains = tuple[tuple[Context, int, float, int], ...]  # also an action, its mean gain, and of how many playouts
NO_ACTION = -1
_PRIOR_PLAYOUTS = 4  # that a record starts with, at no gain
_MOST_KEPT_PLAYOUTS = 200  # of a record that is carried over, so that it can follow other values of the game


class Records:
    """Each action's mean advantage: how far above average a player scored in playouts that used it.

    There is a separate mean for each player and for each action that the player took just before.
    """

    def __init__(self, earlier: Gains = ()) -> None:
        self.gains: defaultdict[Context, defaultdict[int, float]] = defaultdict(partial(defaultdict, float))
        self._counts: defaultdict[tuple[Context, int], int] = defaultdict(int)
        self.moves = 0  # played in all playouts
        for context, action, gain, count in earlier:
            self.gains[context][action], self._counts[context, action] = gain, count

    def add(self, context: Context, action: int, gain: float) -> None:
        """Count a playout that took `action` and scored `gain` above average.

        `context` is the player who took it, and their previous action.
        """
        self._counts[context, action] = count = self._counts[context, action] + 1
        gains = self.gains[context]
        gains[action] += (gain - gains[action]) / (count + _PRIOR_PLAYOUTS)

    def kept(self) -> Gains:
        """Return the action statistics as tuples, from which search in other episodes can start."""
        return tuple(
            (context, action, round(self.gains[context][action], 6), min(count, _MOST_KEPT_PLAYOUTS))
            for (context, action), count in sorted(self._counts.items())
        )
