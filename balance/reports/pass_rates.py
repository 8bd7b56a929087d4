"""Reports on predicting people's pass rates on levels: the cross-validated accuracy, and the predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from balance.analysis import left_out
from balance.caveats.wording import sentences
from balance.errors import shorten
from balance.reports import style, words
from balance.reports.page import Section
from balance.reports.support import CannotTell, cannot_tell, headline
from balance.reports.table import Table
from balance.studies.population.fitted_player import FittedPlayer, FittedPopulation
from balance.studies.population.predict import Predictions

_PREDICTED, _SPIKE, _OBSERVED = "predicted", "spike", "people"
_MOST_NAMED = 8


def _points(share: float) -> str:
    return f"{100 * share:.1f}"


def _accuracy(test: left_out.LeftOut) -> str:
    fit, mean = (_points(test.methods[name]["error"]) for name in (left_out.FIT, left_out.MEAN))
    text = (
        f"A level left out of the fit is missed by {fit} points on average, where guessing the mean misses "
        f"by {mean} and sampling error alone by {_points(test.noise_floor)}."
    )
    if static := test.methods.get(left_out.STATIC):
        text += f" The levels' static measures, with no simulation, miss it by {_points(static['error'])}."
    return f"{text} The 95% intervals held {test.coverage:.0%} of the levels."


def methods_table(methods: Sequence[left_out.Method]) -> Table:
    """Tabulate the error and rank correlation of each way to predict pass rates, on held-out levels."""
    rows = []
    for each in methods:
        spearman = "" if each["spearman"] is None else f"{each['spearman']:.2f}"
        rows.append([each["method"], _points(each["error"]), spearman])
    return Table(["levels left out, predicted by", "error (points)", "Spearman"], rows)


def levels_table(levels: Sequence[Mapping[str, Any]]) -> Table:
    """Tabulate each level's predicted pass rate and its interval, beside people's actual rate if known."""
    rows = [
        [
            level["level"],
            f"{level['pass_rate']:.0%}",
            f"{level['low']:.0%} to {level['high']:.0%}" if level["is_supported"] else "cannot tell",
            "" if level["observed"] is None else f"{level['observed']:.0%}",
            _SPIKE if level["is_spike"] else "",
        ]
        for level in levels
    ]
    return Table(["level", "pass rate", "95% interval", "people", ""], rows)


def spikes_text(levels: Sequence[Mapping[str, Any]], withheld: CannotTell | None) -> str:
    """Name the levels that are clearly harder than their neighbours, and any that cannot be predicted.

    If `withheld` is given, return its "cannot tell" message instead.
    """
    if withheld:
        return headline(withheld)
    spikes = [level["level"] for level in levels if level["is_spike"]]
    unsure = [level["level"] for level in levels if not level["is_supported"]]
    found = f"Clearly harder than the levels before and after: {words.listed(spikes, _MOST_NAMED)}."
    if not unsure:
        return found if spikes else "No level is clearly harder than those before and after it."
    names = words.listed(unsure, _MOST_NAMED)
    doubt = f"Cannot tell the pass rate of {names}; have people play levels like these."
    return f"{found} {doubt}" if spikes else f"{doubt} No other level is shown to be a spike."


def _against_observed(cells: Sequence[Mapping[str, Any]]) -> Any:
    """Chart people's pass rate on each level against the prediction of a fit that left that level out."""
    table = pd.DataFrame(cells)[["level", "games", "people", "left_out", "low", "high"]]
    ends = [table[["people", "left_out"]].min(axis=None), table[["people", "left_out"]].max(axis=None)]
    scale = alt.Scale(domain=[max(ends[0] - 0.05, 0), min(ends[1] + 0.05, 1)], nice=False)
    x = alt.X("left_out:Q", title="predicted pass rate", axis=style.PERCENT, scale=scale)
    y = alt.Y("people:Q", title="people's pass rate", axis=style.PERCENT, scale=scale)
    line = style.chart(pd.DataFrame({"left_out": scale.domain, "people": scale.domain}))
    titles = {"level:N": "", "games:Q": "attempts", "people:Q": "", "left_out:Q": "predicted"}
    titles |= {"low:Q": "", "high:Q": ""}
    tips = style.tooltip(titles, **dict.fromkeys(("people", "left_out", "low", "high"), ".0%"))
    dots = style.chart(table).mark_point(filled=True, size=50, opacity=0.7, color=style.COLOURS[0])
    layers = line.mark_line(color=style.MUTED, strokeDash=[4, 4]).encode(x=x, y=y)
    layers += dots.encode(x=x, y=y, tooltip=tips)
    note = "Each dot is a level, predicted by a fit that did not see it."
    return style.finish(layers, "Predicted against observed", [note])


