"""The two steps of a review: `open_review` checks the request, and `review` plays and judges the game."""

import math
import time
from dataclasses import replace

from balance import progress
from balance.agents.agent import SEARCH
from balance.analysis.targets import for_presets
from balance.errors import InputError
from balance.game.protocol import Game
from balance.planning.plan import Scenario, open_scenario
from balance.players import limits, player
from balance.studies.review import stages
from balance.studies.review.overall_progress import OverallProgress
from balance.studies.review.request import ReviewRequest
from balance.studies.review.result import Difficulty, Provenance, Review, Turns
from balance.studies.review.turns import stages as turn_stages

_EPISODES = range(10, 10_001)


def open_review(request: ReviewRequest) -> Scenario:
    """Load the game and the players. Raises InputError for a request that cannot be reviewed."""
    if request.episodes is not None and request.episodes not in _EPISODES:
        raise InputError(
            f"episodes must be from {_EPISODES[0]} to {_EPISODES[-1]:,}, not {request.episodes}."
        )
    if request.win_score is not None and not math.isfinite(request.win_score):
        raise InputError(f"win_score must be a number, not {request.win_score}.")
    scenario = open_scenario(request.model_copy(update={"players": request.players or ["perfect"]}))
    game = scenario.game
    if limits.UNLIMITED.keys() & scenario.fixed.keys():
        raise InputError("A review compares whole players. Put those limits in a .toml file for --player.")
    if request.fine_tune and _is_of_turns(game, request):
        raise InputError("A review of turns has no collapse to fine-tune at. Leave out --fine-tune.")
    if request.players or not (game.is_timed or game.is_turn_based):  # human limits need a clock, or turns
        return scenario
    return replace(scenario, players=[who.in_game(game) for who in player.load_all(player.PRESETS)])


def review(request: ReviewRequest, scenario: Scenario) -> Review:
    """Play all that the review needs, under one progress bar, and return what it found."""
    started, game = time.monotonic(), scenario.game
    targets = for_presets(game, request.targets, scenario.score, request.win_score)
    bar = OverallProgress(scenario.evaluator, counts_seconds=_is_of_turns(game, request))
    main: Difficulty | Turns
    with progress.heard_by(bar), scenario.evaluator:
        if _is_of_turns(game, request):
            plan, main = turn_stages.play(request, scenario, targets, bar)
            turns: Turns | None = main
            episodes = of_others = main.episodes
        else:
            plan, main, budget = stages.play(request, scenario, targets, bar)
            has_options = game.is_turn_based and not plan.doubts()
            turns = turn_stages.options_alone(plan, request.episodes) if has_options else None
            episodes, of_others = budget.episodes, budget.of_others
        bar.finish()
    provenance = Provenance(
        command=request.repeat_command(episodes),
        agent=plan.setup.agent.name,
        agent_origin=plan.setup.agent.origin,
        players={who.name: player.describe(who.limits) for who in plan.players},
        normal=plan.game.complete(plan.fixed),
        episodes=episodes,
        episodes_of_others=of_others,
        max_steps=plan.setup.max_steps,
        steps=plan.evaluator.steps,
        seconds=time.monotonic() - started,
    )
    return Review(main, turns, provenance)


def _is_of_turns(game: Game, request: ReviewRequest) -> bool:
    """Return whether to review the balance of moves and turn order, rather than difficulty.

    Turn-based games get that review. The exception is a one-player game whose request asks about difficulty,
    as by giving a target.
    """
    if not game.is_turn_based or game.actions.are_purchases:
        return False
    names_other_agent = "agents" in request.model_fields_set and request.agents != [SEARCH]
    has_range = any(game.param(name).kind != "str" for name in request.params)
    return game.players > 1 or not (has_range or request.targets or request.fine_tune or names_other_agent)
