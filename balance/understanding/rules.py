"""How a user's game is started, controlled, scored, ended and observed, as guessed or given by the user."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from balance.hosts import keys
from balance.hosts.frame import Box, Call, Input, Position
from balance.hosts.numbers import Number
from balance.hosts.protocol import Launch

SECONDS = "seconds"  # the score of a game that has no other
WON = "won"  # the score of a game that is only won or lost: 1 or 0
WALLS, PICKINGS = range(2)  # the layers of the agent's map: what blocks the way, and crowds that are used up
MAP_SIDE = 128  # squares along the window's longer side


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
    slots: int  # how many of the nearest the agent sees; with 0, the kind is ignored
    varies_in_size: bool = False
    layer: int | None = None  # of the map, on which all of them are shown


class Facing(_Frozen):
    """How to read which way the avatar points: from a variable that is an angle, or two that are a vector."""

    variables: tuple[str, ...]
    scale: float = 1.0  # radians for each unit of the angle
    offset: float = 0.0

    def radians(self, values: Sequence[float]) -> float:
        """Return the direction, clockwise from the right, for these values of the variables."""
        return math.atan2(values[1], values[0]) if values[1:] else self.scale * values[0] + self.offset


class Board(_Frozen):
    """Rows and columns of cells that never move, as in a puzzle."""

    x: float  # of the first cell's centre
    y: float
    width: float  # from one cell to the next
    height: float
    columns: int
    rows: int
    looks: tuple[str, ...] = ()  # that cells were seen to have, the commonest first
    sites: tuple[str, ...] = ()  # that draw in cells
    waits: bool = False  # whether nothing changes until the player moves
    model: str = ""  # of how it moves, if one of `plans.MODELS` fits
    moves: tuple[str, ...] = ()  # what each action does in that model

    def cell_of(self, x: float, y: float, width: float, height: float, slack: float = 0.2) -> int:
        """Return the number of the cell that a box fits, within `slack` cells of its centre; else -1."""
        across, down = (x + width / 2 - self.x) / self.width, (y + height / 2 - self.y) / self.height
        column, row = round(across), round(down)
        is_inside = 0 <= column < self.columns and 0 <= row < self.rows
        fits = width < 1.5 * self.width and height < 1.5 * self.height
        is_centred = abs(across - column) <= slack and abs(down - row) <= slack
        return row * self.columns + column if is_inside and fits and is_centred else -1


class Reading(_Frozen):
    """A number on the screen that the agent is told, such as health or gold."""

    wording: str  # of its text, less the numbers
    order: int  # among the numbers that are shown with that wording
    usual: float


class Site(NamedTuple):
    """A place to click in order to build, and the middle of the lower edge of what is then built."""

    x: int
    y: int
    foot_x: float
    foot_y: float

    @property
    def place(self) -> Position:
        """Where to click."""
        return self.x, self.y

    @property
    def foot(self) -> complex:
        """Where the thing then stands."""
        return complex(self.foot_x, self.foot_y)


class Option(_Frozen):
    """One thing that a shop sells."""

    name: str
    presses: tuple[str, ...]  # see `shop.shopper.at_site`
    price: float  # of the first one, with the game's own values
    drawn: Call | None = None  # the call that draws it, if it is put on the map
    upgrades: str = ""  # the option at whose things it is bought


class Shop(_Frozen):
    """What money buys in a game such as a tower defence, and where its enemies go."""

    money: str  # an expression
    health: str = ""  # another, that enemies lower by getting through
    options: tuple[Option, ...]
    sites: tuple[Site, ...]
    chores: tuple[str, ...] = ()  # presses that cost nothing and bring in money
    next_wave: str = ""  # the press that calls enemies, if they wait for one
    wave_button: tuple[Call, ...] = ()  # what is drawn at its place while it can be pressed
    enemies: tuple[Call, ...]
    traffic: tuple[tuple[float, ...], ...]  # see `shop.traffic.summed`
    is_whole: bool = True  # False if there was too little money or time to try everything


class Ending(_Frozen):
    """How to detect that play has stopped, and whether the game is then over."""

    # Play has stopped while any of these holds:
    playing: tuple[tuple[str, ...], ...] = ()  # no block of one of these groups runs
    stopping: tuple[str, ...] = ()  # one of these blocks runs
    flags: tuple[str, ...] = ()  # one of these variables is true
    usual_texts: tuple[str, ...] = ()  # a text announces an ending, and is not one of these
    longest_still: float | None = None  # nothing has moved for longer than this, in seconds
    # After a stop, or a block of `resets`, the same game goes on only if it shows progress.
    resets: tuple[str, ...] = ()  # blocks that set the score to 0, or put the player back at the start
    lives: tuple[str, ...] = ()  # expressions that fall by a lost life, and stay lower
    score_only_rises: bool = False  # so that its return to the start is a new game
    ways_on: tuple[str, ...] = ()  # presses that are known to lead on to the next stage
    resume: tuple[str, ...] = ()  # other presses that may end a stop
    choosing: tuple[str, ...] = ()  # blocks of a stop in which the player chooses, as among upgrades
    final: tuple[str, ...] = ()  # blocks after which play never resumes

    @property
    def blocks(self) -> frozenset[str]:
        """The blocks whose running an episode must report, for it to be able to tell a stop or an end."""
        return frozenset().union(*self.playing, self.stopping, self.resets, self.final, self.choosing)


class Rules(_Frozen):
    """How a game is started, controlled, scored, ended and observed."""

    folder: str = "."
    size: tuple[int, int] = (0, 0)
    draws: bool = False  # whether drawing cannot be skipped, as when the game reads its own pixels
    start: tuple[str, ...] = ()
    title_blocks_differ: bool = False  # so that the first frame of play can be told from the title's last
    actions: tuple[str, ...] = ()
    aliases: dict[str, str] = {}  # keys that a person may use, each with the control that does the same
    keep_out: tuple[Box, ...] = ()  # buttons that quit or pause, on which no click is made
    frame_seconds: float = 1 / 60
    tick_rate: float = 0.0  # the frame rate that it asked for when `frame_seconds` was measured
    frames_per_step: int = 1
    score: str = SECONDS
    score_step: float = 1.0  # the score's usual gain
    towards_win: str | None = None  # a variable that must rise past a mark, if winning is the only score
    over: str | None = None  # from the spec, in place of `ending`
    won: str | None = None  # an expression that is true once the game is won
    stage: str | None = None  # an expression for the level or wave
    named_blocks: dict[str, tuple[str, ...]] = {}  # the blocks that each `ran(...)` stands for
    ending: Ending = Ending()
    pixels: bool = False  # whether the agent sees pixels, and not things
    kinds: tuple[ThingKind, ...] = ()
    avatar: int | None = None  # its kind; without one, things are seen from the mouse or the window's centre
    avatar_index: int | None = None  # among its kind in the order of drawing; unknown if it began alone
    is_top_down: bool = False  # whether keys move the avatar freely in all four directions
    ground: tuple[tuple[int, int, int], ...] = ()  # if walls are painted into the backdrop, its other colours
    facing: Facing | None = None
    board: Board | None = None
    readings: tuple[Reading, ...] = ()
    shop: Shop | None = None  # with one, an agent chooses what to buy, and not among `actions`
    place: tuple[str, ...] = ()  # variables that say where in the level the player is

    @property
    def has_places(self) -> bool:
        """Whether the player may have somewhere to get to: a goal, a next stage, or the end of a level."""
        has_goal = self.can_be_won or self.stage is not None or WALLS in self.layers
        return has_goal and self.avatar is not None and not (self.pixels or self.board)

    @property
    def layers(self) -> list[int]:
        """The layers of the agent's map that this game has."""
        layers = {kind.layer for kind in self.kinds if kind.layer is not None}
        return sorted(layers | {WALLS} if self.ground else layers)

    @property
    def square(self) -> float:
        """The side of a square of the agent's map, in pixels."""
        return max(self.size) / MAP_SIDE

    @property
    def map_shape(self) -> tuple[int, int]:
        """The rows and columns of the agent's map; none if it would be empty."""
        width, height = self.size if self.layers else (0, 0)
        return math.ceil(height / self.square), math.ceil(width / self.square)

    @property
    def can_be_won(self) -> bool:
        """Whether the game has an ending that is a win."""
        return self.won not in (None, "False")

    @property
    def clicks_on_places(self) -> bool:
        """Whether an action is a whole click or drag on some place, as on a board."""
        return any(keys.action(action).gesture for action in self.actions)

    @property
    def needs_timing(self) -> bool:
        """Whether it is a game of reflexes, and not one of clicks on places or of a board that waits."""
        return not (self.clicks_on_places or (self.board and self.board.waits))

    @property
    def uses_mouse(self) -> bool:
        """Whether an action moves the mouse."""
        actions = map(keys.action, self.actions)
        return any(action.position or action.target or action.direction != (0, 0) for action in actions)

    def allowed(self, held: Input, pointer: Position) -> Input:
        """Return an input less any click on a quit or pause button. `pointer` is where the mouse was."""
        x, y = held.position or pointer
        is_on_button = any(
            0 <= x - left <= width and 0 <= y - top <= height for left, top, width, height in self.keep_out
        )
        return held._replace(held=held.held - keys.BUTTONS) if is_on_button else held

    def launch(self) -> Launch:
        """Return the settings for starting an episode, which for speed record only what these rules read."""
        kinds = [
            kind
            for number, kind in enumerate(self.kinds)
            if kind.slots or kind.layer is not None or number == self.avatar
        ]
        on_board = self.board.sites if self.board else ()
        seen = {unit.site for kind in kinds for unit in kind.units}.union(on_board)
        unseen = frozenset(unit.site for kind in self.kinds for unit in kind.units) - seen
        if (
            self.ground or self.ending.longest_still is not None
        ):  # any picture may hold walls, or show movement
            unseen = frozenset()
        units_by_call = Counter((unit.site, unit.owner) for kind in self.kinds for unit in kind.units)
        return Launch(
            seed=0,
            folder=self.folder,
            draws=self.draws,
            pause_before=frozenset(self.ending.resets),
            blocks=self.ending.blocks.union(*self.named_blocks.values()),
            coloured_sites=frozenset(site for (site, _), count in units_by_call.items() if count > 1).union(
                on_board
            ),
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
    signs: list[Sign] = []  # of the game's end
    left_out: dict[str, str] = {}  # keys, each with the kind of caveat that says why
    score_rose: bool = True
    has_no_frame_rate: bool = False
    recorded: dict[str, str | list[str]] = {}  # the keys of the spec that a recording settled
    recorded_game: tuple[float, float, bool] | None = None  # its score, its seconds, and whether it was won
    recorded_from: int | None = None  # the frame at which play began, in a recording that still replays
