"""Public files, held to the shapes and types that their SOURCES.md gives."""

import pandas as pd
import pytest

from outfold.schemas.table import FileSettings, TableSettings
from outfold.tables.loading import load_table
from outfold.tables.reading import read_frame


@pytest.mark.parametrize(
    ("name", "shape", "n_text", "n_blank"),
    [
        ("messy/winequality-white", (4898, 12), 0, 0),
        ("messy/bank-additional", (4119, 21), 11, 0),
        ("messy/Maternal Health Risk Data Set", (1014, 7), 1, 0),
        ("messy/SeoulBikeData", (8760, 14), 3, 0),
        ("messy/Heart", (303, 15), 3, 6),
        ("messy/penguins-raw", (344, 17), 9, 8 + 11 + 14 + 13 + 290),
        ("real/california_housing", (20640, 10), 1, 207),
        ("real/concrete", (1030, 9), 0, 0),
        ("real/adult", (32561, 15), 9, 4262),
        ("real/parkinsons_telemonitoring", (5875, 22), 0, 0),
        ("real/vowel_speakers", (990, 13), 3, 0),
        ("real/bike_sharing_hourly", (17379, 17), 0, 0),
    ],
)
def test_shape_and_types(shared_data, name, shape, n_text, n_blank):
    frame = read_frame(shared_data / f"{name}.csv", FileSettings())
    assert (frame.shape, (frame.dtypes == "str").sum(), frame.isna().sum().sum()) == (shape, n_text, n_blank)


@pytest.mark.parametrize(
    ("name", "target", "code", "words"),
    [
        ("messy/Heart", "AHD", "identifier_columns", "'Unnamed: 0'"),
        ("messy/Maternal Health Risk Data Set", "RiskLevel", "duplicate_rows", "562 of"),
        ("messy/penguins-raw", "Species", "identifier_columns", "'Sample Number', 'Individual ID'"),
        ("messy/penguins-raw", "Species", "constant_columns", "'Region', 'Stage'"),
        ("real/hypothyroid", "Class", "rare_classes", "(2 rows)"),
        ("real/hypothyroid", "Class", "empty_columns", "'TBG'"),
        ("real/bike_sharing_hourly", "cnt", "identifier_columns", "'instant'"),
        ("real/bike_sharing_hourly", "cnt", "target_leak", "'registered'"),
        ("real/loan_applicants", "interest_rate", "target_leak", "'sub_grade'"),
        ("real/texas_housing_panel", "median", "blank_targets", "616 rows"),
    ],
)
def test_known_flaws_are_noticed(shared_data, name, target, code, words):
    table = load_table(shared_data / f"{name}.csv", TableSettings(target=target))
    assert words in {notice.code: notice.text for notice in table.notices}[code]


def test_seoul_is_windows_text_with_the_day_first(shared_data):
    settings = TableSettings(target="rented bike count", time="Date,Hour")
    table = load_table(shared_data / "messy/SeoulBikeData.csv", settings)
    assert "Temperature(°C)" in table.encoding.columns
    assert table.frame["Date"][0] == pd.Timestamp("2017-12-01")
    assert table.structure.times.tolist() == list(range(8760))
