"""Runs a pygame script with no part of balance, as the yardstick for its scores and its speed.

Only the keyboard, the clock and sound are replaced. It reads a job as JSON, and prints a list of results:

    {"script": PATH, "draws": BOOL, "watch": EXPRESSION, "games": [{"seed": N, "keys": [[KEY, ...], ...]}]}

`keys` has those that are down in each frame. `watch` is evaluated where the script shows each frame.
"""

import collections
import json
import os
import random
import runpy
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy", PYGAME_HIDE_SUPPORT_PROMPT="1")
import pygame

real_clock, real_set_mode = time.perf_counter, pygame.display.set_mode


class Done(BaseException):
    pass


class Quiet:
    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return Quiet


def play(job: dict[str, Any], seed: int, keys: list[list[int]]) -> dict[str, Any]:
    """What `watch` gave in each frame, and the real time at which each was shown."""
    now, held, watched, times, polls = [0.0], collections.defaultdict(bool), [], [], [0]
    watch = compile(job["watch"], "watch", "eval") if job.get("watch") else None
    events: list[pygame.Event] = []

    def flip(*_: Any) -> None:
        if not (polls[0] or times):  # a picture before the game's loop has begun
            return
        times.append(real_clock())
        if watch:
            frame = sys._getframe(1)
            watched.append(eval(watch, frame.f_globals, {**frame.f_locals, "function": frame.f_code.co_name}))
        if len(times) >= len(keys):
            raise Done
        down, polls[0] = keys[len(times)], 0
        if down != keys[len(times) - 1]:
            events.extend(
                pygame.Event(pygame.KEYUP, key=k) for k in sorted(held) if held[k] and k not in down
            )
            events.extend(pygame.Event(pygame.KEYDOWN, key=key) for key in sorted(down) if not held[key])
            held.update({key: key in down for key in (*held, *down)})

    def get(kind: Any = None) -> list[pygame.Event]:
        polls[0] += 1
        if polls[0] > 100:  # it is waiting for a key
            flip()
        taken = [event for event in events if kind in (None, event.type)]
        events[:] = [event for event in events if kind not in (None, event.type)]
        return taken

    class Clock:
        def tick(self, rate: float) -> float:
            now[0] += int(1000 / rate)  # as pygame rounds it
            return int(1000 / rate)

    def set_mode(*arguments: Any) -> pygame.Surface:
        screen = real_set_mode(*arguments)
        if not job["draws"]:
            screen.set_clip((0, 0, 0, 0))  # with no room, every drawing call returns at once
        return screen

    pygame.display.flip = pygame.display.update = flip
    pygame.display.set_mode, pygame.event.get, pygame.key.get_pressed = set_mode, get, lambda: held
    pygame.time.Clock = pygame.Clock = Clock
    pygame.time.get_ticks, pygame.time.wait = lambda: int(now[0] + 1e-6), lambda _: 0
    pygame.mixer.Sound, pygame.mixer.music = Quiet, Quiet()
    pygame.mouse.set_pos = lambda *_: None
    time.time = lambda: 1_700_000_000 + seed + now[0] / 1000
    script, loaded = Path(job["script"]), set(sys.modules)
    os.chdir(script.parent)
    sys.path.insert(0, str(script.parent))
    random.seed(seed)
    started = real_clock()
    with suppress(Done, SystemExit):
        runpy.run_path(str(script), run_name="__main__")
    for name in set(sys.modules) - loaded:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(script.parent)):
            del sys.modules[name]
    return {"watched": watched, "times": [moment - started for moment in times]}


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    request, out, sys.stdout = json.load(sys.stdin), sys.stdout, sys.stderr
    json.dump([play(request, game["seed"], game["keys"]) for game in request["games"]], out)
