"""Games that were written with no regard to balance play as they do when they are run plainly.

All but the first need a folder, named by the variable BALANCE_CORPUS, with these repositories from GitHub:

    subfolder      repository                                     commit
    dodger         asweigart/inventwithpython3rded                a7bf67142b8c
    wormy          asweigart/making-games-with-python-and-pygame  3968266816c6
    squirrel       asweigart/making-games-with-python-and-pygame  3968266816c6
    flappybird     sourabhv/FlapPyBird                            95af73307f7c
    spaceinvaders  leerob/space-invaders                          ccb37ac159e8
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pygame.examples
import pytest

from balance import kinds
from balance.isolation import child

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]
CORPUS = os.environ.get("BALANCE_CORPUS")
FOLDER = Path(CORPUS or "").expanduser().resolve()  # now, since each test runs in a folder of its own
ALIENS = Path(pygame.examples.__file__).with_name("aliens.py")
SPACE = [pygame.K_SPACE]
# For each: the keys of the frames up to the first of play; and its score and whether it is over, in a frame.
GAMES = {
    ALIENS: ([[]], "SCORE, not player.alive()"),
    FOLDER / "dodger/src/dodger.py": (
        [[], SPACE],
        "(score, playerHasHitBaddie(playerRect, baddies)) if function == '<module>' else (0, False)",
    ),
    FOLDER / "wormy/wormy/wormy.py": (
        [[], SPACE, []],
        "len(wormCoords) - 3 if function == 'runGame' else None, function == 'showGameOverScreen'",
    ),
    FOLDER / "squirrel/squirrel/squirrel.py": ([[]], "time.time() % 1e6, gameOverMode"),
    FOLDER / "flappybird/main.py": ([[], SPACE], "self.score.score, function == 'game_over'"),
    FOLDER / "spaceinvaders/spaceinvaders.py": (
        [[], SPACE, [], []],
        "getattr(self, 'score', 0), self.gameOver",
    ),
}


def play_at_random(game, seeds):
    from balance.hosts import keys
    from balance.stand_ins.pygame_input import KEY_CODES

    for seed in seeds:
        draws, held = random.Random(seed), []
        weights = [len(game.actions.names) + 2] + [1] * (len(game.actions.names) - 1)
        with game.make({}) as env:
            episode = game.begin(env, seed, 10**6)
            while episode.is_running:
                (action,) = draws.choices(range(len(game.actions.names)), weights)
                held += [
                    sorted(map(KEY_CODES.get, keys.action(game.actions.names[action]).held))
                ] * game.rules.frames_per_step
                episode.step(action)
        yield held, episode.score


@pytest.mark.parametrize("path", GAMES, ids=lambda path: path.stem)
def test_a_fixed_sequence_of_keys_ends_when_and_as_it_does_in_a_plain_run(path, root):
    if path != ALIENS and not (CORPUS and path.exists()):
        pytest.skip(f"needs {path.relative_to(FOLDER)} in the folder that BALANCE_CORPUS names")
    (lead, watch), seeds = GAMES[path], range(2 if "invaders" in path.name else 6)
    with child.closing():
        game = kinds.load(str(path))
        ours = list(child.stream(game.workspace, play_at_random, game, seeds))
    games = [{"seed": seed, "keys": [*lead, *held, *[[]] * 3]} for seed, (held, _) in enumerate(ours)]
    job = json.dumps({"script": str(path), "draws": True, "watch": watch, "games": games})
    command = [sys.executable, root / "benchmarks/parts/plain_pygame.py"]
    plain = json.loads(
        subprocess.run(command, input=job, stdout=subprocess.PIPE, text=True, check=True).stdout
    )
    for (held, score), result in zip(ours, plain, strict=True):
        frames = result["watched"][len(lead) - 1 :]
        end = next(at for at, (_, is_over) in enumerate(frames) if is_over)
        assert len(held) - game.rules.frames_per_step - 1 <= end <= len(held)
        scores = [value for value, _ in frames[: end + 1] if value is not None]
        if game.score.unit == "seconds":
            assert score == pytest.approx(scores[-1] - scores[0], abs=1.01 * game.rules.frame_seconds)
        else:
            assert score == scores[-1]
