"""Users' games for several: seats, opponents, self-play, tournaments and `solve`."""

from functools import cache

import pytest

import balance

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@cache
def chances(left, players):
    """Of each seat, counted from the mover's, under random play."""
    if not left:
        return (*[0] * (players - 1), 1)
    after = [chances(left - taken, players) for taken in (1, 2) if taken <= left]
    return tuple(sum(each[seat - 1] for each in after) / len(after) for seat in range(players))


@pytest.mark.parametrize("players", [2, 3])
def test_each_seat_wins_its_share_of_random_play(play, players):
    options = {"set": {"sticks": 3, "players": players}, "episodes": 400}
    result, _ = play("Sticks", {"seat": list(range(1, players + 1))}, "random", "random", **options)
    assert result["score"].mean("episode").values == pytest.approx(chances(3, players), abs=0.07)
    assert (result["won"] == (result["score"] == 1)).all() and not result["capped"].any()


def test_a_game_that_ends_before_the_agent_moves_is_a_loss(play):
    result, _ = play("Sticks", {"seat": "2"}, set={"sticks": 1}, episodes=3)
    assert (result["score"] == 0).all() and (result["steps"] == 0).all()


def test_a_seat_that_is_not_there_is_refused(refused, game):
    assert "Use 1 to 2" in refused(
        "sweep", "--game", game("Sticks"), "--param", "seat", "1,3", "--agent", "random"
    )


def test_an_opponents_illegal_move_is_its_own(play, game):
    result, _ = play("Sticks", {"sticks": "2,6"}, "random", "always_two", episodes=20)
    errors = {error for error in result["error"].values.ravel() if error}
    assert errors and all("the opponent" in error and "always_two played two" in error for error in errors)


def test_solve_finds_the_value_that_is_even(game):
    found = balance.solve(
        game("Styles"), {"edge": "2:18"}, "score=0.5", agent="random", episodes=400, workers=1
    )
    assert found["value"] in (9, 10, 11)


@pytest.mark.long
def test_self_play_learns_both_seats_and_a_tournament_ranks_it(game, play):
    (folder,) = balance.train(game("Sticks"), steps=12_000, workers=1)
    result, _ = play("Sticks", {"seat": "1,2"}, str(folder), "random")
    assert (result["score"].mean("episode") > [0.85, 0.65]).all()
    standings = balance.tournament(game("Sticks"), ["random", "search"], episodes=30, workers=1)["standings"]
    assert [row["name"] for row in standings] == ["search", "random"]


def test_openspiel_refuses_what_it_cannot_load(refused, need_package):
    need_package("pyspiel")
    sweep = ("--param", "seat", "1", "--agent", "random")
    assert "Did you mean 'kuhn_poker'" in refused("sweep", "--game", "openspiel:khun_poker", *sweep)
    assert "Did you mean 'pile_sizes'" in refused(
        "sweep", "--game", "openspiel:nim", "--set", "piles_size", 1, *sweep
    )
