"""Types are found once, and every later table is read under them."""

import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outfold.core.features import UNSEEN, Feature
from outfold.errors import InputError, redact
from outfold.tables.encoding import Encoding

NAN = np.nan


def column(values):
    return pd.DataFrame({"x": values})


def encoded(training, incoming):
    """Encode a few rows and many rows, which take different paths, and insist that they agree."""
    encoding, few = Encoding.learn(column(training)), column(incoming)
    matrix = encoding.encode(few)
    np.testing.assert_array_equal(encoding.encode(pd.concat([few] * 70))[: len(few)], matrix)
    np.testing.assert_array_equal(encoding.encode(encoding.typed(few)), matrix)
    return matrix[:, 0]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1", "?", "2.5", "-"], "number"),
        ([Decimal("1.5"), None], "number"),
        ([None, None], "number"),
        (pd.array([Decimal("1.5")], pd.ArrowDtype(pa.decimal128(3, 1))), "number"),
        ([[1], [2, 3]], "category"),
        (["007", "12"], "category"),
        (["1", "2", "3", "4+"], "category"),
        (["1.2.3", "1.2.10"], "category"),
        (["None", "None"], "category"),
        (["May", "June"], "category"),
        ([True, False], "category"),
        (pd.Categorical([1, 2]), "category"),
        ([date(2024, 1, 1), None], "date"),
        (["Mar-2018", "Feb-2018"], "date"),
        (pd.period_range("2024-01", periods=2, freq="M"), "date"),
    ],
)
def test_kind_follows_the_cells(values, kind):
    assert Encoding.learn(column(values)).kinds == {"x": kind}


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 12 ", 12),
        ("1e3", 1000),
        ("1,5", 1.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1_234_567),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("($1,200.50)", -1200.5),
        ("12,5 €", 12.5),
        ("−3", -3),
        ("3.5-", -3.5),
        ("12.3%", 0.123),
        ("１２", 12),
        ("#DIV/0!", NAN),
        ("None", NAN),
    ],
)
def test_numbers_are_read_as_people_write_them(text, number):
    np.testing.assert_array_equal(encoded([1, 2], [text]), [number])


@pytest.mark.parametrize(
    ("text", "stamp"),
    [
        ("2024/1/31", "2024-01-31"),
        ("01.02.2024", "2024-02-01"),
        ("31-Jan-24", "2024-01-31"),
        ("1st August 2024", "2024-08-01"),
        ("Sept 3, 2024", "2024-09-03"),
        ("1/31/2024 1:05 PM", "2024-01-31 13:05"),
        ("1/31/2024 12:05 AM", "2024-01-31 00:05"),
        ("31/01/2024 12:05:09", "2024-01-31 12:05:09"),
        ("2024-01-31T01:00:00+02:00", "2024-01-30 23:00"),
        ("31 Jan 2024 01:00 +0200", "2024-01-30 23:00"),
    ],
)
def test_dates_are_read_as_people_write_them(text, stamp):
    assert encoded([date(2020, 1, 1)], [text])[0] == pd.Timestamp(stamp).timestamp() / 86_400


@pytest.mark.parametrize(
    ("training", "incoming", "codes"),
    [
        (["b", "a"], ["a", " b ", "B", "c", None, "?"], [0, 1, 1, UNSEEN, NAN, NAN]),
        (["007", "012"], [12, 7], [1, 0]),
        (["007", "012"], [12.0, NAN], [1, NAN]),
        (pd.Categorical([2, 1]), ["2.0", "1"], [1, 0]),
        (pd.Categorical([0.5, 1.5]), [1.5], [1]),
        ([True, False], ["TRUE", 0, True], [1, 0, 1]),
        (["true", "false"], pd.array([True, None]), [1, NAN]),
        (["b", "a"], pd.Categorical(["b"], ["b", "z"]), [1]),
        (["b", "a"], [NAN, NAN], [NAN, NAN]),
        (["hid", "hId"], ["hid", "hId", "HID"], [1, 0, UNSEEN]),
        (["AA", "Aa", "aa"], ["aa", "Aa"], [2, 1]),
        (["yes", "Yes", "yes", "no"], ["YES", "no"], [1, 0]),
    ],
)
def test_categories_keep_their_codes_whatever_type_they_arrive_in(training, incoming, codes):
    np.testing.assert_array_equal(encoded(training, incoming), codes)


