"""Playing probes again as episodes would play them, to see which end the game, and which of those are wins."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from balance.hosts.frame import NO_INPUT, Frame, Input
from balance.hosts.protocol import Run
from balance.understanding import menus, words
from balance.understanding.ending.probes import Probe
from balance.understanding.outline import Outline
from balance.understanding.rules import Rules
from balance.understanding.session import Session
from balance.understanding.trials import Trial, Trials

_FOLLOWED_SECONDS = 4.5
_LONGEST_MESSAGE = 60  # characters
_EMPTIED = re.compile(r"^not \w|(== 0|<= 0|< 1|== \[\])$")
_REACHED = re.compile(r"^(.+?) (>=|==|>) (?!0$)")


@dataclass
class Followed:
    """What happened when an episode's rules followed a game."""

    probe: Probe | None
    is_over: bool = False
    has_won: bool = False
    has_exited: bool = False
    has_advanced: bool = False  # to a later stage
    score: float = 0.0
    seconds: float = 0.0
    texts: dict[str, str] = field(default_factory=dict)  # that announced an outcome, with its kind
    blocks: set[str] = field(default_factory=set)  # that ran from the probe on
    stop: list[Frame] = field(default_factory=list)  # the first frames of the last stop
    buttons: list[str] = field(default_factory=list)  # what could be pressed in that stop


class WatchedSession(Session):
    """A session that notes what its frames show, for a `Followed`."""

    def __init__(self, run: Run, rules: Rules, followed: Followed) -> None:
        super().__init__(run, rules)
        self._followed, self._frames_stopped = followed, -1
        self.on_stop = self._begin_stop

    def _begin_stop(self) -> None:
        self._frames_stopped, self._followed.stop = 0, [self.run.frame._replace(things=(), variables={})]

    def step(self, held: Input) -> None:
        self._frames_stopped = -1
        super().step(held)
        followed = self._followed
        followed.is_over, followed.has_won, followed.has_exited = (
            self.is_over,
            self.has_won,
            self.run.frame.is_finished,
        )
        followed.score, followed.seconds = self.score, self.seconds

    def advance(self, held: Input) -> None:
        stage = self._latest_stage
        super().advance(held)
        frame, followed = self.run.frame, self._followed
        followed.has_advanced |= self._latest_stage > stage
        followed.texts |= {
            text[0]: kind
            for text in frame.texts
            for kind in words.outcomes([text], self._usual_texts).values()
        }
        followed.blocks |= frame.blocks if not held.held else set()
        if self._frames_stopped >= 0:
            self._frames_stopped += 1
            if self._frames_stopped < 4:
                followed.stop.append(frame._replace(things=(), variables={}))
            if self._frames_stopped in (3, 60):
                followed.buttons = menus.clicks(frame)


def follow(trials: Trials, probe: Probe, is_forced: bool = True) -> Followed:
    """Play a probe again by the rules that are known so far, or the same game without forcing anything."""
    followed, earlier = Followed(probe), probe.trial

    def play(run: Run, _: Trial) -> None:
        for held in earlier.lead_in:
            run.step(held)
        session = WatchedSession(run, trials.rules, followed)
        session.take_over()
        for at, held in enumerate(_inputs(run, earlier.inputs[: probe.at + 1])):
            if at == probe.at:
                followed.blocks.clear()
            run.force(earlier.forced.get(at, ()) if is_forced or at < probe.at else ())
            session.step(held)
            if session.is_over:
                return

    launch = replace(trials.rules.launch(), blocks=None, coloured_sites=frozenset())
    if trials.run(play, earlier.seed, launch).error:
        followed.is_over = False
    return followed


def _inputs(run: Run, first: list[Input]) -> Iterator[Input]:
    yield from first
    until = run.frame.now + 1000 * _FOLLOWED_SECONDS
    while run.frame.now < until:
        yield NO_INPUT


