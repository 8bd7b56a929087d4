"""Sheets of attempts and wins: shares and counts, the names of levels, and studios' exports."""

import datetime
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest

from balance import InputError
from balance.analysis import levels
from balance.sheets import attempts, pass_rates
from balance.sheets.level_names import spelling

PRESETS = {"easy": {"gap": 2.0, "wind": 0.0}, "normal": {}, "hard": {"gap": 9.0, "wind": 7.0}}
NUMBERED = {"level": 1}


def played(text, listed=None, parameters=None, presets=None, tester=None):
    Path("p.csv").write_text(text, encoding="utf-8")
    Path("l.csv").write_text(listed or "", encoding="utf-8")
    reader = pass_rates.LevelReader(["game"], parameters or {"gap": 1.0, "layout": "#"}, presets or {})
    known = reader.listed(Path("l.csv")) if listed else []
    return reader.played(attempts.read_sheet(Path("p.csv")), known, tester, bool)


def read(*files):
    return [(row.group, dict(row.values), row.attempts, row.wins) for row in played(*files)]


def by_level(text, **more):
    return {row.values["level"]: (row.wins, row.attempts) for row in played(text, None, NUMBERED, **more)}


@pytest.mark.parametrize(
    "text",
    [
        "level,gap,attempts,wins\nCave 1,1.5,2500,1250\nCave 2,2,10,1\n",
        "\ufeffWeek 3\n\nLevel;Gap (px);Plays;Solved\r\n"
        'CAVE-01;1,5;"2.500";1 250\n;;;\ncave 2;2;10;1\nTotal;;2510;1251\n',
        'stage\tgap\ttries\tpass rate (%)\nCave 1\t1.5\t"2,500"\t50\nCave 2\t2\t10\t10%\nCave 3\t3\t0\t\n',
        "gap,pack,wins,losses\n1.5,Cave,1250,1250\n2,cave,1,9\n",
    ],
)
def test_a_sheet_as_people_save_it(text):
    assert read(text) == [("cave", {"gap": 1.5}, 2500, 1250), ("cave", {"gap": 2}, 10, 1)]


def test_a_level_is_found_by_its_exact_name_first_and_then_in_any_spelling():
    rows = read("level,attempts,wins\nA+,5,1\ncave\u0301 02,5,1\n", "level,gap\nA-,1\nA+,2\nCav\u00e9 2,3\n")
    assert [values["gap"] for _, values, *_ in rows] == [2, 3]


def test_a_row_with_no_attempts_is_left_out_and_a_loss_is_not():
    assert [row[2:] for row in read("gap,wins,losses\n1,0,0\n2,0,1\n")] == [(1, 0)]
    assert [row[2:] for row in read(",gap,won\n0,1,0\n1,1,1\n")] == [(2, 1)]


def test_a_row_for_each_game_and_a_drawing_in_the_first_column():
    assert read("layout,won\n###|#@#,yes\n###|#@#,No\n") == [("", {"layout": "###|#@#"}, 2, 1)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("level,attempts,wins\n1-11,5,6\n", "line 2: wins '6' is not from none to all of 5 attempts"),
        ("level,attempts,wins\n1-11,5,-1\n", "not from none to all"),
        ("level,attempts,wins\n11-1,5,1\n", "line 2: Unknown level '11-1'"),
        ("level,attempts,wins\ntwin,5,1\n", "several levels are called"),
        ("level,win_rate\n1-11,0.4\n", "does not say how many attempts"),
    ],
)
def test_a_wrong_row_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        read(text, "level,gap\n1-11,1\nTWIN,2\nTwin,3\n")


