"""Whichever way the game's process ends, those that it started end too."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from balance.isolation import child
from balance.workspace import Workspace

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses sh")
GAME = """
import ctypes, os, subprocess, time
from balance.isolation import child
from balance.workspace import Workspace

def play(ending):
    orphan = ["sh", "-c", "sleep 99 >/dev/null & echo $!"]
    pids = [os.getpid(), subprocess.Popen(["sleep", "99"]).pid]
    for options in ({}, {"env": {}}, {"start_new_session": True}):
        pids.append(int(subprocess.check_output(orphan, **options)))
    if not (forked := os.fork()):
        time.sleep(99)
    child.allow(0.3 if ending == "hangs" else 99)
    yield [*pids, forked]
    if ending == "crashes":
        os._exit(9)
    if ending != "returns":
        ctypes.PyDLL(None).sleep(99)  # holds the interpreter's lock, so no thread of its own can act
"""
PARENT = """
import game, signal
from balance.isolation import child
from balance.workspace import Workspace
signal.signal(signal.SIGINT, signal.default_int_handler)  # in a shell's background it is ignored
for pids in child.stream(Workspace.of(), game.play, "stays"):
    print(*pids, flush=True)
"""


def survivors(pids):
    for _ in range(200):
        alive = []
        for pid in pids:
            with contextlib.suppress(psutil.NoSuchProcess):
                alive += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
        if not alive:
            break
        time.sleep(0.05)
    return alive


@pytest.mark.long
@pytest.mark.parametrize(
    ("ending", "lost"), [("returns", ""), ("crashes", "exit code 9"), ("hangs", "no step")]
)
def test_they_end_with_the_game(monkeypatch, ending, lost):
    monkeypatch.setattr("balance.isolation.family.TIDYING_SECONDS", 0.1)
    exec(GAME, game := {"__name__": "unimportable"})
    with child.closing():
        answers = child.stream(Workspace.of(), game["play"], ending)
        pids = next(answers)
        with pytest.raises(child.Lost, match=lost) if lost else contextlib.nullcontext():
            list(answers)
    assert (len(pids), survivors(pids)) == (6, [])


@pytest.mark.long
def test_they_end_when_the_run_is_interrupted_or_killed():
    Path("game.py").write_text(GAME)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    runs, pids = [subprocess.Popen([sys.executable, "-c", PARENT], **pipes) for _ in range(2)], []
    for run, ending in zip(runs, (signal.SIGINT, signal.SIGKILL), strict=True):
        pids += map(int, run.stdout.readline().split())
        run.send_signal(ending)
    for run in runs:
        run.communicate(timeout=60)
    assert (len(pids), survivors(pids)) == (12, [])
