"""A small game with gaps to fill. It gives a point every tenth frame, and its player dies in frame 95."""

import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

from balance.isolation import child
from balance.kinds.pygame import spec
from balance.workspace import Workspace

TEMPLATE = """\
import os, random, sys, time
import pygame

LIFETIME = 95
STEP = 2
pygame.init()
screen = pygame.display.set_mode((300, 200))
clock = pygame.time.Clock()
font = pygame.font.SysFont("no such font", 12)
{top}

def say(text):
    screen.blit(font.render(text, True, "white"), (100, 90))
    pygame.display.flip()

def wait_for_key():
    while pygame.event.wait().type != pygame.KEYDOWN:
        pass

def play():
    player, rock = pygame.Rect(140, 170, 20, 20), pygame.Rect(random.randrange(280), 0, 10, 10)
    {first_score}
    age = frames = 0
    {setup}
    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                sys.exit()
            {event}
        {steer}
        rock.y += 1
        age, frames = age + 1, frames + 1
        if frames % 10 == 0:
            {gain}
        {frame}
        if age >= LIFETIME:
            {death}
        screen.fill("black")
        pygame.draw.rect(screen, "green", player)
        pygame.draw.ellipse(screen, "red", rock)
        {draw}
        pygame.display.flip()
        {tick}

{main}
"""
USUAL = {
    "steer": "keys = pygame.key.get_pressed()\n"
    "player.x += STEP * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT])",
    "first_score": "score = 0",
    "gain": "score += 1",
    "death": "return",
    "tick": "clock.tick(60)",
    "main": "play()",
} | dict.fromkeys(("top", "setup", "event", "frame", "draw"), "")


@pytest.fixture
def write_game():
    """Writes game.py with these gaps filled, and a spec for it if its lines are given. Returns its --game."""

    def write(spec=None, **gaps):
        lines = []
        for line in TEMPLATE.splitlines():
            if line.strip().startswith("{"):
                code = (USUAL | gaps)[line.strip()[1:-1]]
                line = textwrap.indent(code, line[: line.index("{")])
            lines.append(line)
        Path("game.py").write_text("\n".join(lines))
        if spec is not None:
            Path("game.toml").write_text(f'script = "game.py"\n{spec}')
        return "game.py" if spec is None else "game.toml"

    return write


class Loaded:
    """A script's game, in a child process that the tests of a module share."""

    def __init__(self, workspace, reference):
        def examine(script):
            from balance.kinds.pygame.host import PygameHost
            from balance.unedited import load

            return load._examine(PygameHost(script))

        self.game, self.guesses = child.call(workspace, examine, spec.read(reference, None))

    @property
    def rules(self):
        return self.guesses.rules

    @property
    def questions(self):
        """The candidate answers of each open question, by its key."""
        return {question.key: question.candidates for question in self.guesses.questions}

    def episode(self, values=None, action="nothing", seed=0, max_steps=1000, look=None):
        """Plays an episode, and returns how it ended and what `look(env, variables)` gave after each step.

        `action` is a name to hold, or a function that gives one from the step's number and the variables.
        """

        def episode(game):
            with game.make(game.checked(values or {})) as env:
                played, seen = game.begin(env, seed, max_steps), []
                while played.is_running:
                    name = (
                        action(played.steps, env.session.run.frame.variables) if callable(action) else action
                    )
                    played.step(game.actions.names.index(name))
                    if look and played.is_running:
                        seen.append(look(env, env.session.run.frame.variables))
                cause, seconds, _ = played.ending()
                return SimpleNamespace(
                    cause=cause,
                    score=played.score,
                    stage=played.info.get("stage"),
                    seconds=seconds,
                    observation=played.observation,
                    seen=seen,
                )

        return child.call(self.game.workspace, episode, self.game)

    def play(self, values=None, **options):
        """The score, seconds and last observation of an episode."""
        played = self.episode(values, **options)
        return played.score, played.seconds, played.observation

    def outcome(self, values=None, **options):
        """The cause of an episode's end, and its score."""
        played = self.episode(values, **options)
        return played.cause, played.score

    def score(self, values=None, **options):
        return self.play(values, **options)[0]


@pytest.fixture(scope="module")
def shared_child():
    with child.closing():
        yield Workspace.of()


@pytest.fixture
def loaded(shared_child, write_game):
    return lambda reference=None, **gaps: Loaded(shared_child, reference or write_game(**gaps))


@pytest.fixture
def understood(loaded):
    """As `loaded`, for a game about which nothing may be asked."""

    def load(*reference, **gaps):
        script = loaded(*reference, **gaps)
        assert script.guesses.questions == []
        return script

    return load
