"""Numbers as their place among the training values: bounded, and free of units, for linear leaves."""

from dataclasses import dataclass, field, replace

import numpy as np

from outfold.core.arrays import FloatArray
from outfold.models.dataset import Inputs

_QUANTILES = np.linspace(0, 1, 33)


@dataclass(frozen=True)
class QuantileScale:
    """By position in the matrix: some quantiles, and the evenly spaced values that they become."""

    knots: dict[int, tuple[FloatArray, FloatArray]] = field(default_factory=dict)

    def transform(self, inputs: Inputs) -> Inputs:
        if not self.knots:
            return inputs
        matrix = inputs.matrix.copy()
        for k, knots in self.knots.items():
            matrix[:, k] = np.interp(matrix[:, k], *knots)
        return replace(inputs, matrix=matrix)


def fit_quantile_scale(inputs: Inputs) -> QuantileScale:
    knots = {}
    for k in np.flatnonzero(inputs.n_levels == 0).tolist():
        column = inputs.matrix[:, k]
        values = np.sort(column[~np.isnan(column)])
        if len(values) and values[0] < values[-1]:
            quantiles = np.unique(values[(_QUANTILES * (len(values) - 1)).astype(int)])
            # This range has about unit variance.
            knots[k] = quantiles, np.linspace(-1.7, 1.7, len(quantiles))
    return QuantileScale(knots)
