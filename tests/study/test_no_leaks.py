"""No row's target may reach anything that is later scored on that row."""

import cloudpickle
import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import make_scorer
from sklearn.neighbors import KNeighborsRegressor
from spies import Spy, marked, mixed_table, quick, regression_table, worked

from outfold.core.structure import Structure

SMALL_POOL = {"trees": 10}
SEARCH = {"tuned": {"base": "linear", "grid": {"alpha": [0.1, 10, 1000]}}}


@pytest.mark.parametrize("inner_folds", [None, 3])
@pytest.mark.parametrize(("labels", "metric"), [(None, "rmse"), (["no", "yes"], "f1")])
def test_scrambling_a_folds_targets_changes_nothing_fitted_for_it(inner_folds, labels, metric):
    frame = mixed_table(300, labels=labels).assign(part=np.arange(300) % 5)
    frame["town"] = [f"t{k}" for k in np.random.default_rng(1).integers(100, size=300)]
    scrambled, held_out = frame.copy(), frame.part == 0
    scrambled.loc[held_out, "y"] = np.random.default_rng(2).choice(frame.y, held_out.sum())
    settings = {
        "fold": "part",
        "inner_folds": inner_folds,
        "metric": metric,
        "pool": SMALL_POOL,
        "model": SEARCH,
    }
    before, after = (worked(table, **settings).work for table in (frame, scrambled))

    def fitted(work, fold):
        state = work.folds[fold]
        arrays = [*state.oof.values(), *state.predictions.values(), work.orderings[fold].order]
        return state.choices, sorted(array.tobytes() for array in arrays)

    assert len(before.folds["r1f1"].predictions) == 12
    assert fitted(before, "r1f1") == fitted(after, "r1f1")
    assert before.folds["r1f1"].scores != after.folds["r1f1"].scores
    assert fitted(before, "r1f2") != fitted(after, "r1f2")


def test_on_pure_noise_no_candidate_beats_the_mean():
    frame = mixed_table(600).assign(y=np.random.default_rng(5).normal(size=600))
    frame["town"] = [f"t{k}" for k in np.random.default_rng(1).integers(250, size=600)]
    result = quick(frame, models=None, ensembles=None, pool=SMALL_POOL)
    assert min(candidate.score for candidate in result.candidates.values()) > 0.995 * result.constant_score
    assert sum(result.candidates["stack"].final.weights.values()) == pytest.approx(1)
    assert "no_better_than_constant" in [notice.code for notice in result.notices]


def structured(kind):
    frame = marked(regression_table(240))
    values = np.random.default_rng(3).integers(40, size=240)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(values, "D")
    return frame.assign(key=dates if kind == "time" else values % 4 if kind == "fold" else values), values


def assert_apart(kind, values, train, scored):
    if kind == "time":
        assert values[train].max() + 1 < values[scored].min()
    elif kind == "group":
        assert not set(values[train]) & set(values[scored])
    else:
        assert not set(values[train] % 4) & set(values[scored] % 4)


@pytest.mark.parametrize("inner_folds", [None, 3])
@pytest.mark.parametrize("kind", ["group", "time", "fold"])
def test_no_fit_at_any_level_sees_a_scored_group_or_a_later_time(calls, kind, inner_folds):
    frame, values = structured(kind)
    settings = {kind: "key", "gap": int(kind == "time"), "inner_folds": inner_folds}
    search = {"tuned": {"grid": {"alpha": [1, 10]}, "search_folds": 2}}
    result = quick(frame, models={"plain": Spy(), "tuned": Spy()}, model=search, **settings)
    # A final model only ever predicts one row, to be timed.
    scored = [(train, rows) for event, _, train, rows in calls if event == "predict" and len(train) < 240]
    assert len(scored) == result.fits.executed - 2 > 30
    for train, rows in scored:
        assert_apart(kind, values, train, rows)


