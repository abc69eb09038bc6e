"""The rows of a delimited file split into fields, on several cores where the file allows."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from outfold.errors import InputError, cell
from outfold.tables.compression import is_compressed, open_bytes
from outfold.tables.threads import n_threads

_SLICE_BYTES = 1 << 22


@dataclass(frozen=True)
class Layout:
    charset: str
    separator: str
    n_fields: int
    skipped_lines: int
    """The lines above the data: any title, and the header."""
    skipped_bytes: int
    """At least their size."""
    numbers: frozenset[int] = frozenset()
    """The fields to read as float64 at once. All others are text."""


class NotANumberError(Exception):
    """A field in `Layout.numbers` holds something else."""


def plain_chunks(path: Path, layout: Layout, n_rows: int) -> Iterator[pd.DataFrame]:
    batches: list[pa.RecordBatch] = []
    for batch in _file_batches(path, layout):
        batches.append(batch)
        if sum(map(len, batches)) >= n_rows:
            yield _frame(batches)
            batches = []
    if batches:
        yield _frame(batches)


def padded_chunks(path: Path, layout: Layout, n_rows: int) -> Iterator[pd.DataFrame]:
    """Read a file with a space after each separator, where Arrow would miss the quotes."""
    with open_bytes(path, "r") as stream:
        lines = islice(io.TextIOWrapper(stream, layout.charset, newline=""), layout.skipped_lines, None)
        reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
        while rows := list(islice(filter(any, reader), n_rows)):
            for row in rows:
                if len(row) != layout.n_fields:
                    raise _ragged(layout.separator.join(row), len(row), layout)
            chunk = pd.DataFrame(rows, dtype="str")
            yield chunk.mask(chunk == "")


def _frame(batches: list[pa.RecordBatch]) -> pd.DataFrame:
    uncopied = {pa.float64(): pd.ArrowDtype(pa.float64())}
    frame: pd.DataFrame = pa.Table.from_batches(batches).to_pandas(
        use_threads=False, types_mapper=uncopied.get
    )
    return frame


def _file_batches(path: Path, layout: Layout) -> Iterator[pa.RecordBatch]:
    """Parse slices side by side. From the first that may end inside quotes, parse the rest in one piece.

    Arrow's own threads need one more pass over the file to find its quotes, and take a third longer.
    """
    # Where a line break is not this one byte, as in UTF-16, the byte may be half of a character.
    if is_compressed(path) or "\n".encode(layout.charset) != b"\n":
        with open_bytes(path, "r") as stream:
            yield from _streamed(stream, layout)
        return
    cuts = _cuts(path, layout)
    spans = pairwise(cuts)
    with pa.OSFile(str(path)) as file, ThreadPoolExecutor(n_threads()) as pool:

        def layout_at(start: int) -> Layout:
            return replace(layout, skipped_lines=0) if start else layout

        def parse_slice(start: int, end: int) -> list[pa.RecordBatch] | None:
            return _whole_rows(file.read_at(end - start, start), layout_at(start))

        # Only a few slices run ahead, so that a prediction's memory does not grow with the file.
        ahead: deque[Future[list[pa.RecordBatch] | None]] = deque()
        for start in cuts:
            if start == file.size():
                return
            for span in islice(spans, 3 * n_threads() - len(ahead)):
                ahead.append(pool.submit(parse_slice, *span))
            if not ahead or (batches := ahead.popleft().result()) is None:
                yield from _streamed(file.get_stream(start, file.size() - start), layout_at(start))
                return
            yield from batches


def _cuts(path: Path, layout: Layout) -> list[int]:
    """Return places between lines, from the start to the end or to where line feeds run out."""
    cuts, size = [0], path.stat().st_size
    with path.open("rb") as file:
        while file.seek(max(cuts[-1] + _SLICE_BYTES, layout.skipped_bytes)) < size:
            if not file.readline(_SLICE_BYTES).endswith(b"\n"):
                return cuts
            cuts.append(file.tell())
    return cuts if cuts[-1] == size else [*cuts, size]


def _whole_rows(data: bytes, layout: Layout) -> list[pa.RecordBatch] | None:
    """A cut inside quotes leaves a short last row, or a last cell that ends with the cut's line break."""
    try:
        with _arrow_options(layout, data) as options:
            rows = pa.csv.read_csv(pa.BufferReader(data), *options)
    except InputError:
        return None
    last_cell = rows.columns[-1][-1].as_py() if len(rows) else None
    return None if isinstance(last_cell, str) and last_cell.endswith("\n") else list(rows.to_batches())


def _streamed(stream: IO[bytes], layout: Layout) -> Iterator[pa.RecordBatch]:
    with _arrow_options(layout, None) as options:
        yield from pa.csv.open_csv(stream, *options)


@contextmanager
def _arrow_options(
    layout: Layout, data: bytes | None
) -> Iterator[tuple[pa.csv.ReadOptions, pa.csv.ParseOptions, pa.csv.ConvertOptions]]:
    """Give the options for a read, and turn its errors into ours. Bytes at hand rule out some of the work."""
    quotes = data is None or b'"' in data
    types = {
        str(place): pa.float64() if place in layout.numbers else pa.large_string()
        for place in range(layout.n_fields)
    }
    ragged: list[InputError] = []

    def on_ragged_row(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(layout.separator, "").strip():
            return "skip"
        ragged.append(_ragged(row.text, row.actual_columns, layout))
        return "error"

    try:
        yield (
            pa.csv.ReadOptions(
                column_names=list(types),
                skip_rows=layout.skipped_lines,
                encoding=layout.charset,
                use_threads=False,
                block_size=len(data) + 1 if data else None,
            ),
            pa.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char='"' if quotes else False,
                newlines_in_values=quotes,
                invalid_row_handler=on_ragged_row,
            ),
            pa.csv.ConvertOptions(
                column_types=types,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=data is None or not data.isascii(),
            ),
        )
    except pa.ArrowInvalid as error:
        if ragged:
            raise ragged[0] from None
        if "UTF8" in str(error):
            raise UnicodeError from error
        if layout.numbers:
            raise NotANumberError from error
        raise


def _ragged(text: str, n_fields: int, layout: Layout) -> InputError:
    return InputError(
        f"The row {cell(text)} should have {layout.n_fields} fields like the header, but has {n_fields}. "
        f"Delete it if it is a note, or check its quotes and its {layout.separator!r} separators."
    )
