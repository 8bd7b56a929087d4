"""Brackets and ratings."""

from collections import Counter

import numpy as np
import pytest

from balance.analysis import brackets, ratings


@pytest.mark.parametrize("count", range(2, 18))
def test_double_elimination_is_right_whoever_wins(count):
    random = np.random.default_rng(count)
    for _ in range(30):
        losses = Counter()

        def decide(pairs, losses=losses):
            playing = [one for pair in pairs for one in pair]
            assert len(set(playing)) == len(playing)
            assert all(losses[one] < 2 for one in playing)
            won = random.integers(2, size=len(pairs))
            losses.update(pair[1 - side] for pair, side in zip(pairs, won, strict=True))
            return [pair[side] for pair, side in zip(pairs, won, strict=True)]

        bouts = brackets.double_elimination(count, decide)
        champion, *others = brackets.standings(bouts)
        assert sorted([champion, *others]) == list(range(count))
        assert losses[champion] < 2
        assert [losses[one] for one in others] == [2] * (count - 1)
        assert len(bouts) == 2 * count - 2 + losses[champion]
        so_far = Counter()
        for bout in bouts:
            expected = {brackets.WINNERS: [0, 0], brackets.LOSERS: [1, 1]}.get(bout.part, [bout.round - 1, 1])
            assert sorted([so_far[bout.first], so_far[bout.second]]) == expected
            so_far[bout.first + bout.second - bout.winner] += 1


@pytest.mark.parametrize("count", range(2, 18))
def test_top_seeds_get_the_byes_and_finish_in_order_if_they_always_win(count):
    bouts = brackets.double_elimination(count, lambda pairs: list(map(min, pairs)))
    size = 1 << (count - 1).bit_length()
    opening = {frozenset(bout[2:4]) for bout in bouts if bout[:2] == (brackets.WINNERS, 1)}
    assert opening == {frozenset((seed, size - 1 - seed)) for seed in range(size - count, size // 2)}
    assert brackets.standings(bouts)[:4] == list(range(count))[:4]
    assert len(set(map(frozenset, brackets.round_robin(count)))) == count * (count - 1) // 2


def test_elo_follows_the_textbook():
    assert ratings.elo_gain(1000, 1000, 1) == 16
    assert ratings.elo_gain(1400, 1000, 0) == pytest.approx(-32 * 10 / 11)
    assert np.diff(ratings.bradley_terry(np.array([[0, 1000.0], [10_000, 0]])).rating) == pytest.approx(
        400, abs=0.1
    )


def test_ratings_recover_players_of_known_strength():
    random, truth = np.random.default_rng(0), np.linspace(700, 1300, 6)
    chance, covered = 1 / (1 + 10 ** ((truth - truth[:, None]) / 400)), []
    for _ in range(150):
        won = np.triu(random.binomial(100, chance), 1)
        points = (won + np.triu(100 - won, 1).T).astype(float)
        rated = ratings.bradley_terry(points)
        assert (np.diff(rated.rating) > 0).all()
        covered += ((rated.low <= truth) & (truth <= rated.high)).tolist()
    assert 0.92 <= np.mean(covered) <= 0.98
    order = random.permutation(6)
    np.testing.assert_allclose(
        ratings.bradley_terry(points[np.ix_(order, order)]).rating, rated.rating[order]
    )
