"""`calibrate` on attempts and wins, and `predict`, for made-up people whose rates have a closed form."""

import csv
import io
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import shortcuts
from scipy import stats

import balance
from balance.isolation import child
from balance.planning.plan import open_scenario
from balance.studies.calibrate import _sheet_of_wins
from balance.studies.population import calibrate as population
from balance.studies.population.fitted_player import CalibrateRequest

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]
CATCH, BOT = "puzzles.py:Catch", "puzzles.py:press"
TWINS = [("A", 1, 810), ("B", 2, 720), ("B+", 2, 693), ("C", 3, 630), ("D", 4, 540), ("E", 5, 450)]


@pytest.fixture(autouse=True)
def puzzles(root, in_empty_folder):
    shutil.copy(root / "tests/games/puzzles.py", ".")


def true_rate(window):
    """Of people whose timing errs by 90 or 150 ms, far past any preset's."""
    return np.mean([2 * stats.norm.cdf((window + 0.5) * 20 / jitter) - 1 for jitter in (90, 150)], axis=0)


def write(name, column, rates):
    wins = np.random.default_rng(0).binomial(400, list(rates.values()))
    rows = "".join(f"{value},400,{count}\n" for value, count in zip(rates, wins, strict=True))
    Path(name).write_text(f"{column},attempts,wins\n{rows}")
    return name


