"""The report on a benchmark, which compares RL algorithms across several games."""

from typing import Any

import altair as alt
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis.comparison import Benchmark
from balance.reports import comparison, style, words
from balance.reports.page import Section


def sections(study: Benchmark) -> list[Section]:
    """Return the report's sections: the algorithms' overall ranking, each game's scores, and compute time."""
    overview = Section(
        title=study.title,
        lead=f"Published figures: {study.source}" if study.source else "",
        warnings=[text for result in study.sweeps.values() for text in results.stored(result, "warnings")],
        findings=[comparison.verdict(study.ranking)],
        charts=[_ranking_chart(study.ranking)],
        table=comparison.ranking_table(study.ranking),
    )
    games = [_game(result, study.scores[study.scores.game == name]) for name, result in study.sweeps.items()]
    lead = "Time on one core, summed over agents. Evaluation includes the random and scripted players."
    return [overview, *games, Section("Cost per phase", lead=lead, table=comparison.cost_table(study.cost))]


def _ranking_chart(ranking: pd.DataFrame) -> Any:
    base = style.chart(ranking).encode(y=style.rows("algorithm"))
    tooltip = ["algorithm:N", *(alt.Tooltip(f"{name}:Q", format=".3f") for name in ("mean", "low", "high"))]
    layers = style.dots_with_intervals(base, "mean", "scaled score", tooltip=tooltip)
    note = "Mean over games and presets, where 0 is random play on Normal and 1 the best algorithm on Normal."
    return style.finish(layers, "Algorithms, with 95% intervals", [note], height=30 * len(ranking) + 50)


def _game(result: xr.Dataset, scores: pd.DataFrame) -> Section:
    score, presets = result["score"].attrs, list(results.stored(result, "presets"))
    names = list(dict.fromkeys([*result["algorithm"].values.tolist(), *scores.algorithm]))
    places = {name: place for place, name in enumerate([*names, *presets])}
    scores = scores.sort_values(["algorithm", "preset"], key=lambda column: column.map(places))
    drawn = scores[scores.algorithm != "scripted"].assign(preset=lambda table: table.preset.str.capitalize())
    only_rises = score["only_rises"]
    drawn["text"] = [words.score_text(row.mean, row.capped_share, only_rises) for row in drawn.itertuples()]
    y_title = style.labelled("mean score", score["units"])
    base = style.chart(drawn).encode(
        x=alt.X("preset:N", sort=list(map(str.capitalize, presets)), title=None).axis(labelAngle=0),
        xOffset=alt.XOffset("algorithm:N", sort=names),
        tooltip=["algorithm:N", "preset:N", alt.Tooltip("text:N", title="here"), "published:Q"],
    )
    colour = style.colour([name for name in names if name != "scripted"], "algorithm")
    diamond: dict[str, Any] = {"shape": "diamond", "filled": True, "opacity": 1, "size": 90}
    layers = base.mark_bar(opacity=0.8).encode(y=alt.Y("mean:Q", title=y_title), color=colour)
    layers += base.mark_rule().encode(y=alt.Y("low:Q", title=y_title), y2="high:Q")
    published = base.encode(y=alt.Y("published:Q", title=y_title), color=colour)
    layers += published.mark_point(stroke="black", strokeWidth=1.2, **diamond)
    notes = ["Bars: here, with 95% intervals over training seeds and episodes. ◆ published."]
    if (drawn.capped_share > 0).any():
        notes.append(f"Episodes were stopped at {result.attrs['max_steps']:,} steps; the table marks where.")
    return Section(
        title=result.attrs["game_title"],
        lead=f"{result.sizes['episode']:,} episodes for each agent and preset.",
        charts=[style.finish(layers, f"{result.attrs['game_title']} on Easy, Normal and Hard", notes)],
        table=comparison.score_table(scores, only_rises),
    )
