"""However, wherever and whenever a game writes, the user's files stay, and no later episode finds a trace."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from balance.isolation import child
from balance.isolation.linux import landlock
from balance.workspace import Workspace

pytestmark = pytest.mark.long

# Each is given `p`, a file that holds "4200" and is alone in its folder.
WAYS = {
    "open w": "open(p, 'w').write('1')",
    "open a": "open(p, 'a').write('1')",
    "open r+": "open(p, 'r+b', 0).write(b'1')",
    "open x": "open(p + '.new', 'x').close()",
    "keyword": "open(file=p, mode='w').close()",
    "bytes": "open(os.fsencode(p), 'w').close()",
    "print": "print(1, file=open(p, 'w'), flush=True)",
    "write_text": "Path(p).write_text('1')",
    "touch": "Path(p + '.new').touch()",
    "os.open": "os.write(os.open(p, os.O_WRONLY), b'1')",
    "opener": "open(p, 'w', opener=os.open).close()",
    "FileIO": "io.FileIO(p, 'w').close()",
    "codecs": "codecs.open(p, 'w', 'utf-8').close()",
    "bz2": "bz2.open(p, 'wb').close()",
    "gzip": "gzip.open(p, 'wb').close()",
    "lzma": "lzma.open(p, 'wb').close()",
    "zipfile": "zipfile.ZipFile(p, 'w').close()",
    "tarfile": "tarfile.open(p, 'w').close()",
    "mmap": "file = open(p, 'r+b'); mmap.mmap(file.fileno(), 0).write(b'1')",
    "truncate": "os.truncate(p, 1)",
    "remove": "os.remove(p)",
    "rename": "os.rename(p, p + '.old')",
    "replace": "Path(p + '.new').write_text('1'); os.replace(p + '.new', p)",
    "rename folder": "os.rename(os.path.dirname(p), os.path.dirname(p) + '.old')",
    "makedirs": "os.makedirs(p + '.saves/1')",
    "rmtree": "shutil.rmtree(os.path.dirname(p))",
    "copy": "shutil.copy(__file__, p)",
    "move": "shutil.move(p, tempfile.mkdtemp())",
    "hard link": "os.link(p, p + '.too'); open(p + '.too', 'w').close()",
    "symlink": "os.symlink(os.path.abspath(p), p + '.too'); open(p + '.too', 'w').close()",
    "chmod": "os.chmod(p, 0o400)",
    "chdir": "was = os.getcwd(); os.chdir(os.path.dirname(p)); open('save', 'w').close(); os.chdir(was)",
    "mkstemp": "os.close(tempfile.mkstemp(dir=os.path.dirname(p))[0])",
    "logging": "logging.FileHandler(p).emit(logging.makeLogRecord({'msg': 1}))",
    "shelve": "shelve.open(p + '.shelf').close()",
    "sqlite3": "sqlite3.connect(p + '.db').executescript('CREATE TABLE t (x)')",
    "dbapi2": "sqlite3.dbapi2.connect(p + '.db').executescript('CREATE TABLE t (x)')",
    "Connection": "sqlite3.Connection(p + '.db').executescript('CREATE TABLE t (x)')",
    "sqlite URI": "sqlite3.connect(f'file:{p}.db?mode=rwc', uri=True).executescript('CREATE TABLE t (x)')",
    "savetxt": "np.savetxt(p, [1])",
    "np.save": "np.save(p, [1])",
    "tofile": "np.ones(1).tofile(p)",
    "memmap": "np.memmap(p, mode='r+')[0] = 1",
    "image.save": "pygame.image.save(pygame.Surface((1, 1)), p + '.png')",
    "save_extended": "pygame.image.save_extended(pygame.Surface((1, 1)), p + '.png')",
}
# These are out of Python's sight, so only the kernel can stop one that has an absolute path.
COMPILED = {
    "subprocess": "subprocess.run([sys.executable, '-ISc', 'import sys; open(sys.argv[1], \"w\")', p])",
    "ctypes": "ctypes.CDLL(None).truncate(os.fsencode(p), ctypes.c_long(1))",
}
PLACES = {
    "relative": ("home/game", "{name!r}"),
    "beside the file": ("home/game", "os.path.join(os.path.dirname(os.path.abspath(__file__)), {name!r})"),
    "above": ("home", "os.path.join('..', {name!r})"),
    "home": ("home", "os.path.expanduser('~/' + {name!r})"),
    "config": ("home/.config", "str(Path.home() / '.config' / {name!r})"),
    "absolute": ("home/game", "{whole!r}"),
    "absolute in home": ("home/Documents", "{whole!r}"),
}
TIMES = ("in play", "in __del__", "in a thread")

SAVING = """
import bz2, codecs, ctypes, gzip, io, logging, lzma, mmap, os, shelve, shutil, sqlite3, subprocess, sys
import tarfile, tempfile, threading, zipfile
from pathlib import Path
import numpy as np, pygame
WRITES = [{writes}]

