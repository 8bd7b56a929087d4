"""The Adapter's keys, events and clock."""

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
