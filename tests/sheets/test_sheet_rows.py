"""Which rows of a playtest are games, and the account of the others."""

import statistics
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import balance
from balance import kinds, results
from balance.analysis import levels
from balance.api import result_pages
from balance.caveats.wording import sentences
from balance.interactive.record import Playtest
from balance.planning.plan import open_scenario
from balance.sheets import playtests
from balance.studies import calibrate
from balance.studies.population.fitted_player import CalibrateRequest

SIX = [11, 12, 13, 14, 15, 16]
ALONE = "tester,score\n" + "".join(f"A,{score}\n" for score in SIX)
HEADER = "tester,gap,score,notes\n"
ANN, BOB = "Ann,150,11,\nAnn,150,17,\nAnn,150,8,\n", "Bob,200,41,\nBob,200,30,\nBob,200,56,\n"
BOTH = [11, 17, 8, 41, 30, 56]


def read(text, game=("flappy", "Flappy")):
    """The games, and the lines that each kind of caveat names."""
    if text:
        Path("p.csv").write_text(text, encoding="utf-8", newline="")
    sheet = playtests.read_sheet(Path("p.csv"))
    (rows,) = playtests.games([sheet], game, {"gap": 150.0}, {})
    assert all(sentence.startswith("p.csv: ") for sentence in sentences(sheet.caveats()))
    return rows, {caveat.kind: caveat.facts["lines"] for caveat in sheet.caveats()}


def scores(text):
    rows, noted = read(text)
    return rows["score"].tolist(), noted


