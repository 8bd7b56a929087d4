"""Cutting episodes into chunks."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from balance import kinds
from balance.evaluation.scheduler import ChunkScheduler, Episodes, Query
from balance.evaluation.setup import Played, Setup


@given(st.integers(1, 60) | st.just(1001), st.integers(1, 30), st.integers(0, 99))
def test_chunks_cover_each_missing_episode_once(cells, episodes, seed):
    random = np.random.default_rng(seed)
    query = Query(Setup(kinds.load("flappy"), None, 1), [{}] * cells, np.arange(episodes), "compiled")
    asked = Episodes(query)
    asked.known[:] = asked.records["steps"] = random.random(cells * episodes) < 0.3
    scheduler = ChunkScheduler([asked])
    for _, chunk in iter(lambda: scheduler.take(workers=2, shortest=0.5), None):
        records = asked.records[chunk[: random.integers(1, len(chunk) + 1)]]
        records["steps"] += 1
        scheduler.finish(asked, chunk, Played(records, random.random()))
    assert (asked.records["steps"] == 1).all()
    assert scheduler.seconds_left == 0
