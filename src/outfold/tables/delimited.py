"""CSV and its relatives, as they are laid out. Types come later, from the cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd
from bs4.dammit import UnicodeDammit

from outfold.errors import InputError, cell
from outfold.schemas.table import FileSettings
from outfold.tables.cells import holds, is_text
from outfold.tables.compression import is_compressed, open_bytes
from outfold.tables.fields import Layout, padded_chunks, plain_chunks
from outfold.tables.header import EMPTY_FILE, HEAD_ROWS, find_header, usual_width
from outfold.tables.numbers import plainly_fractions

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
        charset = (
            settings.encoding or UnicodeDammit(head, user_encodings=_CHARSETS).original_encoding or "utf-8"
        )
        text = io.TextIOWrapper(io.BytesIO(head), charset, newline="")
        lines = [
            text.readline().removeprefix("\ufeff"),
            *islice(text, HEAD_ROWS + (settings.header_row or 0) - 1),
        ]
        if not whole and len(lines) > 1:
            lines.pop()
        self.separator = _separator(lines)
        rows, starts = _split(lines, self.separator)
        skipped, self.names = find_header(rows, starts[:-1], settings.header_row)
        n_skipped = starts[skipped] - 1
        self._layout = Layout(charset, self.separator, len(self.names), n_skipped, len(head))
        self._padded = any(
            line.count(self.separator) == line.count(f"{self.separator} ") > 0
            for line in lines[n_skipped:][:1]
        )
        self._no_data = whole and len(lines) < HEAD_ROWS and not "".join(lines[n_skipped:]).strip()
        self._first_rows = [row for row in rows[skipped:] if len(row) == len(self.names)]
        self.least_rows = 0
        if not whole and not is_compressed(path):
            # Half of the estimate, since later rows may be longer.
            self.least_rows = head.count(b"\n") * path.stat().st_size // len(head) // 2

    def chunks(self, n_rows: int, as_numbers: Collection[int] = ()) -> Iterator[pd.DataFrame]:
        """Yield at least `n_rows` rows at a time, with columns numbered from 0.

        Columns in `as_numbers` that begin with plain fractions come as numbers, and never become text.
        """
        if self._no_data:
            return
        numbers = (
            place for place in as_numbers if plainly_fractions([row[place] for row in self._first_rows])
        )
        layout = replace(self._layout, numbers=frozenset(numbers))
        for chunk in (padded_chunks if self._padded else plain_chunks)(self.path, layout, n_rows):
            self._refuse_swallowed_rows(chunk)
            yield chunk

    def _refuse_swallowed_rows(self, chunk: pd.DataFrame) -> None:
        """A quote left open in the last column takes in the rows below, and the field count still fits."""
        last = chunk.iloc[:, -1]
        if not (is_text(last) and holds(last, "\n")):
            return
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