def verdict(followed: Followed, outline: Outline, counters: Iterable[str], seen: frozenset[str]) -> str:
    """Return what a probe that ended the game was: `won`, `lost`, `decided` for some side, or unknown ("").

    `counters` are the names of the score and the stage. `seen` has the blocks that ran in ordinary play.
    """
    assert followed.probe is not None
    for kind in ("lost", "won", "decided"):
        if kind in followed.texts.values():
            return kind
    branch = followed.probe.block
    for blocks in ([branch], [name for name in followed.blocks - seen if outline.facts[name].holds]):
        said = {kind for name in blocks for kind in outline.says(name)} - {"over"}
        if len(said) == 1:
            return said.pop()
    block = outline.facts[branch]
    comments = " ".join(outline.facts[name].comments for name in outline.body(branch))
    tests = [test for name in (branch, *outline.ancestors(branch)) for test in outline.facts[name].holds][:2]
    if any(words.LIVES(test) and not words.OTHER_SIDE(test) for test in block.holds):
        return "lost"
    if any(_is_achieved(test, set(counters)) for test in block.holds) or followed.has_advanced:
        return "won"
    if words.WIN_NAME(comments) != words.LOSS_NAME(comments):
        return "won" if words.WIN_NAME(comments) else "lost"
    if any(words.GOAL(test) and re.search("collid|==", test) for test in tests[:1]):
        return "won"
    return "lost" if "over" in followed.texts.values() or "over" in outline.says(branch) else ""


def _is_achieved(test: str, counters: set[str]) -> bool:
    """Return whether a test says that nothing is left to clear, or that the score or stage has got somewhere."""
    if " or " in test:
        return False
    if (
        (words.TARGETS(test) or (words.OTHER_SIDE(test) and words.LIVES(test)))
        and _EMPTIED.search(test)
        and "collid" not in test
    ):
        return True
    reached = _REACHED.search(test)
    return bool(
        reached
        and re.search(r"[^\W\d]", reached[1])
        and words.last_name(reached[1]) in counters
        and "%" not in test
    )


def text_test(text: str) -> str:
    """Return an expression that is true while the screen shows a text, whatever its numbers."""
    parts = [part.strip() for part in re.split(r"\d+|\{.*?\}|%\w|\n", text)]
    return f"text({json.dumps(max(parts, key=lambda part: (words.outcome(part) != '', len(part))), ensure_ascii=False)})"


def ran_test(outline: Outline, name: str) -> str:
    """Return an expression that is true in a frame in which a block runs, naming it by its code if possible."""
    block = outline.facts[name]
    for code in sorted(
        filter(None, (block.header, *block.code)), key=lambda code: (not words.WIN_NAME(code), len(code))
    ):
        if len(code) <= _LONGEST_MESSAGE and blocks_with(outline.facts, code) == [name]:
            return f"ran({json.dumps(code, ensure_ascii=False)})"
    return f"ran({json.dumps(f'{block.file}:{block.line}', ensure_ascii=False)})"


def blocks_with(facts: dict, code: str) -> list[str]:
    """Return the blocks that have this statement, or run on this `if`. Spaces and kinds of quote do not count."""

    def plain(text: str) -> str:
        return re.sub(r"\s|:$", "", text.replace('"', "'"))

    return [
        name
        for name, block in facts.items()
        if plain(code) in map(plain, filter(None, (block.header, *block.code)))
    ]


def announcements(outline: Outline, kind: str) -> Iterator[tuple[str, str]]:
    """Yield each short string of the source that announces this kind of outcome, after the block that has it."""
    for name, block in outline.facts.items():
        for text in block.strings:
            is_message = (
                len(text) <= _LONGEST_MESSAGE
                and not re.search(r"\.\w{3}$|_", text)
                and (" " in text.strip() or text != text.lower())
            )
            if is_message and words.outcome(text) == kind and outline.is_used(name):
                yield name, text
