"""What a report is made of, and writing it as HTML, PNG, SVG or CSV."""

import base64
import io
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import numpy as np
import pandas as pd
import vl_convert
from PIL import Image

from balance import files
from balance.analysis.recommendations import Edit
from balance.errors import InputError, RunError
from balance.files import outputs
from balance.places import cache_folder
from balance.reports import style
from balance.reports.support import CannotTell
from balance.reports.table import Table

FORMATS = (".html", ".png", ".svg", ".csv")
_VEGA_LITE = "_".join(alt.SCHEMA_VERSION.split(".")[:2])


@dataclass(frozen=True)
class Picture:
    """An image on a page, with its caption."""

    content: bytes
    caption: str
    command: str = ""  # that shows more of it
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
    """A question on whether a review can be trusted, with its answer."""

    question: str
    passed: bool | None  # None: it could not be made
    answer: str


@dataclass(frozen=True)
class FirstScreen:
    """What a review says before any scrolling."""

    verdict: str
    table: Table
    findings: Sequence[tuple[str, str]]  # each with the anchor of its evidence
    trust: Sequence[str]
    chart: Any
    edits: Sequence[Edit]
    heading: str = "Values to ship"  # of the table
    has_sliders: bool = True
    withheld: CannotTell | None = None  # why the verdict is that it cannot tell

    def as_text(self) -> dict[str, Any]:
        """Return the table's columns and rows, and the lines that follow it in a terminal."""
        edits = [f"{edit.preset}: {edit.place}: {edit.new}" for edit in self.edits]
        paragraphs = [edits, [text for text, _ in self.findings], [" ".join(self.trust)]]
        lines = [*self.table.notes, *(line for texts in paragraphs if texts for line in ("", *texts))]
        return {"columns": self.table.columns, "rows": self.table.rows, "lines": lines}


Pairing = Sequence[tuple[str, str, bool]]  # for each side its name, its points, and whether it went on


@dataclass
class Section:
    """One part of a report. Only its title is required."""

    title: str
    anchor: str = ""  # given to a section that is a part of the one before, for links to reach
    links: Sequence[tuple[str, str, str]] = ()  # a topic, its finding, and the anchor of its evidence
    first_screen: FirstScreen | None = None
    edits: Sequence[Edit] = ()
    sliders: Mapping[str, Any] | None = None  # what templates/what_if.html reads
    checks: Sequence[Check] = ()
    pictures: Sequence[Picture] = ()
    thumbnails: Sequence[Picture] = ()
    bracket: Mapping[str, Mapping[str, Sequence[Pairing]]] = field(default_factory=dict)  # by part and round
    lead: str = ""
    method: str = ""  # which is folded away
    warnings: Sequence[str] = ()
    findings: Sequence[str] = ()
    charts: Sequence[Any] = ()
    table: Table | None = None
    notes: Sequence[str] = ()  # on how to read it
    facts: dict[str, str] = field(default_factory=dict)  # on how it was made
    data: pd.DataFrame | None = None  # what a CSV report holds


def require_output(path: Path) -> None:
    """Refuse a path that cannot be written, or whose suffix is no report format."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell a report's format from '{path}'. End it in {', '.join(FORMATS)}.")
    files.require_writable(path)


def write(
    title: str,
    sections: Sequence[Section],
    path: Path,
    owner: outputs.Owner | None = None,
    findings: object = None,
) -> None:
    """Write the sections in the format that the path's suffix names. A page is stamped with its owner."""
    suffix = path.suffix.lower()
    if suffix == ".html":
        outputs.write(path, _html(title, sections), owner, findings)
    elif suffix == ".csv":
        files.write(path, _csv(pd.concat([section.data for section in sections])))
    else:
        charts = [_with_warnings(chart, section) for section in sections for chart in section.charts]
        files.write(path, _png(charts) if suffix == ".png" else svg(charts))


def svg(charts: Sequence[Any]) -> str:
    """Return the charts as one SVG picture, each beneath the last."""
    return vl_convert.vegalite_to_svg(_stacked(charts), _VEGA_LITE, allowed_base_urls=[])


def _png(charts: Sequence[Any]) -> bytes:
    return vl_convert.vegalite_to_png(_stacked(charts), _VEGA_LITE, scale=2, allowed_base_urls=[])


def _stacked(charts: Sequence[Any]) -> dict[str, Any]:
    apart = dict.fromkeys(("color", "shape", "fill", "stroke", "size"), "independent")
    return style.configured(alt.vconcat(*charts, spacing=36).resolve_scale(**apart))  # type: ignore[arg-type]


def _with_warnings(chart: Any, section: Section) -> Any:
    """A picture travels without its page, so it must carry the warnings itself."""
    lines = [line for warning in section.warnings for line in textwrap.wrap(f"Warning: {warning}", 120)]
    heading = chart.title.copy()
    heading.subtitle = [*lines, *heading.subtitle]
    return chart.properties(title=heading)


def _html(title: str, sections: Sequence[Section]) -> str:
    return _template().render(title=title, sections=sections, vega=_vega_bundle())


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("balance.reports")
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # The page sets the headings as HTML, which wraps on a narrow screen where a chart's title cannot.
    pages.filters["spec"] = lambda chart: style.configured(
        chart.properties(title="", width="container" if chart.width == style.WIDTH else chart.width)
    )
    return pages.get_template("page.html")


@cache
def _vega_bundle() -> str:
    """Kept on disk, because making it takes longer than a small sweep."""
    path = cache_folder() / f"vega-{version('vl-convert-python')}-{_VEGA_LITE}.js"
    with suppress(OSError):
        return path.read_text(encoding="utf-8")
    bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", _VEGA_LITE)
    with suppress(RunError):
        files.write(path, bundle)
    return bundle


def _csv(table: pd.DataFrame) -> bytes:
    def as_text(cell: Any) -> Any:
        return files.spreadsheet_text(cell) if isinstance(cell, str) else cell

    table = table.map(as_text).rename(columns=as_text)  # so that no spreadsheet takes a cell for a formula
    return table.to_csv(index=False, lineterminator="\n", float_format="%.10g").encode()
