"""The report on a sweep."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import casual, intervals, panel, playtests, summary
from balance.analysis.levels import is_swept as is_by_level
from balance.analysis.sheets import Sheet
from balance.caveats.wording import sentences, warn
from balance.params import show_all
from balance.reports import findings, levels, maps, profiles, words
from balance.reports import panel as panel_words
from balance.reports.page import Section
from balance.reports.table import cell_table

_MAX_ROWS = 500
_NOTES = (
    "Every point plays the same seeds, so in a game that follows its seed all face the same levels.",
    "The agents were not retrained for these values. Where one collapses, the game may still be playable "
    "with practice; compare it with the scripted player, if the game has one.",
)
_PERFECT = (
    "The perfect player shows what is possible, not what people will find hard: for that, use --player."
)
_LIMITED = (
    "A limited player is the agent with a person's reaction time, timing errors and lapses. It is simulated."
)


def section(result: xr.Dataset, playtest_files: Sequence[Path] = ()) -> Section:
    """Return the section on one sweep, with any playtests drawn over its profiles."""
    cells, names = panel.summarise(result), results.swept(result)
    by_level, beside = is_by_level(result), casual.beside(result)
    sheets = [playtests.read_sheet(path) for path in playtest_files if not by_level]
    records = _read(sheets, result)
    parts = levels.parts(result, playtest_files) if by_level else ([], [], [])
    level_charts, level_findings, level_warnings = parts
    people: dict[str, pd.DataFrame] = {}
    if results.is_sampled(result):
        charts = [profiles.scatter(cells, name) for name in names]
    else:
        drawn = [name for name in names if result.sizes[name] > 1] or names[:1]
        drawn = [name for name in drawn if not (by_level and name == "level")]
        bounds = intervals.bounds_of(result["score"].values, summary.score_bounds(result["score"]))
        people = {name: _people(cells, name, records, bounds) for name in drawn}
        charts = profiles.heat_maps(cells) + [
            profiles.profile(cells, name, people[name], beside) for name in drawn
        ]
    charts = [*level_charts, *charts, *map(maps.chart, json.loads(result.attrs.get("maps", "[]")))]
    warnings = results.stored(result, "warnings") + level_warnings
    if records and not any(len(points) for points in people.values()):
        warnings.append(
            f"No playtest row is drawn: none has {result.attrs['game']}, a value for "
            f"{' and '.join(names)}, and this sweep's values of the other parameters."
        )
    warnings += _left_out(sheets, records, cells, list(people))
    changed, source = results.stored(result, "changed"), result.encoding.get("source", "")
    against = f" against {result.attrs['opponent_name']}" if "opponent_name" in result.attrs else ""
    settings = f", with {show_all(changed)}" if changed else ""
    return Section(
        title=f"{result.attrs['game_title']}: {' and '.join(names) if len(names) < 3 else ', '.join(names)}",
        lead=f"{result['score'].size:,} simulated episodes{against}{settings}.",
        warnings=warnings,
        findings=[finding.text for finding in findings.describe(result) + findings.of_casual(result)]
        + level_findings
        + panel_words.findings(result),
        charts=charts,
        table=cell_table(cells, _MAX_ROWS, beside),
        notes=[
            *panel_words.note(result),
            *_NOTES,
            _PERFECT if (result["player_calibration"] == "").all() and beside is None else _LIMITED,
        ],
        facts=_facts(result),
        data=summary.as_table(cells.sel(agent=result["agent"].values)).assign(
            game=result.attrs["game"], result=source
        ),
    )


def _read(sheets: list[Sheet], result: xr.Dataset) -> list[pd.DataFrame]:
    examples = {name: result[name].values.tolist()[0] for name in results.swept(result)}
    parameters = results.stored(result, "parameters") | examples
    game = result.attrs["game"], result.attrs["game_title"]
    return playtests.games(sheets, game, parameters, results.stored(result, "presets"))


def _left_out(
    sheets: list[Sheet], records: list[pd.DataFrame], cells: xr.Dataset, drawn: list[str]
) -> list[str]:
    """Warn of the rows that are not drawn, and return the warnings."""
    for sheet, table in zip(sheets, records, strict=True):
        shown = {line for name in drawn for rows in _matching(cells, name, [table]) for line in rows.index}
        for line in {*table.index} - shown:
            sheet.note("rows_not_drawn", line)
    caveats = [caveat for sheet in sheets for caveat in sheet.caveats()]
    warn(*caveats)
    return sentences(caveats)


def _people(
    cells: xr.Dataset, name: str, records: list[pd.DataFrame], bounds: intervals.Bounds
) -> pd.DataFrame:
    """A point per tester and value, from the rows that were played under this profile's other values."""
    matching = _matching(cells, name, records)
    points, score = [], cells["mean"].attrs
    for (tester, value), group in pd.concat(matching).groupby(["tester", name]) if matching else ():
        scores = group["score"].to_numpy(float)
        scale = bounds if group["score"].between(*bounds).all() else intervals.UNBOUNDED
        mean, low, high = map(float, intervals.within(scores, scale))
        games = int(group["episodes"].sum())
        if games > len(group):  # rows that are means hide the spread
            mean, low, high = np.average(group["score"], weights=group["episodes"]), np.nan, np.nan
        unfinished = 1 - group["finished"].mean()
        text = words.score_text(mean, unfinished, score.get("only_rises", 0)) + f" over {games} games"
        interval = words.interval_text(low, high, unfinished, games if games == len(group) else 0)
        texts = show_all({name: value}), text, interval, words.share_text(unfinished)
        points.append((f"{tester} (person)", value, mean, low, high, *texts))
    columns = ["series", "p0", "mean", "low", "high", "where", "text", "interval", "capped_text"]
    return pd.DataFrame(points, columns=columns)


