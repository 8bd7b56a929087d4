"""Each way in which a sweep of someone else's game goes wrong in silence, and each way in which it fails."""

import json
from pathlib import Path

import numpy as np
import pytest

import balance
from balance.analysis import summary
from balance.reports import findings

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@pytest.mark.long
def test_a_value_that_is_accepted_and_ignored(toy):
    result, warnings = toy(
        "Guess", {"unused": "1:3:1", "noise": [0, 1]}, set={"config.extra.fine": 0, "mode": "odd"}
    )
    assert [warning.split(":")[0] for warning in warnings] == [
        "Setting mode = odd has no effect",
        "unused has no effect",
    ]
    assert "unused has no effect" in Path(result.encoding["source"]).with_suffix(".html").read_text("utf-8")


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "param", "values", "messages"),
    [
        ("gym:CartPole-v1", "masscart", "1,5", ["masscart has no effect", "set as an attribute"]),
        ("gym:LunarLander-v3", "wind_power", "0,20", ["wind_power has no effect"]),
        (
            *("gym:minigrid:MiniGrid-Dynamic-Obstacles-8x8-v0", "n_obstacles", "2,4,6,8,20"),
            [
                "n_obstacles = 4, 6, 8, 20 gave identical",
                "did not keep n_obstacles = 6, 8, 20: after reset it reads 4",
            ],
        ),
    ],
)
def test_known_cases_in_real_games(game, param, values, messages):
    pytest.importorskip({"wind_power": "Box2D", "n_obstacles": "minigrid"}.get(param, "gymnasium"))
    warnings = json.loads(balance.sweep(game, {param: values}, agents="random", episodes=3).attrs["warnings"])
    assert [message in warning for message, warning in zip(messages, warnings, strict=True)] == [True] * len(
        messages
    )


@pytest.mark.long
def test_an_effect_that_comes_after_the_trials_clears_the_warning(toy):
    result, warnings = toy("Late", {"boss": [0, 5]}, episodes=2)
    assert (result["score"].diff("boss") == 5).all()
    assert warnings == []


@pytest.mark.long
def test_a_clamped_value(toy):
    (warning,) = toy("Clamping", {"blur": "0:4:1"})[1]
    assert warning.startswith("blur = 2, 3, 4 gave identical trial episodes")


@pytest.mark.long
def test_a_value_that_reset_overwrites(toy):
    assert any(
        "did not keep rounds = 3, 20: after reset it reads 10" in w
        for w in toy("Overwriting", {"rounds": [3, 20]})[1]
    )


@pytest.mark.long
def test_what_an_episode_leaves_in_its_class_or_module_does_not_reach_the_next(toy):
    result, warnings = toy("Leaking", {"noise": [0, 1]})
    np.testing.assert_array_equal(result["score"], toy("Guess", {"noise": [0, 1]})[0]["score"])
    assert warnings == []


@pytest.mark.long
def test_a_game_that_ignores_its_seed(toy):
    (warning,) = toy("Unseeded", {"noise": [0, 1]})[1]
    assert "plays differently each time under the same seed" in warning


@pytest.mark.long
def test_a_game_that_draws_from_the_global_generator_still_repeats(toy):
    first, (warning,) = toy("GloballySeeded", {"noise": [1, 2]})
    assert "global generator" in warning
    np.testing.assert_array_equal(
        first["score"][1], toy("GloballySeeded", {"noise": 2}, fresh=True)[0]["score"][0]
    )


@pytest.mark.long
def test_one_episode_for_every_seed_gets_no_interval(toy):
    result, (warning,) = toy("OneLevel", {"noise": [0, 3]})
    assert "Every seed gives the same episode" in warning
    assert summary.summarise(result.expand_dims(["agent", "player"]))["low"].isnull().all()


@pytest.mark.long
@pytest.mark.parametrize("honest", [True, False])
def test_a_value_that_changes_the_observations_size_is_refused_before_training(toy, honest):
    with pytest.raises(balance.InputError, match="At size = 2 the game"):
        toy("Growing", {"size": [1, 2, 3]}, set={"honest": honest}, agents="ppo")
    assert not Path("runs/agents").exists()


@pytest.mark.long
def test_a_size_that_is_set_for_the_whole_sweep_is_fine(toy):
    assert toy("Growing", {"noise": [0]}, set={"size": 3})[0]["score"].min() == 10


@pytest.mark.long
def test_a_game_that_never_ends_is_capped_and_its_own_score_is_pointed_out(toy):
    result, (warning,) = toy("Endless", {"noise": 0}, episodes=1)
    assert (result["steps"].item(), result["capped"].item(), result["score"].attrs["only_rises"]) == (
        10_000,
        True,
        1,
    )
    assert "add --score info.score" in warning


