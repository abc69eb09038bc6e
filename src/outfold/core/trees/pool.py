"""Bagging pools: CART trees on bootstrap samples, each pruned by cost and complexity."""

from typing import get_args

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.structure import Structure
from outfold.core.trees.ensemble import Trees
from outfold.core.trees.fitting import Sample, fit_trees
from outfold.core.trees.sampling import Bootstrap, PruningMethod
from outfold.core.trees.training import rank_table
from outfold.core.trees.workspace import checked_limits
from outfold.errors import InputError, near_match


def grow_pool(
    matrix: FloatArray,
    n_levels: IntArray,
    target: AnyArray,
    n_classes: int,
    weights: FloatArray | None,
    structure: Structure,
    *,
    seed: int,
    n_trees: int,
    pruning: PruningMethod,
    max_samples: int | None = None,
    standard_errors: float = 1.0,
    min_samples_leaf: int = 1,
    max_depth: int | None = None,
    random_ties: bool = True,
    n_threads: int = 1,
) -> Trees:
    """Grow a pool on the arrays that `grow_forest` takes. The same seed draws the same bootstrap samples.

    Each tree is cut back to its smallest subtree within `standard_errors` of the lowest held-out loss.
    `"cv"` measures that loss by ten folds of the tree's sample. `"oob"` uses its out-of-bag rows, or one
    holdout of the sample where `structure` has groups, given folds or time. Of equally good features a
    node takes any, or without `random_ties` the first, as classic CART does.
    """
    if pruning not in get_args(PruningMethod):
        raise InputError(f"pruning is {pruning!r}. {near_match(str(pruning), get_args(PruningMethod))}")
    if not 0 <= standard_errors < np.inf:
        raise InputError(f"standard_errors is {standard_errors!r}. Pass a finite number of 0 or more.")
    training = rank_table(matrix, n_levels, target, n_classes, weights)
    if structure.n_rows != len(matrix):
        raise InputError(
            f"The structure has {structure.n_rows} rows and the matrix {len(matrix)}. Take the same rows."
        )
    sampler = Bootstrap(training.weights, max_samples)

    def draw(random: np.random.Generator) -> Sample:
        if pruning == "none":
            return sampler.unpruned(random)
        return sampler.pruned(random, pruning, structure)._replace(standard_errors=float(standard_errors))

    limits = checked_limits(len(n_levels), min_samples_leaf, 2, max_depth)
    return fit_trees(
        training.unweighted(),
        limits._replace(shuffle_features=bool(random_ties)),
        draw,
        max_rows=sampler.max_rows,
        seed=seed,
        n_trees=n_trees,
        n_threads=n_threads,
    )
