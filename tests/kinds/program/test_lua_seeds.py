"""In LÖVE, a game's fixed seeds give the engine's own numbers, and all else follows the episode's seed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import balance
from balance.kinds.program.init import LANGUAGES

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
LIBRARY = LANGUAGES / "lua/balance.lua"
CONF = """function love.conf(settings)
  for _, name in ipairs { "window", "graphics", "audio", "joystick" } do settings.modules[name] = false end
end
"""
# Each step shows one draw. Run plainly, it prints those of one episode.
MAIN = """local lm, rng, drawn = love.math, nil, 0
{load}
local function reset()
  drawn = 0
  {reset}
end
local function step() drawn = {draw} end
if not os.getenv("BALANCE") then
  reset()
  for _ = 1, {steps} do step() print(string.format("%.17g", drawn)) end
  os.exit(0)
end
require("balance").serve {{
  describe = {{ actions = 1, observation = 1, step_seconds = 0.25 }},
  reset = reset,
  step = step,
  state = function() return {{ observation = {{ 0 }}, score = drawn }} end,
  save = function() return {{ kept = {save} }} end,
  restore = function(saved)
    {restore}
  end,
}}
"""
STEPS = 6
STEP, SAVE = {"op": "step", "action": 0}, {"op": "save"}
ALL = "math.random() + lm.random() + lm.randomNormal()"
OWN = "rng:random(1e6) + rng:randomNormal(2, 1)"
KEEPS_OWN = {
    "save": "rng:getState()",
    "restore": "rng = lm.newRandomGenerator(); rng:setState(saved.kept)",
    "draw": "rng:random()",
}
KEEPS_DEFAULT = {"save": "lm.getRandomState()", "restore": "lm.setRandomState(saved.kept)"}
FIXED = {
    "math": {"reset": "math.randomseed(42)", "draw": "math.random() + math.random(9) + math.random(-5, 5)"},
    "love": {"reset": "lm.setRandomSeed(42)", "draw": "lm.random() + lm.random(9) + lm.random(-5, 5)"},
    "two halves": {"reset": "lm.setRandomSeed(7, 9)", "draw": "lm.randomNormal(3, 1) + lm.getRandomSeed()"},
    "large": {"reset": "math.randomseed(1234567890); lm.setRandomSeed(2 ^ 40 + 1)", "draw": ALL},
    "own": {"reset": "rng = lm.newRandomGenerator(3, 4)", "draw": OWN},
    "own with no seed": {"reset": "rng = lm.newRandomGenerator()", "draw": OWN},
    "own at load": {"load": "rng = lm.newRandomGenerator(5); rng:randomNormal()", "draw": OWN},
    "own in save": {"reset": "rng = lm.newRandomGenerator(5)", **KEEPS_OWN},
    "default in save": {"reset": "lm.setRandomSeed(5)", "draw": "lm.randomNormal()", **KEEPS_DEFAULT},
    "released": {
        "reset": "rng = lm.newRandomGenerator(); rng:release(); lm.setRandomSeed(5)",
        "draw": "lm.random()",
    },
    "at load": {"load": f"math.randomseed(1); lm.setRandomSeed(2); local _ = {ALL}", "draw": ALL},
    "unseeded at load": {"load": "local first = math.random()", "draw": "first"},
    "locals": {
        "load": "local random, seed, other = math.random, math.randomseed, lm.random",
        "reset": "seed(3); lm.setRandomSeed(3)",
        "draw": "random() + other()",
    },
    "state": {"reset": "lm.setRandomState('0x0123456789abcdef')", "draw": "lm.random()"},
    "after a clock's": {
        "load": "math.randomseed(os.time()); rng = lm.newRandomGenerator(6 * 7)",
        "reset": "local began = lm.random() + love.timer.getTime(); math.randomseed(3 * 7919)",
        "draw": "math.random() + rng:random()",
    },
    "after a draw at load": {"load": "lm.random(); lm.setRandomSeed(6 * 7)", "draw": "lm.random()"},
    "after a reading at load": {"load": "os.clock(); math.randomseed(42)", "draw": "math.random()"},
}
CLOCKS = [
    "os.time()",
    "os.clock()",
    "love.timer.getTime() * 1000",
    "os.time() + os.clock() * 1000",
    "require('socket').gettime() * 10000",
]
SCRAMBLED = ["os.time() % 1000", "tonumber(tostring(os.time()):reverse():sub(1, 6))", "os.date('%H%M%S')"]
SEEDERS = {
    "math.randomseed({})": "math.random()",
    "lm.setRandomSeed({})": "lm.random()",
    "rng = lm.newRandomGenerator({})": OWN,
}
FREE = {
    "normal": {"draw": "lm.randomNormal()"},
    "locals": {"load": "local random, other = math.random, lm.random", "draw": "random() + other()"},
    "two halves": {"reset": "lm.setRandomSeed(7, os.time())", "draw": "lm.random()"},
    "read at load": {"load": "local at = os.time()", "reset": "math.randomseed(at)", "draw": "math.random()"},
    "drawn at load": {"load": "rng = lm.newRandomGenerator(lm.random(1e9))", "draw": OWN},
    "own in save": {"reset": "rng = lm.newRandomGenerator(os.time())", **KEEPS_OWN},
    "one is collected": {
        "reset": "rng = lm.newRandomGenerator(os.time())",
        **KEEPS_OWN,
        "draw": "lm.newRandomGenerator() and collectgarbage() and rng:random()",
    },
    "default in save": {"draw": ALL, **KEEPS_DEFAULT},
    "the other is fixed": {"reset": "math.randomseed(1)", "draw": "lm.random()"},
    "fixed, then a clock's": {
        "reset": "math.randomseed(1); math.randomseed(os.time())",
        "draw": "math.random()",
    },
    **{
        f"{name} put back at {when}": {
            when: f"local a, b = lm.getRandom{name}(); lm.setRandomSeed(1); lm.setRandom{name}(a, b)",
            "draw": "lm.random()",
        }
        for name in ("State", "Seed")
        for when in ("load", "reset")
    },
    **{
        f"{seeder.format(clock)} at {when}": {when: seeder.format(clock), "draw": draw}
        for when, clocks in (("load", CLOCKS[:3] + SCRAMBLED), ("reset", CLOCKS))
        for clock, (seeder, draw) in zip(clocks, [*SEEDERS.items()] * 2, strict=False)
    },
}


@pytest.fixture
def love(need_program):
    return need_program("love")


class Game:
    def __init__(self, love, **parts):
        self.command = [love, "."]
        empty = {"load": "", "reset": "", "save": "0", "restore": "", "steps": STEPS}
        Path("main.lua").write_text(MAIN.format(**empty | parts))
        Path("conf.lua").write_text('require("balance").headless()')
        shutil.copy(LIBRARY, ".")

    def lines(self, text="", **variables):
        options = {"stdout": subprocess.PIPE, "text": True, "check": True, "timeout": 30}
        return subprocess.run(
            self.command, input=text, env=os.environ | variables, **options
        ).stdout.splitlines()

    def plain(self, conf=CONF):
        Path("conf.lua").write_text(conf)
        return [float(line) for line in self.lines()]

    def ask(self, *batches):
        """The replies to each list of requests, from one new process."""
        requests = ({"id": 1, "op": "batch", "requests": batch} for batch in batches)
        text = "".join(json.dumps(request, separators=(",", ":")) + "\n" for request in requests)
        replies = [json.loads(line) for line in self.lines(text, BALANCE="1")]
        assert [reply.get("error") for reply in replies] == [None] * len(batches)
        return [reply["replies"] for reply in replies]

    def draws(self, *starts, steps=STEPS):
        """What is drawn after each of these requests."""
        batches = self.ask(*([start, *[STEP] * steps] for start in starts))
        return [tuple(reply["score"] for reply in replies[1:]) for replies in batches]

    def futures(self, *seeds):
        """The rest of an episode that is saved after a step; then of its copies, in another process."""
        ((_, _, saved, *rest),) = self.ask([reset(1), STEP, SAVE, *[STEP] * STEPS])
        restores = ({"op": "restore", **saved} | ({"seed": seed} if seed else {}) for seed in seeds)
        return [tuple(reply["score"] for reply in rest), *self.draws(reset(9), *restores)[1:]]


def reset(seed):
    return {"op": "reset", "seed": seed, "values": {}}


@pytest.mark.parametrize("name", FIXED)
def test_a_fixed_seed_gives_the_engines_numbers_in_every_episode_and_every_copy(love, name):
    game = Game(love, **FIXED[name])
    episodes, futures, plain = game.draws(reset(0), reset(1)), game.futures(None, 5), tuple(game.plain())
    assert episodes == [plain] * 2
    assert [future[:-1] for future in futures] == [plain[1:]] * 3


@pytest.mark.parametrize("name", FREE)
def test_any_other_draw_follows_the_seed_of_the_episode_or_of_the_copy(love, name):
    game = Game(love, **FREE[name])
    episodes = game.draws(*map(reset, range(40)))
    assert len({number for episode in episodes for number in episode}) == 40 * STEPS
    assert game.draws(reset(7), reset(3)) == [episodes[7], episodes[3]]
    usual, same, new, other, again = game.futures(None, 5, 6, 5)
    assert (same, again) == (usual, new)
    assert len({*usual, *new, *other}) == 3 * STEPS


@pytest.mark.parametrize("clock", SCRAMBLED)
def test_a_seed_that_hides_its_clock_still_differs_by_episode_and_repeats(love, clock):
    game = Game(love, reset=f"math.randomseed({clock})", draw="math.random()")
    episodes = game.draws(*map(reset, range(10)))
    assert len(set(episodes)) == 10 and game.draws(reset(7)) == [episodes[7]]


def test_a_seed_from_another_module_is_fixed_though_a_clock_was_read(love):
    Path("settings.lua").write_text("return { seed = 0xBEEF }")
    game = Game(love, load="os.clock(); math.randomseed(require('settings').seed)", draw="math.random()")
    assert game.draws(reset(0)) == [tuple(game.plain())]


def test_a_fixed_seed_does_not_last_into_the_next_episode(love):
    fix = "if not done then done = true; math.randomseed(1); lm.setRandomSeed(1); lm.randomNormal() end"
    _, second = Game(love, reset=fix, draw=ALL).draws(reset(0), reset(1))
    assert [second] == Game(love, draw=ALL).draws(reset(1))


def test_a_game_that_never_seeds_draws_from_the_librarys_generator(love):
    usual = Game(love, draw="require('balance').random() - require('balance').random()")
    expected = usual.draws(reset(3)), usual.futures(5)
    game = Game(love, draw="math.random() - lm.random()", **KEEPS_DEFAULT)
    assert (game.draws(reset(3)), game.futures(5)) == expected


@pytest.mark.parametrize(
    "back", ["lm.setRandomState(state)", "lm.setRandomSeed(lm.getRandomSeed())"], ids=["state", "seed"]
)
def test_going_back_repeats_the_draws_of_that_generator_alone(love, back):
    parts = {"load": f"local state; local function back() {back} end", "reset": "state = lm.getRandomState()"}
    (first,) = Game(love, draw="lm.random()").draws(reset(3), steps=1)
    assert Game(love, draw="lm.random(); back()", **parts).draws(reset(3)) == [first * STEPS]
    (others,) = Game(love, draw="math.random(); lm.random(); back()", **parts).draws(reset(3))
    assert len(set(others)) == STEPS


def test_the_clock_goes_on_with_the_steps_and_a_wait_for_it_ends(love):
    wait = "began = os.clock(); while os.clock() < began + 0.01 do end"
    (times,) = Game(love, reset=wait, draw="love.timer.getTime() - began").draws(reset(0), steps=3)
    assert times == pytest.approx([0.25, 0.5, 0.75], abs=1e-3)


def test_nothing_is_replaced_when_a_person_plays(love):
    functions = "{ math.random, math.randomseed, os.time, os.clock, os.date, lm.newRandomGenerator }"
    game = Game(
        love, draw="debug.getinfo(table.remove(all)).what == 'C' and 1 or 0", reset=f"all = {functions}"
    )
    assert game.plain(CONF + 'require("balance").headless()') == [1] * STEPS


def case(root, name):
    shutil.copytree(root / "tests/cases/engine" / name, ".", dirs_exist_ok=True)
    shutil.copy(LIBRARY, ".")


@pytest.mark.long
def test_levels_from_fixed_seeds_are_as_long_as_in_a_plain_run(love, root):
    case(root, "lua-seed")
    result = balance.sweep("game.toml", {"level": [1, 2, 3]}, agents="random", episodes=4, workers=1)
    Path("conf.lua").write_text(CONF)
    plain = subprocess.run([love, "."], stdout=subprocess.PIPE, text=True, check=True, timeout=30).stdout
    assert [int(line.split()[-1]) for line in plain.splitlines()] == [59, 88, 38]
    assert result["score"].values.ravel().tolist() == [59] * 4 + [88] * 4 + [38] * 4


@pytest.mark.long
@pytest.mark.parametrize("source", ["own", "normal"])
def test_damage_from_any_generator_differs_by_seed_and_has_its_mean(love, root, source):
    case(root, f"love-dice/{source}")
    (game,) = balance.games("game.toml")
    assert "the same episode each time, and other seeds give others" in game["checks"][1]
    result = balance.sweep("game.toml", {"source": [source]}, agents="bot.py:act", episodes=400, workers=1)
    scores = result["score"].values.ravel()
    assert len(set(scores)) == 400
    assert scores.mean() == pytest.approx(5, abs=0.15)  # three standard errors
    assert scores.std() == pytest.approx({"own": 10 / 12, "normal": 0.9}[source] ** 0.5, rel=0.12)


@pytest.mark.long
def test_a_released_library_that_ignored_seeds_is_replaced_in_the_copy(root, need_program):
    need_program("love")
    released = ["git", "-C", root, "show", "660d664:balance/kinds/program/languages/lua/balance.lua"]
    if not shutil.which("git") or (shown := subprocess.run(released, capture_output=True)).returncode:
        pytest.skip("needs the project's history")
    shutil.copytree(root / "tests/cases/engine/lua-seed", "game")
    Path("game/balance.lua").write_bytes(shown.stdout)
    result = balance.sweep("game/game.toml", {"level": [1, 2, 3]}, agents="random", episodes=2, workers=1)
    assert result["score"].mean("episode").values.ravel().tolist() == [59, 88, 38]
    assert Path("game/balance.lua").read_bytes() == shown.stdout
