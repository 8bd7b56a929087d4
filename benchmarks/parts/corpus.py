"""How often real pygame games are understood at first try, judged against labels read from their source.

    python benchmarks/run.py corpus FOLDER [NAME...]

FOLDER has a subfolder for each game, and a `labels.toml`. benchmarks/corpus/README.md gives their format.
"""

import statistics
import time
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from balance.errors import InputError
from balance.hosts import expressions, keys
from balance.hosts.frame import NO_INPUT, Input
from balance.hosts.protocol import Run
from balance.isolation import child
from balance.kinds.pygame import spec
from balance.kinds.pygame.host import PygameHost
from balance.understanding.guess import guess
from balance.understanding.inputs import Inputs, at_random, holding
from balance.understanding.rules import Rules
from balance.understanding.session import NotStarted, Session
from balance.understanding.trials import USUAL_TURNS, Trial, Trials
from balance.understanding.words import last_name
from balance.workspace import Workspace

from .corpus_numbers import is_well_ranked, labelled_ranks

CLASSES = ("right", "asks", "wrong", "no answer")
SEEDS, SECONDS = (100, 101, 102), 20.0  # the first game is idle
NEAR_MS = 7000  # between a labelled line and the start or end of the episode, as for an explosion
FORCED_AT_MS = 500
Label = dict[str, Any]


class Judge(Session):
    """A session that notes when each block first ran."""

    def __init__(self, run: Run, rules: Rules) -> None:
        super().__init__(run, rules)
        self.ran_at: dict[str, float] = {}

    def advance(self, held: Input) -> None:
        super().advance(held)
        self.note()

    def note(self) -> None:
        for block in self.run.frame.blocks - self.ran_at.keys():
            self.ran_at[block] = self.run.frame.now

    def first_run_of(self, blocks: set[str]) -> float | None:
        """Return when any of the blocks first ran, in the game's milliseconds; None if none did."""
        return min((self.ran_at[block] for block in blocks if block in self.ran_at), default=None)


class Judging:
    """Plays a game by the rules that were found, and compares what happens with its label."""

    def __init__(self, host: PygameHost, rules: Rules, label: Label, folder: Path) -> None:
        self.trials, self.rules, self.label, self.folder = Trials(host, rules), rules, label, folder
        self.trials.play(at_random(rules.actions, 0, 1.0))  # which loads the source
        self.trials.most_turns = USUAL_TURNS  # a forced branch may make a loop endless
        self.faults: list[str] = []
        self.scores: list[list[Any]] = []  # for each frame: by the rules, then by each of the label's

    def blocks(self, places: list[str]) -> set[str]:
        found = set()
        for file, _, line in (place.rpartition(":") for place in places):
            path = (self.folder / file).resolve()
            named = [name for name in self.trials.code.files if path.as_posix().endswith(f"/{name}")]
            found |= {self.trials.code.block_at(name, int(line)) for name in named}
        return {block for block in found if block}

    def check(self) -> list[str]:
        self.faults += control_faults(self.rules, self.label)
        for seed in SEEDS:
            is_idle = seed == SEEDS[0]
            inputs = (
                holding((keys.NOTHING, SECONDS)) if is_idle else at_random(self.rules.actions, seed, SECONDS)
            )
            self.run(partial(self.play, inputs, is_idle), seed)
        for block in sorted(self.blocks(self.label["won"])):
            self.run(partial(self.force_win, block), SEEDS[0])
        if self.label["won"] and not self.rules.can_be_won:
            self.faults.append("its win was not found")
        if not self.has_right_score():
            self.faults.append(f"the score is {self.rules.score}")
        return list(dict.fromkeys(self.faults))

    def run(self, play: Callable[[Run, Trial], None], seed: int) -> None:
        self.trials.run(play, seed, replace(self.rules.launch(), blocks=None))

    def play(self, inputs: Inputs, is_idle: bool, run: Run, _: Trial) -> None:
        session = Judge(run, self.rules)
        try:
            session.start()
        except NotStarted:
            return self.faults.append("it does not start")
        began = ended = run.frame.now
        for held in inputs(run):
            ended = run.frame.now
            session.step(held)
            if session.is_over:
                break
            self.scores.append(
                [expressions.value(each, run.frame) for each in (self.rules.score, *self.label["score"])]
            )
        while session.is_over and not run.frame.is_finished and run.frame.now < ended + NEAR_MS:
            run.step(NO_INPUT)
            session.note()
        labelled = {"playing": [self.label["playing"]], "lost": self.label["lost"], "won": self.label["won"]}
        first = {key: session.first_run_of(self.blocks(places)) for key, places in labelled.items()}
        if (first["playing"] is None or first["playing"] > began + NEAR_MS) and not is_idle:
            self.faults.append("it starts before or beside play")
        ends = sorted((at, key) for key in ("lost", "won") if (at := first[key]) is not None)
        if ends and ends[0][0] < ended - NEAR_MS:
            self.faults.append(f"it goes on after it is {ends[0][1]}")
        elif session.is_over and not ends:
            self.faults.append(f"it ends too soon, after {session.seconds:.1f} s")
        elif session.is_over and session.has_won != (
            first["won"] is not None and first["won"] <= ends[0][0] + 100
        ):
            self.faults.append("a win and a loss are confused")
        return None

    def force_win(self, block: str, run: Run, _: Trial) -> None:
        """Force the branches that lead to a labelled win. An episode that then ends must be won."""
        facts, chain = self.trials.code.blocks, [block]
        while parent := facts[chain[-1]].parent:
            chain.append(parent)
        session = Judge(run, self.rules)
        session.start()
        began = run.frame.now
        while run.frame.now < began + NEAR_MS and not session.is_over:
            if run.frame.now > began + FORCED_AT_MS and block not in session.ran_at:
                run.force(
                    [name for name in chain if name not in run.frame.blocks and not facts[name].handles_input]
                )
            session.step(NO_INPUT)
        if session.is_over and not session.has_won and session.ran_at.get(block, 0) > began + FORCED_AT_MS:
            self.faults.append("a forced win is taken for a loss")

    def has_right_score(self) -> bool:
        score, accepted = self.rules.score, self.label["score"]
        if last_name(score).casefold() in (last_name(each).casefold() for each in accepted):
            return True
        columns = list(zip(*self.scores, strict=True))
        if not columns or len(set(columns[0])) < 2:
            return False
        agreement = (
            statistics.mean(a == b for a, b in zip(columns[0], other, strict=True)) for other in columns[1:]
        )
        return any(share > 0.9 for share in agreement)