def wins_of(heading, cells, tries="200"):
    rows = "".join(f"{at};{tries};{cell}\n" for at, cell in enumerate(cells.split()))
    return [row.wins for row in played(f"gap;attempts;{heading}\n{rows}")]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        *((name, "200 180 1 0") for name in ("wins", "num_success", "Completions", "levelWins", "# wins")),
        *((name, "1 0.9 0.005 0") for name in ("wins", "success", "pass rate", "Win ratio", "winRate")),
        *((name, "100% 90% 0.5% 0") for name in ("wins", "pass_rate", "Solved (%)")),
        *((name, "100 90 0,5 0") for name in ("Wins %", "win_pct", "Pass rate (%)", "percent won")),
        ("wins", "1,000 0,900 0,005 0,000"),
        ("fails", "0 20 199 200"),
        ("fail rate", "0 0.1 0.995 1"),
    ],
)
def test_a_column_is_of_counts_or_of_shares_throughout(heading, cells):
    assert wins_of(heading, cells) == [200, 180, 1, 0]


def test_numbers_are_read_by_the_rest_of_their_column():
    assert wins_of("pass_rate", "90 45 0") == [180, 90, 0]
    assert wins_of("wins", "1,000 900", tries="2000") == [1000, 900]
    assert [row.wins for row in played("gap,plays,win_rate,wins\n1,300,0.33,100\n")] == [100]


@pytest.mark.parametrize(
    ("heading", "cells", "words"),
    [
        ("wins", "180 0.9", "line 3: wins '0.9' is no count"),
        ("wins", "90.5 81.0", "line 2: wins '90.5' is no count"),
        ("wins", "90% 81", "line 3: wins '81' could be a count or a percentage"),
        ("pass_rate", "90% 0.8", "line 3: pass_rate '0.8' could be a share or a percentage"),
        ("pass_rate", "90 80 1", "line 4: pass_rate '1' could be a share or a percentage"),
        ("pass_rate", "0.9 0.8 70", "line 4: pass_rate '70' is not from none to all"),
        ("wins (%)", "0.9 0.8", "line 2: wins '0.9' could be a share or a percentage"),
    ],
)
def test_what_could_be_a_share_or_a_count_is_refused(heading, cells, words):
    with pytest.raises(InputError, match=words):
        wins_of(heading, cells)


@pytest.mark.parametrize(
    "text",
    [
        "gap,wins,losses\n1,0.9,0.1\n",
        "gap,attempts,wins\n1,0.5,0\n",
        "gap,win_rate\n1,1\n2,0\n",
        "gap,wins %,losses %\n1,90,10\n",
        "gap,win_rate,fails\n1,1,3\n",
    ],
)
def test_shares_are_never_taken_for_attempts(text):
    with pytest.raises(InputError, match=r"not a count|does not say how many attempts"):
        played(text)


def test_a_level_whose_wins_add_up_by_chance_is_no_total():
    wins = [64, 32, 16, 8, 4, 2, 2]
    text = "level,attempts,wins\n" + "".join(f"{at},100,{count}\n" for at, count in enumerate(wins))
    assert [count for count, _ in by_level(text + "Total,700,128\n").values()] == wins


def test_names_that_differ_are_never_one_level():
    names = [
        "A",
        "A+",
        "A++",
        "A-",
        "A*",
        "A'",
        "A?",
        "1",
        "-1",
        "1-11",
        "11-1",
        "111",
        "1.1",
        "1.01",
        "1.10",
        "C",
        "C#",
        "🔥",
        "💧",
        "कि",
        "की",
    ]
    assert len({*map(spelling, names)}) == len(names)
    assert len({*map(spelling, ["Big Cave 2", "big_cave-02", "BigCave2", " BIG  CAVE (2)"])}) == 1
    assert len({*map(spelling, ["7", "07", "7.0", "#7"])}) == 1
    Path("p.csv").write_text("level,attempts,wins\nA,4,4\nA+,4,0\n1,4,2\n1.2,4,0\n")
    assert levels.playtested([Path("p.csv")], ["game"], ["A", "1"])[0].tolist() == [1, 0.5]


