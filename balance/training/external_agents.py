"""Agents from elsewhere: a function in a Python file, or a stable-baselines3 zip."""

import inspect
import os
from pathlib import Path

from balance import usercode
from balance.agents.agent import Agent, Code
from balance.errors import InputError
from balance.evaluation import child, footprint
from balance.evaluation.games import AnyGame
from balance.training import zips


def names_function(text: str) -> bool:
    path = Path(text).expanduser()
    return (
        not path.is_dir()
        and path.suffix.lower() != ".zip"
        and (":" in path.name or path.suffix.lower() == ".py")
    )


def label(reference: str) -> str:
    place, name = usercode.split(reference)
    return f"{Path(place).stem if place.lower().endswith('.py') else place}.{name}"


def from_function(reference: str, root: Path, session: str) -> Agent:
    try:
        return child.call(session, function_agent, reference, root, session)
    except child.Lost as lost:
        raise InputError(f"Importing {reference} did not finish: {lost}. Fix the file.") from None


def function_agent(reference: str, root: Path, session: str) -> Agent:
    """It imports the user's code, so it belongs in a child process."""
    function = usercode.find(reference, root)
    try:
        inspect.signature(function() if isinstance(function, type) else function).bind("observation")
    except (TypeError, ValueError):
        raise InputError(
            f"{reference} must take one argument, the observation, and return an action."
        ) from None
    place, name = usercode.split(reference)
    file = root / place if place.lower().endswith(".py") else usercode.import_module(place, root).__file__
    code = Code(reference, root, f"{name}-{footprint.digest(str(file))}", session)
    return Agent(
        label(reference), "function", code=code, algorithm="function", origin=f"your function {reference}"
    )


def from_zip(game: AnyGame, path: Path, allow_pickle: bool, session: str) -> Agent:
    saved = zips.open_zip(path)
    origin = f"from {path}; {saved.algorithm}" + (
        f", normalised by {saved.normaliser}" if saved.normaliser else ""
    )
    warning = (
        f"The agent {path.stem} was trained through {saved.wrappers}. Unless the game spec lists the same "
        "wrappers, it sees another game than it learned."
    )
    seed = saved.data.get("seed")
    facts = {
        "algorithm": saved.algorithm,
        "training_seed": seed if type(seed) is int and 0 <= seed < 2**63 else -1,
        "warnings": (warning,) if saved.wrappers else (),
    }
    try:
        return Agent(path.stem, "network", zips.network(saved, game.spaces), origin=origin, **facts)  # type: ignore[arg-type]
    except zips.NeedsPickle as reason:
        if not allow_pickle:
            raise InputError(
                f"The agent {path} cannot be read as plain numbers: {reason}. Loading it means unpickling, "
                "which runs any code in it. If you trust the file, add --allow-pickle."
            ) from None
    zips.encoders(saved, game.spaces)
    root = path.resolve().parent
    normaliser = os.path.relpath(saved.normaliser.resolve(), root) if saved.normaliser else ""
    code = Code(path.name, root, footprint.digest(str(path)), session, normaliser, saved.frames)
    return Agent(path.stem, "pickled", code=code, origin=f"{origin}, unpickled", **facts)  # type: ignore[arg-type]