def to_fit(*texts, game="flappy", tester=None):
    """The table that `calibrate` fits, and its warnings."""
    paths = [Path(f"{at}.csv") for at in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    request = CalibrateRequest.of(game=game, playtests=paths)
    table, caveats = calibrate._read(open_scenario(request), paths, tester)
    return table, " ".join(sentences(caveats))


@pytest.mark.parametrize("name", ["#1", "# 2", "#12b"])
def test_a_numbered_tester_is_no_comment(name):
    assert scores(HEADER + ANN.replace("Ann", name) + BOB) == (BOTH, {})


def test_another_name_that_starts_with_a_hash_counts_and_is_said():
    assert scores(HEADER + ANN.replace("Ann", "#ann") + BOB) == (BOTH, {"possible_remarks": [2, 3, 4]})


@pytest.mark.parametrize(
    "comment",
    [
        "# second day",
        "#break",
        "# a, b, c, d, e, f",
        "# gaps 100, 150, 200",
        "#Ann,150,99",
        "#tired, slow",
        ",,,# x",
    ],
)
def test_a_comment_is_left_out_and_counted(comment):
    text = "# columns: tester, gap, score\n" + HEADER + ANN + comment + "\n" + BOB
    assert scores(text) == (BOTH, {"remark_rows": [6]})


def test_a_row_of_numbers_can_be_commented_out():
    assert scores("# gap,score\n150,3\n#150,99\n200,5\n") == ([3, 5], {"remark_rows": [3]})


@pytest.mark.parametrize("row", ["#1,150,", "#N/A,150,", "Ann,150,#DIV/0!"])
def test_a_game_without_a_score_is_no_comment(row):
    with pytest.raises(balance.InputError, match="line 5: score"):
        read(HEADER + ANN + row)


@pytest.mark.parametrize("gap", ["n/a", "about 150", "max 150 px"])
def test_a_game_with_a_wrong_value_is_no_total(gap):
    with pytest.raises(balance.InputError, match="line 5: gap"):
        read(f"{HEADER}{ANN}Ann,{gap},11\n{BOB}")


def test_whatever_play_records_is_a_game():
    game, testers = kinds.load("flappy"), ["#1", "# me", "Total", "=me", "Max", "", "Average"]
    Playtest(Path("p.csv"), game, game.normal, "A").append({"score": 4.0})
    header = Path("p.csv").read_text().splitlines()[0]
    Path("p.csv").write_text(header.replace("game,tester", "tester,game") + "\n")
    for tester in testers:
        Playtest(Path("p.csv"), game, game.normal, tester).append({"score": 4.0})
    rows, noted = read("")
    assert (rows["tester"].tolist(), noted) == ([name or "playtest" for name in testers], {})


@pytest.mark.parametrize(
    "footer",
    [
        *("Grand Total,81", "TOTAL:,81", "Total,999", "Total,", "Total: 81", "A Total,81", "Sub-total,81"),
        *("Average,13.5", "Avg.,14", "Median,13.5", "Mean score,13.5", "Average of all 6 games,13.5"),
        *("Count,6", "n,6", "Min,11", "Max,16", "Best,16", "Std dev,1.87", "Overall,13.5"),
        *("Gesamtergebnis,81", "Total général,81", "Moyenne,13.5", "Média,13.5", "Итого,81", "合計,81"),
        *(",81", ",13.5", ",6", "-,81", "Everyone,81", "Everyone,13.5", "A,81", "A,13.5"),
        *("Min,11\nMax,16\nMean,13.5\nCount,6", ",81\n,13.5", "A,81\nA,13.5\nA,16", "A,6\nA,81"),
    ],
)
def test_rows_of_statistics_beneath_the_games_are_left_out_and_counted(footer):
    assert scores(ALONE + footer) == (SIX, {"total_rows": list(range(8, 9 + footer.count("\n")))})


@pytest.mark.parametrize(
    ("first", "second", "last"),
    [
        ("Ann Total,,36,", "Bob Total,,127,", "Grand Total,,163,"),
        ("Subtotal,150,36,", "Subtotal,200,127,", "Total,1050,163,"),
        ("Ann,Total,36,", "Bob,Total,127,", ",Total,163,"),
        ("Ann,150,36,total", "Bob,200,127,total", ",,163,total"),
        ("Ann,150,11,median", "Bob,200,41,median", "All,all,23.5,"),
        ("Mean,150,12,", "Mean,200,42.3,", "Mean,175,27.17,"),
        ("Max,150,17,", "Max,200,56,", "Max,,56,"),
        (",150,12,", ",200,42.33,", ",,27.2,"),
        ("Ann,150,36,", "Bob,200,127,", "Bob,200,163,"),
        ("Ann kokku,150,36,", "Bob kokku,200,127,", "Kokku,350,163,"),
    ],
)
def test_subtotals_are_left_out_wherever_their_label_is(first, second, last):
    assert scores(f"{HEADER}{ANN}{first}\n{BOB}{second}\n{last}\n") == (BOTH, {"total_rows": [5, 9, 10]})


@pytest.mark.parametrize("total", ["Total,150,163", ",,163", "Everyone,150,163"])
def test_a_total_may_stand_first(total):
    assert scores(f"{HEADER}{total}\n{ANN}{BOB}") == (BOTH, {"total_rows": [2]})


@pytest.mark.parametrize("name", ["Max", "Min", "Mean", "Sum", "Total", "Average Joe", "Count", "N", "Suma"])
def test_a_tester_whose_name_looks_like_a_label_keeps_their_games(name):
    theirs = BOB.replace("Bob", name)
    mixed = "".join(a + b for a, b in zip(ANN.splitlines(True), theirs.splitlines(True), strict=True))
    for text in (ANN + theirs, theirs + ANN, mixed):
        for footer, totals in (("", None), (",,163\n", [8]), ("Grand total,,163\n", [8])):
            found, noted = scores(HEADER + text + footer)
            assert (sorted(found), noted.get("total_rows")) == (sorted(BOTH), totals)


def test_max_may_play_once_or_tie_with_the_best_and_have_a_maximum_beneath():
    assert scores(ALONE + "Max,12") == ([*SIX, 12], {})
    assert scores(ALONE + "Max,3\nMax,16") == ([*SIX, 3, 16], {"taken_as_games": [9]})
    assert scores(ALONE + "Min,11\nMin,11") == ([*SIX, 11, 11], {"taken_as_games": [9]})
    text = ALONE + "Max,3\nMax,20\nTotal,104\nMin,3\nMax,20\n"
    assert scores(text) == ([*SIX, 3, 20], {"total_rows": [10, 11, 12]})


def test_a_label_beside_a_name_is_not_the_tester_who_has_that_label_as_a_name():
    assert scores(HEADER + ANN + BOB.replace("Bob", "Max") + "Ann Max,150,56") == (BOTH, {"total_rows": [8]})


def test_a_block_of_one_game_has_a_subtotal_too():
    text = f"{HEADER}{ANN}Best,150,17\nBob,200,41\nBest,200,41\n"
    assert scores(text) == ([11, 17, 8, 41], {"total_rows": [5, 7]})


def test_a_note_is_no_label():
    text = HEADER + "A,150,11,\nA,150,13,best\nA,150,12,average\nA,150,1,total disaster\n,150,7,\n"
    assert scores(text) == ([11, 13, 12, 1, 7], {})


def test_a_row_that_may_be_a_total_by_chance_counts_and_is_said():
    assert scores("gap,score\n150,2\n150,5\n150,1\n150,8\n") == ([2, 5, 1, 8], {"possible_totals": [5]})
    assert scores(ALONE + "A,10\nEveryone,13\n") == ([*SIX, 10, 13], {"possible_totals": [9]})


def test_real_games_are_not_taken_for_totals_and_their_totals_are():
    random, wrong = np.random.default_rng(0), 0
    for _ in range(40):
        played = (random.geometric(1 / random.choice([2, 8, 40]), random.integers(10, 40))).tolist()
        names = np.sort(random.choice(["Ann", "Max", "Min"], len(played)))
        text = HEADER + "".join(f"{name},150,{score},\n" for name, score in zip(names, played, strict=True))
        wrong += scores(text)[0] != played
        label, value = [("Sum", sum), ("", sum), ("", statistics.mean), ("Median", statistics.median)][_ % 4]
        assert len(played) + 2 in read(f"{text}{label},150,{value(played):.2f}")[1]["total_rows"]
    assert wrong == 0


@pytest.mark.parametrize(
    "rest",
    [
        'A,150,12,"too hard\n' + BOB,
        'A,150,12,"too hard\n' + BOB + 'A,150,3,"fine"\n',
        'A,150,12,"too hard\n' + BOB + 'A,150,3,"unfair\n' + ANN,
        'A,150,12,"too hard\nB,200,41,on a 12"\n' + ANN,
        'A,150,12,"too hard\nB,200,41\nB,200,4,a 12"\n',
        '"A,150,12,\n' + BOB,
        'A,150,12,"too hard\n' + BOB * 4000,
    ],
    ids=range(7),
)
def test_an_open_quote_is_refused_with_its_line(rest):
    for delimiter in ",;\t":
        with pytest.raises(balance.InputError, match="line 5 opens a quote"):
            read((HEADER + ANN + rest).replace(",", delimiter))


def test_an_open_quote_in_the_title_is_refused_with_its_line():
    with pytest.raises(balance.InputError, match="line 1 opens a quote"):
        read('"Week 3\n' + HEADER + ANN)


@pytest.mark.parametrize(
    "note",
    ['"hard,\nbut, all in all, fair, 10"', '"said ""no""\r\n\r\n# 2\nTotal" ', 'a 12" screen', '"so" hard'],
)
def test_a_note_may_have_quotes_and_several_lines(note):
    assert scores(f"{HEADER}{ANN}A,150,12,{note}\n{BOB}") == ([11, 17, 8, 12, 41, 30, 56], {})


@pytest.mark.parametrize(
    ("written", "game", "kind"),
    [
        (" FLAPPY ", ("flappy", "Flappy"), None),
        ("Game 3", ("flappy", "Flappy"), None),
        ("Cave  Run!", ("game.Env", "Cave Run"), None),
        ("Cart Pole", ("CartPole-v1",), None),
        ("Flappy Bird", ("flappy", "Flappy"), "possibly_other_game"),
        ("flappybird", ("flappy", "Flappy"), "possibly_other_game"),
        ("Flappy 2", ("flappy", "Flappy"), "rows_of_other_games"),
        ("flappy-pixels", ("flappy", "Flappy"), "rows_of_other_games"),
        ("CartPole-v0", ("CartPole-v1",), "rows_of_other_games"),
        ("Pong", ("flappy", "Flappy"), "rows_of_other_games"),
    ],
)
def test_a_game_is_known_by_its_name_or_title(written, game, kind):
    rows, noted = read(f"game,score\n{game[0]},3\n{written},5\n", game)
    assert (len(rows), noted) == (1 if kind == "rows_of_other_games" else 2, {kind: [3]} if kind else {})


def test_calibrate_counts_the_title_and_says_what_it_left_out():
    table, said = to_fit("game,gap,score\n" + "Flappy Bird,150,11\nflappy,150,13\nPong,150,2\n" * 6)
    assert table[["games", "mean"]].values.tolist() == [[12, 12]]
    assert "left out 6 of its rows (line 4, 7, 10, 13, 16, 19) for being of another game: Pong." in said
    assert to_fit(ALONE + "Grand Total,81")[0]["mean"].tolist() == [13.5]
    assert (
        "left out 1 of its rows (line 7)"
        in to_fit("score,cause\n" + "3,lost\n" * 5 + "1,quit", game="pong")[1]
    )
    with pytest.raises(balance.InputError, match=r"has 0 games.*left out 2 of its rows.*Pong"):
        to_fit("game,score\nPong,1\nPong,4\n")


def test_a_tester_is_one_person_however_the_name_is_typed():
    spellings = ["Zoë Li", "ZOË LI", "Zoe\u0308 Li", "zoë\xa0li", "Zoë  Li\u200b", "Ｚoë Li", "ZoëLi"]
    text = "tester,score\n" + "".join(f"{name},7\n" for name in spellings)
    table, said = to_fit(text, "tester,score\nzoë li,7\n")
    assert (table["testers"].tolist(), said) == ([{"Zoë Li"}], "")
    for name in spellings:
        assert to_fit(text + "Zoe Li,90\n", tester=name)[0][["games", "mean"]].values.tolist() == [[7, 7]]


CELLS = st.sampled_from(["", "A", "Max", "Total", "#1", "# x", "#A", "pong", "flappy", "mean", "tester"])


@given(
    st.lists(st.tuples(CELLS, CELLS, st.sampled_from([0, 1, 2, 3, 6, 1.5])), max_size=14), st.integers(0, 2)
)
def test_every_row_is_a_game_or_is_counted_as_left_out(cells, above):
    lines = [f"{tester},{game},{score}" for tester, game, score in cells]
    lines.insert(above := min(above, len(lines)), "tester,game,score")
    rows, noted = read("\n".join(lines))
    left_out = [line for kind in noted if not kind.startswith(("possib", "taken")) for line in noted[kind]]
    assert sorted([*rows.index, *left_out, above + 1]) == list(range(1, len(lines) + 1))


def test_a_report_draws_each_tester_once_and_counts_what_it_leaves_out(gap_result):
    rows = "Ann,Flappy,150,.45,4\nANN,flappy,150,.45,8\n#1,,100,.45,3\n"
    rows += "Ann,Pong,150,.45,9\nAnn,,150,.9,1\nTotal,,,,25"
    Path("p.csv").write_text("tester,game,gap,gravity,score\n" + rows)
    with pytest.warns(balance.BalanceWarning) as raised:
        section = result_pages.sweep_section(results.load(gap_result), [Path("p.csv")])
    drawn = section.charts[0].to_json()
    assert ("6 over 2 games" in drawn, "#1 (person)" in drawn, "ANN" in drawn) == (True, True, False)
    assert (
        section.warnings[-3:]
        == [str(warning.message) for warning in raised]
        == [
            "p.csv: left out 1 of its rows (line 7) as totals, means or the like.",
            "p.csv: left out 1 of its rows (line 5) for being of another game: Pong.",
            "p.csv: left out 1 of its rows (line 6) for having values that no chart shows.",
        ]
    )


def test_a_playtest_of_levels_counts_what_it_leaves_out():
    rows = "Ann,max,1,4\n#1,max,1,4\nAnn,pit,2,2\nTotal,pit,2,2\nAnn,moon,0,2\n,Total,4,12\n"
    Path("p.csv").write_text("tester,level,clears,attempts\n" + rows)
    shares, caveats = levels.playtested([Path("p.csv")], ["platformer"], ["max", "pit"])
    assert shares.tolist() == [0.25, 1]
    assert {caveat.kind: caveat.facts["lines"] for caveat in caveats} == {
        "total_rows": [5, 7],
        "rows_of_other_levels": [6],
    }


def test_a_table_of_scenes_keeps_numbered_ones_and_counts_its_total():
    Path("s.csv").write_text("scene,gap,enemy\n#1,1,0\n#2,1,1\nmax,0,1\n# later\nSumme,2,2\n")
    with pytest.warns(balance.BalanceWarning, match="left out 1 of its rows") as raised:
        assert (balance.curriculum("s.csv", 2)["scenes"], len(raised)) == (3, 2)
