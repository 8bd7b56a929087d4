"""The policy that calls a user's bot."""

import inspect
from typing import Any

import numpy as np

from balance import usercode
from balance.agents.agent import Code
from balance.agents.masks import MASK
from balance.agents.policy import Policy, Seat, copied
from balance.isolation.snapshot import SNAPSHOT
from balance.seeds import seed_globals
from balance.usercode import scopes

LIMITS = "limits"  # the name of a bot's argument


class FunctionPolicy(Policy):
    """A policy that calls the user's bot. A bot that is a class is instantiated anew for each episode."""

    def __init__(self, code: Code, restores: bool) -> None:
        """With `restores`, module state and global random generators are reset before each episode."""
        self._code, self._restores = code, restores
        usercode.find_once(code.reference, code.root)

    def begin(self, seat: Seat) -> None:
        if self._restores:
            scopes.return_to_game()
            SNAPSHOT.restore()
            seed_globals(seat.seed)
        bot = usercode.find_once(self._code.reference, self._code.root)  # it may have been imported anew
        self._scope = scopes.active()  # the bot's modules, which `find_once` activated
        self._bot, self._seat = bot() if isinstance(bot, type) else bot, seat
        self._takes_mask = takes_mask(self._bot)
        self._limits = {LIMITS: dict(seat.planning)} if self._code.takes_limits else {}

    def act(self, observation: Any) -> Any:
        seen, legal = copied(observation), self._seat.legal
        if legal and legal.banned and isinstance(seen, dict) and MASK in seen:
            seen[MASK] = legal().astype(np.asarray(seen[MASK]).dtype)
        mask = {MASK: legal().copy() if legal else None} if self._takes_mask else {}
        scopes.activate(self._scope)
        return self._bot(seen, **mask, **self._limits) if mask or self._limits else self._bot(seen)


def takes_limits(bot: Any) -> bool:
    """Return whether a bot has a `limits` argument with no default, and so wants the player's limits."""
    _, *others = inspect.signature(bot).parameters.values()
    return any(other.name == LIMITS and other.default is other.empty for other in others)


def takes_mask(bot: Any) -> bool:
    """Return whether a bot has an `action_mask` argument after the observation."""
    return MASK in list(inspect.signature(bot).parameters)[1:]
