"""Kinds of study that other tools get wrong, each with the right result."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import f1_score, make_scorer, roc_auc_score
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from spies import Faulty, Scribbler, Spy, marked, mixed_table, quick, regression_table, worked

from outfold.errors import OutfoldError
from outfold.models import boosting

EVERYTHING = {"models": None, "ensembles": None, "pool": {"trees": 10}}


def scores(result):
    return {name: candidate.fold_scores for name, candidate in result.candidates.items()}


def notice(result, code):
    return next(notice.text for notice in result.notices if notice.code == code)


def test_a_file_sorted_by_its_target_scores_like_the_shuffled_one():
    frame = regression_table(500)
    shuffled, ordered = (quick(table, inner_folds=5) for table in (frame, frame.sort_values("y")))
    assert ordered.candidates["stack"].score == pytest.approx(shuffled.candidates["stack"].score, rel=0.05)


def test_a_class_missing_from_training_folds_keeps_its_column_and_a_finite_loss():
    frame = regression_table(102).sort_values("y").assign(y=["a"] * 50 + ["m"] * 2 + ["z"] * 50)
    result = quick(frame, **EVERYTHING)
    assert all(max(folds) < 2 for folds in scores(result).values())
    assert result.predict_proba(frame).shape == (102, 3)
    assert (result.predict(frame) == frame.y).mean() > 0.8
    assert "«m»" in notice(result, "rare_classes")


@pytest.mark.parametrize("labels", [["A", "D", "H"], [0, 1, 3], [False, True], ["hEd", "hId", "hid"]])
def test_labels_score_like_codes_and_come_back_as_they_were(labels):
    frame = mixed_table(labels=labels)
    result = quick(frame, task="classification")
    assert scores(result) == scores(quick(mixed_table(labels=range(len(labels))), task="classification"))
    predicted = result.predict(frame).tolist()
    assert {(label, type(label)) for label in predicted} == {(label, type(label)) for label in labels}
    assert np.mean(predicted == frame.y) > 0.8


def test_rows_with_weight_zero_change_nothing():
    frame = mixed_table().assign(w=np.tile([0, 1, 0, 2.5], 50))
    absurd = frame.assign(y=frame.y.where(frame.w > 0, 1e9))
    assert scores(quick(absurd, weight="w", **EVERYTHING)) == scores(
        quick(frame[frame.w > 0], weight="w", **EVERYTHING)
    )


def test_weights_reach_every_fit_selection_and_score():
    frame = regression_table(600).assign(w=np.tile([1, 1e-6], 300))
    frame["y"] = frame.y.where(frame.w == 1, -frame.y)
    weighted, plain = quick(frame, weight="w", **EVERYTHING), quick(frame, drop="w")
    assert max(c.score for c in weighted.candidates.values()) < 0.6 * plain.candidates["stack"].score


def test_a_flexible_meta_model_is_judged_by_outer_scores_alone():
    result = quick(regression_table(200, noise=2), meta=DecisionTreeRegressor())
    stack = result.candidates["stack"]
    assert max(choice.meta_training_score for choice in stack.fold_choices) < 1e-6
    assert stack.score > 1.2 * result.candidates["linear"].score
    assert result.chosen != "stack"


@pytest.mark.parametrize("meta", ["convex", "nonnegative", "ridge"])
def test_the_same_model_twice_shares_its_weight_and_reads_identical(meta):
    result = quick(regression_table(), models=[Ridge(), Ridge()], meta=meta)
    first, second = result.candidates["stack"].final.weights.values()
    assert first == pytest.approx(second) == pytest.approx(0.5, abs=0.03)
    pair = result.gain("Ridge", over="Ridge_2")
    assert (pair.mean, pair.low, pair.high, pair.p_value) == (0, 0, 0, 1)
    assert "identical" in str(result)


@pytest.mark.parametrize(("fault", "cause"), [("raise", "no luck"), ("nan", "NaN")])
def test_a_model_that_fails_in_one_fold_is_named_and_left_out_everywhere(fault, cause):
    frame = marked(regression_table())
    result = quick(frame, models=["linear", "additive", ("bad", Faulty(fault))])
    assert scores(result) == scores(quick(frame))
    assert notice(result, "model_failed").startswith("bad ")
    assert cause in notice(result, "model_failed")


def test_when_every_model_fails_the_study_fails_with_the_causes():
    with pytest.raises(OutfoldError, match=r"Every model failed.*alpha.*max_depth"):
        quick(
            regression_table(), models=[Ridge(alpha=-1), DecisionTreeRegressor(max_depth=0)], ensembles=None
        )


def test_each_prediction_sits_on_its_own_row_whatever_the_index():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=60)}, index=random.integers(20, size=60))
    models = {"exact": LinearRegression(), "ridge": Ridge()}
    outcome = worked(frame.assign(y=2 * frame.x), models, models=list(models), ensembles=["stack"])
    assert outcome.work.folds["final"].oof["exact"] == pytest.approx(2 * frame.x.to_numpy())


def test_only_members_are_stored_called_and_costed(calls):
    frame = marked(regression_table())
    useless = {f"flat{k}": Spy(f"flat{k}", alpha=1e9 + k) for k in range(8)}
    frame["y"] = 3 * frame.a + 3 * np.sign(frame.b)
    models = {"ridge": Spy("ridge", 1e-3), "trees": RandomForestRegressor(10), **useless}
    result = quick(frame, models=models, ship="greedy")
    calls.clear()
    result.predict(frame)
    assert set(result.model.members) == {"ridge", "trees"}
    assert [name for _, name, _, _ in calls] == ["ridge"]
    sizes = [result.candidates[name].size_bytes for name in ("ridge", "trees")]
    assert (result.candidates["greedy"].pipelines, result.candidates["greedy"].size_bytes) == (2, sum(sizes))


def test_one_model_is_compared_with_the_pool_alone():
    result = quick(regression_table(), **EVERYTHING | {"models": ["linear"]})
    assert list(result.candidates) == ["linear", "bagging", "pruned_bagging"]
    assert "Nothing to combine" in notice(result, "one_model")


def test_repeats_do_not_shrink_the_interval_to_nothing():
    frame = regression_table(100).assign(y=lambda t: t.a + t.b + t.y / 10)
    halves = {"left": {"base": "linear", "columns": ["a"]}, "right": {"base": "linear", "columns": ["b"]}}
    result = quick(frame, models=["left", "right"], model=halves, ensembles=[], repeats=20)
    gain = result.gain("left", over="right")
    assert gain.se > 0.5 * gain.sd
    assert result.candidates["left"].columns == ["a"]


def test_constant_and_empty_columns_are_reported_and_harmless():
    result = quick(regression_table().assign(same=7, nothing=np.nan), **EVERYTHING)
    assert scores(result) == scores(quick(regression_table(), **EVERYTHING))
    assert all(f"'{name}'" in " ".join(n.text for n in result.notices) for name in ("same", "nothing"))


def test_a_model_that_writes_in_place_gives_the_same_in_parallel():
    frame = regression_table(50_000)
    serial, parallel = (quick(frame, models=[Scribbler(), Ridge()], jobs=jobs) for jobs in (1, 2))
    assert scores(serial) == scores(parallel)
    assert serial.candidates["Scribbler"].fold_scores == pytest.approx(serial.candidates["Ridge"].fold_scores)


def test_a_model_without_probabilities_takes_part_under_accuracy():
    result = quick(mixed_table(labels=["a", "b"]), models=["linear", SVC(kernel="linear")], metric="accuracy")
    assert result.candidates["SVC"].score > 0.8


def test_f1_fits_a_threshold_that_the_model_then_uses():
    frame = regression_table(1500, noise=3)
    frame["y"] = np.where(frame.y > 5, "fraud", "ok")
    result = quick(frame, metric="f1", positive="fraud")
    threshold = result.candidates[result.chosen].final.threshold
    fraud = result.predict_proba(frame)[:, 0]
    assert 0.05 < threshold < 0.4
    assert np.array_equal(result.predict(frame) == "fraud", fraud >= threshold)
    assert result.candidates[result.chosen].score > f1_score(frame.y == "fraud", fraud > 0.5) + 0.1


def test_a_users_scorer_selects_and_scores_like_the_built_in_metric():
    frame = mixed_table(80, labels=["no", "yes"])
    steps = {"greedy": {"steps": 3}}
    own = quick(frame, metric=make_scorer(roc_auc_score, response_method="predict_proba"), ensemble=steps)
    built_in = quick(frame, metric="roc_auc", ensemble=steps)
    for name in ("linear", "additive", "stack"):
        assert own.candidates[name].fold_scores == pytest.approx(built_in.candidates[name].fold_scores)


@pytest.mark.parametrize("labels", [None, ["a", "b", "c"]])
def test_without_lightgbm_histogram_boosting_stands_in(monkeypatch, labels):
    frame = mixed_table(labels=labels)
    monkeypatch.setattr(boosting, "lightgbm_loads", lambda: False)
    monkeypatch.setattr("outfold.study.prepare.lightgbm_loads", lambda: False)
    result = quick(frame, models=["boosting"], ensembles=[], outer_folds=3)
    assert "lightgbm" not in repr(type(result.model.members["boosting"].fitted)).lower()
    assert result.candidates["boosting"].score < 0.8 * result.constant_score
    assert "libgomp1" in notice(result, "no_lightgbm")


def test_a_latency_limit_rules_out_slow_candidates():
    frame = regression_table(300, noise=0.1).assign(y=lambda t: t.a * t.b)
    models = ["linear", ("slow", RandomForestRegressor(60))]
    free = quick(frame, models=models, ensembles=[])
    limit = (free.candidates["linear"].latency_ms * free.candidates["slow"].latency_ms) ** 0.5
    assert (free.chosen, quick(frame, models=models, ensembles=[], max_latency_ms=limit).chosen) == (
        "slow",
        "linear",
    )
    with pytest.raises(OutfoldError, match="max-latency-ms"):
        quick(frame, max_latency_ms=1e-9)


def test_test_rows_that_repeat_development_rows_are_counted():
    frame = regression_table()
    result = quick(frame, test=pd.concat([frame[:7], regression_table(20, seed=4)]))
    assert result.test.repeats_development_rows == 7
    assert "7 of 27" in notice(result, "test_repeats_development")
