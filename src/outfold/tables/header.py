"""Where a table starts among the first rows of a sheet or a text file, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from outfold.errors import InputError, cell
from outfold.tables.cells import BLANKS, PLACEHOLDERS

Row = Sequence[str]

HEAD_ROWS = 200
EMPTY_FILE = "The file is empty. Export the table again."
_FIGURE = re.compile(r"[-+−($€£ ]*[.,]?\d[-+\d.,:/'\seETZ]*[%$€£)]*|-?inf")


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """Return the commonest number of fields, the larger in a tie, and how many rows have it."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def find_header(rows: Sequence[Row], lines: Sequence[int], header_row: int | None) -> tuple[int, list[str]]:
    """Return how many of `rows` precede the data, and a name (perhaps blank) for each field of a data row.

    `lines` numbers the rows as an editor or a spreadsheet does.
    """
    if not any(map(_filled, rows)):
        raise InputError(EMPTY_FILE)
    if header_row == 0:
        return 0, [f"column_{place + 1}" for place in range(usual_width(rows)[0])]
    if header_row is None:
        place = _likely_header(rows, lines)
    elif header_row in lines and _filled(rows[lines.index(header_row)]):
        place = lines.index(header_row)
    else:
        raise InputError(f"--header-row is {header_row}, but no row starts on that line. Count lines from 1.")
    return place + 1, _aligned(rows[place], rows[place + 1 :])


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _aligned(header: Row, data: Sequence[Row]) -> list[str]:
    names = list(header)
    width = usual_width(data)[0] or len(names)
    if width == len(names) + 1:
        # Either every data row ends in a separator, or R left out the name above its row names.
        return ["", *names] if any(_filled(row[len(names) :]) for row in data) else [*names, ""]
    return names if _filled(names[width:]) else names[:width]


def _likely_header(rows: Sequence[Row], lines: Sequence[int]) -> int:
    places = [place for place, row in enumerate(rows) if _filled(row)]
    used = len({column for row in rows for column, text in enumerate(row) if text.strip()})
    used = min(used, usual_width(rows)[0])
    # A title fills a cell or two. The names fill most, though the one above an index may be blank.
    full = [
        place
        for place in places
        if 2 * _filled(rows[place]) > used or (used == 2 and _filled(rows[place][1:]) == 1)
    ]
    first = full[0] if full else places[0]

    def data_below(place: int) -> list[Row]:
        return [rows[later] for later in places if later > place]

    # Export details or group names may fill most cells too, but the names below them fill more.
    fullest = max(places, key=lambda place: len({text.strip() for text in rows[place]} - {""}))
    if fullest > first and _words_above_figures(rows[fullest], data_below(fullest)) > 0:
        first = fullest
    for below in [place for place in places if place > first][:1]:
        if _is_subheading(rows[below], data_below(below)):
            raise InputError(
                f"Line {lines[below]} holds {cell(max(rows[below], key=len))} above columns of numbers, like "
                f"units or a second header. Delete it, or give --header-row {lines[below]} "
                "if it holds the names."
            )
    if _is_data(rows[first], data_below(first)):
        raise InputError(
            f"Line {lines[first]} looks like data, not column names: it begins with {cell(rows[first][0])}. "
            "Give --header-row 0 to call the columns column_1, column_2, …, "
            f"or --header-row {lines[first]} if these are the names."
        )
    return first


def _cells_above_figures(row: Row, data: Sequence[Row]) -> list[str]:
    above = []
    for column, text in enumerate(row):
        below = [other[column].strip() for other in data[:30] if len(other) == len(row)]
        below = [value for value in below if value not in BLANKS]
        if below and all(map(_FIGURE.fullmatch, below)):
            above.append(text.strip())
    return above


def _words_above_figures(row: Row, data: Sequence[Row]) -> int:
    """Count the words that head a column of numbers or dates. A row with a figure there is data: 0."""
    above = _cells_above_figures(row, data)
    if any(map(_FIGURE.fullmatch, above)):
        return 0
    return sum(text not in BLANKS and text.lower() not in PLACEHOLDERS for text in above)


def _is_subheading(row: Row, data: Sequence[Row]) -> bool:
    above = [text for text in _cells_above_figures(row, data) if text not in BLANKS]
    nothing_else = len(row) > 2 and len(above) == _filled(row) and not any(map(_FIGURE.fullmatch, above))
    return len(data) >= 2 and (nothing_else or _words_above_figures(row, data) >= 2)


def _is_data(row: Row, data: Sequence[Row]) -> bool:
    above = [text for text in _cells_above_figures(row, data) if text not in BLANKS]
    if not above:
        recurring = sum(
            any(text in other[column : column + 1] for other in data) for column, text in enumerate(row)
        )
        return 2 * recurring > len(row) and list(row) not in map(list, data)
    # Columns may be named 0, 1, 2 or 2021, 2022, 2023.
    counts_up = all(map(str.isdecimal, above)) and {int(b) - int(a) for a, b in pairwise(above)} == {1}
    return all(map(_FIGURE.fullmatch, above)) and not (counts_up and (len(above) > 2 or row[0] == "0"))
