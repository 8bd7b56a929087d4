"""`init` writes a spec and a page, and what is unsure is asked."""

import base64
import io
import json
import os
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import balance
from balance import results

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]
FEW = {"agents": "random", "episodes": 3, "workers": 1}
SWEEP = ["--param", "LIFETIME", "55", "--agent", "random", "--episodes", "2", "--workers", "1"]
ENDLESS = {"death": "pass"}


def images(page):
    found = re.findall(r'src="data:image/\w+;base64,(.*?)"', Path(page).read_text())
    return [Image.open(io.BytesIO(base64.b64decode(text))) for text in found]


def test_init_writes_a_spec_that_plays_as_the_script_does(write_game, cli, refused, open_page):
    hud = "pygame.display.set_caption('<b>Rocks')\nbig = pygame.font.Font(None, 24)"
    game = write_game(
        top=hud,
        gain="score += 1 + player.x % 3",
        draw="screen.blit(big.render(f'Score: {score}', True, 'white'), (200, 20))",
        main="say('Press a key')\nwait_for_key()\nplay()",
    )
    outcome = cli("init", game)
    assert outcome.code == 0 and "The controls are left, right." in outcome.out
    spec = tomllib.loads(Path("game.toml").read_text())
    assert spec["start"] in (["space"], ["return"])
    assert (spec["actions"], spec["score"]) == (["left", "right"], "play.score")
    assert Image.open("game-sees.png").width > 600
    by_spec, by_script = (balance.sweep(name, {"LIFETIME": 55}, **FEW) for name in ("game.toml", game))
    assert by_spec["score"].equals(by_script["score"]) and by_spec["steps"].equals(by_script["steps"])
    assert "exists already" in refused("init", "game.py")

    page = open_page("game-understood.html", width=375)
    assert page.inner_text("h1").startswith("<b>Rocks") and "play.score" in page.inner_text("#score")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    clip, first, *_ = images("game-understood.html")
    assert clip.n_frames > 10 and first.size == (300, 200)
    red, green, blue = np.asarray(ImageSequence.Iterator(clip)[0].convert("RGB"), int).transpose(2, 0, 1)
    assert ((red - green > 60) & (blue - green > 60))[10:45, 190:290].sum() > 100, "the score is not boxed"
    assert (np.minimum(red, blue) > 180)[160:200, 130:170].sum() > 100, "the player is not boxed"


def test_what_is_unsure_is_asked_until_the_spec_answers_it(write_game, cli):
    game = write_game(**ENDLESS)
    outcome = cli("sweep", "--game", game, *SWEEP)
    assert outcome.code == 2 and "\n    over = false\n" in outcome.err
    assert "balance init game.py --play" in outcome.err
    outcome = cli("games", game)
    assert outcome.code == 0 and "STEP" in outcome.out and "over = false" in outcome.out

    found = json.loads(cli("init", game, "--json").out)
    (question,) = found["questions"]
    assert (question["key"], False in question["candidates"]) == ("over", True)
    assert (found["actions"], found["score"], found["over"]) == (["left", "right"], "play.score", None)
    assert "over = false" in Path(found["page"]).read_text()
    with pytest.raises(balance.InputError, match="over = false"):
        balance.sweep("game.toml", {"STEP": 1}, **FEW)

    spec = Path("game.toml")
    spec.write_text(answered := spec.read_text().replace("# over = false", "over = false"))
    found = balance.init(spec)
    assert (found["questions"], found["over"], spec.read_text()) == ([], False, answered)
    assert "over = false" not in Path(found["page"]).read_text()


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_is_asked_and_the_command_goes_on(write_game, spawn):
    ours, theirs = os.openpty()
    process = spawn(
        "sweep", "--game", write_game(**ENDLESS), *SWEEP, "--out", "r.nc", stdin=theirs, stdout=theirs
    )
    os.write(ours, b"99\nplay.aeg > 1\nplay.age >= LIFETIME\n")
    error = process.communicate(timeout=200)[1]
    os.write(theirs, b"THE END")
    shown = ""
    while "THE END" not in shown:
        shown += os.read(ours, 4096).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0, error
    assert "There is no answer 99" in shown and "Did you mean" in shown
    assert tomllib.loads(Path("game.toml").read_text())["over"] == "play.age >= LIFETIME"
    assert results.load(Path("r.nc"))["score"].mean() == 5


def test_a_game_that_fails_still_gets_its_page_and_can_be_tried_again(write_game, refused):
    assert "game-understood.html" in refused("init", write_game(frame="1 / (20 - age)"))
    assert "ZeroDivisionError" in Path("game-understood.html").read_text()
    assert [image.size for image in images("game-understood.html")] == [(300, 200)]
    assert balance.init(write_game())["page"] == Path("game-understood.html")
