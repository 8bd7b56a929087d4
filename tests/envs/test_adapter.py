"""The Adapter's keys, events and clock."""

from pathlib import Path

import numpy as np
import pytest

import balance


def test_the_adapter_holds_keys_sends_events_and_keeps_time():
    import pygame
    from gymnasium.utils.env_checker import check_env

    class Recorder(balance.Adapter):
        keys, frames_per_step, frame_rate = ([], [pygame.K_a]), 2, 50

        def start(self):
            self.log = []

        def frame(self):
            events = [event.type for event in pygame.event.get()]
            self.log.append((pygame.key.get_pressed()[pygame.K_a], events, pygame.time.get_ticks()))

        def observe(self):
            return [np.random.random(), len(self.log)]

        def score(self):
            return 3 * len(self.log)

        def is_over(self):
            return len(self.log) == 5

    env, real = Recorder(), pygame.key.get_pressed
    env.reset(seed=0)
    assert [env.step(action)[1:3] for action in (1, 1, 0)] == [(6, False), (6, False), (3, True)]
    assert env.log == [
        (True, [pygame.KEYDOWN], 20),
        (True, [], 40),
        (True, [], 60),
        (True, [], 80),
        (False, [pygame.KEYUP], 100),
    ]
    assert pygame.key.get_pressed is real
    with pytest.warns(UserWarning, match="infinity"):
        check_env(Recorder(), skip_render_check=True)


def test_the_adapters_timers_and_posted_events_go_by_the_games_time():
    import pygame

    spawn, twice, echo = (pygame.USEREVENT + number for number in range(3))

    class Timed(balance.Adapter):
        keys, frame_rate = ([], [pygame.K_a]), 10

        def start(self):
            self.log = []
            pygame.time.set_timer(spawn, 250)
            pygame.time.set_timer(pygame.event.Event(twice), 100, loops=2)

        def frame(self):
            self.log += [(pygame.time.get_ticks(), event.type) for event in pygame.event.get()]
            if pygame.time.get_ticks() == 800:
                pygame.time.set_timer(spawn, 0)
                pygame.event.post(pygame.event.Event(echo))

        observe, score, is_over = (lambda _: [0]), (lambda _: 0), (lambda _: False)

    env = Timed()
    for _ in range(2):
        env.reset(seed=0)
        for _ in range(15):
            env.step(0)
        assert env.log == [(100, twice), (200, twice), (300, spawn), (500, spawn), (800, spawn), (900, echo)]


def logged(read, keys, actions):
    """What `read` returns in each frame of an Adapter that plays these actions."""

    class Reader(balance.Adapter):
        def start(self):
            self.log = []

        def frame(self):
            self.log.append(read())

        observe, score, is_over = (lambda _: [0]), (lambda _: 0), (lambda _: False)

    env = Reader()
    env.keys = keys
    env.reset(seed=0)
    for action in actions:
        env.step(action)
    return env.log


def test_every_way_of_reading_the_keyboard_sees_the_agents_keys():
    import pygame

    keys, actions = ([], [pygame.K_a], [pygame.K_LSHIFT, pygame.K_a]), (1, 1, 0, 2)

    def typed():
        events = iter(pygame.event.poll, pygame.event.Event(pygame.NOEVENT))
        return [(e.unicode, e.mod) for e in events if e.type == pygame.KEYDOWN and e.key == pygame.K_a]

    assert logged(lambda: pygame.key.get_just_pressed()[pygame.K_a], keys, actions) == [1, 0, 0, 1]
    assert logged(lambda: pygame.key.get_just_released()[pygame.K_a], keys, actions) == [0, 0, 1, 0]
    assert logged(lambda: pygame.key.get_mods(), keys, actions) == [0, 0, 0, pygame.KMOD_LSHIFT]
    assert logged(typed, keys, actions) == [[("a", 0)], [], [], [("A", pygame.KMOD_LSHIFT)]]


def test_an_action_may_move_and_click_the_mouse():
    import pygame

    def read():
        clicks = [event.pos for event in pygame.event.get(pygame.MOUSEBUTTONDOWN)]
        return pygame.mouse.get_pos(), pygame.mouse.get_pressed()[0], clicks

    assert logged(read, ([], [(5, 6)], [(7, 8), pygame.BUTTON_LEFT]), (1, 2, 0)) == [
        ((5, 6), False, []),
        ((7, 8), True, [(7, 8)]),
        ((7, 8), False, []),
    ]


GAME = """
import pygame
from pygame.key import get_pressed
from pygame.time import Clock

pygame.init()
pygame.time.set_timer(pygame.USEREVENT, 100)
clock = Clock()

import balance

class Game(balance.Adapter):
    keys, frame_rate = ([], [pygame.K_a]), 50
    def __init__(self, counts="timer"):
        self.counts = counts
    def start(self):
        self.frames, self.totals = 0, dict(timer=0, milliseconds=0, presses=0)
    def frame(self):
        self.frames += 1
        self.totals["timer"] += len(pygame.event.get(pygame.USEREVENT))
        self.totals["milliseconds"] += clock.tick(50)
        self.totals["presses"] += get_pressed()[pygame.K_a]
    def observe(self):
        return [self.frames]
    def score(self):
        return self.totals[self.counts]
    def is_over(self):
        return self.frames == 100
"""


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
def test_timers_clocks_and_functions_that_were_taken_on_import_follow_the_game():
    Path("game.py").write_text(GAME)
    Path("bot.py").write_text("def act(seen):\n    return 1\n")
    counts = {"counts": ["timer", "milliseconds", "presses"]}
    result = balance.sweep("game.py:Game", counts, agents="bot.py:act", episodes=2, workers=1)
    means = result["score"].mean("episode").squeeze().to_series().to_dict()
    assert means == {"timer": 20, "milliseconds": 2000, "presses": 100}


def test_waiting_for_a_sound_counts_as_a_use_of_the_real_clock():
    import runpy

    from balance.stand_ins import real_clock

    Path("game.py").write_text("import pygame\npygame.mixer.get_busy()\n")
    with real_clock.noting_uses(uses := []):
        runpy.run_path(str(Path("game.py").resolve()))
    assert uses[0] == "pygame.mixer.get_busy (game.py, line 2)"