def test_reflexes_are_fitted_and_new_levels_are_predicted_with_their_spike(open_page, cli, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    played = write("p.csv", "window", {window: true_rate(window) for window in (0, 1, 3, 5, 7, 9, 12)})
    fit = balance.calibrate(CATCH, played, agent=BOT, episodes=120, workers=1)
    assert fit["fits"] and fit["left_out_error"] < 0.05
    assert 85 < fit["limits"]["jitter_ms"]["value"] < 150
    assert "The 95% intervals held" in open_page(fit["report"]).inner_text(".finding")
    assert (
        "To run it, add --agent puzzles.py:press"
        in cli("predict", "--game", CATCH, "--population", fit["player"], "--param", "window", 2).err
    )

    windows = [10, 8, 7, 2, 6, 4]
    levels = [{"level": f"<b>{at}", "window": window} for at, window in enumerate(windows)]
    result = balance.predict(CATCH, fit["player"], levels, agent=BOT, workers=1)
    for level, window in zip(result["levels"], windows, strict=True):
        assert level["low"] < true_rate(window) < level["high"] < level["low"] + 0.35
        assert (level["observed"] is not None) == (window == 7)
    assert result["spikes"] == ["<b>3"]
    assert "before and after: <b>3." in open_page(result["report"], 380).inner_text(".finding")
    on_normal, in_company = (
        balance.predict(CATCH, fit["player"], params={"window": each}, agent=BOT, workers=1)
        for each in ([3], [3, 4])
    )
    assert on_normal["levels"][0]["pass_rate"] == pytest.approx(in_company["levels"][0]["pass_rate"])
    swept = balance.sweep(CATCH, {"window": [4]}, agents=BOT, players=fit["player"], episodes=300, workers=1)
    assert swept["won"].mean().item() == pytest.approx(true_rate(4), abs=0.1)

    Path("puzzles.py").write_text(Path("puzzles.py").read_text().replace("self.time - 30", "self.time - 33"))
    with pytest.raises(balance.InputError, match="fitted with another"):
        balance.predict(CATCH, fit["player"], levels, agent=BOT, workers=1)


def test_a_puzzle_gets_the_solver_and_a_changed_or_unsolvable_level_is_named():
    played = write("p.csv", "rooms", {rooms: 0.95 * 0.9**rooms for rooms in (2, 3, 5, 7, 9, 12)})
    fit = balance.calibrate("puzzles.py:Doors", played, episodes=12, workers=1)
    assert (fit["agent"], fit["fits"], list(fit["limits"])) == ("solver", True, ["patience", "search_budget"])
    Path("puzzles.py").write_text(
        Path("puzzles.py")
        .read_text()
        .replace("self.room == self.rooms", "self.room == self.rooms + (self.rooms == 5)")
    )
    Path("l.csv").write_text("level,rooms,locked\na,3,no\nb,5,no\nc,4,yes\n")
    result = balance.predict("puzzles.py:Doors", fit["player"], "l.csv", workers=1, out="r.csv")
    same, changed, locked = result["levels"]
    assert same["observed"] and changed["observed"] is None and locked["high"] == 0
    assert [
        text
        for text in result["warnings"]
        if text.endswith("cannot be won: c.") or "are not counted: b." in text
    ][1]
    assert Path("r.csv").read_text().startswith("level,pass_rate,low,high")
    assert result["cannot_tell"] is None
    Path("puzzles.py").write_text(Path("puzzles.py").read_text().replace("(self.rooms == 5)", "1"))
    result = balance.predict("puzzles.py:Doors", fit["player"], params={"rooms": [2, 3, 7]}, workers=1)
    assert "the fit is of another game" in result["cannot_tell"]["reason"]


def test_a_fit_no_better_than_the_mean_says_so_first(cli):
    played = write("p.csv", "rooms", dict(zip(range(2, 8), (0.5, 0.2, 0.7, 0.6, 0.25, 0.55), strict=True)))
    outcome = cli("calibrate", "--game", "puzzles.py:Doors", played, "--episodes", 12, "--workers", 1)
    assert outcome.out.startswith("Cannot tell. This fit predicts a level no better than guessing the mean")
    with warnings.catch_warnings(record=True):
        result = balance.predict("puzzles.py:Doors", "runs/p.toml", params={"rooms": [9]}, workers=1)
    assert "no better than guessing the mean" in result["cannot_tell"]["reason"]
    assert result["levels"][0]["pass_rate"] > 0 and not result["levels"][0]["is_supported"]


def test_levels_that_people_won_though_they_cannot_be_won_withhold_the_fit():
    rows = "".join(f"{rooms},{rooms == 4},400,{400 - 30 * rooms}\n" for rooms in range(2, 8))
    Path("p.csv").write_text("rooms,locked,attempts,wins\n" + rows)
    fit = balance.calibrate("puzzles.py:Doors", "p.csv", episodes=12, workers=1)
    assert "People won levels that cannot be won" in fit["cannot_tell"]["reason"] and not fit["fits"]


@pytest.fixture
def case(root):
    def calibrate(name, game="hop.py:Hop", rates="rates.csv"):
        shutil.copytree(root / "tests/cases/sheets" / name, ".", dirs_exist_ok=True)
        level_file = "levels.csv" if Path("levels.csv").exists() else None
        return balance.calibrate(game, rates, level_file=level_file, agent="random", episodes=40, workers=1)

    return calibrate


def counts(fit):
    return [(round(cell["people"] * cell["games"], 6), cell["games"]) for cell in fit["cells"]]


@pytest.fixture
def read_case(root):
    """Returns the levels that `calibrate` would fit, without playing them."""

    @child.closing()
    def read(name, game="hop.py:Hop", rates="rates.csv"):
        shutil.copytree(root / "tests/cases/sheets" / name, ".", dirs_exist_ok=True)
        level_file = "levels.csv" if Path("levels.csv").exists() else None
        request = CalibrateRequest.of(game=game, playtests=rates, level_file=level_file)
        scenario = open_scenario(request)
        return population._read(scenario, request, [_sheet_of_wins(scenario, request, Path(rates))])[0]

    return read


def test_shares_under_wins_are_shares(read_case):
    found = [(level.wins, level.attempts) for level in read_case("share-in-wins")]
    assert found == [(wins, 200) for wins in (180, 162, 138, 104, 60, 38)]


def test_a_column_of_difficulty_does_not_replace_the_levels_values(read_case):
    levels = read_case("difficulty-column", "hop.toml")
    assert [level.values["gap"] for level in levels] == [1, 3, 4, 6, 7, 8]


def test_a_name_that_is_near_another_is_an_unknown_level(case):
    with pytest.raises(balance.InputError, match=r"line 3: Unknown level 'A\+'"):
        case("near-names")


def test_a_result_is_read_beside_a_score(case):
    fit = case("result-and-score")
    assert counts(fit) == [(1, 1), (0, 1), (1, 1), (0, 1), (0, 1)]
    assert "under 5 attempts" in fit["cannot_tell"]["reason"]


@pytest.mark.parametrize("heading", ["attempt_num", "attempts"])
def test_events_are_counted_and_their_attempt_numbers_are_not_added_up(read_case, root, heading):
    export = (root / "tests/cases/sheets/events/export.csv").read_text()
    Path("e.csv").write_text(export.replace("attempt_num", heading))
    level = read_case("events", "game.py:Ladder", "e.csv")[7]
    assert (level.values, level.wins, level.attempts) == ({"level": 8}, 49, 200)


def test_twins_keep_their_own_attempts_and_a_level_unlike_the_known_is_not_told(case, cli):
    rows = "".join(f"{name},{gap},900,{wins}\n" for name, gap, wins in TWINS)
    Path("p.csv").write_text("level,gap,attempts,wins\n" + rows)
    fit = case("share-in-wins", rates="p.csv")
    assert (counts(fit), fit["cannot_tell"]) == ([(wins, 900) for *_, wins in TWINS], None)
    Path("l.csv").write_text("level,gap\nb,2\nB+,2\nnew,2.5\nfar,30\n")
    words = ("predict", "--game", "hop.py:Hop", "--population", fit["player"], "l.csv", "--workers", 1)
    assert "Cannot tell the pass rate of far" in cli(*words, "--out", "r.csv").out
    levels = list(csv.DictReader(io.StringIO(Path("r.csv").read_text())))
    assert [level["observed"] for level in levels] == ["0.8", "0.77", "", ""]
    assert [level["is_supported"] for level in levels] == ["True", "True", "True", "False"]


def test_levels_where_many_episodes_fail_withhold_the_fit(root):
    hop = (root / "tests/cases/sheets/share-in-wins/hop.py").read_text()
    crash = "assert self.gap != 3 or self.np_random.random() > 0.1; won = "
    Path("hop.py").write_text(hop.replace("won = ", crash))
    played = write("p.csv", "gap", {gap: 1 - gap / 10 for gap in range(1, 9)})
    fit = balance.calibrate("hop.py:Hop", played, agent="random", episodes=40, workers=1)
    assert "rates to be known: gap = 3." in fit["cannot_tell"]["reason"]


def test_bad_input_is_refused_before_any_play(refused, root):
    def refusal(game, column, values):
        return refused("calibrate", "--game", game, write("p.csv", column, dict.fromkeys(values, 0.5)))

    assert "too few levels or settings: 4" in refusal(CATCH, "window", range(4))
    assert "cannot play the level 'rooms = 99'" in refusal("puzzles.py:Doors", "rooms", (1, 2, 3, 4, 99))
    assert "Unknown level 'gapp'. Did you mean 'gap'" in refusal("platformer", "level", ["gapp"])
    assert "does not say what its levels are" in refusal("flappy", "level", "abcde")
    assert "--win-score" in refusal("flappy", "gap", range(100, 150, 10))
    assert "gap is set" in refused(
        "calibrate", "--game", "flappy", write("p.csv", "gap", {150: 0.5}), "--set", "gap", 180
    )
    plain = root / "tests/fixtures/format-1/player.toml"
    assert "holds no population" in refused(
        "predict", "--game", "flappy", "--population", plain, "--param", "gap", 99
    )


def test_the_benchmark_prints_a_row_for_every_level(root):
    rocks = "".join(f"{level},rock,{10 + 2 * level},60,2,\n{level},drift,,50,15,1\n" for level in range(1, 7))
    Path("l.csv").write_text("level,kind,x,y,size,push\n" + rocks)
    command = [
        sys.executable,
        root / "benchmarks/people.py",
        "asteroids",
        write("p.csv", "level", dict.fromkeys(range(1, 6), 0.7)),
        "l.csv",
    ]
    done = subprocess.run(
        [*command, "--episodes", "2"], capture_output=True, text=True, env=os.environ, check=True
    )
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row.pop("level") for row in rows] == list("123456")
    assert all(float(row["low"]) < 0.7 < float(row["high"]) and len(row) == 3 for row in rows)
