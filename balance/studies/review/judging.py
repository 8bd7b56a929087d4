"""The last stage of a review of difficulty: working out every answer from the episodes, once."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from balance.analysis import intervals, metrics
from balance.analysis.answers import doubling, endings, falls, luck, presets, trust
from balance.analysis.recommendations import Advice
from balance.analysis.review import Line, Profiles, Subject
from balance.analysis.what_if import WhatIf
from balance.caveats import Caveat
from balance.planning.plan import Plan
from balance.players.player import Player
from balance.studies.review import replays
from balance.studies.review.result import Difficulty, Parameters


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
    """Return the result. Some episodes are replayed for it. `tuned` is the line of a fine-tuned agent."""
    found, line = advice.recommendations, played.line
    metric = found[0].target.metric if found else metrics.find(played.game, "score")
    by_value = zip(line.values.tolist(), metric.values(played.game.oriented(line.records)), strict=True)
    scores = np.concatenate([each.records["score"].ravel() for each in played.lines.values()])
    sound = [] if doubts else [name for name in played.lines if not plan.doubts(name)]
    replayed, last_moments = replays.play(plan, played, main)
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
            endings=endings.of(played, last_moments),
            luck=luck.of(played),
            skill=trust.skill(played, doubts),
            between_algorithms=trust.between_algorithms(played),
            between_seeds=trust.between_seeds(played),
        )