def test_levels_with_the_same_values_stay_apart_and_a_testers_name_is_no_level():
    assert [row.wins for row in played("level,gap,attempts,wins\nA,1,9,8\nB,1,9,1\na,1,9,1\n")] == [9, 1]
    assert [row.attempts for row in played("name,gap,won\nAnn,1,y\nAnn,2,n\nBob,1,n\n")] == [2, 1]


@pytest.mark.parametrize(
    "listed",
    ["world,level,gap\n1,1,3\n2,1,4\n", "level,gap\n1-1,3\n2-1,4\n", "Pack;Stage;Gap\n2;01;4\n1;01;3\n"],
)
def test_a_level_is_found_in_its_own_world(listed):
    rows = played("world,level,attempts,wins\n1,1,9,8\n2,1,9,1\n", listed)
    assert [(row.values["gap"], row.wins) for row in rows] == [(3, 8), (4, 1)]


@pytest.mark.parametrize("column", ["world", "variant", "difficulty"])
def test_levels_of_one_name_need_values_of_their_own(column):
    text = f"{column},level,attempts,wins\nx,1,9,8\ny,1,9,1\n"
    for more in (("level,gap\n1,3\n",), (None, NUMBERED)):
        with pytest.raises(InputError, match="line 3: 'y 1' would be taken for 'x 1'"):
            played(text, *more)
    with pytest.raises(InputError, match="line 3: Unknown level 'y 1'"):
        played(text, f"{column},level,gap\nx,1,3\nx,2,4\nz,2,5\nz,1,5\n")
    with pytest.raises(InputError, match=f"line 4: {column} is empty"):
        played(text + ",1,9,1\n", "level,gap\n1,3\n")


def values_under_presets(text, listed=None):
    rows = played(text, listed, {"gap": 5.0, "wind": 1.0, "size": 1.0}, PRESETS)
    return [(row.values.get("gap", 5), row.values.get("wind", 1)) for row in rows]


def test_a_label_gives_no_values_to_a_level_that_has_its_own():
    labelled = "level,difficulty,attempts,wins\nA,easy,9,8\nB,medium,9,4\nC,Hard,9,1\n"
    own = "level,difficulty,gap\nA,easy,1\nB,normal,3\nC,hard,4\n"
    expected = [(1, 1), (3, 1), (4, 1)]
    assert values_under_presets(labelled, "level,gap\nA,1\nB,3\nC,4\n") == expected
    assert values_under_presets(labelled, own) == expected
    assert (
        values_under_presets("level,difficulty,gap,won\nA,easy,1,y\nB,normal,3,y\nC,hard,4,n\n") == expected
    )
    with pytest.raises(
        InputError, match="could be the preset that each level was played on, or only a label"
    ):
        values_under_presets(labelled, "level,size\nA,1\nB,3\nC,4\n")
    with pytest.raises(InputError, match=r"line 2: gap is 2.*but 1.* in the file of levels"):
        values_under_presets("level,gap,attempts,wins\nA,2,9,8\n", own)


def test_a_preset_that_was_played_on_gives_only_the_values_that_a_level_lacks():
    both = "level,difficulty,attempts,wins\nA,easy,9,8\nA,hard,9,1\n"
    assert values_under_presets(both, "level,gap\nA,3\n") == [(3, 0), (3, 7)]
    assert values_under_presets("level,preset,won\nA,hard,y\n", "level,gap\nA,3\n") == [(3, 7)]
    assert values_under_presets("difficulty,won\neasy,y\nhard,n\n") == [(2, 0), (9, 7)]


def campaign(seed, replays=0.0):
    """Each attempt as (player, day, level, its number since the last win there, won), in order."""
    random, made = np.random.default_rng(seed), []
    for player in range(40):
        day, level, number = 0, 1, 0
        while level <= 5 and random.random() > 0.02:
            day, number, won = day + (random.random() < 0.3), number + 1, random.random() < 0.7**level
            made.append(
                (f"u{player}", datetime.date(2025, 1, 25) + datetime.timedelta(day), level, number, won)
            )
            if won:
                again = random.random() < replays
                level, number, day = level + (not again), 0, day + again
    return made


