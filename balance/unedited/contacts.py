"""Finding what the avatar touched just before an episode ended, from the boxes that were drawn."""

import math

import numpy as np

from balance.game.episode import LastMoment
from balance.understanding.rules import WALLS, Rules
from balance.unedited import level_map
from balance.unedited.observation import seen_kinds
from balance.unedited.view import IS_VISIBLE, VX, VY, H, View, W, X, Y

_LONGEST_SECONDS = 3.0  # from a touch to the end that it caused, as the avatar falls or explodes
_SHARES = np.linspace(0, 1.25, 6)[:, None, None]  # of a step, at which things are foreseen
_WALL = "a wall"
_EDGES = ("left edge", "top edge", "right edge", "bottom edge")


class Contacts:
    """Tracks which objects and window edges the player's avatar touches during one episode.

    Touches are predicted a step ahead from velocities, since the last frame may show only a game-over screen.
    """

    def __init__(self, rules: Rules) -> None:
        self._names, self._size = [kind.name for kind in seen_kinds(rules)], np.array(rules.size)
        self._touching: set[str] = set()
        self._times_touched: dict[str, int] = {}
        self._seconds_since: dict[str, float] = {}  # its latest touch began
        self._place: tuple[float, ...] = ()
        self._rules, self._readings = rules, np.full(len(rules.readings), -np.inf)
        self._lone_kinds = [at for at, kind in enumerate(seen_kinds(rules)) if kind.slots == 1]
        self._since_other_sign = math.inf  # a reading fell, or a lone thing such as a ball left the window

    def look(self, view: View, seconds: float) -> None:
        """Record what the avatar will touch in the coming step, which lasts `seconds`."""
        if not view.avatar[IS_VISIBLE]:
            return
        self._place = tuple(view.avatar[[X, Y]].tolist())
        touching = set(self._touched(view, seconds))
        self._seconds_since = {name: since + seconds for name, since in self._seconds_since.items()}
        for name in sorted(touching - self._touching):
            self._seconds_since[name], self._times_touched[name] = 0.0, self._times_touched.get(name, 0) + 1
        self._touching = touching
        self._since_other_sign = (
            0.0 if self._has_other_sign(view, seconds) else self._since_other_sign + seconds
        )

    def _has_other_sign(self, view: View, seconds: float) -> bool:
        before, self._readings = self._readings, view.shown[: len(self._readings)].copy()
        lone = np.vstack([np.zeros((0, VY + 1)), *map(view.listed, self._lone_kinds)])
        later, half = lone[:, [X, Y]] + seconds * lone[:, [VX, VY]], lone[:, [W, H]]
        is_leaving = np.where(lone[:, [VX, VY]] > 0, later > self._size - half, later < half)
        return bool((self._readings < before).any() or (is_leaving & (lone[:, [VX, VY]] != 0)).any())

    def _touched(self, view: View, seconds: float) -> list[str]:
        avatar, names = view.avatar, []
        path = avatar[[X, Y]] + _SHARES * seconds * avatar[[VX, VY]]
        for kind, name in enumerate(self._names):
            things = view.listed(kind)
            apart = np.abs(things[:, [X, Y]] + _SHARES * seconds * things[:, [VX, VY]] - path)
            if (apart < things[:, [W, H]] + avatar[[W, H]]).all(axis=-1).any():
                names.append(name)
        end, square = path[-1, 0], self._rules.square
        if self._rules.is_top_down and WALLS in self._rules.layers:  # where they are on the map alone
            level_map.measure_room(room := np.zeros(4), view.squares, *end / square, *avatar[[W, H]] / square)
            names += [] if room.all() else [_WALL]
        is_past = np.append(end < avatar[[W, H]], end > self._size - avatar[[W, H]])
        return names + [edge for edge, past in zip(_EDGES, is_past, strict=True) if past]

    def last_moment(self) -> LastMoment:
        """Return what the avatar touched last before the episode ended, and where the avatar was.

        Of objects touched at the same time, the kind that was touched less often in the episode is chosen.
        """
        recent = [
            (since, name in (*_EDGES, _WALL), self._times_touched[name], name)
            for name, since in self._seconds_since.items()
            if since <= _LONGEST_SECONDS or name in self._touching
        ]
        return LastMoment(f"touched {min(recent)[-1]}" if recent else "", self._place)

    def explain_an_end(self) -> bool:
        """Return whether anything that the agent observed lately could have ended its game."""
        return bool(self.last_moment().cause) or self._since_other_sign <= _LONGEST_SECONDS
