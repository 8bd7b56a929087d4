"""The report on what a patch changed."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import panel
from balance.analysis.changes import FALSE_ALARMS, MIN_EPISODES, Changes, Mismatch
from balance.errors import shorten
from balance.params import show, show_all
from balance.reports import style, words
from balance.reports.page import Section
from balance.reports.table import Table

_MAX_ROWS, _MAX_DRAWN = 500, 40
_SIZES = ((0.8, "large"), (0.5, "medium"), (0.2, "small"), (0.0, "slight"))  # Cohen's words for effect sizes


def table(changes: Changes, result: xr.Dataset, max_rows: int) -> Table:
    """Tabulate every cell if they fit, else those that changed most."""
    only_rises = result["score"].attrs.get("only_rises", 0)
    rows = [
        [
            results.series_name(result, row["agent"], row["player"]),
            *(show(row[name]) for name in changes.parameters),
            *(words.score_text(row[side], row[f"{side}_capped"], only_rises) for side in ("old", "new")),
            words.number(row["change"]),
            words.interval_text(row["low"], row["high"], 0) if row["low"] < row["high"] else "",
            f"{row['effect_size']:+.2f}" if np.isfinite(row["effect_size"]) else "",
            _verdict(row),
        ]
        for row in _most_changed(changes.cells, max_rows).to_dict("records")
    ]
    note = f"{len(rows):,} of {len(changes.cells):,} cells: those that changed most."
    columns = ["agent", *changes.parameters, "old", "new", "change", "95% interval", "effect size", "verdict"]
    return Table(columns, rows, [note] if len(rows) < len(changes.cells) else [])


def method(changes: Changes) -> str:
    """Say whether the results are paired, and what their files show to have been edited."""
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


def warning(mismatch: Mismatch) -> str:
    """Word a reason to doubt the comparison."""
    kind, name, shared_cells, all_cells = mismatch
    if kind == "cells":
        return f"Only the {shared_cells:,} cells that both results have are compared, of {all_cells:,}."
    if kind == "episodes":
        return f"With fewer than {MIN_EPISODES} episodes per cell, hardly any change can be told from luck."
    who = f"{kind} {name}".strip()
    return f"The {who} is not the same in both, so a change may be its own, not the game's."


def findings(changes: Changes, result: xr.Dataset) -> list[str]:
    """Return a verdict for each agent and player."""
    unit, texts = result["score"].attrs.get("units", ""), []
    for shift in changes.shifts.itertuples():
        cells = changes.cells[(changes.cells.agent == shift.agent) & (changes.cells.player == shift.player)]
        text = _finding(changes, cells, unit, shift.effect_size if shift.changed else 0.0)
        if capped := cells.at_cap.sum():
            text += f" In {capped} of {len(cells)} cells every episode reached the step cap, "
            text += "so only the score by then is compared."
        texts.append(f"{results.series_name(result, shift.agent, shift.player)}: {text}")
    for player in dict.fromkeys(changes.shifts.player) if changes.panel else ():
        texts.append(
            f"{results.series_name(result, panel.NAME, player)}: {_panel_finding(changes, player, unit)}"
        )
    return texts


def _panel_finding(changes: Changes, player: str, unit: str) -> str:
    by_verdict: dict[str, list[str]] = {}
    for shift in changes.shifts[
        (changes.shifts.player == player) & changes.shifts.agent.isin(changes.panel)
    ].itertuples():
        cells = changes.cells[(changes.cells.agent == shift.agent) & (changes.cells.player == player)]
        ways = {*np.sign(cells.change[cells.changed].dropna())} or {
            np.sign(shift.effect_size) * shift.changed
        }
        verdict = (
            {1: "easier", -1: "harder"}.get(ways.pop(), "no different")
            if len(ways) == 1
            else "both easier and harder"
        )
        by_verdict.setdefault(verdict, []).append(shift.agent)
    if [*by_verdict] == ["no different"]:
        return f"none of the {len(changes.panel)} agents finds a change in the score."
    if len(by_verdict) == 1:
        text = f"all {len(changes.panel)} agents find it {next(iter(by_verdict))}."
    else:
        each = "; ".join(f"{verdict} for {words.listed(agents)}" for verdict, agents in by_verdict.items())
        text = f"the agents do not agree, so the change may be an agent's quirk: it is {each}."
    if (
        len(rows := changes.panel_cells)
        and (rows := rows[(rows.player == player) & rows.change.notna()]).size
    ):
        row = rows.loc[rows.change.abs().idxmax()]
        amount = f"{words.number(row.change)} {unit}".strip() + words.bracketed_interval(row.low, row.high)
        text += f" Together they change most at {_cell(changes, row)}: by {amount}."
    return text


def section(changes: Changes, result: xr.Dataset) -> Section:
    """Return the page's one section."""
    return Section(
        title=f"{result.attrs['game_title']}: what changed",
        lead=method(changes),
        warnings=list(map(warning, changes.mismatches)),
        findings=findings(changes, result),
        charts=[_chart(changes, result)],
        table=table(changes, result, _MAX_ROWS),
        notes=[
            "An effect size is the change in the mean, in standard deviations of one episode's score: 0.2 is "
            "small and 0.8 large.",
            "An interval is of its own cell. A verdict allows for all the cells, so that an unchanged game "
            f"raises an alarm in at most {FALSE_ALARMS:.0%} of runs. A higher score counts as easier.",
        ],
        data=changes.cells,
    )


