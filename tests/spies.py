"""Generated tables, and estimators that record or misbehave."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

import outfold
from outfold.schemas.study import Study
from outfold.study.conclusion import conclude
from outfold.study.fits import queued_fits
from outfold.study.prepare import PythonObjects, prepare
from outfold.study.steps import on_threads, walk
from outfold.study.work import Work

CALLS = []


def regression_table(n_rows=120, seed=0, noise=0.3):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=2 * frame.a + np.sin(3 * frame.b) + noise * random.normal(size=n_rows))


def mixed_table(n_rows=200, seed=0, labels=None):
    """Numbers, integers, text and blanks. With `labels`, the target is cut into those classes."""
    random = np.random.default_rng(seed)
    frame = regression_table(n_rows, seed)
    frame["colour"] = random.choice(["red", "green", "None"], n_rows)
    frame["count"] = random.integers(0, 30, n_rows)
    frame["y"] += 2 * (frame.colour == "red") + frame["count"] / 10
    frame.loc[random.random(n_rows) < 0.1, "c"] = np.nan
    if labels is not None:
        frame["y"] = np.array(labels)[pd.qcut(frame.y, len(labels), labels=False)]
    return frame


def marked(frame):
    """Put first a column from which a spy reads each row's position."""
    return pd.concat([pd.Series(np.arange(len(frame)) + 0.5, name="marker"), frame], axis=1)


def quick(frame, **settings):
    defaults = {"models": ["linear", "additive"], "ensembles": ["average", "greedy", "stack"], "repeats": 1}
    return outfold.compare(frame, "y", track=False, **defaults | settings)


def worked(frame, estimators=None, **settings):
    """Return a study's Outcome, which shows what every step produced."""
    prepared = prepare(
        Study(**{"target": "y", "repeats": 1} | settings), PythonObjects(frame, estimators=estimators or {})
    )
    with queued_fits(prepared.design) as fits:
        work = Work(prepared.design, fits)
        walk(work, on_threads(prepared.design.jobs))
        return conclude(prepared, work)


class Spy(RegressorMixin, BaseEstimator):
    """A ridge regression that appends (event, name, training rows, predicted rows) to CALLS."""

    def __init__(self, name="spy", alpha=1.0):
        self.name = name
        self.alpha = alpha

    def fit(self, X, y, sample_weight=None):
        self.rows_ = X[:, 0].astype(int)
        self.ridge_ = Ridge(self.alpha).fit(X[:, 1:], y, sample_weight)
        CALLS.append(("fit", self.name, self.rows_, sample_weight))
        return self

    def predict(self, X):
        CALLS.append(("predict", self.name, self.rows_, X[:, 0].astype(int)))
        return self.ridge_.predict(X[:, 1:])


class Faulty(RegressorMixin, BaseEstimator):
    """Raises, or predicts NaN, when the row with marker 0.5 is not among its training rows."""

    def __init__(self, fault="raise"):
        self.fault = fault

    def fit(self, X, y):
        self.broken_ = 0.5 not in X[:, 0]
        if self.broken_ and self.fault == "raise":
            raise RuntimeError("no luck")
        return self

    def predict(self, X):
        return np.full(len(X), np.nan if self.broken_ else 0.0)


class Scribbler(RegressorMixin, BaseEstimator):
    """Overwrites whatever it is given."""

    def fit(self, X, y):
        self.ridge_ = Ridge().fit(X, y)
        X[:], y[:] = 0, 0
        return self

    def predict(self, X):
        predictions = self.ridge_.predict(X)
        X[:] = 0
        return predictions
