"""The report of `balance diff`, which compares sweeps from before and after a change to the game."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import difficulty, panel
from balance.analysis.cell_changes import (
    CANNOT_TELL,
    CRASHES_LESS,
    CRASHES_MORE,
    EASIER,
    FALSE_ALARMS,
    HARDER,
    NO_CHANGE,
    SCORE_ONLY,
)
from balance.analysis.changes import Changes
from balance.errors import shorten
from balance.params import show, show_all
from balance.reports import style, support, words
from balance.reports.page import Section
from balance.reports.support import CannotTell
from balance.reports.table import Table

_MAX_ROWS, _MAX_DRAWN = 500, 40
_WAYS = (HARDER, EASIER)
_SIZES = ((0.8, "large"), (0.5, "medium"), (0.2, "small"), (0.0, "slight"))  # Cohen's words for effect sizes


def table(changes: Changes, result: xr.Dataset, max_rows: int) -> Table:
    """Tabulate the old and new score at each combination of agent, player and parameter values.

    If there are more than `max_rows` combinations, those that changed most are shown.
    """
    only_rises = result["score"].attrs.get("only_rises", 0)
    rows = [
        [
            results.series_name(result, row["agent"], row["player"]),
            *(show(row[name]) for name in changes.parameters),
            *(words.score_text(row[side], row[f"{side}_capped"], only_rises) for side in ("old", "new")),
            words.number(row["change"]),
            words.interval_text(row["low"], row["high"], 0) if row["low"] < row["high"] else "",
            f"{row['effect_size']:+.2f}" if np.isfinite(row["effect_size"]) else "",
            row["verdict"].replace(NO_CHANGE, ""),
        ]
        for row in _most_changed(changes.cells, max_rows).to_dict("records")
    ]
    note = f"{len(rows):,} of {len(changes.cells):,} cells: those that changed most."
    columns = ["agent", *changes.parameters, "old", "new", "change", "its range", "effect size", "verdict"]
    return Table(columns, rows, [note] if len(rows) < len(changes.cells) else [])


def method(changes: Changes) -> str:
    """Return text that says whether the two sweeps used the same seeds, and what was edited between them."""
    pairing = "paired by seed" if changes.paired else "not paired, since their seeds differ"
    edits = []
    for name, values in changes.edits.items():
        old, new = ("its default" if value is None else show(value) for value in values)
        edits.append(f"{name} went from {old} to {new}")
    if changes.rules_changed:
        edits.append("the game's code or spec changed")
    if changes.files_changed:
        edits.append(f"{shorten(', '.join(changes.files_changed), 200)} changed")
    return f"The two results are {pairing}." + (f" Between them, {'; '.join(edits)}." if edits else "")


def cannot_tell(changes: Changes, result: xr.Dataset) -> CannotTell | None:
    """Return why the old and new sweeps support no conclusion at all, or None if they support one."""
    doubts = [doubt for found in changes.doubts.values() for doubt in found]
    is_withheld = (changes.cells.verdict == CANNOT_TELL).all() and not changes.shifts.changed.any()
    return support.cannot_tell(doubts if is_withheld else [], result.attrs["command"])


def findings(changes: Changes, result: xr.Dataset) -> list[str]:
    """Say, for each agent and player, whether the new version of the game is harder or easier.

    If several separately trained agents played, a further sentence says whether they agree.
    """
    unit, texts = result["score"].attrs.get("units", ""), []
    for shift in changes.shifts.itertuples():
        who, cells = results.series_name(result, shift.agent, shift.player), _cells_of(changes, shift)
        withheld = support.cannot_tell(changes.doubts[shift.agent, shift.player], result.attrs["command"])
        told = cells[cells.verdict != CANNOT_TELL]
        if withheld and told.empty and not shift.changed:
            texts.append(support.headline(withheld, who))
            continue
        texts.append(f"{who}: {_finding(changes, told, len(cells), unit, shift)}")
        if withheld and (untold := len(cells) - len(told)):
            texts[-1] += " " + support.headline(withheld, f"In {untold} of {len(cells)} cells")
    for player in dict.fromkeys(changes.shifts.player) if changes.panel else ():
        if text := _panel_finding(changes, player, unit):
            texts.append(f"{results.series_name(result, panel.NAME, player)}: {text}")
    return texts


def _cells_of(changes: Changes, shift: Any) -> pd.DataFrame:
    return changes.cells[(changes.cells.agent == shift.agent) & (changes.cells.player == shift.player)]


def _panel_finding(changes: Changes, player: str, unit: str) -> str:
    """Say whether the separately trained agents agree on how the difficulty changed for `player`.

    Returns "" if one of them has "cannot tell" at every parameter value.
    """
    by_verdict: dict[str, list[str]] = {}
    members = changes.shifts[(changes.shifts.player == player) & changes.shifts.agent.isin(changes.panel)]
    for shift in members.itertuples():
        verdicts = {*_cells_of(changes, shift).verdict}
        if verdicts == {CANNOT_TELL}:
            return ""
        ways = sorted(verdicts & {*_WAYS} or {shift.verdict} & {*_WAYS})
        verdict = "both easier and harder" if ways[1:] else ways[0] if ways else "no different"
        by_verdict.setdefault(verdict, []).append(shift.agent)
    if [*by_verdict] == ["no different"]:
        return f"none of the {len(changes.panel)} agents finds a change in difficulty."
    if len(by_verdict) == 1:
        text = f"all {len(changes.panel)} agents find it {next(iter(by_verdict))}."
    else:
        each = "; ".join(f"{verdict} for {words.listed(agents)}" for verdict, agents in by_verdict.items())
        text = f"the agents do not agree, so the change may be an agent's quirk: it is {each}."
    rows = changes.panel_cells
    if len(rows) and (rows := rows[(rows.player == player) & rows.change.notna()]).size:
        row = rows.loc[rows.change.abs().idxmax()]
        amount = f"{words.number(row.change)} {unit}".strip() + words.bracketed_interval(row.low, row.high)
        text += f" Together they change most at {_cell(changes, row)}: by {amount}."
    return text


def section(changes: Changes, result: xr.Dataset, warnings: list[str]) -> Section:
    """Return the report section that compares the old and new sweeps: findings, a chart and a table."""
    return Section(
        title=f"{result.attrs['game_title']}: what changed",
        lead=method(changes),
        warnings=warnings,
        findings=findings(changes, result),
        charts=[_chart(changes, result)],
        table=table(changes, result, _MAX_ROWS),
        notes=[
            "An effect size is the change in the mean, in standard deviations of one episode's score: 0.2 is "
            "small and 0.8 large.",
            "The ranges allow for all the cells at once, so that an unchanged game raises an alarm in at "
            f"most {FALSE_ALARMS:.0%} of runs.",
            "A verdict goes by how soon games are lost, or how often they are won. The score decides only "
            "where they are neither.",
        ],
        data=changes.cells,
    )


def _finding(changes: Changes, cells: pd.DataFrame, count: int, unit: str, shift: Any) -> str:
    """Say how the difficulty changed between the two sweeps for one agent and player.

    `cells` has a row for each combination of parameter values that could be judged, out of `count` in all.
    `shift` is the change over all of them together.
    """
    if len(broken := cells[cells.verdict.isin([CRASHES_MORE, CRASHES_LESS])]):
        row = broken.iloc[0]
        shares = f"{words.share_text(row.old_failed)} to {words.share_text(row.new_failed)}"
        return f"episodes that crash or hang went from {shares} at {_cell(changes, row)}."
    if len(flagged := cells[cells.verdict.isin(_WAYS)]):
        counts = [f"{way} in {found}" for way in _WAYS if (found := (flagged.verdict == way).sum())]
        row = flagged.loc[flagged.effect_size.abs().fillna(np.inf).idxmax()]
        return f"{' and '.join(counts)} of {count} cells. The most is at {_amount(changes, row, unit)}"
    if len(flagged := cells[cells.verdict == SCORE_ONLY]):
        row = flagged.loc[flagged.effect_size.abs().fillna(np.inf).idxmax()]
        text = f"the score changed in {len(flagged)} of {count} cells, but not clearly the difficulty."
        return f"{text} The most is at {_amount(changes, row, unit)}"
    if shift.changed:
        what = "the score alone changed" if shift.verdict == SCORE_ONLY else shift.verdict
        size = f"{shift.effect_size:+.2f} standard deviations ({shift.low:+.2f} to {shift.high:+.2f})"
        return f"{what} over all cells together, though no one cell shows it: the score moved by {size}."
    if changes.identical:
        return "no change: every episode played out the same."
    least = changes.detectable[shift.agent, shift.player]
    reach = f" In a typical cell, one of {least:.0%} would have shown; more episodes find smaller ones."
    return "no change was found." + (reach if least > 0 else "")


def _cell(changes: Changes, row: Any) -> str:
    return show_all({name: row[name] for name in changes.parameters})


def _amount(changes: Changes, row: Any, unit: str) -> str:
    """Describe how the score changed between two sweeps at one combination of parameter values.

    If difficulty was judged by win rate or game length and the score disagrees, that measure is given too.
    """
    scores = f"from {words.number(row.old)} to {words.number(row.new)} {unit}".strip()
    size = next((f"{word} " for least, word in _SIZES if abs(row.effect_size) >= least), "")
    text = f"{_cell(changes, row)}: {scores}, a {size}change of {_ranged(row.change, row.low, row.high)}."
    if row.judged_by == difficulty.POINTS:
        return f"{text} The same games are only scored on another scale."
    if row.judged_by == difficulty.SCORE or row.score_agrees:
        return text
    if row.judged_by == difficulty.WINS:
        before, after = words.share_text(row.old_ease), words.share_text(row.new_ease)
        change = _ranged(*(100 * each for each in (row.new_ease - row.old_ease, row.ease_low, row.ease_high)))
        failures = f"wins went from {before} to {after}, by {change} points"
    else:
        change = _ranged(row.new_ease - row.old_ease, row.ease_low, row.ease_high)
        before, after = words.number(row.old_ease), words.number(row.new_ease)
        failures = f"games went from {before} to {after} steps, by {change}"
    return f"{text} This is judged by failures, and not by the score: {failures}."


def _ranged(value: float, low: float, high: float) -> str:
    return words.number(value) + (words.bracketed_interval(low, high) or " (alike in every episode)")


def _most_changed(cells: pd.DataFrame, count: int) -> pd.DataFrame:
    ranked = cells.assign(size=cells.effect_size.abs()).sort_values(["changed", "size"], ascending=False)
    return cells.loc[ranked.index[:count].sort_values()]


def _chart(changes: Changes, result: xr.Dataset) -> Any:
    rows = []
    for row in _most_changed(changes.cells, _MAX_DRAWN).to_dict("records"):
        who = results.series_name(result, row["agent"], row["player"])
        cell, verdict = shorten(f"{who}, {_cell(changes, row)}", 60), row["verdict"]
        scores = f"{words.number(row['old'])} to {words.number(row['new'])}"
        rows.append((cell, verdict, scores, row["change"], row["low"], row["high"]))
    drawn = pd.DataFrame(rows, columns=["cell", "verdict", "scores", "change", "low", "high"])
    title = style.labelled("change in the mean", result["score"].attrs.get("units"))
    first = [EASIER, HARDER] if drawn.verdict.isin(_WAYS).any() else []
    verdicts = list(dict.fromkeys([*first, *drawn.verdict]))
    base = style.chart(drawn).encode(
        y=style.rows("cell").axis(labelLimit=220),
        color=style.colour(verdicts, "verdict", grey=NO_CHANGE),
        tooltip=style.tooltip({"cell:N": "At", "scores:N": "Mean score"}),
    )
    layers = [
        style.chart(pd.DataFrame({"change": [0]})).mark_rule(color=style.MUTED).encode(x="change:Q"),
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q"),
        base.mark_point(filled=True, opacity=1, size=70).encode(x=alt.X("change:Q", title=title)),
    ]
    return style.finish(alt.layer(*layers), "New less old", ["With their ranges."], 22 * len(drawn) + 20)