def control_faults(rules: Rules, label: Label) -> Iterator[str]:
    actions = list(map(keys.action, rules.actions))
    pressed = {key for action in actions for key in action.held}
    if rules.uses_mouse:
        pressed.add("point")
    if any(action.gesture == "drag" or (action.held and action.direction != (0, 0)) for action in actions):
        pressed.add("drag")
    for control in label["controls"]:
        if pressed.isdisjoint(control):
            yield f"{control[0]} is missing"
    for key in pressed.intersection(label.get("not_controls", ())):
        yield f"{key} is not play"
    same_as = {key: control for control in label["controls"] for key in control}
    for words in label.get("together", ()):
        needed = [same_as.get(key, [key]) for key in words.split("+") if key != "point"]
        if not any(all(action.held.intersection(control) for control in needed) for action in actions):
            yield f"{words} is missing"


def examine(script: spec.Script, label: Label, folder: Path) -> dict[str, Any]:
    host = PygameHost(script.in_copy())
    child.allow(30)
    began = time.process_time()
    guesses = guess(host)
    result: dict[str, Any] = {"seconds": time.process_time() - began, "guesses": guesses}
    if "numbers" in label:
        result["ranks"] = labelled_ranks(guesses.numbers, label["numbers"])
    if guesses.questions:
        return result | {"class": "asks", "why": [question.key for question in guesses.questions]}
    faults = Judging(host, guesses.rules, label, folder).check()
    return result | {"class": "wrong" if faults else "right", "why": faults}


def judge(folder: Path, label: Label) -> dict[str, Any]:
    """Return a game's class, the reasons for it, its guesses and the CPU seconds that they took."""
    script = spec.read(str(folder / label["name"] / label["entry"]), None)
    try:
        with child.closing():
            return child.call(Workspace.of(script.root), examine, script, label, folder / label["name"])
    except (InputError, child.Lost) as error:
        return {"class": "no answer", "why": [str(error)]}


def labels_in(folder: Path, names: tuple[str, ...] = ()) -> list[Label]:
    labels = tomllib.loads((folder / "labels.toml").read_text(encoding="utf-8"))["game"]
    return [label for label in labels if not names or label["name"] in names]


def main(folder: str, *names: str) -> None:
    results = []
    print("| Game | Class | CPU seconds | Why |\n|---|---|---|---|")
    for label in labels_in(Path(folder), names):
        results.append(result := judge(Path(folder), label))
        seconds = f"{result['seconds']:.1f}" if "seconds" in result else ""
        print(f"| {label['name']} | {result['class']} | {seconds} | {'; '.join(result['why'])} |", flush=True)
    counts = Counter(result["class"] for result in results)
    print(f"\nOf {len(results)} games: " + ", ".join(f"{counts[name]} {name}" for name in CLASSES))
    ranked = [result["ranks"] for result in results if "ranks" in result]
    near = sum(map(is_well_ranked, ranked))
    print(f"All three labelled numbers are listed, two of them in the first 10: {near} of {len(ranked)}")
    if times := [result["seconds"] for result in results if "seconds" in result]:
        print(f"CPU seconds to understand one: median {statistics.median(times):.1f}, most {max(times):.1f}")