@pytest.mark.parametrize("kind", ["group", "time", "fold"])
def test_early_stopping_holds_out_whole_groups_or_the_latest_rows(monkeypatch, kind):
    frame, values = structured(kind)
    pairs = []

    class Watched(lightgbm.Dataset):
        def __init__(self, data, *arguments, reference=None, **options):
            super().__init__(data, *arguments, reference=reference, **options)
            self.rows = data[:, 0].astype(int)
            if reference is not None:
                pairs.append((reference.rows, self.rows))

    monkeypatch.setattr(lightgbm, "Dataset", Watched)
    quick(frame, models=["linear", "boosting"], **{kind: "key", "gap": int(kind == "time")})
    assert len(pairs) > 5
    for train, stopping in pairs:
        assert_apart(kind, values, train, stopping)


@pytest.mark.parametrize("kind", ["groups", "times"])
def test_target_encoding_never_uses_a_rows_own_group_or_later_rows(kind):
    from outfold.core.features import Feature
    from outfold.core.metrics import Truth
    from outfold.models.dataset import Dataset, Inputs
    from outfold.models.target_encoding import fit_target_encoder

    random = np.random.default_rng(0)
    inputs = Inputs(random.integers(100, size=(900, 1)).astype(float), (Feature("town", "town", 100),))
    codes, target = random.integers(30, size=900), random.normal(size=900)
    hidden = codes == 15 if kind == "groups" else codes >= 15
    before, after = (
        fit_target_encoder(Dataset(inputs, Truth(y), Structure(900, **{kind: codes})), 0)[1].inputs.matrix
        for y in (target, target + 100 * hidden)
    )
    assert np.array_equal(before[codes == 15], after[codes == 15])
    assert not np.array_equal(before, after)


def test_a_neighbour_model_gains_nothing_from_a_customers_other_rows():
    random = np.random.default_rng(0)
    customers = np.repeat(np.arange(30), 6)
    frame = pd.DataFrame(random.normal(size=(30, 3))[customers] + random.normal(0, 0.01, (180, 3)))
    frame = frame.assign(y=random.normal(size=30)[customers], customer=customers)
    models = {"linear": "linear", "neighbour": KNeighborsRegressor(1)}
    grouped = quick(frame, models=models, group="customer")
    assert grouped.candidates["neighbour"].score > grouped.constant_score
    assert np.mean([c.weights.get("neighbour", 0) for c in grouped.candidates["stack"].fold_choices]) < 0.5
    assert quick(frame, models=models, drop="customer").candidates["neighbour"].score < 0.3


def test_the_first_time_block_is_left_out_of_the_oof_matrix_and_ties_stay_together():
    frame, values = structured("time")
    work = worked(frame, models=["linear", "additive"], ensembles=["stack"], time="key").work
    rows = work.folds["final"].fold.oof_rows
    assert values[rows].min() > np.delete(values, rows).max()
    assert len(work.folds["final"].oof["linear"]) == len(rows) < len(frame)
    assert len([record for record in work.ledger if record.name == "linear"]) == 7


def test_test_targets_are_read_once_after_the_choice():
    seen = []

    def error(target, predictions):
        seen.append(target.max() > 1000)
        return np.abs(target - predictions).mean()

    frame, test = regression_table(), regression_table(4, seed=1)
    scorer = make_scorer(error, greater_is_better=False)
    result = quick(frame, test=test.assign(y=test.y + 10_000), metric=scorer)
    assert seen == [False] * (len(seen) - 1) + [True]
    assert result.test.score == pytest.approx(-np.abs(test.y + 10_000 - result.predict(test)).mean())


def test_scrambling_the_holdouts_targets_changes_only_the_test_score(calls):
    frame = marked(regression_table(200)).assign(shop=np.arange(200) // 5)
    settings = {"models": {"a": Spy(), "b": Spy(alpha=30)}, "holdout": 0.25, "group": "shop"}
    before = quick(frame, **settings)
    development = max((rows for event, _, rows, _ in calls if event == "fit"), key=len)
    held_out = ~frame.index.isin(development)
    assert not set(frame.shop[held_out]) & set(frame.shop[~held_out])
    after = quick(frame.assign(y=frame.y.where(~held_out, -frame.y)), **settings)
    assert cloudpickle.dumps(before.model.combiner) == cloudpickle.dumps(after.model.combiner)
    assert before.differences == after.differences
    assert before.test.rows == 50
    assert before.test.low < before.test.score < before.test.high < after.test.low
    assert len(before.predict(frame.drop(columns=["shop", "y"]))) == 200
