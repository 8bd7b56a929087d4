"""The verdicts of balance checks, as JUnit XML and as Markdown."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
_MARKS = {PASS: "✅", FAIL: "❌", INCONCLUSIVE: "❔"}


@dataclass(frozen=True)
class Verdict:
    name: str
    status: str
    text: str
    value: float
    low: float
    high: float
    episodes: int


def tally(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(one.status for one in verdicts)
    return f"{counts[PASS]} passed, {counts[FAIL]} failed, {counts[INCONCLUSIVE]} inconclusive."


def junit(
    title: str, verdicts: Sequence[Verdict], warnings: Sequence[str], allow_inconclusive: bool
) -> bytes:
    tags = {FAIL: "failure", INCONCLUSIVE: "skipped" if allow_inconclusive else "failure"}
    counts = Counter(tags.get(one.status) for one in verdicts)
    totals = {
        "tests": len(verdicts),
        "failures": counts["failure"],
        "errors": 0,
        "skipped": counts["skipped"],
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {key: str(n) for key, n in totals.items()}, name=_line(title)
    )
    for one in verdicts:
        case = ElementTree.SubElement(suite, "testcase", classname="balance", name=_line(one.name))
        if one.status in tags:
            ElementTree.SubElement(case, tags[one.status], message=_line(f"{one.status}: {one.text}"))
        ElementTree.SubElement(case, "system-out").text = _line(one.text)
    ElementTree.SubElement(suite, "system-err").text = "\n".join(map(_line, warnings))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def markdown(title: str, verdicts: Sequence[Verdict], warnings: Sequence[str]) -> str:
    rows = [
        f"| {_MARKS[one.status]} {one.status} | {_inert(one.name)} | {_inert(one.text)} |" for one in verdicts
    ]
    table = "\n".join(["| Verdict | Check | Measured |", "|---|---|---|", *rows])
    notes = [f"> **Warning.** {_inert(warning)}" for warning in warnings]
    return "\n\n".join([f"### {_inert(title)}", tally(verdicts), table, *notes]) + "\n"


def _line(text: str) -> str:
    """XML cannot hold control characters, nor a Markdown table a line break."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _inert(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#@!$])", r"\\\1", _line(text))
