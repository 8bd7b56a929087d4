"""The results of `balance check`, which tests claims about difficulty: as text, JUnit XML and Markdown."""

import math
import re
from collections import Counter
from typing import TypedDict
from xml.etree import ElementTree

from balance.caveats.wording import sentence
from balance.reports import support, words
from balance.reports.support import CannotTell
from balance.studies.assertions import Assertion
from balance.studies.check import FAIL, INCONCLUSIVE, PASS, JudgedCheck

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


def _name(claim: Assertion) -> str:
    """Return the user's name for a check, or else a description such as "Easy is easier than Hard"."""
    player, metric, low, high = claim.player.name, claim.metric, claim.low, claim.high
    if claim.name:
        return claim.name
    if claim.other is not None:
        return f"{claim.places[0]} is {'harder' if low < 0 else 'easier'} than {claim.places[1]} for {player}"
    if math.isinf(low) or math.isinf(high):
        bounds = f"at most {metric.show(high)}" if math.isinf(low) else f"at least {metric.show(low)}"
    else:
        bounds = f"{metric.show(low, False)} to {metric.show(high)}"
    return f"{player} has a {metric.label} of {bounds} on {claim.places[0]}"


def describe(judged: JudgedCheck) -> Verdict:
    """Return the outcome of one `balance check` assertion, with a sentence on what was measured."""
    _, metric, estimates, low, high, episodes, capped_shares, failed_share, by_member, _ = judged.measured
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
    if metric != judged.claim.metric:
        text += " The score says otherwise, so this is judged by failures."
    withheld = CannotTell(reason=sentence(judged.doubt), command=judged.cure) if judged.doubt else None
    return Verdict(
        name=_name(judged.claim),
        status=judged.status,
        text=f"{support.headline(withheld)} (Measured: {text})" if withheld else text,
        value=value,
        low=low,
        high=high,
        episodes=episodes,
        cannot_tell=withheld,
    )


def tally(verdicts: list[Verdict]) -> str:
    """Return a summary such as "3 passed, 1 failed, 0 inconclusive"."""
    counts = Counter(check["status"] for check in verdicts)
    return f"{counts[PASS]} passed, {counts[FAIL]} failed, {counts[INCONCLUSIVE]} inconclusive."


def junit(game_title: str, verdicts: list[Verdict], warnings: list[str], allow_inconclusive: bool) -> bytes:
    """Return the verdicts as JUnit XML."""
    tags = {FAIL: "failure", INCONCLUSIVE: "skipped" if allow_inconclusive else "failure"}
    count = Counter(tags.get(check["status"]) for check in verdicts)
    totals = {"tests": len(verdicts), "failures": count["failure"], "errors": 0, "skipped": count["skipped"]}
    root, attributes = ElementTree.Element("testsuites"), {key: str(n) for key, n in totals.items()}
    title = _printable(f"Balance checks of {game_title}")
    suite = ElementTree.SubElement(root, "testsuite", attributes, name=title)
    for check in verdicts:
        case = ElementTree.SubElement(suite, "testcase", classname="balance", name=_printable(check["name"]))
        if tag := tags.get(check["status"]):
            ElementTree.SubElement(case, tag, message=_printable(f"{check['status']}: {check['text']}"))
        ElementTree.SubElement(case, "system-out").text = _printable(check["text"])
    ElementTree.SubElement(suite, "system-err").text = "\n".join(map(_printable, warnings))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def markdown(game_title: str, verdicts: list[Verdict], warnings: list[str]) -> str:
    """Return the verdicts as a Markdown table."""
    table = "| Verdict | Check | Measured |\n|---|---|---|"
    for check in verdicts:
        table += f"\n| {_LABELS[check['status']]} | {_escaped(check['name'])} | {_escaped(check['text'])} |"
    notes = [f"> **Warning.** {_escaped(warning)}" for warning in warnings]
    heading = f"### Balance checks of {_escaped(game_title)}"
    return "\n\n".join([heading, tally(verdicts), table, *notes]) + "\n"


def _printable(text: str) -> str:
    """Replace control characters and line breaks, which XML and Markdown tables cannot hold, with spaces."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#@!$])", r"\\\1", _printable(text))
