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
from scipy import stats

import balance

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]
CATCH, BOT = "puzzles.py:Catch", "puzzles.py:press"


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


def test_reflexes_are_fitted_and_new_levels_are_predicted_with_their_spike(open_page, cli):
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


def test_a_fit_no_better_than_the_mean_says_so_first(cli):
    played = write("p.csv", "rooms", dict(zip(range(2, 8), (0.5, 0.2, 0.7, 0.6, 0.25, 0.55), strict=True)))
    outcome = cli("calibrate", "--game", "puzzles.py:Doors", played, "--episodes", 12, "--workers", 1)
    assert outcome.out.startswith("This fit is no better than guessing the mean")
    with warnings.catch_warnings(record=True):
        result = balance.predict("puzzles.py:Doors", "runs/p.toml", params={"rooms": [9]}, workers=1)
    assert "no better than guessing the mean" in result["warnings"][0]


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
