"""The probes of tests/cases/probes.py give the same on the host as on real pygame-ce."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from balance.isolation import child
from balance.kinds.pygame import spec
from balance.workspace import Workspace

pytestmark = pytest.mark.long
PROBES = Path(__file__).parents[2] / "cases" / "probes.py"
ATTEMPTS = 5  # of the real thing, whose times a busy machine spoils. A true difference fails them all
SLACK_MS = 30  # under a third of any time that a probe tells from another

# Where the host differs on purpose, and what it gives. docs/pygame.md lists these too.
DELIBERATE = {
    # Nothing needs `init`, and files of sound and fonts may be missing. A wait may be a fraction, and the
    # keys can be iterated. The game's own work takes no time.
    "host_forgives": [[1.0, True], [2, False], [0, 0]],
    "host_has_no_midi": [[True, 0, -1, None, 0], [None, False, None]],
    "host_sends_one_window_event": [[["WindowShown"], [[1280, 720]]]],
    "host_ends_only_the_script": [3, 0, 0],
    "host_has_no_joystick": [[0, None, True]],
    "host_refuses_processes": "The game uses multiprocessing",
    "host_refuses_pools": "The game uses multiprocessing",
    "host_refuses_to_wait_for_the_network": "A thread of the game waits for the network",
}


def probe_names():
    functions = (node for node in ast.parse(PROBES.read_text()).body if isinstance(node, ast.FunctionDef))
    return [node.name for node in functions if any(isinstance(part, ast.Yield) for part in ast.walk(node))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probes")
    shutil.copy(PROBES, folder)
    return folder


@pytest.fixture(scope="module")
def on_host(folder):
    """Each probe's result, and the names of all that is replaced but that no probe called."""

    def play_all(script, names):
        import dataclasses
        from contextlib import closing
        from types import FunctionType

        from balance import usercode
        from balance.errors import InputError
        from balance.hosts.protocol import PixelsNeeded
        from balance.kinds.pygame.runtime.rewrite import Hooks
        from balance.kinds.pygame.runtime.run import ScriptRun
        from balance.stand_ins import routing
        from balance.stand_ins.pygame_input import Input

        script, unprobed = script.in_copy(), set()

        def noting(name, function):
            def noted(*arguments, **keywords):
                if routing.current.table.get("time.sleep"):
                    unprobed.discard(name)
                return function(*arguments, **keywords)

            unprobed.add(name)
            return noted

        def watch_class(kind):
            for name, member in list(vars(kind).items()):
                label = f"{kind.__name__}.{name}"
                if name.startswith("_") and name not in ("__init__", "__new__"):
                    continue
                if isinstance(member, FunctionType):
                    setattr(kind, name, noting(label, member))
                elif isinstance(member, classmethod | staticmethod):
                    setattr(kind, name, type(member)(noting(label, member.__func__)))
                elif isinstance(member, property):
                    setattr(kind, name, member.getter(noting(label, member.fget)))

        def play(name, draws=False):
            probe = dataclasses.replace(script, spec=script.spec.model_copy(update={"args": [name]}))
            with closing(ScriptRun(probe, ".", 0, Hooks(), {}, draws)) as run, run:
                run.frame(Input())
                names = vars(run.modules.loaded["__main__"])
                while not run.is_finished:
                    assert run.input.now < 60_000, "it waits for ever"
                    (x, y), motion, names["motion"] = run.input.position, names["motion"], None
                    run.frame(Input(frozenset(names["held"]), motion and (x + motion[0], y + motion[1])))
                return json.loads(names["result"])

        def result(name):
            try:
                return play(name)
            except PixelsNeeded:
                return play(name, draws=True)
            except InputError as error:
                return str(error).partition(" (")[0].partition(",")[0]
            except Exception as error:
                return usercode.explain(error)

        child.allow(10)
        ScriptRun(script, ".", 0, Hooks(), {}).close()
        classes = set()
        for name in list(routing.real):
            holder, attribute = routing._holder(name)
            stand_in = getattr(holder, attribute)
            if isinstance(stand_in, type):
                classes.add(stand_in)
            else:
                setattr(holder, attribute, noting(name, stand_in))
        for kind in classes:
            watch_class(kind)
        return {name: result(name) for name in names}, sorted(unprobed)

    with child.closing():
        return child.call(
            Workspace.of(folder), play_all, spec.read(str(folder / PROBES.name), None), probe_names()
        )


@pytest.fixture(scope="module")
def x_server(need_program, xvfb):
    need_program("xdotool")
    with xvfb() as environment:
        yield environment | {"SDL_VIDEO_WINDOW_POS": "0,0"}


def on_pygame(name, environment):
    shutil.copy(PROBES, ".")
    drivers = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    command = [sys.executable, PROBES.name, name, "real"]
    done = subprocess.run(
        command, env=os.environ | drivers | environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def are_alike(real, hosted):
    if isinstance(real, list) and isinstance(hosted, list):
        return len(real) == len(hosted) and all(map(are_alike, real, hosted))
    if isinstance(real, dict) and isinstance(hosted, dict) and "ms" in real:
        return abs(real["ms"] - hosted["ms"]) <= SLACK_MS
    return real == hosted


@pytest.mark.parametrize("name", [name for name in probe_names() if name not in DELIBERATE])
def test_the_host_does_as_pygame_does(name, on_host, request):
    environment = request.getfixturevalue("x_server") if name.startswith("played_") else {}
    hosted = on_host[0][name]
    assert isinstance(hosted, list), hosted
    unmatched = dict.fromkeys(range(len(hosted)))
    for _ in range(ATTEMPTS):
        real = on_pygame(name, environment)
        assert len(real) == len(hosted)
        unmatched = {at: real[at] for at in unmatched if not are_alike(real[at], hosted[at])}
        if not unmatched:
            return
    pytest.fail("\n".join(f"{at}: {real} on pygame, but {hosted[at]}" for at, real in unmatched.items()))


@pytest.mark.parametrize("name", DELIBERATE)
def test_the_host_differs_on_purpose(name, on_host):
    assert on_host[0][name] == DELIBERATE[name]


def test_all_that_the_host_replaces_has_a_probe(on_host):
    assert on_host[1] == []
