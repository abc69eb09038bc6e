import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from outfold.core.paired import holm, paired_difference
from outfold.core.plan import draw_plan
from outfold.core.structure import Structure
from outfold.core.verdict import Contest, Cost


@given(
    seed=st.integers(0, 10_000),
    kind=st.sampled_from(["strata", "groups", "times"]),
    n_folds=st.integers(3, 6),
    inner=st.sampled_from([None, 2, 4]),
    gap=st.integers(0, 2),
)
def test_no_split_of_any_plan_leaks(seed, kind, n_folds, inner, gap):
    codes = np.random.default_rng(seed).integers(3 if kind == "strata" else 60, size=300)
    plan = draw_plan(Structure(300, **{kind: codes}, gap=gap * (kind == "times")), n_folds, 1, inner, seed)
    assert len(plan.outer) == n_folds
    for fold in plan.folds:
        own = set(plan.training[fold.name])
        assert len(set(fold.oof_rows)) == len(fold.oof_rows) > 0
        assert kind == "times" or set(fold.oof_rows) == own
        for part in fold.inner:
            assert own >= {*plan.training[part.training], *part.rows}
        for part in fold.parts:
            train = plan.training[part.training]
            assert not set(train) & set(part.rows)
            if kind == "groups":
                assert not set(codes[train]) & set(codes[part.rows])
            if kind == "times" and len(part.rows):
                assert codes[train].max() + gap < codes[part.rows].min()


def test_stratified_folds_hold_each_class_evenly():
    codes = np.repeat([0, 1, 2], [50, 7, 103])
    plan = draw_plan(Structure(len(codes), strata=codes), 5, 1, None, 0)
    counts = np.array([np.bincount(codes[fold.held_out]) for fold in plan.outer])
    assert np.ptp(counts, axis=0).max() == 1


@pytest.mark.parametrize("fraction", [0.1, 0.25, 0.6])
def test_a_holdout_takes_its_share_of_each_class(fraction):
    codes = np.repeat([0, 1], [100, 400])
    held = Structure(500, strata=codes).holdout(fraction, 0).test
    assert np.bincount(codes[held]).tolist() == [100 * fraction, 400 * fraction]


def test_without_overlap_the_interval_is_students():
    first, second = np.random.default_rng(0).normal(size=(2, 8))
    pair = paired_difference("a", "b", {"a": first, "b": second}, test_train_ratio=0)
    expected = stats.ttest_rel(first, second)
    assert (pair.low, pair.high, pair.p_value) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )


def test_holm_multiplies_by_the_tests_left_and_never_falls():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize(
    ("gains", "chosen", "evidence"),
    [
        ([1.0, 1.1, 0.9, 1.0, 1.05], "dear", "clear"),
        ([1.0, 0.2, 0.1, 1.2, 0.3], "dear", "probable"),
        ([2.0, -1.0, 1.2, -0.4, 2.0], "dear", "probable"),  # 0.82 standard errors
        ([0.05, 0.06, 0.05, 0.04, 0.05], "cheap", "tie"),  # steady, but within the margin
        ([2.0, -1.5, 1.0, -1.0, 1.5], "cheap", "tie"),  # large, but within the noise
    ],
)
def test_a_dearer_candidate_must_earn_its_cost(gains, chosen, evidence):
    cheap = np.array([10.0, 11, 9, 10, 12])
    contest = Contest({"cheap": cheap, "dear": cheap - gains}, 0.25, margin=0.01)
    costs = {"cheap": Cost(1, 10**9), "dear": Cost(2, 1)}
    verdict = contest.verdict(costs, costs)
    assert (verdict.chosen, verdict.evidence) == (chosen, evidence)
    assert contest.verdict(costs, costs, ship="leader").chosen == "dear"
    assert contest.verdict(costs, ["cheap"]).chosen == "cheap"
