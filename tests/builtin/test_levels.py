"""Level files, and sweeps over levels."""

import pickle
from pathlib import Path

import pytest

import balance
from balance import kinds

CHIPS, PLATFORMER = kinds.load("chips"), kinds.load("platformer")
CLEAN = "patterns: Gap, Enemy\n######\n#1.c.#\n#f#se#\n######\n"
pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


def read(text, game=CHIPS, name="a level é.txt"):
    Path(name).write_bytes(text.encode())
    (level,) = game.level.check(name).each
    return level.rows, level.patterns


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper(),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace(".", " "),
        CLEAN.replace(",", ";").strip(),
        CLEAN.replace("\n", "\n    "),
        "; my first\nTitle: The vault\nformat-version: 1\n" + CLEAN + "// the end",
    ],
)
def test_a_level_reads_alike_however_it_was_saved(saved):
    assert read(saved) == (("######", "#1.c.#", "#f#se#", "######"), ("gap", "enemy"))


@pytest.mark.parametrize(
    ("game", "text", "message"),
    [
        (CHIPS, CLEAN.replace("f#", "f?"), "line 4, column 3: '?' is not a tile"),
        (CHIPS, CLEAN.replace("c.#", "c#"), "line 3, column 6: this row has 5 tiles"),
        (CHIPS, CLEAN.replace("c.#", "c1#"), "line 3, column 5: one player (1) too many"),
        (CHIPS, CLEAN.replace("se#", "s.#"), "line 2, column 1: the level that starts here has no exit"),
        (CHIPS, "My level\n" + CLEAN, "line 1, column 1: 'm' is not a tile"),
        (CHIPS, "paterns: gap\n1e", "line 1, column 1: Unknown heading 'paterns'. Did you mean 'patterns'"),
        (CHIPS, "1e" + "." * 40, "line 1, column 33: a level may have 32 columns"),
        (CHIPS, "1e\n" + "..\n" * 40, "line 33, column 1: a level may have 32 rows"),
        (CHIPS, "1e" + "c" * 17, "line 1, column 19: one chip (c) too many"),
        (CHIPS, "format_version: 2\n1e", "Upgrade balance"),
        (CHIPS, "\n; nothing\n", "has no level in it"),
        (PLATFORMER, "g..s\n####", "line 1, column 1: the goal must be right of the start"),
    ],
)
def test_a_malformed_level_is_refused_with_its_line_and_column(refused, game, text, message):
    Path("bad.txt").write_text(text)
    assert message in refused("sweep", "--game", game.name, "--param", "level", "bad.txt")


@pytest.mark.long
def test_a_folder_sweeps_in_natural_order_and_travels_with_its_content():
    Path("mine").mkdir()
    for number in (10, 2):
        Path(f"mine/level{number}.txt").write_text("1" + "." * number + "e")
    result = balance.sweep("chips", {"level": "mine"}, agents="scripted", episodes=2, workers=1)
    assert result["level"].values.tolist() == ["mine/level2.txt", "mine/level10.txt"]
    assert result["steps"].isel(episode=0).values.ravel().tolist() == [3, 11]
    packed = pickle.dumps(CHIPS.level.check("mine/level2.txt"))
    Path("mine/level2.txt").write_text("1e")
    assert pickle.loads(packed).each[0].rows == ("1..e",)
    again = balance.sweep("chips", {"level": "mine"}, agents="scripted", episodes=2, workers=1)
    assert again["steps"].isel(episode=0).values.ravel().tolist() == [1, 11]
    assert again.attrs["reused_episodes"] == 2


@pytest.mark.long
def test_a_set_group_plays_its_levels_by_turns_and_a_spec_finds_them_beside_it():
    Path("my gamé/levels").mkdir(parents=True)
    for number in (1, 2, 3):
        Path(f"my gamé/levels/{number}.txt").write_text("1" + "." * number + "e")
    spec = 'game = "chips"\nagents = "scripted"\nparams.step_limit = [50]\nset.level = "./levels"\n'
    Path("my gamé/s.toml").write_text(spec, encoding="utf-8")
    for path in ("compiled", "general"):
        result = balance.sweep(spec="my gamé/s.toml", episodes=5, workers=1, path=path)
        assert result["steps"].values.ravel().tolist() == [2, 3, 4, 2, 3]


def test_the_platformer_has_forty_training_scenes_and_every_pattern_of_the_paper():
    found = balance.levels("platformer", out="scenes.csv")
    assert sum(level["group"] == "training" for level in found) >= 40
    assert len({pattern for level in found for pattern in level["patterns"]}) == 28
    dealt = balance.curriculum("scenes.csv", 5)
    assert (dealt["scenes"], dealt["patterns"]) == (len(found), 28)