@pytest.mark.long
def test_easier_yet_the_agent_does_worse(toy):
    result, (warning,) = toy("Forgiving", {"kindness": [0, 1]}, episodes=20)
    assert "That fall is the agent's limit, not difficulty" in warning
    (finding,) = findings.describe(result.expand_dims(["agent", "player"]))
    assert "agent's limit" in finding.text


@pytest.mark.long
def test_an_agent_no_better_than_random_is_said_first(cli, toys):
    outcome = cli(
        "sweep",
        "--game",
        f"{toys}/toys.py:Guess",
        "--param",
        "unused",
        "1,2",
        "--agent",
        f"{toys}/bot.py:contrary",
        "--out",
        "r.nc",
    )
    assert outcome.err.partition("Warning: ")[2].startswith("The profile of bot.contrary means little")
    page = Path("r.html").read_text("utf-8")
    assert page.index("means little") < page.index("has no effect") < page.index('<p class="finding"')


def test_a_failure_costs_only_its_own_episode(cli, toys, open_page):
    faults = ["none", "raises", "nan", "blind", "sleeps", "dies"]
    words = (
        "--param",
        "fault",
        ",".join(faults),
        "--agent",
        f"{toys}/bot.py:act",
        "--episodes",
        4,
        "--timeout",
        1.5,
    )
    outcome = cli(
        "sweep", "--game", f"{toys}/toys.py:Fragile", *words, "--workers", 1, "--out", "r.nc", "--json"
    )
    assert outcome.code == 0
    assert "5 of 24 episodes failed" in json.loads(outcome.out)["findings"][0]["text"]

    result = balance.results.load(Path("r.nc")).squeeze()
    assert result["failed"].values.tolist() == [[False, fault != "none", False, False] for fault in faults]
    assert (result["score"].isel(episode=[0, 2, 3]) == result["score"].isel(episode=[0, 2, 3], fault=0)).all()
    failed, names = (
        result.isel(episode=1, fault=slice(1, None)),
        result["cause"].attrs["flag_meanings"].split(),
    )
    assert [names[cause] for cause in failed["cause"].values] == [
        "error",
        "not_finite",
        "not_finite",
        "hung",
        "error",
    ]
    assert failed["error"].values[0].startswith("ZeroDivisionError: no luck (toys.py, line")
    page = open_page("r.html")
    assert "At fault = raises, seed 1: ZeroDivisionError" in page.inner_text(".finding")
    assert page.locator(".chart svg text", has_text="×").count() == 5


@pytest.mark.long
def test_a_value_that_always_hangs_is_given_up_on(toy, monkeypatch):
    monkeypatch.setattr("balance.evaluation.scheduler._MOST_HANGS", 2)
    monkeypatch.setattr("balance.evaluation.paths._TRIAL_LOSSES", 1)  # each hang in a trial costs seconds too
    result, _ = toy("Fragile", {"fault": "none,spins"}, episodes=4, timeout=1, workers=2)
    names = result["cause"].attrs["flag_meanings"].split()
    causes = [names[cause] for cause in result["cause"].sel(fault="spins").values]
    assert causes == ["hung"] * 2 + ["skipped"] * 2
    assert not result["failed"].sel(fault="none").any()


@pytest.mark.long
def test_code_that_loads_once_is_never_left_half_loaded(toy):
    assert (toy("LoadingOnce", {"noise": 0})[0]["score"] == 10 * (1 + 5)).all()


@pytest.mark.long
def test_a_constant_changes_with_its_imported_copies_and_not_with_its_namesakes(toy, toys):
    (toys / "other.py").write_text("REACH = 3\n")
    (toys / "game.py").write_text(
        "import other, toys\nfrom toys import REACH as FAR\n"
        "class Game(toys.Guess):\n"
        "    def step(self, action):\n"
        "        seen, _, *rest = super().step(action)\n"
        "        return seen, 100 * toys.REACH + 10 * FAR + other.REACH, *rest\n"
    )
    (toys / "game.toml").write_text('env = "game.py:Game"\n[params.reach]\nconstant = "rules.REACH"')
    result, _ = toy(toys / "game.toml", {"reach": [1, 7]}, agents="random")
    assert (result["score"].mean("episode") / 10).values.tolist() == [113, 773]


