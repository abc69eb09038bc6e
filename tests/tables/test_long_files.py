"""A long file is read in slices and typed by shortcuts. Neither may change what a cell means."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from outfold.errors import InputError
from outfold.schemas.table import FileSettings, TableSettings
from outfold.tables import delimited, fields
from outfold.tables.loading import load_table
from outfold.tables.reading import read_frame
from outfold.tables.sources import RawTable

N_ROWS = 1500
# Neither among the first rows nor in the sample that a column's kind is judged by.
LATE = 1240


@pytest.fixture(autouse=True)
def short_slices(monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 1000)
    monkeypatch.setattr(fields, "_SLICE_BYTES", 300)


def with_late_cell(saved, usual, late, separator=","):
    cells = [usual(row) for row in range(N_ROWS)]
    cells[LATE] = late
    return saved(pd.DataFrame({"x": cells, "y": np.arange(N_ROWS) / 8}).to_csv(index=False, sep=separator))


@pytest.mark.parametrize("seed", range(40))
def test_slices_give_the_rows_that_the_csv_module_wrote(saved, seed):
    rng = random.Random(seed)
    # Some of these look like whole rows once a cut has parted them from their opening quote.
    awkward = ["a\nb", "end\n", "\nstart", "x\n1,2,3", "1,2,3\n4,5", 'say "hi"', "Köln", "a,b"]
    rows = [[f"r{row}", "b", "c"] for row in range(600)]
    for row in rng.sample(rows[100:-1], rng.choice([0, 5, 150])):
        row[rng.randrange(3)] = rng.choice(awkward)
    text = io.StringIO()
    csv.writer(text, lineterminator=rng.choice(["\n", "\r\n"])).writerows([["one", "two", "three"], *rows])
    path = saved(
        text.getvalue().removesuffix(rng.choice(["", "\n"])),
        encoding=rng.choice(["utf-8", "cp1252", "utf-16"]),
    )
    settings = FileSettings(encoding="cp1252" if b"K\xf6" in path.read_bytes() else None)
    assert RawTable(path, settings).whole().to_numpy().tolist() == rows


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_title_and_a_slice_of_empty_lines_are_skipped(saved, line_end):
    lines = ["Prices", "", "x,y", *["1.5,a"] * 400, *[""] * 1000, *["2.5,b"] * 400]
    frame = read_frame(saved(line_end.join(lines)), FileSettings())
    assert frame.x.tolist() == [1.5] * 400 + [2.5] * 400


def test_the_first_broken_row_is_the_one_named(saved):
    rows = "1.5,2\n" * 500
    with pytest.raises(InputError, match="«first» should have 2 fields"):
        read_frame(saved(f"x,y\n{rows}first\n{rows}second\n{rows}"), FileSettings())


def test_a_quote_left_open_across_slices_is_refused(saved):
    rows = "1.5,a\n" * 500
    with pytest.raises(InputError, match="opens a quote"):
        read_frame(saved(f'x,y\n{rows}1.5,"b\n{rows}'), FileSettings())


@pytest.mark.parametrize("mark", ".,")
def test_fractions_are_the_floats_that_python_reads(saved, mark):
    rng = np.random.default_rng(0)
    values = rng.normal(size=N_ROWS) * 10.0 ** rng.integers(-12, 12, N_ROWS)
    path = saved(pd.DataFrame({"x": values, "y": "a"}).to_csv(index=False, sep=";", decimal=mark))
    assert read_frame(path, FileSettings()).x.tolist() == values.tolist()


@pytest.mark.parametrize(("late", "value"), [("NA", np.nan), ("-", np.nan), ("1,234.5", 1234.5), ("$3", 3)])
def test_a_late_cell_in_another_spelling_is_read(saved, late, value):
    expected = np.arange(N_ROWS) + 0.25
    expected[LATE] = value
    path = with_late_cell(saved, lambda row: f"{row}.25", late)
    np.testing.assert_array_equal(read_frame(path, FileSettings()).x, expected)


def test_a_late_point_among_decimal_commas_sets_off_thousands(saved):
    path = with_late_cell(saved, lambda row: f"{row},25", "1.234", ";")
    assert read_frame(path, FileSettings()).x[LATE] == 1234


def test_a_late_typing_error_is_quoted_with_its_row(saved):
    with pytest.raises(InputError, match=f"«1O.5» in data row {LATE + 1}, which is not a number"):
        load_table(with_late_cell(saved, lambda row: f"{row}.25", "1O.5"), TableSettings(target="y"))


@pytest.mark.parametrize("late", ["007", " 07", "00"])
@pytest.mark.parametrize("first", ["5", "-5", "1e4", "1e2"])
def test_one_late_code_keeps_a_column_as_text(saved, first, late):
    path = with_late_cell(saved, lambda row: str(row) if row else first, late)
    assert read_frame(path, FileSettings()).x[LATE] == late.strip()


def test_fractions_in_one_column_settle_the_comma_in_another(saved):
    text = "price,units\n" + '2.25,"1,234"\n' * 50
    assert read_frame(saved(text), FileSettings()).units[0] == 1234
    with pytest.raises(InputError, match="--decimal"):
        read_frame(saved("cost," + text.replace("\n2", '\n"2,5",2')), FileSettings())


@pytest.mark.parametrize("last", ["2024-03-06", "NA"])
def test_an_hour_without_minutes_reads_alike_beside_a_blank(last):
    frame = pd.DataFrame({"day": ["2024-03-04", "2024-03-04", "2024-03-05T10", last]})
    assert read_frame(frame, FileSettings()).day[2] == pd.Timestamp(2024, 3, 5, 10)


def test_a_date_part_that_varies_only_late_is_a_feature():
    days = pd.Series(["2024-03-05 00:00"] * 100_000 + ["2024-03-05 09:30"])
    table = load_table(pd.DataFrame({"day": days, "y": np.arange(len(days)) / 8}), TableSettings(target="y"))
    assert table.encoding.types[0].parts == ("timestamp", "hour")
