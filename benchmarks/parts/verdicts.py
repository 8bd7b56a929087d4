"""Are headlines right, on small generated games whose answers are known in closed form?

In each, a cue shows the safe lane. The parameter `knob` sets the chance that even the right move fails.
"""

import itertools
import math
import re
import warnings
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

from parts.common import print_table

import balance

NORMAL, PATCHED, LOW, HIGH = 4.0, 9.0, 1.5, 12.0
RIGHT, WRONG, WITHHELD = "right", "wrong", "withheld"
SOUND = ("plain", "pays points", "only pays points", "does nothing", "rare crashes")
UNSOUND = ("weak agent", "ceiling", "crashes", "overwritten")
ENDINGS = ("endless", "win", "unnamed finish", "fixed length")

GAME = """
import gymnasium, numpy as np

class Game(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete({lanes})
    observation_space = gymnasium.spaces.Box(0, 99, (2,))

    def __init__(self, knob={normal}, paint=0):
        self.knob = knob

    def look(self):
        self.lane = int(self.np_random.integers({lanes}))
        return np.float32([self.lane, self.np_random.random()])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.is_doomed = 0, self.np_random.random() < {rare_crashes}
        return self.look(), {{}}

    def step(self, action):
        {overwrite}
        self.t, knob = self.t + 1, self.knob
        assert not (self.is_doomed or {crash})
        fails = self.np_random.random() < ({risk} if action == self.lane else {penalty})
        is_over = fails and {failure_ends}
        has_finished = self.t == {length} and not is_over
        return self.look(), {points} * (not fails), bool(is_over or has_finished), False, {info}
"""
BOT = "def act(seen):\n    return (int(seen[0]) + (seen[1] >= {skill})) % {lanes}\n"


class Case(NamedTuple):
    trait: str
    ending: str
    power: int  # the risk is in proportion to the knob to this power
    risk: float  # on Normal
    lanes: int
    length: int  # or the cap

    @property
    def harder(self) -> int:
        """1 if a higher knob is harder for a good player, -1 if easier, and 0 if neither."""
        return 0 if self.trait in ("only pays points", "does nothing") else self.power

    def points(self, knob: float) -> float:
        return (knob / NORMAL) ** (2 * self.power) if "pays points" in self.trait else 1.0

    def score(self, knob: float) -> float:
        """A good player's mean."""
        safe = 1 - self.risk * (knob / NORMAL) ** self.harder
        steps = (
            self.length * safe
            if self.ending == "fixed length"
            else safe * (1 - safe**self.length) / (1 - safe)
        )
        return self.points(knob) * steps

    def write(self, folder: Path) -> dict[str, object]:
        """Write the game and its bot, and return the arguments that play them."""
        ratio, trait = f"(knob / {NORMAL}) ** {self.power}", self.trait
        parts = {
            "risk": 0 if trait == "ceiling" else f"{self.risk} * {ratio if self.harder else 1}",
            # The weak agent gains from what makes good play harder. The ceiling hides it from a perfect one.
            "penalty": {"weak agent": f"0.3 / {ratio}", "ceiling": f"0.3 * {ratio}"}.get(trait, 0.8),
            "points": f"({ratio}) ** 2" if "pays points" in trait else 1.0,
            "crash": f"{ratio} < 1.01 and self.t > {0.35 / self.risk:.0f}" if trait == "crashes" else False,
            "rare_crashes": 0.01 * (trait == "rare crashes"),
            "overwrite": f"self.knob = {NORMAL}" if trait == "overwritten" else "",
            "failure_ends": self.ending != "fixed length",
            "length": -1 if self.ending == "endless" else self.length,
            "info": '{"is_success": has_finished}' if self.ending == "win" else {},
        }
        folder.mkdir()
        (folder / "game.py").write_text(GAME.format(lanes=self.lanes, normal=NORMAL, **parts))
        skill = 1 / self.lanes + 0.05 if trait == "weak agent" else 1
        (folder / "bot.py").write_text(BOT.format(skill=skill, lanes=self.lanes))
        cap = self.length + (self.ending != "endless")
        (folder / "game.toml").write_text(f'env = "game.py:Game"\nmax_steps = {cap}\n')
        return {"game": str(folder / "game.toml"), "agents": f"{folder / 'bot.py'}:act", "workers": 1}


def judged(said: int | None, case: Case) -> str:
    return WITHHELD if said is None else RIGHT if said == case.harder else WRONG


def by_diff(case: Case, play: dict[str, object]) -> str:
    game = Path(str(play["game"])).with_suffix(".py")
    old = balance.sweep(params={"paint": [0]}, **play)
    game.write_text(game.read_text().replace(f"knob={NORMAL}", f"knob={PATCHED}"))
    (text,) = balance.diff(old, balance.sweep(params={"paint": [0]}, **play))["findings"]
    if re.search(r": (cannot tell|episodes that crash)", text):
        return WITHHELD
    if case.trait == "overwritten":  # so the edit does nothing to the game that is shipped
        case = case._replace(trait="does nothing")
    return judged(1 if ": harder" in text else -1 if ": easier" in text else 0, case)


