"""What a profile shows, in a sentence: where the score collapses, or that it does not."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import xarray as xr
from scipy.special import fdtrc

from balance import results
from balance.analysis import levels, summary
from balance.analysis.sampled import effect_across_samples
from balance.params import show, show_all

_SIGNIFICANCE = 0.01
_MOSTLY = 0.5  # a value with more failed episodes than this is left out of the profile
_LISTED = 6
_NEARLY_FLAT = 0.1  # of the score's size
_COLLAPSE = 0.5  # of the score's size, lost between two neighbouring values


@dataclass(frozen=True)
class Finding:
    agent: str
    player: str
    parameter: str
    kind: str  # collapse, slope, differs, flat, unclear, levels or failure
    text: str
    edges: tuple[tuple[float, float], ...] = ()  # neighbouring values on either side of a fall: good, bad


def findings(result: xr.Dataset) -> list[Finding]:
    found = []
    for agent, player in product(*(result[dim].values.tolist() for dim in results.SERIES)):
        own, who = result.sel(agent=agent, player=player), results.series_name(result, agent, player)
        if failures := failed_episodes(own):
            found.append(Finding(agent, player, "", "failure", f"{who}: {failures}"))
        for name in results.swept(result):
            if results.is_sampled(result):
                kind, text = effect_across_samples(own, name, _SIGNIFICANCE)
                found.append(Finding(agent, player, name, kind, f"{who}: {text}"))
                continue
            if name == "level" and levels.is_swept(result):
                found.append(Finding(agent, player, name, "levels", levels.finding(result, who)))
                continue
            line = summary.profile(own[["score", "capped", "failed"]], name)
            held = summary.held_in(line, result)
            line = line.isel({name: line["failed"].mean("episode").values <= _MOSTLY})
            if line.sizes[name] > 1:
                kind, text, edges = _Profile(line, name).read()
                if line["failed"].any():
                    kind, text = (
                        "unclear" if kind == "flat" else kind,
                        f"leaving out the failed episodes, {text}",
                    )
                where = f", at {show_all(held)}" if held else ""
                found.append(Finding(agent, player, name, kind, f"{who}{where}: {text}", edges))
    return found


def failed_episodes(own: xr.Dataset) -> str:
    """Where one agent's episodes failed, with an example of each kind of failure."""
    if not own["failed"].any():
        return ""
    names = results.swept(own)
    table = own[["failed", "cause", "error"]].reset_coords().to_dataframe().reset_index()
    table = table[table.failed]
    cells = table[names].drop_duplicates()
    where = "; ".join(show_all(cell) for cell in cells.head(_LISTED).to_dict("records"))
    where += f" and {len(cells) - _LISTED:,} more" if len(cells) > _LISTED else ""
    firsts = table[~table.error.str.startswith("not played")].drop_duplicates("cause").to_dict("records")
    examples = [
        f"At {show_all({name: row[name] for name in names})}, seed {row['seed']}: {row['error']}."
        for row in firsts
    ]
    count = f"{len(table):,} of {own['failed'].size:,} episodes failed"
    return f"{count}, at {where}. {' '.join(examples)} They are left out of the means."


def chance_of_no_effect(scores: np.ndarray) -> float:
    """The p-value that all rows share one mean, for (value, episode) scores whose columns share a seed.

    A repeated-measures F test. Values near a cliff vary far more than the rest, so its degrees of freedom
    take the Greenhouse-Geisser correction.
    """
    values, episodes = scores.shape
    centred = scores - scores.mean(axis=0)
    effects = centred.mean(axis=1)
    residuals = centred - effects[:, None]
    noise, signal = float((residuals**2).sum()), episodes * float((effects**2).sum())
    if noise <= 1e-20 * signal:
        return 0.0 if signal else 1.0
    gram = residuals @ residuals.T if values <= episodes else residuals.T @ residuals
    freedom = noise**2 / float((gram**2).sum())
    return float(fdtrc(freedom, freedom * (episodes - 1), signal * (episodes - 1) / noise))


Reading = tuple[str, str, tuple[tuple[float, float], ...]]


