"""Letting a person play a pygame script with its usual controls, in a window that its subprocess opens."""

import math
import os
import time
from collections.abc import Iterator
from typing import Any

from balance import usercode
from balance.builtin.canvas import pygame
from balance.errors import TRY_PLAINLY, RunError
from balance.game.protocol import LOADING_SECONDS, Game, TakesInput
from balance.interactive import window
from balance.interactive.replay import Ending
from balance.isolation import child
from balance.params import Values
from balance.stand_ins.pygame_input import KEY_CODES

REST_SECONDS = 0.6  # a last panicked press should not start the next episode


def episodes(game: Game, changes: Values, seeds: range) -> Iterator[Ending]:
    """Let a person play an episode on each seed until they quit, and yield how each one ends."""
    assert game.workspace is not None
    try:
        endings = child.stream(game.workspace, _play, game, changes, seeds, os.environ.get(window.DRIVER))
        yield from filter(None, endings)
    except child.Lost as lost:
        raise RunError(f"{game.name} stopped: {lost}. The episodes before this one are recorded.") from None


def _play(game: Game, changes: Values, seeds: range, driver: str | None) -> Iterator[Ending]:
    child.allow(LOADING_SECONDS)
    with game.make(changes, render=True) as env:
        env.reset(seed=seeds[0])
        size = _surface(env).get_size()
        window.leave_hidden_display(driver)
        presses = dict.fromkeys(press for action in game.actions.names[1:] for press in action.split("+"))
        hint = ", ".join(dict.fromkeys("mouse" if press.startswith("mouse") else press for press in presses))
        last: list[str] = []
        with window.opened(f"{game.title}: you play", size, "Run it on a desktop.") as screen:
            held: set[int] = set()
            for seed in seeds:
                env.reset(seed=seed)
                message = [*last, f"Play with {hint}", "Esc quits"]
                pressed = _wait_for_press(screen, _surface(env), held, message)
                if screen.closed:
                    return
                yield (ending := _play_episode(game, env, screen, held, pressed, seed))
                last = [f"Last score: {ending['score']:g}"]
                screen.show(_surface(env), f"Score: {ending['score']:g}")
                if not screen.closed:
                    time.sleep(REST_SECONDS)


def _surface(env: Any) -> pygame.Surface:
    picture = env.render()
    return pygame.image.frombuffer(picture.tobytes(), picture.shape[1::-1], "RGB")


def _follow(screen: window.Window, held: set[int]) -> set[int]:
    """Update the `held` keys from the window's events, and return those pressed since the last call."""
    events = screen.key_events()
    for key, is_down in events:
        if is_down:
            held.add(key)
        else:
            held.discard(key)
    return {key for key, is_down in events if is_down}


def _wait_for_press(
    screen: window.Window, frame: pygame.Surface, held: set[int], message: list[str]
) -> set[int]:
    _follow(screen, held)
    while not ((pressed := _follow(screen, held)) or screen.closed):
        child.heartbeat.count += 1
        screen.show(frame, *message)
        screen.wait(1 / 60)
    return pressed


def _play_episode(
    game: Game, env: Any, screen: window.Window, held: set[int], pressed: set[int], seed: int
) -> Ending:
    assert isinstance(game, TakesInput)
    score, seconds, frames, is_over = 0.0, 0.0, 0, False
    while not (is_over or screen.closed):
        before = seconds
        names = frozenset(name for name, code in KEY_CODES.items() if code in held or code in pressed)
        try:
            score, seconds, is_over = game.play_frame(env, names, pygame.mouse.get_pos())
        except usercode.FAILURES as error:
            raise RunError(f"{game.name} failed with {usercode.explain(error)}. {TRY_PLAINLY}") from error
        frames += 1
        if not screen.is_late or frames % 4 == 0:  # on a slow machine, frames are dropped and time is kept
            screen.show(_surface(env))
        screen.wait(min(seconds - before, 1.0))  # the pause after a lost life is kept, but not a long one
        pressed = _follow(screen, held)
    steps, cause = math.ceil(seconds / game.step_seconds), "ended" if is_over else "quit"
    return Ending(score=score, steps=steps, seconds=round(seconds, 2), cause=cause, seed=seed)
