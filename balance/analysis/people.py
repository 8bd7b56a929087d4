"""Summarising a playtest's games as a mean score for each set of values that was played."""

import numpy as np
import pandas as pd

# The largest share of games that may be left out; those who quit are seldom like the rest.
MOST_UNFINISHED = 0.1


def by_cell(rows: pd.DataFrame, names: list[str], only_rises: bool) -> pd.DataFrame:
    """Return a row for each `cell`, a set of values of the parameters `names`, with its `mean` score.

    The other columns are `games`, `testers`, and `worth`: the effective number of independent games.
    """
    cells = []
    for values, group in rows.groupby(names) if names else [((), rows)]:
        group = group.assign(score=_played_out(group)) if only_rises else group[group["finished"]]
        if len(group):
            cell, games = dict(zip(names, values, strict=True)), int(group["episodes"].sum())
            mean, testers = np.average(group["score"], weights=group["episodes"]), frozenset(group["tester"])
            cells.append((cell, mean, games, _independent_games(group), testers))
    return pd.DataFrame(cells, columns=["cell", "mean", "games", "worth", "testers"])


def unknown_endings(rows: pd.DataFrame, names: list[str], only_rises: bool) -> int:
    """Count the unfinished playtest games whose final score cannot be estimated.

    A parameter setting is left out of the count if at most a tenth of its games are like that.
    """
    count = 0
    for _, group in rows.groupby(names) if names else [((), rows)]:
        is_unknown = ~group["finished"]
        if only_rises:  # a game that got at least as far, and ended, stands in
            is_unknown &= ~(group["score"] <= group["score"][group["finished"]].max())
        if (unknown := group["episodes"][is_unknown].sum()) > MOST_UNFINISHED * group["episodes"].sum():
            count += int(unknown)
    return count


def _played_out(group: pd.DataFrame) -> np.ndarray:
    """Return the games' scores, giving each unfinished game the mean score of those that got further."""
    scores, weights = group["score"].to_numpy(float, copy=True), group["episodes"].to_numpy(float)
    finished = group["finished"].to_numpy()
    total = weight = 0.0
    for at in np.lexsort((~finished, -scores)):
        if not finished[at] and weight:
            scores[at] = total / weight
        total, weight = total + scores[at] * weights[at], weight + weights[at]
    return scores


def _independent_games(group: pd.DataFrame) -> float:
    """Return the effective number of games, which is lower if testers differ beyond sampling error."""
    games, testers = float(group["episodes"].sum()), group.groupby("tester")["score"].mean()
    if len(testers) < 2 or not testers.var() > 0:
        return games
    return float(np.clip(group["score"].var() / testers.var() * len(testers), len(testers), games))
