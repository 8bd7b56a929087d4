import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import shortcuts
import xarray as xr

import balance
from balance import results
from balance.envs.builtin_env import BuiltinEnv
from balance.evaluation import paths

SMALL = ("--episodes", 4, "--max-steps", 300)
GAP = ("sweep", "--game", "flappy", "--param", "gap")


@pytest.mark.long
def test_the_shipped_agent_masters_normal_and_easy_and_scores_nothing_at_50(cli):
    outcome = cli(*GAP, "50,150,300", "--workers", 1, "--out", "r.nc")
    score = xr.load_dataset("r.nc")["score"].sel(agent="ppo", player="perfect")
    assert score.sizes["episode"] == 100
    assert score.sel(gap=50).max() == 0
    assert score.sel(gap=[150, 300]).mean("episode").min() >= 1640
    assert "from at least 1,660 pipes at 150 to 0 at 50, passing half way between gap 150 and" in outcome.out
    assert "shipped" in outcome.err
    assert Path("r.html").exists()


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "param", "each", "best"),
    [
        ("flappy", "gap", [1640] * 4, 1640),
        ("pong", "paddle", [7.9] * 4, 9.5),
        ("snake", "acceleration", [37.6, 50.6, 51.6, 26.9], 60),
    ],
)
def test_the_shipped_agents_reach_their_targets_on_normal(game, param, each, best, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    result = balance.sweep(game, {param: "normal"}, agents=["ppo", "a2c", "trpo", "rppo"], workers=1)
    means = result["score"].mean("episode").values.ravel()
    assert (means >= each).all(), means
    assert means.max() >= best


@pytest.mark.long
def test_snakes_profile_is_called_flat(cli):
    outcome = cli("sweep", "--game", "snake", "--param", "acceleration", "0.125:4:x2", "--workers", 1)
    assert "flat across acceleration 0.125 to 4" in outcome.out


def test_plain_xarray_reads_the_documented_schema(gap_result):
    with xr.open_dataset(gap_result) as result:
        assert result["score"].dims == ("agent", "player", "gap", "episode")
        assert set(result.data_vars) == {
            "score",
            "steps",
            "seconds",
            "capped",
            "failed",
            "cause",
            "flaps",
            "into_pipe",
            "below_gap",
            "y",
        }
        assert result["capped"].dtype == bool
        assert (result["capped"] == (result["steps"] == 1500)).all()
        assert result["seed"].dims == ("episode",)
        assert result["algorithm"].values.tolist() == ["ppo", "scripted"]
        assert result["training_seed"].dims == ("agent",)
        assert [result["gap"].attrs[key] for key in ("units", "easy", "normal", "hard")] == [
            "px",
            300,
            150,
            75,
        ]
        assert (result.attrs["format_version"], result.attrs["evaluation_path"]) == (2, "compiled")
        assert result["cause"].attrs["flag_meanings"].split()[0] == "capped"


def test_every_episode_of_a_grid_sits_under_its_own_labels():
    params = {"gap": [80, 100], "gravity": [0.3, 0.45, 0.6]}
    options = {"agents": ["random", "scripted"], "episodes": 3, "max_steps": 400, "seed": 2}
    result = balance.sweep("flappy", params, set={"pipe_speed": 5}, **options).sel(
        agent="scripted", player="perfect"
    )
    for gap, gravity, episode in np.ndindex(2, 3, 3):
        stored = result.isel(gap=gap, gravity=gravity, episode=episode)
        env = BuiltinEnv(
            "flappy", max_steps=400, pipe_speed=5, gap=stored.gap.item(), gravity=stored.gravity.item()
        )
        env.reset(seed=stored.seed.item())
        while env.is_running:
            info = env.step(env.scripted_action())[4]
        assert (info["score"], info["y"]) == (stored.score.item(), stored.y.item())


@pytest.mark.long
def test_the_stored_command_and_a_spec_give_the_same_result(cli, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    params = {"gap": [80, 100], "gravity": "0.4:0.5:0.1"}
    first = balance.sweep(
        "flappy",
        params,
        set={"pipe_speed": 5},
        agents=["ppo", "random"],
        episodes=4,
        max_steps=300,
        seed=3,
        actions="sampled",
    )
    cli(*shlex.split(first.attrs["command"])[1:], "--fresh", "--out", "again.nc")
    Path("spec.toml").write_text(
        '\ufeffGame = "Flappy"\r\nagents = ["PPO", "random"]\r\n'
        "episodes = 9\r\nmax-steps = 300\r\nseed = 3\r\n"
        'actions = "sampled"\r\n[Params]\r\nGap = [100, 80]\r\n'
        'gravity = "0.4:0.5:0.1"\r\n[set]\r\npipe_speed = 5\r\n',
        encoding="utf-8",
        newline="",
    )
    cli("sweep", "spec.toml", "--episodes", 4, "--path", "general", "--out", "spec.nc")
    xr.testing.assert_equal(first, xr.load_dataset("again.nc"))
    xr.testing.assert_equal(first, xr.load_dataset("spec.nc"))
    assert xr.load_dataset("spec.nc").attrs["evaluation_path"] == "general"


@pytest.mark.long
def test_every_example_spec_runs(cli, root):
    specs = sorted(path for path in (root / "sweeps").glob("*.toml") if not path.stem.endswith("-checks"))
    assert specs
    for spec in specs:
        assert cli("sweep", spec, "--episodes", 2, "--max-steps", 100, "--workers", 1).code == 0, spec


@pytest.mark.long
def test_different_sweeps_never_share_a_default_file(monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    paths = {
        balance.sweep("flappy", {"gap": values}, episodes=episodes, max_steps=100).encoding["source"]
        for values, episodes in (("100", 2), ("100", 3), ("120", 2))
    }
    assert len(paths) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("sweep", "--game", "flapy", "--param", "gap", "50"), "Did you mean 'flappy'?"),
        (("sweep", "--game", "flappy", "--param", "gapp", "50"), "Did you mean 'gap'?"),
        ((*GAP, "50", "--agent", "pop"), "Did you mean 'ppo'?"),
        ((*GAP, "50", "--agent", "no/such"), "no agent folder"),
        ((*GAP, "50", "--agent", "ppo", "--agent", "PPO"), "listed twice"),
        ((*GAP, "50", "--player", "perfekt"), "Did you mean 'perfect'?"),
        ((*GAP, "50", "--player", "casual,Novice"), "repeat the flag"),
        ((*GAP, "400:50:25"), "reversed. Write 50:400:25"),
        ((*GAP, ""), "no values"),
        ((*GAP, "50:400"), "not a range"),
        ((*GAP, "50:inf:25"), "not a finite number"),
        ((*GAP, "nan"), "not a finite number"),
        ((*GAP, "50:400:0"), "above zero"),
        ((*GAP, "50:400:-25"), "above zero"),
        ((*GAP, "50:400:x1"), "factor above 1"),
        ((*GAP, "-50:400:25"), "out of bounds. Use 1 to 1000 px"),
        ((*GAP, "50:400:1e-9"), "more than 10,000 values"),
        ((*GAP, "50,5:60,5:2,5"), "decimals with a point"),
        ((*GAP, "eazy"), "Did you mean 'easy'?"),
        ((*GAP, "1:1000:1", "--param", "gravity", "0.01:10:0.01"), "the limit is 100,000"),
        ((*GAP, "1:1000:1", "--episodes", 10**6), "the limit is 10,000,000"),
        ((*GAP, "50", "--episodes", 0), "episodes"),
        ((*GAP, "50", "--workers", 0), "workers"),
        ((*GAP, "50", "--seed", -1), "seed"),
        ((*GAP, "50", "--set", "gap", "60"), "both swept and set"),
        ((*GAP, "50", "--param", "Gap", "60"), "twice"),
        ((*GAP, "50", "--set", "pipe_spacing", "50"), "pipe_spacing must be at least"),
        ((*GAP, "--episodes", "5"), "takes two words"),
        ((*GAP, "50", "--out", "file/r.nc"), "Cannot write"),
        ((*GAP, "50", "--out", "r.csv"), "should end in .nc"),
        ((*GAP, "50", "--episods", "5"), "--episodes"),
        (("sweep", "--game", "flappy"), "No parameter"),
        (("sweep", "--param", "gap", "50"), "No game"),
        (("sweep", "flappy"), "--game flappy"),
        (("sweep", "absent.toml"), "Cannot read"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(refused, monkeypatch, words, message):
    Path("file").touch()
    monkeypatch.setattr(paths, "play", lambda *_: pytest.fail("work began"))
    assert message in refused(*words)
    assert not list(Path().rglob("*.nc"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('game = "flappy"\nepisode = 3\n[params]\ngap = 1', "Did you mean 'episodes'?"),
        ('game = "flappy"\n[params]\ngap = 50:400:25', "straight quotes"),
        ('game = "flappy"\n[params]\ngap = [true]', "not a number"),
        ("[params]\ngap = 1", "has no 'game'"),
        ("format_version = 9", "Upgrade balance"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=range(7),
)
def test_a_bad_spec_is_refused(refused, text, message):
    Path("bad.toml").write_text(text)
    assert message in refused("sweep", "bad.toml")


@pytest.mark.long
@pytest.mark.parametrize("failure", ["playing", "writing", "interrupt"])
def test_a_failed_run_leaves_the_earlier_result_whole(cli, monkeypatch, failure):
    cli(*GAP, "100", *SMALL, "--out", "out/r.nc")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}

    def fail(*_):
        raise KeyboardInterrupt if failure == "interrupt" else OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync" if failure == "writing" else "balance.evaluation.paths.play", fail)
    outcome = cli(*GAP, "200", *SMALL, "--out", "out/r.nc")
    assert outcome.code == (130 if failure == "interrupt" else 3)
    assert "Traceback" not in outcome.err
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    assert results.load(Path("out/r.nc"))["gap"] == 100


def test_a_profile_at_the_cap_gets_the_casual_players_beside_it_and_keeps_its_shape(cli, open_page):
    words = (
        "sweep",
        "--game",
        "flappy",
        "--param",
        "gap",
        "90,130,200",
        "--episodes",
        20,
        "--max-steps",
        3000,
    )
    found = json.loads(cli(*words, "--json", "--out", "r.nc").out)
    own = json.loads(cli(*words, "--json", "--player", "casual").out)
    assert found["casual"]["cells"] == own["cells"] and "casual" not in own
    assert xr.load_dataset("r.nc")["score"].shape == (1, 1, 3, 20) and len(found["cells"]) == 3
    printed = cli(*words, "--out", "again.nc").out
    assert xr.load_dataset("again.nc").attrs["reused_episodes"] == 60
    assert "casual player" in printed.splitlines()[0] and own["findings"][0]["text"] in printed
    assert "casual" not in cli(*words, "--player", "perfect").out

    page = open_page(balance.report(xr.load_dataset("r.nc").sel(gap=[130, 200]), out="part.html"))
    assert page.locator(".role-legend-label").all_text_contents() == ["ppo", "ppo (casual)"]


@pytest.mark.long
def test_a_casual_profile_in_which_the_game_failed_is_left_out_with_a_warning(cli, toys):
    (toys / "strict.py").write_text(
        "from closed_forms import Rope\n"
        "class Strict(Rope):\n"
        "    step_seconds = 0.05\n"
        "    def step(self, action):\n"
        "        assert self.wind != 0.002 or action == (self.sign > 0)\n"
        "        return super().step(action)\n"
    )
    words = (
        "--param",
        "wind",
        "0.001,0.002",
        "--episodes",
        4,
        "--max-steps",
        40,
        "--agent",
        f"{toys}/bot.py:act",
    )
    outcome = cli("sweep", "--game", f"{toys}/strict.py:Strict", *words, "--json")
    assert "casual" not in json.loads(outcome.out) and "Add --player casual to see why" in outcome.err