@pytest.mark.parametrize("values", [[None], [NAN], [pd.NA], [pd.NaT], [""], pd.array([None], "Int64")])
@pytest.mark.parametrize("training", [[1.5], ["a"], [date(2024, 1, 1)]])
def test_a_blank_of_any_type_is_nan_in_any_column(training, values):
    assert np.isnan(encoded(training, values)).all()


@pytest.mark.parametrize(
    ("training", "value"),
    [
        ([1], "ten"),
        ([1], np.inf),
        ([1], [1, 2]),
        ([date(2024, 1, 1)], 45_000),
        ([date(2024, 1, 1)], "2024-02-30"),
    ],
)
def test_a_cell_of_another_type_is_named_and_can_be_redacted(training, value):
    with pytest.raises(InputError, match=r"'x' holds «.+» in data row 2") as caught:
        Encoding.learn(column(training)).encode(column([None, value]).set_axis([9, 9]))
    assert f"«{value}" in str(caught.value)
    assert "holds «…» in" in redact(str(caught.value))


def test_the_training_spelling_settles_only_text_that_looks_like_it():
    assert encoded(["1,5"], ["1,234"])[0] == 1.234
    assert encoded(["1,234,567"], ["1,234"])[0] == 1234
    assert encoded(["31/01/1970"], ["02/01/1970"])[0] == 1
    for training, incoming, option in [
        ([1.5], "1,234", "--decimal"),
        (["31/01/1970"], "2/1/1970", "--dates"),
        (["1970-01-31"], "02/01/1970", "--dates"),
    ]:
        with pytest.raises(InputError, match=option):
            encoded(training, [incoming])


def test_a_percentage_is_refused_where_training_met_another_scale():
    assert encoded(["450%", "12%"], ["50%"])[0] == 0.5
    with pytest.raises(InputError, match=r"«50%».*Remove the percent sign"):
        encoded([45, 12], ["50%"])


def test_a_date_becomes_the_parts_that_vary():
    frame = column(pd.to_datetime(["1970-01-02 06:00", "1970-01-05 18:30"]))
    encoding = Encoding.learn(frame)
    assert [feature.name for feature in encoding.features] == ["x (timestamp)", "x (weekday)", "x (hour)"]
    expected = [[1.25, 4, 6], [4 + 18.5 / 24, 0, 18.5]]
    np.testing.assert_allclose(encoding.encode(frame), expected)
    zoned = column(frame.x.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    np.testing.assert_allclose(encoding.encode(zoned), expected)
    np.testing.assert_allclose(encoding.encode(encoding.typed(zoned)), expected)


def test_columns_are_found_by_name(shop):
    encoding = Encoding.learn(shop)
    shuffled = shop.iloc[:, ::-1].rename(columns=lambda name: f"{name.upper()} ").assign(extra=1)
    np.testing.assert_array_equal(encoding.encode(shuffled), encoding.encode(shop))
    with pytest.raises(InputError, match="needs 'price'"):
        encoding.encode(shop.drop(columns="price"))


def test_a_column_does_not_stand_in_for_its_twin_in_another_case():
    with pytest.raises(InputError, match="needs 'A'"):
        Encoding.learn(pd.DataFrame({"a": [1], "A": [2]})).encode(pd.DataFrame({"a": [1]}))


def test_a_selection_needs_only_its_columns(shop):
    encoding = Encoding.learn(shop).select(["zip", "price"])
    assert encoding.features == (Feature("price", "price"), Feature("zip", "zip", 3))
    matrix = encoding.encode(pd.concat([shop[["zip", "price"]]] * 2))
    assert matrix.flags.c_contiguous
    assert matrix[:40, 0].tolist() == shop.price.tolist()


def test_the_pickle_depends_on_neither_row_order_nor_use(shop):
    used = Encoding.learn(shop)
    used.encode(shop)
    assert pickle.dumps(used) == pickle.dumps(Encoding.learn(shop.iloc[::-1]))
    assert pickle.loads(pickle.dumps(used)) == used


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=5))
def test_floats_written_as_text_come_back_exactly(numbers):
    np.testing.assert_array_equal(encoded([1.5], [repr(number) for number in numbers]), numbers)


@given(st.lists(st.text("aAbB é.1\t", max_size=4), min_size=1, max_size=8))
def test_no_training_level_is_unseen(texts):
    assert UNSEEN not in encoded(pd.Categorical(texts), texts)
