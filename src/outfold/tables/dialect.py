"""What a table shows of its decimal mark and of the order of day and month."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from outfold.schemas.table import FileSettings
from outfold.tables.cells import Column, distinct, is_text, native, sample_of

_DIGITS = {
    "point": r"(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+",
    "comma": r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+",
}
# \d would also take the digits of other scripts, which Arrow cannot convert.
NUMBER = {
    mark: rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?".replace(r"\d", "[0-9]") for mark, digits in _DIGITS.items()
}
EITHER_MARK = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
DAY_AND_MONTH = r"(?:\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d|\d\d?[-/.] ?\d\d?[-/.] ?\d{4})"
_ABOVE_TWELVE = r"(?:1[3-9]|2\d|3[01])"

ANY_NUMBER = f"(?:{NUMBER['point']}|{NUMBER['comma']})"

Judge = Callable[[Column], str | None]


class Spelling(NamedTuple):
    """How a training column was written, and how it was read. Text that looks alike is read alike."""

    pattern: str
    reading: str
    percent: bool = False

    def reading_of(self, texts: Column) -> str | None:
        return self.reading if texts.str.fullmatch(self.pattern).all() else None


def bare_numbers(texts: Column) -> Column:
    """Remove what surrounds a number: currency and percent signs, accountants' negatives, grouping."""
    dressed = texts.str.contains(r"[^0-9.,eE+-]|-$") & texts.str.contains(r"[0-9０-９]")
    if not dressed.any():
        return texts
    bare = texts[dressed].str.replace("−", "-").str.normalize("NFKC")
    bare = bare.str.replace(r" ?[$€£¥₹] ?| ?%$", "", regex=True).str.replace(
        r"^\((.*)\)$", r"-\1", regex=True
    )
    bare = bare.str.replace(r"^(.*\d)-$", r"-\1", regex=True)
    grouped = bare.str.fullmatch(r"[-+]?[1-9]\d{0,2}(?:[ '’]\d{3})+(?:[.,]\d*)?")
    return texts.mask(dressed, bare.mask(grouped, bare.str.replace("[ '’]", "", regex=True)))


def shown_decimal(bare: Column) -> str | None:
    """Return the mark under which more of the texts are numbers, if there is one."""
    point, comma = (int(bare.str.fullmatch(NUMBER[mark]).sum()) for mark in ("point", "comma"))
    if point == comma or 2 * max(point, comma) <= len(bare):
        return None
    return "point" if point > comma else "comma"


def _decimal_of(column: Column) -> str | None:
    return shown_decimal(bare_numbers(distinct(sample_of(column)).without_placeholders().texts))


def _date_order_of(column: Column) -> str | None:
    cells = distinct(column)
    counts = cells.counts() * cells.texts.str.match(rf"{DAY_AND_MONTH}\b").to_numpy()
    if 2 * counts.sum() <= cells.counts().sum():
        return None
    day_first = counts[cells.texts.str.match(rf"{_ABOVE_TWELVE}\D")].sum()
    month_first = counts[cells.texts.str.match(rf"\d+\D+{_ABOVE_TWELVE}\D")].sum()
    return None if not day_first + month_first else "day-first" if day_first >= month_first else "month-first"


@dataclass
class Dialect:
    """Answers from the settings, else from the column, else from the other columns; None if nothing tells.

    `chunks` walks the whole table, and is called only for a column that leaves a doubt.
    """

    chunks: Callable[[], Iterable[pd.DataFrame]]
    settings: FileSettings = field(default_factory=FileSettings)
    semicolons: bool = False
    """Semicolons go with decimal commas often enough that 1.234 may be a thousand and more."""
    points: bool = False
    """Whether columns that are no longer text showed decimal points."""
    _answers: dict[tuple[Judge, object], str | None] = field(default_factory=dict)

    def decimal(self, name: object) -> str | None:
        return self.settings.decimal or self._shown(_decimal_of, name) or self._shown(_decimal_of, None)

    def date_order(self, name: object) -> str | None:
        return self.settings.dates or self._shown(_date_order_of, name) or self._shown(_date_order_of, None)

    def _shown(self, judge: Judge, name: object) -> str | None:
        if (judge, name) not in self._answers:
            shown: set[str | None] = set()
            for chunk in self.chunks():
                columns = (native(column) for key, column in chunk.items() if name in (None, key))
                if shown := {judge(column) for column in columns if is_text(column)} - {None}:
                    break
            if self.points and (judge, name) == (_decimal_of, None):
                shown.add("point")
            self._answers[judge, name] = shown.pop() if len(shown) == 1 else None
        return self._answers[judge, name]
