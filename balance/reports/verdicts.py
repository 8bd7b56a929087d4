"""The verdicts of balance checks, as JUnit XML and as Markdown."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
_LABELS = {PASS: "✅ pass", FAIL: "❌ fail", INCONCLUSIVE: "❔ inconclusive"}


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check: pass, fail or inconclusive, with what was measured."""

    name: str
    status: str
    text: str
    value: float
    low: float
    high: float
    episodes: int


def tally(verdicts: Sequence[Verdict]) -> str:
    """Count the verdicts of each status, in a sentence."""
    counts = Counter(check.status for check in verdicts)
    return f"{counts[PASS]} passed, {counts[FAIL]} failed, {counts[INCONCLUSIVE]} inconclusive."


def junit(
    title: str, verdicts: Sequence[Verdict], warnings: Sequence[str], allow_inconclusive: bool
) -> bytes:
    """Return the verdicts as JUnit XML."""
    tags = {FAIL: "failure", INCONCLUSIVE: "skipped" if allow_inconclusive else "failure"}
    counts = Counter(tags.get(check.status) for check in verdicts)
    totals = {
        "tests": len(verdicts),
        "failures": counts["failure"],
        "errors": 0,
        "skipped": counts["skipped"],
    }
    root, attributes = ElementTree.Element("testsuites"), {key: str(n) for key, n in totals.items()}
    suite = ElementTree.SubElement(root, "testsuite", attributes, name=_printable(title))
    for check in verdicts:
        case = ElementTree.SubElement(suite, "testcase", classname="balance", name=_printable(check.name))
        if tag := tags.get(check.status):
            ElementTree.SubElement(case, tag, message=_printable(f"{check.status}: {check.text}"))
        ElementTree.SubElement(case, "system-out").text = _printable(check.text)
    ElementTree.SubElement(suite, "system-err").text = "\n".join(map(_printable, warnings))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def markdown(title: str, verdicts: Sequence[Verdict], warnings: Sequence[str]) -> str:
    """Return the verdicts as a Markdown table."""
    table = "| Verdict | Check | Measured |\n|---|---|---|"
    for check in verdicts:
        table += f"\n| {_LABELS[check.status]} | {_escaped(check.name)} | {_escaped(check.text)} |"
    notes = [f"> **Warning.** {_escaped(warning)}" for warning in warnings]
    return "\n\n".join([f"### {_escaped(title)}", tally(verdicts), table, *notes]) + "\n"


def _printable(text: str) -> str:
    """XML cannot hold control characters, nor a Markdown table a line break."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#@!$])", r"\\\1", _printable(text))
