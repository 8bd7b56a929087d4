"""The keys and types of all that the release's functions return and its commands print as JSON.

Nothing pinned may vanish or change its type; new keys are allowed. To pin what a new release adds, run this
on that release and on nothing else, without `-n`, and see that the fixture's diff only adds:

    PIN_RELEASE=1 pytest tests/released/test_answers.py
"""

import json
import os
import shlex
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
import shortcuts
import xarray as xr

import balance
import balance.api

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
FIXTURES = Path(__file__).parents[1] / "fixtures"
PINNED = FIXTURES / "answers.json"
TYPES = (bool, int, float, str, Path, list, tuple, dict, xr.Dataset)

TINY = "envs = 2\nchecks = 1\ncheck_episodes = 1\n[sb3]\nn_steps = 16\nbatch_size = 32\nn_epochs = 1\n"
SIGN = """
import gymnasium
import numpy as np


class Sign(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (40, 40, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, paint="stock"):
        self.picture = np.full((40, 40, 3), 200 if paint == "stock" else 50, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.picture, {}

    def step(self, action):
        return self.picture, self.np_random.normal(), True, False, {}

    def render(self):
        return self.picture
"""
FILES = {
    "sign.py": SIGN,
    "straight.txt": "######\n#1cse#\n######\n",
    "entrants.py": "def crash(seen):\n    raise ValueError('no move')\n",
    "tiny.toml": TINY,
    "frozen.toml": "envs = 8\nchecks = 1\ncheck_episodes = 1\n"
    "[sb3]\nn_steps = 128\nbatch_size = 1024\nn_epochs = 1\nlearning_rate = 1e-9\n",
    "guess.toml": 'env = "toys.py:Guess"\nscripted = "bot.py:act"\nwin_score = 10\n'
    "[presets]\neasy = { noise = 0.01 }\nhard = { noise = 3.0 }\n",
    "scenes.csv": "scene,gap,enemy,success\na,1,0,0.9\nb,1,1,0.2\nc,0,1,0.5\nd,0,0,1\n",
    "walled.txt": "#######\n#1#cse#\n#######\n",
    "one-value.csv": "gap,score\n" + "110,1\n110,2\n" * 3,
    "three-values.csv": "gap,score\n" + "100,0\n100,1\n110,1\n110,2\n120,2\n120,4\n" * 2,
    "verdicts.toml": """
        game = "flappy"
        agents = "scripted"
        max_steps = 400
        episodes = 50
        checks = [
            { name = "Hard is harder", at = "hard", harder_than = "normal" },
            { at = "hard", at_least = 3 },
            { at_most = 50 },
        ]
    """,
    "published.toml": """
        games = ["flappy"]
        episodes = 2
        max_steps = 200
        seeds = { ppo = [0], a2c = [0] }
        [published]
        source = "Made up."
        training_hours = { flappy = 10 }
        evaluation_hours = { flappy = 82 }
        scores.flappy = { ppo = [9, 5, 0], human = [3, 2, 0] }
    """,
    "transfer.toml": """
        kind = "transfer"
        game = "platformer"
        ordering = [["three-gaps"], ["two-lifts"]]
        settings = "tiny.toml"
        steps = 32
        points = 1
        episodes = 2
        max_steps = 20
    """,
    "appearance.toml": """
        kind = "appearance"
        game = "sign.py:Sign"
        settings = "tiny.toml"
        steps = 32
        episodes = 2
        max_steps = 8
        blends = []
        scenes.night = { paint = "dark" }
    """,
    "search.toml": """
        game = "chips"
        set.level = "straight.txt"
        settings = "frozen.toml"
        steps = 2048
        trials = 1
        episodes = 4
        finalists = 1
        repeats = 2
        [space]
        envs = 8
        n_steps = 16
        batch_size = 128
        n_epochs = 4
        width = 16
    """,
}
# Any training learns to walk straight on, and the default, which is frozen, does not.
FILES["winner.toml"] = FILES["search.toml"] + "learning_rate = 0.01"
FILES["no-winner.toml"] = FILES["search.toml"] + "learning_rate = 1e-9"
FILES["design.toml"] = 'game = "flappy"\nagent = "scripted"\ndesigns = 1\ntolerance = 0.5\nepisodes = 8'

