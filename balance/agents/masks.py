"""Action masks, which say what actions are legal at each step."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from balance.errors import InputError, shorten
from balance.spaces import Leaf

MASK = "action_mask"  # the key in an observation or in `info`, and the name of a bot's argument
METHOD = "action_masks"
_NOTHING_LEGAL = (
    "The game's action mask has no legal action, though the game has not ended. End it there, or add an "
    "action that passes."
)


def find_mask(observation: Any, info: Any, env: Any) -> Any:
    """Return the action mask from `info`, the observation or `env.action_masks`, or None if there is none."""
    for holder in (info, observation):
        if isinstance(holder, dict) and (mask := holder.get(MASK, holder.get(METHOD))) is not None:
            return mask
    method = None if env is None else mask_method(env)
    return method() if callable(method) else method


def mask_method(env: Any) -> Any:
    """Return the `action_masks` attribute of an env or of any env that it wraps, or None."""
    while env is not None and not hasattr(env, METHOD):
        members = getattr(env, "__dict__", {})
        env = members.get("env", members.get("_env"))
    return getattr(env, METHOD, None)


def can_mask(action: Sequence[Leaf]) -> bool:
    """Return whether an action space can have a mask, which takes a Discrete or MultiDiscrete one."""
    return action[0].kind == "discrete" and not action[0].path


class LegalActions:
    """The actions that one player may take now. Calling it gives the action mask.

    A mask has one flag for each value of each element of the action, in order. `read` returns the game's own
    mask, or None if every action is legal. `banned` holds the indices of further actions to forbid.
    """

    def __init__(
        self, read: Callable[[], Any], action: Leaf, names: Sequence[str], banned: frozenset[int]
    ) -> None:
        self._read, self._action, self._names, self.banned = read, action, names, banned
        self._offsets = np.cumsum([0, *action.counts[:-1]])
        self._size = sum(action.counts)

    @staticmethod
    def listed(mask: Any, every: range) -> Sequence[int]:
        """Return the indices that a Discrete action's mask allows, or `every` if the mask is None."""
        if mask is None:
            return every
        legal = (mask if type(mask) is np.ndarray else np.array(mask)).ravel().nonzero()[0].tolist()
        if not legal:
            raise InputError(_NOTHING_LEGAL)
        return legal

    def by_rules(self) -> np.ndarray:
        """Return the game's mask. Raises InputError if it is of the wrong size, or allows nothing."""
        given = self._read()
        if given is None:
            return np.ones(self._size, bool)
        is_in_parts = self._action.shape and np.ndim(given[0])
        mask = np.concatenate(list(given)).astype(bool) if is_in_parts else np.asarray(given, bool).ravel()
        if len(mask) != self._size:
            raise InputError(
                f"The game's action mask has {len(mask):,} entries for {self._size:,} actions. "
                "Give it one true or false for each."
            )
        if not (np.logical_or.reduceat(mask, self._offsets).all() if self._action.shape else mask.any()):
            raise InputError(_NOTHING_LEGAL)
        return mask

    def __call__(self) -> np.ndarray:
        """Return the game's mask minus the actions that the user banned, unless that would leave none."""
        mask = self.by_rules()
        if not self.banned:
            return mask
        fewer = mask.copy()
        fewer[list(self.banned)] = False
        return fewer if fewer.any() else mask

    def allows(self, action: Any, mask: np.ndarray) -> bool:
        """Return whether `action` is in the action space and the mask allows it."""
        if type(action) is int and not self._action.shape:
            return 0 <= (at := action - self._action.starts[0]) < self._size and bool(mask[at])
        try:
            values = np.ravel(action).astype(int) - self._action.starts
        except (TypeError, ValueError, OverflowError):
            return False
        is_whole = len(values) == len(self._offsets) and (values >= 0).all()
        return bool(is_whole and (values < self._action.counts).all() and mask[values + self._offsets].all())

    def pick(self, draw: Callable[[], float] = float) -> Any:
        """Return a legal action: the first, or a random one if `draw` gives uniform numbers in [0, 1)."""
        if not self._action.shape:
            legal = self().nonzero()[0]
            return int(legal[int(draw() * len(legal))]) + self._action.starts[0]
        choices = [np.flatnonzero(part) for part in np.split(self(), self._offsets[1:])]
        values = np.add([each[int(draw() * len(each))] for each in choices], self._action.starts)
        return values.reshape(self._action.shape)

    def or_first(self, action: Any) -> Any:
        """Return the action if it is legal, and otherwise the first that is."""
        return action if self.allows(action, self()) else self.pick()

    def complaint(self, action: Any) -> str:
        """Return what is wrong with an illegal action, in words."""
        if self._action.shape:
            return f"{shorten(repr(action), 40)}, which the action mask forbids"
        start = self._action.starts[0]
        names = self._names if len(self._names) == self._size else range(start, start + self._size)
        legal = shorten(", ".join(str(names[at]) for at in np.flatnonzero(self.by_rules()).tolist()), 80)
        is_known = self.allows(action, np.ones(self._size, bool))
        name = names[np.ravel(action).astype(int)[0] - start] if is_known else shorten(repr(action), 40)
        return f"{name}, when the legal actions were {legal}"
