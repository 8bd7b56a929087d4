"""Bots, which are functions in the user's Python files: loading one, and the policy that calls it."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from balance import usercode
from balance.agents.agent import Agent, Code
from balance.agents.masks import MASK
from balance.agents.policy import Policy, Seat, copied
from balance.errors import InputError
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.seeds import seed_globals
from balance.usercode import scopes
from balance.workspace import Workspace, current, listing
from balance.workspace.storage import digest_of
from balance.workspace.uses import Use

LIMITS = "limits"  # the name of a bot's argument


def is_reference(text: str) -> bool:
    """Return whether this value of `--agent` names a bot, and not a folder, a zip or an algorithm."""
    path = Path(text).expanduser()
    suffix = path.suffix.lower()
    return not path.is_dir() and suffix != ".zip" and (":" in path.name or suffix == ".py")


def load(reference: str, root: Path, workspace: Workspace) -> Agent:
    """Import and check the bot `file.py:function` in a child process, and return it as an agent."""
    try:
        return child.call(workspace, load_here, reference, root)
    except child.Lost as lost:
        raise InputError(f"Importing {reference} did not finish: {lost}. Fix the file.") from None


def scripted(reference: str, root: Path, workspace: Workspace) -> Agent:
    """Load the bot that a game's configuration names as its scripted player, as the agent `scripted`."""
    return replace(load(reference, root, workspace), name="scripted", algorithm="scripted", source="scripted")


def load_here(reference: str, root: Path) -> Agent:
    """Import and check the bot `file.py:function`, and return it as an agent. For child processes only."""
    usercode.set_apart(reference, root)
    bot = usercode.find(reference, root)
    try:
        function = bot() if isinstance(bot, type) else bot
        asked = [name for name, takes in ((MASK, takes_mask), (LIMITS, takes_limits)) if takes(function)]
        inspect.signature(function).bind("observation", **dict.fromkeys(asked))
    except (TypeError, ValueError):
        raise InputError(
            f"{reference} must take one argument, the observation, and return an action."
        ) from None
    workspace = current.required().workspace
    file = current.outside(Path(str(usercode.module_of(reference, root).__file__)))
    is_private = workspace.is_private(str(file))
    own = workspace.answer(Use("content", str(file))) if is_private else digest_of(file.read_bytes())
    listed = listing.of_bot(workspace, str(file))
    digest = listing.extended(f"{usercode.split(reference)[1]}-{own}", listed)
    code = Code(
        reference, root, digest, workspace, takes_limits=LIMITS in asked, file=str(file), listed=tuple(listed)
    )
    origin = f"your function {reference}"
    return Agent(usercode.label(reference), "function", code=code, algorithm="function", origin=origin)


class FunctionPolicy(Policy):
    """A policy that calls the user's bot. A bot that is a class is instantiated anew for each episode.

    With `restores`, module state and global random generators are reset before each episode.
    """

    def __init__(self, code: Code, restores: bool) -> None:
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
    """Return whether the bot has a required argument named `limits`."""
    _, *others = inspect.signature(bot).parameters.values()
    return any(other.name == LIMITS and other.default is other.empty for other in others)


def takes_mask(bot: Any) -> bool:
    """Return whether a bot has an `action_mask` argument after the observation."""
    return MASK in list(inspect.signature(bot).parameters)[1:]
