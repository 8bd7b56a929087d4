"""How a user's game is started, controlled, scored, ended and observed, as guessed or given by the user."""

import itertools
import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from balance.hosts.code import Number
from balance.hosts.protocol import Launch

SECONDS = "seconds"  # the score of a game that has no other

_OVER = re.compile(r"game\W{0,2}over|g a m e +o v e r", re.IGNORECASE)
_WON = re.compile(
    r"\b(you|player) ?(have |'ve )?(win|wins|won)\b|victory|congratulations|\bwinner\b", re.IGNORECASE
)
_LOST = re.compile(
    r"\byou('re| are| have| were)? (lose|lost|died|dead|crashed|failed|caught|busted)\b"
    r"|time'?s up|time is up|\b(wins|won)\b|(play|try) again|\bdefeat(ed)?\W*$|to (restart|retry)",
    re.IGNORECASE,
)
_OUTCOMES = {"over": _OVER, "won": _WON, "lost": _LOST}
PROMPT = re.compile(
    r"\b(press|click|tap|push)\b|\b(start|play|begin|continue|ready|new game|easy|normal|medium)\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=5000)
def without_numbers(text: str) -> str:
    """Return a text without its numbers."""
    return re.sub(r"[\d.,]+", "", text).strip()


@lru_cache(maxsize=5000)
def outcome(text: str) -> str:
    """Return the outcome that a text on the screen announces: `over`, `won`, `lost`, or empty for none."""
    return next((name for name, words in _OUTCOMES.items() if words.search(text)), "")


def outcomes(texts: Iterable[tuple[Any, ...]], usual: Container[str] = ()) -> dict[str, str]:
    """Return the outcome that each text announces, if any. Texts in `usual` are skipped.

    "Game" and "Over" count as one text when they are drawn one after the other.
    """
    said = [words for text in texts if (words := without_numbers(text[0])) not in usual]
    if "over" in map(str.casefold, said):
        said += [f"{first} {then}" for first, then in itertools.pairwise(said) if then.casefold() == "over"]
    return {words: found for words in said if (found := outcome(words)) and words not in usual}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Unit(_Frozen):
    """A group of drawn objects that share a drawing call in the source, a class and roughly a colour."""

    site: str
    owner: str
    colour: tuple[int, int, int]
    order: int | None = None  # among the few unlike things that the call always draws, as bats and a ball


class ThingKind(_Frozen):
    """A category of drawn objects, such as enemies, that the agent's observation treats as alike."""

    name: str
    units: tuple[Unit, ...]
    slots: int  # how many of the nearest it sees; with none, they are ignored
    varies_in_size: bool = False


class Ending(_Frozen):
    """How to detect that play has stopped, and whether the game is then over."""

    playing: tuple[str, ...] = ()  # blocks of which one runs in every frame of play
    restarts: tuple[str, ...] = ()  # blocks that set the score to 0
    setups: tuple[str, ...] = ()  # blocks that set up a new game, unless the score or the lives say otherwise
    last_blocks: tuple[str, ...] = ()  # that run just before the game freezes for good
    last_texts: tuple[str, ...] = ()  # that appear then
    longest_still: float | None = None  # seconds without change that mean a freeze, if it never rests
    flags: tuple[str, ...] = ()  # variables that turn true when play stops
    usual_texts: tuple[str, ...] = ()  # that sound like an ending, but are there during play
    lives: tuple[str, ...] = ()  # variables that stay lower when a game goes on after a stop
    levels: tuple[str, ...] = ()  # and those that stay higher
    score_only_rises: bool = False  # so that its return to the start is a new game
    resume: tuple[str, ...] = ()  # the presses that may end a stop


class Rules(_Frozen):
    """How a game is started, controlled, scored, ended and observed."""

    folder: str = "."
    size: tuple[int, int] = (0, 0)
    draws: bool = False  # whether it must really draw
    start: tuple[str, ...] = ()
    title_blocks_differ: bool = False  # so that the first frame of play can be told from the title's last
    actions: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()  # keys that do as an action does, which a person may use
    frame_seconds: float = 1 / 60
    tick_rate: float = 0.0  # the frame rate that it asked for when `frame_seconds` was measured
    frames_per_step: int = 1
    score: str = SECONDS
    score_step: float = 1.0  # its usual gain
    over: str | None = None  # from the spec, in place of `ending`
    won: str | None = None  # an expression that is true once the game is won
    stage: str | None = None  # an expression for the level or wave
    ending: Ending = Ending()
    pixels: bool = False  # whether the agent sees pixels, and not things
    kinds: tuple[ThingKind, ...] = ()
    avatar: int | None = None  # its kind; without one, things are seen from the mouse or the window's centre
    avatar_index: int | None = None  # among its kind in the order of drawing; unknown if it began alone

    @property
    def uses_mouse(self) -> bool:
        """Whether an action moves the mouse."""
        return any("mouse" in action for action in self.actions)

    def launch(self) -> Launch:
        """Return the settings for starting an episode, which for speed record only what these rules read."""
        kinds = [kind for number, kind in enumerate(self.kinds) if kind.slots or number == self.avatar]
        seen = {unit.site for kind in kinds for unit in kind.units}
        unseen = frozenset(unit.site for kind in self.kinds for unit in kind.units) - seen
        if self.ending.longest_still is not None:  # whatever moves shows that the game has not frozen
            unseen = frozenset()
        restarts = self.ending.restarts if self.over is None else ()
        units_by_call = Counter((unit.site, unit.owner) for kind in self.kinds for unit in kind.units)
        return Launch(
            seed=0,
            folder=self.folder,
            draws=self.draws,
            stop_before=frozenset(restarts),
            blocks=frozenset((*self.ending.playing, *self.ending.setups, *self.ending.last_blocks)),
            coloured_sites=frozenset(site for (site, _), count in units_by_call.items() if count > 1),
            ignored_sites=unseen,
            needs_stillness=self.ending.longest_still is not None,
        )


@dataclass(frozen=True)
class Sign:
    """One way in which a game shows its end, such as a "Game over" text, for reporting to the user."""

    kind: str
    detail: str = ""
    was_seen: bool = True


class Question(_Frozen):
    """Something about a game that trial play did not settle, and that one line of its spec answers."""

    key: str  # of the spec
    question: str
    candidates: tuple[str | bool | tuple[str, ...], ...]  # values for the key, the likeliest first


class Guesses(BaseModel):
    """All that was guessed of a game: how to play it, its sweepable numbers, and notes for the user."""

    rules: Rules
    numbers: list[Number]
    sources: list[str]  # the files that it ran, from its root
    questions: list[Question] = []  # empty when all is sure
    evidence: dict[str, str] = {}  # for each key of the spec that was guessed, a sentence on what bore it out
    caption: str = ""
    signs: list[Sign] = []  # of its end
    left_out: dict[str, str] = {}  # keys, each with the kind of caveat that says why
    can_be_won: bool = False
    score_rose: bool = True
    has_no_frame_rate: bool = False
