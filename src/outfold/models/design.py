"""A numeric design matrix, learnt from training rows: imputation, scaling, splines and one-hot columns."""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import FloatArray, IntArray
from outfold.core.meta_models import softmax
from outfold.models.dataset import Inputs
from outfold.models.target_encoding import level_slots


@dataclass(frozen=True)
class Design:
    """Each numeric term is `(clip(x, low, high) - centre) / scale` of the input column in `sources`.

    A spline is a run of such ramps between quantiles, so a ridge penalty on them smooths the curve.
    """

    sources: IntArray
    fill: FloatArray
    low: FloatArray
    high: FloatArray
    centre: FloatArray
    scale: FloatArray
    flagged: IntArray
    """Numeric columns with blanks in training. Each gets an indicator."""
    categories: IntArray
    n_levels: IntArray
    offsets: IntArray
    one_hot: IntArray
    """The output column of each category's slots, end to end from `offsets`; -1 if unseen in training."""
    width: int

    def transform(self, inputs: Inputs) -> FloatArray:
        matrix, n_terms = inputs.matrix, len(self.sources)
        design = np.zeros((len(matrix), self.width))
        terms = matrix.take(self.sources, axis=1)
        np.copyto(terms, self.fill, where=np.isnan(terms))
        np.clip(terms, self.low, self.high, out=terms)
        terms -= self.centre
        np.divide(terms, self.scale, out=design[:, :n_terms])
        design[:, n_terms : n_terms + len(self.flagged)] = np.isnan(matrix[:, self.flagged])
        if len(self.categories):
            places = self.one_hot[level_slots(matrix[:, self.categories], self.n_levels) + self.offsets]
            design[np.nonzero(places >= 0)[0], places[places >= 0]] = 1.0
        return design


@dataclass(frozen=True)
class FittedLinear:
    """Coefficients on a design. It predicts without scikit-learn, whose checks outweigh one row's work."""

    design: Design
    coefficients: FloatArray
    intercepts: FloatArray

    def predict(self, inputs: Inputs) -> FloatArray:
        scores = self.design.transform(inputs) @ self.coefficients + self.intercepts
        return scores if scores.ndim == 1 else softmax(scores)


def fit_design(inputs: Inputs, *, scaled: bool, impute: bool = True, knots: int = 0) -> Design:
    """With `knots`, each number becomes a linear spline with up to that many pieces."""
    matrix, n_levels = inputs.matrix, inputs.n_levels
    terms: list[tuple[float, ...]] = []
    flagged = []
    for k in np.flatnonzero(n_levels == 0).tolist():
        column = matrix[:, k]
        values = column[~np.isnan(column)]
        blanks = len(values) < len(column)
        if blanks and impute:
            flagged.append(k)
        values = values if len(values) else np.zeros(1)
        fill = (float(np.median(values)) if blanks else float(values.mean())) if impute else np.nan
        terms += [(k, fill, *term) for term in (_ramps(values, knots) if knots else _whole(values, scaled))]

    width = len(terms) + len(flagged)
    categories = np.flatnonzero(n_levels)
    one_hot = [np.empty(0, dtype=np.int64)]
    for k in categories.tolist():
        seen = np.bincount(level_slots(matrix[:, k], n_levels[k]), minlength=n_levels[k] + 2) > 0
        one_hot.append(np.where(seen, width + np.cumsum(seen) - 1, -1))
        width += int(seen.sum())
    sources, fills, low, high, centre, scale = np.array(terms).reshape(-1, 6).T.copy()
    return Design(
        sources=sources.astype(np.int64),
        fill=fills,
        low=low,
        high=high,
        centre=centre,
        scale=scale,
        flagged=np.array(flagged, dtype=np.int64),
        categories=categories,
        n_levels=n_levels[categories],
        offsets=np.cumsum([len(table) for table in one_hot])[:-1],
        one_hot=np.concatenate(one_hot),
        width=width,
    )


def _whole(values: FloatArray, scaled: bool) -> list[tuple[float, ...]]:
    if not scaled:
        return [(-np.inf, np.inf, 0.0, 1.0)]
    return [(-np.inf, np.inf, float(values.mean()), float(values.std()) if np.ptp(values) else np.inf)]


def _ramps(values: FloatArray, knots: int) -> list[tuple[float, ...]]:
    ordered = np.sort(values)
    shares = np.linspace(0, 1, knots + 1)
    edges = np.unique(ordered[(shares * (len(ordered) - 1)).astype(int)])
    if len(edges) <= knots // 2:
        # One value fills most rows, so place the knots among the distinct values too.
        distinct = np.unique(ordered)
        edges = np.union1d(edges, distinct[(shares * (len(distinct) - 1)).astype(int)])
    if len(edges) < 2:
        return _whole(values, scaled=True)
    return [
        (low, high, float(np.clip(ordered, low, high).mean()), high - low)
        for low, high in np.column_stack([edges[:-1], edges[1:]]).tolist()
    ]