def days(made):
    found = defaultdict(list)
    for player, day, level, number, won in made:
        found[player, day, level].append((number, won))
    return found.items()


def events(start, fail, complete):
    def rows(made):
        for player, day, level, number, won in made:
            for row in filter(None, [start, complete if won else fail]):
                yield row.format(player=player, day=day, level=level, number=number, before=number - 1)

    return rows


def daily(row):
    def rows(made):
        for (player, day, level), each in days(made):
            numbers = {"count": len(each), "number": each[-1][0], "wins": sum(won for _, won in each)}
            yield row.format(player=player, day=day, level=level, **numbers)

    return rows


def checkpoints(made):
    """GameAnalytics' table, with a row for each player, day and event, and its highest attempt number."""
    for (player, day, level), each in days(made):
        yield f"{day},{player},Start,{level},"
        for won, number in {won: number for number, won in each}.items():
            yield f"{day},{player},{'Complete' if won else 'Fail'},{level},{number}"


def summed(made):
    counts = Counter((level, "level_complete" if won else "level_fail") for _, _, level, _, won in made)
    counts.update((level, "level_start") for _, _, level, *_ in made)
    return (f"{level},{event},{count}" for (level, event), count in counts.items())


def counted_through(made):
    for at, (player, _, level, _, won) in enumerate(made):
        yield f"{player},{level},{sum(each[0] == player for each in made[: at + 1])},{won}"


GA = ("{player},Start,{level},", "{player},Fail,{level},{number}", "{player},Complete,{level},{number}")
EXPORTS = {
    "user_id,progression_status,progression_1,attempt_num": events(*GA),
    "user_id,progression_status,progression_1,attempts": events(*GA),
    "player,status,level,attempts": events("", *GA[1:]),
    "userId,progressionStatus,progression01,progression02": events(
        *(f"{{player}},{word},game,level_0{{level}}" for word in ("start", "fail", "complete"))
    ),
    "data.user_id,data.event_id": events(
        *(f"{{player}},{word}:{{level}}" for word in ("Start", "Fail", "Complete"))
    ),
    "event_date,event_name,user_pseudo_id,level_name,success": events(
        "{day},screen_view,{player},,\n{day},level_start,{player},Level {level},",
        "{day},level_end,{player},Level {level},0",
        "{day},level_end,{player},Level {level},true",
    ),
    "userid,name,level_index": events(
        *(f"{{player}},level_{word},{{level}}" for word in ("start", "quit", "complete"))
    ),
    "eventName,levelId": events("levelStarted,{level}", "", "levelCompleted,{level}"),
    "player,level,attempt,won": events("", "{player},{level},{before},0", "{player},{level},{before},1"),
    "level,try,result": events("", "{level},{number},lose", "{level},{number},win"),
    "player,level,attempt #,won": counted_through,
    "player_id,dt,level,num_attempts,num_success": daily("{player},{day},{level},{count},{wins}"),
    "player,date,level,attempt_number,completed": daily("{player},{day:%d/%m/%Y},{level},{number},{wins}"),
    "player,day,level,attempts,wins": daily("{player},{day:%Y%m%d},{level},{number},{wins}"),
    "checkpoint,user_id,progression_status,progression_1,attempt_num": checkpoints,
    "Level,Event name,Event count": summed,
}


@pytest.mark.parametrize("header", EXPORTS)
def test_every_export_of_the_same_attempts_gives_their_counts_in_any_order(header):
    for seed in range(3):
        made = campaign(seed, replays=0.1 * seed)
        rows = list(EXPORTS[header](made))
        expected = {
            level: (sum(won), len(won))
            for level in range(1, 6)
            if (won := [each[-1] for each in made if each[2] == level])
        }
        for order in (rows, rows[::-1], np.random.default_rng(0).permutation(rows)):
            assert by_level("\n".join([header, *order])) == expected