SHORT = "--episodes 3 --max-steps 200 --workers 1"
GUESS = "--game toys.py:Guess --agent bot.py:act"
FRAGILE = "--game toys.py:Fragile --agent bot.py:act"
BRAWL = "tournament --game brawl --episodes 2 --set time_limit 10 --workers 1 --out t.csv"
SOLVE = "solve --game flappy --agent scripted --episodes 50 --workers 1"
CALIBRATE = "calibrate --game flappy --agent scripted --max-steps 300 --workers 1"
DESIGN = "tune design.toml --trials 2 --workers 1"
CLIP = "--seconds 0.1 --out w.gif"

# A name, the command, and its exit code.
CASES = [
    ("games", "games", 0),
    ("games-own", "games guess.toml", 0),
    ("games-pixels", "games flappy-pixels", 0),
    ("sweep-grid", f"sweep --game flappy --param gap 60,200 --param gravity 0.4,0.45 {SHORT}", 0),
    ("sweep-players", f"sweep sweep.toml {SHORT}", 0),
    ("sweep-samples", f"sweep --game snake --param board 10:20 --param acceleration 0.2:1 --samples 4 "
     f"{SHORT}", 0),
    ("sweep-levels", f"sweep --game chips --param level first,maze {SHORT}", 0),
    ("sweep-two-players", f"sweep --game brawl --param p1.damage 0.7,1 --opponent scripted {SHORT}", 0),
    ("sweep-own", f"sweep {GUESS} --param noise 0.1,9 --param mirrored false,true {SHORT}", 0),
    ("sweep-failed", f"sweep {FRAGILE} --param fault none,raises {SHORT}", 0),
    ("report", "report result.nc --out r.csv", 0),
    ("review", "review --game flappy --player casual --episodes 10 --max-steps 120 --workers 1", 0),
    ("review-own", "review --game guess.toml --agent scripted --episodes 10 --workers 1", 0),
    ("solve", f"{SOLVE} --param gap 80:200 --player novice --max-steps 2000 --target score=3", 0),
    ("solve-no-answer", f"{SOLVE} --param gap 140:200 --max-steps 200 --target score=20", 1),
    ("solve-whole", "solve --game toys.py:Ledge --agent bot.py:act --set width 200 --param tries 1:9 "
     "--target score=4 --episodes 50 --workers 1", 0),
    ("calibrate", f"{CALIBRATE} three-values.csv", 0),
    ("calibrate-one-value", f"{CALIBRATE} one-value.csv", 0),
    ("diff-same", "diff result.nc result.nc", 0),
    ("check-passed", "check checks.toml --workers 1", 0),
    ("check-every-verdict", "check verdicts.toml --workers 1", 1),
    ("curriculum", "curriculum scenes.csv --levels 2", 0),
    ("curriculum-pacing", "curriculum scenes.csv --levels 2 --objective pacing", 0),
    ("levels", "levels --game chips first level.txt", 0),
    ("levels-unsolvable", "levels --game chips walled.txt", 1),
    ("levels-no-search", "levels --game platformer gap", 0),
    ("tournament", f"{BRAWL} --agent scripted --agent random", 0),
    ("tournament-forfeit", f"{BRAWL} --agent scripted --agent random --agent entrants.py:crash "
     "--format double-elimination", 0),
    ("watch", f"watch --game flappy --set gap 60 {CLIP}", 0),
    ("watch-result", f"watch result.nc --set gap 75 {CLIP}", 0),
    ("watch-failed", f"watch --game flappy --agent entrants.py:crash {CLIP}", 0),
    ("clean", "clean", 0),
    ("train", "train --game flappy --settings tiny.toml --steps 32 --workers 1", 0),
    ("train-changed", "train --game flappy --settings settings.toml --player casual --set gap 200 "
     "--workers 1", 0),
    ("tune-winner", "tune winner.toml --workers 1", 0),
    ("tune-no-winner", "tune no-winner.toml --workers 1", 0),
    ("tune-design", f"{DESIGN} --param gap 100:130 --target novice:score=2", 0),
    ("tune-no-design", f"{DESIGN} --param gap 60:90 --target novice:score=50", 1),
    ("study-benchmark", "study study.toml --shipped --workers 1", 0),
    ("study-published", "study published.toml --shipped --workers 1", 0),
    ("study-transfer", "study transfer.toml --workers 1", 0),
    ("study-appearance", "study appearance.toml --workers 1", 0),
]  # fmt: skip
LONG = (
    "review",
    "tournament",
    "train",
    "tune-winner",
    "tune-no-winner",
    "study-transfer",
    "study-appearance",
)


