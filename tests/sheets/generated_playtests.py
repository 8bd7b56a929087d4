"""Random playtests whose summary rows are known, and a count of how they are read.

`python tests/sheets/generated_playtests.py 0 1500` prints the counts for that range of seeds.
"""

import random
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from balance import InputError
from balance.sheets import playtests

TESTERS = ["Ann", "Bob", "Cy", "Dee", "Max", "Min", ""]
LABELS = {
    sum: ["Total", "Sum", "Summe", "Итого", "合計"],
    statistics.mean: ["Average", "Mean", "Moyenne", "Promedio"],
    statistics.median: ["Median", "Mediana"],
    max: ["Max", "Max", "Best", "Maximum"],
    min: ["Min", "Min", "Mínimo"],
    len: ["Count", "Anzahl"],
}
STYLES = [
    "{label},{gap},{value},",
    "{tester} {label},{gap},{value},",
    "{tester},{label},{value},",
    "{tester},{gap},{value},{label}",
    "{label},,{value},",
    ",,{value},",
    ",{gap},{value},",
]
NOTES = [""] * 40 + ["best", "average", "total disaster", "tired"]


def generate(rng, testers=TESTERS):
    """Return a sheet's games alone, and the same with summary rows, each as a list of (text, is a game)."""
    mean, style, notes = rng.choice([2, 8, 40]), rng.choice(STYLES), rng.choice([[""], NOTES])
    blocks = [
        [(tester, gap, int(rng.expovariate(1 / mean))) for _ in range(rng.randint(1, 9))]
        for tester in rng.sample(testers, rng.randint(1, 4))
        for gap in rng.sample([100, 150, 200], rng.randint(1, 2))
    ]

    def summaries(statistic, groups):
        label = rng.choice(LABELS[statistic])
        for games in groups:
            value = round(statistic([score for *_, score in games]), 2)
            yield style.format(label=label, tester=games[0][0], gap=games[0][1], value=f"{value:g}"), False

    played = [[(f"{who},{gap},{score},{rng.choice(notes)}", True) for who, gap, score in b] for b in blocks]
    clean = [row for block in played for row in block]
    layout = rng.choice(["footer", "footer", "beneath each block", "all at the bottom"])
    subtotals = [] if layout == "footer" else list(summaries(rng.choice(list(LABELS)), blocks))
    if layout == "beneath each block":
        rows = [row for block, subtotal in zip(played, subtotals, strict=True) for row in (*block, subtotal)]
    else:
        rows = clean + subtotals
    if layout == "footer" or rng.random() < 0.5:
        for statistic in rng.sample(list(LABELS), rng.randint(1, 3)):
            rows += summaries(statistic, [[game for block in blocks for game in block]])
    return clean, rows


def outcome(rows, path):
    """Read a sheet, and return the worst thing that happened to it."""
    path.write_text("\n".join(["tester,gap,score,notes", *(text for text, _ in rows)]), encoding="utf-8")
    games = {line for line, (_, is_game) in enumerate(rows, 2) if is_game}
    sheet = playtests.read_sheet(path)
    try:
        counted = set(playtests.games([sheet], ["flappy"], {"gap": 150.0}, {})[0].index)
    except InputError:
        return "refused"
    named = {caveat.kind: set(caveat.facts["lines"]) for caveat in sheet.caveats()}
    if counted - games - set().union(*named.values()):
        return "summary counted in silence"
    if games - counted:
        return "game left out"
    if "possible_totals" in named:
        return "no verdict"
    if counted - games:
        return "summary counted with a warning"
    return "right, with a needless warning" if named.keys() - {"total_rows"} else "right"


def outcomes(seeds, path):
    """Count the outcomes of the seeds' clean sheets, and those of their sheets with summary rows."""
    found = [[outcome(rows, path) for rows in generate(random.Random(seed))] for seed in seeds]
    return [Counter(column) for column in zip(*found, strict=True)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(*outcomes(range(*map(int, sys.argv[1:])), Path(folder, "p.csv")), sep="\n")
