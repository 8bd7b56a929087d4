"""Plays a game's rules as plain Python, on arrays that refuse any index out of range, negative ones too."""

import sys
from types import SimpleNamespace

import numpy as np

from balance import builtin


class Checked(np.ndarray):
    def _check(self, index):
        assert all(part >= 0 for part in (index if isinstance(index, tuple) else (index,))), index
        return index

    def __getitem__(self, index):
        return super().__getitem__(self._check(index)).item()

    def __setitem__(self, index, value):
        super().__setitem__(self._check(index), value)


def record(dtype):
    zeros = np.zeros((), dtype)
    return SimpleNamespace(
        **{n: zeros[n].view(Checked) if zeros[n].ndim else zeros[n].item() for n in dtype.names}
    )


def play(game, changes, seed, steps, choose):
    s, p = record(game.state), SimpleNamespace(**game.complete(changes))
    s.seed = seed
    game.reset(s, p)
    while not s.cause and s.steps < steps:
        game.observe(s, p, 0, np.zeros(game.observation_size).view(Checked))
        actions, e = np.array([choose(s, p)] * game.players).view(Checked), record(game.events)
        s.steps += 1
        game.step(s, p, actions, e)
        game.measure_terms(s, p, e, 0, np.zeros(len(game.terms)).view(Checked))
    score = s.score
    for misplacement in (-80.0, -1.0, 0.0, 1.0, 80.0):  # a forecast misplaces things, and plays past the end
        game.perceive(s, p, misplacement)
        game.observe(s, p, 0, np.zeros(game.observation_size).view(Checked))
        actions = np.array([choose(s, p)] * game.players).view(Checked)
        s.steps += 1
        game.step(s, p, actions, record(game.events))
    return score


def main(name):
    game, random = builtin.load(name), np.random.default_rng(0)
    extremes = [{param.name: value} for param in game.params for value in (param.low, param.high)]
    for seed, changes in enumerate(c for c in extremes if not game.conflict(game.normal | c)):
        play(game, changes, seed, 200, lambda s, p: game.bot(s, p, 0))
        play(game, changes, seed, 200, lambda s, p: int(random.integers(len(game.actions))))
        for action in range(len(game.actions)):
            play(game, changes, seed, 100, lambda s, p, action=action: action)
    print(play(game, game.presets["hard"], 0, 400, lambda s, p: game.bot(s, p, 0)))


if __name__ == "__main__":
    with np.errstate(over="ignore"):
        main(sys.argv[1])
