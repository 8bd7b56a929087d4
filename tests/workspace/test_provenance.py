"""Whose code and data a result came from: every edit is noticed, and a move is none."""

import json
import os
import py_compile
import random
import shutil
import sqlite3
import wave
from contextlib import chdir, closing
from pathlib import Path

import h5py
import numpy as np
import pygame
import pytest
import xarray as xr
from small_games import game, mean_scores, sweep, write

import balance
from balance.analysis import changes
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.store import Store
from balance.workspace import Workspace, listing

pytestmark = [
    pytest.mark.long,
    pytest.mark.filterwarnings("ignore::balance.BalanceWarning"),
    pytest.mark.usefixtures("no_checks"),
]


def sql(path, *statements):
    with closing(sqlite3.connect(path)) as database, database:
        for statement in statements:
            database.execute(statement)


def test_a_copy_with_other_data_is_another_game():
    for copy, coins in (("v1", 1), ("v2", 5)):
        files = {
            "game.py": game("self.coins", reset="self.coins = number('coins.txt')"),
            "coins.txt": str(coins),
        }
        write({f"{copy}/{name}": text for name, text in files.items()})
    old, new = (sweep(f"{copy}/game.py:Env", episodes=10) for copy in ("v1", "v2"))
    assert (mean_scores(old), mean_scores(new)) == ([1], [5])
    compared = balance.diff(old, new)
    assert (compared["changed"], compared["warnings"]) == (True, [])
    assert "coins.txt changed" in compared["method"]

    first_release = old.assign_attrs(rules_digest=old.attrs["rules_digest"].partition("+")[0])
    del first_release.attrs["files"]
    assert balance.diff(first_release, old)["method"] == "The two results are paired by seed."


# Each way to read adds its number to the score: the code that reads it, and what puts a number there.
def text_at(name, form="{}"):
    return lambda number: write({name: form.format(number)})


def count_at(pattern):
    def put(number):
        for path in Path().glob(pattern.format("*")):
            path.unlink()
        write({pattern.format(at): "" for at in range(number)})

    return put


def put_flag(number):
    Path("p/flag").touch() if number % 2 else Path("p/flag").unlink(missing_ok=True)


def put_link(number):
    write({f"p/target{number}": str(number)})
    Path("p/link").unlink(missing_ok=True)
    Path("p/link").symlink_to(f"target{number}")


def put_table(number):
    Path("p/levels.db").unlink(missing_ok=True)
    sql("p/levels.db", "CREATE TABLE pay (coins)", f"INSERT INTO pay VALUES ({number})")


def put_hdf5(number):
    with h5py.File("p/d.h5", "w") as file:
        file["coins"] = number


