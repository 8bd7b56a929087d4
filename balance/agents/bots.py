"""Agents that are a function in the user's Python file."""

import inspect
from dataclasses import replace
from pathlib import Path

from balance import usercode
from balance.agents.agent import Agent, Code
from balance.agents.policy import LIMITS, MASK, takes_limits, takes_mask
from balance.errors import InputError
from balance.isolation import child
from balance.workspace import Workspace, current, listing
from balance.workspace.storage import digest_of
from balance.workspace.uses import Use


def is_reference(text: str) -> bool:
    """Whether `--agent` names a bot, and not a folder, a zip or an algorithm."""
    path = Path(text).expanduser()
    suffix = path.suffix.lower()
    return not path.is_dir() and suffix != ".zip" and (":" in path.name or suffix == ".py")


def load(reference: str, root: Path, workspace: Workspace) -> Agent:
    """The bot as an agent, imported and checked in a child process."""
    try:
        return child.call(workspace, load_here, reference, root)
    except child.Lost as lost:
        raise InputError(f"Importing {reference} did not finish: {lost}. Fix the file.") from None


def scripted(reference: str, root: Path, workspace: Workspace) -> Agent:
    """The bot that a game's spec names, as its scripted player."""
    return replace(load(reference, root, workspace), name="scripted", algorithm="scripted", source="scripted")


def load_here(reference: str, root: Path) -> Agent:
    """As `load`, for a caller that is already in a child process."""
    usercode.set_apart(reference, root)
    bot = usercode.find(reference, root)
    try:
        function = bot() if isinstance(bot, type) else bot
        asked = [MASK] * takes_mask(function) + [LIMITS] * takes_limits(function)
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
