"""Plays a game's rules as plain Python, on arrays that refuse any index out of range, negative ones too."""

import sys
from types import SimpleNamespace

import numpy as np

from balance import kinds


class Checked(np.ndarray):
    def __getitem__(self, index):
        assert min(index) >= 0 if type(index) is tuple else index >= 0 and self.ndim == 1, index
        return self.item(index)

    def __setitem__(self, index, value):
        assert (min(index) if type(index) is tuple else index) >= 0, index
        super().__setitem__(index, value)


def record(dtype, values=None):
    values = np.zeros((), dtype) if values is None else values
    return SimpleNamespace(
        **{n: values[n].view(Checked) if values[n].ndim else values[n].item() for n in dtype.names}
    )


def play(game, changes, seed, steps, choose):
    def choose_all(s, p):
        return np.array([choose(s, p, player) for player in range(game.players)]).view(Checked)

    packed = game.pack([changes], np.array([0]), np.array([seed]))[0]
    s, p = record(game.state), record(game.params_dtype, packed.reshape(()))
    s.seed = seed
    game.reset(s, p)
    while not s.cause and s.steps < steps:
        game.observe(s, p, 0, np.zeros(game.observation_size).view(Checked))
        actions, e = choose_all(s, p), record(game.events)
        s.steps += 1
        game.step(s, p, actions, e)
        game.measure_terms(s, p, e, 0, np.zeros(len(game.terms)).view(Checked))
    score = s.score
    for misplacement in (-80.0, -1.0, 0.0, 1.0, 80.0):  # a forecast misplaces things, and plays past the end
        game.perceive(s, p, misplacement)
        game.observe(s, p, 0, np.zeros(game.observation_size).view(Checked))
        actions = choose_all(s, p)
        s.steps += 1
        game.step(s, p, actions, record(game.events))
    return score


def main(name, bot_steps):
    game, random = kinds.load(name), np.random.default_rng(0)
    extremes = [
        {param.name: value}
        for param in game.params
        for value in ((param.low, param.high) if param.is_numeric else param.choices)
    ]
    for seed, changes in enumerate(c for c in extremes if not game.conflict(game.normal | c)):
        play(game, changes, seed, bot_steps // 4, game.bot)
        play(game, changes, seed, 200, lambda *_: int(random.integers(len(game.actions.names))))
        for action in random.permutation(len(game.actions.names))[:4].tolist():
            play(game, changes, seed, 100, lambda *_, action=action: action)
    print(play(game, game.presets["hard"], 0, bot_steps, game.bot))


if __name__ == "__main__":
    with np.errstate(over="ignore"):
        main(sys.argv[1], int(sys.argv[2]))
