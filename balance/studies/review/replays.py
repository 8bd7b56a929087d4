"""Playing some of a review's episodes again: for clips, maps, causes of endings and the check for stalls."""

from dataclasses import replace

import numpy as np

from balance.analysis.review import Clip, ReviewData
from balance.command_line import command_line
from balance.errors import InputError
from balance.evaluation import general
from balance.game.episode import Episode, LastMoment
from balance.game.protocol import UserCode
from balance.interactive import viewer
from balance.interactive.replay import Replay
from balance.planning.plan import Plan
from balance.players import limits
from balance.players.player import Player
from balance.seeds import sweep_seeds
from balance.studies import level_maps
from balance.studies.review import stalls

_CLIP_SECONDS, _CLIP_SIDE, _FRAME_MS = 5.0, 300, 50
_MAPS = 3
_MOST_ENDINGS, _ENDINGS_STEPS = 100, 30_000


def add_to(data: ReviewData, plan: Plan, main: Player) -> None:
    """Add all that only a replay of the episodes on Normal can show."""
    setup, records = plan.setup, data.at_presets[main.name][data.normal]
    cell, seeds = {**main.limits, **plan.fixed}, sweep_seeds(plan.request.seed, len(records))
    _add_clips(data, plan, main, seeds)
    data.maps = level_maps.hardest(setup, f"The {main.name} player", [cell], records[None], seeds, _MAPS)
    if isinstance(plan.game, UserCode):
        scored = np.flatnonzero(np.isfinite(records["score"]))[:_MOST_ENDINGS]
        told, _ = general.inspect_episodes(setup, cell, seeds[scored].tolist(), _last_moment, _ENDINGS_STEPS)
        data.last_moments = {int(seed - seeds[0]): moment for seed, moment in told}
    usual = data.on_normal(data.unlimited)
    seeds, first = seeds[: len(usual)], replace(setup, agent=setup.agent.first)
    own = setup.agent.turns(seeds) == 0
    data.stall, data.stalls_unchecked = stalls.worst(
        first, limits.of_game(plan.fixed), usual[own], seeds[own]
    )


def _last_moment(episode: Episode) -> tuple[int, LastMoment]:
    return episode.seed, episode.play_to_last_moment()


def _add_clips(data: ReviewData, plan: Plan, main: Player, seeds: np.ndarray) -> None:
    setup, records = plan.setup, data.at_presets[main.name][data.normal]
    # A quick win is better, and so is a slow loss.
    merit = np.where(plan.game.won(records["cause"]), -1, 1) * records["steps"]
    order = [at for at in np.lexsort((merit, records["score"])) if np.isfinite(records["score"][at])]
    for is_worst, at in ((False, order[len(order) // 2]), (True, order[0])) if order else ():
        replay = Replay(setup, {**main.limits, **plan.fixed}, int(seeds[at]))
        end = replay.seconds_of(records[at])
        try:
            gif = viewer.gif(replay, max(end - _CLIP_SECONDS, 0.0), end + 1, 1.0, _CLIP_SIDE, _FRAME_MS)
        except InputError as error:
            data.drawing_error = str(error)
            break
        who = {"agent": setup.agent.in_episode(replay.seed, False).source, "player": main.source}
        opponent = setup.opponent and setup.opponent.source
        command = command_line(
            "watch", **plan.game.arguments, **who, seed=replay.seed, set=plan.fixed, opponent=opponent
        )
        data.clips.append(Clip(is_worst, records[at], replay.seed, gif, command))
