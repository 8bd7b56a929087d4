"""The text and tables of a benchmark of RL algorithms, for both the terminal and the report."""

import pandas as pd

from balance.analysis import comparison
from balance.reports import words
from balance.reports.table import Table


def verdict(ranked: pd.DataFrame) -> str:
    """Say in what order the algorithms came, and whether the first is clearly ahead."""
    first, order = ranked.algorithm.iloc[0], f"In order: {', '.join(ranked.algorithm)}."
    if len(ranked) == 1:
        return f"Only {first} was run."
    if (ranked.training_seeds < 2).all():
        return f"{order} With one training seed each, that order may be the luck of training."
    if behind := comparison.clearly_behind(ranked):
        return f"{order} The interval of {first} lies wholly above that of {' and '.join(behind)}."
    return f"{order} The intervals do not separate {first} from any other."


def ranking_table(ranked: pd.DataFrame) -> Table:
    """Tabulate each algorithm's mean score over all games, scaled so that random play is 0 and the best 1."""
    rows = [
        [row.algorithm, f"{row.mean:.3f}", f"{row.low:.3f} to {row.high:.3f}", str(row.training_seeds)]
        for row in ranked.itertuples()
    ]
    note = "With one training seed, an interval covers episodes only."
    notes = [note] if (ranked.training_seeds < 2).any() else []
    return Table(["algorithm", "scaled score", "95% interval", "training seeds"], rows, notes)


def score_table(scores: pd.DataFrame, only_rises: bool) -> Table:
    """Tabulate a game's scores by algorithm and preset (Easy, Normal, Hard), beside any published scores."""
    rows = []
    for row in scores.itertuples():
        mean = words.score_text(row.mean, row.capped_share, only_rises)
        interval = words.interval_text(row.low, row.high, row.capped_share)
        figures = map(words.number, (row.published, row.best, round(row.mean_steps, 0)))
        rows.append([row.algorithm, row.preset.capitalize(), mean, interval, *figures])
    return Table(["agent", "preset", "mean", "95% interval", "published", "best", "steps"], rows)


def cost_table(cost: pd.DataFrame) -> Table:
    """Tabulate the steps and time of each game's training and evaluation, beside the published times."""
    rows = []
    for row in cost.itertuples():
        training = f"{row.training_steps / 1e6:,.1f} M", f"{row.training_seconds / 60:,.1f} min"
        evaluation = f"{row.evaluation_steps / 1e6:,.1f} M", f"{row.evaluation_seconds:,.1f} s"
        hours = row.published_training_hours, row.published_evaluation_hours
        published = ["n/a" if pd.isna(value) else f"{value:g} h" for value in hours]
        rows.append([row.game, str(row.agents), *training, published[0], *evaluation, published[1]])
    columns = ["game", "agents", "steps", "training", "published", "steps", "evaluation", "published"]
    return Table(columns, rows)
