import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from spies import mixed_table, quick, regression_table, worked

import outfold
from outfold import InputError

STUDY = """
data = "table.csv"
target = "Y"
repeats = 1
models = ["linear", "tree", "ridges", "lasso"]
ensembles = ["greedy", "small"]

[model.linear]
params = { alpha = 5 }

[model.tree]
class = "sklearn.tree.DecisionTreeRegressor"
columns = ["a", "b"]
grid = { max_depth = [1, 5], min_samples_leaf = [1, 3, 9] }
draws = 4

[model.ridges]
base = "additive"
grid = { alpha = [0.1, 10] }
expand = true

[ensemble.small]
kind = "stack"
members = ["linear", "tree"]
meta = "ridge"
columns = ["colour"]
"""


def test_a_study_file_defines_models_searches_libraries_and_ensembles(tmp_path):
    mixed_table().to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY)
    result = outfold.compare(config=tmp_path / "study.toml", track=False, ship="small")
    assert list(result.candidates) == ["linear", "tree", "ridges_1", "ridges_2", "lasso", "greedy", "small"]
    assert result.candidates["tree"].fits == 5 * (4 * 3 + 1)
    assert result.candidates["tree"].columns == ["a", "b"]
    assert list(result.weights) == ["linear", "tree"]
    assert np.corrcoef(result.predict(mixed_table(seed=1)), mixed_table(seed=1).y)[0, 1] > 0.9


def test_a_search_picks_the_better_point_and_enters_its_fits_in_the_ledger():
    search = {"tuned": {"base": "linear", "grid": {"alpha": [1e6, 0.1]}}}
    ledger = worked(regression_table(), models=["tuned"], model=search, ensembles=[]).work.ledger
    assert {record.parameters for record in ledger if record.kind == "base"} == {"alpha=0.1"}
    assert sum(record.kind == "tuning" for record in ledger) == 6 * 2 * 3


def test_a_pipeline_that_picks_columns_scores_as_in_scikit_learn():
    frame = mixed_table().assign(part=np.arange(200) % 5)
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), (SimpleImputer(), ["a", "c"]))
    pipeline = make_pipeline(columns, Ridge())
    expected = cross_val_score(pipeline, frame, frame.y, cv=PredefinedSplit(frame.part), scoring="r2")
    result = quick(frame, models=[pipeline], ensembles=[], fold="part", metric="r2")
    assert result.candidates["Ridge"].fold_scores == pytest.approx(expected)


@pytest.mark.parametrize("labels", [None, ["a", "b", "c"]])
def test_the_further_built_in_models_learn(labels):
    names = ["neighbours", "extra_trees", "lasso", "neural_net"]
    result = quick(
        mixed_table(300, labels=labels),
        models=names,
        ensembles=[],
        outer_folds=3,
        metric="brier" if labels else None,
    )
    assert all(result.candidates[name].score < 0.8 * result.constant_score for name in names)


@pytest.mark.parametrize("labels", [None, ["a", "b", "c"]])
@pytest.mark.parametrize("stem", ["xgboost.XGB", "catboost.CatBoost"])
def test_xgboost_and_catboost_work(stem, labels, tmp_path, monkeypatch):
    pytest.importorskip(stem.split(".")[0])
    monkeypatch.chdir(tmp_path)
    model = {
        "class": stem + ("Classifier" if labels else "Regressor"),
        "params": {"n_estimators": 20, "learning_rate": 0.2},
    }
    frame = mixed_table(labels=labels).assign(w=np.tile([1.0, 2], 100))
    result = quick(frame, models=["own"], model={"own": model}, ensembles=[], weight="w")
    assert result.candidates["own"].score < 0.7 * result.constant_score
    assert not list(tmp_path.iterdir())


def test_what_is_no_estimator_class_is_never_called(tmp_path):
    with pytest.raises(InputError, match="not an estimator class"):
        quick(
            regression_table(),
            models=["m"],
            model={"m": {"class": "os.mkdir", "params": {"path": str(tmp_path / "x")}}},
        )
    assert not (tmp_path / "x").exists()


FRAME = regression_table().assign(shop=np.arange(120) // 12, three=np.arange(120) % 3)
CLASSES = FRAME.assign(y=(FRAME.shop < 2) & (FRAME.a > 0))


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (FRAME, {"outer_fold": 3}, "Unknown setting 'outer_fold'. Did you mean 'outer_folds'"),
        (FRAME, {"margin": 2}, "margin = 2"),
        (FRAME, {"models": ["forrest"]}, "Did you mean 'forest'"),
        (FRAME, {"ensembles": ["stak"]}, "Did you mean 'stack'"),
        (FRAME, {"ship": "forest"}, "--ship 'forest' is no candidate"),
        (FRAME, {"model": {"linear": {"params": {"alpah": 1}}}}, "model.linear.params.alpah.*'alpha'"),
        (FRAME, {"model": {"linear": {"colums": ["a"]}}}, "model.linear.colums.*'columns'"),
        (FRAME, {"model": {"linear": {"grid": {"alpha": list(range(1, 600))}}}}, "599 points"),
        (FRAME, {"models": ["m"], "model": {"m": {"class": "no.Such"}}}, "Cannot import model.m.class"),
        (FRAME, {"models": ["linear"]}, "Nothing to combine"),
        (FRAME, {"models": {"stack": Ridge(), "b": Ridge()}}, "'stack' is taken"),
        (FRAME, {"metric": "f1"}, "does not score regression"),
        (FRAME, {"metric": lambda y_true, y_pred: 0}, "make_scorer"),
        (FRAME, {"meta": "logistic"}, "does not fit numbers"),
        (FRAME, {"group": "three"}, "'three' has 3 groups for 5 folds"),
        (FRAME, {"time": "three"}, "'three' has 3 distinct times"),
        (FRAME, {"group": "shop", "fold": "three"}, "puts rows of one 'shop' into different folds"),
        (FRAME, {"time": "a", "repeats": 2}, "would repeat the same folds"),
        (FRAME[:8], {}, "Too few rows for 5 folds: 8"),
        (
            FRAME,
            {"models": ["linear", KNeighborsRegressor()], "weight": "three"},
            "'KNeighborsRegressor'.*sample_weight",
        ),
        (CLASSES, {"models": ["linear", SVC()]}, "'SVC'.*no probabilities"),
        (CLASSES, {"models": ["linear", Ridge()]}, "Ridge is a regressor"),
        (CLASSES, {"group": "shop", "metric": "roc_auc"}, "roc_auc is undefined on outer fold"),
        (CLASSES, {"positive": "yes"}, "--positive «yes» is no label"),
    ],
)
def test_a_mistake_is_named_before_any_fit(monkeypatch, frame, settings, message):
    monkeypatch.setattr("outfold.study.fits.make_fit", lambda *_: pytest.fail("a fit was made"))
    with pytest.raises(InputError, match=message):
        quick(frame, **settings)
