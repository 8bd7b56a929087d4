"""What a review says to ship, against closed forms and real sweeps."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import shortcuts

import balance
from balance import progress
from balance.analysis.metrics import Metric
from balance.analysis.sensitivity import Influence, Sensitivity
from balance.planning.plan import open_scenario, prepare
from balance.studies.review import influence
from balance.studies.sweep.request import SweepRequest

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@pytest.fixture
def review(toys, monkeypatch):
    monkeypatch.setattr("balance.studies.review.influence._STEPS", {"general": 1})

    def run(game, params=None, **options):
        game = game if str(game).endswith(".toml") else f"{toys}/closed_forms.py:{game}"
        return balance.review(game, params, **{"agents": f"{toys}/bot.py:act", "workers": 1} | options)

    return run


def by_preset(result):
    return {each["preset"]: each for each in result["recommendations"]}


class Bars(progress.Listener):
    def __init__(self):
        self.updates = []

    def warn(self, text):
        pass

    def update(self, task, done, total, seconds_left, note=""):
        self.updates.append((task, done, total, seconds_left))


def test_targets_are_met_on_the_first_screen_and_the_lines_are_given_but_not_edited(review, toys, open_page):
    source = (toys / "closed_forms.py").read_text()
    with progress.heard_by(bars := Bars()):
        result = review("Rope", {"wind": "0.05:0.8"}, targets=["easy:score=25", "score=10", "Hard:median=3"])
    found = by_preset(result)
    assert [list(each) for each in found.values()] == [["preset", "values", "predicted", "low", "high"]] * 3
    for preset, target in (("Easy", 25), ("Normal", 10)):
        truth = 2 / found[preset]["values"]["wind"]
        assert truth == pytest.approx(target, rel=0.2)
        assert found[preset]["low"] < truth < found[preset]["high"] < 3 * found[preset]["low"]
    assert found["Normal"]["values"] == {"wind": 0.2}, "today's value meets it, so it stays"
    assert np.ceil(np.log(0.5) / np.log(1 - found["Hard"]["values"]["wind"] / 2)) in (2, 3, 4)

    tasks, done, totals, left = zip(*bars.updates, strict=True)
    assert (set(tasks), set(totals), list(done), done[-1]) == ({"review"}, {100}, sorted(done), 100)
    assert all(left[:-1])

    page, easy = open_page(result["report"]), found["Easy"]["values"]["wind"]
    screen = page.locator("#first-screen")
    assert f"set wind to {easy} on Easy" in screen.inner_text() and "19 times in 20" in screen.inner_text()
    assert (screen.locator("li").count(), screen.locator(".chart svg").count()) == (3, 1)
    assert screen.bounding_box()["y"] + screen.bounding_box()["height"] < 900
    line = 1 + source[: source.index("wind=0.2")].count("\n")
    changes = page.locator("#changes").inner_text()
    assert (
        f"closed_forms.py, line {line}" in changes
        and f"+ def __init__(self, wind={easy}, sway=0.5" in changes
    )
    assert (toys / "closed_forms.py").read_text() == source


@pytest.mark.long
def test_with_no_targets_the_steps_are_even_and_a_number_that_only_scales_the_score_is_passed_over(
    review, monkeypatch
):
    shortcuts.skip_review_page(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    result = review("Rope", episodes=60)
    assert result["parameter"] in ("wind", "sway")
    easy, normal, hard = (each["values"][result["parameter"]] for each in result["recommendations"])
    assert list(by_preset(result)) == ["Easy", "Normal", "Hard"]
    assert normal / easy == pytest.approx(hard / normal, rel=0.3) and normal / easy > 1.7


@pytest.mark.long
def test_a_ladder_takes_half_steps_where_a_whole_one_is_too_unsure(review, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    forecast = Metric.forecast

    def unsure_when_easy(*arguments):
        mean, low, high = forecast(*arguments)
        return mean, low, high * (4 if mean > 20 else 1)

    monkeypatch.setattr(Metric, "forecast", unsure_when_easy)
    easy, _, hard = review("Rope", {"wind": "0.05:0.8"}, episodes=60)["recommendations"]
    assert [easy["values"]["wind"], hard["values"]["wind"]] == pytest.approx(
        [0.2 / 1.58, 0.2 * 1.58], rel=0.2
    )


@pytest.mark.long
def test_a_ladder_keeps_clear_of_a_cliff(review, toys, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    (toys / "ledge.py").write_text(
        "from closed_forms import Rope\n"
        "class Gale(Rope):\n"
        "    def __init__(self, wind=0.2):\n"
        "        super().__init__(2 if wind > 0.3 else 0.2 * (wind / 0.2) ** 0.3)\n"
    )
    (toys / "game.toml").write_text('env = "ledge.py:Gale"\n[presets]\neasy = { wind = 0.15 }')
    assert all(
        each["values"]["wind"] < 0.3 for each in review(toys / "game.toml", episodes=40)["recommendations"]
    )


@pytest.mark.long
def test_a_score_that_is_level_up_to_a_cliff_gets_no_preset_on_its_edge():
    result = balance.review("chips", players="casual", workers=1)
    assert min(each["values"]["step_limit"] for each in result["recommendations"]) >= 55, "it needs 50 moves"


@pytest.mark.long
def test_several_parameters_share_the_change_and_a_target_out_of_reach_gets_no_values(review, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    params, targets = {"wind": "0.08:0.5", "sway": "0.2:1.0"}, ["Easy:score=30", "Dream:score=900"]
    result = review("Rope", params, targets=targets, episodes=80)
    (found,) = result["recommendations"]
    wind, sway = found["values"]["wind"], found["values"]["sway"]
    assert 1 / (wind * sway) == pytest.approx(30, rel=0.25)
    # The smallest change lowers both by the square root of three. One alone would go 1.4 times as far.
    assert np.hypot(np.log(wind / 0.2), np.log(sway / 0.5)) < 1.2 * np.log(0.1 / (wind * sway)) / np.sqrt(2)
    assert "Dream's mean score of 900 is out of reach" in result["verdict"]


@pytest.mark.long
def test_the_range_is_widened_for_a_target_and_a_presets_own_line_is_named(review, toys, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    spec = 'env = "closed_forms.py:Rope"\n[presets]\neasy = { wind = 0.15 }\nhard = { wind = 0.3 }'
    (toys / "game.toml").write_text(spec)
    result = review(toys / "game.toml", targets="Easy:score=60", episodes=40)
    wind = result["recommendations"][0]["values"]["wind"]
    assert wind == pytest.approx(2 / 60, rel=0.3)
    assert f"game.toml, line 3: easy = {{ wind = {wind} }}" in " ".join(result["_table"]["lines"])


def test_wins_causes_and_places_come_from_the_game_itself(review, open_page, monkeypatch):
    shortcuts.skip_checks(monkeypatch)
    result = review("Rope", {"wind": "0.05:0.8"}, set={"length": 10}, targets="win_rate=70%", episodes=60)
    assert (1 - result["recommendations"][0]["values"]["wind"] / 2) ** 10 == pytest.approx(0.7, abs=0.08)
    share = int(re.search(r"commonest ending is 'blown off' \((\d+)%", result["findings"]["endings"])[1])
    assert share == pytest.approx(100 * (1 - 0.9**10), abs=15)
    page = open_page(result["report"])
    assert "Where players fail" in page.locator("#endings").inner_text()
    low, high = map(int, re.findall(r"\d+", page.locator("#what-if .range").nth(2).inner_text()))
    assert low < 100 * 0.9**10 < high


@pytest.mark.long
def test_where_lower_is_better_easy_has_fewer_strokes_and_a_good_bot_is_not_condemned(review):
    result = review("Golf", score="info.strokes", episodes=60)
    easy, normal, hard = result["recommendations"]
    assert easy["values"]["cup"] > normal["values"]["cup"] > hard["values"]["cup"]
    assert all(each["low"] < 100 / each["values"]["cup"] < each["high"] for each in (easy, normal, hard))
    assert any("A lower info.strokes is taken to be better" in text for text in result["warnings"])
    assert "-" not in result["findings"]["presets"]


@pytest.mark.long
def test_where_lower_is_better_a_sweep_finds_the_hard_side_where_the_score_rises(cli, toys):
    words = "--param", "cup", "2,20,30,40", "--agent", f"{toys}/bot.py:act", "--episodes", 20
    outcome = cli("sweep", "--game", f"{toys}/closed_forms.py:Golf", "--score", "info.strokes", *words)
    assert re.search("the score rises .* half way between cup 20 and 2", outcome.out)


@pytest.mark.long
def test_an_agent_that_cannot_play_recommends_nothing(review, toys, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    result = review("Rope", {"wind": "0.05:0.8"}, agents=f"{toys}/bot.py:contrary", episodes=10)
    assert result["recommendations"] == [] and "does not clearly beat" in result["cannot_tell"]["reason"]


def test_a_slider_moved_by_keyboard_foretells_a_real_sweep_and_refuses_to_go_outside(
    cli, open_page, monkeypatch, root
):
    monkeypatch.setattr("balance.studies.review.influence._STEPS", {"compiled": 1})
    players = root / "studies" / "players"
    common = (
        "--game",
        "flappy",
        "--player",
        players / "shaky.toml",
        "--player",
        players / "steady.toml",
        "--max-steps",
        6000,
        "--workers",
        1,
    )
    ranges = ("--param", "gap", "110:200", "--param", "gravity", "0.35:0.55", "--target", "score=6")
    result = json.loads(cli("review", *common, *ranges, "--agent", "ppo", "--episodes", 60, "--json").out)
    assert (result["player"], "_table" in result) == ("shaky", False)

    for width in (1280, 360):
        page = open_page(Path(result["report"]), width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_label("Player").focus()
    for key in ("ArrowDown", "Tab", "Home", *["ArrowRight"] * 58, "Tab", "Tab", "End"):
        page.keyboard.press(key)
    gap, gravity = (float(box.input_value()) for box in page.locator("#what-if [type=number]").all()[:2])
    assert (gap, gravity) == (133, 0.55)
    played = balance.sweep(
        "flappy",
        {"gap": gap},
        set={"gravity": gravity},
        players=players / "steady.toml",
        max_steps=6000,
        episodes=600,
        seed=5,
    )
    for at, name in enumerate(("score", "seconds")):
        mean, likely, left_out = (
            page.locator("#what-if .forecasts > div").nth(at).locator("span").all_inner_texts()
        )
        low, high = map(float, re.findall(r"[\d.]+", likely))
        assert low < played[name].mean() < high < 3 * low
        assert float(mean.split()[0]) == pytest.approx(played[name].mean(), rel=0.25)
        assert re.search(r"off by \d+%", left_out)

    page.get_by_label("gap (px), typed").fill("400")
    assert "played only from 75 to 300" in page.locator("#what-if .refusal").inner_text()
    assert page.locator("#what-if .mean").first.inner_text() == "–"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--target", "Easy:score=9", "--target", "easy:seconds=9"), "Easy has two targets"),
        (("--target", "Easy:scroe=9"), "Did you mean 'score'"),
        (("--target", "score=9", "--target", "seconds=9"), "Say which preset"),
        (("--param", "gap", "100:200", "--param", "gravity", "0.5:0.6"), "its Normal value, 0.45"),
    ],
)
def test_bad_targets_and_ranges_are_refused(refused, more, message):
    assert message in refused("review", "--game", "flappy", *more)


@pytest.mark.parametrize(
    ("frame_rate", "gap_share", "followed"),
    [(60, 0.2, "gap"), (60, 0.0, "frame_rate"), (15, 0.2, "frame_rate")],
)
def test_a_smooth_frame_rate_is_followed_only_if_nothing_else_matters(frame_rate, gap_share, followed):
    request = SweepRequest(
        game="flappy", params={}, set={"frame_rate": frame_rate}, players="casual", max_steps=2000
    )
    plan = prepare(open_scenario(request), {})
    found = [
        Influence("frame_rate", 1 - gap_share, 0, 1, -1, "matters"),
        Influence("gap", gap_share, 0, 1, 0, "unclear"),
    ]
    design = influence.design_for(plan, 100, True, 1)
    assert (
        influence.worth_following(plan, design, Sensitivity(found, None), plan.players[0].limits) == followed
    )
