"""Harder means failing sooner or winning less, whatever the score pays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance.analysis import difficulty, support
from balance.analysis.difficulty import Outcomes
from balance.caveats import Caveat


def played(risks, points=1.0, length=200, ending="capped", seed=0, episodes=200):
    """Games that fail with one of these risks at each step, on shared seeds."""
    draws = np.random.default_rng(seed).exponential(size=episodes)
    lengths, risks = np.reshape(length, (-1, 1)), np.reshape(risks, (-1, 1))
    steps = np.minimum(np.ceil(draws / risks), lengths).astype(int)
    flags = [(steps == lengths) & (ending == name) for name in ("won", "capped")]
    return Outcomes(steps * np.reshape(points, (-1, 1)), steps, *flags, 200, only_rises=True)


@given(st.integers(0, 999), st.floats(0.1, 10), st.sampled_from(["capped", "won", "ended"]))
def test_the_direction_follows_the_risk_whatever_is_paid(seed, points, ending):
    outcomes = played([0.02, 0.06], [1, points], 40, ending, seed)
    assert difficulty.direction(*difficulty.ease(outcomes).values, 0.99) == -1


@given(st.integers(0, 999))
def test_a_score_misleads_only_if_the_parameter_pays_for_it(seed):
    assert not difficulty.score_misleads(played([0.02, 0.04, 0.08], seed=seed))
    assert difficulty.score_misleads(played([0.02, 0.04, 0.08], [1, 4, 16], seed=seed))
    assert difficulty.score_misleads(played([0.02, 0.02], [1, 2], seed=seed))


def test_a_finish_line_that_moves_is_not_taken_for_a_wall():
    unnamed, named = (played([0.02, 0.02], length=[20, 10], ending=ending) for ending in ("ended", "won"))
    assert [doubt.kind for doubt in support.of_endings(unnamed)] == ["endings_unknown"]
    assert difficulty.direction(*difficulty.ease(named).values, 0.99) == 1


def test_where_finishing_sooner_pays_the_score_decides():
    race = played([0.02, 0.06])
    assert (
        difficulty.ease(Outcomes(-race.scores, race.steps, race.won, race.capped, 200, False)).measure
        == "score"
    )


@pytest.mark.parametrize(
    ("outcomes", "kinds"),
    [
        (played([1e-9, 1e-9], [1, 2]), ["all_at_cap"]),
        (played([1e-9, 1e-9], length=20, ending="ended"), ["all_at_top"]),
        (played([1e-9, 1e-9], [1, 2], length=20, ending="won"), ["all_at_top"]),
        (played([0.1, 0.2], 0.0), ["all_at_zero"]),
        (played([1e-9, 0.2]), []),
    ],
)
def test_games_that_could_show_no_change(outcomes, kinds):
    assert [doubt.kind for doubt in support.of_saturation(outcomes, "perfect", True)] == kinds


@given(st.integers(0, 999), st.integers(1, 24), st.floats(0.01, 3))
def test_failures_matter_if_any_scores_of_theirs_could_move_a_mean_that_far(seed, failed, margin):
    scores = np.random.default_rng(seed).uniform(0, 10, 100)
    seen = scores[failed:]
    least, most = (np.append(seen, [end] * failed).mean() for end in (seen.min(), seen.max()))
    scores[:failed] = np.nan
    assert bool(support.of_failures(scores[None], margin)) == (most - least > margin)


def test_a_doubt_bears_only_on_its_own_agent_player_and_values():
    doubt = Caveat("value_not_kept", agent="ppo", player="casual", span=("size", [(6, 20)]))
    caveats = [doubt, Caveat("not_calibrated")]
    assert support.doubts(caveats, "ppo", "casual", [{"size": 4}, {"size": 8}]) == [doubt]
    for agent, player, size in (("a2c", "casual", 8), ("ppo", "expert", 8), ("ppo", "casual", 4)):
        assert not support.doubts(caveats, agent, player, [{"size": size}])


def test_a_cure_keeps_the_rest_of_the_command():
    command = "balance sweep --game 'my game.py' --param gap 1,2 --agent bot.py:act --player perfect"
    assert support.cure(Caveat("untrained"), command) == "balance train --game 'my game.py' --minutes 20"
    assert support.cure(Caveat("poor_bot"), command) == (
        "balance sweep --game 'my game.py' --param gap 1,2 --player perfect --agent auto"
    )
