"""The sandbox's limits, against files and a listener on loopback that these tests set up themselves."""

import os
import socket
import sys
import sysconfig
import textwrap
from pathlib import Path

import psutil
import pytest

import balance
from balance.errors import Failure
from balance.isolation.sandbox import Limits, Sandbox

pytestmark = [pytest.mark.usefixtures("need_sandbox"), pytest.mark.long]
LIMITS = Limits(move_seconds=5, game_seconds=20, megabytes=400)


def answer(body, limits=LIMITS, observation=None):
    """What a bot with this body returns in a sandbox, or why it failed."""
    sandbox = Sandbox(limits)
    source = "def act(given):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    try:
        sandbox.ask(([("bot.py", source)], "act", 0, {}), is_move=False)
        return sandbox.ask((observation, None))
    except Failure as failure:
        return str(failure)
    finally:
        sandbox.close()


def test_ordinary_code_runs_with_numpy_threads_printing_and_a_scratch_folder():
    body = """
        import threading, numpy
        worker = threading.Thread(target=lambda: open("note", "w").write("7"))
        worker.start(), worker.join(), print("x" * 100_000)
        return numpy.arange(2) + int(open("note").read()) + len(given)
    """
    assert answer(body, observation="x" * 1_000_000) == [1_000_007, 1_000_008]


def test_it_sees_no_files_and_no_variables_of_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("SITE_SECRET", "1")
    (secret := tmp_path / "site.db").write_text("secret")
    paths = [
        str(secret),
        str(tmp_path),
        balance.__file__ * ("site-packages" not in balance.__file__),
        "/proc/1",
    ]
    body = "import os; return [*map(os.path.exists, given), 'SITE_SECRET' in os.environ]"
    assert answer(body, observation=paths) == [False] * 5


def test_a_folder_within_pythons_own_can_be_hidden():
    folder = str(Path(sysconfig.get_path("stdlib"), "email"))
    assert answer("import os; return os.listdir(given)", observation=folder)
    assert answer("import os; return os.listdir(given)", LIMITS._replace(hidden=(folder,)), folder) == []


@pytest.mark.parametrize("folder", [sysconfig.get_path("purelib"), "/", "/dev/shm"])
def test_it_can_write_nowhere_but_its_scratch_folder(folder):
    assert "Read-only file system" in answer("open(given + '/balance-test', 'w')", observation=folder)


def test_it_cannot_reach_a_listener_on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        body = "import socket; socket.create_connection(tuple(given), 2)"
        assert "ConnectionRefusedError" in answer(body, observation=address)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        socket.create_connection(address).close()  # so the listener was there to be reached


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return len(bytearray(500_000_000))", "took over 400 MB of memory (bot.py, line 2)"),
        ("import mmap; mmap.mmap(-1, 500_000_000)", "Cannot allocate memory"),
        ("import ctypes; assert ctypes.CDLL(None).memfd_create(b'more', 0) >= 0", "AssertionError"),
        ("for name in 'abc': open(name, 'wb').write(bytes(8_000_000))", "No space left"),
        ("import os; os.fork()", "PermissionError"),
        ("import subprocess, sys; subprocess.run([sys.executable, '-V'])", "PermissionError"),
        ("import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "not allowed to raise"),
        ("return 'x' * 100_000", "its answer is over"),
        ("import os; os.write(4, b'\\x80 not JSON\\n'); import time; time.sleep(1)", "wrote on the pipe"),
        ("import os; os._exit(3)", "exit code 3"),
        ("return (", "SyntaxError: '(' was never closed (bot.py, line 2)"),
    ],
)
def test_its_limits_hold(body, reason):
    assert reason in answer(body)


def test_time_is_limited_and_no_process_is_left():
    before = set(psutil.Process().children(recursive=True))
    assert answer("import time; time.sleep(60)", Limits(0.3, 20, 400)) == "a move took it over 0.3 s"
    assert answer("import time; time.sleep(60)", Limits(20, 0.8, 400)) == "a game took it over 0.8 s"
    assert set(psutil.Process().children(recursive=True)) <= before


def test_cpu_time_counts_between_moves_too():
    sandbox = Sandbox(Limits(1, 0.5, 400))
    source = "import threading\ndef spin():\n    while True: pass\n"
    source += "def act(_): threading.Thread(target=spin).start()"
    sandbox.ask(([("bot.py", source)], "", 0, {}), is_move=False)
    sandbox.ask((None, None))
    sandbox._process.wait(60)
    with pytest.raises(Failure, match=r"over 0\.5 s of CPU time"):
        sandbox.ask((None, None))


def test_a_tournament_can_use_it(root, tmp_path):
    Path("nim.toml").write_text(
        f"command = {[sys.executable, '-S', str(root / 'tests/games/program.py'), 'nim']!r}"
    )
    Path("best.py").write_text("def act(seen):\n    return max(int(seen[0]) % 4 - 1, 0)\n")
    Path("nosy.py").write_text(f"open({os.fspath(tmp_path / 'best.py')!r})\n\ndef act(seen):\n    return 0\n")
    Path("wild.py").write_text("def act(seen):\n    return 0.5\n")
    agents = ["best.py:act", "nosy.py:act", "wild.py:act", "random"]
    with pytest.warns(balance.BalanceWarning):
        result = balance.tournament("nim.toml", agents, episodes=2, sandbox=True, workers=1)
    assert result["forfeits"].keys() == {"nosy.act", "wild.act"}
    assert "FileNotFoundError" in result["forfeits"]["nosy.act"]
    assert "it answered 0.5" in result["forfeits"]["wild.act"]
    assert result["standings"][0]["name"] == "best.act"
