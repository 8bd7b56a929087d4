"""What a study may vary: hyperparameters, and the weights of reward terms."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from balance import files
from balance.envs.recipes import Recipe, RewardFunction
from balance.errors import InputError, pick, shorten
from balance.game.protocol import Compiled
from balance.seeds import TRAINING
from balance.training.job import Job
from balance.training.settings import Settings

Space = Mapping[str, BaseDistribution]
_SignedSpace = dict[str, tuple[str, BaseDistribution]]

_REWARD, _PENALTY = "reward.", "penalty."  # the sign is in the name, since a log range has none
CHECKS = 8  # interim scores of a trial, at each of which it may be pruned
_NOT_SB3 = ("envs", "steps", "anneal", "normalise_reward", "normalise_observations")
_SMALLEST_SHARE = 0.003  # of the largest weight of a term; so small that the term is as good as left out
_WATCHED_LANES, _WATCHED_STEPS = 8, 2500


def _distribution(name: str, entry: Any) -> BaseDistribution:
    """Parse a list of choices, one value, "LOW:HIGH" or "LOW:HIGH:log" as an Optuna distribution.

    A range with integer ends gives integers, except for a reward weight.
    """
    if not (isinstance(entry, str) and ":" in entry):
        choices = entry if isinstance(entry, list) else [entry]
        if not choices or not all(isinstance(choice, bool | int | float | str) for choice in choices):
            kinds = "numbers, words or true and false"
            raise InputError(f"The choices of {name} must be {kinds}, and one at least.")
        return CategoricalDistribution(choices)
    low, high, *scale = (part.strip().casefold() for part in entry.split(":"))
    try:
        if scale not in ([], ["log"]) or not -math.inf < float(low) < float(high) < math.inf:
            raise ValueError
        is_whole = all(end.lstrip("-").isdecimal() for end in (low, high))
        if is_whole and not name.startswith((_REWARD, _PENALTY)):
            return IntDistribution(int(low), int(high), log=bool(scale))
        return FloatDistribution(float(low), float(high), log=bool(scale))
    except ValueError:
        raise InputError(
            f"{name}: '{shorten(entry)}' is not a range. Write \"LOW:HIGH\" with the lower first, or "
            '"LOW:HIGH:log" above zero, or a list of choices.'
        ) from None


def of_hyperparameters(job: Job, ranges: Mapping[str, Any]) -> Space:
    """Return the search space of the job's algorithm, in which the user's `ranges` replace the usual ones."""
    from balance.training import models

    tables = files.read_toml(Path(__file__).with_name("spaces.toml"))
    table = tables["all"] | tables[job.algorithm]
    if job.game.is_fast and job.algorithm != "dqn":
        table |= tables["quick"] | tables.get(f"quick_{job.algorithm}", {})
    known = [*dict.fromkeys([*table, *_NOT_SB3, *models.settings_of(job.algorithm)])]
    for name, item in ranges.items():
        table[pick(f"{job.algorithm} setting", name.replace("-", "_"), known)] = item
    return {name: _distribution(name, item) for name, item in table.items()}


def of_rewards(job: Job, user_terms: Mapping[str, Any], ranges: Mapping[str, Any]) -> Space:
    """Return a range for the weight of each reward term, or the user's own where `ranges` has one."""
    terms = [*job.game.terms, *user_terms]
    if isinstance(job.game, Compiled):
        space = _measured_ranges(job.game, job, user_terms)
    else:
        positive, either = FloatDistribution(0.01, 10, log=True), FloatDistribution(-1, 1)
        space = {term: (_REWARD, positive if term in ("reward", "score") else either) for term in terms}
    for name, item in ranges.items():
        term = pick("reward term", name, terms)
        is_penalty = isinstance(item, str) and all(end.strip().startswith("-") for end in item.split(":")[:2])
        if is_penalty:
            low, high, *scale = (end.strip() for end in item.split(":"))
            item = ":".join([high[1:], low[1:], *scale])
        space[term] = _PENALTY if is_penalty else _REWARD, _distribution(_REWARD + term, item)
    return {sign + term: span for term, (sign, span) in space.items()}


def _measured_ranges(game: Compiled, job: Job, user_terms: Mapping[str, Any]) -> _SignedSpace:
    """Return a search range for each reward term's weight, scaled by the term's typical size in play.

    A term counts as a reward if the scripted player gets more of it than random play does, else as a penalty.
    """
    weights = dict.fromkeys([*job.game.terms, *user_terms], 1.0)
    random, seen = np.random.default_rng(0), []
    for is_scripted in (True, False):
        batch, seeds, parts = game.batch(job.changes, _WATCHED_LANES), iter(TRAINING), []
        measure = RewardFunction(Recipe("", weights, None, user_terms), batch)
        ended = list(range(_WATCHED_LANES))
        for _ in range(_WATCHED_STEPS):
            for lane in ended:
                batch.begin(lane, next(seeds))
            actions = random.integers(len(job.game.actions.names), size=_WATCHED_LANES)
            if is_scripted:
                actions = np.array([batch.scripted_action(lane) for lane in range(_WATCHED_LANES)])
            batch.step(actions)
            parts.append(measure()[1])
            ended = np.flatnonzero(batch.states["cause"]).tolist()
        seen.append(np.concatenate(parts))
    sizes = np.sqrt((np.concatenate(seen) ** 2).mean(axis=0))
    gains = seen[0].mean(axis=0) - seen[1].mean(axis=0)
    space: _SignedSpace = {}
    for term, size, gain in zip(weights, sizes, gains, strict=True):
        low, high = (float(f"{share / (size or 1):.2g}") for share in (_SMALLEST_SHARE, 1))
        space[term] = _REWARD if gain > 0 else _PENALTY, FloatDistribution(low, high, log=True)
    return space


def settings_for(base: Settings, algorithm: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the training settings `base` with a trial's hyperparameters applied, as a dict for TOML."""
    table = base.model_dump(exclude={"recipe"})
    sb3, policy = table["sb3"], dict(table["sb3"].get("policy_kwargs", {}))
    for name, value in params.items():
        value = float(f"{value:.3g}") if isinstance(value, float) else value
        if name == "width":
            policy["net_arch"] = [value, value]
        elif name == "activation":
            policy["activation_fn"] = value
        elif not name.startswith((_REWARD, _PENALTY)):
            (table if name in _NOT_SB3 else sb3)[name] = value
    sb3 |= {"policy_kwargs": policy} if policy else {}
    if "n_steps" in params and algorithm != "dqn":  # each check needs an update, within the budget
        sb3["n_steps"] = max(min(sb3["n_steps"], table["steps"] // table["envs"] // CHECKS), 2)
        if "batch_size" in sb3:
            sb3["batch_size"] = min(sb3["batch_size"], sb3["n_steps"] * table["envs"])
    return table | {"checks": CHECKS}


def recipe_for(base: Recipe, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return a trial's reward weights as a dict for TOML: those in `params`, or else those of `base`."""
    weights = {
        name.removeprefix(prefix): sign * float(f"{value:.3g}")
        for name, value in params.items()
        for prefix, sign in ((_REWARD, 1), (_PENALTY, -1))
        if name.startswith(prefix)
    }
    if weights:
        return {"terms": weights}
    return {**({"clip": list(base.clip)} if base.clip else {}), "terms": dict(base.weights)}
