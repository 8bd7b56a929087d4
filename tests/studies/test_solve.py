"""`solve`, on profiles whose answers are known."""

import json
import re
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

import balance
from balance import kinds
from balance.analysis import metrics
from balance.analysis.search import ParameterLine, Search
from balance.analysis.solving import Answer, RangeSolver
from balance.analysis.targets import Target
from balance.reports import solution
from balance.studies.solve import SolvedTarget

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
GAME = kinds.load("flappy")
GAP = ("solve", "--game", "flappy", "--param", "gap")


def search(mean_at, seed=0, metric="score", low=50, high=300, whole=False, draw=None):
    random, aim, played = np.random.default_rng(seed), metrics.find(GAME, metric, win_score=20), []

    def play(values, episodes):
        means = np.array([mean_at(value) for value in values], float)[:, None] * np.ones(episodes)
        scores = draw(random, means) if draw else random.exponential(means)
        played.append(scores.size)
        return aim.values({"score": scores, "cause": np.ones(scores.shape)})

    solver = RangeSolver(play, aim, ParameterLine("gap", low, high, whole, 9), 2000)
    return lambda target: solver.solve(Target("", aim, target)), played


def exact(_, means):
    return means


@pytest.mark.long
@pytest.mark.parametrize(
    ("metric", "target", "mean", "slope"),
    [
        ("score", 20, 20, 1),
        ("score", 20, 20, -1),
        ("median", 20, 20 / np.log(2), 1),
        ("win_rate", 0.3, -20 / np.log(0.3), 1),
    ],
)
def test_it_lands_near_the_target_and_its_interval_covers_the_truth(metric, target, mean, slope):
    def mean_at(value):
        return 15 * np.exp(slope * (value - 170) / 40)

    truth, covered, costs = 170 + slope * 40 * np.log(mean / 15), 0, []
    for seed in range(60):
        solve, played = search(mean_at, seed, metric)
        answer = solve(target)
        assert mean_at(answer.value) == pytest.approx(mean, rel=0.1)
        costs.append(sum(played) / (2000 * 250 / np.ptp(answer.between)))  # over an equally precise grid's
        covered += answer.between[0] <= truth <= answer.between[1]
    assert covered >= 53
    assert max(costs) < 1 / 4 and np.mean(costs) < 1 / 10


@pytest.mark.long
@pytest.mark.parametrize(
    ("mean_at", "status"),
    [
        (lambda value: 5, "flat"),
        (lambda value: 20, "flat"),
        (lambda value: value / 100, "unreachable"),
        (lambda value: value, "unreachable"),
        (lambda value: 100 * np.exp(-(((value - 170) / 50) ** 2)) + 1, "not_monotone"),
        (lambda value: 2 if value < 133 else 200, "jumps"),
        (lambda value: min(value - 49, 20), "flat"),
    ],
)
def test_where_there_is_no_answer_it_gives_no_number(mean_at, status):
    answers = [search(mean_at, seed)[0](20) for seed in range(20)]
    assert sum((answer.status, answer.value) == (status, None) for answer in answers) >= 19


def test_a_game_without_chance_is_solved_exactly_or_said_to_jump():
    assert search(lambda x: x**2, draw=exact)[0](10_000).value == pytest.approx(100, rel=1e-3)
    whole = search(lambda x: 2**x, low=1, high=12, whole=True, draw=exact)[0]
    assert [whole(target).value for target in (64, 66, 90)] == [6, 6, None]
    assert whole(90).between == (6, 7)


@pytest.mark.long
def test_a_ladder_holds_in_a_sweep_on_other_seeds(cli):
    words = (
        "80:200",
        "--player",
        "novice",
        "--target",
        "score=3",
        "--target",
        "Score = 12",
        "--target",
        "score=6",
    )
    found = json.loads(cli(*GAP, *words, "--workers", 1, "--json").out)
    assert [(rung["name"], rung["target"]) for rung in found["targets"]] == [
        ("Easy", 12),
        ("Normal", 6),
        ("Hard", 3),
    ]
    assert found["low"] < found["value"] == found["targets"][0]["value"] < found["high"]
    gaps = [rung["value"] for rung in found["targets"]]
    result = balance.sweep("flappy", {"gap": gaps}, players="novice", episodes=3000, seed=9, workers=1)
    np.testing.assert_allclose(result["score"].mean("episode").values.ravel(), [3, 6, 12], rtol=0.1)


