"""Random forests: unpruned trees on bootstrap samples, with a few features drawn at each node."""

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.trees.ensemble import Trees
from outfold.core.trees.fitting import fit_trees
from outfold.core.trees.sampling import Bootstrap
from outfold.core.trees.training import rank_table
from outfold.core.trees.workspace import checked_limits


def grow_forest(
    matrix: FloatArray,
    n_levels: IntArray,
    target: AnyArray,
    n_classes: int,
    weights: FloatArray | None,
    *,
    seed: int,
    n_trees: int = 100,
    max_features: int,
    min_samples_leaf: int = 1,
    min_samples_split: int = 2,
    max_depth: int | None = None,
    max_samples: int | None = None,
    bootstrap: bool = True,
    n_threads: int = 1,
) -> Trees:
    """Grow a forest on `matrix`, shape (n_rows, n_features), where NaN is a blank.

    A feature with `n_levels` above 0 holds level codes. `target` holds numbers if `n_classes` is 0, and
    class codes otherwise. Leaf and split sizes count distinct rows. Rows are drawn by weight.
    """
    training = rank_table(matrix, n_levels, target, n_classes, weights)
    sampler = Bootstrap(training.weights, max_samples if bootstrap else None)
    return fit_trees(
        training.unweighted() if bootstrap else training,
        checked_limits(max_features, min_samples_leaf, min_samples_split, max_depth),
        sampler.unpruned if bootstrap else sampler.everything,
        max_rows=sampler.size,
        seed=seed,
        n_trees=n_trees,
        n_threads=n_threads,
    )
