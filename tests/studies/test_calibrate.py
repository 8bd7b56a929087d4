"""`calibrate`, on simulated players whose limits are known."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import balance
from balance.analysis import people, support
from balance.evaluation.scheduler import Episodes, Query
from balance.files import outputs
from balance.planning.plan import Plan, open_scenario
from balance.players import player
from balance.sheets import playtests
from balance.studies import calibrate, fitting
from balance.studies.population.fitted_player import CalibrateRequest

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
WIDTHS = np.array([60.0, 90, 140])


def mean_score(own, width):
    """A game in closed form: each obstacle needs a press within a window, and no lapse."""
    spread = np.hypot(own["player.jitter_ms"], own["player.noise_ms"])
    return 1 / (2 * stats.norm.sf(width / spread) + own["player.lapses_per_minute"] / 200)


def fit(observed, games, seed=0, mean=mean_score):
    random = np.random.default_rng(seed)

    def play(pairs, episodes):
        return random.exponential(np.array([[mean(own, WIDTHS[cell])] * episodes for own, cell in pairs]))

    return fitting.fit(play, np.array(observed), np.full(len(observed), games), seed)


@pytest.mark.long
def test_a_hidden_player_is_found_and_lies_within_the_intervals():
    inside = 0
    for seed in range(12):
        random = np.random.default_rng(100 + seed)
        hidden = {
            name: value * random.lognormal(0, 0.3) for name, value in player.load("casual").limits.items()
        }
        found = fit(
            [random.exponential(mean_score(hidden, width), 300).mean() for width in WIDTHS], 300, seed
        )
        assert (found.fits, found.informed) == (True, True)
        assert mean_score(found.limits, 75) == pytest.approx(mean_score(hidden, 75), rel=0.25)
        assert found.narrowed["player.lapses_per_minute"] < found.narrowed["player.reaction_ms"]
        inside += sum(low <= hidden[name] <= high for name, (low, high) in found.intervals.items())
    assert inside >= 0.8 * 12 * 6


def test_a_slow_game_plays_what_its_time_allows_and_is_still_fitted(monkeypatch):
    random, clock, hidden = np.random.default_rng(0), [0.0], player.load("novice").limits
    monkeypatch.setattr(fitting, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def play(pairs, episodes):
        clock[0] += 0.1 * len(pairs) * episodes
        return random.exponential(np.array([[mean_score(own, WIDTHS[at])] * episodes for own, at in pairs]))

    observed = np.array([mean_score(hidden, width) for width in WIDTHS])
    found = fitting.fit(play, observed, np.full(3, 30), 0, seconds=180)
    assert 150 < clock[0] <= 185 and found.fits
    assert mean_score(found.limits, 75) == pytest.approx(mean_score(hidden, 75), rel=0.3)


@pytest.mark.long
def test_a_game_of_turns_is_fitted_by_its_slips(toys):
    """Of two coins out of four, the better is worth 35/6 on average, and a random one 21/6."""
    game, slip_rate = f"{toys}/turns.py:Coins", 0.4
    Path("bot.py").write_text(
        "def act(observation, action_mask):\n    return next(at for at in (2, 1, 0, 3) if action_mask[at])\n"
    )
    mean = 4 * (35 - 14 * slip_rate) / 6
    scores = np.random.default_rng(0).normal(0, 6, 400)
    pd.DataFrame({"gold": 9, "score": scores - scores.mean() + mean}).to_csv("people.csv", index=False)
    balance.calibrate(game, "people.csv", agent="bot.py:act", out="people.toml", workers=1)
    assert player.load("people.toml").skill == {"slip_rate": pytest.approx(slip_rate, abs=0.08)}
    result = balance.sweep(
        game, {"gold": [9]}, players="people.toml", agents="bot.py:act", episodes=400, workers=1
    )
    assert result["score"].mean() == pytest.approx(mean, abs=1.2)
    assert "calibrate" not in result.attrs["warnings"]


@pytest.mark.long
def test_scores_that_no_player_gives_or_that_any_gives_are_noticed():
    assert not fit([300, 40, 3], 50).fits
    assert not fit([5, 5, 5], 50, mean=lambda *_: 5).informed


@pytest.mark.parametrize(
    "crashes",
    [
        lambda limits, width: True,
        lambda limits, width: width == 90,
        lambda limits, width: (
            limits["player.jitter_ms"] < 2 * player.load("novice").limits["player.jitter_ms"]
        ),
    ],
    ids=["always", "at one value", "for most players"],
)
def test_a_fit_to_episodes_that_mostly_fail_is_an_error(crashes):
    with pytest.raises(balance.RunError, match="Most episodes gave no score"):
        fit([5, 20, 60], 50, mean=lambda *where: np.nan if crashes(*where) else mean_score(*where))


def test_the_final_check_of_a_fit_cannot_pass_on_failed_episodes():
    random, rounds = np.random.default_rng(0), []

    def play(pairs, episodes):
        rounds.append(episodes)
        scores = random.exponential([[mean_score(limits, WIDTHS[cell])] * episodes for limits, cell in pairs])
        scores[0, 1:] *= np.nan if len(rounds) == 6 else 1
        return scores

    with pytest.raises(balance.RunError, match="Most episodes gave no score"):
        fitting.fit(play, np.array([5.0, 20, 60]), np.full(3, 50), 0)


@pytest.mark.long
@pytest.mark.parametrize("share", [0.1, 0.7])
def test_calibrate_stops_or_warns_when_episodes_crash(monkeypatch, share):
    """The simulator is replaced by the game in closed form, with that share of its episodes failed."""
    random = np.random.default_rng(0)

    def play(plan, cells, seeds, store):
        played = Episodes(Query(plan.setup, cells, seeds))
        played.by_cell["score"] = random.exponential([[mean_score(c, c["gap"])] for c in cells], seeds.shape)
        failed = np.flatnonzero(random.random(seeds.size) < share)
        played.records["score"][failed], played.errors = np.nan, dict.fromkeys(failed.tolist(), "KeyError")
        return played

    monkeypatch.setattr(Plan, "play", play)
    Path("p.csv").write_text("gap,score\n" + "90,8\n90,12\n140,40\n140,60\n" * 10)
    if share > 0.5:
        with pytest.raises(balance.RunError, match=r"Most episodes failed at gap.*KeyError"):
            balance.calibrate("flappy", "p.csv", out="p.toml")
        assert not Path("p.toml").exists()
    else:
        assert "episodes failed and are left out" in " ".join(
            balance.calibrate("flappy", "p.csv")["warnings"]
        )


def test_games_cut_short_count_as_kaplan_and_meier_have_it():
    random = np.random.default_rng(0)
    scores, finished = random.integers(0, 30, 50).astype(float), random.random(50) < 0.7
    finished[scores == scores.max()] = True
    rows = pd.DataFrame({"tester": "a", "score": scores, "finished": finished, "episodes": 1})
    # Who quit at a score had not failed there, where scipy has it that they had survived it.
    curve = stats.ecdf(stats.CensoredData(scores[finished], right=scores[~finished] - 0.5)).sf
    expected = -(curve.quantiles * np.diff(curve.probabilities, prepend=1)).sum()
    assert people.by_cell(rows, [], True)["mean"].item() == pytest.approx(expected)


def test_testers_who_differ_are_worth_fewer_games():
    rows = pd.DataFrame(
        {"tester": [*"aabb"] * 10, "score": [1, 2, 30, 31] * 10, "finished": True, "episodes": 1}
    )
    assert people.by_cell(rows, [], True)["worth"].item() == 2


@pytest.mark.long
def test_the_player_fitted_to_the_thesis_scores_as_its_person_did(cli, root):
    words = ("calibrate", "--game", "flappy", root / "studies" / "thesis-human.csv", "--workers", 1)
    found = json.loads(cli(*words, "--out", "lowe.toml", "--json").out)
    assert (found["fits"], found["left_out_error"] > 0, found["limits"]["jitter_ms"]["informed"]) == (
        True,
    ) * 3
    options = {"players": "lowe.toml", "workers": 1, "seed": 5}
    result = balance.sweep("flappy", {"gap": "easy,normal,hard"}, episodes=200, **options)
    hard, normal, easy = result["score"].mean("episode").values.ravel()
    assert (hard < 1, 1 / 1.5 < normal / 25.3 < 1.5, 1 / 1.5 < easy / 194.3 < 1.5) == (True,) * 3
    assert (json.loads(result.attrs["warnings"]), result["player_calibration"].item()[:10]) == (
        [],
        "calibrated",
    )

    def standing(game, param, **more):
        return balance.sweep(game, param, episodes=1, **options | more)["player_calibration"].item()

    assert "fitted on flappy" in standing("snake", {"board": 20})
    assert "any agent but the ppo" in standing("flappy", {"gap": 90}, agents="scripted")
    Path("lowe.toml").write_text(Path("lowe.toml").read_text().replace("lapse_ms = ", "lapse_ms = 1", 1))
    assert "no longer the fitted ones" in standing("flappy", {"gap": 90})


@pytest.mark.parametrize(
    ("rows", "game", "doubts"),
    [
        ("A,100,3,\nA,200,9,\n" * 5, "flappy", []),
        ("A,100,3,\nB,200,9,\n" * 5, "flappy", ["testers_differ"]),
        ("".join(f"{name},{100 + 100 * (name > 'C')},3,\n" for name in "ABCDEF"), "flappy", []),
        ("A,100,3,quit\nA,100,9,\n" * 5, "flappy", []),
        ("A,100,3,\nA,100,9,quit\n" * 5, "flappy", ["games_cut_short"]),
        ("A,100,3,quit\nA,100,9,\n" * 5, "pong", ["games_cut_short"]),
        ("A,100,3,\n#b,100,9,\n" * 5, "flappy", ["possible_remarks"]),
    ],
    ids=range(7),
)
def test_what_could_change_a_fit_to_scores_withholds_it(rows, game, doubts):
    Path("p.csv").write_text(f"tester,{'gap' if game == 'flappy' else 'paddle'},score,cause\n{rows}")
    request = CalibrateRequest.of(game=game, playtests="p.csv")
    _, caveats = calibrate._read(open_scenario(request), [Path("p.csv")], None)
    assert [caveat.kind for caveat in support.doubts(caveats)] == doubts


@pytest.mark.long
def test_a_fit_that_is_withheld_says_so_first_and_its_player_is_not_called_calibrated(cli):
    Path("p.csv").write_text("tester,gap,score\n" + "A,100,1\nA,100,2\nB,200,3\nB,200,4\n" * 5)
    words = ("--game", "flappy", "--agent", "scripted", "--max-steps", 300, "--workers", 1)
    assert cli("calibrate", *words, "p.csv").out.startswith("Cannot tell. Different testers")
    assert not player.load("runs/p.toml").calibration.fits


def test_a_player_is_replaced_only_by_a_fit_to_the_same_playtest():
    def owner(playtest, game="flappy"):
        return CalibrateRequest.of(game=game, playtests=playtest).owner()

    outputs.write(path := Path("p.toml"), "reaction_ms = 200\n", owner("may/p.csv"))
    owners = [owner("may/p.csv"), owner("june/p.csv"), owner("may/p.csv", "pong")]
    assert [each.place(path).name for each in owners] == ["p.toml", "p-2.toml", "p-2.toml"]


def test_presets_may_stand_for_values():
    Path("p.csv").write_text("Game;Difficulty;Gap;Score\r\n1;EASY;;12,5\r\n\r\n2;hard;80;0\r\n")
    presets = {"easy": {"gap": 300.0}, "hard": {"gap": 75.0, "gravity": 0.5}}
    (rows,) = playtests.games(
        [playtests.read_sheet(Path("p.csv"))], ["flappy"], {"gap": 150.0, "gravity": 0.4}, presets
    )
    assert rows[["gap", "gravity", "score"]].to_numpy().tolist() == [[300, 0.4, 12.5], [80, 0.5, 0]]


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        ("gap size,score\n" + "100,1\n200,9\n" * 4, (), "Did you mean 'gap'"),
        ("opening,score\n" + "100,1\n200,9\n" * 4, (), "'opening' is no parameter"),
        ("gap,score\n100,1\n", (), "needs 5"),
        ("gap,score\n", (), "has 0 games"),
        ("gap,score\n" + "5000,1\n" * 6, (), "out of bounds"),
        ("gap,score\n" + "100,-3\n" * 6, (), "cannot give"),
        ("gap,score\n" + "".join(f"{gap},1\n" for gap in range(90, 400)), (), "the limit is 200"),
        ("gap,score,tester\n" + "100,1,A\n" * 6, ("--tester", "B"), "Unknown tester 'B'"),
        ("gap,score\n" + "100,1\n" * 6, ("--set", "gap", 90), "Leave out --set"),
        ("gap,score\n" + "100,1\n" * 6, ("--out", "p.csv"), "should end in .toml"),
        ("gap,score\n" + "100,1\n" * 6, ("--out", "game.toml"), "is not a calibrated player"),
    ],
    ids=range(11),
)
def test_bad_input_is_refused(refused, content, more, message):
    Path("p.csv").write_text(content)
    Path("game.toml").write_text('env = "gym:CartPole-v1"')
    assert message in refused("calibrate", "--game", "flappy", "p.csv", *more)
