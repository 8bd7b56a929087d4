"""Finding how search can get states of a game: by copying it, by playing it again, or not at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from balance import usercode
from balance.agents.agent import SEARCH, Agent, Search, baseline
from balance.agents.search.records import Gains, Records
from balance.agents.search.state import OVER
from balance.caveats import Caveat
from balance.errors import InputError
from balance.evaluation import general
from balance.evaluation.search import leaks
from balance.evaluation.search.copies import Frozen, copying, reseeded
from balance.evaluation.search.generators import Generators, keeping_globals
from balance.evaluation.search.worlds import Opener, view
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.options import BAN
from balance.game.protocol import Compiled, Game, Restorable, Searchable
from balance.game.seats import SEAT
from balance.isolation import child
from balance.params import Value, Values
from balance.players import skill
from balance.seeds import TRAINING, validation_seeds

_Copy = Callable[[Any, Generators | None], Any]  # copies a state, and gives it these generators if any
_EPISODES, _MOVES, _COPIED_AT = 2, 40, (0, 1, 4, 9)
_MOST_EXAMINED = 8  # cells besides Normal
_PRACTICE_EPISODES, _PRACTICE_BUDGET, _PRACTICE_MOVES = 12, 60, 80_000
_CURE = "give the env a resample_hidden(player, rng), as docs/turns.md shows"
_CURE_IN_A_PROGRAM = "have restore(saved, seat) resample what that seat cannot see, as docs/programs.md shows"


class _Unplayable(InputError):
    """Raised when the game crashes under random play at the parameter values being examined."""


class CannotSearch(InputError):
    """Search cannot play this game."""

    @property
    def reason(self) -> str:
        """Why search cannot play the game, without the error message's advice on what to use instead."""
        return str(self.args[0])

    def __str__(self) -> str:
        return f"{self.reason}. Use --agent auto, or a bot."


def agent(game: Game, values: Values, axes: Mapping[str, Sequence[Value]] | None = None) -> Agent:
    """Return a tree search agent for a game, with any warnings. Raises CannotSearch if it cannot play it.

    `axes` gives each swept parameter's values. They are tested too, since some may hide information that the
    defaults do not.
    """
    if not game.spaces.is_one_choice:
        raise CannotSearch(f"Search needs one discrete action, and {game.name} has others")
    if game.players > 1 and isinstance(game, Compiled):
        raise CannotSearch(f"Search cannot play {game.name}, whose two sides move in real time")
    budget, cells = skill.usual_budget(game), to_examine(game, values, axes or {})
    search, origin = Search(budget), f"tree search, {budget:,} playouts a move"
    found = Agent(SEARCH, "search", search=search, algorithm=SEARCH, origin=origin, source=SEARCH)
    try:
        if isinstance(game, Searchable):
            by_kind = {caveat.kind: caveat for cell in cells for caveat in game.search_caveats(cell)}
            caveats = tuple(by_kind.values())
            if method := game.search_method(values):
                return replace(found, origin=method, caveats=caveats, is_proven=True)
        else:
            ((search, caveats),) = general.stream(Setup(game, baseline("random"), 1), _examine, cells, search)
        if game.is_turn_based and not search.replays:
            quick = replace(found, search=search._replace(budget=_PRACTICE_BUDGET))
            setup = Setup(game, quick, game.max_steps, opponent=quick if game.players > 1 else None)
            (records,) = general.stream(setup, _practise, values)
            search = search._replace(records=records)
    except child.Lost as lost:
        raise CannotSearch(f"Search cannot play {game.name}: {lost}") from None
    return replace(found, search=search, caveats=caveats)


def to_examine(game: Game, values: Values, axes: Mapping[str, Sequence[Value]]) -> list[Values]:
    """Return the sets of parameter values to test: `values`, and a few that change one swept parameter.

    A swept string or boolean is tried at each of its values, and a number at both ends of its range.
    """
    changes = [
        {**values, name: value}
        for name, swept in axes.items()
        if name not in (BAN, SEAT.name)
        for value in (swept if isinstance(swept[0], str | bool) else dict.fromkeys((swept[0], swept[-1])))
        if value != game.param(name).default
    ]
    return [values, *(cell for cell in changes[:_MOST_EXAMINED] if not game.conflict_at(cell))]


def _practise(simulator: Simulator, values: Values) -> Iterator[Gains]:
    """Play a few practice games with tree search, and yield its statistics on how good each action is.

    Later episodes start from these, which helps search to find plans that take several moves.
    """
    simulator.shared_records = records = Records()
    for seed in TRAINING[:_PRACTICE_EPISODES]:
        # A game that fails will do so again in the episodes that count, where it is reported.
        with suppress(*usercode.FAILURES), simulator.episode(values, seed) as episode:
            while episode.is_running and records.moves < _PRACTICE_MOVES:
                next(episode.play())
    yield records.kept()


