"""Predictions reach a file whole and unchanged, or not at all."""

import pandas as pd
import pyarrow as pa
import pytest

from outfold.errors import InputError
from outfold.tables import writing
from outfold.tables.writing import check_output, write_chunks

# Raised inside pandas.read_excel, the independent reader here.
pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")

LABELS = pd.DataFrame(
    {"id": ["007", "008", "009"], "prediction": ["=1+1", 'a, "b"', "NA"], "p": [0.1, 0.2, 1 / 4]}
)
AS_TEXT = {"dtype": {"id": "str"}, "keep_default_na": False}
READERS = {
    "a.csv": lambda path: pd.read_csv(path, **AS_TEXT),
    "a.csv.gz": lambda path: pd.read_csv(path, **AS_TEXT),
    "a.csv.zip": lambda path: pd.read_csv(path, **AS_TEXT),
    "a.csv.zst": lambda path: pd.read_csv(pa.input_stream(path), **AS_TEXT),
    "a.TSV": lambda path: pd.read_csv(path, sep="\t", **AS_TEXT),
    "a.parquet": pd.read_parquet,
    "a.xlsx": lambda path: pd.read_excel(path, engine="calamine", **AS_TEXT),
}


@pytest.mark.parametrize("name", READERS)
def test_labels_and_codes_survive(tmp_path, name):
    assert write_chunks([LABELS[:2], LABELS[2:]], tmp_path / name) == 3
    pd.testing.assert_frame_equal(READERS[name](tmp_path / name), LABELS)


@pytest.mark.parametrize("name", READERS)
def test_a_failure_leaves_the_old_file_and_nothing_else(saved, name):
    path = saved("old", name)

    def chunks():
        yield LABELS
        raise InputError("a bad cell")

    with pytest.raises(InputError, match="a bad cell"):
        write_chunks(chunks(), path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_column_that_starts_blank_takes_text_later_in_parquet(tmp_path):
    write_chunks([pd.DataFrame({"note": [None]}), pd.DataFrame({"note": ["x"]})], tmp_path / "a.parquet")
    assert pd.read_parquet(tmp_path / "a.parquet").note[1] == "x"


def test_excel_keeps_long_integers_blanks_and_dates(tmp_path):
    day = pd.Timestamp("2024-01-31")
    write_chunks([pd.DataFrame({"id": [2**60], "x": [None], "day": [day], "b": [True]})], tmp_path / "a.xlsx")
    sheet = pd.read_excel(tmp_path / "a.xlsx", engine="calamine", dtype=object, keep_default_na=False)
    assert sheet.iloc[0].tolist() == [str(2**60), "", day, True]


def test_more_rows_than_a_sheet_holds_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "EXCEL_ROWS", 3)
    assert write_chunks([LABELS[:2]], tmp_path / "a.xlsx") == 2
    with pytest.raises(InputError, match="holds 2 rows"):
        write_chunks([LABELS], tmp_path / "a.xlsx")


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_the_input_is_not_an_output_even_through_a_link(saved, link):
    source = saved("a\n1\n")
    other = source.with_name("other.csv")
    getattr(other, link)(source)
    with pytest.raises(InputError, match="is the input file"):
        check_output(other, source=source)


@pytest.mark.parametrize(
    ("name", "cause"), [("a.json", "suffix"), ("a.xlsx.gz", "suffix"), ("missing/a.csv", "no folder")]
)
def test_an_impossible_output_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name, source=LABELS)
