"""A collection of fitted trees in flat arrays, and its predictions."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.trees.compiled import inlined, kernel, read_only
from outfold.core.trees.nodes import LEAF, LEVEL_MASK, MIXED_LEAF, NODE, kind_of, next_node
from outfold.errors import InputError

BLOCK_ROWS = 128


class Tree(NamedTuple):
    nodes: AnyArray
    extras: FloatArray


class Trees:
    """`starts[t]` holds where tree t begins in `nodes` and in `extras`. `n_classes` is 0 for regression."""

    def __init__(
        self, nodes: AnyArray, extras: FloatArray, starts: IntArray, n_features: int, n_classes: int
    ) -> None:
        self.nodes = read_only(nodes, NODE).view(NODE)
        self.extras = read_only(extras, np.float64)
        self.starts = read_only(starts, np.int64)
        self.n_features = n_features
        self.n_classes = n_classes
        self.has_categories = bool(_has_categories(self.nodes))

    @classmethod
    def join(cls, trees: Sequence[Tree], n_features: int, n_classes: int) -> "Trees":
        if not trees:
            raise InputError("An ensemble of 0 trees cannot predict. Keep at least one tree.")
        starts = np.cumsum([(0, 0), *((len(tree.nodes), len(tree.extras)) for tree in trees)], axis=0)
        # Bytes are copied several times as fast as records.
        nodes = np.concatenate([tree.nodes.view(np.uint8) for tree in trees]).view(NODE)
        return cls(nodes, np.concatenate([tree.extras for tree in trees]), starts, n_features, n_classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Trees, (self.nodes, self.extras, self.starts, self.n_features, self.n_classes)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> Tree:
        index = range(len(self))[index]
        (node, extra), (node_end, extra_end) = self.starts[index : index + 2]
        return Tree(self.nodes[node:node_end], self.extras[extra:extra_end])

    @property
    def nbytes(self) -> int:
        return self.nodes.nbytes + self.extras.nbytes + self.starts.nbytes

    @property
    def n_leaves(self) -> IntArray:
        """The number of leaves of each tree."""
        return np.asarray((np.diff(self.starts[:, 0]) + 1) // 2)

    def select(self, indices: Iterable[int]) -> "Trees":
        """Return a copy that holds only these trees, in this order."""
        return Trees.join([self[index] for index in indices], self.n_features, self.n_classes)

    def predict(self, matrix: FloatArray, *, vote: bool = False) -> FloatArray:
        """Return the mean estimate, shape (n_rows,), or the mean class shares, (n_rows, n_classes).

        With `vote`, each tree gives its whole share to its leaf's commonest class, as in the paper.
        """
        matrix = self._checked(matrix)
        totals = np.zeros((len(matrix), max(self.n_classes, 1)))
        block = np.empty((2, BLOCK_ROWS), dtype=np.uint32)
        _add_leaves(
            self.nodes,
            self.extras,
            self.starts,
            matrix,
            block,
            self.has_categories,
            self.n_classes,
            bool(vote),
            totals,
        )
        totals /= len(self)
        return totals if self.n_classes else totals[:, 0]

    def predict_each(self, matrix: FloatArray) -> AnyArray:
        """Return each tree's estimate or class, shape (n_trees, n_rows). Classes take the smallest dtype."""
        matrix = self._checked(matrix)
        dtype = np.min_scalar_type(self.n_classes - 1) if self.n_classes else np.dtype(np.float64)
        each = np.empty((len(self), len(matrix)), dtype=dtype)
        block = np.empty((2, BLOCK_ROWS), dtype=np.uint32)
        batch = np.empty((min(len(self), 1 + 2**18 // max(len(matrix), 1)), len(matrix)))
        for first in range(0, len(self), len(batch)):
            starts = self.starts[first : first + len(batch) + 1]
            _write_leaves(self.nodes, self.extras, starts, matrix, block, self.has_categories, batch)
            each[first : first + len(batch)] = batch[: len(starts) - 1]
        return each

    def _checked(self, matrix: FloatArray) -> FloatArray:
        matrix = read_only(matrix, np.float64)
        if matrix.ndim != 2 or matrix.shape[1] != self.n_features:
            raise InputError(
                f"The trees were grown on {self.n_features} features but the matrix has shape "
                f"{matrix.shape}. Pass one row a case, with the training columns."
            )
        return matrix


@kernel
def _has_categories(nodes: AnyArray) -> bool:
    index = 0
    while index < len(nodes) and kind_of(nodes[index]) < LEVEL_MASK:
        index += 1
    return index < len(nodes)


@inlined
def _find_leaves(
    nodes: AnyArray, extras: FloatArray, rows: FloatArray, block: AnyArray, has_categories: bool
) -> None:
    """Leave each row's leaf in `block[0]`. Rows descend level by level, so their memory waits overlap."""
    reached, moving = block[0], block[1]
    for row in range(len(rows)):
        reached[row] = 0
        moving[row] = row
    n_moving = len(rows) if len(nodes) > 1 else 0
    while n_moving:
        still_moving = 0
        for place in range(n_moving):
            mover = moving[place]
            child = next_node(nodes[reached[mover]], extras, rows[mover], has_categories)
            reached[mover] = child
            moving[np.uintp(still_moving)] = mover
            still_moving += kind_of(nodes[child]) > MIXED_LEAF
        n_moving = still_moving


@inlined
def _estimate(leaf: Any, extras: FloatArray) -> Any:
    """A mixed leaf lists its commonest class first."""
    return leaf["value"] if kind_of(leaf) == LEAF else extras[int(leaf["value"])]


@kernel
def _add_leaves(
    all_nodes: AnyArray,
    all_extras: FloatArray,
    starts: IntArray,
    matrix: FloatArray,
    block: AnyArray,
    has_categories: bool,
    n_classes: int,
    vote: bool,
    totals: FloatArray,
) -> None:
    for tree in range(len(starts) - 1):
        nodes, extras = all_nodes[starts[tree, 0] : starts[tree + 1, 0]], all_extras[starts[tree, 1] :]
        for first in range(0, len(matrix), BLOCK_ROWS):
            rows = matrix[first : first + BLOCK_ROWS]
            _find_leaves(nodes, extras, rows, block, has_categories)
            for row in range(len(rows)):
                leaf = nodes[block[0, row]]
                if n_classes == 0:
                    totals[first + row, 0] += leaf["value"]
                elif vote or kind_of(leaf) == LEAF:
                    totals[first + row, int(_estimate(leaf, extras))] += 1.0
                else:
                    pairs = extras[int(leaf["value"]) :]
                    for pair in range(int(leaf["child"])):
                        totals[first + row, int(pairs[2 * pair])] += pairs[2 * pair + 1]


@kernel
def _write_leaves(
    all_nodes: AnyArray,
    all_extras: FloatArray,
    starts: IntArray,
    matrix: FloatArray,
    block: AnyArray,
    has_categories: bool,
    each: FloatArray,
) -> None:
    for first in range(0, len(matrix), BLOCK_ROWS):
        rows = matrix[first : first + BLOCK_ROWS]
        for tree in range(len(starts) - 1):
            nodes, extras = all_nodes[starts[tree, 0] : starts[tree + 1, 0]], all_extras[starts[tree, 1] :]
            _find_leaves(nodes, extras, rows, block, has_categories)
            for row in range(len(rows)):
                each[tree, first + row] = _estimate(nodes[block[0, row]], extras)