def type_name(value):
    if value is None:
        return "None"
    return next((kind for kind in TYPES if isinstance(value, kind)), type(value)).__name__


def parts(place, value):
    """Each place within `value`, with its type. The items of a list share one place."""
    yield place, type_name(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from parts(f"{place}.{key}" if isinstance(key, str) else f"{place}[{key!r}]", item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from parts(f"{place}[]", item)
        rows = [set(item) for item in value if isinstance(item, dict)]
        for key in set().union(*rows):
            if not all(key in row for row in rows):
                yield f"{place}[].{key}", "absent"
    elif isinstance(value, xr.Dataset):
        yield f"{place}.encoding.source", type_name(value.encoding["source"])
        for name, attribute in value.attrs.items():
            yield f"{place}.attrs.{name}", type_name(attribute)
        for name, variable in value.variables.items():
            role = "coords" if name in value.coords else "data_vars"
            dtype = "str" if variable.dtype.kind in "OUT" else variable.dtype.name
            yield f"{place}.{role}.{name}", f"{dtype}({', '.join(variable.dims)})"
            for key, attribute in variable.attrs.items():
                yield f"{place}.{role}.{name}.{key}", type_name(attribute)


def shape(place, value):
    types = defaultdict(set)
    for inner, name in parts(place, value):
        types[inner].add(name)
    return {inner: " | ".join(sorted(names)) for inner, names in types.items()}


def assert_as_released(case, now):
    pinned = json.loads(PINNED.read_text(encoding="utf-8"))
    if os.environ.get("PIN_RELEASE"):
        pinned[case] = now
        PINNED.write_text(json.dumps(pinned, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    assert {place: now.get(place, "gone") for place in pinned[case]} == pinned[case]


@pytest.fixture(autouse=True)
def inputs(root, in_empty_folder):
    shutil.copytree(FIXTURES / "format-1", ".", dirs_exist_ok=True)
    for source in (root / "tests" / "games").glob("*.py"):
        shutil.copy(source, ".")
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")


@pytest.fixture
def answers(cli, monkeypatch):
    """Runs a command once, and returns the shapes of its function's answer and of its JSON."""

    def run(command, code):
        name, *words = shlex.split(command)
        function, shapes = getattr(balance, name), {}

        def recorded(*arguments, **options):
            answer = function(*arguments, **options)
            shapes.update(shape("python", answer))  # now, since the command may take keys out
            return answer

        monkeypatch.setattr(balance.api, name, recorded)
        outcome = cli(name, *words, "--json")
        assert outcome.code == code, outcome
        assert shapes, f"the command did not call balance.api.{name}"
        return shapes | shape("json", json.loads(outcome.out))

    return run


@pytest.mark.parametrize(
    ("case", "command", "code"),
    [pytest.param(*case, id=case[0], marks=[pytest.mark.long] * case[0].startswith(LONG)) for case in CASES],
)
def test_an_answer_keeps_its_keys_and_types(answers, case, command, code, monkeypatch):
    shortcuts.validate_only_bots(monkeypatch)
    assert_as_released(case, answers(command, code))


def test_diff_keeps_its_answer_for_a_change(answers):
    for name, spacing in (("old.nc", 260), ("new.nc", 400)):
        options = {"set": {"pipe_spacing": spacing}, "episodes": 12, "max_steps": 500, "workers": 1}
        balance.sweep("flappy", {"gap": [200]}, agents="scripted", out=name, **options)
    assert_as_released("diff-changed", answers("diff old.nc new.nc", 1))


def test_play_keeps_its_answer_and_its_columns(monkeypatch):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    flap, leave = pygame.event.Event(pygame.KEYDOWN, key=pygame.K_SPACE), pygame.event.Event(pygame.QUIT)
    events = iter([[], [flap], [], []])
    monkeypatch.setattr(pygame.event, "get", lambda: next(events, [leave]))
    path = balance.play("flappy", seed=0, episodes=1)
    columns = path.read_text(encoding="utf-8-sig").splitlines()[0].split(",")
    assert_as_released("play", shape("python", path) | {f"csv.{name}": "column" for name in columns})
