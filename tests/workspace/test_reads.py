"""Whatever a game reads is taken into its copy, wherever it is; and nothing else counts."""

import contextlib
import multiprocessing
import os
import shutil
import sys
import wave
from pathlib import Path

import h5py
import pygame
import pytest
import small_games
from small_games import game, write

import balance
from balance import kinds
from balance.isolation import child
from balance.workspace import Workspace, disk, listing, project
from balance.workspace.uses import GAME, Edited, Use

pytestmark = [
    pytest.mark.long,
    pytest.mark.filterwarnings("ignore::balance.BalanceWarning"),
    pytest.mark.usefixtures("no_checks"),
]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")

PROGRAM = """
const fs = require("fs"), os = require("os"), path = require("path");
const number = (file) => (fs.existsSync(file) ? +fs.readFileSync(file) : 0);
let score;
require("./balance.cjs").serve({{
  describe: {{ params: {{ level: 1 }}, actions: ["none", "go"], observation: 1 }},
  reset() {{ score = null; }},
  step() {{
    score = {pay};
  }},
  state: () => ({{ observation: [0], score: score ?? 0, over: score !== null }}),
}});
"""


def sweep(reference="p/game.py:Env", **options):
    """The mean score, and how many episodes were reused."""
    result = small_games.sweep(reference, **options)
    return result["score"].mean().item(), result.attrs["reused_episodes"]


@pytest.fixture
def program(library, need_program):
    need_program("node")

    def make(pay, spec=""):
        write({"p/game.js": PROGRAM.format(pay=pay), "p/game.toml": f'command = ["node", "game.js"]\n{spec}'})
        shutil.copy(library, "p")
        return "p/game.toml"

    return make


def test_python_code_that_reads_out_of_sight(home):
    def put(number):
        for name in ("p/own.h5", "data/level1.h5"):
            with h5py.File(name, "w") as file:
                file["pay"] = number
        write(dict.fromkeys([home / ".game/pay", "whole", "raw", "p/story.md"], str(number)))

    ways = [
        "__import__('h5py').File(HERE / 'own.h5')['pay'][()]",
        "__import__('h5py').File(HERE.parent / 'data' / f'level{self.level}.h5')['pay'][()]",
        "int(open(os.path.expanduser('~/.game/pay')).read())",
        f"int(open({str(Path.cwd())!r} + '/whole').read())",
        f"int(io.FileIO({str(Path.cwd())!r} + '/raw').read())",
        "int((HERE / 'story.md').read_text())",
    ]
    write({"p/game.py": game(" + ".join(ways)), "data/README.md": ""})
    put(1)
    assert (sweep(), sweep()) == ((6, 0), (6, 2))
    for count, name in enumerate([home / ".game/pay", "whole", "raw", "p/story.md"], 7):
        write({name: "2"})
        assert sweep() == (count, 0), name
    for count, name in enumerate(["p/own.h5", "data/level1.h5"], 11):
        with h5py.File(name, "w") as file:
            file["pay"] = 2
        assert sweep() == (count, 0), name


def test_all_of_a_project_counts_once_the_game_starts_a_program():
    helper = "import os; print(int(open('pay').read()) + os.path.exists('flag'))"
    pay = "subprocess.check_output([sys.executable, '-IS', 'helper.py'], cwd=HERE)"
    write({"p/game.py": game(pay), "p/helper.py": helper, "p/pay": "1"})
    assert (sweep(), sweep()) == ((1, 0), (1, 2))
    write({"p/pay": "5"})
    assert sweep() == (5, 0)
    write({"p/flag": ""})
    assert sweep() == (6, 0)


@pytest.mark.parametrize("is_program", [False, True])
def test_documents_and_results_beside_a_game_replay_nothing(program, is_program):
    write({"p/game.py": game("3 + len(glob.glob(str(HERE / '*.lvl')))"), "p/README.md": ""})
    reference = program("3") if is_program else "p/game.py:Env"
    assert sweep(reference, out="p/first.nc") == (3, 0)
    write(
        dict.fromkeys(["p/README.md", "p/docs/guide.md", "p/first.csv", "p/out.json", "p/.game.swp"], "more")
    )
    assert sweep(reference, out="p/second.nc") == (3, 2)


