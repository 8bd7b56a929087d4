"""Returning to places, and being paid for progress."""

import numpy as np

from balance.game.places import place_of
from balance.training.race.archive import Archive, Way
from balance.training.race.route import Route


def both_ways(*places):
    moves = list(zip(places, places[1:], strict=False))  # noqa: RUF007
    return np.array(moves + [move[::-1] for move in moves])


def test_progress_is_paid_on_the_way_to_the_deepest_place_and_not_in_a_dead_end():
    way, dead_end, route = [place_of(0, (x, 0)) for x in range(8)], place_of(0, (2, 1)), Route()
    route.add(np.vstack([both_ways(*way), both_ways(way[2], dead_end)]))
    assert route.progress(both_ways(*way)).tolist() == [1] * 7 + [-1] * 7
    assert route.progress(both_ways(way[2], dead_end)).tolist() == [0, 0]


def test_a_known_way_out_of_a_stage_comes_before_its_deepest_place():
    way, route = [place_of(0, (x, 0)) for x in range(8)], Route()
    route.add(np.vstack([both_ways(*way), [(way[3], place_of(1))]]))
    assert route.progress(both_ways(*way)[:7]).tolist() == [1] * 3 + [-1] * 4


def test_the_shortest_way_to_a_seldom_seen_place_is_chosen():
    archive, random = Archive(), np.random.default_rng(0)
    for _ in range(100):
        archive.add(place_of(0, (0,)), 1, [2])
    archive.add(place_of(0, (1,)), 7, [2, 2, 2, 1])
    archive.add(place_of(0, (1,)), 8, actions := [2, 1])
    actions += [0, 0]  # that episode goes on
    way = archive.choose(random)
    assert (way.seed, way.actions[: way.length]) == (8, [2, 1])


def test_exploring_begins_at_a_place_or_a_little_before_it():
    way, random = Way(0, list(range(10, 60)), 50), np.random.default_rng(0)
    plans = [[*way.with_exploring(random, 3), None] for _ in range(200)]
    assert {next(at for at, action in enumerate(plan) if action != 10 + at) for plan in plans} >= {39, 50}
    assert all(plan[:39] == way.actions[:39] for plan in plans)
