"""A sweep over levels: success by level and by pattern, and how well that agrees with people's."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import agreement, scenes, sheets, summary
from balance.analysis.scenes import Scenes
from balance.errors import InputError, shorten

_NAMING = ("level", "scene")
_WON = ("success", "success_rate", "clear_rate", "win_rate", "cleared", "clears", "wins", "won", "score")
_TRIES = ("attempts", "tries", "plays", "episodes")
_RATES = ("success_rate", "clear_rate", "win_rate", "score")  # never counts
_WORDS = dict.fromkeys(("yes", "y", "true", "x", "✓", "won"), "1")
_WORDS |= dict.fromkeys(("no", "n", "false", "lost"), "0")


def is_swept(result: xr.Dataset) -> bool:
    return "level_patterns" in result.coords and result.sizes.get("level", 0) > 1


def success(result: xr.Dataset) -> pd.DataFrame:
    """The share of games won, by level and by who played, with all else at its nearest to Normal."""
    line = summary.profile(result[["score", "won", "failed"]], "level")
    won = line["won"].where(~line["failed"]).mean("episode")
    columns = {
        results.series_name(result, agent, player): won.sel(agent=agent, player=player).values
        for player in result["player"].values.tolist()
        for agent in result["agent"].values.tolist()
    }
    return pd.DataFrame(columns, result["level"].values.tolist())


def scenes_of(result: xr.Dataset) -> Scenes:
    """Difficulty is the share of games lost, over all agents and players."""
    names, patterns = (result[name].values.tolist() for name in ("level", "level_patterns"))
    return scenes.of_levels(
        list(zip(names, map(json.loads, patterns), strict=True)), 1 - success(result).mean(axis=1).values
    )


def by_pattern(result: xr.Dataset, table: pd.DataFrame) -> pd.DataFrame:
    tagged = scenes_of(result)
    rows = {name: table[holds].mean() for name, holds in zip(tagged.patterns, tagged.holds.T, strict=True)}
    return pd.DataFrame(rows).T


def finding(result: xr.Dataset, who: str) -> str:
    own = success(result)[who]
    groups = (
        own.groupby(result["level_group"].values, sort=False).agg(["mean", "size"]).drop("", errors="ignore")
    )
    parts = [
        f"{summary.share_text(row['mean'])} on the {row['size']:.0f} of {name}"
        for name, row in groups.iterrows()
    ]
    text = f"{who} wins {summary.share_text(own.mean())} of games over {len(own)} levels"
    text += f": {', '.join(parts)}." if len(parts) > 1 else "."
    lowest = own[own < own.max()].nsmallest(3)
    if len(lowest):
        text += (
            " Hardest: "
            + ", ".join(f"{name} ({summary.share_text(share)})" for name, share in lowest.items())
            + "."
        )
    return text


def agreement_text(who: str, simulated: pd.Series, people: pd.Series) -> str:
    found = agreement.rank_correlation(simulated.to_numpy(float), people.to_numpy(float))
    if found is None:
        return (
            f"{who} cannot be ranked against the playtest: that takes {agreement.FEWEST} levels that both "
            "played, and differences in success on both sides."
        )
    verdict = (
        "agrees with" if found.low > 0 else "contradicts" if found.high < 0 else "is not shown to agree with"
    )
    return (
        f"{who} {verdict} the playtest on which levels are hard: over {found.pairs} levels, the rank "
        f"correlation is {found}."
    )


def playtested(paths: Sequence[Path], game: str, names: Sequence[str]) -> tuple[pd.Series, list[str]]:
    """People's share of wins on each level, and the levels of theirs that are not among `names`."""
    spellings = {_plain(Path(name).stem): name for name in names} | {_plain(name): name for name in names}
    rows = pd.DataFrame(
        [row for path in paths for row in _tries(path, game)], columns=["level", "wins", "tries"]
    )
    known = rows.level.map(lambda name: spellings.get(_plain(name), spellings.get(_plain(Path(name).stem))))
    totals = rows.groupby(known)[["wins", "tries"]].sum()
    return (totals.wins / totals.tries).reindex(names), list(dict.fromkeys(rows.level[known.isna()]))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _tries(path: Path, game: str) -> list[tuple[str, float, float]]:
    def header_in(rows: list[list[str]]) -> int | None:
        found = [set(map(sheets.column_name, cells)) for cells in rows]
        return next((at for at, own in enumerate(found) if own & {*_NAMING} and own & {*_WON}), None)

    if (sheet := sheets.read(path, header_in)) is None:
        raise InputError(
            f"{path} has no header with 'level' and 'success'. Give it those, or 'level', 'clears' and "
            "'attempts'."
        )
    sheets.require_distinct(sheet, sheet.columns)
    naming, won, tries = (
        next((name for name in options if name in sheet.columns), "")
        for options in (_NAMING[::-1], _WON, _TRIES)
    )
    in_percent = "%" in sheet.headings[sheet.columns.index(won)]
    found = []
    for line, cells in sheet.data():
        row = dict(zip(sheet.columns, cells, strict=True))
        if row.get("game", "").casefold() not in ("", game) or row.get("cause", "").casefold() == "quit":
            continue
        text = _WORDS.get(row[won].casefold(), row[won])
        count = sheets.number(sheet, line, tries, row[tries]) if tries else 1.0
        wins = sheets.number(sheet, line, won, text.removesuffix("%"))
        is_rate = won in _RATES or (won == "success" and (wins % 1 or not tries))
        wins *= count / 100 if in_percent or text.endswith("%") else count if is_rate else 1
        if not 0 <= wins <= count or not count:
            raise InputError(
                f"{path}, line {line}: {won} '{shorten(row[won])}' is not from none to all of {count:g} "
                "attempts. Write a share as 0.4 or 40%, or give clears beside a column of attempts."
            )
        found.append((row[naming], wins, count))
    return found
