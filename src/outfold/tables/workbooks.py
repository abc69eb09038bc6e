"""One sheet of a workbook. Cells keep the types that the spreadsheet gave them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from outfold.errors import InputError
from outfold.schemas.table import FileSettings
from outfold.tables.cells import Column, native, tidy_text
from outfold.tables.header import HEAD_ROWS, find_header
from outfold.tables.names import listed, matches
from outfold.tables.numbers import all_whole


class Sheet:
    def __init__(self, path: Path, settings: FileSettings) -> None:
        try:
            with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
                sheet = workbook.get_sheet_by_name(_choose(workbook, settings.sheet), load_merged_cells=False)
                rows = sheet.to_python(skip_empty_area=False)
        except CalamineError as error:
            raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again.") from error
        head = [list(map(tidy_text, row)) for row in rows[: HEAD_ROWS + (settings.header_row or 0)]]
        skipped, self.names = find_header(head, range(1, len(head) + 1), settings.header_row)
        self._rows = [row for row in rows[skipped:] if any(value != "" for value in row)]
        self.least_rows = len(self._rows)

    def chunks(self, n_rows: int) -> Iterator[pd.DataFrame]:
        cells = pd.DataFrame(self._rows, dtype=object)
        frame = pd.DataFrame({place: _narrowed(column) for place, column in cells.items()})
        for start in range(0, len(frame), n_rows):
            yield frame.iloc[start : start + n_rows]


def _narrowed(cells: Column) -> Column:
    """A spreadsheet stores every number as a float, and shows whole ones without a point."""
    column = native(cells.mask(cells == ""))
    if column.dtype.kind == "f" and all_whole(column.to_numpy()) and column.abs().max() < 2**53:
        return column.astype("Int64")
    return column


def _choose(workbook: CalamineWorkbook, wanted: str | None) -> str:
    if wanted is not None:
        if found := matches(wanted, workbook.sheet_names):
            return found[0]
        raise InputError(f"--sheet names {wanted!r}, but the workbook has {listed(workbook.sheet_names)}.")
    visible = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if len(visible) == 1:
        return visible[0]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in visible]
    tables = [sheet.name for sheet in sheets if sheet.height > 1 and sheet.width > 1]
    if len(tables) != 1:
        raise InputError(f"The workbook has the sheets {listed(tables or visible)}. Choose one with --sheet.")
    return tables[0]
