"""Commands take a script as it is, and say what to do where they cannot."""

import json
from pathlib import Path

import pytest
from PIL import Image

import balance

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]
FEW = {"agents": "random", "episodes": 3, "workers": 1}
RANDOM = ["--agent", "random", "--player", "perfect", "--workers", "1"]
LUCKY = {"setup": "age = random.randrange(10)"}


def test_a_sweep_says_what_was_guessed_follows_an_edit_and_is_replayed(write_game):
    path = Path(write_game())
    result = balance.sweep(path, {"LIFETIME": [25, 55]}, out="r.nc", **FEW)
    assert result["score"].mean("episode").values.ravel().tolist() == [2, 5]
    (guesses,) = (warning for warning in json.loads(result.attrs["warnings"]) if "guesses" in warning)
    assert "the score is play.score" in guesses and "balance init game.py" in guesses

    assert balance.watch(path, result="r.nc", set={"LIFETIME": 55}, out="r.gif")["score"] == 5
    assert (0, 255, 0) in [colour for _, colour in Image.open("r.gif").convert("RGB").getcolors()]

    write_game(gain="score += 2")
    assert balance.sweep(path, {"LIFETIME": [25, 55]}, **FEW)["score"].max() == 10


@pytest.mark.parametrize(
    ("gaps", "message"),
    [
        ({"top": "import no_such_module"}, r"no_such_module.*game.py, line 10.*Install"),
        ({"gain": "score += 1 / 0"}, r"ZeroDivisionError.*game.py, line 35"),
        ({"gain": "while True: pass", "spec": "timeout = 0.5"}, r"game.py, line 35"),
        ({"spec": 'score = "scor"'}, "Did you mean 'play.score'"),
        ({"spec": "score = \"open('x', 'w')\""}, "does more than read"),
        ({"spec": 'actions = ["lfet"]'}, "Did you mean 'left'"),
    ],
)
def test_what_is_missing_or_broken_is_named_with_its_cure(write_game, gaps, message):
    with pytest.raises(balance.InputError, match=message):
        balance.games(write_game(**gaps))


def test_a_review_finds_the_parameter_that_matters(write_game, cli):
    outcome = cli("review", "--game", write_game(**LUCKY), *RANDOM, "--episodes", "10", "--out", "r.html")
    assert outcome.code == 0, outcome.err
    assert "depends most on frames.every (more lowers it) and LIFETIME (more raises it)" in outcome.out
    assert "These are guesses" in Path("r.html").read_text()
    assert "no better than random play on Normal" in outcome.out


def test_solve_and_check_give_the_known_answers(write_game, cli):
    game = write_game(**LUCKY)
    question = ["--param", "LIFETIME", "20:80", "--target", "score=4"]
    outcome = cli("solve", "--game", game, *question, *RANDOM, "--episodes", "50", "--json")
    assert json.loads(outcome.out)["value"] == pytest.approx(49, abs=2)  # the mean is (LIFETIME - 9) / 10
    Path("checks.toml").write_text(
        f'game = "{game}"\nagents = ["random"]\nepisodes = 20\n'
        '[[checks]]\nplayer = "perfect"\nat = { LIFETIME = 25 }\nharder_than = "normal"\n'
    )
    assert cli("check", "checks.toml", "--workers", "1").code == 0


def test_a_crash_at_one_value_costs_only_its_episodes(write_game):
    result = balance.sweep(write_game(gain="score += 2 // STEP"), {"STEP": [0, 2]}, **FEW)
    assert result["failed"].mean("episode").values.ravel().tolist() == [1, 0]
    assert "game.py, line 35" in result["error"].values.flat[0]


def test_episodes_are_the_same_on_any_number_of_workers(write_game):
    game = write_game(gain="score += random.randrange(9) + player.x")
    alone, together = (
        balance.sweep(game, {"STEP": [1, 2]}, agents="random", episodes=20, workers=workers, fresh=True)
        for workers in (1, 2)
    )
    assert alone["score"].equals(together["score"]) and alone["score"].std() > 0


def test_a_review_names_what_was_touched_last_and_the_line_to_change(write_game):
    chase = "rock.x = player.x\nrock.y += FALL\nage = LIFETIME * rock.colliderect(player)"
    path = write_game(
        top="FALL = 2", frame=chase, steer="player.x += 2 * pygame.key.get_pressed()[pygame.K_LEFT]"
    )
    options = {"players": "perfect", "targets": "Easy:score=8", "episodes": 10}
    result = balance.review(path, {"FALL": "1:6"}, **FEW | options)
    assert "ending is 'touched rock' (100%" in result["findings"]["endings"]
    assert "Easy: game.py, line 10: FALL = 1" in result["_table"]["lines"]


def test_an_ending_that_says_so_is_a_win(write_game):
    path = write_game(death="say('You win!' if score > 5 else 'Game over')\ntime.sleep(1)\nreturn")
    won = balance.sweep(path, {"LIFETIME": [25, 95]}, **FEW)["won"]
    assert won.mean("episode").values.ravel().tolist() == [0, 1]


@pytest.mark.long
@pytest.mark.parametrize(
    ("gaps", "is_the_games"),
    [
        ({"top": "SPEED = {}['fast']"}, True),
        ({"frame": "1 / (20 - age)"}, True),
        ({"top": "assert 'balance' not in sys.modules"}, False),
        ({"frame": "assert age < 20 or 'balance' not in sys.modules"}, False),
    ],
)
def test_a_game_is_blamed_only_if_it_fails_when_run_plainly(write_game, refused, gaps, is_the_games):
    message = refused("games", write_game(**gaps))
    assert ("Fix the game" in message, "when run plainly" in message) == (is_the_games, not is_the_games)
