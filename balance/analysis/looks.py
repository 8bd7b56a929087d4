"""The scores of agents that see pixels, under changes to a game's art."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from balance.analysis import intervals
from balance.caveats import Caveat
from balance.params import Values

STOCK = "stock"


@dataclass(frozen=True)
class Look:
    """One version of the game's art, in which some objects are redrawn in another theme (`scene`)."""

    scene: str
    objects: tuple[str, ...]  # those that wear the scene's skin
    blend: float
    values: Values

    @property
    def key(self) -> str:
        """A string that is equal for two versions of the art if they draw the same picture."""
        return repr(sorted(self.values.items()))

    @property
    def label(self) -> str:
        """A short name for this version of the art, such as "stock", "50% blend" or the redrawn objects."""
        return f"{self.blend:.0%} blend" if self.blend < 1 else ", ".join(self.objects) or STOCK


@dataclass(frozen=True)
class AppearanceScores:
    """The scores of agents that see pixels, under each version of the game's art."""

    title: str
    unit: str
    looks: list[Look]
    scores: dict[str, np.ndarray]  # for the agent trained on each scene, by look and seed
    pixel_changes: np.ndarray  # by look: the mean absolute difference from stock, where black to white is 1
    pictures: list[np.ndarray]
    bounds: intervals.Bounds = intervals.UNBOUNDED
    caveats: Sequence[Caveat] = ()

    def table(self) -> pd.DataFrame:
        """Return the mean score with its interval, in a row per agent and version of the art."""
        estimates = intervals.of_scores(np.array(list(self.scores.values())), self.bounds)
        return pd.DataFrame(
            {"trained_on": agent, "scene": look.scene, "changed": look.label, "objects": len(look.objects)}
            | {"blend": look.blend if look.objects else 0.0, "pixel_change": change}
            | _columns("mean", estimate)
            for agent, *by_look in zip(self.scores, *estimates, strict=True)
            for look, change, *estimate in zip(self.looks, self.pixel_changes, *by_look, strict=True)
        )

    def effects(self) -> pd.DataFrame:
        """Return how much redrawing each object changes the score, averaged over the other objects' art."""
        rows, bounds = [], intervals.bounds_of(np.array(list(self.scores.values())), self.bounds)
        for scene in dict.fromkeys(look.scene for look in self.looks):
            places = [at for at, look in enumerate(self.looks) if look.scene == scene and look.blend == 1]
            for name in self.looks[places[-1]].objects:
                worn = np.array([name in self.looks[at].objects for at in places])
                for agent, by_look in self.scores.items():
                    sides = by_look[places][worn].mean(axis=0), by_look[places][~worn].mean(axis=0)
                    labels = {"trained_on": agent, "scene": scene, "object": name}
                    rows.append(labels | _columns("effect", intervals.of_differences(*sides, bounds)))
        return pd.DataFrame(rows)


def _columns(name: str, estimate: Sequence[np.ndarray]) -> dict[str, float]:
    return dict(zip((name, "low", "high"), map(float, estimate), strict=True))
