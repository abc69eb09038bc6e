"""Any file or DataFrame as chunks of named, untyped cells: the one gate for input."""

import csv
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from outfold import limits
from outfold.errors import InputError, cell, near_match
from outfold.schemas.table import FileSettings
from outfold.tables.cells import is_text
from outfold.tables.compression import PARQUET, format_suffix
from outfold.tables.delimited import DelimitedFile
from outfold.tables.dialect import Dialect
from outfold.tables.fields import NotANumberError
from outfold.tables.names import is_unnamed, tidy_names

Source: TypeAlias = str | Path | pd.DataFrame
_Reader: TypeAlias = Callable[[int], Iterator[pd.DataFrame]]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_FORMATS = (".json", ".jsonl", ".xml", ".html", ".pkl", ".pickle", ".feather", ".arrow", ".npy", ".pdf")
_CHUNK_CELLS = 1_000_000
_TOTAL = re.compile(r"(?i)\s*(grand total|totals?|sum|summe|gesamt)\s*:?\s*")


class Cells(Protocol):
    names: list[str]
    least_rows: int
    """What is known of the size before reading."""

    def chunks(self, n_rows: int) -> Iterator[pd.DataFrame]: ...


class _Frame:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.names = [str(name) for name in frame.columns]
        self.least_rows = len(frame)

    def chunks(self, n_rows: int) -> Iterator[pd.DataFrame]:
        for start in range(0, len(self.frame), n_rows):
            yield self.frame.iloc[start : start + n_rows]


class _Parquet:
    def __init__(self, path: Path) -> None:
        from pyarrow.parquet import ParquetFile

        self.file = ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
        self.names = [name for name in self.file.schema_arrow.names if not name.startswith("__index_level_")]
        self.least_rows = self.file.metadata.num_rows

    def chunks(self, n_rows: int) -> Iterator[pd.DataFrame]:
        # Without this a blank would turn a chunk's integers into floats, and round long ones.
        whole = {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype(), pa.uint64(): pd.UInt64Dtype()}
        for batch in self.file.iter_batches(n_rows, columns=self.names, use_threads=False):
            yield batch.replace_schema_metadata().to_pandas(types_mapper=whole.get, date_as_object=False)


