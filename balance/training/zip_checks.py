"""Checking that a saved SB3 agent was trained on the game that it is to play: spaces, bounds and config."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from balance import usercode
from balance.agents.decoder import Bounds
from balance.caveats import Caveat
from balance.errors import InputError, shorten
from balance.game.protocol import LOADING_SECONDS, Game
from balance.isolation import child
from balance.params import Value, Values
from balance.spaces import Leaf, Spaces, leaves
from balance.training import zip_spaces, zoo
from balance.training.vec_normalize import Statistics
from balance.training.zip_spaces import Bounded

_HUGE = 1e30  # games write "no bound" both as infinity and as the largest float32


def other_spaces(agent: Path, trained: Spaces, game: Spaces, config: zoo.Config) -> InputError:
    """Return the error to raise for an agent that does not fit the game's spaces."""
    cause = (
        _other_starts("actions", trained.action, game.action)
        or _other_starts("observations", trained.observation, game.observation)
        or f"observes {_listed(trained.observation)} and acts {_listed(trained.action)}, but this game {game}"
    )
    fix = f"It was trained through {config.wrappers}. " if config.wrappers else ""
    fix += "If it was trained through wrappers, list them in a game spec."
    ours, theirs = (sum(math.prod(leaf.shape) for leaf in one.observation) for one in (trained, game))
    if (frames := ours // max(theirs, 1)) and zip_spaces.encoders(trained, game, frames, 1.0):
        where = (config.folder or agent.with_suffix("")) / zoo.CONFIG
        fix += f" If it saw {frames} of these frames at a time, write `frame_stack: {frames}` in {where}."
    return InputError(f"The agent {agent} {cause}. {fix}")


def _other_starts(what: str, trained: tuple[Leaf, ...], game: tuple[Leaf, ...]) -> str:
    starts = {(leaf.path, leaf.counts): leaf.starts for leaf in game}
    for leaf in trained:
        if (other := starts.get((leaf.path, leaf.counts), leaf.starts)) != leaf.starts:
            before, now = _listed(leaf.starts), _listed(other)
            return f"has {what} that start at {before}, but this game's start at {now}"
    return ""


def _listed(items: tuple[object, ...]) -> str:
    return shorten(", ".join(map(str, items)), 200)


def bounds(
    agent: Path, trained: Bounded, statistics: Statistics | None, game: Game, fixed: Values
) -> Iterator[Caveat]:
    """Yield warnings if a saved SB3 agent's observation bounds differ from the game's, or are unknown.

    Raises InputError if its action bounds differ.
    """
    made = [found for values in ([{}, fixed] if fixed else [{}]) if (found := _made(game, values))]
    boxes = sum(leaf.kind in ("box", "bytes") for leaf in trained.spaces.observation + trained.spaces.action)
    if not made or boxes > len(trained.observation) + bool(trained.action):
        yield Caveat("bounds_unchecked", agent=agent.stem)
    if any(starts := trained.spaces.action[0].starts):
        yield Caveat("start_ignored", agent=agent.stem, starts=starts)
    actions = [one.action for one in made if one.action]
    if trained.action and actions and not any(_are_alike(trained.action, one) for one in actions):
        raise InputError(
            f"The agent {agent} has actions with bounds of {_show(trained.action)}, but this game's are "
            f"{_show(actions[-1])}. If it was trained through a wrapper such as RescaleAction, list that in "
            "a game spec. If it was trained at other values, give those with --set."
        )
    for leaf in game.spaces.observation:
        if leaf.kind == "bytes" and statistics and leaf.path in statistics.moments:
            continue  # VecNormalize gives a picture bounds of its own
        before = trained.observation.get(leaf.path)
        today = [one.observation[leaf.path] for one in made if leaf.path in one.observation]
        if before and today and not any(_are_alike(before, one) for one in today):
            yield Caveat("other_bounds", agent=agent.stem, before=_show(before), now=_show(today[-1]))
            return


def config(agent: Path, config: zoo.Config, game: Game, fixed: Values) -> Iterator[Caveat]:
    """Yield warnings if the agent's RL Zoo config shows that it trained with wrappers or other parameters."""
    if config.wrappers:
        yield Caveat("trained_through_wrappers", agent=agent.stem, wrappers=config.wrappers)
    differences = [
        Caveat("other_value", name=param.name, before=text, now=param.default)
        for param in game.params
        if (text := config.env_kwargs.get(param.name)) is not None
        if not any(_spells(text, value) for value in (param.default, fixed.get(param.name, param.default)))
    ]
    if differences:
        yield Caveat("trained_at_other_values", agent=agent.stem, differences=differences)


def _spells(text: str, value: Value | None) -> bool:
    with suppress(ValueError):
        return value in (float(text), text)
    return text.casefold() == ("null" if value is None else str(value).casefold())


def _made(game: Game, values: Values) -> Bounded | None:
    """Return the game's spaces and bounds at these values, or None if it cannot be made with them."""
    if not game.workspace:
        return _made_here(game, values)
    try:
        return child.call(game.workspace, _made_here, game, values)
    except child.Lost as lost:
        raise InputError(f"Making {game.name} did not finish: {lost}.") from None


def _made_here(game: Game, values: Values) -> Bounded | None:
    child.allow(max(game.timeout, LOADING_SECONDS))
    with suppress(*usercode.FAILURES), game.make(values) as env:
        return Bounded(Spaces.of(env), _boxes(env.observation_space), _boxes(env.action_space).get(()))
    return None


def _boxes(space: Any) -> dict[tuple[str | int, ...], Bounds]:
    parts = {leaf.path: leaf.of(space) for leaf in leaves(space) if leaf.kind in ("box", "bytes")}
    return {path: Bounds(part.low, part.high) for path, part in parts.items()}


def _are_alike(first: Bounds, second: Bounds) -> bool:
    """Return whether two Boxes have the same bounds, ignoring any stacking or transposing."""
    for one, other in zip(first, second, strict=True):
        sides = [np.clip(side.astype(np.float64), -_HUGE, _HUGE) for side in (one, other)]
        if one.shape != other.shape:
            sides = [np.unique(side) for side in sides]
        if sides[0].shape != sides[1].shape or not np.allclose(sides[0], sides[1], rtol=1e-5, atol=0):
            return False
    return True


def _show(bounds: Bounds) -> str:
    """Return the bounds as short text, such as `-1 to [1, 2]`."""

    def side(values: np.ndarray) -> str:
        texts = [f"{value:g}" for value in values.ravel()[:8]]
        if values.size > 8:
            texts.append("...")
        return texts[0] if len(np.unique(values)) == 1 else f"[{', '.join(texts)}]"

    return f"{side(bounds.low)} to {side(bounds.high)}"
