"""Small games on which a verdict was once given without the evidence for it."""

import json
import re
import shlex
from pathlib import Path

import pytest
import shortcuts

import balance

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]


def sweep(game, params, agents="bot.py:act", **options):
    return balance.sweep(game, params, agents=agents, workers=1, **options)


def means(result):
    return result["score"].mean("episode").values.ravel().tolist()


@pytest.fixture
def enter(case, monkeypatch):
    return lambda name: monkeypatch.chdir(case(name))


def test_a_faster_runner_is_harder_though_it_scores_more(enter, need_program, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    need_program("node")
    enter("faster-is-easier")
    old, new = (sweep("game.toml", {"calm": [60]}, "idle", set={"speed": speed}) for speed in (18, 36))
    assert means(old)[0] < means(new)[0]
    found = balance.diff(old, new)
    (text,), (cell,) = found["findings"], found["cells"]
    assert "harder in 1 of 1" in text and "judged by failures" in text and "from 91 to 76 steps" in text
    assert cell["effect_size"] != cell["effect_size"]  # NaN, since no score varies


def test_a_results_doubts_follow_it_into_diff_and_report(enter, cli):
    enter("diff-drops-warning")
    old, new = (sweep("game.py:Waves", {"risk": [0.1]}, seed=seed, out=f"{seed}.nc") for seed in (0, 1))
    (warning,) = json.loads(new.attrs["warnings"])
    found = json.loads(cli("diff", "0.nc", "1.nc", "--json", "--out", "diff.html").out)
    assert found["cannot_tell"]["reason"] == warning and warning in found["warnings"]
    assert found["findings"][0].startswith("bot.act: cannot tell.")
    assert shlex.split(found["cannot_tell"]["command"])[-2:] == ["--agent", "auto"]
    for page in ("diff.html", balance.report("1.nc", out="again.html")):
        assert "does not clearly beat" in Path(page).read_text(encoding="utf-8")

    del old.attrs["doubts"], new.attrs["doubts"]  # as an earlier release stored them, with warnings alone
    assert "does not clearly beat" in balance.diff(old, new)["cannot_tell"]["reason"]


def test_renaming_a_variable_changes_nothing(enter, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    enter("renamed-variable")
    (agent,) = balance.train("game.py", minutes=0.2, workers=1)
    old = sweep("game.py", {"FALL_SPEED": [6, 12]}, "ppo", episodes=12, players="perfect")
    Path("game.py").write_text(Path("game.py").read_text().replace("coin", "money"))
    for name in ("ppo", agent):
        new = sweep("game.py", {"FALL_SPEED": [6, 12]}, name, episodes=12, players="perfect")
        (text,) = balance.diff(old, new)["findings"]
        assert re.fullmatch(r"ppo( \([A-Z-]+\))?: no change: every episode played out the same\.", text)
    assert list(Path("runs/agents").iterdir()) == [agent]


def test_a_bot_that_a_rename_has_misled_gets_no_verdict(enter, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    enter("review-config")
    old = sweep("game.py", {"config.fall_speed": [8]}, episodes=12)
    Path("game.py").write_text(Path("game.py").read_text().replace("coin", "money"))
    found = balance.diff(old, sweep("game.py", {"config.fall_speed": [8]}, episodes=12))
    assert found["cannot_tell"] and any("in another order" in warning for warning in found["warnings"])


def test_chance_that_comes_late_is_seen(enter, need_program, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    need_program("node")
    enter("late-dice")
    assert "other seeds give others" in " ".join(balance.games("game.toml")[0]["checks"])
    result = sweep("game.toml", {"calm": [2500]}, "idle", episodes=4, max_steps=4000)
    assert result.attrs["one_episode"] == 0 and "Every seed" not in result.attrs["warnings"]


def test_the_checks_before_a_sweep_are_announced(enter, cli):
    enter("hidden-episodes")
    words = "--game game.py:Waves --param risk 0,0.1 --episodes 6 --agent bot.py:act"
    assert "Trial episodes come first" in cli("sweep", *words.split()).err


def test_a_calm_opening_does_not_blind_a_limited_player(enter, need_program, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    need_program("node")
    enter("calm-opening")
    result = sweep("game/game.toml", {"calm": [0, 60, 400], "player.reaction_ms": [230]}, episodes=10)
    assert means(result) == pytest.approx([108] * 3)


def test_a_review_of_a_number_in_a_settings_file(enter, monkeypatch):
    shortcuts.skip_checks(monkeypatch)
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    enter("review-config")
    options = {"agents": "bot.py:act", "players": "perfect", "targets": "score=4", "episodes": 20}
    found = balance.review("game.py", params={"config.fall_speed": "6:20"}, workers=1, **options)
    (normal,) = found["recommendations"]
    assert normal["low"] <= 4 <= normal["high"]
    value = normal["values"]["config.fall_speed"]
    assert f'config.json, line 1: {{"fall_speed": {value}}}' in " ".join(found["_table"]["lines"])


RUNNER = """
import gymnasium, numpy as np

class Runner(gymnasium.Env):
    action_space, observation_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Box(0, 1, (2,))

    def __init__(self, speed=4.0, calm=0):
        self.speed, self.calm = speed, calm

    def look(self):
        self.rock = int(self.np_random.integers(2))
        return np.float32([self.rock, self.np_random.random()])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def step(self, action):
        self.steps += 1
        lost = self.steps > self.calm and (action != self.rock or self.np_random.random() < self.speed / 80)
        return self.look(), self.speed**2, bool(lost), False, {}
"""


def review_runner(bot, source=RUNNER, **options):
    Path("runner.py").write_text(source)
    Path("bot.py").write_text(f"def act(seen): return {bot}")
    options = {"agents": "bot.py:act", "episodes": 40, "workers": 1} | options
    return balance.review("runner.py:Runner", params={"speed": "1:16"}, **options)


def test_where_speed_pays_points_easy_is_still_the_slower(monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    found = review_runner("int(seen[0])")
    easy, normal, hard = found["recommendations"]
    assert easy["values"]["speed"] < normal["values"]["speed"] == 4 < hard["values"]["speed"]
    assert found["judged_by"] == "steps" and normal["low"] < 20 < normal["high"]
    assert "goes by failures" in found["verdict"] and found["cannot_tell"] is None


@pytest.mark.parametrize(
    ("bot", "edit", "options", "reason"),
    [
        ("int(seen[0]) ^ int(seen[1] > 0.9)", ("calm=0", "calm=60"), {}, "hardly later than"),
        ("int(seen[0])", ("", ""), {"targets": ["Easy:score=900", "Hard:score=200"]}, "would not set"),
        (
            "int(seen[0])",
            ("self.steps += 1", "self.steps, self.speed = self.steps + 1, 4.0"),
            {},
            "did not keep",
        ),
        (
            "int(seen[0])",
            ("self.steps += 1", "self.steps += 1; assert self.steps < 20"),
            {},
            "crashed or hung",
        ),
        ("int(seen[0])", ("speed / 80", "speed * 0"), {"max_steps": 50}, "reached the step cap"),
    ],
)
def test_a_review_without_the_evidence_recommends_nothing(bot, edit, options, reason, monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    found = review_runner(bot, RUNNER.replace(*edit), episodes=16, **options)
    assert (found["recommendations"], found["verdict"][:12]) == ([], "Cannot tell.")
    assert reason in found["cannot_tell"]["reason"] and found["verdict"].endswith(
        found["cannot_tell"]["command"]
    )


def test_a_preset_must_differ_from_its_neighbour(monkeypatch):
    shortcuts.limit_sensitivity(monkeypatch)
    shortcuts.skip_review_page(monkeypatch)
    found = review_runner("int(seen[0])", targets=["Normal:steps=20", "Hard:steps=19"])
    assert [each["preset"] for each in found["recommendations"]] == ["Normal"]
    assert "would not clearly differ" in found["verdict"]
