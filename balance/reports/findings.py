"""A sweep's findings as sentences. The terminal prints them too, so no chart library is imported."""

from dataclasses import dataclass, replace
from typing import Any

import xarray as xr

from balance import results
from balance.analysis import difficulty
from balance.analysis.findings import Bin, Failures, Finding, SampledEffect, findings
from balance.analysis.levels import LevelWins
from balance.analysis.profiles import Fall, Point, Profile
from balance.analysis.sweep_summary import SweepSummary
from balance.caveats import Caveat
from balance.params import show, show_all
from balance.reports import support, words
from balance.reports.support import CannotTell

_MAX_LISTED = 6
_ALIKE = "each episode scored the same at every value"
_EASIER = {
    "easy": "That side is meant to be easier",
    "easier_for_random": "Random play finds that side easier",
}
_MISLEADS = "the score does not follow the difficulty here, so this is judged by failures: "
_IN_PLACE_OF_SCORE = {
    difficulty.WINS: _MISLEADS,
    difficulty.SURVIVAL: _MISLEADS,
    difficulty.POINTS: "the same games are only scored on another scale, so this is judged by their length: ",
}
_LENGTH = "the length of a game", {"units": "steps", "only_rises": True}
_MEASURES: dict[str, tuple[str, dict[str, Any]]] = {
    difficulty.WINS: ("the share of wins", {"is_share": True}),
    difficulty.SURVIVAL: _LENGTH,
    difficulty.POINTS: _LENGTH,
}


@dataclass(frozen=True)
class WordedFinding:
    """One conclusion of a sweep, such as where the score collapses, with its sentence, for `sweep --json`."""

    agent: str
    player: str
    parameter: str
    kind: str
    text: str
    edges: tuple[tuple[float, float], ...]  # neighbouring values on either side of a fall: good, bad


def describe(result: xr.Dataset, found: list[Finding] | None = None) -> list[WordedFinding]:
    """Return each conclusion of a sweep, such as where the score collapses, with a sentence that states it.

    The conclusions are computed from `result` unless they are passed as `found`.
    """
    worded = []
    for finding in findings(result) if found is None else found:
        agent, player, parameter, kind, numbers = finding
        falls = numbers.falls if isinstance(numbers, Profile) else []
        text, edges = _sentence(finding, result), tuple((fall.good.value, fall.bad.value) for fall in falls)
        worded.append(WordedFinding(agent, player, parameter, kind, text, edges))
    return worded


def of_casual(sweep: SweepSummary) -> list[WordedFinding]:
    """Return the conclusions on the casual player, whom a sweep adds if perfect play maxes out the score."""
    if not sweep.casual:
        return []
    why = "Perfect play sits at the cap, so a simulated casual player, who is uncalibrated, played too."
    worded = describe(sweep.casual.result, sweep.casual.findings)
    return [replace(first, text=f"{why} {first.text}") for first in worded[:1]] + worded[1:]


def texts(sweep: SweepSummary) -> list[str]:
    """Return a sweep's conclusions as sentences, ending with those on any casual player that it added."""
    return [finding.text for finding in describe(sweep.result, sweep.findings) + of_casual(sweep)]


def _sentence(finding: Finding, result: xr.Dataset) -> str:
    who, numbers = results.series_name(result, finding.agent, finding.player), finding.numbers
    if isinstance(numbers, Failures):
        return f"{who}: {_failures(numbers)}"
    if isinstance(numbers, LevelWins):
        return f"{who} {_level_wins(numbers)}"
    if isinstance(numbers, Caveat):
        about = f"{who}, on {finding.parameter}" if results.swept(result)[1:] else who
        return support.headline(support.in_words(numbers, result.attrs["command"]), about)
    wording = _Wording(result, finding.parameter, getattr(numbers, "measure", difficulty.SCORE))
    if isinstance(numbers, SampledEffect):
        return f"{who}: {wording.sampled(numbers)}"
    where = f", at {show_all(numbers.held)}" if numbers.held else ""
    caveat = "leaving out the failed episodes, " if numbers.has_failures else ""
    return f"{who}{where}: {_IN_PLACE_OF_SCORE.get(numbers.measure, '')}{caveat}{wording.profile(numbers)}"


def cannot_tell(sweep: SweepSummary) -> CannotTell | None:
    """Return the reason why a sweep gives no verdict on any parameter, or None if it gives one."""
    found = sweep.findings + (sweep.casual.findings if sweep.casual else [])
    numbers = [finding.numbers for finding in found if finding.parameter]
    doubts = [each for each in numbers if isinstance(each, Caveat)]
    if not doubts or len(doubts) < len(numbers):
        return None
    return support.in_words(doubts[-1 if sweep.casual else 0], sweep.result.attrs["command"])


def _failures(failures: Failures) -> str:
    where = "; ".join(map(show_all, failures.cells[:_MAX_LISTED]))
    if unlisted := failures.cells[_MAX_LISTED:]:
        where += f" and {len(unlisted):,} more"
    examples = [f"At {show_all(cell)}, seed {seed}: {error}." for cell, seed, error in failures.examples]
    count = f"{failures.failed:,} of {failures.episodes:,} episodes failed"
    return f"{count}, at {where}. {' '.join(examples)} They are left out of the means."


