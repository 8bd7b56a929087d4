"""The warning of a recipe that pays for dying."""

from pathlib import Path

import pytest

import balance
from balance import builtin, kinds
from balance.envs import recipes
from balance.isolation import child
from balance.training import early_ending, job


@pytest.mark.long
def test_training_warns_of_a_heavy_step_penalty():
    with pytest.warns(balance.BalanceWarning, match="pays the agent for ending its episode early"):
        balance.train("chips", recipe="hurried", steps=1)


@pytest.mark.long
@pytest.mark.parametrize("name", builtin.names())
def test_no_other_shipped_recipe_is_warned_of(name):
    game = kinds.load(name)
    warned = [
        recipe
        for recipe in recipes.names(game)
        if early_ending.caveats(job.plan(game, job.JobOptions(recipe=recipe)))
    ]
    assert warned == (["hurried"] if name == "chips" else [])


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "terms", "warned"),
    [
        ("flappy", "alive = -1\ndeath = -5", True),
        ("flappy", "alive = -0.01\ndeath = -5", False),
        ("gym:CartPole-v1", "reward = 1\nalive = -2", True),
        ("gym:Blackjack-v1", "reward = 1", False),
        ("gym:MountainCar-v0", "reward = 1", False),
    ],
)
def test_the_warning_serves_any_game(game, terms, warned):
    Path("mine.toml").write_text(f"[terms]\n{terms}")
    with child.closing():
        assert (
            bool(early_ending.caveats(job.plan(kinds.load(game), job.JobOptions(recipe="mine.toml"))))
            == warned
        )
