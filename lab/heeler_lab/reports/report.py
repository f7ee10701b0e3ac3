"""Text, tables and figures as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

PAGES = jinja2.Environment(loader=jinja2.PackageLoader("heeler_lab", "reports"), autoescape=True)


def new_figure(width_in: float = 7.0, height_in: float = 3.8) -> Figure:
    """A figure that needs no display."""
    return Figure(figsize=(width_in, height_in), layout="constrained")


def cell(value: object) -> str:
    """How a value appears in a table."""
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The same table for a terminal."""
    lines = [list(header), *([cell(value) for value in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in lines)


class Report:
    """Parts appear in the order they are added. All text is plain text."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[dict[str, Any]] = []

    def section(self, heading: str, *paragraphs: str) -> None:
        self._parts.append({"kind": "heading", "text": heading})
        self.text(*paragraphs)

    def text(self, *paragraphs: str) -> None:
        self._parts += [{"kind": "paragraph", "text": paragraph} for paragraph in paragraphs]

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> None:
        cells = [[cell(value) for value in row] for row in rows]
        self._parts.append({"kind": "table", "header": header, "rows": cells, "text": caption})

    def figure(self, figure: Figure, caption: str) -> None:
        svg = io.BytesIO()
        with matplotlib.rc_context({"svg.hashsalt": "heeler"}):
            figure.savefig(svg, format="svg", metadata={"Date": None})
        self._parts.append(
            {"kind": "figure", "svg": base64.b64encode(svg.getvalue()).decode(), "text": caption}
        )

    def write(self, path: Path) -> None:
        page = PAGES.get_template("report.html").render(title=self._title, parts=self._parts)
        path.write_text(page, encoding="utf-8")