def test_a_log_that_starts_in_the_middle_counts_only_its_own_attempts():
    made = [each for each in campaign(0) if each[1] > datetime.date(2025, 1, 26)]
    found = by_level("\n".join(["user_id,status,level,attempt_num", *events(*GA)(made)]))
    assert {level: tries for level, (_, tries) in found.items()} == Counter(each[2] for each in made)


def test_an_attempt_that_never_ended_was_not_won():
    text = "player,event,level\na,start,1\na,start,1\na,fail,1\nb,start,1\nb,complete,1\n"
    assert (by_level(text), by_level(text, tester="B")) == ({1: (1, 3)}, {1: (1, 1)})


def test_a_row_for_each_player_holds_their_attempts_and_totals_may_run_on():
    assert by_level("player,level,attempts,result\na,1,3,win\nb,1,5,lose\nc,1,1,win\n") == {1: (2, 9)}
    text = "player,day,level,attempts_so_far,wins_so_far\na,1,1,3,1\na,2,1,7,2\na,3,1,7,2\nb,1,1,2,0\n"
    assert by_level(text) == {1: (2, 9)}
    assert by_level(text.replace("_so_far", "_today")) == {1: (5, 19)}


def test_counts_with_no_players_are_not_taken_for_attempt_numbers():
    assert by_level("level,attempts,wins\n" + "".join(f"{n},{n},1\n" for n in range(1, 6)))[5] == (1, 5)
    made = campaign(0)
    expected = by_level("\n".join(["level,try,won", *(f"{at},{n},{won}" for *_, at, n, won in made)]))
    for rows in (
        [f"{level},{number},{won}" for *_, level, number, won in made],
        list(daily("{level},{count},{wins}")(made)),
        list({(player, at): f"{at},{number},{won}" for player, _, at, number, won in made}.values()),
    ):
        assert by_level("\n".join(["level,attempts,won", *rows])) == expected


def test_the_status_of_a_levels_design_is_no_event():
    assert by_level("level,status,attempts,wins\n1,started,9,4\n2,finished,9,1\n") == {1: (4, 9), 2: (1, 9)}


RISING = "".join(f"a,{day},1,{2 * day},0\n" for day in range(1, 7))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("player,day,level,attempts,wins\n" + RISING, "may be a running total.*'attempts_so_far'"),
        ("player,day,level,attempt_no,won\na,1,1,5,0\na,2,1,2,0\n", "line 3: attempt_no falls from 5 to 2"),
        ("level,attempts,won\n" + "1,1,0\n" * 5 + "1,2,1\n" * 5, "could be each attempt's number"),
        ("level,attempt_num,won\n1,5,0\n1,3,1\n", "no column says whose"),
        ("player,status,level,attempt_num\na,Complete,1,3\n", "has only wins"),
        ("level,event\n1,level_start\n1,level_end\n", "which ends of a level were wins"),
        ("level,event,success\n1,level_end,\n", "line 2: success is ''"),
        ("level,event,success\n1,level_end,1\n1,level_complete,\n", "a win may be in it twice"),
        ("level,status\n1,complete\n1,fail\n1,out of moves\n", "line 4: status 'out of moves' is not known"),
        ("level,event\n1,level_complete\n1,level_fail\n1,level_bust\n", "line 4: event 'level_bust'"),
        ("level,event\n1,level_start\n1,level_beaten\n", "has no wins in event"),
        ("level,result,attempts\n1,win,49\n1,fail,151\n", "call it 'count'"),
        ("level,event\n,level_start\n1,level_complete\n", "line 2 names no level"),
    ],
)
def test_an_export_that_could_mean_two_things_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        by_level(text)


def test_an_exports_other_columns_are_passed_over():
    assert by_level("progression_1,status,level_score\n1,fail,3\n1,complete,9\n") == {1: (1, 2)}