def test_what_a_program_names_is_taken_on_any_system(program, means, portably):
    ways = {
        "data/a.txt": 'number(path.join(__dirname, "..", "data", "a.txt"))',
        "levels/n1.txt": "number(`../levels/n${1}.txt`)",
        "lib/rules.js": 'require("../lib/rules")',
        "node_modules/pay/index.js": 'require("pay")',
        "whole.txt": f"number({str(Path('whole.txt').resolve())!r})",
        "p/story.md": 'number("story.md")',
        "p/.env": 'number(".env")',
        "p/tmp/pay": 'number(__dirname + "/tmp/pay") * fs.existsSync("/usr/bin/env")',
    }

    def put(name, number):
        write({name: f"module.exports = {number}" if name.endswith(".js") else str(number)})

    for name in ways:
        put(name, 1)
    words = ["--game", program("\n + ".join(ways.values())), "--param", "level", 1]
    portably()
    assert means(*words, episodes=2) == ([8], 0)
    for name in ways:
        put(name, 2)
    assert means(*words, episodes=2) == ([16], 0)
    for count, name in enumerate(["node_modules/pay/index.js", "whole.txt", "p/story.md"], 17):
        put(name, 3)
        assert means(*words, episodes=2) == ([count], 0), name


@on_linux
def test_what_a_program_does_not_name_is_taken_on_linux(program, home, monkeypatch):
    monkeypatch.setenv("WHOLE", str(Path("whole").resolve()))
    monkeypatch.setenv("HIDDEN", str(home / ".config/pay"))
    above = "String.fromCharCode(46, 46, 47)"
    ways = {
        "late": f'number({above} + "etal".split("").reverse().join(""))',
        "listed/a": f'fs.readdirSync({above} + "LISTED".toLowerCase()).reduce((sum, at) => sum + number({above} + "LISTED/".toLowerCase() + at), 0)',  # noqa: E501
        "whole": "number(process.env.WHOLE)",
        home / ".config/pay": "number(process.env.HIDDEN)",
        home / ".pay": 'number(os.homedir() + "/.pay")',
    }
    reference = program(" + ".join(ways.values()))
    Path("listed").mkdir()
    assert (sweep(reference), sweep(reference)) == ((0, 0), (0, 2))
    for count, name in enumerate(ways, 1):
        write({name: "1"})
        assert sweep(reference) == (count, 0), name


