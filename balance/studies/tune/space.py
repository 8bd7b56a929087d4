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

Space = dict[str, BaseDistribution]

REWARD, PENALTY = "reward.", "penalty."  # a logarithmic range cannot be negative, so the name has the sign
CHECKS = 8  # of a trial, at each of which it may be pruned
_OURS = ("envs", "steps", "anneal", "normalise_reward", "normalise_observations")
_SMALLEST_SHARE = 0.003  # of the largest weight of a term; so small that the term is as good as left out
_WATCHED_LANES, _WATCHED_STEPS = 8, 2500


def distribution(name: str, given: Any) -> BaseDistribution:
    """A list of choices, one value, or "LOW:HIGH", which `:log` may follow. Whole ends give whole numbers."""
    if not (isinstance(given, str) and ":" in given):
        choices = given if isinstance(given, list) else [given]
        if not choices or not all(isinstance(choice, bool | int | float | str) for choice in choices):
            raise InputError(
                f"The choices of {name} must be numbers, words or true and false, and one at least."
            )
        return CategoricalDistribution(choices)
    low, high, *scale = (part.strip().casefold() for part in given.split(":"))
    try:
        if scale not in ([], ["log"]) or not -math.inf < float(low) < float(high) < math.inf:
            raise ValueError
        if all(end.lstrip("-").isdecimal() for end in (low, high)) and not name.startswith((REWARD, PENALTY)):
            return IntDistribution(int(low), int(high), log=bool(scale))
        return FloatDistribution(float(low), float(high), log=bool(scale))
    except ValueError:
        raise InputError(
            f"{name}: '{shorten(given)}' is not a range. Write \"LOW:HIGH\" with the lower first, or "
            '"LOW:HIGH:log" above zero, or a list of choices.'
        ) from None


def of_hyperparameters(job: Job, given: Mapping[str, Any]) -> Space:
    from balance.training import models

    tables = files.read_toml(Path(__file__).with_name("spaces.toml"))
    table = tables["all"] | tables[job.algorithm]
    if isinstance(job.game, Compiled) and job.algorithm != "dqn":
        table |= tables["quick"] | tables.get(f"quick_{job.algorithm}", {})
    known = [*dict.fromkeys([*table, *_OURS, *models.settings_of(job.algorithm)])]
    table |= {
        pick(f"{job.algorithm} setting", name.replace("-", "_"), known): item for name, item in given.items()
    }
    return {name: distribution(name, item) for name, item in table.items()}


def of_rewards(job: Job, user_terms: Mapping[str, Any], given: Mapping[str, Any]) -> Space:
    terms = [*job.game.terms, *user_terms]
    if isinstance(job.game, Compiled):
        space = _measured(job.game, job, user_terms)
    else:
        space = {
            term: (
                REWARD,
                FloatDistribution(0.01, 10, log=True)
                if term in ("reward", "score")
                else FloatDistribution(-1, 1),
            )
            for term in terms
        }
    for name, item in given.items():
        term = pick("reward term", name, terms)
        is_penalty = (
            isinstance(item, str)
            and item.count("-")
            and all(end.strip().startswith("-") for end in item.split(":")[:2])
        )
        if is_penalty:
            low, high, *scale = (end.strip() for end in item.split(":"))
            item = ":".join([high[1:], low[1:], *scale])
        space[term] = PENALTY if is_penalty else REWARD, distribution(REWARD + term, item)
    return {sign + term: one for term, (sign, one) in space.items()}


def _measured(
    game: Compiled, job: Job, user_terms: Mapping[str, Any]
) -> dict[str, tuple[str, BaseDistribution]]:
    """Terms differ a hundredfold in size, so each weight's range comes from watching the game being played.

    A term is a reward if the scripted player gets more of it than random play does, and otherwise a penalty.
    """
    weights = dict.fromkeys([*job.game.terms, *user_terms], 1.0)
    random, seen = np.random.default_rng(0), []
    for is_scripted in (True, False):
        batch, seeds, parts = game.batch(job.changes, _WATCHED_LANES), iter(TRAINING), []
        measure, ended = (
            RewardFunction(Recipe("", weights, None, user_terms), batch),
            list(range(_WATCHED_LANES)),
        )
        for _ in range(_WATCHED_STEPS):
            for lane in ended:
                batch.begin(lane, next(seeds))
            chance = random.integers(len(job.game.actions), size=_WATCHED_LANES)
            batch.step(
                np.array([batch.scripted_action(lane) for lane in range(len(chance))])
                if is_scripted
                else chance
            )
            parts.append(measure()[1])
            ended = np.flatnonzero(batch.states["cause"]).tolist()
        seen.append(np.concatenate(parts))
    sizes, gains = (
        np.sqrt((np.concatenate(seen) ** 2).mean(axis=0)),
        seen[0].mean(axis=0) - seen[1].mean(axis=0),
    )
    space: dict[str, tuple[str, BaseDistribution]] = {}
    for term, size, gain in zip(weights, sizes, gains, strict=True):
        low, high = (float(f"{share / (size or 1):.2g}") for share in (_SMALLEST_SHARE, 1))
        space[term] = REWARD if gain > 0 else PENALTY, FloatDistribution(low, high, log=True)
    return space


def settings_for(base: Settings, algorithm: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """A whole settings table, but for its recipe."""
    table = base.model_dump(exclude={"recipe"})
    sb3, policy = table["sb3"], dict(table["sb3"].get("policy_kwargs", {}))
    for name, value in params.items():
        value = float(f"{value:.3g}") if isinstance(value, float) else value
        if name == "width":
            policy["net_arch"] = [value, value]
        elif name == "activation":
            policy["activation_fn"] = value
        elif not name.startswith((REWARD, PENALTY)):
            (table if name in _OURS else sb3)[name] = value
    sb3 |= {"policy_kwargs": policy} if policy else {}
    if (
        "n_steps" in params and algorithm != "dqn"
    ):  # a trial needs an update for each check, within its budget
        sb3["n_steps"] = max(min(sb3["n_steps"], table["steps"] // table["envs"] // CHECKS), 2)
        if "batch_size" in sb3:
            sb3["batch_size"] = min(sb3["batch_size"], sb3["n_steps"] * table["envs"])
    return table | {"checks": CHECKS}


def recipe_for(base: Recipe, params: Mapping[str, Any]) -> dict[str, Any]:
    weights = {
        name.removeprefix(prefix): sign * float(f"{value:.3g}")
        for name, value in params.items()
        for prefix, sign in ((REWARD, 1), (PENALTY, -1))
        if name.startswith(prefix)
    }
    return (
        {"terms": weights}
        if weights
        else {**({"clip": list(base.clip)} if base.clip else {}), "terms": dict(base.weights)}
    )
