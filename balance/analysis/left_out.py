"""Cross-validation of predicted pass rates, compared with simpler methods such as guessing the mean."""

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
    """One prediction method's mean absolute error in pass rate, and its rank correlation with people."""

    method: str
    error: float
    spearman: float | None


class LeftOut(NamedTuple):
    """Cross-validated predictions of people's pass rates, with their errors and simpler methods' errors."""

    rates: np.ndarray  # (3, level): the fit's prediction, and the low and high ends of its interval
    methods: dict[str, Method]
    noise_floor: float  # the error that sampling error alone would cause
    coverage: float  # the share of levels whose interval held
    beats_mean: bool
    simulation_beats_mean: bool


def validate(levels: Levels) -> LeftOut:
    """Cross-validate the model of people's pass rates, predicting each fold of levels from the others."""
    count, observed = len(levels.wins), levels.rates
    has_groups = 1 < len(set(levels.groups)) < count
    has_static = bool((levels.measures.filter(like=population.STATIC).nunique() > 1).any())
    names = [MEAN, STATIC] if has_static else [MEAN]
    names += [STATIC_IN_GROUPS, SIMULATION, UNGROUPED, FIT] if has_groups else [SIMULATION, FIT]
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
            angles = Model(known, *simpler[name]).predict(unplayed)
            guesses[name][fold] = population.rate(angles.quantile(0.5))
    errors = {name: np.abs(guess - observed) for name, guess in guesses.items()}

    def method(name: str) -> Method:
        ranks = None if name == MEAN else agreement.rank_correlation(guesses[name], observed)
        return Method(method=name, error=float(errors[name].mean()), spearman=ranks.value if ranks else None)

    def beats_mean(name: str) -> bool:
        gains = errors[MEAN] - errors[name]
        return bool(gains.mean() > _EVIDENCE * gains.std(ddof=1) / np.sqrt(count))

    floor = np.sqrt(2 / np.pi * observed * (1 - observed) / (levels.attempts - 1).clip(1)).mean()
    coverage = ((rates[1] <= observed) & (observed <= rates[2])).mean()
    methods = {name: method(name) for name in names}
    return LeftOut(rates, methods, float(floor), float(coverage), beats_mean(FIT), beats_mean(SIMULATION))
