"""The comparison as a scikit-learn user writes it: `FILE TASK usual|careful`. Prints the best score.

"usual" calls cross_val_score on each candidate. "careful" fills one OOF matrix for each outer fold, and
shares it among the candidates.
"""

import sys
import warnings
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import ensemble, linear_model, metrics
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

warnings.simplefilter("ignore")
frame, classify = pd.read_csv(sys.argv[1]), sys.argv[2] == "classification"
y = frame.pop("y")
y = pd.Series(pd.factorize(y, sort=True)[0]) if classify else y
numbers = list(frame.select_dtypes("number"))
texts = [column for column in frame if column not in numbers]
for_linear = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
    (OneHotEncoder(handle_unknown="ignore", max_categories=50), texts),
)
for_trees = make_column_transformer(
    (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), texts), remainder="passthrough"
)
suffix = "Classifier" if classify else "Regressor"
models = {
    "linear": make_pipeline(
        for_linear, linear_model.LogisticRegression() if classify else linear_model.Ridge()
    ),
    "forest": make_pipeline(for_trees, getattr(ensemble, f"RandomForest{suffix}")(random_state=0)),
    "boosting": make_pipeline(for_trees, getattr(ensemble, f"HistGradientBoosting{suffix}")(random_state=0)),
}
splitter = StratifiedKFold if classify else KFold
outer, inner = (splitter(count, shuffle=True, random_state=0) for count in (5, 4))
method = "predict_proba" if classify else "predict"


def loss(target: Any, predictions: Any) -> float:
    if classify:
        return float(metrics.log_loss(target, predictions, labels=np.arange(y.max() + 1)))
    return float(metrics.root_mean_squared_error(target, predictions))


def usual() -> float:
    candidates = {
        **models,
        "average": getattr(ensemble, f"Voting{suffix}")(
            list(models.items()), **{"voting": "soft"} if classify else {}
        ),
        "stack": getattr(ensemble, f"Stacking{suffix}")(list(models.items()), cv=inner),
    }

    def scorer(model: Any, X: Any, target: Any) -> float:
        return loss(target, getattr(model, method)(X))

    scores = {
        name: cross_val_score(model, frame, y, cv=outer, scoring=scorer, n_jobs=-1).mean()
        for name, model in candidates.items()
    }
    winner = min(scores, key=scores.__getitem__)
    candidates[winner].fit(frame, y)
    return float(scores[winner])


def oof_and_refit(model: Any, train: Any, test: Any) -> tuple[Any, Any]:
    X, target = frame.iloc[train], y.iloc[train]
    oof = cross_val_predict(model, X, target, cv=inner, method=method)
    return oof, getattr(clone(model).fit(X, target), method)(frame.iloc[test])


def careful() -> float:
    folds = list(outer.split(frame, y))
    fits = iter(
        Parallel(-1)(delayed(oof_and_refit)(model, *fold) for fold in folds for model in models.values())
    )
    meta = linear_model.LogisticRegression() if classify else linear_model.RidgeCV()
    scores, held_outs = [], []
    for train, test in folds:
        oof, held_out = zip(*(next(fits) for _ in models), strict=True)
        held_outs.append(np.column_stack(held_out))
        stacked = getattr(meta.fit(np.column_stack(oof), y.iloc[train]), method)(held_outs[-1])
        scores.append([loss(y.iloc[test], p) for p in (*held_out, np.mean(held_out, axis=0), stacked)])
    means = np.mean(scores, axis=0)
    winners = list(models.values())[means.argmin() : means.argmin() + 1] or models.values()
    Parallel(-1)(delayed(model.fit)(frame, y) for model in winners)
    meta.fit(np.vstack(held_outs), np.concatenate([y.iloc[test] for _, test in folds]))
    return float(means.min())


print({"usual": usual, "careful": careful}[sys.argv[3]]())
