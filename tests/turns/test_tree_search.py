"""Search plays as well as can be, and no better."""

import pytest

from balance import kinds
from balance.analysis import support
from balance.evaluation import search_trial
from balance.evaluation.baselines import Baselines
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.planning.agent_checks import for_checks

pytestmark = pytest.mark.long
QUICK = {"player.search_budget": 12}


@pytest.fixture
def play(play, monkeypatch):
    """Leaves out the comparison with random play, which is slow, and is tested at the end of this file."""
    monkeypatch.setattr(Baselines, "caveats", lambda *_: [])
    return play


@pytest.mark.parametrize("kept", ["dice", "own", "global", "pile", "secret"])
def test_search_sees_neither_future_dice_nor_what_was_drawn_unseen(play, kept):
    result, said = play("Guess", {"ban": "none"}, "search", set=QUICK | {"kept": kept}, episodes=100)
    assert 0.33 < result["score"].mean() < 0.67
    assert "too well" not in said


def test_a_secret_is_found_at_a_swept_value_and_a_game_may_deal_it_anew_itself(play):
    result, _ = play("Guess", {"kept": "dice,secret"}, "search", set=QUICK, episodes=60)
    assert (result["score"].mean("episode") < 0.75).all()
    result, said = play(
        "GuessResampled", {"ban": "none"}, "search", set=QUICK | {"kept": "secret"}, episodes=60
    )
    assert result["score"].mean() < 0.75 and "too well" not in said


def test_a_game_that_deals_only_some_of_its_secrets_anew_is_not_believed(play):
    result, said = play(
        "GuessResampled", {"ban": "none"}, "search", set=QUICK | {"kept": "pile"}, episodes=60
    )
    assert result["score"].mean() < 0.75 and "too well" not in said


def test_search_does_not_see_a_choice_that_is_made_at_the_same_time(play):
    result, _ = play("Pennies", {"seat": "2"}, "search", "random", set=QUICK, episodes=100)
    assert 0.33 < result["score"].mean() < 0.67


def test_more_playouts_play_better_and_any_workers_play_alike(play):
    result, _ = play("Coins", {"player.search_budget": "1,60"}, "search", episodes=40)
    best, _ = play("Coins", {"gold": "9"}, "greedy", episodes=40)
    few, many = result["score"].mean("episode").values
    assert few <= many == pytest.approx(best["score"].mean().item(), abs=0.7)
    again, _ = play("Coins", {"player.search_budget": "60"}, "search", episodes=7, fresh=True)
    assert (again["score"].values == result["score"].values[1:, :7]).all()


def test_a_game_that_cannot_be_copied_is_replayed_and_one_that_can_be_neither_is_refused(play, refused, game):
    result, said = play("CoinsWithAGenerator", {"gold": "9"}, "search", set=QUICK, episodes=10)
    by_chance, _ = play("Coins", {"gold": "9"}, episodes=10)
    assert "plays it again from the start" in said and result["score"].mean() > by_chance["score"].mean()
    line = refused("sweep", "--game", game("CoinsInAGlobal"), "--param", "gold", 9, "--agent", "search")
    assert "CoinsInAGlobal: it cannot be copied" in line
    assert "one discrete action" in refused(
        "sweep", "--game", "gym:Pendulum-v1", "--param", "g", 9, "--agent", "search"
    )


def test_the_first_of_two_loses_at_sticks_just_if_three_divides_them(play):
    result, _ = play("Sticks", {"sticks": "4:9:1", "seat": "1,2"}, "search", episodes=2)
    assert result["score"].min("episode").values.T.tolist() == [[1, 1, 0, 1, 1, 0], [0, 0, 1, 0, 0, 1]]
    banned, _ = play("Sticks", {"ban": "none,two"}, "search", set={"sticks": 5}, episodes=2)
    assert banned["score"].mean("episode").values.tolist() == [1, 0]


def test_openspiel_meets_its_closed_forms(play, need_package):
    need_package("pyspiel")
    result, _ = play("openspiel:tic_tac_toe", {"seat": "1"}, "random", "random", episodes=1500)
    shares = [(result["score"] == points).mean().item() for points in (1, 0.5, 0)]
    assert shares == pytest.approx([737 / 1260, 160 / 1260, 363 / 1260], abs=0.04)
    assert (play("openspiel:tic_tac_toe", {"seat": "1,2"}, "search", episodes=3)[0]["score"] == 0.5).all()
    for piles, first in (("1;2;3", 0), ("1;2;2", 1)):
        nim, _ = play("openspiel:nim", {"seat": "1"}, "search", set={"pile_sizes": piles}, episodes=5)
        assert (nim["score"] == first).all()


def test_kuhn_pokers_first_seat_is_worth_minus_one_in_eighteen(need_package):
    need_package("pyspiel")
    import pyspiel

    from balance.kinds.openspiel import search
    from balance.kinds.openspiel.match import Rules

    rules = Rules(pyspiel.load_game("kuhn_poker"))
    table = search._equilibrium(rules, 200)
    assert pyspiel.expected_returns(rules.game.new_initial_state(), table, -1, True)[0] == pytest.approx(
        -1 / 18, abs=0.002
    )


def test_poker_is_played_without_seeing_the_other_card(play, need_package):
    need_package("pyspiel")
    result, _ = play("openspiel:kuhn_poker", {"seat": "1"}, "search", episodes=2500)
    assert result["reward"].mean().item() == pytest.approx(-1 / 18, abs=0.08)
    assert "regret" in result["agent_origin"].item()


def test_search_that_does_no_better_than_random_play_is_disqualified(game):
    with child.closing():
        loaded = kinds.load(game("Guess"))
        (caveat,) = Baselines().caveats(
            for_checks(Setup(loaded, search_trial.agent(loaded, {}), loaded.max_steps))
        )
    assert caveat.kind == "weak_search" and support.is_doubt(caveat)
