"""Whether the agent plays well, and whether separately trained agents agree with it."""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from balance.analysis import hazard, intervals
from balance.analysis.review import MeanScore, Peer, Profiles
from balance.caveats import Caveat

_APART = 0.3  # of the way from random play to the better agent
_NEAR = 0.7  # of the way from random play to the scripted player
_MASTERY = 0.9  # share of games that are won, or last to the cap

Skill = Literal["incompetent", "weak", "unknown", "good"]


class Agreement(NamedTuple):
    """How far several agents agree on the order of the presets, and on the score on Normal."""

    agents: list[str]
    disputed: tuple[str, str] | None  # two presets that the agents put in opposite orders
    worst: MeanScore  # on Normal
    best: MeanScore
    scores_differ: bool


def skill(played: Profiles, doubts: Sequence[Caveat]) -> Skill:
    """Rate the agent's play on Normal as "good", "weak", "incompetent" or "unknown".

    A good agent scores nearly as well as the game's scripted bot or, if there is no bot, seldom loses.
    """
    game, records = played.game, played.on_normal(played.unlimited)
    if any("rival" in doubt.facts for doubt in doubts):
        return "incompetent"
    if not played.scripted:
        lost = hazard.lost(game, records[np.isfinite(records["score"])]).mean()
        return "good" if played.opponent or 1 - lost >= _MASTERY else "unknown"
    scripted = played.on_normal(played.scripted)
    scores_less = _lead(played, records) < _NEAR * _lead(played, scripted)
    wins_less = hazard.win_share(game, scripted) - hazard.win_share(game, records) > 1 - _NEAR
    return "weak" if scores_less or wins_less else "good"


def between_algorithms(played: Profiles) -> Agreement | None:
    """Return how far agents from different RL algorithms agree on difficulty; None if only one was used."""
    firsts = {peer.algorithm or peer.name: peer for peer in reversed(played.peers)}
    return _agreement(played, [*firsts.values()][::-1])


def between_seeds(played: Profiles) -> Agreement | None:
    """Return how far agents that differ only in training seed agree on difficulty; None if there is one."""
    own = played.peers[0].algorithm
    firsts = {peer.training_seed: peer for peer in reversed(played.peers) if peer.algorithm == own}
    return _agreement(played, [*firsts.values()][::-1])


def _agreement(played: Profiles, peers: list[Peer]) -> Agreement | None:
    if len(peers) < 2:
        return None
    on_normal = (peer.records[played.normal] for peer in peers)
    worst, *_, best = sorted(on_normal, key=lambda records: _lead(played, records))
    gap, low, _ = intervals.mean_interval(best["score"] - worst["score"], 1 - 0.05 / len(peers))
    return Agreement(
        agents=[peer.name for peer in peers],
        disputed=_disputed(list(played.presets), peers),
        worst=played.mean_score(worst),
        best=played.mean_score(best),
        scores_differ=bool(gap > _APART * _lead(played, best) and not low <= 0),
    )


def _disputed(labels: list[str], peers: list[Peer]) -> tuple[str, str] | None:
    scores = np.array([peer.records["score"] for peer in peers])  # peer, preset, episode
    for a, b in itertools.combinations(range(len(labels)), 2):
        _, low, high = intervals.mean_interval(scores[:, a] - scores[:, b], 0.99)
        if (low > 0).any() and (high < 0).any():
            return labels[a], labels[b]
    return None


def _lead(played: Profiles, records: np.ndarray) -> float:
    return float(np.nanmean(records["score"]) - np.nanmean(played.random["score"]))
