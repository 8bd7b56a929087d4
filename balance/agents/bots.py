"""Agents that are a function in the user's Python file."""

import inspect
from dataclasses import replace
from pathlib import Path

from balance import usercode
from balance.agents.agent import Agent, Code
from balance.agents.policy import LIMITS, MASK, takes_limits, takes_mask
from balance.errors import InputError
from balance.isolation import child, files_read
from balance.usercode import listing


def is_reference(text: str) -> bool:
    """Whether `--agent` names a bot, and not a folder, a zip or an algorithm."""
    path = Path(text).expanduser()
    suffix = path.suffix.lower()
    return not path.is_dir() and suffix != ".zip" and (":" in path.name or suffix == ".py")


def load(reference: str, root: Path, process: str) -> Agent:
    """The bot as an agent, imported and checked in the child process of that name."""
    try:
        return child.call(process, load_here, reference, root, process)
    except child.Lost as lost:
        raise InputError(f"Importing {reference} did not finish: {lost}. Fix the file.") from None


def scripted(reference: str, root: Path, process: str) -> Agent:
    """The bot that a game's spec names, as its scripted player."""
    return replace(load(reference, root, process), name="scripted", algorithm="scripted", source="scripted")


def load_here(reference: str, root: Path, process: str) -> Agent:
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
    file, seen = str(usercode.module_of(reference, root).__file__), files_read.PROCESS.reads
    digest = f"{usercode.split(reference)[1]}-{files_read.digest(file)}"
    digest = listing.extended(digest, listing.of_bot(seen, file))
    code = Code(
        reference,
        root,
        digest,
        process,
        takes_limits=LIMITS in asked,
        file=file,
        reads=seen.only(seen.digests),
    )
    origin = f"your function {reference}"
    return Agent(usercode.label(reference), "function", code=code, algorithm="function", origin=origin)
