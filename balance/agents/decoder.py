"""Turning a network's outputs into an action, for any of Gymnasium's simple action spaces."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from balance.spaces import Leaf


class Bounds(NamedTuple):
    """The least and greatest values of a Box."""

    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Decoder:
    """Turns a network's outputs into an action.

    `bounds` keeps a continuous action in range: "clip" clips it to the action space, "rescale" clips it to
    [-1, 1] and scales that to the space, and "tanh" applies tanh and scales likewise.

    `spread` is the source of the standard deviation for sampling: "fixed" uses `log_std`, "outputs" uses the
    second half of the outputs, and "none" means that there is none.
    """

    bounds: Literal["clip", "rescale", "tanh"] = "clip"
    spread: Literal["fixed", "outputs", "none"] = "fixed"
    log_std: tuple[float, ...] = ()
    mean_limit: float | None = None
    trained_bounds: Bounds | None = field(default=None, compare=False)  # a zip's, if a sweep moves the game's
    ignores_start: bool = False  # as SB3 does, which numbers discrete actions from 0 in any game
    repeat: int = 1  # steps for which each action is held

    def describe(self) -> dict[str, object]:
        """Return the fields to store as JSON: all but `trained_bounds`, which only SB3 zips have."""
        fields = {name: getattr(self, name) for name in ("bounds", "spread", "log_std", "mean_limit")}
        # These two are left out at their defaults, since stored digests were computed without them.
        if self.ignores_start:
            fields["ignores_start"] = True
        if self.repeat != 1:
            fields["repeat"] = self.repeat
        return fields

    def numbered(self, action: Leaf) -> Leaf:
        """Return the action space, renumbered from 0 if the network was trained ignoring its `start`."""
        return replace(action, starts=(0,) * len(action.starts)) if self.ignores_start else action

    def outputs_for(self, action: Leaf) -> int:
        """Return how many outputs a network needs for this action space."""
        size = sum(action.counts) or int(np.prod(action.shape))
        return 2 * size if self.spread == "outputs" else size

    def act(self, outputs: np.ndarray, action: Leaf, space: Any, noise: np.random.Generator | None) -> Any:
        """Return the likeliest action, or a sampled one if a random generator is given as `noise`."""
        if action.kind == "discrete":
            scores = outputs if noise is None else outputs + noise.gumbel(size=len(outputs))
            chosen = [part.argmax() for part in np.split(scores, np.cumsum(action.counts[:-1], dtype=int))]
            return np.add(chosen, action.starts).reshape(action.shape)[()]
        if action.kind == "binary":
            threshold = 0 if noise is None else noise.logistic(size=len(outputs))
            return (outputs > threshold).astype(space.dtype).reshape(action.shape)
        std_in_outputs = self.spread == "outputs"
        mean, log_std = np.split(outputs, 2) if std_in_outputs else (outputs, np.array(self.log_std))
        mean = mean if self.mean_limit is None else mean.clip(-self.mean_limit, self.mean_limit)
        if noise is not None:
            std = np.exp(log_std.clip(-20, 2 if std_in_outputs else None))
            mean = mean + std * noise.normal(size=len(mean))
        x = mean.reshape(action.shape)
        if self.trained_bounds:  # as SB3 does it, which never rounds, even for a Box of whole numbers
            low, high = self.trained_bounds
            x = low + (np.tanh(x) + 1) / 2 * (high - low) if self.bounds == "tanh" else x.clip(low, high)
            return np.clip(x, space.low, space.high).astype(np.promote_types(space.dtype, np.float32))
        if self.bounds != "clip":
            x = stretched(np.tanh(x) if self.bounds == "tanh" else x, space)
        return np.clip(x, space.low, space.high).astype(space.dtype)


def stretched(x: np.ndarray, space: Any) -> np.ndarray:
    """Return `x` scaled from [-1, 1] to the bounds of a Box, where it has them."""
    bounded = np.isfinite(space.low) & np.isfinite(space.high)
    low, high = np.where(bounded, space.low, -1.0), np.where(bounded, space.high, 1.0)
    scaled = low + (np.clip(x, -1, 1) + 1) / 2 * (high - low)
    return np.rint(scaled) if np.issubdtype(space.dtype, np.integer) else scaled
