"""The frame of every report: what a page holds, and how it becomes one self-contained HTML file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from outfold.errors import OutfoldError
from outfold.report.charts import Figure
from outfold.schemas.notice import Notice

Tone = Literal["plain", "good", "doubt", "bad"]


@dataclass(frozen=True)
class Fact:
    """A card on the first screen."""

    label: str
    value: str
    detail: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    """A header and rows. A row whose first cell is in `marked` stands out. The rest fold after `shown`."""

    rows: Sequence[Sequence[str]]
    marked: Collection[str] = ()
    shown: int = 14


@dataclass(frozen=True)
class Picture:
    """`reading` says what this result's picture shows, and `key` how to read any picture of its kind."""

    id: str
    title: str
    reading: str
    key: str = ""
    figures: Sequence[Figure] = ()
    table: Table | None = None
    side_by_side: bool = False


Sections = Mapping[str, Sequence[Picture | None]]


@dataclass(frozen=True)
class Page:
    """Text is given plain, and escaped here. A section without pictures is left out."""

    command: str
    name: str
    scope: str
    headline: str
    verdict: str
    facts: Sequence[Fact]
    notices: Sequence[Notice] = ()
    sections: Sections = field(default_factory=dict)
    record: Mapping[str, str] = field(default_factory=dict)


def render_page(page: Page) -> str:
    return _templates().get_template("page.html").render(page=page, plotly=_plotly_script())


def render_fragment(page: Page, table: Table) -> str:
    """Return the first screen and one table, without scripts, to sit inside someone else's document."""
    return _templates().get_template("fragment.html").render(page=page, table=table)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _plotly_script() -> str:
    """Read plotly.js from the installed package, whose Python side is slow to import and not needed."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise OutfoldError("The report needs plotly, which is not installed. Run: pip install plotly")
    return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
