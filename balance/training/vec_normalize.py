"""Working out whether an SB3 agent was trained with VecNormalize, and which file holds its statistics.

The agent's zip does not say, so both are inferred from two observations that it stores. `_last_obs` is what
the agent last saw. With VecNormalize, `_last_original_obs` is the same observation before normalising.
Without it, that field is unset (on-policy algorithms) or holds the previous step's observation (off-policy).
"""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from balance import files
from balance.caveats import Caveat
from balance.errors import InputError
from balance.training import safe_unpickle, zoo
from balance.training.zip_spaces import Bounded

Key = tuple[str | int, ...]  # a leaf's path
Observations = Mapping[Key, np.ndarray]  # one for each env

_MAX_BYTES = 500_000_000
_CLASS = "stable_baselines3.common.vec_env.vec_normalize.VecNormalize"
_WORD = r"vec[-_]?norm(?:ali[sz]e)?"
_SAME = 1e-4  # float32 rounds a normalised observation by less


@dataclass(frozen=True)
class Statistics:
    """The observation statistics in a saved VecNormalize file."""

    path: Path
    moments: Mapping[Key, tuple[np.ndarray, np.ndarray]]  # the mean and variance of each part that it scales
    epsilon: float
    clip: float
    count: float  # of the observations that went into them
    last: Observations  # before normalising
    is_subclass: bool

    def normalise(self, observations: Observations) -> Observations:
        """Return the observations as VecNormalize would scale them.

        An array whose shape does not match the statistics is left unchanged.
        """
        scaled = {
            key: np.clip((observations[key] - mean) / np.sqrt(variance + self.epsilon), -self.clip, self.clip)
            for key, (mean, variance) in self.moments.items()
            if key in observations and observations[key].shape[1:] == mean.shape
        }
        return {**observations, **scaled}


class Found(NamedTuple):
    """The VecNormalize statistics chosen for a saved SB3 agent, if any, with a warning if in doubt."""

    statistics: Statistics | None = None
    doubt: Caveat | None = None


def read(path: Path) -> Statistics:
    """Return the statistics in a file, without running any of it. Raises InputError if it holds none."""
    content = files.read_bytes(path, _MAX_BYTES)
    try:
        wrapper = safe_unpickle.read(content)
        state, array = wrapper.state, safe_unpickle.array
        running: Any = state["obs_rms"] if state["norm_obs"] else {}
        is_single = getattr(running, "state", None)  # and not a dict, with one for each key
        parts: dict[Key, Any] = {(): running} if is_single else {(key,): running[key] for key in running}
        moments = {key: (array(part.state["mean"]), array(part.state["var"])) for key, part in parts.items()}
        if not all(np.isfinite(mean + variance).all() for mean, variance in moments.values()):
            raise ValueError("its statistics are not finite")
        epsilon, clip = (float(array(state[name])) for name in ("epsilon", "clip_obs"))
        count = max((float(array(part.state["count"])) for part in parts.values()), default=0)
        last = _arrays(state.get("old_obs"))
        return Statistics(path, moments, epsilon, clip, count, last, wrapper.name != _CLASS)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        reason = str(error) if isinstance(error, ValueError) else "it holds no statistics"
        raise _wrong(path, reason) from None


def _wrong(path: Path, reason: str) -> InputError:
    return InputError(f"{path} is not this agent's VecNormalize file: {reason}. Put the right one there.")


def _arrays(value: Any) -> Observations:
    """Return a pickled observation's arrays by key; empty if there is none, or it is not numeric."""
    parts = {(key,): part for key, part in value.items()} if isinstance(value, dict) else {}
    with suppress(ValueError):
        return {key: safe_unpickle.array(part) for key, part in (parts or {(): value}).items()}
    return {}


def _distance(first: Observations, second: Observations) -> float:
    """Return the root mean square difference of two observations; infinity if they cannot be compared."""
    differences = []
    for key in first.keys() & second.keys():
        one, other = first[key].astype(float), second[key]
        if one.ndim == other.ndim > 1:
            other = other[..., -one.shape[-1] :]  # the latest of any stacked frames
        if one.shape == other.shape and one.size and first[key].dtype != np.uint8:
            differences.append((one - other).ravel())
    return float(np.sqrt(np.mean(np.concatenate(differences) ** 2))) if differences else math.inf


