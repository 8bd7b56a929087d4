"""Masks, names, bans and the numbers in `info`, against sums that can be done by hand."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import balance
from balance.agents.masks import LegalActions
from balance.spaces import Leaf

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
WORTH = {"copper": 2, "silver": 3, "gold": 9, "rust": 0}


def expected(choose, banned=()):
    """Of four rounds, each of which offers one of the six pairs."""
    pairs = itertools.combinations(WORTH, 2)
    return 4 * np.mean(
        [choose([WORTH[c] for c in pair if c not in banned] or [WORTH[c] for c in pair]) for pair in pairs]
    )


@pytest.mark.parametrize("name", ["Coins", "CoinsInInfo", "CoinsInObservation"])
def test_random_play_keeps_to_the_mask_and_the_ban_wherever_the_mask_is(play, name):
    result, _ = play(name, {"ban": "none,GOLD,3"}, episodes=400)
    assert not result["failed"].any() and result["ban"].values.tolist() == ["none", "gold", "3"]
    truths = [expected(np.mean, banned) for banned in ((), ["gold"], ["rust"])]
    assert result["score"].mean("episode").values == pytest.approx(truths, abs=1.1)


@pytest.mark.parametrize("bot", ["greedy", "by_mask"])
def test_a_bot_is_held_to_a_ban_whether_or_not_it_knows_of_it(play, bot):
    result, _ = play("Coins", {"ban": "none,gold"}, bot, episodes=400)
    assert result["score"].mean("episode").values == pytest.approx(
        [expected(max), expected(max, ["gold"])], abs=1
    )


def test_a_spec_groups_actions_and_a_ban_gives_way_if_nothing_else_is_legal(play, toys):
    (toys / "g.toml").write_text('env = "turns.py:Coins"\n[action_groups]\nprecious = ["silver", 2]')
    result, _ = play(str(toys / "g.toml"), {"ban": "precious"}, "by_mask", episodes=400)
    assert not result["failed"].any()
    assert result["score"].mean().item() == pytest.approx(expected(max, ["silver", "gold"]), abs=1)
    (about,) = balance.games(toys / "g.toml")
    assert about["params"][-1]["choices"] == ["none", "precious", "copper", "rust"]


def test_a_game_without_masks_has_a_ban_too(play):
    banned, _ = play("gym:CartPole-v1", {"ban": "1"}, episodes=5)
    idle, _ = play("gym:CartPole-v1", {"ban": "none"}, "idle", episodes=5)
    assert (banned["steps"].values == idle["steps"].values).all()


def test_a_players_slips_are_legal_and_cost_their_share(play):
    result, _ = play("Coins", {"player.slip_rate": "0,0.5"}, "greedy", episodes=400)
    truths = [expected(max), (expected(max) + expected(np.mean)) / 2]
    assert result["score"].mean("episode").values == pytest.approx(truths, abs=1.1)
    novice, said = play("Coins", {"gold": "9"}, "greedy", players="novice", episodes=20)
    assert not novice["failed"].any() and "fitted to nobody" in said


def test_an_illegal_move_and_an_empty_mask_are_named(cli, refused, game):
    sweep = ("sweep", "--game", game("Coins"), "--episodes", 8, "--workers", 1)
    outcome = cli(*sweep, "--param", "gold", 9, "--agent", game("always_gold"))
    assert "always_gold played gold, when the legal actions were" in outcome.out + outcome.err
    assert "no legal action" in refused(*sweep, "--param", "empty_at", "2,9", "--agent", "random")
    assert "Did you mean 'gold'" in refused(*sweep, "--param", "ban", "gild", "--agent", "random")
    assert "--agent search" in refused(*sweep, "--param", "player.search_budget", "5")


def test_numbers_in_the_last_info_are_kept_drawn_and_checked(play, game):
    result, _ = play("CoinsInInfo", {"ban": "none,gold"}, "greedy", episodes=40, out="r.nc")
    counts = {name: result[f"info.took_{name}"] for name in WORTH}
    assert (sum(WORTH[name] * count for name, count in counts.items()) == result["score"]).all()
    rows = balance.report("r.nc", metric="took_gold", out="gold.csv").read_text().splitlines()
    at = rows[0].split(",").index("mean")
    assert [float(row.split(",")[at]) for row in rows[1:]] == pytest.approx(
        counts["gold"].mean("episode").values
    )
    nested, _ = play("Coins", {"gold": "9"}, episodes=3)
    assert (nested["info.purse.coins"] == 4).all() and (nested["info.ended"] == 1).all()
    assert "info.word" not in nested

    checks = "".join(
        f'[[checks]]\nmetric = "{m}"\nbetween = [1.5, 2.5]\n' for m in ("took_gold", "info.took_rust")
    )
    head = f"game = '{game('CoinsInInfo')}'\nagents = '{game('greedy')}'\nepisodes = 200\n"
    Path("checks.toml").write_text(head + checks, encoding="utf-8")
    assert [one["status"] for one in balance.check("checks.toml", workers=1)["checks"]] == ["pass", "fail"]


@given(
    st.lists(st.lists(st.booleans(), min_size=1, max_size=4).filter(any), min_size=1, max_size=3),
    st.randoms(),
)
def test_any_pick_of_several_elements_is_legal(parts, random):
    leaf = Leaf((), "discrete", (len(parts),), tuple(map(len, parts)), (5,) * len(parts))
    legal = LegalActions(lambda: np.concatenate(parts), leaf, (), frozenset())
    action = legal.pick(lambda: random.random() * 0.999)
    assert all(part[value - 5] for part, value in zip(parts, action, strict=True)) and legal.allows(
        action, legal()
    )
    assert not legal.allows(action - 9, legal())


@pytest.mark.long
def test_training_keeps_to_the_mask_and_a_maskable_zip_plays_as_it_does_in_sb3(play, game, toys):
    from sb3_contrib import MaskablePPO

    (folder,) = balance.train(game("Coins"), steps=8200, workers=1)
    trained, _ = play("Coins", {"gold": "9"}, str(folder))
    assert trained["score"].mean() > expected(max) - 2.5

    Coins = runpy.run_path(toys / "turns.py")["Coins"]

    (model := MaskablePPO("MlpPolicy", Coins(), seed=0)).save("masked.zip")
    totals = []
    for seed in range(12):
        seen, _ = (env := Coins()).reset(seed=seed)
        totals.append(0)
        for _ in range(4):
            seen, reward, *_ = env.step(
                model.predict(seen, action_masks=env.action_masks(), deterministic=True)[0]
            )
            totals[-1] += reward
    loaded, _ = play("Coins", {"gold": "9"}, "masked.zip", episodes=12, actions="deterministic")
    assert loaded["score"].values.ravel().tolist() == totals
