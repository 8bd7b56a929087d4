"""In training as in a sweep, no episode of a user's game finds anything left by another."""

import pytest

import balance
from balance import kinds
from balance.agents import folder
from balance.isolation import child


@pytest.mark.parametrize(
    ("name", "copies", "score", "is_reused"),
    [
        ("Coins", 3, 10, True),
        ("Crowd", 1, 20, False),
        ("Hoarding", 3, 10, False),
        ("Remembering", 3, 310, False),
    ],
)
def test_every_episode_scores_as_the_first(toys, name, copies, score, is_reused):
    def play(game):
        from balance.training.copies import Copies

        made, scores, envs = Copies(game, {"k": 2}, 3), [], []
        for seed in range(7):
            envs.append(made.ready(seed % made.count, seed, lambda: None))
            episode = game.begin(envs[-1], seed, 999)
            while episode.is_running:
                episode.step(int(episode.observation[0]))
            scores.append(episode.score)
        return made.count, scores, envs[0] is envs[-1]

    (toys / "game.toml").write_text(f'env = "habits.py:{name}"\nparams.k.constant = "SPAWNED"')
    with child.closing():
        game = kinds.load(f"{toys}/game.toml")
        assert child.call(game.workspace, play, game) == (copies, [score] * 7, is_reused)


@pytest.mark.slow
def test_training_outlasts_a_slow_leak_and_runaway_episodes(toys, monkeypatch):
    monkeypatch.setenv("BALANCE_MEMORY_MB", "1000")
    spec = 'env = "habits.py:Leaking"\nargs = { lost = 2, every = 300 }'
    (toys / "game.toml").write_text(spec)
    (agent,) = balance.train(toys / "game.toml", steps=8200, workers=1)
    assert folder.read_manifest(agent).validation_score > 9