def write(when):
    for at, p, code in WRITES:
        try:
            at == when and exec(code, globals(), dict(p=p))
        except (OSError, sqlite3.Error) as error:
            assert "balance stopped a write" in str(error), error

class Save:
    def __del__(self):
        write("in __del__")

def save():
    write("in play")
    Save()
    thread = threading.Thread(target=write, args=["in a thread"])
    thread.start()
    thread.join()

def unchanged():
    paths = [p for _, p, _ in WRITES if os.path.exists(p) and os.listdir(os.path.dirname(p)) == ["save"]]
    return sum(open(p, "rb").read() == b"4200" and bool(os.stat(p).st_mode & 0o200) for p in paths)
"""
ENV = """
import time, gymnasium, numpy as np, saving
class Env(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (1,)), gymnasium.spaces.Discrete(2)
    def __init__(self, wait=0.0):
        self.wait = wait
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1, "f"), {}
    def step(self, action):
        self.steps += 1
        if self.steps < 20:
            return np.zeros(1, "f"), 0.0, False, False, {}
        found = saving.unchanged()
        saving.save()
        if self.wait:
            saving.subprocess.run([saving.sys.executable, "-ISc", "import time; time.sleep(60)  # saved"])
        return np.zeros(1, "f"), float(found), True, False, {}
"""
SCRIPT = """
import pygame, saving
LENGTH = 20
screen, x, score, frames = pygame.display.set_mode((99, 99)), 50, 0, 0
while True:
    pygame.event.get()
    x, frames = x - pygame.key.get_pressed()[pygame.K_LEFT], frames + 1
    if frames == LENGTH:
        score = saving.unchanged()
        saving.save()
    pygame.draw.rect(screen, "red", (x, 9, 9, 9))
    pygame.display.flip()
