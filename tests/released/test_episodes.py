"""Episodes as the release played them. They are short, since a near tie can go either way on another CPU.

To pin a new case, run this on a release and on nothing else, without `-n`, and see that the fixture's diff
only adds:

    PIN_RELEASE=1 pytest tests/released/test_episodes.py
"""

import json
import math
import os
import shlex
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import xarray as xr

import balance
import balance.envs

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
CASUAL = Path(__file__).parents[2] / "studies" / "players" / "steady.toml"  # the limits that `casual` had
FIXTURES = Path(__file__).parents[1] / "fixtures"
PINNED, STORED = FIXTURES / "episodes.json", FIXTURES / "format-1"

# Values at which many episodes end within the steps.
GAMES = {
    "flappy": {"params": {"gap": [100]}, "max_steps": 400},
    "pong": {"params": {"paddle": [20]}, "max_steps": 500},
    "snake": {"params": {"acceleration": [1]}, "max_steps": 100},
    "chips": {"params": {"step_limit": [55]}, "max_steps": 100},
    "platformer": {"params": {"gap_scale": [1.25]}, "max_steps": 150},
    "brawl": {"params": {"p1.damage": [3], "stocks": [1]}, "max_steps": 300, "opponent": "scripted"},
}


def assert_as_released(case, now):
    """`now` maps names to lists. It may have more names than the release had."""
    pinned = json.loads(PINNED.read_text(encoding="utf-8"))
    if os.environ.get("PIN_RELEASE"):
        pinned[case] = now
        blocks = {
            name: ",\n".join(f"  {json.dumps(key)}: {json.dumps(values)}" for key, values in lists.items())
            for name, lists in sorted(pinned.items())
        }
        text = ",\n".join(f' "{name}": {{\n{block}\n }}' for name, block in blocks.items())
        PINNED.write_text(f"{{\n{text}\n}}\n", encoding="utf-8")
    for name, values in pinned[case].items():
        close = [
            pytest.approx(value, abs=1e-6, rel=1e-6) if type(value) is float else value for value in values
        ]
        assert now.get(name) == close, name


def plain(values):
    return [
        (float(f"{value:.9g}") if math.isfinite(value) else str(value)) if isinstance(value, float) else value
        for value in np.ravel(values).tolist()
    ]


def episodes(game, params, **options):
    """Each variable of a sweep, by agent and player, as a list over cells and seeds."""
    result = balance.sweep(game, params, episodes=3, seed=1, fresh=True, workers=1, **options)
    causes = np.array(result["cause"].attrs["flag_meanings"].split())
    lists = {"seed": plain(result["seed"])}
    for agent in result["agent"].values:
        for player in result["player"].values:
            label = "casual" if player == CASUAL.stem else player
            for name, variable in result.sel(agent=agent, player=player).data_vars.items():
                values = causes[variable.values] if name == "cause" else variable.values
                lists[f"{agent}, {label}: {name}"] = plain(values)
    return lists


@pytest.mark.parametrize("path", ["compiled", "general"])
@pytest.mark.parametrize("game", GAMES)
def test_a_built_in_game(game, path):
    who = {"agents": ["ppo", "scripted", "random"], "players": ["perfect", CASUAL]}
    assert_as_released(game, episodes(game, path=path, **who, **GAMES[game]))


@pytest.mark.parametrize("path", ["compiled", "general"])
def test_sampled_actions(path):
    played = episodes("snake", agents=["ppo", "rppo"], actions="sampled", path=path, **GAMES["snake"])
    assert_as_released("sampled", played)


def test_a_network_as_the_opponent():
    played = episodes("brawl", agents=["ppo", "scripted"], **GAMES["brawl"] | {"opponent": "ppo"})
    assert_as_released("brawl against ppo", played)


@pytest.mark.long
def test_a_game_seen_as_pixels():
    Path("bot.py").write_text("def act(picture):\n    return int(picture[36:, :24, 0].max() > 240)\n")
    played = episodes("flappy-pixels", {"gap": [150]}, agents="random", max_steps=100)
    # A sweep would first try the bot out on thousands of pictures.
    ending = balance.watch("flappy-pixels", agent="bot.py:act", set={"gap": 60}, seconds=0.1, out="w.gif")
    assert_as_released("pixels", played | {f"bot: {name}": plain(value) for name, value in ending.items()})


@pytest.mark.long
def test_a_gymnasium_game():
    Path("bot.py").write_text("def act(seen):\n    return int(seen[2] + 0.5 * seen[3] > 0)\n")
    who = {"agents": ["random", "bot.py:act"], "players": ["perfect", CASUAL]}
    assert_as_released("cartpole", episodes("gym:CartPole-v1", {"force_mag": [1, 10]}, max_steps=60, **who))


@pytest.mark.long
def test_a_stored_agent_of_a_users_game():
    played = episodes(STORED / "game.toml", {"force": [2, 10]}, agents=STORED / "agent-own-game")
    assert_as_released("stored agent", played)


@pytest.mark.parametrize("game", GAMES)
def test_a_registered_environment(game):
    with gymnasium.make(f"balance/{game.capitalize()}-v0", max_steps=150) as env:
        first, _ = env.reset(seed=7)
        rewards, is_over = [], False
        while not is_over:
            last, reward, terminated, truncated, info = env.step(len(rewards) ** 2 // 7 % env.action_space.n)
            rewards.append(reward)
            is_over = terminated or truncated
    ending = {"steps": len(rewards), "return": sum(rewards), "terminated": terminated, "truncated": truncated}
    seen = {"first observation": first, "last observation": last}
    lists = seen | ending | {f"info: {name}": value for name, value in info.items()}
    assert_as_released(f"{game}, environment", {name: plain(values) for name, values in lists.items()})


def test_the_recorded_command_of_a_sweep_with_every_flag(cli):
    """But for --ray-address, which needs a cluster."""
    words = """
        --out r.nc --workers 1 --fresh --allow-pickle --timeout 9 --sampler lhs --samples 2 --score dealt
        --path general --actions sampled --seed 3 --max-steps 20 --episodes 2 --opponent random
        --player casual --player perfect --agent scripted --agent ppo --set time_limit 10 --set stocks 1
        --param p1.damage 0.7:1.5 --param p2.damage 1,2 --game brawl
    """
    outcome = cli("sweep", *shlex.split(words))
    assert outcome.code == 0, outcome
    assert_as_released("command", {"command": [xr.load_dataset("r.nc").attrs["command"]]})
