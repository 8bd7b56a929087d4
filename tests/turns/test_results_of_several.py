"""Who won, who was stopped and what each seat was paid, against plain loops and closed forms."""

import numpy as np
import pytest

from balance import kinds, usercode
from balance.agents.agent import baseline
from balance.agents.search.state import OVER
from balance.evaluation import paths
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.kinds.gym.multi_agent import match_of

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
FORMS = ("Teams", "teams_in_turn")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.long
@child.closing()
def test_each_of_a_winning_team_wins(several, form):
    loaded, seeds = kinds.load(several(form)), np.arange(20)
    for teams, penalty in [("ABB", 0), ("ABAB", -1), ("AABBCC", 0), ("ABBBB", -4)]:
        game = loaded.settled(values := {"teams": teams, "penalty": penalty})
        winners = [np.random.default_rng(seed).choice(sorted({*teams})) for seed in seeds]
        for seat, team in enumerate(teams, 1):
            records = paths.trial(Setup(game, baseline("random"), 9), values | {"seat": seat}, seeds).records
            expected = [team == winner for winner in winners]
            assert records["score"].tolist() == game.endings.won(records["cause"]).tolist() == expected, (
                teams,
                seat,
            )


@pytest.mark.long
def test_where_all_win_together_the_score_is_their_reward(play, several):
    result, _ = play(several("together"), {"seat": "1,3"}, episodes=20)
    expected = [np.random.default_rng(seed).choice(["A", "B"]) == "A" for seed in range(20)]
    assert (result["score"].values == expected).all() and "drawn" not in result["cause"].values


@pytest.mark.long
def test_the_games_own_limit_is_a_cap(play, case):
    result, _ = play(case("turns/move-cap", "Long"), {"length": "10,20,40"}, episodes=100)
    lengths = [np.random.default_rng(seed).integers(20, 40) for seed in range(100)]
    assert result["capped"].mean("episode").values.tolist() == [0, np.mean(np.array(lengths) > 30), 1]
    assert (result["won"] == ~result["capped"]).all()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.long
def test_a_game_that_ends_at_its_limit_is_not_capped(play, several, form):
    result, _ = play(several(form), {"rounds": "2,3,4", "seat": "1,4"}, set={"limit": 3}, episodes=4)
    assert result["capped"].mean(["episode", "seat"]).values.tolist() == [0, 0, 1]


@pytest.mark.parametrize(("name", "score", "right"), [("Stale", "return", 2.5), ("Cum", None, 0.926)])
@pytest.mark.long
def test_rewards_are_those_that_last_gives(play, case, name, score, right):
    result, _ = play(case("turns/rewards", name), {"seat": "1"}, score=score, episodes=400)
    assert result["score"].mean().item() == pytest.approx(right, rel=0.04)


@pytest.mark.parametrize("players", [2, 3])
def test_each_way_to_book_rewards_gives_what_was_paid(several, players):
    books = usercode.find_once(*usercode.anchored(several("Books")))
    for style in books.STYLES:
        for seed in range(30):
            match = match_of(books(style, players))
            match.reset(seed)
            while match.player != OVER:
                match.apply(0)
            assert match.totals == list(match.env.truth.values()), (style, seed)


@pytest.fixture
def spiel(need_package, play):
    need_package("pyspiel")
    return lambda name, params, **options: play(f"openspiel:{name}", params, **options)[0]


def test_openspiels_cap_follows_the_values(spiel):
    result = spiel("catch", {"rows": "10,20"}, episodes=5)
    assert result["steps"].max("episode").values.tolist() == [9, 19] and not result["capped"].any()
    assert not spiel("breakthrough(rows=4,columns=3)", {"rows": "4,12"}, episodes=5)["capped"].any()


@pytest.mark.parametrize(
    ("params", "fixed"),
    [
        ({"board_size": "3", "num_rows": "3,11"}, {}),
        ({"num_rows": "3,11"}, {"board_size": 3}),
        ({"board_size": "3"}, {"num_rows": 11}),
    ],
)
def test_a_value_that_equals_openspiels_default_is_still_set(spiel, params, fixed):
    steps = spiel("hex", params, set=fixed, episodes=20)["steps"].max("episode").values.ravel()
    assert steps[-1] > 5 and (steps[:-1] <= 5).all(), "nine cells allow a seat five moves"


@pytest.mark.parametrize("name", ["negotiation", "tarok"])
@pytest.mark.long
def test_openspiels_own_generators_follow_the_seed(spiel, name):
    few, more = (spiel(name, {"seat": "1"}, score="return", episodes=n, fresh=True) for n in (6, 12))
    assert (few["score"] == more["score"][:, :6]).all() and (few["steps"] == more["steps"][:, :6]).all()
    assert len(np.unique(more["score"])) > 1


def test_openspiels_teams_win_together(spiel):
    result = spiel("tiny_bridge_4p", {"seat": "1,2"}, episodes=40)
    assert set(np.unique(result["score"])) >= {0, 1}
    assert np.unique(spiel("tiny_hanabi", {"seat": "1"}, episodes=40)["score"]).max() > 1, "all are one team"
