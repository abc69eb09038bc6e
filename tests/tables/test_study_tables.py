"""Targets, roles and notices of a loaded table."""

import numpy as np
import pandas as pd
import pytest

from outfold import limits
from outfold.errors import InputError
from outfold.schemas.table import TableSettings
from outfold.tables.loading import load_labelled, load_table


def load(source, target="sold", **settings):
    return load_table(source, TableSettings(target=target, **settings))


def notices(table):
    return {notice.code: notice for notice in table.notices}


def cycle(*values):
    return [values[row % len(values)] for row in range(40)]


def spoil(values, row, value):
    return [value if place == row else old for place, old in enumerate(values)]


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (("A", "D", "H"), None),
        (("hId", "hid"), None),
        (("None", "Some"), None),
        (("01", "02", "10"), None),
        ((False, True), None),
        ((0, 1), None),
        ((0.0, 1.0), None),
        ((0, 3, 10), "classification"),
    ],
)
def test_labels_come_back_as_they_came(shop, saved, labels, task):
    frame = shop.assign(sold=cycle(*labels[::-1]))
    for source in (frame, saved(frame.to_csv(index=False))):
        table = load(source, task=task)
        assert repr(table.classes) == repr(labels)
        assert [table.classes[code] for code in table.structure.strata] == frame.sold.tolist()


@pytest.mark.parametrize(
    ("changes", "settings", "cause"),
    [
        ({}, {"target": None}, "--target"),
        ({}, {"target": "sodl"}, "Did you mean 'sold'"),
        ({}, {"drop": ["prize"]}, "--drop names 'prize'.*Did you mean 'price'"),
        ({}, {"drop": ["city", "price", "units", "zip", "day"]}, "No feature is left"),
        ({}, {"drop": ["city"], "keep": ["city"]}, "--keep names 'city'"),
        ({}, {"group": "sold"}, "--target and --group"),
        ({}, {"target": "day"}, "holds dates"),
        ({}, {"task": "regression"}, "'sold' holds «(yes|no)» in data row 1"),
        ({}, {"time": "city"}, "--time needs dates or numbers"),
        ({"sold": cycle(1, 2, 3)}, {}, "--task"),
        ({"sold": "yes"}, {}, "constant"),
        ({"sold": None}, {}, "No row has a value"),
        ({"sold": spoil(range(40), 4, np.inf)}, {}, "data row 5, which is infinite"),
        ({"sold": spoil(range(40), 4, "4O")}, {}, "«4O» in data row 5"),
        ({"price": spoil(range(40), 4, -np.inf)}, {}, "'price'.*data row 5, which is infinite"),
        ({"price": spoil(range(40), 4, "about 4")}, {}, "«about 4» in data row 5.*--categories"),
        ({"price": [f"{row} kg" for row in range(40)]}, {}, "«0 kg».*unit"),
        ({"day": spoil(cycle("31/01/2024"), 4, "01/31/2024")}, {}, "not a day-first date"),
        ({"w": spoil(cycle(1), 2, -1)}, {"weight": "w"}, "'w'.*data row 3"),
        ({"w": spoil(cycle(1), 2, None)}, {"weight": "w"}, "'w' is blank in data row 3"),
        (
            {"g": spoil(spoil(cycle("a", "b"), 2, " "), 7, None)},
            {"group": "g"},
            "'g' is blank in data rows 3, 8",
        ),
        ({"f": spoil(cycle(1, 2), 2, None)}, {"fold": "f"}, "'f' is blank in data row 3"),
        ({"t": spoil(range(40), 2, None)}, {"time": "t"}, "'t' is blank in data row 3"),
    ],
)
def test_a_mistake_is_refused_in_one_line(shop, changes, settings, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load(shop.assign(**changes), **settings)
    assert "\n" not in str(caught.value)


def test_too_many_classes_are_refused(shop, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLASSES", 3)
    with pytest.raises(InputError, match="4 classes; the limit is 3"):
        load(shop, "city")


@pytest.mark.parametrize("absurd", [1e300, np.inf, "junk", None])
def test_targets_of_weightless_rows_change_nothing(shop, absurd):
    table = load(shop.assign(sold=cycle(0, absurd, 1, absurd), w=cycle(2, 0)), weight="w")
    assert table.classes == (0, 1)
    assert table.source_rows.tolist() == list(range(0, 40, 2))
    assert table.weights.tolist() == [2] * 20
    assert [notice.text for notice in table.notices] == ["Set aside 20 rows with weight 0 in 'w'."]


def test_blank_targets_are_counted_with_their_spelling(shop):
    table = load(shop.assign(sold=cycle("EU", "NA", "APAC", None)))
    assert notices(table)["blank_targets"].text == "Set aside 20 rows with a blank 'sold' (written «NA»)."


def test_the_callers_frame_is_untouched_and_its_index_ignored():
    x = np.random.default_rng(0).normal(size=30)
    frame = pd.DataFrame({0: x, 1: 2 * x}, index=[3, 1, 1] * 10)
    before = frame.copy()
    table = load(frame, "1")
    np.testing.assert_array_equal(table.target, 2 * table.encoding.encode(frame)[:, 0])
    pd.testing.assert_frame_equal(frame, before)


def test_groups_folds_and_weights_are_not_features(shop):
    long_ids = cycle("9007199254740993", "9007199254740992")
    table = load(shop.assign(g=long_ids, f=cycle(10, 2), w=1), group="G", fold="f", weight="w")
    assert table.encoding.columns == ("city", "price", "units", "zip", "day")
    assert table.structure.groups.tolist() == table.structure.folds.tolist() == cycle(1, 0)


@pytest.mark.parametrize("hours", [(10, 9), ("10", "09"), ("10:00", "9:00"), ("2024-Q2", "2024-Q1")])
def test_times_are_dense_ranks_over_several_columns(shop, hours):
    days = cycle("13/01/2024", "13/01/2024", "02/02/2023", "02/02/2023")
    table = load(shop.assign(day=days, hour=cycle(*hours)), time="day, hour", gap=1)
    assert table.structure.times.tolist() == cycle(3, 2, 1, 0)
    assert table.structure.gap == 1
    assert {"day", "hour"} <= set(table.encoding.columns)


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("n", range(1, 41), "identifier_columns"),
        ("CustomerID", range(900, 100, -20), "identifier_columns"),
        ("email", [f"u{row}@example.org" for row in range(40)], "identifier_columns"),
        ("plant", "A", "constant_columns"),
        ("remark", None, "empty_columns"),
    ],
)
def test_useless_columns_are_left_out_and_named(shop, name, values, code):
    table = load(shop.assign(**{name: values}))
    assert name not in table.encoding.columns
    assert repr(name) in notices(table)[code].text


