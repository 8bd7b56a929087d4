"""How hard each preset is for each player, and what doubles or halves that."""

from collections.abc import Collection, Iterator
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from scipy import stats

from balance.analysis import difficulty, hazard, summary
from balance.analysis.hazard import Estimate, Hazards
from balance.analysis.review import PRESETS, ReviewData
from balance.params import Values, show_all
from balance.reports import style, words
from balance.reports.page import Section
from balance.reports.review import charts, phrases
from balance.reports.table import Table

_FEWEST_FAILURES = 10
_NAME_A_WIN = "If the game can be won, say at what score: --win-score N."
_FLAWS = {
    "reversed": "{} is harder than {}",
    "alike": "{} is not clearly easier than {}",
    "unplayable": "{} is next to unplayable",
}

_Flaw = tuple[str, ...]  # a key of _FLAWS, then the presets that it is about


def presets(review: ReviewData) -> Section:
    """Return the section on each player's score at each preset."""
    game, main, rows = review.game, review.main, []
    can_win = any(hazard.won(game, records).any() for records in review.at_presets.values())
    for name, by_preset in review.at_presets.items():
        for preset, records in zip(review.presets, by_preset, strict=True):
            wins = [words.share_text(float(hazard.win_share(game, records)))] if can_win else []
            rows.append([name, preset, charts.mean_score(review, records).text, *wins])
    normal: Values = {review.axis.param.name: review.axis.normal}
    settings = {label: row or normal for label, row in review.presets.items() if label in PRESETS}
    scores = [
        phrases.ranged(review, records, not at, words.number)
        + f" {'on' if preset in PRESETS else 'at'} {preset}"
        for at, (preset, records) in enumerate(zip(review.presets, review.at_presets[main], strict=True))
    ]
    players_by_flaw: dict[_Flaw, list[str]] = {}
    for name in () if review.doubts else review.at_presets:
        for flaw in () if name in review.doubted_players else _flaws(review, name):
            players_by_flaw.setdefault(flaw, []).append(name)
    headline, others = [f"On average the {main} player scores {words.listed(scores)}."], list[str]()
    for (kind, *labels), names in players_by_flaw.items():
        who = f"the {words.listed(names)} {'players' if names[1:] else 'player'}"
        if len(names) == len(review.at_presets) > 1:
            who = "any player" if kind == "alike" else "every player"
        (headline if main in names else others).append(f"{_FLAWS[kind].format(*labels)} for {who}.")
    note = "Bars show how far the true mean may lie from the dot."
    return Section(
        title="How hard is it, and for whom?",
        anchor="presets",
        lead=" ".join(f"{label} has {show_all(values)}." for label, values in settings.items()),
        findings=[" ".join(texts) for texts in (headline, others) if texts],
        charts=[charts.at_presets(review, review.at_presets, "Mean score", note)],
        table=Table(["player", "setting", "mean score (95% interval)", *["wins"] * can_win], rows),
    )


def flaws_in_words(review: ReviewData, player: str, confirmed: Collection[str]) -> list[str]:
    """Return a clause for each flaw that the presets have for a player.

    The `confirmed` presets have since been told apart, by more episodes.
    """
    return [
        _FLAWS[kind].format(*labels)
        for kind, *labels in _flaws(review, player)
        if kind != "alike" or not all(label in confirmed for label in labels)
    ]


def _flaws(review: ReviewData, player: str) -> Iterator[_Flaw]:
    """Yield the presets that are out of order, not told apart, or out of reach."""
    scores = dict(zip(review.presets, review.at_presets[player]["score"], strict=True))
    random = dict(zip(review.presets, review.chance_at_presets["score"], strict=True))
    leads = {label: np.nanmean(scores[label]) - np.nanmean(random[label]) for label in scores}
    for easier, harder in (("Easy", "Normal"), ("Normal", "Hard")):
        if easier in scores and harder in scores:
            pair = review.outcomes(review.at_presets[player][list(map(list(scores).index, (easier, harder)))])
            ease = difficulty.ease(pair).values if difficulty.score_misleads(pair) else pair.scores
            gain, low, high = summary.mean_interval(ease[0] - ease[1], 0.99)
            if gain < 0 and not high >= 0:
                yield "reversed", easier, harder
            elif gain == 0 or low <= 0:
                yield "alike", easier, harder
    if leads["Normal"] > 0 and leads.get("Hard", np.inf) < 0.02 * leads["Normal"]:
        yield "unplayable", "Hard"


def doubling(review: ReviewData) -> Section:
    """Return the section on how the rate of failure follows the parameter."""
    game, axis = review.game, review.axis
    per = "a minute" if review.is_timed else "in 1,000 steps"
    section = Section(f"Does doubling {axis.param.name} double or halve the difficulty?", anchor="doubling")
    lead = f"Difficulty here is how often a player fails: the number of failures {per}. A failure is "
    lead += f"a rise in {game.metrics[game.setbacks]}" if game.setbacks else "a game that ends without a win"
    section.method = f"{lead}."
    knows_wins = bool(game.wins or game.win_score is not None or len(game.causes) > 1)
    if not knows_wins and (sign := _sign_of_wins(review)) is not None:
        text = f"How often players fail cannot be told: {sign}, so an ending may be no failure."
        section.findings = [f"{text} {_NAME_A_WIN}"]
        return section
    hazards = {name: Hazards(game, line.values, line.records) for name, line in review.lines.items()}
    crossings = {name: _half_and_twice(review, name, rates) for name, rates in hazards.items()}
    text = _doubling_text(review, hazards[review.main], crossings[review.main])
    text += "" if knows_wins else f" This takes every ending for a failure. {_NAME_A_WIN}"
    section.findings, section.charts = [text], [_hazard_chart(review, hazards, per)]
    columns, rows = ["player", f"failures {per} on Normal", "half as hard at", "twice as hard at"], []
    for name, rates in hazards.items():
        values = [phrases.amount_with_interval(review, *at) if at else "–" for at in crossings[name].values()]
        rows.append([name, _rate(rates, review.lines[name].at(axis.normal)), *values])
    note = "Ranges are 95% intervals. A dash: not within the values that were played."
    section.table = Table(columns, rows, [note])
    return section


