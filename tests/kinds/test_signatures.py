"""A game's arguments are found however it passes them on, and each that is found can really be given."""

import dataclasses
import functools

import gymnasium
import pytest
from gymnasium.utils import EzPickle

from balance.kinds.gym import signatures


class Parent:
    def __init__(self, size=4, lives=3, *, fog=False):
        self.got = {"size": size, "lives": lives, "fog": fog}


class Needy(Parent):
    def __init__(self, name, size=4, **kwargs):
        super().__init__(size, **kwargs)


class Plain(Parent):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


class FixesByPosition(Parent):
    def __init__(self, **kwargs):
        super().__init__(9, **kwargs)


class FixesByName(Needy):
    def __init__(self, **options):
        Needy.__init__(self, "level", lives=1, **options)


class OnlyPositions(Parent):
    def __init__(self, *args):
        super().__init__(*args)


class Pickled(EzPickle, Parent):
    def __init__(self, **kwargs):
        EzPickle.__init__(self, **kwargs)
        Parent.__init__(self, **kwargs)


class Takes(Parent):
    def __init__(self, **kwargs):
        speed = kwargs.pop("speed", 2.5)
        kwargs.setdefault("lives", 5)
        super().__init__(**{"size": 8, **kwargs})
        self.got["speed"] = speed


class Roundabout(Parent):
    def __init__(self, **kwargs):
        kwargs.pop("module", functools)
        rest = dict(kwargs)
        super().__init__(**rest)


@dataclasses.dataclass
class Settings:
    speed: float = 1.5


class Configured:
    def __init__(self, **kwargs):
        self.got = vars(Settings(**kwargs))


def factory(**kwargs):
    return FixesByPosition(fog=True, **kwargs)


def registered(**kwargs):
    return gymnasium.make("CartPole-v1", render_mode=None, **kwargs)


ALL = {"size": 4, "lives": 3, "fog": False}


@pytest.mark.parametrize(
    ("creator", "defaults"),
    [
        (Plain, ALL),
        (Pickled, ALL),
        (Roundabout, ALL),
        (FixesByPosition, {"lives": 3, "fog": False}),
        (FixesByName, {"size": 4, "fog": False}),
        (OnlyPositions, {"size": 4, "lives": 3}),
        (Takes, {"size": 8, "lives": 5, "fog": False, "speed": 2.5}),
        (Configured, {"speed": 1.5}),
        (factory, {"lives": 3}),
        (functools.partial(Plain, lives=6), ALL | {"lives": 6}),
    ],
)
def test_arguments_that_are_passed_on(creator, defaults):
    assert signatures.defaults_of(creator) == defaults
    assert defaults.items() <= creator().got.items()
    for name in defaults:
        assert signatures.call(creator, {name: 77}).got == creator().got | {name: 77}


def test_a_factory_that_makes_a_registered_game():
    assert signatures.defaults_of(registered) == {"sutton_barto_reward": False}