def _level_wins(wins: LevelWins) -> str:
    groups = [f"{words.share_text(share)} on the {size} of {name}" for name, share, size in wins.groups]
    hardest = [f"{name} ({words.share_text(share)})" for name, share in wins.hardest.items()]
    text = f"wins {words.share_text(wins.share)} of games over {wins.levels} levels"
    text += f": {', '.join(groups)}." if len(groups) > 1 else "."
    return f"{text} Hardest: {', '.join(hardest)}." if hardest else text


class _Wording:
    """Writes sentences on how the score changes with one swept parameter, using the units of both."""

    def __init__(self, result: xr.Dataset, name: str, measure: str) -> None:
        self._name, self._axis = name, result[name]
        self._what, self._score_attrs = _MEASURES.get(measure, ("the score", result["score"].attrs))
        self._lower_is_better = bool(self._score_attrs.get("lower_is_better"))

    def sampled(self, effect: SampledEffect) -> str:
        if effect.is_too_few:
            return f"there are too few samples to tell what {self._name} does."
        if not effect.extremes:
            text = f"{self._name} has no clear effect of its own across {effect.samples:,} samples"
            return f"{text}; it may still act with others."
        best, worst = map(self._bin, effect.extremes)
        return f"the score averages {best}, against {worst}."

    def profile(self, profile: Profile) -> str:
        name, first, last = self._name, profile.points[0], profile.points[-1]
        is_numeric = self._axis.dtype.kind in "if"
        span = f"{name} {show(first.value)} to {self._value(last)}" if is_numeric else f"the values of {name}"
        spread = f"{self._score(profile.worst)} to {self._score(profile.best, unit=True)}"
        luck = f"the means ({spread}) differ no more than luck would give over {profile.episodes:,} episodes"
        capped = [point.capped_share for point in profile.points]
        cap_note = " The step cap may hide a difference." if any(capped) else ""
        match profile.shape:
            case "identical":
                usual = self._score(first, unit=True)
                return f"the profile is flat across {span}: {_ALIKE}, {usual} on average."
            case "one_episode":
                return f"one episode per value ({spread}) cannot tell an effect from luck."
            case "flat":
                return f"the profile is flat across {span}: {luck}.{cap_note}"
            case "unclear":
                return f"{name} has no clear effect: {luck}. More episodes may show one."
            case "nearly_flat":
                return f"the profile is nearly flat across {span}: {spread}.{cap_note}"
            case "differs":
                best = f"{self._score(profile.best, unit=True)} with {name} = {show(profile.best.value)}"
                worst = f"{self._score(profile.worst, unit=True)} with {name} = {show(profile.worst.value)}"
                highest, lowest = (worst, best) if self._lower_is_better else (best, worst)
                return f"{self._what} is highest at {highest} and lowest at {lowest}."
        text = " On the other side, ".join(self._fall(fall, profile.best) for fall in profile.falls)
        if len(profile.falls) == 2 and not any(fall.easier_by for fall in profile.falls):
            change = "rise" if self._lower_is_better else "fall"
            text += f" A {change} on both sides often means that one is the agent's limit, not difficulty."
        return text

    def _fall(self, fall: Fall, best: Point) -> str:
        between = f"{self._name} {show(fall.good.value)} and {self._value(fall.bad)}"
        collapses, falls = ("soars", "rises") if self._lower_is_better else ("collapses", "falls")
        if fall.is_collapse:
            drop = f"from {self._score(fall.good, unit=True)} to {self._score(fall.bad)}"
            text = f"{self._what} {collapses} between {between}, {drop}."
        else:
            drop = f"from {self._score_at(best, unit=True)} to {self._score_at(fall.lowest)}"
            text = f"{self._what} {falls} {drop}, passing half way between {between}."
        if fall.recovery:
            text += f" It recovers to {self._score_at(fall.recovery)}."
        if fall.easier_by:
            text += f" {_EASIER[fall.easier_by]}, so this is likely the agent's limit, not difficulty."
        return text

    def _score(self, point: Point | Bin, unit: bool = False) -> str:
        text = f"{words.number(point.mean)} {self._score_attrs.get('units', '') if unit else ''}".strip()
        if not point.capped_share > 0 or self._score_attrs.get("is_share"):
            return text
        return f"at least {text}" if self._score_attrs.get("only_rises") else f"{text} (cut short by the cap)"

    def _score_at(self, point: Point, unit: bool = False) -> str:
        return f"{self._score(point, unit)} at {show(point.value)}"

    def _value(self, point: Point) -> str:
        return f"{show(point.value)} {self._axis.attrs.get('units', '')}".strip()

    def _bin(self, part: Bin) -> str:
        where = show(part.low) if part.low == part.high else f"{part.low:.3g} to {part.high:.3g}"
        return f"{self._score(part)} with {self._name} {where}"
