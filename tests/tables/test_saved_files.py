"""However a table was saved, it reads as the clean one does or stops with the cause."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from outfold import limits
from outfold.errors import InputError
from outfold.schemas.table import FileSettings, TableSettings
from outfold.tables import delimited, fields, sources
from outfold.tables.encoding import Encoding
from outfold.tables.loading import load_table
from outfold.tables.reading import read_chunks, read_frame


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SPELLINGS = {
    "tabs": lambda shop: csv(shop, sep="\t"),
    "bars": lambda shop: csv(shop, sep="|"),
    "decimal commas": lambda shop: csv(shop, sep=";", decimal=","),
    "thousands points": lambda shop: csv(
        shop.assign(price=shop.price.map(german), units=shop.units.map(german)), sep=";"
    ),
    "dollars": lambda shop: csv(shop.assign(price=shop.price.map("${:,.2f}".format))),
    "old Mac line ends": lambda shop: csv(shop, lineterminator="\r"),
    "title": lambda shop: "Sales, by city\n\n" + csv(shop),
    "padded title": lambda shop: "Sales,,,,,\n,,,,,\n" + csv(shop),
    "export details": lambda shop: "From,2024-01-01,to,2024-12-31,,\n" + csv(shop),
    "declared separator": lambda shop: "sep=;\n" + csv(shop, sep=";"),
    "empty rows": lambda shop: csv(shop).replace("\n", "\n\n  \n,,,,,\n", 3),
    "empty columns": lambda shop: csv(shop, lineterminator=",,\n"),
    "spaces after separators": lambda shop: csv(shop, quoting=1).replace('","', '", "'),
    "day first": lambda shop: csv(shop, date_format="%d/%m/%Y"),
    "month first": lambda shop: csv(shop, date_format="%m/%d/%y"),
    "month names": lambda shop: csv(shop, date_format="%A, %B %d, %Y"),
    "separate accents": lambda shop: csv(shop).replace("ü", "u\u0308", 1),
    "one city in capitals": lambda shop: csv(shop).replace("Köln", "KÖLN", 1),
}


def assert_reads_as(path, shop, **settings):
    table = load_table(path, TableSettings(target=" SOLD", **settings))
    expected = shop.drop(columns="sold").astype({"units": float, "day": "datetime64[us]"})
    pd.testing.assert_frame_equal(table.frame, expected, check_exact=True)
    assert [table.classes[code] for code in table.target] == shop.sold.tolist()
    streamed = [features for features, _ in read_chunks(path, FileSettings(**settings), table.encoding, [])]
    pd.testing.assert_frame_equal(pd.concat(streamed, ignore_index=True), expected, check_exact=True)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_reads_as_the_clean_table(shop, saved, spelling):
    assert_reads_as(saved(SPELLINGS[spelling](shop)), shop)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_usual_text_encodings_need_no_option(shop, saved, encoding):
    assert_reads_as(saved(csv(shop), encoding=encoding), shop)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["Köln", "São", "€5x", "°C"])
def test_one_short_word_is_not_garbled(saved, word, encoding):
    assert read_frame(saved(f"a,b\n{word},1\n", encoding=encoding), FileSettings()).a[0] == word


def test_a_late_foreign_byte_names_the_option_that_reads_it(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 100)
    path = saved("town,n\n" + "Bonn,1\n" * 50 + "Köln,2\n", encoding="cp1252")
    with pytest.raises(InputError, match="--encoding cp1252"):
        read_frame(path, FileSettings())
    assert read_frame(path, FileSettings(encoding="cp1252")).town.iloc[-1] == "Köln"


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.csv.zip", "a.CSV", "a.parquet"])
def test_formats_read_alike(shop, tmp_path, name):
    (shop.to_parquet if name.endswith("parquet") else shop.to_csv)(tmp_path / name, index=False)
    assert_reads_as(tmp_path / name, shop)


def test_a_workbook_with_two_tables_needs_a_sheet(shop, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        shop.head(3).to_excel(book, sheet_name="Draft", index=False)
        shop.to_excel(book, sheet_name="Final", index=False, startrow=3, startcol=2)
        book.sheets["Final"].write(0, 0, "Sales")
    with pytest.raises(InputError, match=r"'Draft', 'Final'.*--sheet"):
        read_frame(path, FileSettings())
    assert_reads_as(path, shop, sheet="final")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b", "no rows"),
        ("a,b,a\n1,2,3\n", "2 columns are named 'a'"),
        ("5.1,3.5,x\n4.9,3.0,y\n", "--header-row 0"),
        ("red,big\nred,small\nblue,big\n", "--header-row 0"),
        ("a,b\nkg,cm\n1,2\n3,4\n", "Line 2 holds «kg»"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "«4,5» should have 3 fields"),
        ("a, b\n1, 2\n3, 4\n5, 6, 7\n", "should have 2 fields"),
        ('a,b\n1,x\n2,"y\n3,z\n', "opens a quote"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "«Total»"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "«01/02/2024».*--dates day-first"),
        ("a;b\n1.234;x\n2.500;y\n", "«1.234».*--decimal"),
        ('a,b\n"1,234",x\n"2,500",y\n', "«1,234».*--decimal"),
        ("a,b\n" + "".join(f"24/01/{day:02},1\n" for day in range(1, 20)), "four digits"),
    ],
)
def test_a_doubtful_file_stops_with_the_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_frame(saved(text), FileSettings())


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("1,2\n3,4\n", {"header_row": 0}, {"column_1": [1, 3], "column_2": [2, 4]}),
        ("x,y\n7,9\n3,4\n", {"header_row": 2}, {"7": [3], "9": [4]}),
        ("0,1\n5,4\n", {}, {"0": [5], "1": [4]}),
        ("a\n1,5\n2,5\n", {}, {"a": [1.5, 2.5]}),
        ('"a","b"\n"r1",5,6\n', {}, {"Unnamed: 0": ["r1"], "a": [5], "b": [6]}),
        ("a,b\n1.234,x\n", {}, {"a": [1.234], "b": ["x"]}),
        ("a;b\n1.234;0,5\n", {}, {"a": [1234], "b": [0.5]}),
        ("a;b\n1.234;x\n", {"decimal": "comma"}, {"a": [1234], "b": ["x"]}),
        ("a\n01/02/2024\n", {"dates": "month-first"}, {"a": [pd.Timestamp("2024-01-02")]}),
    ],
)
def test_an_option_or_another_column_settles_a_doubt(saved, text, settings, expected):
    assert read_frame(saved(text), FileSettings(**settings)).to_dict("list") == expected


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.xz", "a.zip", "a.parquet", "a.xlsx", "a.json"])
def test_a_file_that_is_not_what_its_suffix_says_is_named(saved, name):
    with pytest.raises(InputError, match=name):
        read_frame(saved("a,b\n1,2\n" * 20, name), FileSettings())


def test_a_missing_file_gets_the_near_match(saved):
    with pytest.raises(InputError, match=r"Did you mean 'table\.csv'"):
        read_frame(saved("a\n1\n").with_name("tabel.csv"), FileSettings())


def test_a_file_far_past_the_limit_is_refused_before_its_rows_are_read(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 100)
    with pytest.raises(InputError, match="the limit is 100"):
        read_frame(saved("a,b\n" + "1,2\n" * 1000 + "a broken row\n"), FileSettings())


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_each_limit_holds(shop, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match="the limit is 5"):
        read_frame(shop, FileSettings())


def test_carried_columns_come_untouched(saved):
    encoding = Encoding.learn(pd.DataFrame({"x": [1.5, 2.5]}))
    ((features, carried),) = read_chunks(
        saved("id,X\n007,1\nNA,\n1.50,3\n"), FileSettings(), encoding, ["ID"]
    )
    assert carried["id"].tolist() == ["007", "NA", "1.50"]
    np.testing.assert_array_equal(features["x"], [1, np.nan, 3])


def test_arrow_backed_text_settles_its_own_date_order():
    frame = pd.read_csv(io.StringIO("day\n01/02/2024\n13/02/2024\n"), dtype_backend="pyarrow")
    assert read_frame(frame, FileSettings()).day[0] == pd.Timestamp("2024-02-01")


def test_a_later_chunk_settles_the_date_order_of_the_first(saved, monkeypatch):
    monkeypatch.setattr(sources, "_CHUNK_CELLS", 1000)
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 10_000)
    monkeypatch.setattr(fields, "_SLICE_BYTES", 100_000)
    encoding = Encoding.learn(pd.DataFrame({"day": ["01/31/2024"]}))
    path = saved("day\n" + "01/02/2024\n" * 100_000 + "13/02/2024\n")
    chunks = [features for features, _ in read_chunks(path, FileSettings(), encoding, [])]
    assert len(chunks) > 1
    assert sum(map(len, chunks)) == 100_001
    assert chunks[0].day[0] == pd.Timestamp("2024-02-01")


def test_reading_text_loads_no_model_or_workbook_library():
    script = "import sys; from outfold.tables import loading, reading, writing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"sklearn", "python_calamine", "xlsxwriter"} & set(loaded.stdout.split())
