"""The frame of a report: sections of text, tables and figures, written as one file that needs no other."""

import base64
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from experiments.report.figures import Chart, save_charts
from experiments.workers import Workers

_ASSETS = Path(__file__).with_name("assets")
MISSING = "\N{EN DASH}"


class Cell(NamedTuple):
    """A figure with a quieter remark beside it, such as its interval. `link` is a relative address or a #fragment."""

    text: str
    aside: str = ""
    strong: bool = False
    link: str = ""


@dataclass(frozen=True)
class Table:
    """The first cell of each row is its heading."""

    headings: Sequence[str | Cell]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""
    numeric: bool = True
    sortable: bool = False
    """By a click on a heading. Rows should come in the order that is most useful."""


@dataclass(frozen=True)
class Note:
    """A paragraph that the reader should not miss."""

    text: str


@dataclass(frozen=True)
class Items:
    """A list."""

    texts: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Text whose lines and spaces matter."""

    text: str


@dataclass(frozen=True)
class Fold:
    """Blocks that stay closed until asked for."""

    summary: str
    blocks: Sequence[Block]


Block = str | Note | Items | Code | Table | Chart | Fold
"""A string is a paragraph. All text is escaped, but for the `Markup` that `render` returns."""


@dataclass(frozen=True)
class Section:
    """A heading, which is also an entry in the page's contents, and what stands under it."""

    title: str
    blocks: Sequence[Block]
    headline: str = ""
    """A sentence that follows the page's verdict."""


@dataclass(frozen=True)
class Page:
    """`verdict` is the finding, in a sentence or two."""

    title: str
    subtitle: str
    verdict: str
    sections: Sequence[Section]
    credit: str = ""


def number(value: float, style: str = ".2f") -> str:
    return format(value, style).replace("-", "\N{MINUS SIGN}") if math.isfinite(value) else MISSING


def with_interval(value: float, low: float, high: float, *, style: str = ".2f", strong: bool = False) -> Cell:
    interval = f"{number(low, style)} to {number(high, style)}" if low < high else ""
    return Cell(number(value, style), interval, strong)


def write_page(page: Page, folder: Path, workers: Workers) -> None:
    """Write report.html and figures/."""
    charts = [chart for section in page.sections for chart in _charts(section.blocks)]
    save_charts(charts, folder / "figures", workers)
    pictures = {c.name: base64.b64encode((folder / "figures" / f"{c.name}.svg").read_bytes()).decode() for c in charts}
    (folder / "report.html").write_text(render("page.html", page=page, pictures=pictures), "utf-8")


def render(template: str, **values: Any) -> Markup:
    templates = Environment(
        loader=FileSystemLoader(_ASSETS), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.globals["asset"] = lambda name: Markup((_ASSETS / name).read_text("utf-8"))
    return Markup(templates.get_template(template).render(values))


def _charts(blocks: Sequence[Block]) -> Iterator[Chart]:
    for block in blocks:
        if isinstance(block, Chart):
            yield block
        elif isinstance(block, Fold):
            yield from _charts(block.blocks)
