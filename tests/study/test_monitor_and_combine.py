import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from spies import quick, regression_table

from outfold import InputError
from outfold.schemas.jobs import Combination, Monitoring
from outfold.study.combine import conclude_combination, prepare_combination
from outfold.study.monitor import read_new_rows, score_frozen
from outfold.study.steps import combine_and_score, on_threads

READERS = {name: {"base": "linear", "columns": [name]} for name in "AB"}


def two_sensors(n_rows, seed):
    """Two readings of the target whose errors partly cancel."""
    y, shared, own = np.random.default_rng(seed).normal([[7], [0], [0]], [[3], [1], [0.7]], (3, n_rows))
    return pd.DataFrame({"A": y + shared, "B": y - shared + own, "y": y})


def monitored(model, frame, folder):
    frame.to_parquet(folder / "new.parquet")
    settings = Monitoring(run="run", data=str(folder / "new.parquet"))
    return score_frozen(settings, model, read_new_rows(settings, model))


def frozen_stack(seed):
    return quick(
        two_sensors(300, seed),
        models=["A", "B"],
        model=READERS,
        ensembles=["stack"],
        metric="mse",
        ship="stack",
    ).model


def test_a_member_that_drifts_to_a_constant_is_named(tmp_path):
    model, new = frozen_stack(0), two_sensors(200, 1).assign(B=12.0)
    result = monitored(model, new, tmp_path)
    assert result.frozen.score == pytest.approx(np.mean((model.predict(new) - new.y) ** 2))
    assert (result.alert, result.frozen.drifted) == (True, True)
    assert {name: (m.drifted, m.beats_ensemble) for name, m in result.members.items()} == {
        "A": (False, True),
        "B": (True, False),
    }
    assert "member B has drifted" in result.verdict


def test_fresh_rows_from_the_same_source_raise_an_alert_in_at_most_5_percent_of_trials(tmp_path):
    models = [frozen_stack(seed) for seed in range(40)]
    alerts = [monitored(models[k % 40], two_sensors(100, 1000 + k), tmp_path).alert for k in range(120)]
    assert np.mean(alerts) <= 0.05


def combined(frame, folder, **settings):
    frame.to_csv(folder / "oof.csv", index=False)
    given = prepare_combination(Combination(data=str(folder / "oof.csv"), target="y", **settings))
    work = given.work()
    combine_and_score(work, on_threads(1))
    return conclude_combination(given.prepared, work)


def test_combine_scores_the_stack_by_cross_validating_it(tmp_path):
    frame = two_sensors(200, 0).assign(fold=np.arange(200) % 4)
    result = combined(frame, tmp_path, fold="fold", metric="mse", ship="stack").result

    def weight(rows):
        return ((rows.A - rows.B) * (rows.y - rows.B)).sum() / ((rows.A - rows.B) ** 2).sum()

    expected = [
        np.mean((rows.B + weight(frame[frame.fold != k]) * (rows.A - rows.B) - rows.y) ** 2)
        for k, rows in frame.groupby("fold")
    ]
    assert result.candidates["stack"].fold_scores == pytest.approx(expected)
    assert result.weights == pytest.approx({"A": weight(frame), "B": 1 - weight(frame)})
    assert [notice.code for notice in result.notices] == ["given_predictions"]


def test_combine_flags_the_in_sample_column_and_not_the_honest_one(tmp_path):
    table = regression_table(400)
    X, y, forest = table[["a", "b", "c"]], table.y, RandomForestRegressor(30, random_state=0)
    folds = KFold(5, shuffle=True, random_state=0)
    frame = pd.DataFrame({"y": y, "linear": cross_val_predict(LinearRegression(), X, y, cv=folds)})
    frame["honest"], frame["cheat"] = cross_val_predict(forest, X, y, cv=folds), forest.fit(X, y).predict(X)
    flagged = [
        n.text.split()[0] for n in combined(frame, tmp_path).result.notices if n.code == "looks_in_sample"
    ]
    assert flagged == ["'cheat'"]


@pytest.mark.parametrize("pattern", ["{model}:{label}", "{model}_{label}", "{model}_proba_{label}"])
def test_combine_reads_a_column_for_each_model_and_class(tmp_path, pattern):
    random = np.random.default_rng(0)
    codes = random.integers(3, size=90)
    frame = pd.DataFrame({"y": np.array(["cat", "dog", "hot_dog"])[codes]})
    for model in ("net", "tree"):
        values = random.dirichlet(np.ones(3), 90)
        for k, label in reversed(list(enumerate(["cat", "dog", "hot_dog"]))):
            frame[pattern.format(model=model, label=label)] = values[:, k]
    result = combined(frame, tmp_path).result
    assert result.candidates["tree"].score == pytest.approx(-np.log(values[np.arange(90), codes]).mean())


def test_with_two_classes_one_column_is_the_positive_class(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"model_0": random.random(100), "model_1": random.random(100)})
    frame["y"] = (random.random(100) < frame.model_0).astype(int)
    result = combined(frame, tmp_path, metric="brier").result
    assert result.candidates["model_0"].score == pytest.approx(np.mean((frame.model_0 - frame.y) ** 2))
    with pytest.raises(InputError, match="not probabilities"):
        combined(frame.assign(model_1=frame.model_1 * 3), tmp_path)


def test_a_given_column_may_be_named_like_an_ensemble(tmp_path):
    frame = regression_table().rename(columns={"a": "bagging", "b": "average"})
    result = combined(frame[["bagging", "average", "y"]], tmp_path, metric="mse").result
    assert result.candidates["bagging (given)"].score == pytest.approx(
        np.mean((frame.bagging - frame.y) ** 2)
    )
    assert list(result.candidates["average"].final.weights) == ["bagging (given)", "average (given)"]
