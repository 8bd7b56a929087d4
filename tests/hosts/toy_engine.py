"""A whole engine as one `Host`. Its games are `.catch` files of `name = number` lines.

Apples fall, and a basket moves left and right. The game opens on a title screen, and three misses end it.
"""

import random
import tomllib
from pathlib import Path

from balance.hosts.frame import Frame, Thing
from balance.hosts.numbers import Number
from balance.hosts.protocol import Host, Run
from balance.hosts.spec import Project, read_spec
from balance.kinds import host_kind

WIDTH, HEIGHT, FRAME_MS = 200, 150, 1000 / 30


class CatchRun(Run):
    def __init__(self, settings, seed):
        self.settings, self.random = settings, random.Random(seed)
        self.has_started, self.now = False, 0.0
        self.basket, self.caught, self.lives = WIDTH / 2, 0, 3
        self.drop_apple()

    def drop_apple(self):
        self.apple_x, self.apple_y = self.random.uniform(10, WIDTH - 10), 0.0

    def advance(self, held):
        self.now += FRAME_MS
        self.has_started |= "space" in held.held
        if not self.has_started:
            return Frame(self.now, (WIDTH, HEIGHT), [], [("Press space", 60, 70, 80, 10)])
        if self.lives:
            self.move(("right" in held.held) - ("left" in held.held))
        width = self.settings["basket_width"]
        things = [
            Thing("basket", "", (200, 160, 60), self.basket - width / 2, HEIGHT - 10, width, 8),
            Thing("apple", "", (220, 30, 30), self.apple_x - 4, self.apple_y - 4, 8, 8),
        ]
        texts = [(f"Apples {self.caught}", 4, 4, 60, 10)]
        if not self.lives:
            texts.append(("Game over", 70, 70, 60, 10))
        return Frame(self.now, (WIDTH, HEIGHT), things, texts, {"caught": self.caught, "lives": self.lives})

    def move(self, direction):
        self.basket = min(max(self.basket + 5 * direction, 0), WIDTH)
        self.apple_y += self.settings["fall_speed"]
        if self.apple_y >= HEIGHT - 10:
            is_caught = abs(self.apple_x - self.basket) <= self.settings["basket_width"] / 2
            self.caught, self.lives = self.caught + is_caught, self.lives - (not is_caught)
            self.drop_apple()


class CatchHost(Host):
    def settings(self):
        return tomllib.loads(self.project.path.read_text())

    def numbers(self, code, coverage):
        lines = enumerate(self.settings().items(), 1)
        return [Number(name, value, (name,), self.project.entry, line) for line, (name, value) in lines]

    def start(self, launch):
        return CatchRun(self.settings() | dict(launch.values), launch.seed)


def host(reference, score):
    spec, folder = read_spec(reference)
    path = Path(reference).resolve()
    place = {"spec_folder": folder, "root": path.parent, "entry": path.name}
    return CatchHost(Project(reference=reference, score=score, name=path.stem, spec=spec, **place))


KIND = host_kind(host, lambda reference: reference.endswith(".catch"), "a file such as game.catch")
