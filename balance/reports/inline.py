"""Showing reports inline in a Jupyter notebook. They fetch nothing, so they work offline and when saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from balance.reports import page
from balance.reports.page import Section


@dataclass(frozen=True, repr=False)
class Shown:
    """A report as HTML for a notebook, and as text for a console."""

    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def of_sections(sections: Sequence[Section]) -> Shown:
    """Return the warnings, findings and charts of a report's sections, in a form that a notebook displays."""
    parts, lines = [], []
    for section in sections:
        texts = [*(f"Warning: {warning}" for warning in section.warnings), *section.findings]
        parts += [f"<p>{escape(line)}</p>" for line in texts]
        for chart in section.charts:
            parts.append(_picture("svg+xml", page.svg([chart]).encode(), chart.title.text))
        lines += [section.title, *texts]
    return Shown("\n".join(parts), "\n".join(lines))


def of_gif(path: Path, content: bytes) -> Shown:
    """Return the GIF `content` in a form that a notebook displays. A console prints `path`."""
    return Shown(_picture("gif", content, path.name), str(path))


def of_page(path: Path, html: str) -> Shown:
    """Return an HTML page in a sandboxed iframe for a notebook to display. A console prints `path`."""
    frame = 'sandbox="allow-scripts" width="100%" height="700" style="border: 0"'
    return Shown(f'<iframe {frame} srcdoc="{escape(html)}"></iframe>', str(path))


def _picture(kind: str, content: bytes, description: str) -> str:
    source = page.Picture(content, description, kind=kind).uri
    return f'<p><img style="max-width: 100%" alt="{escape(description)}" src="{source}"></p>'
