"""Agents that are a function in the user's Python file."""

import inspect
from dataclasses import replace
from pathlib import Path

from balance import usercode
from balance.agents.agent import Agent, Code
from balance.agents.bot_policy import LIMITS, takes_limits, takes_mask
from balance.agents.masks import MASK
from balance.errors import InputError
from balance.isolation import child
from balance.workspace import Workspace, current, listing
from balance.workspace.storage import digest_of
from balance.workspace.uses import Use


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
    """Load the bot that a game's spec names, and return it as the agent called `scripted`."""
    return replace(load(reference, root, workspace), name="scripted", algorithm="scripted", source="scripted")


def load_here(reference: str, root: Path) -> Agent:
    """Import and check a bot in this process, which must be a child, and return it as an agent."""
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
    own = (
        workspace.answer(Use("content", str(file)))
        if workspace.is_private(str(file))
        else digest_of(file.read_bytes())
    )
    listed = listing.of_bot(workspace, str(file))
    digest = listing.extended(f"{usercode.split(reference)[1]}-{own}", listed)
    code = Code(
        reference, root, digest, workspace, takes_limits=LIMITS in asked, file=str(file), listed=tuple(listed)
    )
    origin = f"your function {reference}"
    return Agent(usercode.label(reference), "function", code=code, algorithm="function", origin=origin)
