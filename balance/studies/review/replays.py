"""Playing some of a review's episodes again: for clips, maps, causes of endings and the check for stalls."""

from dataclasses import replace

import numpy as np

from balance.analysis.answers.endings import LastMoments
from balance.analysis.review import Profiles
from balance.command_line import command_line
from balance.errors import InputError
from balance.game.protocol import UserCode
from balance.interactive import viewer
from balance.interactive.replay import Replay
from balance.planning.plan import Plan
from balance.players import limits
from balance.players.player import Player
from balance.seeds import sweep_seeds
from balance.studies import level_maps
from balance.studies.review import last_moments, stalls
from balance.studies.review.result import Clip, Replays

_CLIP_SECONDS, _CLIP_SIDE, _FRAME_MS = 5.0, 300, 50
_MAPS = 3


def play(plan: Plan, played: Profiles, main: Player) -> tuple[Replays, LastMoments]:
    """Replay episodes on Normal, and return what their records do not show."""
    setup, records = plan.setup, played.usual
    cell, seeds = {**main.limits, **plan.fixed}, sweep_seeds(plan.request.seed, len(records))
    clips, drawing_error = _clips(plan, played, main, seeds)
    maps = level_maps.hardest(setup, f"The {main.name} player", [cell], records[None], seeds, _MAPS)
    moments = last_moments.of(setup, cell, records, seeds) if isinstance(plan.game, UserCode) else {}
    unlimited, first = played.on_normal(played.unlimited), replace(setup, agent=setup.agent.first)
    own = np.flatnonzero(unlimited["member"] == 0)
    stall = stalls.worst(first, limits.of_game(plan.fixed), unlimited[own], seeds[own])
    return Replays(clips, drawing_error, maps, stall), moments


def _clips(plan: Plan, played: Profiles, main: Player, seeds: np.ndarray) -> tuple[list[Clip], str]:
    """Return clips of the median and the worst episode, and the error if the game cannot be drawn."""
    setup, records, clips = plan.setup, played.usual, list[Clip]()
    # A quick win is better, and so is a slow loss.
    merit = np.where(plan.game.endings.won(records["cause"]), -1, 1) * records["steps"]
    order = [at for at in np.lexsort((merit, records["score"])) if np.isfinite(records["score"][at])]
    for is_worst, at in ((False, order[len(order) // 2]), (True, order[0])) if order else ():
        replay = Replay(setup, {**main.limits, **plan.fixed}, int(seeds[at]))
        end = replay.seconds_of(records[at])
        try:
            gif = viewer.gif(replay, max(end - _CLIP_SECONDS, 0.0), end + 1, 1.0, _CLIP_SIDE, _FRAME_MS)
        except InputError as error:
            return clips, str(error)
        who = {"agent": setup.agent.in_episode(replay.seed, False).source, "player": main.source}
        opponent = setup.opponent and setup.opponent.source
        command = command_line(
            "watch", **plan.game.arguments, **who, seed=replay.seed, set=plan.fixed, opponent=opponent
        )
        clips.append(Clip(is_worst, played.scores(records)[at], played.lengths(records)[at], gif, command))
    return clips, ""
