"""Understanding a game takes nothing but its frames, so it works on a recording with no engine."""

import json
import subprocess
import sys

import cloudpickle
import pytest

from balance.hosts import expressions
from balance.hosts.frame import Frame
from balance.isolation import child
from balance.kinds.pygame import spec
from balance.workspace import Workspace

GAME = """
import random, pygame
pygame.init()
screen, clock, font = pygame.display.set_mode((200, 100)), pygame.time.Clock(), pygame.font.Font(None, 12)
ship, rock = pygame.Rect(90, 80, 20, 10), pygame.Rect(random.randrange(200), 0, 8, 8)
started, dodged, high_score = False, 0, 70
while True:
    pygame.event.get()
    keys = pygame.key.get_pressed()
    started = started or keys[pygame.K_RETURN]
    screen.fill("black")
    if started and dodged < 4:
        ship.x += 3 * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT])
        rock.y += 10
        if rock.y > 100:
            dodged, rock.topleft = dodged + 1, (random.randrange(200), 0)
        pygame.draw.rect(screen, "green", ship)
        pygame.draw.rect(screen, "red", rock)
    words = "Press return" if not started else f"Rocks {dodged}" if dodged < 4 else f"Game over: {dodged}"
    screen.blit(font.render(words, True, "white"), (0, 0))
    pygame.display.flip()
    clock.tick(20)
"""
# A recording is a tree: each node has a frame, and a branch for each seed or input that was tried from there.
REPLAY = """
import json, sys
from pathlib import Path
sys.modules["pygame"] = None
from balance.hosts.frame import Frame, Thing
from balance.hosts.protocol import Host, Run
from balance.hosts.spec import HostSpec, Project
from balance.understanding.guess import guess

nodes = json.load(open("frames.json"))

class Replay(Run):
    def __init__(self, seed):
        self.at = nodes[0][str(seed)]

    def advance(self, held):
        self.at = nodes[self.at][repr((sorted(held.held), held.position))]
        now, size, things, texts, variables = nodes[self.at]["frame"]
        things = [Thing(site, owner, colour and tuple(colour), *box) for site, owner, colour, *box in things]
        return Frame(now, tuple(size), things, list(map(tuple, texts)), variables)

class Recording(Host):
    start = lambda self, launch: Replay(launch.seed)
    numbers = lambda self, code, coverage: []

project = Project(
    reference="", score=None, name="", spec=HostSpec(script=""), spec_folder=Path(), root=Path(), entry=""
)
print(guess(Recording(project)).rules.model_dump_json())
"""


def record(script):
    """Every frame that understanding the script asks for, with no source and no coverage on offer."""
    from balance.hosts.protocol import Host, Run
    from balance.kinds.pygame.host import PygameHost
    from balance.understanding.guess import guess

    nodes = [{}]

    def branch(at, key):
        if key not in nodes[at]:
            nodes[at][key] = len(nodes)
            nodes.append({})
        return nodes[at][key]

    class Recorder(Run):
        def __init__(self, launch):
            self.run, self.at = PygameHost(script.in_copy()).start(launch), branch(0, str(launch.seed))
            self.close = self.run.close

        def advance(self, held):
            with self.run:
                frame = self.run.step(held)
                variables = {path: frame.variables[path] for path in frame.variables}
                plain = Frame(frame.now, frame.size, list(frame.things), frame.texts, variables)
            self.at = branch(self.at, repr((sorted(held.held), held.position)))
            nodes[self.at]["frame"] = plain[:5]
            return plain

    class Recording(Host):
        def start(self, launch):
            return Recorder(launch)

        def numbers(self, code, coverage):
            return []

    guess(Recording(script))
    return json.dumps(nodes)


@pytest.mark.long
def test_a_recording_of_a_pygame_game_is_understood_without_pygame(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with child.closing():
        recording = child.call(Workspace.of(), record, spec.read("game.py", None))
    (tmp_path / "frames.json").write_text(recording)
    rules = json.loads(
        subprocess.run([sys.executable, "-c", REPLAY], stdout=subprocess.PIPE, check=True).stdout
    )
    assert (rules["start"], rules["actions"]) == (["return"], ["nothing", "left", "right"])
    assert (rules["score"], rules["frame_seconds"]) == ("dodged", 0.05)
    assert [kind["name"] for kind in rules["kinds"] if kind["slots"]] == ["rock"]
    assert rules["kinds"][rules["avatar"]]["name"] == "ship"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("player.lives == 0 or text('you CRASHED')", True),
        ("2 * len(bag) + max(max, stats['gold'])", 13),
        ("number('Score') - player.lives", 1200),
        ("grid[row]", "b"),
        ("missing + 1", None),
        ("number('Fuel')", None),
    ],
)
def test_an_expression_reads_a_frames_variables_and_texts(expression, expected):
    variables = {"player.lives": 3, "len(bag)": 2, "max": 4, "stats['gold']": 9, "grid": "abc", "row": 1}
    texts = [("You crashed", 0, 0, 1, 1), ("Score: 1,203", 0, 0, 1, 1)]
    assert expressions.value(expression, Frame(0, (1, 1), [], texts, variables)) == expected