@pytest.mark.parametrize(
    ("name", "values", "settings"),
    [
        ("year", range(1980, 2020), {}),
        ("Reynolds number", range(100, 4100, 100), {}),
        ("acid", range(100, 140), {}),
        ("flag", cycle("x", None), {}),
        ("id", range(40), {"keep": ["ID"]}),
        ("step", range(40), {"time": "step"}),
        ("x", range(40), {"drop": ["city", "price", "units", "zip", "day"]}),
    ],
)
def test_real_features_stay_though_unique_or_sorted(shop, name, values, settings):
    assert name in load(shop.assign(**{name: values}), **settings).encoding.columns


def test_named_categories_are_not_read_as_numbers(shop):
    assert load(shop.assign(store=cycle(3, 5, 8)), categories=["store"]).encoding.kinds["store"] == "category"


@pytest.mark.parametrize("target", ["sold", "price"])
def test_a_column_that_gives_the_target_away_is_named_and_stays(shop, target):
    table = load(shop.assign(echo=shop.sold.str[0] if target == "sold" else shop.price**3), target)
    assert notices(table)["target_leak"].text.startswith("'echo' alone")
    assert notices(table)["target_leak"].warning
    assert "echo" in table.encoding.columns


def test_a_clean_table_gets_no_notice_even_when_sorted_by_target(shop):
    assert load(shop.sort_values("sold")).notices == ()


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"sold": spoil(cycle("a", "c"), 0, "b")}, "rare_classes", "«b» (1 row)"),
        ({"sold": cycle("no", "yes", "Yes")}, "similar_classes", "«Yes», «yes»"),
        ({"rooms": cycle("1", "2", "3+")}, "mixed_column", "«3+»"),
        ({"colour": cycle("red", "Red", "blue")}, "merged_cases", "'colour'"),
        ({"shop_id": cycle(4, 5, 6)}, "possible_groups", "'shop_id'"),
        ({"due date": cycle(45_000, 45_100, 45_300)}, "serial_dates", "'due date'"),
        ({"paid": cycle(45_000, None, 45_300)}, "serial_dates", "'paid'"),
    ],
)
def test_a_doubt_is_said(shop, changes, code, words):
    assert words in notices(load(shop.assign(**changes)))[code].text


@pytest.mark.parametrize("pay", [cycle(45_000, 45_100, 52_000), cycle(45_000, 45_100.5)])
def test_amounts_are_not_taken_for_day_numbers(shop, pay):
    assert "serial_dates" not in notices(load(shop.assign(pay=pay)))


def test_duplicated_rows_are_counted(shop):
    assert notices(load(pd.concat([shop, shop[:10]])))["duplicate_rows"].text.startswith("10 of 50 rows")


def relabelled(training, new, **options):
    settings = TableSettings(target="sold", **options)
    table = load_table(training, settings)
    return load_labelled(new, settings, table.encoding, table.target_name, table.classes)


def test_new_rows_are_read_under_the_stored_types_and_labels(shop):
    new = shop[:2].assign(zip=[501, 777], sold=["yes", None]).rename(columns=str.upper)
    table = relabelled(shop.assign(g=cycle("a", "b")), new, group="g")
    assert table.frame["zip"].tolist() == ["00501"]
    assert (table.target_name, table.classes, table.target.tolist()) == ("sold", ("no", "yes"), [1])
    assert table.structure.groups is None


def test_new_amounts_stay_amounts_however_few(shop):
    table = relabelled(shop.assign(sold=range(40)), shop[:3].assign(sold=["1", "2", "1"]), time="day")
    assert (table.classes, table.target.tolist()) == ((), [1, 2, 1])
    assert table.structure.times.tolist() == (shop.day[:3].rank() - 1).tolist()


def test_new_rows_need_known_labels_and_their_weights(shop):
    with pytest.raises(InputError, match=r"«maybe».*none of the model's classes"):
        relabelled(shop, shop.assign(sold="maybe"))
    with pytest.raises(InputError, match="--weight names 'w'"):
        relabelled(shop.assign(w=1), shop, weight="w")
