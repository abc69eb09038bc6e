"""Random forests with scikit-learn's parameter names, on Outfold's tree grower."""

import math
from typing import Any, Self

from outfold.core.trees.forest import grow_forest
from outfold.errors import InputError, near_match
from outfold.estimators.tree_base import TreeClassifier, TreeEnsemble, TreeRegressor, count_or_share

FEATURE_RULES = {"sqrt": math.sqrt, "log2": math.log2}


class Forest(TreeEnsemble):
    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        max_features: int | float | str | None = "sqrt",
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest on `X`, a frame or an array of shape (n_rows, n_features), with blanks allowed."""
        if not self.bootstrap and self.max_samples is not None:
            raise InputError(
                f"max_samples is {self.max_samples!r} but bootstrap is off. Drop one of the two."
            )
        encoded, _ = self._encode_training(X, y, sample_weight)
        n_rows, n_features = encoded.matrix.shape
        self.trees_ = grow_forest(
            *encoded,
            n_trees=self.n_estimators,
            max_features=self._features_drawn(n_features),
            min_samples_leaf=count_or_share("min_samples_leaf", self.min_samples_leaf, n_rows, up=True),
            min_samples_split=count_or_share("min_samples_split", self.min_samples_split, n_rows, 2, up=True),
            max_depth=self.max_depth,
            max_samples=count_or_share("max_samples", self.max_samples, n_rows),
            bootstrap=self.bootstrap,
            **self._seed_and_threads(),
        )
        return self

    def _features_drawn(self, n_features: int) -> Any:
        wanted = 1.0 if self.max_features is None else self.max_features
        if not isinstance(wanted, str):
            return count_or_share("max_features", wanted, n_features)
        if wanted not in FEATURE_RULES:
            raise InputError(f"max_features is {wanted!r}. {near_match(wanted, FEATURE_RULES)}")
        return max(1, int(FEATURE_RULES[wanted](n_features)))


class ForestClassifier(Forest, TreeClassifier):
    """A random forest of Gini trees, with subset splits on categories and learned directions for blanks.

    Parameters mean what they do in scikit-learn's `RandomForestClassifier`. A frame's text and categorical
    columns are categories, and `categorical_features` adds others by name, position or mask. `n_jobs`
    threads grow the trees, and their number changes no result. The fitted trees are in `trees_`.

    >>> ForestClassifier(random_state=0).fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).tolist()
    ['b']
    """


class ForestRegressor(Forest, TreeRegressor):
    """`ForestClassifier` for a number, by squared error. By default every feature is tried at each node."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        max_features: int | float | str | None = 1.0,
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_estimators,
            max_depth=max_depth,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            max_features=max_features,
            bootstrap=bootstrap,
            max_samples=max_samples,
            categorical_features=categorical_features,
            n_jobs=n_jobs,
            random_state=random_state,
        )
