"""Predictions to CSV, parquet or Excel: all of the file or none of it."""

import datetime
import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa

from outfold.errors import InputError, OutfoldError, cell
from outfold.tables.cells import native, tidy_text
from outfold.tables.compression import PARQUET, format_suffix, is_compressed, open_bytes
from outfold.tables.sources import Source

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
EXCEL_ROWS = 1_048_576
_EXCEL_DIGITS = 15


def check_output(path: str | Path, *, source: Source | None) -> None:
    """Refuse an output path before any work is done for it."""
    path = Path(path).expanduser()
    if format_suffix(path) not in _SEPARATORS and (
        is_compressed(path) or path.suffix.lower() not in (*PARQUET, ".xlsx")
    ):
        raise InputError(
            f"The suffix of {path} names no output format. Use .csv, .tsv, .csv.gz, .parquet or .xlsx."
        )
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in. Create it first.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if isinstance(source, str | Path):
        source = Path(source).expanduser()
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"The output {path} is the input file. Write to another file with -o.")


def write_chunks(chunks: Iterable[pd.DataFrame], path: str | Path) -> int:
    """Write chunks with the same columns in the format that the suffix names. Returns the number of rows."""
    check_output(path, source=None)
    path = Path(path).expanduser()
    n_rows = 0

    def counted() -> Iterator[pd.DataFrame]:
        nonlocal n_rows
        for chunk in chunks:
            if chunk.columns.has_duplicates:
                name = chunk.columns[chunk.columns.duplicated()][0]
                raise InputError(f"The output would have two columns named {name!r}. Rename it in the input.")
            n_rows += len(chunk)
            yield chunk

    suffix = format_suffix(path)
    write = _write_text if suffix in _SEPARATORS else _write_parquet if suffix in PARQUET else _write_workbook
    destination = path.resolve()
    try:
        with TemporaryDirectory(dir=destination.parent, prefix=".outfold-") as folder:
            draft = Path(folder, path.name)
            rest = counted()
            write(chain([next(rest, pd.DataFrame())], rest), draft)
            if destination.exists():
                draft.chmod(destination.stat().st_mode)
            draft.replace(destination)
    except PermissionError as error:
        raise InputError(f"{path} may not be written. Close it if it is open, or write elsewhere.") from error
    except OSError as error:
        raise OutfoldError(f"Writing {path} failed: {error.strerror or error}.") from error
    return n_rows


def _write_text(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    separator = _SEPARATORS[format_suffix(path)]
    with open_bytes(path, "w") as stream:
        for number, chunk in enumerate(chunks):
            stream.write(
                chunk.to_csv(sep=separator, index=False, header=number == 0, lineterminator="\n").encode()
            )


def _write_parquet(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    first = _arrow(next(chunks))
    with ParquetWriter(path, first.schema) as writer:
        for table in chain([first], map(_arrow, chunks)):
            writer.write_table(table.cast(first.schema))


def _arrow(chunk: pd.DataFrame) -> pa.Table:
    """A parquet column has one type, so one that mixes them, or shows none, becomes text."""
    columns = {}
    for name, column in chunk.items():
        column = native(column)
        if column.dtype == object:
            column = column.map(
                lambda value: value if isinstance(value, str) else tidy_text(value), na_action="ignore"
            )
            column = column.astype("str")
        columns[str(name)] = pa.array(column)
    return pa.table(columns)


def _write_workbook(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    import xlsxwriter  # type: ignore[import-untyped, unused-ignore]

    options = {
        "constant_memory": True,
        "tmpdir": path.parent,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(_sheet_rows(chunks)):
            for place, value in enumerate(map(_sheet_value, row)):
                # `write` would take some text for a formula or a link.
                if (sheet.write_string if isinstance(value, str) else sheet.write)(number, place, value):
                    raise InputError(f"{cell(value)} does not fit in an Excel sheet. Write .csv or .parquet.")


def _sheet_rows(chunks: Iterator[pd.DataFrame]) -> Iterator[list[object]]:
    n_rows = 0
    for number, chunk in enumerate(chunks):
        n_rows += len(chunk)
        if n_rows >= EXCEL_ROWS:
            raise InputError(
                f"An Excel sheet holds {EXCEL_ROWS - 1:,} rows, and there are more. Write .csv or .parquet."
            )
        if number == 0:
            yield [str(name) for name in chunk.columns]
        yield from chunk.astype(object).where(chunk.notna(), None).to_numpy().tolist()


def _sheet_value(value: object) -> object:
    """Excel would round a long integer, and has no infinity."""
    if isinstance(value, int):
        return str(value) if abs(value) >= 10**_EXCEL_DIGITS else value
    if isinstance(value, float):
        return str(value) if math.isinf(value) else value
    return (
        value if value is None or isinstance(value, datetime.date | datetime.time | Decimal) else str(value)
    )
