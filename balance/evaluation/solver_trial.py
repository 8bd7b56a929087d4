"""Finding whether a game is a puzzle that the solver can play."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from random import Random

from balance import usercode
from balance.agents.agent import SOLVER, Agent, baseline
from balance.errors import InputError
from balance.evaluation import general
from balance.evaluation.search import puzzles
from balance.evaluation.search.generators import reseed_all
from balance.evaluation.search_trial import to_examine
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.episode import Solo
from balance.game.protocol import Compiled, Game
from balance.isolation import child
from balance.params import Value, Values
from balance.seeds import validation_seeds

_SEEDS, _WALKS, _MOVES = 2, 10, 30


class CannotSolve(InputError):
    """The solver cannot play this game."""


def agent(game: Game, values: Values, axes: Mapping[str, Sequence[Value]]) -> Agent:
    """Return the solver as an agent for a game. Raises CannotSolve unless that is a deterministic puzzle."""
    has_seats = game.players > 1 or game.seating.is_chosen
    if isinstance(game, Compiled) or has_seats or not game.spaces.is_one_choice:
        flaw = "it plays only games of your own for one player, with one discrete action"
    elif not game.endings.wins and game.endings.score is None:
        raise CannotSolve(
            f"The solver must know when {game.name} is won. Give is_success in info, or a spec's win_score."
        )
    else:
        try:
            setup = Setup(game, baseline("random"), _MOVES)
            (flaw,) = general.stream(setup, _flaw, to_examine(game, values, axes))
        except child.Lost as lost:
            flaw = str(lost)
    if flaw:
        raise CannotSolve(f"The solver cannot play {game.name}: {flaw}. Use --agent search, ppo, or a bot.")
    origin = f"explores up to {puzzles.MOST_POSITIONS:,} positions of each level"
    return Agent(
        SOLVER,
        "solver",
        algorithm=SOLVER,
        origin=origin,
        source=SOLVER,
        is_proven=True,
        goal=game.endings.score,
    )


def _flaw(simulator: Simulator, cells: list[Values]) -> Iterator[str]:
    try:
        yield next(filter(None, (_flaw_at(simulator, cell) for cell in cells)), "")
    except usercode.FAILURES as error:
        yield f"playing or copying it failed with {general.explain(error)}"


def _flaw_at(simulator: Simulator, cell: Values) -> str:
    """Return why the game is not a deterministic, fully visible puzzle, or "" if it is one.

    `cell` holds the parameter values. Each random walk is taken twice, with different seeds. The second time,
    every move is first tried in a copy of the game.
    """
    game, outcomes = simulator.setup.game, dict[tuple[int, int], int]()
    seeds = validation_seeds(_SEEDS).tolist()
    for seed, walk, is_copied in itertools.product(seeds, range(_WALKS), (False, True)):
        with simulator.episode(cell, seed) as episode:
            random, other_seed = Random(walk), seed + 7919 * (2 * walk + is_copied)
            reseed_all(usercode.unwrapped(episode.env), itertools.count(other_seed).__next__)
            while episode.is_running:
                move = puzzles.key_of(game, episode.observation), random.choice(Solo(episode).legal_actions())
                if is_copied:
                    load = puzzles.saved(episode)
                    Solo(load()).apply(move[1])
                    episode = load()
                Solo(episode).apply(move[1])
                after = puzzles.key_of(game, episode.observation)
                if outcomes.setdefault(move, after) != after:
                    return "a move has several outcomes, so it has chance or hidden state"
    return ""