def _examine(
    simulator: Simulator, cells: list[Values], search: Search
) -> Iterator[tuple[Search, tuple[Caveat, ...]]]:
    game = simulator.setup.game
    found = [_examine_cell(game, cells[0])]
    for cell in cells[1:]:
        with suppress(_Unplayable):  # which its episodes will show
            found.append(_examine_cell(game, cell))
    not_copied = next((reason for reason, _ in found if reason), "")
    proposals = max((each.proposals for _, each in found if each.proposals is not None), default=None)
    hides_moves, doubts = any(each.hides_moves for _, each in found), {each.doubt for _, each in found}
    why = not_copied or (isinstance(game, Restorable) and game.why_replayed)
    caveats = [Caveat("search_replays", game=game.name, reason=why)] if why else []
    if doubts - {""}:
        cure = _CURE_IN_A_PROGRAM if isinstance(game, Restorable) else _CURE
        kind = "search_sees" if "sees" in doubts else "search_may_see"
        caveats.append(Caveat(kind, game=game.name, cure=cure))
        proposals = None
    search = search._replace(replays=bool(not_copied), proposals=proposals, hides_moves=hides_moves)
    yield search, tuple(caveats)


def _examine_cell(game: Game, values: Values) -> tuple[str, leaks.Finding]:
    """Test how tree search can get states of the game at these parameter values.

    Returns why the game cannot be copied ("" if it can), and how to sample states that reveal nothing hidden.
    """
    opener = Opener(game, values, game.max_steps)

    def copied(state: Any, generators: Generators | None) -> Any:
        return Frozen(state, generators)()

    def replayed(state: Any, generators: Generators | None) -> Any:
        load = partial(opener.replayed, state.seed, state.moves, view(game, state, state.player))
        return reseeded(load, generators) if generators else load()

    try:
        usual = {seed: _play(opener, seed)[0] for seed in validation_seeds(_EPISODES).tolist()}
    except InputError:
        raise
    except usercode.FAILURES as error:
        reason = general.explain(error)
        raise _Unplayable(f"{game.name} fails under random play: {reason}. Fix it.") from error
    not_copied = "" if isinstance(game, Restorable) else _flaw(opener, usual, copied)
    not_replayed = _flaw(opener, usual, replayed)
    if not_copied and not_replayed:
        raise CannotSearch(
            f"Search cannot play {game.name}: it cannot be copied ({not_copied}), nor replayed "
            f"({not_replayed}). It must keep all its state in the env, or follow reset's seed"
        )
    game.restore(0)
    with keeping_globals(), copying(game, values, bool(not_copied), Generators()) as copier, closing(opener):
        return not_copied, leaks.find(opener, copier, not not_replayed)


def _flaw(opener: Opener, usual: Mapping[int, list[object]], copy: _Copy) -> str:
    """Return why the function `copy` fails to copy the game faithfully, or "" if it works.

    `usual` holds the observations of each seed's episode when nothing is copied.
    """
    for seed, expected in usual.items():
        try:
            disturbed, futures = _play(opener, seed, copy)
        except usercode.FAILURES as error:
            return general.explain(error)
        if disturbed != expected:
            return "playing a second one changes the first"
        if any(future != expected[done:] for done, future in futures.items()):
            return "a second one plays differently"
    return ""


def _play(
    opener: Opener, seed: int, copy: _Copy | None = None
) -> tuple[list[object], dict[int, list[object]]]:
    """Play a random episode, copying it at a few moves and playing on in each copy.

    Returns the episode's observations, and each copy's, keyed by the move at which the copy was made.
    """
    game, futures = opener.game, {}

    def play_copies(state: Any) -> None:
        if copy and (done := len(state.moves)) in _COPIED_AT:
            with opener.leaving_alone(state):
                futures[done] = _play_on(game, copy(state, None), seed, done)
            with opener.leaving_alone(state):
                (generators := Generators()).seed(seed + 1)
                _play_on(game, copy(state, generators), seed + 1, done)

    game.restore(seed)
    with opener.opened(seed) as state:
        return _play_on(game, state, seed, 0, play_copies), futures


def _play_on(game: Game, state: Any, seed: int, done: int, before_move: Any = None) -> list[object]:
    """Play at random from move number `done`, and return each mover's observation, then the final scores."""
    seen: list[object] = []
    for number in range(done, _MOVES):
        if state.player == OVER:
            break
        if before_move:
            before_move(state)
        seen.append(view(game, state, state.player))
        state.moves.append(move := Random(seed * _MOVES + number).choice(state.legal_actions()))
        state.apply(move)
        child.heartbeat.count += 1
    return [*seen, tuple(state.returns())]