def _finding(changes: Changes, cells: pd.DataFrame, unit: str, shift: float) -> str:
    flagged = cells[cells.changed]
    if len(broken := flagged[flagged.new_failed != flagged.old_failed]):
        row = broken.iloc[0]
        shares = f"{words.share_text(row.old_failed)} to {words.share_text(row.new_failed)}"
        return f"episodes that crash or hang went from {shares} at {_cell(changes, row)}."
    if len(flagged):
        ways = (("harder", (flagged.change < 0).sum()), ("easier", (flagged.change > 0).sum()))
        row = flagged.loc[flagged.effect_size.abs().idxmax()]
        counts = " and ".join(f"{way} in {count}" for way, count in ways if count)
        scores = f"from {words.number(row.old)} to {words.number(row.new)} {unit}".strip()
        most = f"{_cell(changes, row)}: {scores}, a {_size(row.effect_size)} change"
        return f"{counts} of {len(cells)} cells. The most is at {most}."
    if shift:
        way = "easier" if shift > 0 else "harder"
        return f"{way} over all cells together, though no one cell shows it: a {_size(shift)} change."
    if changes.identical:
        return "no change: every episode played out the same."
    relative = (cells.detectable / cells.old.abs()).replace(np.inf, np.nan)
    least = relative[relative > 0].median()
    reach = f" In a typical cell, one of {least:.0%} would have shown; more episodes find smaller ones."
    return "no change was found." + (reach if least > 0 else "")


def _cell(changes: Changes, row: Any) -> str:
    return show_all({name: row[name] for name in changes.parameters})


def _size(effect: float) -> str:
    return next((word for least, word in _SIZES if abs(effect) >= least), "")


def _verdict(row: dict[str, Any]) -> str:
    if not row["changed"]:
        return "at the cap" if row["at_cap"] else ""
    if row["old_failed"] != row["new_failed"]:
        return "fails more" if row["new_failed"] > row["old_failed"] else "fails less"
    return "easier" if row["change"] > 0 else "harder"


def _most_changed(cells: pd.DataFrame, count: int) -> pd.DataFrame:
    ranked = cells.assign(size=cells.effect_size.abs()).sort_values(["changed", "size"], ascending=False)
    return cells.loc[ranked.index[:count].sort_values()]


def _chart(changes: Changes, result: xr.Dataset) -> Any:
    rows = []
    for row in _most_changed(changes.cells, _MAX_DRAWN).to_dict("records"):
        who = results.series_name(result, row["agent"], row["player"])
        cell, verdict = shorten(f"{who}, {_cell(changes, row)}", 60), _verdict(row) or "no change found"
        scores = f"{words.number(row['old'])} to {words.number(row['new'])}"
        rows.append((cell, verdict, scores, row["change"], row["low"], row["high"]))
    drawn = pd.DataFrame(rows, columns=["cell", "verdict", "scores", "change", "low", "high"])
    title = style.labelled("change in the mean", result["score"].attrs.get("units"))
    verdicts = list(dict.fromkeys(["easier", "harder", "no change found", *drawn.verdict]))
    base = style.chart(drawn).encode(
        y=style.rows("cell").axis(labelLimit=220),
        color=style.colour(verdicts, "verdict", grey="no change found"),
        tooltip=style.tooltip({"cell:N": "At", "scores:N": "Mean score"}),
    )
    layers = [
        style.chart(pd.DataFrame({"change": [0]})).mark_rule(color=style.MUTED).encode(x="change:Q"),
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q"),
        base.mark_point(filled=True, opacity=1, size=70).encode(x=alt.X("change:Q", title=title)),
    ]
    return style.finish(alt.layer(*layers), "New less old", ["With 95% intervals."], 22 * len(drawn) + 20)