class _Evidence:
    """Infers whether a saved SB3 agent used VecNormalize, and with which statistics.

    It goes by the last observations that the agent's zip stores, before and after any normalising.
    """

    def __init__(self, data: Mapping[str, Any], trained: Bounded) -> None:
        self._data, self._trained = data, trained
        self._seen, self._original = (self._stored(key) for key in ("_last_obs", "_last_original_obs"))
        self._is_off_policy = "buffer_size" in data

    def _stored(self, key: str) -> Observations:
        with suppress(ValueError):
            entry = self._data.get(key)
            return _arrays(safe_unpickle.serialized(entry)) if isinstance(entry, dict) else {}
        return {}

    def normalises(self) -> bool | None:
        """Return whether the agent was trained with VecNormalize, or None if the zip does not show it."""
        data, boxes = self._data, self._trained.observation
        if all(leaf.kind not in ("box", "bytes") for leaf in self._trained.spaces.observation):
            return False
        if not data.get("_last_original_obs"):
            has_learnt = data.get("_last_obs") or data.get("num_timesteps")
            return False if has_learnt and "_last_original_obs" in data else None
        if self._seen and all(self._is_raw(key) for key in self._seen):
            return False
        if not self._is_off_policy or any(self._is_scaled(key) for key in boxes if key in self._seen):
            return True
        return None

    def _is_raw(self, key: Key) -> bool:
        seen, original = self._seen[key], self._original.get(key)
        if seen.dtype != np.float32:  # which VecNormalize always gives
            return True
        if original is None or original.shape != seen.shape:
            return False
        # Normalising changes every value but 0, and perhaps the largest, which may have been clipped.
        is_telling = (seen != 0) & (np.abs(seen) < np.abs(seen).max())
        is_whole = seen.any() and not (seen % 1).any() and seen.size > 2
        return bool(np.array_equal(seen, original) or is_whole or (is_telling & (seen == original)).any())

    def _is_scaled(self, key: Key) -> bool:
        seen, original, (low, high) = self._seen[key], self._original.get(key), self._trained.observation[key]
        if original is None or not seen.shape[1:] == original.shape[1:] == low.shape:
            return False
        if seen.dtype == np.float32 and original.dtype.kind in "iu":
            return True
        margin = 0.1 * (high - low)  # games overstep their bounds a little
        is_outside = (seen < low - margin) | (seen > high + margin)
        return bool(is_outside.any() and ((low <= original) & (original <= high)).all())

    def proves(self, statistics: Statistics) -> bool:
        """Return whether the statistics were saved at the same step of the same training as the zip."""
        if _distance(statistics.normalise(statistics.last), self._seen) < _SAME:
            return True
        if not self._is_off_policy:
            return False
        if self._seen:
            return self._gap(statistics) < _SAME
        return _distance(statistics.last, self._original) == 0

    def contradicts(self, statistics: Statistics) -> bool:
        """Return whether the observations in the agent's zip suggest that it did not use these statistics.

        An exact match is not required, since statistics drift during training.
        """
        step = _distance(self._original, self._seen)
        if not self._is_off_policy or step == math.inf:
            return False
        scaled_step = _distance(statistics.normalise(self._original), statistics.normalise(self._seen))
        return self._gap(statistics) >= max(scaled_step / 2, min(scaled_step, step))

    def allows(self, statistics: Statistics) -> bool:
        """Return whether the agent was more likely trained with these statistics than with none."""
        steps = self._data.get("num_timesteps")
        if self._seen or not isinstance(steps, int) or not steps:
            return not self.contradicts(statistics)
        return steps < statistics.count < 1.2 * steps  # resets are counted too, and any evaluation

    def _gap(self, statistics: Statistics) -> float:
        return _distance(statistics.normalise(self._original), self._seen)


