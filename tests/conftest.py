import gc
import importlib.util
import json
import math
import os
import shutil
import subprocess
import sys
import warnings
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import pytest
from hypothesis import HealthCheck, settings

import balance
from balance import kinds
from balance.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
# A browser, a command in a process of its own, a network namespace: each takes seconds.
LONG_FIXTURES = {"open_page", "spawn", "isolated"}
NEED_TORCH = {"test_networks.py", "test_race_parts.py", "test_zips.py", "test_zip_files.py"}
gc.set_threshold(50_000)  # by default, a fifth of the time goes on searching the libraries for garbage


def pytest_ignore_collect(collection_path, config):
    """The quick tier runs without torch, so it must not even import these."""
    return (config.option.markexpr == "quick" and collection_path.name in NEED_TORCH) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if LONG_FIXTURES & set(item.fixturenames) or item.path.name in NEED_TORCH:
            item.add_marker("long")
        if not (item.get_closest_marker("long") or item.get_closest_marker("slow")):
            item.add_marker("quick")
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Fails a quick test that starts Ray or trains. An autouse fixture would miss those of wider scope."""
    with pytest.MonkeyPatch.context() as patch:
        # Or how busy the machine is would decide whether a test starts Ray.
        patch.setattr("balance.evaluation.evaluator._RAY_START_SECONDS", math.inf)
        if item.get_closest_marker("quick"):
            patch.setattr("balance.cluster.pool.ray_pool", forbidden("start Ray"))
            patch.setattr("balance.training.launch.train_here", forbidden("train"))
            patch.setattr("balance.cluster.pool.cores", lambda: 1)
        return (yield)


def forbidden(action):
    return lambda *_: pytest.fail(f"A quick test may not {action}. Mark it with @pytest.mark.long.")


def skip_or_fail(reason):
    """A check that needs a program of the system's is optional for a user, and required in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def need_package():
    return lambda name: importlib.util.find_spec(name) or skip_or_fail(f"needs {name}")


@pytest.fixture(scope="session")
def need_program():
    def find(*names):
        return next(filter(None, map(shutil.which, names)), None) or skip_or_fail(f"needs {names[0]}")

    return find


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*words):
        capsys.readouterr()
        code = main.execute([str(word) for word in words])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def refused(cli):
    """Runs a command that must be refused in one line, and returns that line."""

    def run(*words):
        outcome = cli(*words)
        assert (outcome.code, outcome.out) == (2, ""), outcome
        *progress, line = outcome.err.splitlines()
        assert all(each.endswith("...") for each in progress), outcome
        return line

    return run


@pytest.fixture
def spawn():
    """Starts the command line as a process of its own."""
    started = []

    def start(*words, prefix=(), **options):
        command = [*prefix, sys.executable, "-m", "balance", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        started.append(subprocess.Popen(command, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def gap_result(tmp_path_factory):
    """A small real result, with cells that are capped and cells that are not."""
    folder = tmp_path_factory.mktemp("gap")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        options = {"agents": ["ppo", "scripted"], "episodes": 12, "max_steps": 1500, "workers": 1}
        balance.sweep("flappy", {"gap": "50:300:25"}, players="perfect", out=folder / "gap.nc", **options)
    return folder / "gap.nc"


@pytest.fixture(scope="session")
def xvfb(need_program):
    """Runs a fresh X server for a block, and gives the environment variables that put a window on it."""
    command = [need_program("Xvfb"), "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-displayfd"]

    @contextmanager
    def run():
        read, write = os.pipe()
        with subprocess.Popen([*command, str(write)], pass_fds=[write], stderr=subprocess.DEVNULL) as server:
            os.close(write)
            try:
                with os.fdopen(read) as announcement:
                    yield {"DISPLAY": f":{announcement.readline().strip()}", "SDL_VIDEODRIVER": "x11"}
            finally:
                server.terminate()

    return run


@pytest.fixture(scope="session")
def browser(need_program):
    from playwright.sync_api import sync_playwright

    # The shell opens a page in a third of the time, since it has no window to build.
    chromium = need_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=quiet) as browser,
    ):
        yield browser


@pytest.fixture
def open_page(browser):
    """Opens an HTML file in Chromium with no network, and fails on any request or script error."""
    problems = []

    def visit(path, width=1000):
        page = browser.new_context(offline=True, viewport={"width": width, "height": 900}).new_page()
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url),
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.goto(Path(path).resolve().as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert problems == []


@pytest.fixture
def toys(root):
    """The toy games and their bot, in the folder `my gamés`."""
    return Path(
        shutil.copytree(root / "tests" / "games", "my gamés", ignore=shutil.ignore_patterns("__pycache__"))
    )


@pytest.fixture
def toy(toys):
    """Sweeps a toy game, by default with its bot, and returns the result and its warnings."""

    def run(game, params, **options):
        options = {"agents": f"{toys}/bot.py:act", "episodes": 6, "workers": 1} | options
        with warnings.catch_warnings(action="ignore", category=balance.BalanceWarning):
            result = balance.sweep(game if "." in str(game) else f"{toys}/toys.py:{game}", params, **options)
        return result.isel(player=0).squeeze("agent") if result.sizes["agent"] == 1 else result, json.loads(
            result.attrs["warnings"]
        )

    return run


@pytest.fixture(scope="module")
def add_kind(tmp_path_factory):
    """Adds a module to `balance.kinds`, here and in child processes, as if it were in that folder."""
    added, patch = [], pytest.MonkeyPatch()

    def add(path, name):
        folder = tmp_path_factory.mktemp("kinds")
        shutil.copy(path, folder / f"{name}.py")
        patch.setattr(kinds, "__path__", [*kinds.__path__, str(folder)])
        added.append(importlib.import_module(f"balance.kinds.{name}"))
        cloudpickle.register_pickle_by_value(added[-1])

    yield add
    patch.undo()
    for module in added:
        cloudpickle.unregister_pickle_by_value(sys.modules.pop(module.__name__))


@pytest.fixture
def isolated(need_program):
    """A command prefix for a network of its own, whose one way out leads nowhere."""
    script = (
        "ip link set lo up && ip link add out type veth peer name nowhere && "
        'ip addr add 192.0.2.1/24 dev out && ip link set out up && ip link set nowhere up && exec "$@"'
    )
    prefix = [need_program("unshare"), "--map-root-user", "--net", "sh", "-c", script, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        skip_or_fail("cannot make a network namespace")
    return prefix


@pytest.fixture(scope="session")
def need_sandbox():
    from balance.isolation import sandbox

    if reason := sandbox.missing():
        skip_or_fail(f"needs a sandbox: {reason}")


@pytest.fixture
def library(root):
    return root / "games" / "programs" / "javascript" / "balance.cjs"


@pytest.fixture
def case(root, library):
    """Copies a case into the working directory, with the library beside any program."""

    def copy(name):
        (source,) = root.glob(f"tests/cases/*/{name}")
        folder = Path(shutil.copytree(source, name))
        for spec in folder.rglob("game.toml"):
            shutil.copy(library, spec.parent)
        return folder

    return copy
