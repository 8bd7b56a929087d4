"""What installing classic pygame over pygame-ce, and removing it again, leaves behind."""

import importlib.machinery
import importlib.util

import pygame
import pytest

from balance import builtin
from balance.builtin import canvas
from balance.envs.builtin_env import BuiltinEnv


@pytest.mark.long
def test_games_are_drawn_without_what_classic_pygame_lacks(monkeypatch):
    monkeypatch.delattr(pygame.draw, "aacircle")
    spec = importlib.util.find_spec(canvas.__name__)
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
    for name in builtin.names():
        env = BuiltinEnv(name, "rgb_array")
        env.reset(seed=0)
        assert env.render().std() > 0


def test_a_folder_that_has_lost_its_files_gets_the_cure(refused, toys, monkeypatch):
    monkeypatch.setattr(pygame, "__spec__", importlib.machinery.ModuleSpec("pygame", None))
    assert "--force-reinstall pygame-ce" in refused("games", f"{toys}/toys.py:Guess")
