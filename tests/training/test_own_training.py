"""Training on a user's game with no set-up, whatever it observes and however it is played."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shortcuts

import balance
from balance.agents import folder


@pytest.mark.long
@pytest.mark.parametrize(
    ("algo", "sees", "does", "steps"),
    [
        pytest.param("ppo", "box", "box", 8200, marks=pytest.mark.slow),
        ("ppo", "dict", "multi", 6200),
        pytest.param("a2c", "discrete", "binary", 5000, marks=pytest.mark.slow),
        ("dqn", "discrete", "offset", 4000),
        pytest.param("ppo", "image", "discrete", 1600, marks=pytest.mark.slow),
        ("rppo", "mixed", "discrete", 2100),
    ],
)
def test_it_learns_any_kind_of_observation_and_action(toy, toys, algo, sees, does, steps, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    shape = {"sees": sees, "does": does}
    (toys / "game.toml").write_text(
        'env = "toys.py:Shaped"\n[args]\n' + "".join(f'{k} = "{v}"\n' for k, v in shape.items())
    )
    (agent,) = balance.train(toys / "game.toml", algo=algo, steps=steps)
    result, warnings = toy(
        toys / "game.toml", {"rounds": 10}, agents=algo, episodes=30, actions="deterministic"
    )
    assert result["score"].mean() > 9
    assert len(warnings) == 1, "only that rounds is an attribute"
    assert folder.read_manifest(agent).validation_score > 9


@pytest.mark.long
def test_a_sweep_trains_an_agent_if_there_is_none_and_notices_when_the_game_changes(toy, toys, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    from balance.training import job

    Path("short.toml").write_text("steps = 1024\nchecks = 2\nsb3 = { n_steps = 16, batch_size = 64 }")
    plan = job.plan
    monkeypatch.setattr(job, "plan", lambda game, asked: plan(game, replace(asked, settings="short.toml")))
    result, warnings = toy("Global", {"noise": [0, 2]}, agents="auto")
    assert "trained just now" in result["agent_origin"].item()
    assert result["agent"].item() == "ppo", "with steps to count there is no race"
    (weak,) = warnings
    assert "not surely five times as good" in weak, "random play gets half of a perfect score here"
    assert result["score"].sel(noise=0).mean() > 9, (
        "copies of a game that lives in its module would have mixed"
    )

    source = toys / "toys.py"
    source.write_text(source.read_text() + "\n# a remark\n")
    assert toy("Global", {"noise": [0, 2]}, agents="ppo")[1] == [weak]
    source.write_text(source.read_text().replace("rounds = 10\n", "rounds = 8\n", 1))
    result, warnings = toy("Global", {"noise": [0, 2]}, agents="ppo")
    assert "kept its skill on the edited game" in result["agent_origin"].item() and warnings == [weak]


@pytest.mark.slow
def test_a_users_term_sees_the_game_and_travels_to_ray_workers(toys):
    Path("terms.py").write_text("def size(game, params, info):\n    return game.rounds + params.unused\n")
    Path("mine.toml").write_text("[terms]\nsize = 2\nalive = 0.5\n")
    agents = balance.train(
        f"{toys}/toys.py:Guess", seed=[0, 1], steps=1, recipe="mine.toml", terms="terms.py", workers=2
    )
    for agent in agents:
        np.testing.assert_allclose(
            pd.read_csv(agent / "log.csv")[["term_size", "term_alive", "reward"]], [[22, 0.5, 22.5]]
        )


@pytest.mark.long
def test_dqn_refuses_continuous_actions(refused):
    assert "dqn needs one discrete action" in refused("train", "--game", "gym:Pendulum-v1", "--algo", "dqn")
