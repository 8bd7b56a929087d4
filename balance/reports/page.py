"""The parts of a report, and rendering them as HTML, PNG or SVG."""

import base64
import io
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import altair as alt
import jinja2
import numpy as np
import pandas as pd
import vl_convert
from PIL import Image

from balance.analysis.recommendations import Edit
from balance.reports import style
from balance.reports.table import Table
from balance.reports.templating import environment

VEGA_LITE = "_".join(alt.SCHEMA_VERSION.split(".")[:2])


@dataclass(frozen=True)
class Picture:
    """An image on a page, with its caption."""

    content: bytes
    caption: str
    command: str = ""  # the command that shows the whole episode
    kind: str = "gif"

    @classmethod
    def of(cls, pixels: np.ndarray, side: int, caption: str) -> "Picture":
        """Make a PNG of (height, width, 3) pixels, at most `side` wide and high."""
        picture, content = Image.fromarray(pixels), io.BytesIO()
        picture.thumbnail((side, side))
        picture.save(content, "PNG")
        return cls(content.getvalue(), caption, kind="png")

    @property
    def uri(self) -> str:
        """The image as a data URI."""
        return f"data:image/{self.kind};base64," + base64.b64encode(self.content).decode()


@dataclass(frozen=True)
class Check:
    """A review's check on its own reliability, such as "Does the agent play well?", with the answer."""

    question: str
    passed: bool | None  # None if the check could not be made
    answer: str


@dataclass(frozen=True)
class FirstScreen:
    """The summary at the top of a review's page: the verdict, values to ship and main findings."""

    verdict: str
    table: Table
    findings: Sequence[tuple[str, str]]  # each with the anchor of its evidence
    trust: Sequence[str]
    chart: Any
    edits: Sequence[Edit]
    heading: str = "Values to ship"  # the table's heading
    has_sliders: bool = True


Pairing = Sequence[tuple[str, str, bool]]  # for each side its name, its points, and whether it won


@dataclass
class Section:
    """One part of a report. Only its title is required."""

    title: str
    anchor: str = ""  # the target of links; a section with one is a subsection of the one before
    links: Sequence[tuple[str, str, str]] = ()  # a topic, its finding, and the anchor of its evidence
    first_screen: FirstScreen | None = None
    edits: Sequence[Edit] = ()
    sliders: Mapping[str, Any] | None = None  # what templates/what_if.html reads
    checks: Sequence[Check] = ()
    pictures: Sequence[Picture] = ()
    thumbnails: Sequence[Picture] = ()
    bracket: Mapping[str, Mapping[str, Sequence[Pairing]]] = field(default_factory=dict)  # by part and round
    lead: str = ""
    method: str = ""  # shown folded away
    warnings: Sequence[str] = ()
    findings: Sequence[str] = ()
    charts: Sequence[Any] = ()
    table: Table | None = None
    notes: Sequence[str] = ()  # how to read the section
    facts: dict[str, str] = field(default_factory=dict)  # how the result was made
    data: pd.DataFrame | None = None  # what a CSV report holds


class Question(NamedTuple):
    """One question that a review answers, such as "Is it skill or luck?".

    It holds two functions of the review's measurements: `finding` writes the answer, and `section` builds the
    charts and tables that support it.
    """

    topic: str
    anchor: str  # of its section, and the key of its finding in the API's result
    finding: Callable[[Any], str]  # the answer in a few sentences
    section: Callable[[Any], Section]  # the evidence, which goes under the finding
    is_verdict: bool = False  # the finding is a conclusion, and is left out if the review cannot tell


def html(title: str, sections: Sequence[Section], vega: str) -> str:
    """Return the sections as one page that needs no network. `vega` is the script from `vega_script`."""
    return _template().render(title=title, sections=sections, vega=vega)


def vega_script() -> str:
    """Return the JavaScript that draws a page's charts. Building it takes longer than a small sweep."""
    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", VEGA_LITE)


def charts_with_warnings(sections: Sequence[Section]) -> list[Any]:
    """Return the sections' charts with their warnings added as subtitles, for export as a bare PNG or SVG."""
    return [_with_warnings(chart, section) for section in sections for chart in section.charts]


def svg(charts: Sequence[Any]) -> str:
    """Return the charts as one SVG picture, each beneath the last."""
    return vl_convert.vegalite_to_svg(_stacked(charts), VEGA_LITE, allowed_base_urls=[])


def png(charts: Sequence[Any]) -> bytes:
    """Return the charts as one PNG picture, each beneath the last."""
    return vl_convert.vegalite_to_png(_stacked(charts), VEGA_LITE, scale=2, allowed_base_urls=[])


def _stacked(charts: Sequence[Any]) -> dict[str, Any]:
    apart = dict.fromkeys(("color", "shape", "fill", "stroke", "size"), "independent")
    return style.configured(alt.vconcat(*charts, spacing=36).resolve_scale(**apart))  # type: ignore[arg-type]


def _with_warnings(chart: Any, section: Section) -> Any:
    lines = [line for warning in section.warnings for line in textwrap.wrap(f"Warning: {warning}", 120)]
    heading = chart.title.copy()
    heading.subtitle = [*lines, *heading.subtitle]
    return chart.properties(title=heading)


@cache
def _template() -> jinja2.Template:
    pages = environment()
    # The page sets the headings as HTML, which wraps on a narrow screen where a chart's title cannot.
    pages.filters["spec"] = lambda chart: style.configured(
        chart.properties(title="", width="container" if chart.width == style.WIDTH else chart.width)
    )
    return pages.get_template("page.html")
