"""Dates from text, and the numbers that models get from them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from outfold.core.arrays import AnyArray, FloatArray
from outfold.errors import InputError
from outfold.tables.cells import Column, blocks, cast_text, culprit, distinct
from outfold.tables.dialect import DAY_AND_MONTH, Dialect, Spelling
from outfold.tables.numbers import Parsed

STAMP = np.dtype("datetime64[us]")
_DAY_TICKS = 86_400_000_000
ISO_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d(?::\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?)?"

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
DATE_WORDS = f"{_MONTHS}|{_WEEKDAYS}".split("|")

_MONTH = rf"(?:{_MONTHS})[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_WEEKDAY = rf"(?:(?:{_WEEKDAYS})[a-z]*,? )?"
_CLOCK = r"(?:,? |t)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?"
_CALENDAR = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|\d\d?/(?:19|20)\d\d|{DAY_AND_MONTH}"
    rf"|{_DAY}[- /]{_MONTH},?[- /](?:\d\d|\d{{4}})|{_MONTH}[- ](?:{_DAY},? )?\d{{4}}"
)
_DATE = rf"{_WEEKDAY}(?:{_CALENDAR})(?:{_CLOCK})?"
_FORMATS = ["%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y", "%Y %m", "%m %Y"]
_ORDERED_FORMATS = {"day-first": ["%d %m %Y", "%d %m %y"], "month-first": ["%m %d %Y", "%m %d %y"]}


def look_like_dates(texts: Column) -> Column:
    return texts.str.lower().str.fullmatch(_DATE)


def parse_dates(column: Column, dialect: Dialect, known: Spelling | None = None) -> Parsed:
    """Read a column as timestamps without a zone. Those that have one are moved to UTC."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = pd.Series(column.dt.to_timestamp())
    if column.dtype.kind == "M":
        return Parsed(_stamps(column), np.zeros(len(column), dtype=bool))
    # The fast path: ISO 8601 without a zone.
    if (
        isinstance(column.dtype, pd.StringDtype)
        and (plain := cast_text(pa.array(column), pa.timestamp("us"))) is not None
    ):
        return Parsed(plain, np.zeros(len(column), dtype=bool))
    cells = distinct(column).without_placeholders()
    texts, spelling = cells.texts, None
    if texts.str.fullmatch(ISO_DATE).all():
        stamps = _stamps(texts)
    else:
        texts = texts.str.lower().where(look_like_dates(texts)).str.replace(f"^{_WEEKDAY}", "", regex=True)
        days = texts.str.replace(f"{_CLOCK}$", "", regex=True)
        doubtful = days.str.fullmatch(DAY_AND_MONTH)
        formats = _FORMATS
        if doubtful.any():
            order = dialect.date_order(column.name) or _usual_order(days[doubtful], known)
            if order is None:
                raise InputError(
                    f"{culprit(column, cells.spread(doubtful.to_numpy(), False))}, and no date shows whether "
                    "the day or the month comes first. Give --dates day-first or --dates month-first."
                )
            if known is None and order == "day-first" and _year_may_lead(days[doubtful]):
                raise InputError(
                    f"{culprit(column, cells.spread(doubtful.to_numpy(), False))}, where the year may come "
                    "first or last. Write years with four digits."
                )
            formats = _ORDERED_FORMATS[order] + formats
            spelling = Spelling(_pattern(days[doubtful]), order)
        stamps = _calendar_days(days, formats) + _times_of_day(texts)
    return Parsed(cells.spread(stamps, "NaT"), cells.spread(np.isnat(stamps), False), spelling)


