"""Bagging that orders its pool on the training rows, and keeps only the first trees."""

from typing import Any, Self

import numpy as np
import pandas as pd

from outfold.core.arrays import IntArray
from outfold.core.ordering import Cut, Method, checked_method, order_pool
from outfold.core.structure import Structure
from outfold.core.trees.pool import grow_pool
from outfold.core.trees.sampling import PruningMethod
from outfold.errors import InputError
from outfold.estimators.tree_base import TreeClassifier, TreeEnsemble, TreeRegressor, count_or_share


class OrderedBagging(TreeEnsemble):
    def __init__(
        self,
        n_estimators: int = 200,
        *,
        method: Method | None = None,
        cut: Cut = None,
        pruning: PruningMethod = "cv",
        standard_errors: float = 1.0,
        max_samples: int | float | None = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.method = method
        self.cut = cut
        self.pruning = pruning
        self.standard_errors = standard_errors
        self.max_samples = max_samples
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow, order and cut the pool. Rows that share a value of `groups` share their pruning fold."""
        encoded, rows = self._encode_training(X, y, sample_weight)
        matrix, _, target, n_classes, weights = encoded
        checked_method(self.method, self.cut, n_classes)
        structure = Structure(
            len(rows),
            strata=target if n_classes else None,
            groups=None if groups is None else _group_codes(groups, len(y))[rows],
        )
        pool = grow_pool(
            *encoded,
            structure,
            n_trees=self.n_estimators,
            pruning=self.pruning,
            standard_errors=self.standard_errors,
            max_samples=count_or_share("max_samples", self.max_samples, len(rows)),
            **self._seed_and_threads(),
        )
        self.ordering_ = order_pool(
            pool, matrix, target, n_classes, weights, method=self.method, cut=self.cut
        )
        self.trees_ = pool.select(self.ordering_.kept)
        return self


class OrderedBaggingRegressor(OrderedBagging, TreeRegressor):
    """`OrderedBaggingClassifier` for a number. Trees are ordered by reduce-error on the squared error."""


class OrderedBaggingClassifier(OrderedBagging, TreeClassifier):
    """A pool of pruned CART trees, ordered and cut as in Martínez-Muñoz and Suárez (ICML 2006).

    Parameters
    ----------
    n_estimators
        The size of the pool. The fitted model holds fewer.
    method
        "orientation" (the default) or "reduce_error".
    cut
        "mean_angle", "right_angle", a number of trees or a fraction of the pool. The default is
        "mean_angle" for orientation, and a fifth of the pool plus one for reduce-error.
    pruning
        How each tree is pruned: "cv" (ten folds), "oob" (its out-of-bag rows) or "none".
    standard_errors
        A tree is cut back while its held-out loss stays within this many standard errors of the lowest.
    max_samples
        A cap on each bootstrap sample: a number of rows or a fraction.
    voting
        "soft" averages the leaves' class shares. "hard" counts one vote a tree, as the paper does.
    categorical_features, n_jobs, random_state
        As in `ForestClassifier`.

    Attributes
    ----------
    trees_
        The kept trees, best first.
    ordering_
        The whole pool's `order` and `angles`, `n_kept`, and the `fallback` that applied, if any.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        method: Method | None = None,
        cut: Cut = None,
        pruning: PruningMethod = "cv",
        standard_errors: float = 1.0,
        max_samples: int | float | None = None,
        voting: str = "soft",
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_estimators,
            method=method,
            cut=cut,
            pruning=pruning,
            standard_errors=standard_errors,
            max_samples=max_samples,
            categorical_features=categorical_features,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.voting = voting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self._votes()
        return super().fit(X, y, sample_weight, groups)

    def _votes(self) -> bool:
        if self.voting not in ("soft", "hard"):
            raise InputError(f"voting is {self.voting!r}. Choose from 'soft', 'hard'.")
        return self.voting == "hard"


def _group_codes(groups: Any, n_rows: int) -> IntArray:
    if np.shape(groups) != (n_rows,):
        raise InputError(f"groups has shape {np.shape(groups)} for {n_rows} rows. Pass one group a row.")
    codes = pd.factorize(pd.Series(groups), sort=True)[0].astype(np.int64)
    if codes.min() < 0:
        raise InputError(f"groups is blank in row {codes.argmin()}. Give every row a group.")
    return codes
