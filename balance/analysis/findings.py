"""What a sweep shows about each parameter, as plain data. `reports.findings` puts it in words."""

from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy  # which imports `stats` on first use
import xarray as xr

from balance import results
from balance.analysis import difficulty, levels, profiles, summary, support
from balance.analysis.difficulty import Outcomes
from balance.analysis.profiles import SIGNIFICANCE, Profile
from balance.caveats import Caveat
from balance.params import Value

_MOSTLY = 0.5  # a value with more failed episodes than this is left out of the profile
_BINS = 4
_FEWEST_IN_BIN = 4

Kind = Literal["collapse", "slope", "differs", "flat", "unclear", "levels", "failure", "cannot_tell"]


class Failures(NamedTuple):
    """The episodes of one agent and player that crashed or hung."""

    failed: int
    episodes: int
    cells: list[dict[str, Value]]
    examples: list[tuple[dict[str, Value], int, str]]  # for each cause a cell, a seed and the error


class Bin(NamedTuple):
    """The mean score over the sampled settings in which one parameter lies between `low` and `high`."""

    low: Value
    high: Value
    mean: float
    capped_share: float


class SampledEffect(NamedTuple):
    """The effect of one parameter on the score, in a sampled sweep where all parameters vary at once."""

    samples: int
    is_too_few: bool = False
    extremes: tuple[Bin, ...] = ()  # the best and the worst, if they differ significantly


class Finding(NamedTuple):
    """One conclusion from a sweep, such as that the score collapses along a parameter, with its numbers."""

    agent: str
    player: str
    parameter: str
    kind: Kind
    numbers: Profile | SampledEffect | levels.LevelWins | Failures | Caveat


_Found = tuple[Kind, Profile | SampledEffect | levels.LevelWins | Caveat]


def findings(result: xr.Dataset) -> list[Finding]:
    """Return what a sweep shows for each agent and player: any crashes, then each parameter's effect."""
    records, caveats = [], support.in_result(result)
    for agent, player in product(*(result[dim].values.tolist() for dim in results.SERIES)):
        series = result.sel(agent=agent, player=player)
        if series["failed"].any():
            records.append(Finding(agent, player, "", "failure", _failures(series)))
        for name in results.swept(result):
            found = _finding(result, series, name, support.doubts_at(caveats, agent, player))
            records += [Finding(agent, player, name, *found)] if found else []
    return records


def _finding(result: xr.Dataset, series: xr.Dataset, name: str, doubts_at: support.DoubtsAt) -> _Found | None:
    if name == "level" and levels.is_swept(result) and not results.is_sampled(result) and not doubts_at({}):
        who = results.series_name(result, series["agent"].item(), series["player"].item())
        wins = levels.wins(result, who)
        hardest = {level: share for level, share in wins.hardest.items() if not doubts_at({name: level})}
        return "levels", wins._replace(hardest=hardest)
    is_sampled = results.is_sampled(result)
    line = series if is_sampled else summary.profile(series, name)
    along, held = line[name].dims[0], {} if is_sampled else summary.held_in(line, result)
    line = line.isel({along: line["failed"].mean("episode").values <= _MOSTLY})
    if line.sizes[along] < 2:
        return ("cannot_tell", doubts_at({})[0]) if doubts_at({}) else None
    # Values that are in doubt are left out, as long as two others remain.
    doubts = [doubts_at({**held, name: value}) for value in line[name].values.tolist()]
    if (line := line.isel({along: np.array([not each for each in doubts])})).sizes[along] < 2:
        return "cannot_tell", next(filter(None, doubts))[0]
    outcomes = Outcomes.of_series(line)
    is_timed = "seconds" not in line or bool(line["seconds"].notnull().any())
    found = support.of_saturation(outcomes, series["player"].item(), is_timed)
    if found := found or _of_failures(outcomes):
        return "cannot_tell", found[0]
    if is_sampled:
        return _sampled_effect(line, name)
    if difficulty.score_misleads(outcomes):
        line = _by_failures(line, name, outcomes)
    profile = profiles.classify(line, name, held)
    return _kind_of(profile), profile


def _of_failures(outcomes: Outcomes) -> list[Caveat]:
    means = np.nanmean(outcomes.scores, axis=-1)
    margin = max(np.ptp(means) / 2, profiles.NEARLY_FLAT * abs(means).max())
    return support.of_failures(outcomes.scores, margin)


def _by_failures(line: xr.Dataset, name: str, outcomes: Outcomes) -> xr.Dataset:
    """Return the episodes in `line` with each score replaced by whether it was won, or by its length."""
    measure, values = difficulty.ease(outcomes)
    attrs = {"measure": measure.item(), "only_rises": int(measure == difficulty.SURVIVAL)}
    if measure == difficulty.POINTS:
        values = np.where(outcomes.scored, outcomes.steps, np.nan)
    return line.assign(score=((name, "episode"), values, attrs))


def _kind_of(profile: Profile) -> Kind:
    if profile.shape == "falls":
        return "collapse" if any(fall.is_collapse for fall in profile.falls) else "slope"
    if profile.shape in ("identical", "flat", "nearly_flat"):
        return "unclear" if profile.has_failures else "flat"
    return "differs" if profile.shape == "differs" else "unclear"


def _failures(series: xr.Dataset) -> Failures:
    names, causes = results.swept(series), series["cause"].attrs.get("flag_meanings", "").split()
    table = series[["failed", "cause", "error"]].reset_coords().to_dataframe().reset_index()
    table = table[table.failed]
    played = table[table.cause.map(dict(enumerate(causes))) != "skipped"]
    firsts = played.drop_duplicates("cause").to_dict("records")
    examples = [({name: row[name] for name in names}, row["seed"], row["error"]) for row in firsts]
    cells = table[names].drop_duplicates().to_dict("records")
    return Failures(len(table), series["failed"].size, cells, examples)


def _sampled_effect(series: xr.Dataset, name: str) -> tuple[Kind, SampledEffect]:
    """Test a parameter's effect by Kruskal-Wallis over its quartiles, with Bonferroni's correction."""
    means, capped = summary.mean_interval(series["score"].values)[0], series["capped"].any("episode")
    table = pd.DataFrame({"value": series[name].values, "score": means, "capped": capped}).dropna()
    is_fine = series[name].dtype.kind in "if" and table.value.nunique() > _BINS
    labels = pd.qcut(table.value, _BINS, duplicates="drop") if is_fine else table.value
    groups = [group for _, group in table.groupby(labels, observed=True)]
    if len(groups) < 2 or min(map(len, groups)) < _FEWEST_IN_BIN:
        return "unclear", SampledEffect(len(table), is_too_few=True)
    p_value = 1 if table.score.nunique() == 1 else scipy.stats.kruskal(*(x.score for x in groups)).pvalue
    if p_value * len(results.swept(series)) > SIGNIFICANCE:
        return "unclear", SampledEffect(len(table))
    bins = [Bin(part.value.min(), part.value.max(), part.score.mean(), part.capped.mean()) for part in groups]
    extremes = max(bins, key=lambda part: part.mean), min(bins, key=lambda part: part.mean)
    return "differs", SampledEffect(len(table), extremes=extremes)
