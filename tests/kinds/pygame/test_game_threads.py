"""A script's threads follow the game's clock and end with its episode, or the game is refused."""

import gc
import sys
import weakref
from contextlib import closing
from pathlib import Path

import pytest

from balance.errors import InputError
from balance.isolation import child
from balance.kinds.pygame import spec

SPEC = 'actions = ["left"]\nstart = []\nscore = "len(made)"\nover = "frames == 95"'
TOP = """
import queue, threading
made = []
def in_thread(function):
    threading.Thread(target=function, daemon=True).start()
"""
# Each makes a thing every 0.2 s, of which there are seven in 95 frames.
SPAWNERS = {
    "sleep": "@in_thread\ndef spawn():\n    while True:\n        time.sleep(0.2)\n        made.append(1)",
    "clock": "@in_thread\ndef spawn():\n    own = pygame.Clock()\n"
    "    while own.tick(5):\n        made.append(1)",
    "timer": "def again():\n    threading.Timer(0.2, lambda: (made.append(1), again())).start()\nagain()",
    "polling the time": "@in_thread\ndef spawn():\n    began = time.time()\n    while True:\n"
    "        if time.time() - began > 0.2 * (len(made) + 1):\n            made.append(1)",
    "polling a flag": "due = []\n@in_thread\ndef spawn():\n    while True:\n        if due:\n"
    "            made.append(due.pop())\n@in_thread\ndef ask():\n    while not threading.Event().wait(0.2):\n"
    "        due.append(1)",
    "a bare except": "@in_thread\ndef spawn():\n    while True:\n        try:\n"
    "            queue.Queue().get(timeout=0.2)\n        except:\n            made.append(1)",
}


@pytest.mark.long
@pytest.mark.parametrize("spawner", SPAWNERS)
def test_a_thread_spawns_by_the_games_time(loaded, spawner):
    script = loaded(spec=SPEC, top=TOP + SPAWNERS[spawner])
    assert [script.score(), script.score()] == [7, 7]
    assert script.game.step_seconds == pytest.approx(4 * 0.016)


@pytest.mark.parametrize("then", ["", "thread.join()", "while thread.is_alive():\n    time.sleep(0.001)"])
def test_the_game_may_run_in_a_thread(loaded, then):
    script = loaded(
        top="import threading", main=f"thread = threading.Thread(target=play)\nthread.start()\n{then}"
    )
    assert script.play()[:2] == (9, pytest.approx(94 * 0.016, abs=0.02))


def test_a_thread_may_end_the_game(loaded):
    script = loaded(
        spec='score = "frames"', top="import threading\nthreading.Timer(1, os._exit, [0]).start()"
    )
    assert script.score() == 63


@pytest.mark.long
def test_a_thread_that_never_waits_is_refused(loaded):
    top = TOP + "@in_thread\ndef count():\n    global STEP\n    while True:\n        STEP += 1"
    with pytest.raises(InputError, match=r"without ever waiting \(game.py, line \d+\).*time.sleep"):
        loaded(top=top)


def test_a_second_window_is_refused_though_the_game_catches_errors(loaded):
    with pytest.raises(InputError, match="second window"):
        loaded(top="one = pygame.Window()\ntry:\n    pygame.Window()\nexcept Exception:\n    pass")


def after_closing(workspace, frames):
    """What game.py has added to `sys.said` by the time its run is closed, and then by a collection."""

    def play(script):
        from balance.kinds.pygame.runtime.rewrite import Hooks
        from balance.kinds.pygame.runtime.run import ScriptRun
        from balance.stand_ins.pygame_input import Input

        sys.said = []
        with closing(ScriptRun(script.in_copy(), ".", 0, Hooks(), {})) as run, run:
            for _ in range(frames):
                if not run.is_finished:
                    run.frame(Input())
            sys.kept = run.top_frame
        said, sys.kept = list(sys.said), None
        gc.collect()
        return said, sys.said

    return child.call(workspace, play, spec.read("game.py", None))


@pytest.mark.parametrize("frames", [5, 200], ids=["cut short", "ended"])
def test_a_saving_thread_finishes_and_a_daemon_stops_before_close_returns(shared_child, write_game, frames):
    top = TOP + "def save():\n    time.sleep(2)\n    sys.said.append('saved')\n"
    top += "@in_thread\ndef idle():\n    try:\n        time.sleep(999)\n"
    top += "    finally:\n        sys.said.append('stopped')"
    write_game(
        top=top,
        main="try:\n    play()\nfinally:\n    threading.Thread(target=save).start()\n    pygame.quit()",
    )
    assert after_closing(shared_child, frames) == (["saved", "stopped"],) * 2


def test_finalizers_run_once_within_close(shared_child, write_game):
    top = "class Saver:\n    def __del__(self):\n        sys.said.append(LIFETIME)\n"
    top += "kept = Saver()\nkept.me = kept"
    write_game(top=top, setup="own = Saver()")
    said, later = after_closing(shared_child, 5)
    assert said == later == [95, 95]


def test_a_class_in_a_librarys_cache_does_not_keep_its_closed_run(shared_child, write_game):
    write_game(top="import typing\nclass Rock:\n    def fall(self): ...\nrocks: typing.List[Rock] = []")

    def is_freed(script):
        from balance.kinds.pygame.runtime.rewrite import Hooks
        from balance.kinds.pygame.runtime.run import ScriptRun
        from balance.stand_ins.pygame_input import Input

        with closing(ScriptRun(script.in_copy(), ".", 0, Hooks(), {})) as run, run:
            run.frame(Input())
        left = weakref.ref(run)
        del run
        gc.collect()
        return left() is None

    assert child.call(shared_child, is_freed, spec.read("game.py", None))


def test_two_asyncio_scripts_can_be_played_at_once(loaded, write_game):
    path = Path(write_game(top="import asyncio", tick="await asyncio.sleep(0.1)", main="asyncio.run(play())"))
    path.write_text(path.read_text().replace("def play", "async def play"))
    script = loaded("game.py")

    def scores(game):
        with game.make({}) as first, game.make({}) as second:
            first.reset(seed=0), second.reset(seed=1)
            return [[env.step(0)[4]["score"] for env in (first, second)] for _ in range(40)][-1]

    assert child.call(script.game.workspace, scores, script.game) == [4, 4]