class _Profile:
    def __init__(self, line: xr.Dataset, name: str) -> None:
        self.name, self.axis = name, line[name]
        self.values = self.axis.values
        self.scores = line["score"].fillna(line["score"].mean("episode")).transpose(name, "episode").values
        self.capped = (line["capped"].sum("episode") / (~line["failed"]).sum("episode")).values
        self.means = self.scores.mean(axis=1)
        self.attrs = line["score"].attrs
        self.size = float(max(np.abs(self.means).max(), np.ptp(self.means)))
        self.normal = summary.nearest_normal(self.axis)

    def read(self) -> Reading:
        best, worst = self._extreme(self.means.max()), self._extreme(self.means.min())
        spread = f"{self._score(worst)} to {self._score(best, unit=True)}"
        episodes = self.scores.shape[1]
        if (self.scores == self.scores[0]).all() and episodes > 1:
            return "flat", self._identical(), ()
        if episodes == 1:
            return "unclear", f"one episode per value ({spread}) cannot tell an effect from luck.", ()
        if chance_of_no_effect(self.scores) > _SIGNIFICANCE:
            luck = f"the means ({spread}) differ no more than luck would give over {episodes:,} episodes"
            # Finding no effect shows that there is none only if a large one could not have hidden.
            hidden = (
                2 * (self.scores - self.scores.mean(axis=0)).std(axis=1, ddof=1).max() / np.sqrt(episodes)
            )
            if max(np.ptp(self.means), hidden) < _NEARLY_FLAT * self.size:
                return "flat", f"the profile is flat across {self._range()}: {luck}.{self._cap_note()}", ()
            return "unclear", f"{self.name} has no clear effect: {luck}. More episodes may show one.", ()
        # A constant added to every score must not hide a cliff, so the range is also set against the spread.
        if np.ptp(self.means) < min(_NEARLY_FLAT * self.size, 2 * self.scores.std(axis=1).max()):
            return (
                "flat",
                f"the profile is nearly flat across {self._range()}: {spread}.{self._cap_note()}",
                (),
            )
        if self.values.dtype.kind not in "if":
            ends = [
                f"{self._score(at, unit=True)} with {self.name} = {show(self.values[at])}"
                for at in (best, worst)
            ]
            return "differs", f"the score is highest at {ends[0]} and lowest at {ends[1]}.", ()
        return self._falls(best)

    def _falls(self, best: int) -> Reading:
        """Walk away from the best value, each way, to where the score passes half way down."""
        is_low = self.means < (self.means.max() + self.means.min()) / 2
        sentences: list[str] = []
        kinds, edges = [], []
        for direction, side in ((-1, np.arange(best - 1, -1, -1)), (1, np.arange(best + 1, len(is_low)))):
            lows = side[is_low[side]]
            lowest = int(lows[self.means[lows].argmin()]) if len(lows) else best
            if not len(lows) or (lowest != self.means.argmin() and not self._differ(best, lowest)):
                continue
            bad = int(lows[0])
            good = bad - direction
            between = f"{self.name} {show(self.values[good])} and {self._value(self.values[bad])}"
            if self.means[good] - self.means[bad] >= _COLLAPSE * self.size:
                kinds.append("collapse")
                fall = f"from {self._score(good, unit=True)} to {self._score(bad)}"
                text = f"the score collapses between {between}, {fall}."
            else:
                kinds.append("slope")
                text = (
                    f"the score falls from {self._at(best, unit=True)} to {self._at(lowest)}, "
                    f"passing half way between {between}."
                )
            beyond = side[(side - bad) * direction > 0]
            recovered = [at for at in beyond[~is_low[beyond]][:20] if self._differ(at, bad)]
            text += f" It recovers to {self._at(recovered[0])}." if recovered else ""
            if reason := self._why_easier(direction, bad):
                text += f" {reason}, so this is likely the agent's limit, not difficulty."
            sentences.append(text if not sentences else "On the other side, " + text)
            edges.append((self.values[good].item(), self.values[bad].item()))
        if len(edges) == 2 and "limit" not in " ".join(sentences):
            sentences.append(
                "A fall on both sides often means that one is the agent's limit, not difficulty."
            )
        return "collapse" if "collapse" in kinds else "slope", " ".join(sentences), tuple(edges)

    def _identical(self) -> str:
        flat = f"the profile is flat across {self._range()}"
        if self.capped.min() == 1:
            return (
                f"{flat}: every episode reached the step cap ({self._score(0, unit=True)}), "
                "so this agent cannot tell these values apart."
            )
        return f"{flat}: each episode scored the same at every value, {self._score(0, unit=True)} on average."

    def _cap_note(self) -> str:
        return " The step cap may hide a difference." if self.capped.any() else ""

    def _extreme(self, mean: float) -> int:
        tied = np.flatnonzero(self.means == mean)
        return int(tied[np.abs(tied - self.normal).argmin()])

    def _differ(self, a: int, b: int) -> bool:
        return chance_of_no_effect(self.scores[[a, b]]) <= _SIGNIFICANCE

    def _why_easier(self, direction: int, at: int) -> str:
        attrs = self.axis.attrs
        reasons = {
            "easy": "That side is meant to be easier",
            "easier_for_random": "Random play finds that side easier",
        }
        for mark, reason in reasons.items():
            if mark in attrs and "normal" in attrs:
                sides = np.sign([attrs[mark] - attrs["normal"], self.values[at] - attrs["normal"]])
                if (sides == direction).all():
                    return reason
        return ""

    def _score(self, at: int, unit: bool = False) -> str:
        text = summary.score_text(
            self.means[at], self.capped[at], self.attrs.get("only_rises", 0), words=True
        )
        number, cut, rest = text.partition(" (")
        return f"{number} {self.attrs.get('units', '')}".strip() + cut + rest if unit else text

    def _at(self, at: int, unit: bool = False) -> str:
        return f"{self._score(at, unit)} at {show(self.values[at])}"

    def _value(self, value: float) -> str:
        return f"{show(value)} {self.axis.attrs.get('units', '')}".strip()

    def _range(self) -> str:
        if self.values.dtype.kind not in "if":
            return f"the values of {self.name}"
        return f"{self.name} {show(self.values[0])} to {self._value(self.values[-1])}"