def test_no_answer_is_said_plainly_and_exits_with_1(cli):
    beyond = cli(*GAP, "60:110", "--target", "time=1:30", "--player", "novice", "--workers", 1)
    assert (beyond.code, "No value from gap 60 to 110 px gives a mean play time of 90 s" in beyond.out) == (
        1,
        True,
    )
    flat = balance.solve("flappy", {"gap": (140, 200)}, {"score": 20}, max_steps=300, episodes=50, workers=1)
    assert (flat["status"], flat["value"], flat["low"]) == ("cannot_tell", None, None)
    assert "reached the step cap" in flat["targets"][0]["text"]


@pytest.mark.parametrize(
    ("span", "target", "message"),
    [
        ("300:75", "score=20", "reversed"),
        ("75:300:25", "score=20", "Write LOW:HIGH"),
        ("0:300", "score=20", "out of bounds"),
        ("75:300", "20", "METRIC=VALUE"),
        ("75:300", "scor=20", "Did you mean 'score'"),
        ("75:300", "score=2,5", "with a point"),
        ("75:300", "score=nan", "not a value"),
        ("75:300", "win_rate=50%", "--win-score"),
        ("75:300", "ground_rate=50", "50% or 0.5"),
    ],
)
def test_bad_input_is_refused(refused, span, target, message):
    assert message in refused(*GAP, span, "--target", target)


def described(answer, metric, value):
    target = Target("", metrics.find(GAME, metric, win_score=20), value)
    solved = SolvedTarget(target, answer, [], [50, 300], {}, defaultdict(float))
    return solution.describe(SimpleNamespace(param=GAME.param("gap")), solved)


def test_a_value_whose_check_misses_the_target_is_not_said_to_give_it():
    near = Answer("solved", 140.0, (139.0, 141.0), (0.56, 0.53, 0.59), 1000)
    assert "is the nearest found to a win rate of 60%. 1,000 episodes" in described(near, "win_rate", 0.6)
    assert "gives a win rate of 58%" in described(near, "win_rate", 0.58)


def test_a_value_that_is_not_confirmed_has_a_best_guess_and_the_episodes_to_settle_it(monkeypatch):
    monkeypatch.setattr(Target, "is_met", lambda *_: False)
    answer = search(lambda value: value / 5)[0](20)
    assert (answer.status, answer.value) == ("unconfirmed", None)
    assert answer.best_guess == pytest.approx(100, rel=0.1)
    assert re.search(r"best guess is gap = [\d.]+ px.*--episodes 8000", described(answer, "score", 20))


@pytest.mark.parametrize(
    ("value", "estimate", "is_met"),
    [
        (20, (21.9, 21.8, 22), True),
        (20, (22.1, 22, 22.2), False),
        (20, (26, 19, 33), True),
        (-20, (-21, -21.1, -20.9), True),
        (0, (0.1, -0.1, 0.3), True),
        (0, (0.1, 0.05, 0.15), False),
        (20, (np.nan, np.nan, np.nan), False),
    ],
)
def test_a_target_is_met_within_a_tenth_or_within_the_interval(value, estimate, is_met):
    assert Target("", metrics.find(GAME, "score"), value).is_met(estimate) == is_met


@pytest.mark.parametrize(
    ("mean_at", "whole", "status", "position"),
    [
        (lambda value: value**2 / 2, False, "solved", 40**0.5),
        (lambda value: 3.1 * value, True, "solved", 6),
        (lambda value: 6 * value - 13, True, "jumps", None),
        (lambda value: 1.85 * value, False, "solved", 10),
        (lambda value: 1.7 * value, False, "unreachable", 10),
    ],
)
def test_confirmations_alone_end_a_search_with_the_right_status(mean_at, whole, status, position):
    random, line = np.random.default_rng(0), ParameterLine("gap", 1, 10, whole, 4)
    found, line.curve.direction = Search(Target("", metrics.find(GAME, "score"), 20), line), 1
    for value in (1, 4, 7, 10):
        found.add(value, random.normal(mean_at(value), 1, 400))
    while (value := found.next_position()) is not None:
        found.confirm(value, random.normal(mean_at(value), 1, 400))
    assert found.status == status
    assert position is None or found.position == pytest.approx(position, rel=0.015)
