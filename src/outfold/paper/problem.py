"""The rows of a learning problem, as the arrays that trees read."""

from dataclasses import dataclass, replace

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.ordering import Cut, Method, Ordering, order_pool
from outfold.core.structure import Structure
from outfold.core.trees.ensemble import Trees
from outfold.core.trees.pool import grow_pool
from outfold.core.trees.sampling import PruningMethod


@dataclass(frozen=True)
class Problem:
    """The fields are the leading arguments of `grow_pool`."""

    matrix: FloatArray
    n_levels: IntArray
    target: AnyArray
    n_classes: int
    weights: FloatArray | None
    structure: Structure

    def take(self, rows: IntArray) -> "Problem":
        return replace(
            self,
            matrix=self.matrix[rows],
            target=self.target[rows],
            weights=None if self.weights is None else self.weights[rows],
            structure=self.structure.take(rows),
        )

    def grow(
        self,
        seed: int,
        n_trees: int,
        pruning: PruningMethod = "cv",
        max_samples: int | None = None,
        *,
        random_ties: bool = True,
    ) -> Trees:
        arrays = self.matrix, self.n_levels, self.target, self.n_classes, self.weights, self.structure
        return grow_pool(
            *arrays,
            seed=seed,
            n_trees=n_trees,
            pruning=pruning,
            max_samples=max_samples,
            random_ties=random_ties,
        )

    def order(self, pool: Trees, method: Method | None = None, cut: Cut = None) -> Ordering:
        return order_pool(
            pool, self.matrix, self.target, self.n_classes, self.weights, method=method, cut=cut
        )