def date_part(stamps: AnyArray, part: str) -> FloatArray:
    """Return days since 1970, the month from 1, the weekday from Monday as 0, or the fractional hour."""
    days = stamps.view(np.int64) // _DAY_TICKS
    values: AnyArray
    if part == "timestamp":
        values = stamps.view(np.int64) / _DAY_TICKS
    elif part == "month":
        values = days.view("datetime64[D]").astype("datetime64[M]").view(np.int64) % 12 + 1
    elif part == "weekday":
        values = (days + 3) % 7
    else:
        values = (stamps.view(np.int64) - days * _DAY_TICKS) / 3_600e6
    values = values.astype(np.float64, copy=False)
    values[np.isnat(stamps)] = np.nan
    return values


def varying_parts(stamps: AnyArray) -> tuple[str, ...]:
    if (blank := np.isnat(stamps)).any():
        stamps = stamps[~blank]
    parts = [
        part
        for part in ("month", "weekday", "hour")
        if any((date_part(some, part) != date_part(stamps[:1], part)).any() for some in blocks(stamps))
    ]
    # The weekday on which a month begins is noise.
    monthly = all((some == some.astype("datetime64[M]")).all() for some in blocks(stamps))
    return ("timestamp", *(part for part in parts if not (monthly and part == "weekday")))


def _stamps(values: Column, layout: str = "ISO8601") -> AnyArray:
    stamps = pd.to_datetime(values, format=layout, utc=True, errors="coerce", cache=False)
    return stamps.dt.tz_localize(None).to_numpy(dtype=STAMP, na_value=np.datetime64("NaT", "us"))


def _usual_order(days: Column, known: Spelling | None) -> str | None:
    if known and (order := known.reading_of(days)):
        return order
    # Dots go with the day first wherever they are in use.
    return "day-first" if days.str.contains(".", regex=False).all() else None


def _year_may_lead(days: Column) -> bool:
    """In 24/01/31, 24/02/07 and so on, the supposed days stand still while the years run from 1 to 31."""
    if not days.str.fullmatch(r"\d\d\D\d\d\D(?:[0-2]\d|3[01])").all():
        return False
    leading, trailing = days.str[:2], days.str[-2:]
    return bool(leading.min() > "12" and trailing.nunique() > 2 * leading.nunique() + 2)


def _pattern(days: Column) -> str:
    """Describe the spelling closely, since a file saved again in another locale seldom keeps it."""
    separator = re.escape(re.sub(r"\d", "", days.iloc[0])[0])
    number = r"[1-9]\d?" if days.str.contains(r"(?:^|\D)\d\D").any() else r"\d\d"
    year = r"\d{4}" if days.str.contains(r"\d{4}").any() else r"\d\d"
    return separator.join([number, number, year])


def _calendar_days(days: Column, formats: list[str]) -> AnyArray:
    cells = distinct(days)
    words = cells.texts.str.replace(r"(\d)(?:st|nd|rd|th)", r"\1", regex=True)
    words = words.str.replace(r"([a-z]{3})[a-z]+", r"\1", regex=True).str.replace(
        r"[-/., ]+", " ", regex=True
    )
    stamps = np.full(len(words), "NaT", dtype=STAMP)
    for layout in formats:
        if (unread := np.isnat(stamps)).any():
            stamps[unread] = _stamps(words[unread], layout)
    return cells.spread(stamps, "NaT")


def _times_of_day(texts: Column) -> AnyArray:
    """Return the time from midnight UTC, zero for a date alone."""
    clocks = texts.where(texts.str.contains(":")).str.replace(r"^.*?[ t](\d\d?:)", r"\1", regex=True)
    cells = distinct(clocks)
    bare = cells.texts.str.replace(r" |[ap]m|z|utc|gmt", "", regex=True).str.replace(",", ".")
    times = _stamps("1970-01-01 " + bare) - np.datetime64(0, "us")
    twelve = cells.texts.str.startswith("12").to_numpy()
    afternoon = cells.texts.str.match(r"(?:0?\d|1[01]):.*pm").to_numpy()
    midnight = twelve & cells.texts.str.contains("am").to_numpy()
    return cells.spread(times + (afternoon.astype(int) - midnight) * np.timedelta64(12, "h"), 0)
