"""The report on a sweep."""

import json
from typing import Any

import altair as alt
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import agreement, summary, sweep_playtests
from balance.analysis.levels import PEOPLE, LevelSuccess
from balance.analysis.sweep_playtests import Playtested, TesterPoint
from balance.analysis.sweep_summary import SweepSummary
from balance.caveats.wording import sentences
from balance.params import show_all
from balance.reports import findings, maps, panel, profiles, style, words
from balance.reports.page import Section
from balance.reports.table import sweep_table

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


def section(sweep: SweepSummary, playtested: Playtested) -> Section:
    """Return the report section on one sweep, with any real playtesters' scores overlaid on its charts."""
    result, names = sweep.result, results.swept(sweep.result)
    game, changed = result.attrs["game"], results.stored(result, "changed")
    warnings = results.stored(result, "warnings")
    if playtested.matches_nothing:
        warnings.append(
            f"No playtest row is drawn: none has {game}, a value for "
            f"{' and '.join(names)}, and this sweep's values of the other parameters."
        )
    against = f" against {result.attrs['opponent_name']}" if "opponent_name" in result.attrs else ""
    settings = f", with {show_all(changed)}" if changed else ""
    agreements = playtested.by_level.agreements if playtested.by_level else {}
    on_levels = [_agreement(who, ranks) for who, ranks in agreements.items()]
    is_perfect = (result["player_calibration"] == "").all() and not sweep.casual
    return Section(
        title=f"{result.attrs['game_title']}: {' and '.join(names) if len(names) < 3 else ', '.join(names)}",
        lead=f"{result['score'].size:,} simulated episodes{against}{settings}.",
        warnings=warnings + sentences(playtested.caveats),
        findings=[*findings.texts(sweep), *on_levels, *panel.findings(sweep)],
        charts=_charts(sweep, playtested),
        table=sweep_table(sweep, _MAX_ROWS),
        notes=[*panel.note(sweep), *_NOTES, _PERFECT if is_perfect else _LIMITED],
        facts=_facts(result),
        data=summary.as_table(sweep.own_cells).assign(game=game, result=result.encoding.get("source", "")),
    )


def _charts(sweep: SweepSummary, playtested: Playtested) -> list[object]:
    cells, casual = sweep.cells, sweep.casual.cells if sweep.casual else None
    charts = _level_charts(playtested.by_level) if playtested.by_level else []
    if results.is_sampled(cells):
        charts += [profiles.scatter(cells, name) for name in results.swept(cells)]
    else:
        charts += profiles.heat_maps(cells)
    for name in sweep_playtests.profiled(sweep.result):
        people = _people(cells, name, playtested.points.get(name, []))
        charts.append(profiles.profile(cells, name, people, casual))
    return charts + list(map(maps.chart, json.loads(cells.attrs.get("maps", "[]"))))


def _people(cells: xr.Dataset, name: str, points: list[TesterPoint]) -> pd.DataFrame:
    """Return real playtesters' mean scores at each value of the parameter `name`, as a table for charting."""
    rows, only_rises = [], cells["mean"].attrs.get("only_rises", 0)
    for tester, value, mean, low, high, games, unfinished, has_spread in points:
        text = f"{words.score_text(mean, unfinished, only_rises)} over {games} games"
        interval = words.interval_text(low, high, unfinished, games if has_spread else 0)
        texts = show_all({name: value}), text, interval, words.share_text(unfinished)
        rows.append((f"{tester} (person)", value, mean, low, high, *texts))
    columns = ["series", "p0", "mean", "low", "high", "where", "text", "interval", "capped_text"]
    return pd.DataFrame(rows, columns=columns)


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


def _level_charts(success: LevelSuccess) -> list[Any]:
    """Chart the win rate by level, by design pattern (such as a gap), and against real players' rates."""
    drawn = [style.share_grid(success.by_level, "Games won, by level", None, ["The hardest come first."])]
    if len(success.by_pattern):
        note = "The mean over the levels that hold a pattern. Most hold others too."
        drawn.append(style.share_grid(success.by_pattern, "Games won, by pattern", None, [note]))
    if success.agreements and success.by_level[PEOPLE].notna().any():
        drawn.append(_against_people(success.by_level, list(success.agreements)))
    return drawn


def _agreement(who: str, ranks: agreement.Agreement | None) -> str:
    """Say whether the simulated player `who` and real playtesters find the same levels hard."""
    if ranks is None:
        needs = f"{agreement.FEWEST_PAIRS} levels that both played, and differences in success on both sides"
        return f"{who} cannot be ranked against the playtest: that takes {needs}."
    doubt = "contradicts" if ranks.high < 0 else "is not shown to agree with"
    verdict = "agrees with" if ranks.low > 0 else doubt
    figures = f"over {ranks.pairs} levels, the rank correlation is {words.correlation(ranks)}"
    return f"{who} {verdict} the playtest on which levels are hard: {figures}."


def _against_people(table: pd.DataFrame, simulated: list[str]) -> Any:
    points = pd.DataFrame(
        {"series": who, "level": level, "x": row[PEOPLE], "y": row[who]}
        for level, row in table.dropna(subset=PEOPLE).iterrows()
        for who in simulated
    )
    x = alt.X("x:Q", title="won by people", axis=style.PERCENT, scale=style.UNIT_RANGE)
    y = alt.Y("y:Q", title="won in simulation", axis=style.PERCENT, scale=style.UNIT_RANGE)
    marks = style.scatter(points, simulated, 0.7, x=x, y=y, tooltip=["series:N", "level:N"])
    return style.finish(marks, "Simulated players against the playtest", ["Each mark is a level."])