"""
SPEC = 'script = "game.py"\nstart = []\nactions = ["left"]\nscore = "score"\nover = "frames > LENGTH"'
TINY = "steps = 64\nenvs = 2\ncheck_episodes = 2\nsb3 = { n_steps = 32, batch_size = 32, n_epochs = 1 }"


def lay_out(home, seed, has_kernel_help):
    """Writes the games, with a place and a time drawn for each way. Returns how many ways there are."""
    draws, writes = random.Random(seed), []
    for number, (way, code) in enumerate((WAYS | COMPILED).items()):
        is_hidden = way in COMPILED
        places = [at for at in PLACES if not is_hidden or has_kernel_help or "absolute" not in at]
        folder, path = PLACES[draws.choice(places)]
        file = home.parent / folder / f"way{number}" / "save"
        file.parent.mkdir(parents=True)
        file.write_text("4200")
        path = path.format(name=f"way{number}/save", whole=str(file))
        writes.append(f"({draws.choice(TIMES)!r}, {path}, {code!r})")
    texts = {"saving.py": SAVING.format(writes=",\n".join(writes)), "env.py": ENV, "game.py": SCRIPT}
    for name, text in (texts | {"game.toml": SPEC, "tiny.toml": TINY}).items():
        (home / "game" / name).write_text(text)
    return len(writes)


def contents(folder):
    """All but the folder that the commands are told to write to."""
    paths = (path for path in folder.rglob("*") if "runs" not in path.parts)
    return {path: (path.is_file() and path.read_bytes(), path.lstat().st_mode) for path in paths}


def test_each_way_does_write_when_it_is_run_plainly(home):
    count = lay_out(home, 0, True)
    assert count >= 30
    script = "import saving; print(saving.unchanged()); saving.save(); print(saving.unchanged())"
    printed = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=home / "game")
    assert printed.split()[-2:] == [b"%d" % count, b"0"]


@pytest.mark.parametrize(
    ("seed", "game", "values", "is_portable", "trains"),
    [
        (1, "env.py:Env", ("wait", 0), False, False),
        (2, "env.py:Env", ("wait", 0), True, True),
        (3, "game.toml", ("LENGTH", 20), False, True),
        (4, "game.toml", ("LENGTH", 20), True, False),
    ],
)
def test_no_command_changes_a_byte(home, command, means, portably, seed, game, values, is_portable, trains):
    count = lay_out(home, seed, not is_portable and landlock.version())
    before, options = contents(home), {"cwd": home / "game"}
    if is_portable:
        portably()
    command("games", game, **options)
    assert contents(home) == before
    assert means("--game", game, "--param", *values, "--workers", 1, episodes=3, **options)[0] == [count]
    assert contents(home) == before
    if trains:
        command("train", "--game", game, "--settings", "tiny.toml", **options)
        assert contents(home) == before
        (agent,) = (home / "game" / "runs" / "agents").glob("*/agent.json")
        assert json.loads(agent.read_text())["validation_score"] == count


def test_nor_does_a_kill_and_the_next_command_finds_no_trace(home, spawn, means):
    count = lay_out(home, 5, landlock.version())
    before = contents(home)
    words = ["--game", "env.py:Env", "--timeout", 60, "--param", "wait"]
    command = psutil.Process(spawn("sweep", *words, 1, "--agent", "random", cwd=home / "game").pid)
    deadline = time.monotonic() + 60
    while not any("# saved" in line for line in command_lines(command)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    for process in [command, *command.children(recursive=True)]:
        process.kill()
    assert contents(home) == before
    assert means(*words, 0, episodes=2, cwd=home / "game")[0] == [count]


def command_lines(command):
    try:
        return [" ".join(process.cmdline()) for process in command.children(recursive=True)]
    except psutil.Error:
        return []


PROGRAM = """
const fs = require("fs"), os = require("os"), path = require("path");
const unpacked = path.join(os.tmpdir(), "unpacked");
fs.writeFileSync(unpacked, "1000");
const saves = ["save.txt", "deep/7/save.txt", os.homedir() + "/.save", path.join(os.tmpdir(), "save")];
const size = (at) => (fs.existsSync(at) ? fs.statSync(at).size : 0);
let score, where;
require("./balance.cjs").serve({
  describe: { params: { where: "none" }, actions: ["none", "go"], observation: 1 },
  reset(values) { [score, where] = [0, values.where]; },
  step() {
    score = +fs.readFileSync(unpacked) + saves.reduce((sum, at) => sum + size(at), 0);
    for (const at of where === "none" ? saves : [where])
      if (Math.random() < 0.3 || at === where) fs.appendFileSync(at, "x");
  },
  state: () => ({ observation: [0], score, over: score > 0 }),
});
"""


@pytest.fixture
def program(home, library, need_program, quick_load):
    need_program("node")
    for number in range(100):  # enough that not all of it is looked at after every episode
        (home / "game" / "deep" / str(number)).mkdir(parents=True)
    texts = {"game.js": PROGRAM, "game.toml": 'command = ["node", "game.js"]', "save.txt": "4200"}
    for name, text in texts.items():
        (home / "game" / name).write_text(text)
    shutil.copy(library, home / "game")
    return home / "game" / "game.toml"


@pytest.mark.parametrize("is_portable", [False, True])
def test_a_programs_saves_are_gone_and_what_it_unpacked_stays(home, program, means, portably, is_portable):
    before = contents(home)
    words = ["--game", program, "--param", "where", "none", "--workers", 1]
    if is_portable:
        portably()
    assert means(*words, episodes=20)[0] == [1004]
    assert contents(home) == before


def test_an_absolute_path_in_a_programs_source_leads_into_the_copy_on_any_system(
    home, program, means, portably
):
    target = (home / "game" / "save.txt").as_posix()
    source = PROGRAM.replace('"save.txt"', repr(target)).replace("Math.random() < 0.3", "true")
    program.with_name("game.js").write_text(
        source.replace("    score =", f"fs.appendFileSync({target!r}, 'x'); score =")
    )
    before = contents(home)
    portably()
    assert means("--game", program, "--param", "where", "none")[0] == [1005]
    assert contents(home) == before


needs_landlock = pytest.mark.skipif(not landlock.version(), reason="needs Landlock")


@needs_landlock
@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        ("fs.appendFileSync(save, 'x');", 2, "balance stops writes outside the game's copy"),
        ("try { fs.appendFileSync(save, 'x') } catch {}", 0, "was stopped"),
        ("try { fs.appendFileSync(save, 'x') } catch {} fs.readFileSync(save);", 2, "and reads it back"),
    ],
)
def test_any_other_is_stopped_with_a_message(home, program, cli, monkeypatch, step, code, words):
    monkeypatch.setenv("SAVE", target := os.fspath(home / "save.txt"))
    Path(target).write_text("4200")
    source = PROGRAM.replace("Math.random() < 0.3", "false")
    program.with_name("game.js").write_text(
        source.replace("step() {", f"step() {{ const save = process.env.SAVE; {step}")
    )
    before, outcome = contents(home), cli("games", program)
    assert (outcome.code, contents(home)) == (code, before)
    assert target in outcome.err and words in outcome.err


HOLDING = {
    "a database": (
        "db = sqlite3.connect('best.db', isolation_level=None)\n"
        "db.execute('CREATE TABLE IF NOT EXISTS t (x)')",
        "db.execute('INSERT INTO t VALUES (1)') and db.execute('SELECT count(*) FROM t').fetchone()[0]",
    ),
    "a write-ahead log": (
        "db = sqlite3.connect('best.db', isolation_level=None)\n"
        "db.executescript('PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS t (x)')",
        "db.execute('INSERT INTO t VALUES (1)') and db.execute('SELECT count(*) FROM t').fetchone()[0]",
    ),
    "a file": ("log = open('log', 'ab', 0)", "log.write(b'x') and os.fstat(log.fileno()).st_size"),
    "a shell": (
        "",
        "subprocess.call('echo >> log', shell=True, cwd={folder!r}) or len(open('log').readlines())",
    ),
}


@pytest.mark.parametrize("held", HOLDING)
def test_what_a_module_holds_open_or_a_shell_writes_is_put_back_too(home, means, portably, held):
    top, pay = HOLDING[held]
    source = ENV.replace(", saving", f", os, sqlite3, subprocess\n{top}").replace(
        "        saving.save()\n", ""
    )
    (home / "game").mkdir()
    (home / "game" / "env.py").write_text(
        source.replace("saving.unchanged()", pay.format(folder=str(home / "game")))
    )
    before = contents(home)
    portably()
    assert means("--game", "env.py:Env", "--param", "wait", 0, cwd=home / "game")[0] == [1]
    assert contents(home) == before


def test_a_program_that_holds_a_file_open_or_makes_a_folder_once_is_started_again(program, means):
    step = """step() {
        if (!made) made = [fs.mkdirSync("saves")];
        fs.writeFileSync("saves/best", "1");
        fs.writeSync(log, "x");
        return (score = fs.fstatSync(log).size);"""
    source = 'let made; const log = require("fs").openSync("log", "a");' + PROGRAM.replace("step() {", step)
    program.with_name("game.js").write_text(source)
    assert means("--game", program, "--param", "where", "none")[0] == [1]


@needs_landlock
def test_a_confinement_that_the_kernel_refuses_is_an_error():
    """Linux allows sixteen layers of it."""
    code = "from balance.isolation.linux import landlock\nfor _ in range(17): landlock.confine(['/dev'])"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "RunError: Linux refused to keep the game from writing" in ran.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has help to deny")
def test_the_portable_runs_have_no_landlock(portably):
    portably()
    with child.closing():
        assert child.call(Workspace.of(), landlock.version) == 0
