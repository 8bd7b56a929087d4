"""How hard each preset is for each player, and what doubles or halves that."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from scipy import stats

from balance.analysis import hazard, summary
from balance.analysis.evidence import PRESETS, Evidence
from balance.analysis.hazard import Estimate, Hazards
from balance.analysis.table import Table
from balance.params import Values, show_all
from balance.reports import style
from balance.reports.page import Section
from balance.reports.review import charts, words

_FEWEST_FAILURES = 10
_NAME_A_WIN = "If the game can be won, say at what score: --win-score N."


def presets(found: Evidence) -> Section:
    game, rows = found.game, []
    can_win = bool(any(hazard.won(game, own).any() for own in found.at_presets.values()))
    for name, own in found.at_presets.items():
        for preset, records in zip(found.presets, own, strict=True):
            wins = [
                summary.share_text(
                    hazard.won(game, records).sum() / max(np.isfinite(records["score"]).sum(), 1)
                )
            ] * can_win
            rows.append([name, preset, charts.mean_row(found, records)["text"], *wins])
    normal: Values = {found.axis.param.name: found.axis.normal}
    settings = [
        f"{label} has {show_all(row or normal)}." for label, row in found.presets.items() if label in PRESETS
    ]
    scores = [
        f"{words.score(found, records, unit=not at)} {'on' if preset in PRESETS else 'at'} {preset}"
        for at, (preset, records) in enumerate(zip(found.presets, found.at_presets[found.main], strict=True))
    ]
    headline = f"On average {words.player(found.main)} scores {words.listed(scores)}."
    remarks: dict[str, list[str]] = {}
    for name in found.at_presets:
        for remark in _remarks(found, name):
            remarks.setdefault(remark, []).append(name)
    ours: list[str] = []
    others: list[str] = []
    for remark, names in remarks.items():
        who = (
            ("any player" if " not " in remark else "every player")
            if names[1:] and len(names) == len(found.at_presets)
            else words.player(words.listed(names)) + "s" * bool(names[1:])
        )
        (ours if found.main in names else others).append(f"{remark} for {who}.")
    return Section(
        title="How hard is it, and for whom?",
        anchor="presets",
        lead=" ".join(settings),
        findings=[" ".join([headline, *ours]), *filter(None, [" ".join(others)])],
        charts=[
            charts.at_presets(
                found, found.at_presets, "Mean score", "Bars show how far the true mean may lie from the dot."
            )
        ],
        table=Table(["player", "setting", "mean score (95% interval)", *["wins"] * can_win], rows),
    )


def _remarks(found: Evidence, name: str) -> list[str]:
    """Presets that are out of reach, out of order, or not told apart."""
    own, remarks = dict(zip(found.presets, found.at_presets[name]["score"], strict=True)), []
    chance = dict(zip(found.presets, found.chance_at_presets["score"], strict=True))
    leads = {label: np.nanmean(own[label]) - np.nanmean(chance[label]) for label in own}
    for easier, harder in (("Easy", "Normal"), ("Normal", "Hard")):
        if easier in own and harder in own:
            gain, low, high = summary.mean_interval(own[easier] - own[harder], 0.99)
            if gain < 0 and not high >= 0:
                remarks.append(f"{easier} is harder than {harder}")
            elif gain == 0 or low <= 0:
                remarks.append(f"{easier} is not clearly easier than {harder}")
    if leads["Normal"] > 0 and leads.get("Hard", np.inf) < 0.02 * leads["Normal"]:
        remarks.append("Hard is next to unplayable")
    return remarks


def doubling(found: Evidence) -> Section:
    game, axis = found.game, found.axis
    hazards = {name: Hazards(game, line.values, line.records) for name, line in found.lines.items()}
    per = "a minute" if words.has_time(found) else "in 1,000 steps"
    failure = (
        f"a rise in {game.metrics[game.setbacks]}" if game.setbacks else "a game that ends without a win"
    )
    section = Section(
        title=f"Does doubling {axis.param.name} double or halve the difficulty?",
        anchor="doubling",
        lead=(
            f"Difficulty here is how often a player fails: the number of failures {per}. A failure is "
            f"{failure}."
        ),
    )
    knows_wins = bool(game.wins or game.win_score is not None or len(game.causes) > 1)
    if not knows_wins and (doubt := _doubt_about_endings(found)):
        section.findings = [
            f"How often players fail cannot be told: {doubt}, so an ending may be no failure. {_NAME_A_WIN}"
        ]
        return section
    told = {name: _rungs(found, name, own) for name, own in hazards.items()}
    section.findings = [_doubling_text(found, hazards[found.main], told[found.main])]
    if not knows_wins:
        section.findings[0] += f" This takes every ending for a failure. {_NAME_A_WIN}"
    section.charts = [_hazard_chart(found, hazards, per)]
    columns = ["player", f"failures {per} on Normal", "half as hard at", "twice as hard at"]
    rows = [
        [name, _rate(own, found.lines[name].at(axis.normal)), *(_value(found, one) for one in told[name])]
        for name, own in hazards.items()
    ]
    section.table = Table(
        columns, rows, ["Ranges are 95% intervals. A dash: not within the values that were played."]
    )
    return section


def _doubt_about_endings(found: Evidence) -> str:
    """In a game that does not say which endings are wins, any sign that some are."""
    ours = found.lines[found.main].records
    scored = ours[np.isfinite(ours["score"])]
    if not hazard.lost(found.game, ours).any():
        return ""
    score, steps = scored["score"], scored["steps"]
    if not (np.ptp(steps) and np.ptp(score) and stats.spearmanr(score, steps).statistic > 0.3):
        return "games that end sooner do not score less here"
    every = np.concatenate([line.records.ravel() for line in (*found.lines.values(), found.unlimited)])
    ended = every[hazard.lost(found.game, every)]
    if hazard.has_ceiling(ended["score"]):
        return f"many games end at a score of {summary.number(ended['score'].max())}, and none above it"
    if hazard.has_ceiling(ended["steps"]):
        return (
            f"many games end after {words.length(found, words.lengths(found, ended).max())}, and none later"
        )
    return ""


def _rungs(found: Evidence, name: str, own: Hazards) -> list[Estimate | None]:
    normal, hard_end = (
        found.lines[name].at(found.axis.normal),
        0 if found.axis.easy > found.axis.normal else -1,
    )
    enough = own.counts[normal] >= _FEWEST_FAILURES
    return [own.value_for(factor, normal, hard_end) if enough else None for factor in (0.5, 2)]


def _doubling_text(found: Evidence, own: Hazards, rungs: list[Estimate | None]) -> str:
    axis, line, who = found.axis, found.lines[found.main], words.player(found.main)
    normal, name = line.at(axis.normal), axis.param.name
    if own.counts[normal] < _FEWEST_FAILURES:
        return f"{words.sentence(who)} hardly ever fails on Normal, so there is nothing to double or halve."
    shares = hazard.won(found.game, line.records).mean(axis=1)

    def wins(at: int) -> str:
        """A timer bounds how often games can be lost, so that alone would understate a change."""
        there, here = summary.share_text(shares[at]), summary.share_text(shares[normal])
        return f" (wins go from {here} to {there})" * (there != here)

    effects = [
        f"with {name} {verb}, {who} fails {_how_often(own, at, normal)}{wins(at)}"
        for verb, value in (("halved", axis.normal / 2), ("doubled", axis.normal * 2))
        if (at := line.at(value)) != normal and abs(line.values[at] - value) <= 0.2 * abs(value)
    ]
    texts = [f"In the same time played, {'; '.join(effects)}."] if effects else []
    by_wish = dict(zip(("half", "twice"), rungs, strict=True))
    if wishes := [
        f"{wish} as often at {name} = {words.amount(found, one.value)}"
        for wish, one in by_wish.items()
        if one
    ]:
        texts.append(f"Failures would come {' and '.join(wishes)}.")
    if missing := [wish for wish, one in by_wish.items() if not one]:
        reach = f"{words.figure(line.values[0])} to {words.amount(found, line.values[-1])}"
        texts.append(f"No value from {reach} surely makes failures come {' or '.join(missing)} as often.")
    return " ".join(texts)


def _how_often(own: Hazards, at: int, normal: int) -> str:
    ratio, seen = own.ratio(at, normal), own.counts[at]
    # Of few failures, the true number may be three more than was seen.
    rarer = max(seen, 0.5) / (seen + 3) / ratio.value if seen < 3 else 1 / ratio.value
    if ratio.low <= 1 <= ratio.high or (seen < 3 and rarer <= 1):
        return "about as often"
    if ratio.value > 1:
        return f"{words.times(ratio.value)} as often"
    return f"{'at least ' if seen < 3 else ''}{words.times(rarer)} less often"


def _rate(own: Hazards, at: int) -> str:
    rate = own.rate(at)
    return (
        f"{words.figure(rate.value)} ({words.span(rate.low, rate.high)})" if own.counts[at] else "none seen"
    )


def _value(found: Evidence, one: Estimate | None) -> str:
    return f"{words.amount(found, one.value)} ({words.span(one.low, one.high)})" if one else "–"


def _hazard_chart(found: Evidence, hazards: dict[str, Hazards], per: str) -> Any:
    rows = [
        {"series": name, "x": value, "where": words.amount(found, value), "text": _rate(own, at)}
        | dict(zip(("y", "low", "high"), vars(own.rate(at)).values(), strict=True))
        for name, own in hazards.items()
        for at, value in enumerate(own.values.tolist())
        if own.counts[at]
    ]
    table = pd.DataFrame(rows, columns=["series", "x", "where", "text", "y", "low", "high"])
    y = alt.Y(
        "y:Q",
        title=f"failures {per}",
        scale=alt.Scale(type="log"),
        axis=alt.Axis(format=",.3~g", tickCount=5),
    )
    normal, under = found.lines[found.main].at(found.axis.normal), []
    notes = ["Higher is harder. Values at which nobody failed are left out."]
    if hazards[found.main].counts[normal] >= _FEWEST_FAILURES:
        usual = hazards[found.main].rate(normal).value
        under = [
            style.chart(pd.DataFrame({"y": [usual / 2, usual * 2]}))
            .mark_rule(color=style.MUTED, strokeDash=[1, 3])
            .encode(y=y)
        ]
        notes.append(f"The dotted lines are half and twice Normal's for {words.player(found.main)}.")
    return style.finish(
        charts.along(found, table, y, f"Failures {per}", list(hazards), under),
        "How often players fail",
        notes,
    )
