"""The uncertainty of scores on one set of rows, by resampling units that are independent of each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outfold.core.arrays import FloatArray, IntArray
from outfold.core.metrics import Metric, Truth
from outfold.core.structure import Structure

FEWEST_UNITS = 5
_TIME_BLOCKS = 20


def independent_units(structure: Structure) -> IntArray:
    """Number from 0 the rows, the groups, or up to twenty stretches of time."""
    if structure.times is None:
        return replace(structure, folds=None).units()
    ranks = np.unique(structure.times, return_inverse=True)[1]
    return np.unique(ranks * _TIME_BLOCKS // (ranks.max() + 1), return_inverse=True)[1]


def bootstrap_scores(
    truth: Truth,
    predictions: Sequence[tuple[FloatArray, float | None]],
    metric: Metric,
    units: IntArray,
    seed: int,
) -> FloatArray:
    """Score each (predictions, threshold) under the same random unit weights, shape (n_draws, n_models).

    The weights are exponential (Rubin's Bayesian bootstrap), so no draw loses a class.
    """
    generator = np.random.default_rng(seed)
    n_draws = int(np.clip(4_000_000 // len(units), 200, 1000))
    scores = np.empty((n_draws, len(predictions)))
    for draw in scores:
        weights = truth.row_weights * generator.standard_exponential(units.max() + 1)[units]
        draw[:] = [metric.score(replace(truth, weights=weights), *pair) for pair in predictions]
    return scores