def _matching(cells: xr.Dataset, name: str, records: list[pd.DataFrame]) -> list[pd.DataFrame]:
    held = results.stored(cells, "parameters") | summary.held_in(summary.profile(cells, name), cells)
    normal = {other: cells[other].attrs.get("normal") for other in results.swept(cells) if other in held}
    changed = {*results.stored(cells, "changed"), *(key for key in normal if held[key] != normal[key])}
    matching = []
    for table in records:
        if name in table and changed <= set(table):  # a parameter with no column was left at Normal
            same = [_same(table[other], value) for other, value in held.items() if other in table]
            matching.append(table[np.all(same, axis=0)] if same else table)
    return matching


def _same(column: pd.Series, value: object) -> np.ndarray:
    if isinstance(value, float):
        return np.isclose(column.to_numpy(float), value)
    return (column == value).to_numpy()


def _facts(result: xr.Dataset) -> dict[str, str]:
    attrs, seeds = result.attrs, result["seed"].values
    workers = f"{attrs.get('workers')} Ray workers" if attrs.get("engine") == "ray" else "one process"
    score_key = result["score"].attrs.get("key", "score")
    reused = f"; {attrs['reused_episodes']:,} episodes reused" if attrs.get("reused_episodes") else ""
    facts = {"Command": attrs["command"]}
    for agent in result["agent"]:
        actions = "; sampled actions" if agent.agent_actions.item() == "sampled" else ""
        facts[f"Agent {agent.item()}"] = f"{agent.agent_origin.item()}{actions} ({agent.agent_digest.item()})"
    if "opponent_name" in attrs:
        origin = f"{attrs['opponent_origin']} ({attrs['opponent_digest']})"
        facts[f"Opponent {attrs['opponent_name']}"] = origin
    for player in result["player"]:
        if held := json.loads(player.player_limits.item()):
            facts[f"Player {player.item()}"] = f"{player.player_calibration.item()}; {show_all(held)}"
    versions = results.stored(result, "versions")
    return facts | {
        "Episodes": f"{len(seeds):,} per cell, seeds {seeds[0]} to {seeds[-1]}, at most "
        f"{attrs['max_steps']:,} steps",
        "Score": score_key if score_key != "score" else "the game's own",
        "Held fixed": show_all(results.stored(result, "parameters")) or "nothing else",
        "Rules": f"{attrs['game']} version {attrs.get('rules_version')} ({attrs.get('rules_digest')})",
        "Run": f"{int(result['steps'].sum()):,} steps on the {attrs['evaluation_path']} path, "
        f"on {workers}, in {attrs.get('wall_seconds')} s{reused}; {attrs['created']}",
        "Versions": ", ".join(f"{name} {number}" for name, number in versions.items()),
    }
