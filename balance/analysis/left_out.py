"""How well people's pass rates are predicted on levels that a fit did not see, beside simpler methods."""

from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from balance.analysis import agreement, population
from balance.analysis.population import Levels, Model

_FOLDS = 40
_EVIDENCE = 1.645  # standard errors by which the fit must beat the mean
MEAN, STATIC, STATIC_IN_GROUPS = "guessing the mean", "static measures", "static measures and groups"
SIMULATION, UNGROUPED, FIT = "simulation alone", "the fit without groups", "the fit"


class Method(TypedDict):
    """How one way of predicting did. The error is the mean absolute one, as a share."""

    method: str
    error: float
    spearman: float | None


class LeftOut(NamedTuple):
    """The outcome of cross-validation."""

    rates: np.ndarray  # the fit's, with the low and high ends of their intervals, as (3, level)
    methods: dict[str, Method]
    noise_floor: float  # the error that counting alone would cause
    coverage: float  # the share of levels whose interval held
    beats_mean: bool
    simulation_beats_mean: bool


def validate(levels: Levels) -> LeftOut:
    """Fit everything anew without each fold of levels, and predict that fold."""
    count, observed = len(levels.wins), levels.rates
    has_groups = 1 < len(set(levels.groups)) < count
    has_static = bool((levels.measures.filter(like=population.STATIC).nunique() > 1).any())
    names = [
        MEAN,
        *[STATIC] * has_static,
        *[STATIC_IN_GROUPS] * has_groups,
        SIMULATION,
        *[UNGROUPED] * has_groups,
        FIT,
    ]
    guesses, rates = {name: np.zeros(count) for name in names}, np.zeros((3, count))
    for fold in np.array_split(np.random.default_rng(0).permutation(count), min(count, _FOLDS)):
        known = levels[np.setdiff1d(np.arange(count), fold)]
        unplayed = replace(levels[fold], attempts=np.zeros(len(fold)), wins=np.zeros(len(fold)))
        people = population.fit(known)
        model = Model(known, people)
        rates[:, fold] = population.with_interval(model.predict(unplayed), np.median(known.attempts))
        guesses[FIT][fold], guesses[MEAN][fold] = rates[0, fold], known.rates.mean()
        guesses[SIMULATION][fold] = population.rate(model.simulated(unplayed))
        simpler = {STATIC: (None, False), STATIC_IN_GROUPS: (None, True), UNGROUPED: (people, False)}
        for name in simpler.keys() & names:
            guesses[name][fold] = population.rate(
                Model(known, *simpler[name]).predict(unplayed).quantile(0.5)
            )
    errors = {name: np.abs(guess - observed) for name, guess in guesses.items()}

    def method(name: str) -> Method:
        ranks = None if name == MEAN else agreement.rank_correlation(guesses[name], observed)
        return {
            "method": name,
            "error": float(errors[name].mean()),
            "spearman": ranks.value if ranks else None,
        }

    def beats_mean(name: str) -> bool:
        gains = errors[MEAN] - errors[name]
        return bool(gains.mean() > _EVIDENCE * gains.std(ddof=1) / np.sqrt(count))

    floor = np.sqrt(2 / np.pi * observed * (1 - observed) / (levels.attempts - 1).clip(1)).mean()
    coverage = ((rates[1] <= observed) & (observed <= rates[2])).mean()
    methods = {name: method(name) for name in names}
    return LeftOut(rates, methods, float(floor), float(coverage), beats_mean(FIT), beats_mean(SIMULATION))
