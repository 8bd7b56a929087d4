"""`curriculum`, against sums written out plainly and against every possible ordering."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import balance
from balance.analysis import ordering, scenes

CLEAN = "scene,gap,enemy,success\na,1,0,0.9\nb,1,1,0.2\nc,0,1,0.5\nd,0,0,1\n"


def plain_measure(objective, sets, levels):
    def mean_distance(pairs):
        return np.mean(
            [
                1 - len(sets[a] & sets[b]) / len(sets[a] | sets[b]) if sets[a] | sets[b] else 0
                for a, b in pairs
            ]
        )

    if objective == "coverage":
        return np.mean([len(set().union(*(sets[at] for at in level))) for level in levels]) / len(
            set().union(*sets)
        )
    between = np.mean([mean_distance(itertools.product(*pair)) for pair in itertools.pairwise(levels)])
    within = np.mean([mean_distance(itertools.combinations(level, 2)) for level in levels])
    return between if objective == "contrast" else (between + within) / 2


@pytest.mark.long
@given(st.integers(0, 999), st.sampled_from(ordering.OBJECTIVES[:3]))
def test_measures_are_the_plain_sums_and_no_swap_improves_the_answer(seed, objective):
    random = np.random.default_rng(seed)
    holds = (random.random((8, 5)) < 0.4) | np.eye(8, 5, dtype=bool)
    orderings, sign = ordering.Orderings(holds, 3), -1 if objective == "smooth" else 1
    level, sets = orderings.best(objective, random), [set(np.flatnonzero(row)) for row in holds]
    value = orderings.measure(objective, level)
    assert value == pytest.approx(
        plain_measure(objective, sets, [np.flatnonzero(level == at) for at in range(3)])
    )
    assert sorted(np.bincount(level)) == [2, 3, 3]
    for a, b in itertools.combinations(range(8), 2):
        swapped = level.copy()
        swapped[[a, b]] = level[[b, a]]
        assert sign * orderings.measure(objective, swapped) <= sign * value + 1e-9


@pytest.mark.parametrize("objective", ["smooth", "contrast"])
def test_the_mario_scenes_are_read_as_they_are_and_shuffling_is_beaten(cli, root, objective):
    path = root.parent / "shared" / "data" / "mario-scenes" / "scenes_mastersheet.csv"
    if not path.exists():
        pytest.skip("needs the Courtois NeuroMod team's table of Mario scenes")
    found = json.loads(cli("curriculum", path, "--levels", 22, "--objective", objective, "--json").out)
    assert (found["scenes"], found["patterns"], len(set(itertools.chain(*found["levels"])))) == (313, 28, 313)
    assert (found["value"] < found["best_shuffle"]) == (objective == "smooth")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy scenes;;;\r\n\r\nSCENE;gap;enemy;Success "
        "(%)\r\na;x;;90%\r\nb;Yes;TRUE;20,0\r\n;;;\r\nc;no;1;50\r\nd;;;100\r\nTotal;2;2;",
        CLEAN.replace(",", "\t"),
    ],
    ids=range(3),
)
def test_pacing_rises_however_the_file_was_saved(text):
    Path("s.csv").write_text(text, encoding="utf-8", newline="")
    assert scenes.read(Path("s.csv")).holds.tolist() == [[1, 0], [1, 1], [0, 1], [0, 0]]
    assert balance.curriculum("s.csv", 2, "pacing")["levels"] == [["d", "a"], ["c", "b"]]


def test_like_scenes_share_a_cluster_and_names_stay_text(open_page):
    Path("s.csv").write_text("scene,</script><b>p,q,r\n=a,1,1,0\nb,0,0,1\nc,1,1,0\nd,0,0,1\n")
    assert sorted(balance.curriculum("s.csv", 2, clusters=2, out="r.html")["clusters"]) == [
        ["=a", "c"],
        ["b", "d"],
    ]
    assert "</script><b>p" in open_page("r.html").locator(".chart").first.text_content()
    balance.curriculum("s.csv", 2, out="r.csv")
    assert "'=a," in Path("r.csv").read_text()


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        (CLEAN, ("--levels", 5), "from 2 to 4"),
        (CLEAN.replace("b,1,1", "b,2,1"), ("--levels", 2), "line 3: gap is '2'"),
        (CLEAN.replace("b,", "a,"), ("--levels", 2), "two scenes called 'a'"),
        ("scene,gap\na,1\nb,0\n", ("--levels", 2, "--objective", "pacing"), "'difficulty' or 'success'"),
        ("just words\n", ("--levels", 2), "no table of scenes"),
        (CLEAN, ("--levels", 2, "--out", "s.csv"), "its own input"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused(refused, text, more, message):
    Path("s.csv").write_text(text)
    assert message in refused("curriculum", "s.csv", *more)
