"""The last stage of a difficulty review: turning the episodes played into the findings for the report."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from balance.analysis import intervals, metrics
from balance.analysis.answers import doubling, endings, falls, luck, presets, trust
from balance.analysis.answers.endings import LastMoments
from balance.analysis.recommendations import Advice
from balance.analysis.review import Line, Profiles, Subject
from balance.analysis.what_if import WhatIf
from balance.caveats import Caveat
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
from balance.studies.review.result import Clip, Difficulty, Parameters, Replays

_CLIP_SECONDS, _CLIP_SIDE, _FRAME_MS = 5.0, 300, 50
_MAPS = 3


def judge(
    plan: Plan,
    played: Profiles,
    main: Player,
    doubts: Sequence[Caveat],
    advice: Advice,
    what_if: WhatIf | None,
    parameters: Parameters,
    tuned: Line | None,
) -> Difficulty:
    """Analyse a difficulty review's episodes, and return all the findings for its report.

    A few episodes are replayed for clips and maps. `tuned` has the episodes of a fine-tuned agent, if any.
    """
    found, line = advice.recommendations, played.line
    metric = found[0].target.metric if found else metrics.find(played.game, "score")
    by_value = zip(line.values.tolist(), metric.values(played.game.oriented(line.records)), strict=True)
    scores = np.concatenate([each.records["score"].ravel() for each in played.lines.values()])
    sound = [] if doubts else [name for name in played.lines if not plan.doubts(name)]
    replayed, moments = _replays(plan, played, main)
    with intervals.quiet_about_nan():
        return Difficulty(
            **{field.name: getattr(played, field.name) for field in fields(Subject)},
            doubts=doubts,
            advice=advice,
            metric=metric,
            profile={value: metric.estimate(row)[0] for value, row in by_value},
            what_if=what_if,
            parameters=parameters,
            replays=replayed,
            lines={name: played.by_value(each) for name, each in played.lines.items()},
            unlimited=played.by_value(played.unlimited),
            scripted=played.by_value(played.scripted) if played.scripted else None,
            random=played.mean_score(played.random),
            at_presets={name: played.by_preset(records) for name, records in played.at_presets.items()},
            peers={peer.name: played.by_preset(peer.records) for peer in played.peers},
            crashes=(int(np.isnan(scores).sum()), len(scores)),
            flaws={name: list(presets.flaws(played, name, plan.outcomes)) for name in sound},
            player_gap=presets.player_gap(played, sound),
            doubling=doubling.of(played),
            cliffs={name: played.axis.cliff(each) for name, each in played.lines.items()},
            unlimited_cliff=played.axis.cliff(played.unlimited),
            falls=falls.of(played),
            peaks_on_normal=bool(played.loses_lead(line)[[0, -1]].all()),
            fine_tuning=falls.after_fine_tuning(played, tuned) if tuned else None,
            endings=endings.of(played, moments),
            luck=luck.of(played),
            skill=trust.skill(played, doubts),
            between_algorithms=trust.between_algorithms(played),
            between_seeds=trust.between_seeds(played),
        )


def _replays(plan: Plan, played: Profiles, main: Player) -> tuple[Replays, LastMoments]:
    """Replay some episodes on Normal, for GIFs, level maps, signs of reward hacking, and how each ended."""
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
