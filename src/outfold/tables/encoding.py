"""The types found in training, and how they turn any later table into the matrix that models read."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from outfold.core.arrays import FloatArray
from outfold.core.features import UNSEEN, Feature
from outfold.tables.categories import Levels
from outfold.tables.cells import BLANKS, Column, blocks, distinct, tidy_text
from outfold.tables.columns import Kind, Typed, convert, infer_feature
from outfold.tables.dates import ISO_DATE, STAMP, date_part, varying_parts
from outfold.tables.dialect import Dialect, Spelling
from outfold.tables.names import locate, names_as_text, tidy_names
from outfold.tables.numbers import refuse_infinity

# Up to this many rows, Python over the cells beats pandas over the columns.
_FEW_ROWS = 64
_LARGEST_SHARE = 2
_BLOCK_CELLS = 65_536
_PLAIN_NUMBER = re.compile(r"-?(?:[0-9]{1,15}|[0-9]{1,15}\.(?:[0-9]{1,2}|[0-9]{4,})|0\.[0-9]+)")


@dataclass(frozen=True)
class ColumnType:
    name: str
    kind: Kind
    levels: Levels = field(default_factory=Levels)
    parts: tuple[str, ...] = ()
    """What models get from a date."""
    spelling: Spelling | None = field(default=None, compare=False, repr=False)
    takes_percent: bool = field(default=True, compare=False, repr=False)
    """Whether 12%, read as 0.12, is on the scale that training met."""

    @classmethod
    def of(cls, name: str, column: Typed) -> "ColumnType":
        if column.kind == "category":
            return cls(name, "category", Levels(tuple(sorted(column.levels))))
        values = column.values.to_numpy()
        if column.kind == "date":
            return cls(name, "date", parts=varying_parts(values), spelling=column.spelling)
        shares = not any((some > _LARGEST_SHARE).any() for some in blocks(values))
        takes_percent = bool(shares or (column.spelling and column.spelling.percent))
        return cls(name, "number", spelling=column.spelling, takes_percent=takes_percent)

    def features(self) -> list[Feature]:
        if self.kind == "date":
            return [Feature(f"{self.name} ({part})", self.name) for part in self.parts]
        return [Feature(self.name, self.name, len(self.levels.texts))]

    def typed(self, column: Column, dialect: Dialect) -> Column:
        if self.kind == "category":
            return self.levels.respell(distinct(column)).column(column)
        values = convert(column, self.kind, dialect, self.spelling, self.takes_percent)
        if self.kind == "number":
            refuse_infinity(column, values.to_numpy())
        return values

    def encode(self, column: Column, dialect: Dialect) -> list[FloatArray]:
        if self.kind == "category":
            cells = distinct(column)
            codes = self.levels.codes(cells.texts)
            return [cells.spread(np.where(codes < 0, UNSEEN, codes), np.nan)]
        values = self.typed(column, dialect).to_numpy()
        return [date_part(values, part) for part in self.parts] if self.kind == "date" else [values]

    def encode_cell(self, value: object) -> list[float] | None:
        """Encode one ordinary value. None leaves the whole table to `encode`."""
        if (
            value is None
            or value is pd.NA
            or value is pd.NaT
            or (isinstance(value, float) and math.isnan(value))
        ):
            return [math.nan] * (len(self.parts) or 1)
        if self.kind == "number":
            if isinstance(value, float | int) or (isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value)):
                return [number] if math.isfinite(number := float(value)) else None
        elif self.kind == "category":
            if isinstance(value, str | int) or (isinstance(value, float) and value.is_integer()):
                if (text := tidy_text(value)) in BLANKS:
                    return [math.nan]
                return [code if (code := self.levels.code(text)) >= 0 else UNSEEN]
        elif isinstance(value, datetime) or (isinstance(value, str) and re.fullmatch(ISO_DATE, value)):
            try:
                stamp = np.array([pd.Timestamp(value).to_datetime64()], dtype=STAMP)
            except ValueError:
                return None
            return [date_part(stamp, part)[0] for part in self.parts]
        return None


@dataclass(frozen=True)
class Encoding:
    """Knows nothing of the target, and holds levels but no rows."""

    types: tuple[ColumnType, ...]

    @classmethod
    def learn(cls, frame: pd.DataFrame) -> "Encoding":
        """Find the type of every column."""
        frame = frame.set_axis(tidy_names(frame.columns), axis="columns").reset_index(drop=True)
        dialect = Dialect(lambda: [frame])
        return cls.of({str(name): infer_feature(column, dialect) for name, column in frame.items()})

    @classmethod
    def of(cls, columns: Mapping[str, Typed]) -> "Encoding":
        return cls(tuple(ColumnType.of(name, column) for name, column in columns.items()))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.types)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for column in self.types for feature in column.features())

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.types}

    def __getstate__(self) -> dict[str, tuple[ColumnType, ...]]:
        return {"types": self.types}

    def select(self, columns: Iterable[str]) -> "Encoding":
        """Keep only these columns, in this encoding's order."""
        places = locate(list(dict.fromkeys(columns)), self.columns)
        return Encoding(tuple(self.types[place] for place in sorted(places)))

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the needed columns under their stored names and types, with the frame's index."""
        numbered = _numbered(frame)
        return self.typed_rows(numbered, Dialect(lambda: [numbered])).set_axis(frame.index)

    def typed_rows(self, rows: pd.DataFrame, dialect: Dialect) -> pd.DataFrame:
        """`typed` for part of a file. The index holds the rows' positions in it."""
        columns = {
            column.name: column.typed(rows.iloc[:, place], dialect)
            for column, place in zip(self.types, self._places(rows), strict=True)
        }
        return pd.DataFrame(columns, index=rows.index, copy=False)

    def encode(self, frame: pd.DataFrame) -> FloatArray:
        """Return shape (n_rows, n_features), C-ordered."""
        places = self._places(frame)
        if 0 < len(frame) <= _FEW_ROWS and (few := self._encode_cells(frame, places)) is not None:
            return few
        numbered = _numbered(frame)
        dialect = Dialect(lambda: [numbered])
        features = [
            values
            for column, place in zip(self.types, places, strict=True)
            for values in column.encode(numbered.iloc[:, place], dialect)
        ]
        matrix = np.empty((len(frame), len(features)))
        # Columns become rows a block at a time, so that the block stays in the processor's cache.
        step = max(256, _BLOCK_CELLS // max(len(features), 1))
        for start in range(0, len(frame), step):
            matrix[start : start + step] = np.array([values[start : start + step] for values in features]).T
        return matrix

    def _places(self, frame: pd.DataFrame) -> list[int]:
        return locate(self.columns, _names(frame))

    def _encode_cells(self, frame: pd.DataFrame, places: list[int]) -> FloatArray | None:
        values: list[float] = []
        for row in frame.to_numpy(dtype=object).tolist():
            for column, place in zip(self.types, places, strict=True):
                if (encoded := column.encode_cell(row[place])) is None:
                    return None
                values += encoded
        return np.array(values, dtype=np.float64).reshape(len(frame), -1)


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(_names(frame), axis="columns").reset_index(drop=True)


def _names(frame: pd.DataFrame) -> list[str]:
    return names_as_text(frame.columns.tolist())