def _sign_of_wins(review: ReviewData) -> str | None:
    """In a game that does not say which endings are wins, describe any sign that some are."""
    records = review.lines[review.main].records
    if not hazard.lost(review.game, records).any():
        return None
    scored = records[np.isfinite(records["score"])]
    score, steps = scored["score"], scored["steps"]
    if not (np.ptp(steps) and np.ptp(score) and stats.spearmanr(score, steps).statistic > 0.3):
        return "games that end sooner do not score worse here"
    every = np.concatenate([line.records.ravel() for line in (*review.lines.values(), review.unlimited)])
    ended = every[hazard.lost(review.game, every)]
    if hazard.has_ceiling(ended["score"]):
        best = words.number(review.game.score.sign * ended["score"].max())
        return f"many games end at a score of {best}, and none better"
    if hazard.has_ceiling(ended["steps"]):
        return f"many games end after {phrases.length(review, review.lengths(ended).max())}, and none later"
    return None


def _half_and_twice(review: ReviewData, player: str, rates: Hazards) -> dict[str, Estimate | None]:
    """The values at which a player fails half and twice as often as on Normal."""
    normal = review.lines[player].at(review.axis.normal)
    if rates.counts[normal] < _FEWEST_FAILURES:
        return {"half": None, "twice": None}
    hard_end = 0 if review.axis.easy > review.axis.normal else -1
    return {"half": rates.value_for(0.5, normal, hard_end), "twice": rates.value_for(2, normal, hard_end)}


def _doubling_text(review: ReviewData, rates: Hazards, crossings: dict[str, Estimate | None]) -> str:
    axis, line, player = review.axis, review.lines[review.main], review.main
    normal, name = line.at(axis.normal), axis.param.name
    if rates.counts[normal] < _FEWEST_FAILURES:
        return f"The {player} player hardly ever fails on Normal, so there is nothing to double or halve."
    effects, wins = [], list(map(words.share_text, hazard.win_share(review.game, line.records)))
    for verb, value in (("halved", axis.normal / 2), ("doubled", axis.normal * 2)):
        if (at := line.at(value)) != normal and abs(line.values[at] - value) <= 0.2 * abs(value):
            how_often = _how_often(rates, at, normal)
            # A timer bounds how often games can be lost, so the rate alone would understate a change.
            change = f" (wins go from {wins[normal]} to {wins[at]})" if wins[at] != wins[normal] else ""
            effects.append(f"with {name} {verb}, the {player} player fails {how_often}{change}")
    texts = [f"In the same time played, {'; '.join(effects)}."] if effects else []
    if reached := {factor: phrases.amount(review, at.value) for factor, at in crossings.items() if at}:
        places = (f"{factor} as often at {name} = {amount}" for factor, amount in reached.items())
        texts.append(f"Failures would come {' and '.join(places)}.")
    if missing := [factor for factor in crossings if factor not in reached]:
        played = phrases.values_played(review, line)
        texts.append(f"No value from {played} surely makes failures come {' or '.join(missing)} as often.")
    return " ".join(texts)


def _how_often(rates: Hazards, at: int, normal: int) -> str:
    ratio = rates.ratio(at, normal)
    if ratio.low <= 1 <= ratio.high:
        return "about as often" if ratio.low > 0.5 and ratio.high < 2 else "not clearly more or less often"
    if ratio.value > 1:
        return f"{_times(ratio.value)} as often"
    if rates.counts[at] < 3:
        return f"at least {_times(1 / ratio.high)} less often"
    return f"{_times(1 / ratio.value)} less often"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f} times" if ratio >= 10 else f"{ratio:.1f} times"


def _rate(rates: Hazards, at: int) -> str:
    rate, low, high = rates.rate(at)
    return f"{phrases.figure(rate) if rate else 'none seen'} ({phrases.span(low, high)})"


def _hazard_chart(review: ReviewData, hazards: dict[str, Hazards], per: str) -> Any:
    rows = [
        (name, value, phrases.amount(review, value), _rate(rates, at), *rates.rate(at))
        for name, rates in hazards.items()
        for at, value in enumerate(rates.values.tolist())
        if rates.counts[at]
    ]
    table = pd.DataFrame(rows, columns=["series", "x", "where", "text", "y", "low", "high"])
    y = alt.Y("y:Q", title=f"failures {per}").scale(type="log").axis(format=",.3~g", tickCount=5)
    normal, under = review.lines[review.main].at(review.axis.normal), []
    notes = ["Higher is harder. Values at which nobody failed are left out."]
    if hazards[review.main].counts[normal] >= _FEWEST_FAILURES:
        usual = hazards[review.main].rate(normal).value
        guides = style.chart(pd.DataFrame({"y": [usual / 2, usual * 2]})).encode(y=y)
        under = [guides.mark_rule(color=style.MUTED, strokeDash=[1, 3])]
        notes.append(f"The dotted lines are half and twice Normal's for the {review.main} player.")
    layers = charts.along(review, table, y, f"Failures {per}", list(hazards), under)
    return style.finish(layers, "How often players fail", notes)