def of_fit(fit: FittedPlayer, population: FittedPopulation) -> Section:
    """Return the report on how well simulated players, fitted by `calibrate`, predict people's pass rates."""
    cells, test, command = fit.cells, population.validation, fit.request.full_command()
    findings = [_accuracy(test)]
    if withheld := cannot_tell(fit.doubts, command):
        findings.insert(0, headline(withheld))
    limits = [
        f"{name.removeprefix('player.')} {fit.limits[name]:g} ({low:g} to {high:g})"
        for name, (low, high) in fit.intervals.items()
        if low < high
    ]
    episodes = max(population.stored.episodes)
    return Section(
        f"{fit.game.title}: simulated players against people",
        lead=f"{sum(cell['games'] for cell in cells):,} attempts by people, at {len(cells):,} levels.",
        warnings=sentences(fit.caveats),
        findings=findings,
        charts=[_against_observed(cells)],
        table=methods_table(list(test.methods.values())),
        notes=[
            "Static measures are a level's numeric parameters, and the numbers that the game gives on reset.",
            "Simulation alone is the pass rate of the simulated population. The fit is a regression on both.",
        ],
        facts={
            "Agent": f"{fit.agent.name}, up to {episodes:,} episodes of each level at each grade of skill",
            "The median player, and the middle two thirds": ", ".join(limits),
            "Command": command,
        },
    )


def of_predictions(result: Predictions) -> Section:
    """Return the report of `balance predict`: the share of attempts that people should win on each level."""
    levels, fit = result.levels, result.calibration
    data, error = pd.DataFrame(levels).drop(columns="values"), _points(fit.left_out_error or 0.0)
    return Section(
        f"{result.title}: predicted pass rates",
        lead=f"For the people in {fit.playtest}. That fit missed unseen levels by {error} points on average.",
        warnings=sentences(result.caveats),
        findings=[spikes_text(levels, cannot_tell(result.doubts, result.command))],
        charts=[_curve(data, result.attempts)],
        table=levels_table(levels),
        notes=["Where people have played a level, their attempts count towards its prediction."],
        facts={"Command": result.command},
        data=data,
    )


def _curve(data: pd.DataFrame, attempts: int) -> Any:
    data = data.assign(order=range(1, len(data) + 1), label=[shorten(name, 18) for name in data["level"]])
    axis = alt.Axis(tickMinStep=1, format="d", grid=False)
    scale = alt.Scale(domain=[0.5, len(data) + 0.5], nice=False, zero=False)
    x = alt.X("order:Q", title="level, in the order given", axis=axis, scale=scale)
    y = alt.Y("pass_rate:Q", title="pass rate", axis=style.PERCENT, scale=style.UNIT_RANGE)
    marks = [
        data.assign(series=data["is_spike"].map({False: _PREDICTED, True: _SPIKE})),
        data.assign(series=_OBSERVED, pass_rate=data["observed"]).dropna(subset="pass_rate"),
    ]
    names = [_PREDICTED, _SPIKE] if marks[1].empty else [_PREDICTED, _SPIKE, _OBSERVED]
    titles = {"level:N": "", "series:N": "kind", "pass_rate:Q": "pass rate", "low:Q": "", "high:Q": ""}
    tips = style.tooltip(titles, **dict.fromkeys(("pass_rate", "low", "high"), ".0%"))
    base, blue = style.chart(data).encode(x=x), style.COLOURS[0]
    spikes = style.chart(data[data["is_spike"]].nsmallest(_MOST_NAMED, "pass_rate")).encode(x=x, y=y)
    points = pd.concat([each for each in marks if len(each)])
    layers = alt.layer(
        base.mark_area(color=blue, opacity=0.15).encode(y=alt.Y("low:Q", title="pass rate"), y2="high:Q"),
        base.mark_line(color=blue).encode(y=y),
        style.scatter(points, names, 1, 60, _OBSERVED, x=x, y=y, tooltip=tips),
        spikes.mark_text(dy=14, color=style.COLOURS[1], fontWeight="bold").encode(text="label:N"),
    )
    note = (
        f"Lower is harder. The band holds, 95 times in 100, the rate that {attempts:,} attempts would show."
    )
    return style.finish(layers, "The difficulty curve", [note])