def test_a_file_in_another_letter_case_loads_as_on_windows():
    write({"p/Assets/Pay.TXT": "5", "shared/Rules.txt": "20"})
    pygame.image.save(pygame.Surface((100, 1)), "p/Assets/Coin.PNG")
    with wave.open("p/Assets/Ding.wav", "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes(bytes(2 * 44100))
    ways = [
        "int(open(HERE / 'assets' / 'pay.txt').read())",
        "int(open('SHARED/rules.txt').read())",
        r"pygame.image.load('p\\assets\\coin.png').get_width()",
        "1000 * len(os.listdir(HERE / 'ASSETS'))",
        "round(pygame.mixer.init() or pygame.mixer.Sound(HERE / 'assets/ding.WAV').get_length())",
        "10_000 * os.path.exists(HERE / 'assets/other.txt')",
    ]
    write({"p/game.py": game(" + ".join(ways))})
    assert sweep() == (3126, 0)
    write({"p/Assets/Pay.TXT": "6"})
    assert sweep() == (3127, 0)


def test_a_games_own_folder_called_runs_is_listed_and_ours_is_not():
    write({"p/anim/runs/1.png": "", "p/anim/idle/1.png": ""})
    write({"p/game.py": game("sum(len(names) for _, _, names in os.walk(HERE))")})
    with contextlib.chdir("p"):
        assert (sweep("game.py:Env"), sweep("game.py:Env")) == ((3, 0), (3, 2))


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_what_a_worker_process_reads_counts(method):
    pay = f"__import__('multiprocessing').get_context({method!r}).Pool(1).apply(__import__('worker').pay)"
    worker = "import os\ndef pay(): return int(open(os.path.dirname(__file__) + '/../pay').read())"
    write({"p/game.py": game(pay), "p/worker.py": worker, "pay": "1"})
    assert sweep() == (1, 0)
    write({"pay": "2"})
    assert sweep() == (2, 0)


def test_a_path_that_the_game_works_out_is_shown_as_the_users_own():
    pay, folder = "open(self.folder + '/pay').read()", ", folder=str(HERE / 'levels')"
    write({"p/game.py": game(pay, made="self.folder = folder", arguments=folder)})
    write({"p/levels/pay": "1", "b/pay": "2"})
    with child.closing():
        assert kinds.load("p/game.py:Env").param("folder").default == str(Path("p/levels").resolve())
    folders = [str(Path(name).resolve()) for name in ("p/levels", "b", "gone")]
    result = balance.sweep("p/game.py:Env", {"folder": folders}, agents="random", episodes=1, workers=1)
    assert result["score"].fillna(0).values.ravel().tolist() == [1, 2, 0]
    assert f"'{folders[2]}/pay'" in "".join(result["error"].values.flat)


def test_of_a_huge_folder_only_what_is_read_is_copied():
    write({f"p/other/{number}": "" for number in range(disk.AT_ONCE.files)})
    pay = "__import__('helper').PAY + len(os.listdir(HERE)) + int((HERE / 'other/7').read_text() or 0)"
    write({"p/game.py": game(pay), "p/helper.py": "PAY = 10"})
    with Path("p/film.mkv").open("wb") as film:
        film.truncate(2 * disk.LIMIT.bytes)
    assert sweep() == (14, 0)
    write({"p/other/8": "1"})
    assert sweep() == (14, 2)
    write({"p/other/7": "1"})
    assert sweep() == (15, 0)
    write({"p/game.py": game("len((HERE / 'film.mkv').open('rb').read(1))")})
    with pytest.raises(
        balance.InputError, match=r"film\.mkv, the game asks for over 100,000 files or 4,000 MB"
    ):
        sweep()


def test_a_program_past_the_limit_is_told_the_cure(program):
    reference = program("3")
    with Path("p/film.mkv").open("wb") as film:
        film.truncate(2 * disk.LIMIT.bytes)
    with pytest.raises(balance.InputError, match=r"4,000 MB.*folder of its own.*files = "):
        sweep(reference)
    assert sweep(program("3", 'files = ["*.js"]')) == (3, 0)


def test_a_build_runs_once_in_the_copy_and_its_folder_is_put_back_too(program, means, quick_load):
    build = 'fs = require("fs"); fs.mkdirSync("dist", { recursive: true });'
    build += 'fs.copyFileSync("pay.txt", "dist/pay")'
    build += '; fs.writeFileSync(process.argv[2] + "/plays", "0")'
    pay = 'number("dist/pay") + number(process.argv[2] + "/plays");'
    pay += 'fs.writeFileSync(process.argv[2] + "/plays", "9")'
    reference = program(pay)
    spec = 'command = ["node", "game.js", "{build}"]\nbuild = ["node", "build.js", "{build}"]'
    write({reference: spec, "p/build.js": build, "p/pay.txt": "1"})
    assert sweep(reference) == (1, 0)
    write({"p/pay.txt": "2"})
    assert means("--game", reference, "--param", "level", 1, "--workers", 2, episodes=20) == ([2], 0)
    assert not Path("p/dist").exists()


def test_a_file_that_is_first_read_after_an_edit_to_another_is_refused():
    names = ("first", "second", "third")
    write(dict.fromkeys(names, "1"))
    workspace, (first, second, third) = (
        Workspace.of(),
        (Use("content", str(Path(n).resolve())) for n in names),
    )
    workspace.note([(GAME, first)])
    later = workspace.origin.began_ns + 10**9
    write({"second": "2", "third": "2"})
    for name in names[1:]:
        os.utime(name, ns=(later, later))
    workspace.note([(GAME, second)])  # the disk as it is now has all that was read
    write({"first": "2"})
    with pytest.raises(Edited, match=r"third, .*first changed during the run"):
        workspace.note([(GAME, third)])
    with pytest.raises(Edited):
        workspace.require_sound()


def test_a_stored_list_of_files_is_judged_as_when_it_was_written():
    """The entries are those that 660d664 wrote for these files."""
    write({"p/levels/1.lvl": "#", "p/levels/notes.txt": "", "p/pay.txt": "1"})
    stored = {
        "game": [
            [".", "exists", "", "folder", ""],
            ["hard", "exists", "", "absent", ""],
            ["levels", "exists", "", "folder", ""],
            ["levels", "matches", "*", "160fe009fe9d1cde", ""],
            ["levels", "matches", "*.lvl", "61a50a3828c42c79", ""],
            ["pay.txt", "content", "", "6b86b273ff34fce1", ""],
        ]
    }

    def outdated():
        reader = listing.Reader(Path("p").resolve(), Workspace.of())
        return listing.labels(listing.outdated(listing.parse(stored)["game"], reader))

    assert outdated() == []
    write({"p/levels/2.lvl": "", "p/pay.txt": "2", "p/hard": ""})
    assert outdated() == ["hard", "levels/*", "levels/*.lvl", "pay.txt"]


def test_documents():
    assert all(map(project.is_document, ["a/README", "LICENSE.txt", "notes.MD", ".swp"]))
    assert not any(map(project.is_document, ["readme.js", "levels/1.txt", "catalog"]))