def put_sound(number):
    with wave.open("p/s.wav", "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes(bytes(2 * 4410 * number))


def put_font(number):
    font = Path(pygame.__file__).with_name(pygame.font.get_default_font())
    Path("p/f.ttf").write_bytes(font.read_bytes() + bytes(number))


WAYS = {
    "on import": ("ON_IMPORT", text_at("p/import.txt")),
    "when made": ("self.made", text_at("p/made.txt")),
    "at one value": ("self.level == 2 and number('level2.txt')", text_at("p/level2.txt")),
    "helper": ("helper.COINS", text_at("p/helper.py", "COINS = {}")),
    "late import": ("__import__('pack.late').late.COINS", text_at("p/pack/late.py", "COINS = {}")),
    "by path": ("by_path().COINS", text_at("p/mods/mod.py", "COINS = {}")),
    "working directory": ("int(open('here.txt').read())", text_at("here.txt")),
    "beside": ("number('../shared/beside.txt')", text_at("shared/beside.txt")),
    "bytes": ("int(open(bytes(HERE / 'bytes.txt')).read())", text_at("p/bytes.txt")),
    "r+": ("int(open(HERE / 'both.txt', 'r+').read())", text_at("p/both.txt")),
    "size": ("os.path.getsize(HERE / 'size.txt')", lambda number: write({"p/size.txt": "x" * number})),
    "link": ("number('link')", put_link),
    "exists": ("(HERE / 'flag').exists()", put_flag),
    "listdir": ("len(os.listdir(HERE / 'listed'))", count_at("p/listed/{}.txt")),
    "glob": ("len(glob.glob(str(HERE / '*.lvl')))", count_at("p/{}.lvl")),
    "rglob": ("len(list(HERE.rglob('*.map')))", count_at("p/deep/er/{}.map")),
    "sqlite": ("sqlite3.connect(HERE / 'levels.db').execute('SELECT * FROM pay').fetchone()[0]", put_table),
    "np.load": ("np.load(HERE / 'a.npy', mmap_mode='r')[0]", lambda number: np.save("p/a.npy", [number])),
    "memmap": ("np.memmap(HERE / 'm.bin')[0]", lambda number: Path("p/m.bin").write_bytes(bytes([number]))),
    "h5py": ("h5py.File(HERE / 'd.h5')['coins'][()]", put_hdf5),
    "image": (
        "pygame.image.load(HERE / 'i.png').get_width()",
        lambda number: pygame.image.save(pygame.Surface((number, 1)), "p/i.png"),
    ),
    "sound": ("round(10 * pygame.mixer.Sound(HERE / 's.wav').get_length())", put_sound),
    "font": ("0 * pygame.font.Font(HERE / 'f.ttf', 9).get_height()", put_font),
    "wrapper": ("0", text_at("p/wrapper.txt")),
    "setter": ("self.bonus", text_at("p/setter.txt")),
    "bot's helper": ("action", text_at("bots/tactics.py", "BASE = {}")),
    "bot's data": ("0", text_at("bots/late.txt")),
}
IMPORTED = """
import importlib.util, h5py, helper
pygame.init()
ON_IMPORT = number('import.txt')
def by_path():
    spec = importlib.util.spec_from_file_location('mod', HERE / 'mods' / 'mod.py')
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module
"""
GLUE = """
import pathlib, gymnasium
def number(name): return int(pathlib.Path(__file__).with_name(name).read_text())
def wrap(env):
    return gymnasium.wrappers.TransformReward(env, lambda paid: paid and paid + number('wrapper.txt'))
def set_level(env, level): env.level, env.bonus = level, number('setter.txt')
"""
SPEC = """
env = "game.py:Env"
wrappers = ["glue.py:wrap"]
params.level = {setter = "glue.py:set_level", default = 1}
"""
BOT = """
import pathlib, tactics
def act(observation): return tactics.BASE + int(pathlib.Path(__file__).with_name('late.txt').read_text())
"""


def test_any_edit_to_what_is_read_changes_the_fingerprint_and_a_move_changes_nothing(tmp_path):
    def play():
        return sweep("p/game.toml", "bots/bot.py:act", (1, 2), episodes=1)

    def noticed(result):
        listed = listing.parse(json.loads(result.attrs["files"]))
        roots = {"game": "p", "agent bot.act": "bots"}
        today = {name: listing.Reader(Path(root).resolve(), Workspace.of()) for name, root in roots.items()}
        return {name for name in roots if listing.outdated(listed[name], today[name])}

    def right_scores():
        whole = sum(numbers.values()) - numbers["font"] - numbers["exists"] + numbers["exists"] % 2
        return [whole - numbers["at one value"], whole]

    draws, numbers = random.Random(0), dict.fromkeys(WAYS, 1)
    Path("home").mkdir()
    with chdir("home"):
        pay = " + ".join(f"({code})" for code, _ in WAYS.values())
        source = game(pay, IMPORTED, "self.made, self.bonus = number('made.txt'), 0", steps=70, actions=100)
        write({"p/game.py": source, "p/glue.py": GLUE, "p/game.toml": SPEC, "bots/bot.py": BOT})
        for _, put in WAYS.values():
            put(1)
        result = play()
        assert mean_scores(result) == right_scores()
        write({"p/notes.txt": "never read", "bots/other.py": ""})
        assert noticed(result) == set()
        for way, (_, put) in WAYS.items():
            put(2 * draws.randint(1, 4))
            assert noticed(result) == {"agent bot.act" if "bot" in way else "game"}, way
            put(1)
        for edits in (draws.sample(list(WAYS)[:-2], 1), draws.sample(list(WAYS)[-2:], 1), list(WAYS)):
            for way in edits:
                numbers[way] = numbers[way] % 8 + 1
                WAYS[way][1](numbers[way])
            before, result = result, play()
            assert (mean_scores(result), result.attrs["reused_episodes"]) == (right_scores(), 0)
            is_same_game = before.attrs["rules_digest"] == result.attrs["rules_digest"]
            assert is_same_game == all("bot" in way for way in edits)
            is_same_bot = before["agent_digest"].item() == result["agent_digest"].item()
            assert is_same_bot == all("bot" not in way for way in edits)
            warnings = balance.diff(before, result)["warnings"]
            assert any("bot.act is not the same" in warning for warning in warnings) != is_same_bot
        again = play()
        assert (again.attrs["reused_episodes"], again.attrs["rules_digest"]) == (
            2,
            result.attrs["rules_digest"],
        )
    Path("far").mkdir()
    with chdir(shutil.move("home", "far/another namé")):
        assert noticed(result) == set()
        moved = play()
    xr.testing.assert_equal(moved, result)
    assert moved.attrs["rules_digest"] == result.attrs["rules_digest"]
    assert balance.diff(result, moved)["method"] == "The two results are paired by seed."
    assert changes.compare(result, moved).files_changed == []


def test_edits_that_keep_size_and_date_stale_bytecode_and_a_write_ahead_log():
    pay = "helper.COINS, number('coins.txt'), DATABASE.execute('SELECT * FROM pay').fetchone()[0]"
    imported = "import helper; DATABASE = sqlite3.connect(HERE / 'levels.db')"
    write({"game.py": game(f"[{pay}][self.level]", imported), "helper.py": "COINS = 1", "coins.txt": "1"})
    py_compile.compile("helper.py")
    with closing(sqlite3.connect("levels.db", isolation_level=None)) as editor:
        editor.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE pay (coins); INSERT INTO pay VALUES (1)"
        )
        before, content = sweep(levels=(0, 1, 2)), Path("levels.db").read_bytes()
        for name, text in {"helper.py": "COINS = 2", "coins.txt": "3"}.items():
            facts = Path(name).stat()
            write({name: text})
            os.utime(name, ns=(facts.st_atime_ns, facts.st_mtime_ns))
        editor.execute("UPDATE pay SET coins = 4")
        after = sweep(levels=(0, 1, 2))
        assert Path("levels.db").read_bytes() == content
    assert (mean_scores(before), mean_scores(after)) == ([1, 1, 1], [2, 3, 4])
    assert changes.compare(before, after).files_changed == ["coins.txt", "helper.py", "levels.db"]