@pytest.mark.long
def test_what_a_constructor_works_out_from_a_key_follows_it(toy):
    params = {"settings.level": [1, 4], "tuning.fee": [3], "mood": "calm,WILD"}
    result, _ = toy("Configured", params, agents="random")
    assert (result["score"].mean("episode") / 10).values.ravel().tolist() == [1322, 7322, 1328, 7328]
    with pytest.raises(balance.InputError, match="Did you mean 'WILD'"):
        toy("Configured", {"mood": "wilt"})


@pytest.mark.long
def test_in_a_game_of_luck_a_good_bot_is_not_condemned_and_a_rare_switch_is_cleared(toy):
    (warning,) = toy("Dice", {"jackpot": "true,false"}, episodes=80)[1]
    assert "beats 'always action 1' on average" in warning


@pytest.mark.long
def test_a_file_within_a_package_may_import_relatively(toy, toys):
    (toys / "pack").mkdir()
    (toys / "pack" / "__init__.py").write_text(
        f"import sys\nsys.path.append({str(toys.resolve())!r})\n", "utf-8"
    )
    (toys / "pack" / "base.py").write_text("from toys import Leaking\n")
    (toys / "pack" / "env.py").write_text("from .base import Leaking\nclass Game(Leaking): pass\n")
    assert (toy(f"{toys}/pack/env.py:Game", {"noise": 0})[0]["score"] == 10).all()


ADAPTED = """import balance, pygame, rules
from time import perf_counter
{top}
class Game(balance.Adapter):
    keys = ([], [pygame.K_a])
    def start(self):
        self.hero, self.frames = {{"x": 1, "y": 2}}, 0
    def frame(self):
        self.frames += 1
        {frame}
    def observe(self):
        return {seen}
    def score(self):
        return self.frames
    def is_over(self):
        return self.frames == 5
"""


@pytest.fixture
def adapted(toy, toys):
    def run(top="", frame="", seen="[self.frames]", spec="", constant="rules.REACH"):
        (toys / "glue.py").write_text(ADAPTED.format(top=top, frame=frame, seen=seen))
        (toys / "glue.toml").write_text(f'env = "glue.py:Game"\n{spec}\nparams.reach.constant = "{constant}"')
        return toy(toys / "glue.toml", {"reach": 3}, agents="random", episodes=2)

    return run


@pytest.mark.long
@pytest.mark.parametrize(
    ("code", "named"),
    [
        ({"frame": "perf_counter()"}, ["time.perf_counter (glue.py, line 10)"]),
        ({"frame": "pygame.time.Clock().tick()"}, []),
        ({"top": "pygame.init(); pygame.time.set_timer(pygame.USEREVENT, 99)"}, []),
        ({"frame": "pygame.time.set_timer(pygame.USEREVENT, pygame.time.get_ticks())"}, []),
    ],
)
def test_a_game_that_goes_by_the_real_clock(adapted, code, named):
    about_clocks = [warning for warning in adapted(**code)[1] if "real clock" in warning]
    assert all(name in warning for name, warning in zip(named, about_clocks, strict=True))


@pytest.mark.long
def test_an_adapter_that_gives_another_frame_rate_or_no_mouse_is_told(adapted):
    _, warnings = adapted(frame="pygame.time.Clock().tick(30); pygame.mouse.get_pos()")
    assert any("Set frame_rate = 30" in warning for warning in warnings)
    assert any("reads the mouse" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"seen": "[1, [2, 3]]"}, r"observe\(\) must return a flat list .* Fix the game"),
        ({"spec": 'place = { x = "x", y = "hero.y" }'}, r"spec's \[place\] 'x'.* hero.x"),
        ({"constant": "REACH"}, "Write rules.REACH"),
    ],
)
def test_a_slip_in_the_glue_is_named(adapted, code, message):
    with pytest.raises(balance.InputError, match=message):
        adapted(**code)


@pytest.mark.long
def test_a_thing_that_leaves_the_game_keeps_its_last_place(adapted):
    spec = 'place = { x = "hero.x", y = "hero.y" }'
    result, _ = adapted(frame="self.hero = {'x': 7, 'y': 8} if self.frames < 3 else None", spec=spec)
    assert (result["x"] == 7).all() and not result["failed"].any()


@pytest.mark.long
def test_an_observation_of_the_wrong_size_is_not_blamed_on_the_learning_rate(toys):
    (toys / "wide.py").write_text(
        "import toys\nclass Game(toys.Guess):\n    def deal(self):\n        return super().deal().repeat(2)"
    )
    with pytest.raises(balance.RunError, match="an observation has 2 numbers in place of 1"):
        balance.train(f"{toys}/wide.py:Game", steps=1)
