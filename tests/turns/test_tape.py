"""Taped generators draw what plain ones do, and a tape gives its draws back under any seed."""

import random

import numpy as np
import pytest

from balance.evaluation.search import tape as tapes
from balance.evaluation.search.generators import Generators, keeping_globals
from balance.evaluation.search.tape import Tape, Taping
from balance.seeds import seed_globals

ITEMS = list("abcdefg")


def shuffled(source, items):
    source.shuffle(items)
    return items


OF_NUMPY = [
    lambda source: shuffled(source, list(ITEMS)),
    lambda source: shuffled(source, np.arange(12).reshape(6, 2)),
    lambda source: source.permutation(9),
    lambda source: source.permutation(ITEMS),
    lambda source: source.choice(ITEMS),
    lambda source: source.choice(50, (2, 3), replace=False),
    lambda source: source.choice(ITEMS, size=3, replace=False, p=np.arange(7) / 21),
    lambda source: source.choice(4, 5, p=[0.1, 0.2, 0.3, 0.4]),
    lambda source: source.normal(size=3),
    lambda source: source.multinomial(9, [0.5, 0.5]),
    lambda source: source.random(),
]
OF_PYTHON = [
    lambda source: shuffled(source, list(ITEMS)),
    lambda source: source.sample(ITEMS, 3),
    lambda source: source.choice(ITEMS),
    lambda source: source.choices(ITEMS, range(7), k=4),
    lambda source: source.randint(1, 600),
    lambda source: source.gauss(0, 1),
    lambda source: source.random(),
]
SOURCES = {
    "default_rng": (lambda seed: np.random.default_rng(seed), OF_NUMPY),
    "RandomState": (lambda seed: np.random.RandomState(seed), OF_NUMPY),
    "np.random": (lambda _: np.random, OF_NUMPY),
    "Random": (lambda seed: random.Random(seed), OF_PYTHON),
    "random": (lambda _: random, OF_PYTHON),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("seed", range(3))
def test_taping_changes_no_draw_and_replays_all_of_them(name, seed):
    make, calls = SOURCES[name]
    calls = random.Random(seed).choices(calls, k=40)

    def drawn(seed):
        seed_globals(seed)
        source = make(seed)
        return [np.asarray(call(source)).tolist() for call in calls]

    with keeping_globals():
        plain, recorded, generators, taping = drawn(seed), Tape({}, {}, {}, None), Generators(), Taping("")
        with taping, tapes.playing(recorded):
            assert drawn(seed) == plain
        with taping, tapes.playing(Tape(recorded.made, {}, {}, generators)):
            assert drawn(seed + 1) == plain
        assert drawn(seed + 1) != plain