def find(agent: Path, data: Mapping[str, Any], trained: Bounded, config: zoo.Config) -> Found:
    """Find the VecNormalize statistics of a saved SB3 agent. Raises InputError if needed ones are missing."""
    evidence, name = _Evidence(data, trained), f"{agent.stem}_vecnormalize.pkl"
    shown, own_config = evidence.normalises(), agent.with_suffix("") / zoo.CONFIG
    is_denied = config.normalises is False or (config.normalises is None and config.is_whole)
    if shown is False or (shown is None and is_denied):
        return Found()
    facts: dict[str, Any] = {"agent": agent.stem, "name": name, "config": own_config}
    named = [path for path in _pickles(agent.parent) if _is_named_for(path.stem, agent.stem)]
    for folder in filter(None, (agent.with_suffix(""), config.folder)):
        named += [path for path in _pickles(folder) if re.fullmatch(_WORD, path.stem, re.I)]
    if named:
        statistics = read(named[0])
        if not _fits(statistics, trained, config.frames):
            raise _wrong(statistics.path, "its statistics are of another shape")
        doubt = Caveat("statistics_differ", file=statistics.path, **facts)
        return Found(statistics, doubt if evidence.contradicts(statistics) else None)

    nearby = [statistics for statistics in _nearby(agent) if _fits(statistics, trained, config.frames)]
    if proven := next(filter(evidence.proves, nearby), None):
        return Found(proven)
    if config.normalises is False:  # VecNormalize scaled only its rewards
        return Found()
    loose = [statistics for statistics in nearby if _is_loose(statistics.path, agent)]
    usual = [statistics for statistics in loose if re.fullmatch(_WORD, statistics.path.stem, re.I)]
    is_needed = bool(shown or config.normalises)
    likely = [one for one in usual or loose if is_needed or evidence.allows(one)]
    if len(likely) == 1:
        return Found(likely[0], Caveat("statistics_assumed", file=likely[0].path, **facts))
    if is_needed:
        others = f" Nothing shows that {nearby[0].path} is this agent's." if nearby else ""
        raise InputError(
            f"The agent {agent} was trained with VecNormalize, and may play badly without its statistics."
            f"{others} Save that wrapper beside it, as {name}. If it left observations as they are, write "
            f"`normalize: false` in {own_config}."
        )
    if loose:
        return Found(None, Caveat("statistics_unused", file=loose[0].path, **facts))
    return Found(None, Caveat("statistics_unknown", **facts))


def _pickles(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.pkl") if path.is_file())


def _is_named_for(stem: str, agent: str) -> bool:
    """Return whether a file's stem is the agent's name with `vecnormalize` added anywhere in it."""
    return any(
        stem[: match.start()] + stem[match.end() :] == agent
        for pattern in (rf"[-_.]{_WORD}", rf"{_WORD}[-_.]")
        for match in re.finditer(pattern, stem, re.I)
    )


def _nearby(agent: Path) -> list[Statistics]:
    """Return the statistics in every VecNormalize file in the agent's folder and in its parent."""
    found = []
    for path in _pickles(agent.parent) + _pickles(agent.parent / ".."):
        if path.parent == agent.parent and re.fullmatch(_WORD, path.stem, re.I):
            found.append(read(path))
            continue
        with suppress(InputError, OSError), path.open("rb") as file:
            if b"VecNormalize" in file.read(200):  # a replay buffer is a pickle too, of gigabytes
                found.append(read(path))
    return found


def _is_loose(path: Path, agent: Path) -> bool:
    """Return whether a file lies beside the agent, and is not named for another agent or checkpoint."""
    others = [other.stem for other in agent.parent.glob("*.zip") if other != agent]
    is_taken = any(path.stem == other or _is_named_for(path.stem, other) for other in others)
    is_checkpoint = path.stem != agent.stem and path.stem.endswith("_steps")
    return path.parent == agent.parent and not is_taken and not is_checkpoint


def _fits(statistics: Statistics, trained: Bounded, frames: int) -> bool:
    sizes = {leaf.path: math.prod(leaf.shape) for leaf in trained.spaces.observation}
    moments = statistics.moments.items()
    return all(sizes.get(key) in (mean.size, mean.size * frames) for key, (mean, _) in moments)
