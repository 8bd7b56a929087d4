"""Games as people write them are scored as a plain loop over a fresh game would score them."""

import json
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

import balance
from balance import kinds
from balance.agents import bots
from balance.agents.policy import copied
from balance.evaluation import paths
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.isolation import child

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@pytest.fixture
def habit(toy, toys):
    def run(game, params, bot="act", **options):
        game = game if "." in str(game) else f"{toys}/habits.py:{game}"
        result, warnings = toy(game, params, agents=f"{toys}/habits.py:{bot}", **options)
        return result["score"].mean("episode", skipna=False).values.tolist(), warnings

    return run


def episode_of(*answers, score="return"):
    """An episode of a game whose steps return these rewards, flags and infos."""
    steps = iter(answers)
    env = SimpleNamespace(reset=lambda seed: (0, {}), step=lambda action: (0, *next(steps)))
    episode = Episode(SimpleNamespace(score=SimpleNamespace(key=score)), env, 0, 99)
    while episode.is_running:
        episode.step(0)
    return episode


@pytest.mark.parametrize(
    "form", [np.array, lambda x: np.array([x]), lambda x: [x], lambda x: np.array([[x]])]
)
def test_rewards_and_flags_may_come_in_arrays(form):
    episode = episode_of(*((form(np.uint8(200)), form(over), form(False), {}) for over in (False, True)))
    assert (episode.score, episode.steps, episode.terminated) == (400, 2, True)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((np.array([1, -1]), True, False), "the reward holds 2 numbers"),
        (([], True, False), "the reward holds 0 numbers"),
        (({"p1": 1}, True, False), "the reward is a dict"),
        ((None, True, False), "the reward is None"),
        ((1, [False, False], False), "terminated holds 2 values"),
        ((1, False, {"__all__": False}), "truncated is a dict"),
    ],
)
def test_several_rewards_or_flags_are_refused_by_name(answer, message):
    with pytest.raises(TypeError, match=message):
        episode_of((*answer, {}))


@pytest.mark.parametrize(
    ("key", "early", "last"),
    [
        ("coins", None, {"coins": np.array([7])}),
        ("a.b", {"a": None}, {"a": {"b": 7}}),
        ("a.b", {}, {"a.b": 7}),
        ("a.b", {"a": {"b": 7}}, {"a": defaultdict(int)}),
        ("a.1.b", {"a": []}, {"a": [None, SimpleNamespace(b=7)]}),
        ("a.1", {}, {"a": {1: 7}}),
        ("a.0", {}, {"a": np.array([7, 8])}),
        ("coins", {"coins": 6}, {"coins": 0, "final_info": {"coins": 7}}),
    ],
)
def test_a_score_is_found_wherever_and_whenever_info_has_it(key, early, last):
    assert episode_of((0, False, False, early), (0, True, False, last), score=f"info.{key}").score == 7


def test_a_copy_of_an_observation_shares_nothing_with_it():
    whole = {"a": (np.zeros(1), [[0]]), "b": bytearray(1), "c": "text"}
    copy = copied(whole)
    copy["a"][0][0] = copy["a"][1][0][0] = copy["b"][0] = 1
    assert (whole["a"][0][0], whole["a"][1], whole["b"][0], copy["c"]) == (0, [[0]], 0, "text")


@pytest.mark.long
def test_a_sprite_group_and_a_cache_do_not_carry_one_value_into_the_next(habit, toys):
    (toys / "crowd.toml").write_text(
        'env = "habits.py:Crowd"\nargs.turns = 15\nparams.k.constant = "SPAWNED"'
    )
    assert habit(toys / "crowd.toml", {"k": [1, 2, 3]})[0] == [15, 30, 45]


def test_a_bot_may_keep_and_write_on_what_a_game_shows_in_one_buffer(toys):
    with child.closing():
        game = kinds.load(f"{toys}/habits.py:Walk")
        setup = Setup(game, bots.load("habits.py:Follower", toys.resolve(), game.workspace), 99)
        for form in ("array", "dict", "tuple", "list"):
            assert paths.trial(setup, {"form": form}, np.arange(5)).records["score"].tolist() == [9] * 5


@pytest.mark.long
def test_a_score_that_is_given_only_at_the_end(habit):
    assert habit("Coins", {"turns": [15, 30]}, score="info.coins") == ([15, 30], [])


@pytest.mark.long
def test_a_game_that_resets_itself_is_named_and_the_agent_is_not_blamed(habit):
    scores, (warning,) = habit("SelfResetting", {"keeps_info": [False]}, score="info.coins")
    assert scores == [0]
    assert "info.coins fell to 0 on the last step" in warning


@pytest.mark.long
def test_a_score_that_is_sometimes_lost_at_the_end_is_no_reset(habit):
    assert not any("reset" in warning for warning in habit("Gamble", {"pay": [1]}, score="info.coins")[1])


@pytest.mark.long
def test_gymnasiums_autoreset_changes_nothing(habit, toys):
    spec = 'env = "habits.py:Coins"\nwrappers = ["gymnasium.wrappers:Autoreset"]\n'
    spec += 'place = {x = "turn", y = "pay"}'
    (toys / "auto.toml").write_text(spec)
    result = balance.sweep(
        toys / "auto.toml",
        {"pay": 2},
        agents=f"{toys}/habits.py:act",
        score="info.coins",
        episodes=3,
        workers=1,
    )
    assert (result["score"].mean(), result["x"].mean(), json.loads(result.attrs["warnings"])) == (20, 9, [])


@pytest.mark.long
def test_a_private_attribute_is_not_offered_but_can_still_be_named(habit, toys):
    (described,) = balance.games(f"{toys}/habits.py:Coins")
    assert [param["name"] for param in described["params"]] == ["pay", "turns"]
    assert balance.games(f"{toys}/habits.py:Gamble")[0]["params"][0]["default"] == 1
    assert habit("Coins", {"_secret": [0, 1]})[0] == [10, 20]
