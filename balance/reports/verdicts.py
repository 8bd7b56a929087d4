"""The verdicts of balance checks: in words, as JUnit XML and as Markdown."""

import math
import re
from collections import Counter
from typing import NamedTuple, TypedDict
from xml.etree import ElementTree

from balance.analysis.metrics import Metric
from balance.caveats import Caveat
from balance.reports import support, words
from balance.reports.support import CannotTell

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
_LABELS = {PASS: "✅ pass", FAIL: "❌ fail", INCONCLUSIVE: "❔ inconclusive"}


class Verdict(TypedDict):
    """The outcome of one check: pass, fail or inconclusive, with what was measured."""

    name: str
    status: str
    text: str
    value: float
    low: float
    high: float
    episodes: int
    cannot_tell: CannotTell | None


class Measurement(NamedTuple):
    """What the episodes of one check show."""

    status: str
    metric: Metric
    estimates: list[tuple[float, float, float]]  # with intervals: at its cell, any other, their difference
    low: float  # of the last estimate, and infinite where capped or failed episodes leave it open
    high: float
    episodes: int
    capped_shares: dict[int, float]  # at its cell (0) and the other (1), where too large to ignore
    failed_share: float  # 0 if small enough to ignore
    by_member: tuple[float, ...] = ()  # the last estimate, for each of a panel
    doubts: tuple[Caveat, ...] = ()  # that its episodes gave
    is_by_failures: bool = False  # the metric stands in for a score that misleads


def comparison_name(player: str, place: str, other_place: str, is_harder: bool) -> str:
    """Name a check that compares two places."""
    return f"{place} is {'harder' if is_harder else 'easier'} than {other_place} for {player}"


def bounds_name(player: str, place: str, metric: Metric, low: float, high: float) -> str:
    """Name a check that a metric is within bounds, one of which may be infinite."""
    if math.isinf(low) or math.isinf(high):
        bounds = f"at most {metric.show(high)}" if math.isinf(low) else f"at least {metric.show(low)}"
    else:
        bounds = f"{metric.show(low, False)} to {metric.show(high)}"
    return f"{player} has a {metric.label} of {bounds} on {place}"


def describe(name: str, measured: Measurement, withheld: CannotTell | None) -> Verdict:
    """Word a measurement. It decides nothing if the verdict is `withheld`."""
    status, metric, estimates, low, high, episodes, capped_shares, failed_share, by_member, *_ = measured
    value, start, end = estimates[-1]
    text = f"{metric.label[0].upper()}{metric.label[1:]} {metric.show(estimates[0][0])}"
    if estimates[1:]:
        text += f" against {metric.show(estimates[1][0])}, a difference of {metric.show(value, False)}"
    if start < end:
        text += f" ({metric.show(start, False)} to {metric.show(end, False)})"
    text += f" over {episodes:,} episodes."
    if by_member:
        span = f"{metric.show(min(by_member), False)} to {metric.show(max(by_member), False)}"
        text += f" The {len(by_member)} agents give {span}."
    for side, share in capped_shares.items():
        text += f" The step cap cut {words.share_text(share)} of {'the others' if side else 'them'} short."
    if failed_share:
        text += f" The game crashed or hung in {words.share_text(failed_share)} of them."
    if measured.is_by_failures:
        text += " The score says otherwise, so this is judged by failures."
    if withheld:
        status, text = INCONCLUSIVE, f"{support.headline(withheld)} (Measured: {text})"
    figures = {"value": value, "low": low, "high": high}
    return Verdict(name=name, status=status, text=text, **figures, episodes=episodes, cannot_tell=withheld)  # type: ignore[typeddict-item]


def tally(verdicts: list[Verdict]) -> str:
    """Count the verdicts of each status, in a sentence."""
    counts = Counter(check["status"] for check in verdicts)
    return f"{counts[PASS]} passed, {counts[FAIL]} failed, {counts[INCONCLUSIVE]} inconclusive."


def junit(title: str, verdicts: list[Verdict], warnings: list[str], allow_inconclusive: bool) -> bytes:
    """Return the verdicts as JUnit XML."""
    tags = {FAIL: "failure", INCONCLUSIVE: "skipped" if allow_inconclusive else "failure"}
    count = Counter(tags.get(check["status"]) for check in verdicts)
    totals = {"tests": len(verdicts), "failures": count["failure"], "errors": 0, "skipped": count["skipped"]}
    root, attributes = ElementTree.Element("testsuites"), {key: str(n) for key, n in totals.items()}
    suite = ElementTree.SubElement(root, "testsuite", attributes, name=_printable(title))
    for check in verdicts:
        case = ElementTree.SubElement(suite, "testcase", classname="balance", name=_printable(check["name"]))
        if tag := tags.get(check["status"]):
            ElementTree.SubElement(case, tag, message=_printable(f"{check['status']}: {check['text']}"))
        ElementTree.SubElement(case, "system-out").text = _printable(check["text"])
    ElementTree.SubElement(suite, "system-err").text = "\n".join(map(_printable, warnings))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def markdown(title: str, verdicts: list[Verdict], warnings: list[str]) -> str:
    """Return the verdicts as a Markdown table."""
    table = "| Verdict | Check | Measured |\n|---|---|---|"
    for check in verdicts:
        table += f"\n| {_LABELS[check['status']]} | {_escaped(check['name'])} | {_escaped(check['text'])} |"
    notes = [f"> **Warning.** {_escaped(warning)}" for warning in warnings]
    return "\n\n".join([f"### {_escaped(title)}", tally(verdicts), table, *notes]) + "\n"


def _printable(text: str) -> str:
    """XML cannot hold control characters, nor a Markdown table a line break."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#@!$])", r"\\\1", _printable(text))
