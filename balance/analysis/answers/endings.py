"""How long games last, and why and where they end."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from balance.analysis import hazard
from balance.analysis.review import Profiles
from balance.schema import CAPPED

_MAP_POINTS = 400

LastMoments = Mapping[int, tuple[str, tuple[float, ...]]]  # an episode's cause and place, by its index


class Survival(NamedTuple):
    """A Kaplan-Meier curve, and the lengths by which 10%, 50% and 90% of games are over.

    A length is infinite if the step cap came first.
    """

    lengths: np.ndarray
    shares: np.ndarray  # of games still going
    short: float
    typical: float
    long: float


class Endings(NamedTuple):
    """How long games last at each preset, what ends them on Normal, and where on screen they are lost."""

    survival: dict[tuple[str, str], Survival]  # by player and preset
    causes: dict[str, dict[str, float]]  # by player: each cause's share, the commonest first
    failures: pd.DataFrame  # with the columns x, y, score and cause


def of(played: Profiles, moments: LastMoments) -> Endings:
    """Summarise how long a review's episodes lasted, what ended them, and where on screen they were lost.

    `moments` has the cause and position of the ending for some episodes on Normal, found by replaying them.
    """
    survival, causes = {}, {}
    for name, by_preset in played.at_presets.items():
        for preset, records in zip(played.presets, by_preset, strict=True):
            if len(scored := records[np.isfinite(records["score"])]):
                survival[name, preset] = _survival(played, scored)
                if preset == "Normal":
                    causes[name] = _causes(played, scored)
    failures = pd.DataFrame()
    if any(cause or place for cause, place in moments.values()):
        replayed = _replayed(played, moments)
        causes, failures = {played.main: replayed.cause}, replayed[replayed.is_lost].dropna()
    if played.game.endings.place:
        failures = _recorded_failures(played)
    shares = {name: each.value_counts(normalize=True).to_dict() for name, each in causes.items()}
    return Endings(survival, shares, failures)


def _survival(played: Profiles, records: np.ndarray) -> Survival:
    curve = hazard.survival(played.lengths(records), records["cause"] != CAPPED)
    return Survival(*curve, *(hazard.length_at(share, curve) for share in (0.9, 0.5, 0.1)))


def _causes(played: Profiles, records: np.ndarray) -> pd.Series:
    """Return the name of what ended each episode. If the game has wins, "ended" becomes "won" or "lost"."""
    causes = pd.Series(np.array(played.game.endings.names, object)[records["cause"]])
    if played.game.endings.score is None and "won" not in played.game.endings.wins:
        return causes
    return causes.replace("ended", "lost").mask(hazard.won(played.game, records), "won")


def _replayed(played: Profiles, moments: LastMoments) -> pd.DataFrame:
    records = played.usual[list(moments)]
    recorded, (seen, places) = _causes(played, records), zip(*moments.values(), strict=True)
    is_more_exact = recorded.isin(["ended", "lost"]) & np.array(seen, object).astype(bool)
    causes = recorded.mask(is_more_exact, list(seen))
    table = pd.DataFrame([place or (np.nan, np.nan) for place in places], columns=["x", "y"])
    is_lost = hazard.lost(played.game, records) & (causes != "won")
    return table.assign(score=played.scores(records), cause=causes, is_lost=is_lost)


def _recorded_failures(played: Profiles) -> pd.DataFrame:
    records = played.attempts.get(played.main, played.usual).ravel()
    failed = records[hazard.failures(played.game, records) > 0][:_MAP_POINTS]
    x, y = (failed[name] for name in played.game.endings.place)
    return pd.DataFrame({"x": x, "y": y, "score": played.scores(failed), "cause": _causes(played, failed)})