def by_sweep(case: Case, play: dict[str, object]) -> str:
    from balance.reports.findings import describe

    found = describe(balance.sweep(params={"knob": [LOW, 2.5, NORMAL, 6, PATCHED, HIGH]}, **play))
    last = found[-1]
    if last.kind in ("cannot_tell", "failure") or (last.kind == "unclear" and case.harder):
        return WITHHELD
    ways = {1 if bad > good else -1 for good, bad in last.edges} or {0}
    return judged(ways.pop(), case) if len(ways) == 1 else WRONG


def by_check(case: Case, play: dict[str, object]) -> str:
    spec = Path(str(play["game"])).with_name("checks.toml")
    claim = f"checks = [{{ at = {{ knob = {PATCHED} }}, harder_than = 'normal' }}]"
    spec.write_text(f"game = 'game.toml'\nagents = 'bot.py:act'\nepisodes = 800\n{claim}")
    status = balance.check(spec, workers=1)["checks"][0]["status"]
    return (
        WITHHELD if status == "inconclusive" else RIGHT if (status == "pass") == (case.harder > 0) else WRONG
    )


def by_solve(case: Case, play: dict[str, object]) -> str:
    target = case.score(6.0)
    game, span = play["game"], {"knob": (LOW, HIGH)}
    found = balance.solve(game, span, f"score={target}", agent=play["agents"], episodes=600, workers=1)
    if found["value"] is not None:
        return RIGHT if math.isclose(case.score(found["value"]), target, rel_tol=0.15) else WRONG
    is_flat = case.trait == "does nothing"
    if found["status"] == "flat" and "is flat from" in found["targets"][0]["text"]:
        return RIGHT if is_flat else WRONG
    return RIGHT if is_flat else WRONG if found["status"] in ("unreachable", "jumps") else WITHHELD


def by_review(case: Case, play: dict[str, object]) -> str:
    found = balance.review(params={"knob": (LOW, HIGH)}, **play)
    values = {each["preset"]: each["values"]["knob"] for each in found["recommendations"]}
    if not values:
        return WITHHELD
    sides = {"Easy": -1, "Hard": 1}
    ways = {sides[name] * (1 if values[name] > NORMAL else -1) for name in sides if name in values} or {0}
    return judged(ways.pop(), case) if len(ways) == 1 else WRONG


COMMANDS = {"diff": by_diff, "sweep": by_sweep, "check": by_check, "solve": by_solve, "review": by_review}


def cases(seed: int, rounds: int) -> list[tuple[str, Case]]:
    """Each command meets each trait once in a round."""
    random, made = Random(seed), []
    for _, trait, command in itertools.product(range(rounds), (*SOUND, *UNSOUND), COMMANDS):
        # Where no game is lost, nothing but the score could say what harder means.
        ending = random.choice(ENDINGS[:-1] if trait in ("pays points", "crashes") else ENDINGS)
        risk = random.uniform(0.08, 0.15) if ending == "fixed length" else random.uniform(0.02, 0.06)
        length = round(
            random.uniform(3, 6) / risk if ending == "endless" else random.uniform(0.6, 1.5) / risk
        )
        length = random.randint(30, 60) if ending == "fixed length" else length
        made.append(
            (command, Case(trait, ending, random.choice((1, -1)), risk, random.randint(2, 4), length))
        )
    return made


def outcome(command: str, case: Case, folder: Path) -> str:
    try:
        return COMMANDS[command](case, case.write(folder))
    except balance.RunError:  # which names the crashes, and gives no verdict
        return WITHHELD


def main(seed: int = 0, rounds: int = 3) -> None:
    warnings.simplefilter("ignore", balance.BalanceWarning)
    counts: Counter[tuple[str, str]] = Counter()
    for number, (command, case) in enumerate(cases(seed, rounds)):
        counts[case.trait, found := outcome(command, case, Path(f"game{number}"))] += 1
        if found == WRONG or (found == WITHHELD and case.trait in SOUND):
            print(f"{found}: {command} of game {number}, {case}", flush=True)
    groups = {trait: [trait] for trait in (*SOUND, *UNSOUND)} | {"All sound": SOUND, "All": SOUND + UNSOUND}
    print_table(
        ["Games", "Right", "Cannot tell", "Wrong"],
        (
            [name, *(sum(counts[trait, found] for trait in traits) for found in (RIGHT, WITHHELD, WRONG))]
            for name, traits in groups.items()
        ),
    )
