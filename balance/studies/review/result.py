"""What a review found. The page, the terminal's text and the API's dict are all drawn from a `Review`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from balance.analysis.answers.doubling import Doubling, SignOfWins
from balance.analysis.answers.endings import Endings
from balance.analysis.answers.falls import Fall, FineTuning
from balance.analysis.answers.luck import LevelEffect, NoAttempts
from balance.analysis.answers.presets import Flaw, PlayerGap
from balance.analysis.answers.trust import Agreement, Skill
from balance.analysis.cliffs import Cliff
from balance.analysis.estimates import Estimate
from balance.analysis.matchups import Matchups
from balance.analysis.metrics import Metric
from balance.analysis.options import Option
from balance.analysis.recommendations import Advice
from balance.analysis.review import MeanScore, Subject
from balance.analysis.sensitivity import Sensitivity
from balance.analysis.stalls import Stall
from balance.analysis.turns import Course, Seating
from balance.analysis.what_if import WhatIf
from balance.caveats import Caveat
from balance.params import Values
from balance.schema import GameInfo

ByValue = Mapping[float, MeanScore]  # along rising values of the parameter
ByPreset = Mapping[str, MeanScore]


class Clip(NamedTuple):
    """A GIF of the end of one episode."""

    is_worst: bool  # or else typical
    score: float
    length: float
    gif: bytes
    command: str  # to watch all of the episode


class Replays(NamedTuple):
    """What replaying episodes on Normal gave: GIFs, level maps, and any sign of reward hacking."""

    clips: Sequence[Clip]
    drawing_error: str  # why there are no clips
    maps: Sequence[Mapping[str, Any]]  # of the hardest levels
    stall: Stall | Caveat | None  # a caveat says why stalls could not be looked for


class Parameters(NamedTuple):
    """How much each of the game's numbers moves the score near Normal."""

    sensitivity: Sensitivity
    ranges: Mapping[str, tuple[float, float]]  # over which each was varied
    untested: Sequence[str]
    stale: Sequence[str]  # set too late to reach all that the game works out from them

    @property
    def that_matter(self) -> list[str]:
        """The names of the parameters that clearly move the score, the strongest first."""
        return [each.name for each in self.sensitivity.influences if each.verdict == "matters"]


@dataclass(frozen=True)
class Difficulty(Subject):
    """A review's findings on how hard a game is as one parameter changes, for which players, and why."""

    doubts: Sequence[Caveat]  # if any, the verdict is withheld
    advice: Advice
    metric: Metric  # of the first recommendation, or else the score
    profile: Mapping[float, float]  # that metric for the main player, at each value
    what_if: WhatIf | None
    parameters: Parameters
    replays: Replays

    lines: Mapping[str, ByValue]  # by player
    unlimited: ByValue  # the agent with no human limits
    scripted: ByValue | None
    random: MeanScore  # on Normal
    at_presets: Mapping[str, ByPreset]  # by player
    peers: Mapping[str, ByPreset]  # by agent, each with the main player's limits
    crashes: tuple[int, int]  # episodes of the lines that crashed or hung, and all episodes

    flaws: Mapping[str, Sequence[Flaw]]  # for each player who is in no doubt
    player_gap: PlayerGap | None
    doubling: Doubling | SignOfWins
    cliffs: Mapping[str, Cliff | None]  # by player
    unlimited_cliff: Cliff | None
    falls: Sequence[Fall] | None  # None if the agent is no better than random play
    peaks_on_normal: bool  # the main player loses its lead at both ends of the range
    fine_tuning: FineTuning | None
    endings: Endings
    luck: LevelEffect | NoAttempts
    skill: Skill
    between_algorithms: Agreement | None
    between_seeds: Agreement | None

    @property
    def unlimited_on_normal(self) -> MeanScore:
        """The mean score on Normal of the agent with no human limits."""
        return self.unlimited[self.axis.normal]

    @property
    def open_flaws(self) -> list[Flaw]:
        """The problems found with the presets, such as two that play alike, for the review's chief player.

        A finding that presets play alike is dropped if later episodes told them apart.
        """
        ladder = self.advice.recommendations if self.advice.is_proposed else []
        apart = {each.target.name for each in ladder if self.is_unchanged(each)}
        flaws = self.flaws.get(self.main, [])
        return [flaw for flaw in flaws if flaw.kind != "alike" or not apart.issuperset(flaw.presets)]


@dataclass(frozen=True)
class Turns:
    """A review's findings on a turn-based game: too strong or useless moves, turn order, and match-ups."""

    game: GameInfo
    normal: Values
    agent: str
    opponent: str  # empty in a game for one
    episodes: int  # with each ban
    budgets: tuple[int, ...]  # search's playouts a move, for the options and the seats; empty if no search
    counts_wins: bool  # a mean score is a share of wins
    options: Sequence[Option]
    option_doubt: Caveat | None  # why it cannot tell whether an option is too strong
    by_player: Mapping[str, Estimate]  # mean scores, of which more is better; random play first
    skill_lead: Estimate  # of the agent over random play
    skill_pays: bool
    course: Course
    seating: Seating | None
    matchups: Matchups | None
    advice: Advice
    caveats: Sequence[Caveat]
    doubts: Sequence[Caveat]  # if any, the verdict is withheld


@dataclass(frozen=True)
class Provenance:
    """How a review was made: its command, agent, players, numbers of episodes, and time taken."""

    command: str
    agent: str
    agent_origin: str
    players: Mapping[str, str]  # a description of each player's limits
    normal: Values
    episodes: int  # at each value
    episodes_of_others: int
    max_steps: int
    steps: int
    seconds: float


@dataclass(frozen=True)
class Review:
    """All that a review found."""

    main: Difficulty | Turns  # what the verdict is about
    turns: Turns | None  # for a turn-based game: `main` itself, or its options beside a review of difficulty
    provenance: Provenance