class RawTable:
    """The index of every frame from here holds positions among the data rows. Empty rows are not data."""

    def __init__(self, source: Source, settings: FileSettings) -> None:
        self._label = "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        self._settings = settings
        with self._explained():
            self._cells = _open(source, settings)
        self._typed_by_hand = not isinstance(self._cells, _Frame | _Parquet)
        self.names = tidy_names(self._cells.names)
        _check_size(0, len(self.names))

    def dialect(self, whole: pd.DataFrame | None = None) -> Dialect:
        dialect = Dialect(self.chunks if whole is None else lambda: [whole], self._settings)
        if isinstance(self._cells, DelimitedFile):
            dialect.semicolons = self._cells.separator == ";"
            dialect.points = whole is not None and any(dtype.kind == "f" for dtype in whole.dtypes)
        return dialect

    def chunks(self) -> Iterator[pd.DataFrame]:
        return self._named(self._cells.chunks, _CHUNK_CELLS)

    def whole(self, as_numbers: Collection[str] = ()) -> pd.DataFrame:
        """Read every row, within the limits. `as_numbers` names the columns whose text is not needed."""
        _check_size(self._cells.least_rows, len(self.names))
        if isinstance(self._cells, _Frame) and self._cells.least_rows:
            return self._cells.frame.set_axis(self.names, axis="columns").reset_index(drop=True)
        if isinstance(self._cells, DelimitedFile) and self._settings.decimal != "comma":
            places = [place for place, name in enumerate(self.names) if name in as_numbers]
            # One cell that is no plain number has the file read again, to be judged and quoted as text.
            with suppress(NotANumberError):
                return self._joined(partial(self._cells.chunks, as_numbers=places))
        return self._joined(self._cells.chunks)

    def _joined(self, read: _Reader) -> pd.DataFrame:
        chunks = []
        for chunk in self._named(read, 16 * _CHUNK_CELLS):
            _check_size(chunk.index[-1] + 1, len(self.names))
            chunks.append(chunk)
        return pd.concat(chunks, ignore_index=True)

    def _named(self, read: _Reader, n_cells: int) -> Iterator[pd.DataFrame]:
        n_rows, last = 0, None
        with self._explained():
            for chunk in read(max(1000, n_cells // max(len(self.names), 1))):
                if self._typed_by_hand:
                    chunk = _without_empty_rows(chunk)
                if len(chunk):
                    last = chunk.set_axis(self.names, axis="columns").set_axis(
                        range(n_rows, n_rows + len(chunk))
                    )
                    n_rows += len(chunk)
                    yield last
        if last is None:
            raise InputError(f"{self._label} has column names but no rows. Export the table again.")
        if self._typed_by_hand:
            _refuse_totals(last)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                f"{self._label} holds bytes that do not fit its text encoding. Save it as UTF-8, or name the "
                "encoding, such as --encoding cp1252."
            ) from error
        except (
            OSError,
            EOFError,
            csv.Error,
            lzma.LZMAError,
            zipfile.BadZipFile,
            zlib.error,
            pa.ArrowException,
        ) as error:
            raise InputError(
                f"{self._label} cannot be read: {cell(getattr(error, 'strerror', None) or error)}. "
                "Check that it is complete, readable and what its suffix says."
            ) from error


def real_columns(cells: pd.DataFrame) -> list[str]:
    """A column with neither a name nor a value is a stray separator or a sheet's margin."""
    return [name for name in cells.columns if not (is_unnamed(name) and cells[name].isna().all())]


def _open(source: Source, settings: FileSettings) -> Cells:
    if isinstance(source, pd.DataFrame):
        return _Frame(source)
    if not isinstance(source, str | Path):
        raise InputError(f"The data is a {type(source).__name__}. Pass a pandas DataFrame or a file's path.")
    path = Path(source).expanduser()
    if not path.exists():
        beside = [file.name for file in path.parent.glob("*") if format_suffix(file) == format_suffix(path)]
        hint = near_match(path.name, sorted(beside)) if beside else "Check the path."
        raise InputError(f"There is no file {path}. {hint}")
    suffix = format_suffix(path)
    if not path.is_file() or suffix in _OTHER_FORMATS:
        raise InputError(f"{path} is not a CSV, TSV, parquet or Excel file. Save the table as one of those.")
    if suffix in _WORKBOOKS:
        from outfold.tables.workbooks import Sheet

        return Sheet(path, settings)
    return _Parquet(path) if suffix in PARQUET else DelimitedFile(path, settings)


def _check_size(n_rows: int, n_columns: int) -> None:
    for size, limit, unit in (
        (n_columns, limits.MAX_COLUMNS, "columns"),
        (n_rows, limits.MAX_ROWS, "rows"),
        (n_rows * n_columns, limits.MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(
                f"The table has at least {size:,} {unit}; the limit is {limit:,}. Use a part of it."
            )


def _without_empty_rows(chunk: pd.DataFrame) -> pd.DataFrame:
    empty = np.arange(len(chunk))
    # Numbers first, since they need no search for spaces.
    for place in np.argsort([dtype.kind != "f" for dtype in chunk.dtypes], kind="stable"):
        column = chunk.iloc[:, place]
        cells = column if len(empty) == len(chunk) else column.iloc[empty]
        blank = cells.isna()
        empty = empty[blank | cells.astype("str").str.isspace() if is_text(cells) else blank]
        if not len(empty):
            return chunk
    return chunk.iloc[np.delete(np.arange(len(chunk)), empty)]


def _refuse_totals(last_chunk: pd.DataFrame) -> None:
    name, label = next(iter(last_chunk.iloc[-1].dropna().items()))
    if len(last_chunk) > 2 and _TOTAL.fullmatch(str(label)) and (last_chunk[name] == label).sum() == 1:
        raise InputError(f"The last row begins with {cell(label)}, so it holds totals, not data. Delete it.")
