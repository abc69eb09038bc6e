"""CSV and its relatives, read as text. Types come later, from the cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from outfold.errors import InputError, cell
from outfold.schemas.table import FileSettings
from outfold.tables.compression import is_compressed, open_bytes
from outfold.tables.header import EMPTY_FILE, HEAD_ROWS, find_header, usual_width

# In a tie the comma loses, since it also turns up inside numbers and text.
_SEPARATORS = "\t;|,"
# Tried in this order where no byte-order mark tells.
_CHARSETS = ["utf-8", "cp1252"]
_HEAD_BYTES = 1 << 22


class DelimitedFile:
    """The layout, found from the start of the file, and the cells in chunks."""

    def __init__(self, path: Path, settings: FileSettings) -> None:
        self.path = path
        with open_bytes(path, "r") as stream:
            head = stream.read(_HEAD_BYTES)
        if not head:
            raise InputError(EMPTY_FILE)
        whole = len(head) < _HEAD_BYTES
        if not whole:
            # Cut before an ASCII byte at an even place, which splits no character.
            head = head[: next((end for end in range(len(head) - 2, 0, -2) if head[end] < 128), 0)]
        self.charset = (
            settings.encoding or UnicodeDammit(head, user_encodings=_CHARSETS).original_encoding or "utf-8"
        )
        text = head.decode(self.charset).removeprefix("\ufeff")
        lines = list(islice(io.StringIO(text, newline=""), HEAD_ROWS + (settings.header_row or 0)))
        if not whole and len(lines) > 1:
            lines.pop()
        self.separator = _separator(lines)
        rows, starts = _split(lines, self.separator)
        skipped, self.names = find_header(rows, starts[:-1], settings.header_row)
        self._skipped_lines = starts[skipped] - 1
        self._padded = any(
            line.count(self.separator) == line.count(f"{self.separator} ") > 0
            for line in lines[self._skipped_lines :][:1]
        )
        self._no_data = whole and len(lines) < HEAD_ROWS and not "".join(lines[self._skipped_lines :]).strip()
        self.least_rows = 0
        if not whole and not is_compressed(path):
            # Half of the estimate, since later rows may be longer.
            self.least_rows = head.count(b"\n") * path.stat().st_size // len(head) // 2

    def chunks(self, n_rows: int) -> Iterator[pd.DataFrame]:
        """Yield at least `n_rows` rows at a time, with columns numbered from 0."""
        if self._no_data:
            return
        with open_bytes(self.path, "r") as stream:
            for chunk in (self._padded_chunks if self._padded else self._plain_chunks)(stream, n_rows):
                self._refuse_swallowed_rows(chunk)
                yield chunk

    def _plain_chunks(self, stream: IO[bytes], n_rows: int) -> Iterator[pd.DataFrame]:
        fields = [str(place) for place in range(len(self.names))]
        ragged: list[InputError] = []

        def on_ragged_row(row: pa.csv.InvalidRow) -> str:
            if not row.text.replace(self.separator, "").strip():
                return "skip"
            ragged.append(self._ragged(row.text, row.actual_columns))
            return "error"

        batches: list[pa.RecordBatch] = []
        try:
            for batch in pa.csv.open_csv(
                stream,
                pa.csv.ReadOptions(
                    column_names=fields,
                    skip_rows=self._skipped_lines,
                    encoding=self.charset,
                    use_threads=False,
                ),
                pa.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
                ),
                pa.csv.ConvertOptions(
                    column_types=dict.fromkeys(fields, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ):
                batches.append(batch)
                if sum(map(len, batches)) >= n_rows:
                    yield pa.Table.from_batches(batches).to_pandas(use_threads=False)
                    batches = []
        except pa.ArrowInvalid as error:
            if ragged:
                raise ragged[0] from None
            if "UTF8" in str(error):
                raise UnicodeError from error
            raise
        if batches:
            yield pa.Table.from_batches(batches).to_pandas(use_threads=False)

    def _padded_chunks(self, stream: IO[bytes], n_rows: int) -> Iterator[pd.DataFrame]:
        """Read a file with a space after each separator, where Arrow would miss the quotes."""
        lines = islice(io.TextIOWrapper(stream, self.charset, newline=""), self._skipped_lines, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        while rows := list(islice(filter(any, reader), n_rows)):
            for row in rows:
                if len(row) != len(self.names):
                    raise self._ragged(self.separator.join(row), len(row))
            chunk = pd.DataFrame(rows, dtype="str")
            yield chunk.mask(chunk == "")

    def _ragged(self, text: str, n_fields: int) -> InputError:
        return InputError(
            f"The row {cell(text)} should have {len(self.names)} fields like the header, but has {n_fields}. "
            f"Delete it if it is a note, or check its quotes and its {self.separator!r} separators."
        )

    def _refuse_swallowed_rows(self, chunk: pd.DataFrame) -> None:
        """A quote left open in the last column takes in the rows below, and the field count still fits."""
        last = chunk.iloc[:, -1]
        for text in last[last.str.contains("\n", regex=False)]:
            separators = [line.count(self.separator) for line in text.splitlines()[1:]]
            # Prose has line breaks and commas too, but seldom so evenly.
            telling = sum(separators) >= 10 or (text.endswith("\n") and text == last.iloc[-1])
            if telling and set(separators) == {len(self.names) - 1}:
                raise InputError(
                    f"The cell {cell(text)} opens a quote that takes in the rows below. Close it."
                )


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the line on which each starts followed by the line after the last."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [1]
    for row in reader:
        rows.append([] if reader.line_num == 1 and _declared(lines) else row)
        starts.append(reader.line_num + 1)
    return rows, starts


def _declared(lines: list[str]) -> str | None:
    """Return the separator that a first line such as `sep=;` names for Excel."""
    declared = re.fullmatch(r'"?sep=([\t -~])"?\s*', lines[0]) if lines else None
    return declared[1] if declared else None


def _separator(lines: list[str]) -> str:
    def regularity(separator: str) -> int:
        rows = [row for row in _split(lines, separator)[0] if row]
        width, n_rows = usual_width(rows)
        # One column of decimal commas splits evenly too, but its name does not.
        if separator == "," and width == 2 and len(rows[0]) == 1 and rows[1:] and rows[1][-1].isdecimal():
            return -1
        return n_rows if width > 1 else 0

    best = max(_SEPARATORS, key=regularity)
    if regularity(best) == 0 and regularity(",") == 0:
        best = ","
    return _declared(lines) or best