KEEPS_RECORDS = """
def keep_records():
    best = number('best.txt') if (HERE / 'best.txt').exists() else 0
    (HERE / 'best.txt').write_text(str(best + 1))
    with open(HERE / 'plays.txt', 'r+') as plays:
        plays.write(plays.read()[:1])
    with open(HERE / 'log.txt', 'a') as log:
        log.write('played')
    with sqlite3.connect(HERE / 'levels.db') as database:
        database.execute('INSERT INTO scores SELECT count(*) FROM scores')
        return database.execute('SELECT * FROM pay').fetchone()[0]
"""


def test_a_game_that_writes_what_it_reads_is_stored_and_its_data_still_counts():
    write({"game.py": game("keep_records()", KEEPS_RECORDS), "plays.txt": "x"})
    sql("levels.db", "CREATE TABLE scores (n)", "CREATE TABLE pay (coins)", "INSERT INTO pay VALUES (1)")
    first = sweep()
    sql("levels.db", "UPDATE pay SET coins = 2")
    second = sweep()
    assert (mean_scores(first), mean_scores(second), sweep().attrs["reused_episodes"]) == ([1], [2], 2)
    assert changes.compare(first, second).files_changed == ["levels.db"]


@pytest.fixture
def edit_after_first_chunk(monkeypatch):
    def arrange(edit):
        keep, waiting = Store.keep, [edit]

        def keep_then_edit(*arguments):
            keep(*arguments)
            if waiting:
                waiting.pop()()

        monkeypatch.setattr(Store, "keep", keep_then_edit)

    return arrange


def test_an_edit_to_data_during_a_sweep_reaches_no_episode(edit_after_first_chunk):
    write({"game.py": game("HELD.seek(0) + int(HELD.read())", "HELD = open(HERE / 'coins.txt', 'rb', 0)")})
    write({"coins.txt": "1"})
    edit_after_first_chunk(lambda: write({"coins.txt": "2"}))
    assert (mean_scores(sweep(episodes=30)), mean_scores(sweep(episodes=30))) == ([1], [2])
    write({"coins.txt": "1"})
    result = sweep(episodes=30)
    assert (mean_scores(result), result.attrs["reused_episodes"]) == ([1], 30)


def test_code_that_is_imported_anew_during_a_sweep_is_the_code_that_it_began_with(edit_after_first_chunk):
    write({"game.py": game("helper.COINS", "import helper; SEEN = []", reset="SEEN.append(seed)")})
    write({"helper.py": "COINS = 1"})
    edit_after_first_chunk(lambda: write({"helper.py": "COINS = 2"}))
    assert mean_scores(sweep(episodes=30)) == [1]


def test_a_worker_that_starts_after_an_edit_plays_the_code_that_the_checks_did(monkeypatch):
    start_ray = Evaluator._start_ray
    monkeypatch.setattr(
        Evaluator, "_start_ray", lambda self: write({"helper.py": "COINS = 2"}) or start_ray(self)
    )
    write({"game.py": game("helper.COINS", "import helper"), "helper.py": "COINS = 1"})
    assert (mean_scores(sweep(workers=2)), mean_scores(sweep())) == ([1], [2])


def test_what_balance_writes_in_a_project_that_is_walked_is_no_edit():
    pay = "sum(name.endswith('.lvl') for _, _, names in os.walk(HERE) for name in names)"
    write({"game.py": game(pay), "levels/1.lvl": ""})
    first = sweep(episodes=30, out="r.nc")
    assert (mean_scores(first), sweep(episodes=30).attrs["reused_episodes"]) == ([1], 30)


def test_an_installed_package_that_now_points_at_another_copy(monkeypatch):
    write({"game.py": game("engine.COINS", "import engine")})
    engine = "import pkgutil; COINS = int(pkgutil.get_data(__name__, 'coins'))"
    for coins in (1, 2):
        write({f"v{coins}/engine/__init__.py": engine, f"v{coins}/engine/coins": str(coins)})
        monkeypatch.syspath_prepend(f"{Path.cwd()}/v{coins}")
        assert mean_scores(sweep()) == [coins]
