"""The review's findings and its page."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shortcuts

import balance
from balance import kinds
from balance.agents.agent import Agent
from balance.agents.network import Layer, Network
from balance.analysis import hazard
from balance.evaluation.setup import Setup
from balance.kinds.builtin import compiled
from balance.studies.review import influence, review, stalls
from balance.training import lookup

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
FLAPPY = kinds.load("flappy")


@pytest.fixture(autouse=True)
def least_sensitivity_design(monkeypatch):
    monkeypatch.setitem(influence._STEPS, "general", 1)


def test_a_snake_that_is_paid_to_circle_is_caught_and_the_shipped_one_is_not():
    game, seeds = kinds.load("snake"), np.arange(12)
    # Always turn right, from the heading that the observation gives.
    weights = np.zeros((4, game.observation_size), np.float32)
    weights[:, 49:51] = [[-2, 0], [0, -2], [2, 0], [0, 2]]
    network = Network((Layer("dense", weights, np.array([1, 1, -1, -1], np.float32)),))
    circler = Agent("circler", "network", network, recipe=(("apple", 1.0), ("time", 0.05), ("death", -50.0)))
    unpaid = replace(circler, recipe=(("apple", 1.0), ("time", -0.05)))
    found = [
        stalls.worst(
            Setup(game, agent, 700), {}, compiled.play(game, agent, [{}], seeds * 0, seeds, 700), seeds
        )
        for agent in (circler, unpaid, *lookup.AgentFinder(game).agents(["ppo"]))
    ]
    assert found[0].stretch[:2] == (500, pytest.approx(499 * 0.05)) and found[1:] == [None, None]


def test_the_share_of_wins_leaves_out_games_that_crashed():
    records = np.zeros((2, 4), FLAPPY.episode_dtype)
    records["score"], records["cause"] = [[9, 1, np.nan, np.nan], [np.nan] * 4], 1
    assert hazard.win_share(FLAPPY.with_win_score(5), records).tolist() == [0.5, 0]


def test_flappys_review_answers_every_question_on_one_offline_page(cli, open_page, monkeypatch):
    monkeypatch.setitem(influence._STEPS, "compiled", 50_000_000)
    words = ("review", "--game", "flappy", "--episodes", 24, "--max-steps", 5000, "--workers", 1, "--json")
    outcome = cli(*words, "--out", "r.html")
    found = json.loads(outcome.out)["findings"]
    assert "The review will take about" in outcome.err
    assert "Hard is next to unplayable for every player" in found["presets"]
    assert (
        float(re.search(r"gap halved, the casual player fails (\d+) times as often", found["doubling"])[1])
        > 10
    )
    assert 90 < float(re.search(r"perfect player meets a cliff at gap = ([\d.]+)", found["cliff"])[1]) < 110
    assert re.search(r"Lower gap by [\d.]+ px from Normal to get there", found["cliff"])
    assert ("'lower pipe'" in found["endings"], "gap (more raises it)" in found["parameters"]) == (True, True)
    assert "not fitted to real ones" in found["trust"]

    page = open_page("r.html", width=380)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    targets = [link.get_attribute("href") for link in page.locator("details .finding a").all()]
    assert [page.locator(f"{target} .chart svg").count() > 0 for target in targets] == [True] * 8
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    chart = page.locator("#presets .chart")
    points = chart.locator(".mark-symbol.role-mark path")
    points.nth(7).hover()
    assert "casual" in page.locator("#vg-tooltip-element").inner_text()
    chart.locator(".role-legend-label", has_text="novice").click(force=True)
    page.wait_for_function(
        "document.querySelector('#presets .role-mark.mark-symbol path').getAttribute('opacity') < 1"
    )
    assert [float(point.get_attribute("opacity")) == 1 for point in points.all()] == [False] * 9 + [True] * 3


def test_a_users_game_is_reviewed_with_no_presets_and_its_name_stays_text(toys, open_page, monkeypatch):
    monkeypatch.setitem(influence._STEPS, "general", 20_000)
    name = "</script><b>bold"
    (toys / "game.toml").write_text(f'env = "toys.py:Ledge"\ntitle = "{name}"\nscore_unit = "{name}"')
    found = balance.review(toys / "game.toml", agents=f"{toys}/bot.py:act", episodes=40, workers=1)
    said = found["findings"]
    low, high = map(
        float, re.search(r"cliff at width = [\d.]+ \(([\d.]+) to ([\d.]+)\)", said["cliff"]).groups()
    )
    assert (found["parameter"], low - 0.5 <= 60 <= high + 0.5, high - low < 3) == ("width", True, True)
    assert "Changing paint by a fifth does nothing" in said["parameters"]
    assert "cannot be told" in said["doubling"], "its games end on time, which is no failure"
    page = open_page(found["report"])
    assert (page.locator("h1").inner_text(), page.locator("b", has_text="bold").count()) == (
        f"{name}: balance review",
        0,
    )
    assert "There are no replays" in page.locator("#endings").inner_text()


@pytest.mark.long
def test_a_preset_that_only_shortens_the_game_is_no_collapse_and_one_of_two_parameters_is_not_placed(toys):
    presets = "[presets]\neasy = { tries = 30 }\nhard = { tries = 12, width = 63 }"
    (toys / "game.toml").write_text(f'env = "toys.py:Ledge"\nscripted = "bot.py:act"\n{presets}')
    found = balance.review(toys / "game.toml", agents="scripted", episodes=10, workers=1)
    assert "does not say whether that is a win" in found["cannot_tell"]["reason"]
    page = found["report"].read_text(encoding="utf-8")
    assert ("unplayable" in page, "Hard is not marked" in page) == (False, True)


@pytest.mark.long
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"set": {"finish": 10**6}},
            r"risk doubled, the perfect player fails (1\.[7-9]|2\.[0-4]) .* every ending",
        ),
        ({"episodes": 40}, "cannot be told: many games end at a score of 20,"),
        ({"set": {"blur": 0.1}}, "cannot be told: many games end after 20 steps"),
        (
            {"win_score": 20},
            r"risk doubled, the perfect player fails (1\.[7-9]|2\.[0-4]) times as often(?!.*every)",
        ),
    ],
)
def test_a_finish_line_is_not_taken_for_a_failure(toys, options, expected, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_advice(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    options = {"agents": "random", "episodes": 300, "workers": 1} | options
    found = balance.review(f"{toys}/toys.py:Race", {"risk": "0.02:0.2"}, **options)
    assert re.search(expected, found["findings"]["doubling"])


@pytest.mark.long
@pytest.mark.parametrize(
    ("agent", "scripted", "expected"),
    [
        ("act", "", None),
        ("careless", "", "wins [1-4]\\d% of games. If a skilled person does better"),
        ("careless", 'scripted = "bot.py:act"', "where the scripted player scores 10"),
    ],
)
def test_an_agent_that_beats_random_play_is_not_taken_for_a_good_one(
    toys, agent, scripted, expected, monkeypatch
):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_advice(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    (toys / "game.toml").write_text(f'env = "toys.py:Guess"\nwin_score = 10\nargs.noise = 0.001\n{scripted}')
    found = balance.review(
        toys / "game.toml", {"noise": "0:1"}, agents=f"{toys}/bot.py:{agent}", episodes=60, workers=1
    )
    about_skill = [text for text in found["warnings"] if text.startswith("With perfect reflexes")]
    assert [bool(re.search(expected, text)) for text in about_skill] == ([True] if expected else [])


@pytest.mark.long
def test_an_agent_that_seldom_loses_is_still_set_beside_the_scripted_player(toys, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_advice(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    (toys / "game.toml").write_text('env = "toys.py:Guess"\nwin_score = 1\nscripted = "bot.py:act"')
    found = balance.review(toys / "game.toml", {"noise": "0:1"}, agents="random", episodes=10, workers=1)
    assert "the agent plays far from the best" in found["findings"]["trust"]


@pytest.mark.long
def test_a_scripted_player_that_cannot_play_is_no_second_opinion(toys, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_advice(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    (toys / "game.toml").write_text('env = "toys.py:Guess"\nscripted = "bot.py:contrary"')
    found = balance.review(
        toys / "game.toml", {"noise": "0.05:50"}, agents=f"{toys}/bot.py:act", episodes=60, workers=1
    )
    assert re.search("loses its lead at noise .* is no second opinion", found["findings"]["whose"])


def test_the_recorded_command_keeps_every_flag_and_parses_back_to_the_same_request(cli, monkeypatch):
    requests = []

    def record(request):
        requests.append(request)
        raise balance.InputError("Recorded.")

    monkeypatch.setattr(review, "open_review", record)
    options = {"score": "coins", "fine_tune": True, "allow_pickle": True, "win_score": 5, "max_steps": 900}
    who = {"agents": ["a b.zip", "ppo"], "players": ["novice"], "opponent": "random", "seed": 3}
    with pytest.raises(balance.InputError, match="Recorded"):
        balance.review(
            "my game.toml", {"gap": "90:200"}, set={"gravity": "0.4"}, episodes=30, **who, **options
        )
    _, *words = shlex.split(requests[0].repeat_command(30))
    assert {"--score", "--fine-tune", "--allow-pickle"} <= set(words)
    cli(*words, "--json")
    assert requests[1] == requests[0]


@pytest.mark.long
def test_the_games_process_loads_no_library_of_statistics_for_a_replay():
    code = "import sys; from balance.studies.review import last_moments, stalls; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"scipy.stats", "pandas"} & set(loaded.split())


@pytest.mark.long
def test_a_crash_while_looking_for_stalls_is_not_a_check_that_passed(toys, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_advice(monkeypatch)
    load = lookup.bots.load
    (toys / "fragile.py").write_text(
        "import traceback\nfrom toys import Guess\n"
        "class Fragile(Guess):\n"
        "    def step(self, action):\n"
        "        callers = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(None)]\n"
        "        assert not any(file.endswith('stalls.py') for file in callers), 'worn out'\n"
        "        return super().step(action)\n"
    )
    monkeypatch.setattr(lookup.bots, "load", lambda *args: replace(load(*args), recipe=(("score", 1.0),)))
    game, agent = f"{toys}/fragile.py:Fragile", f"{toys}/bot.py:act"
    result = balance.review(game, {"noise": "0:1"}, agents=agent, episodes=10, workers=1)
    page = result["report"].read_text("utf-8")
    assert re.search("training reward.*Not checked.*were played again, with .*worn out", page)
    passed, unmade = page.count("✓ Yes"), page.count("Not checked")
    tally = f"{passed} of 5 checks on this review pass, and {unmade} could not be made."
    assert result["findings"]["trust"].startswith(tally)


@pytest.mark.long
@pytest.mark.parametrize("algorithm", ["ppo", "rppo"])
def test_fine_tuning_starts_from_the_agent_itself(algorithm):
    from balance.agents import folder
    from balance.training import job, log, models
    from balance.training.vec_env import BatchVecEnv

    (agent,) = lookup.AgentFinder(FLAPPY).agents([algorithm])
    manifest = folder.read_manifest(lookup.shipped_folder(FLAPPY, algorithm))
    new = job.fine_tuning(FLAPPY, manifest, agent, {"gap": 95.0}, Path("tuned"))
    env = BatchVecEnv(FLAPPY.batch({}, new.settings.envs), new.recipe, 10, log.Tally(new.recipe.weights))
    model = models.build(algorithm, new.settings, env, 0)
    models.load_network(model, agent.network)
    assert models.export(model, (), FLAPPY.spaces.action[0]).digest == agent.digest


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--out", "r.png"), "should end in .html"),
        (("--param", "gap", "200:300"), "both sides of its Normal"),
        (("--episodes", 3), "from 10 to"),
        (("--set", "player.jitter_ms", 3), "whole players"),
    ],
)
def test_bad_input_is_refused(refused, more, message):
    assert message in refused("review", "--game", "flappy", *more)
