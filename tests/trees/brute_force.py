"""Slow, direct readings of CART's definitions, for the fast code to agree with."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from outfold.core.trees import nodes as layout


@dataclass
class Case:
    matrix: np.ndarray
    n_levels: np.ndarray
    target: np.ndarray
    n_classes: int
    weights: np.ndarray

    @property
    def arrays(self):
        return self.matrix, self.n_levels, self.target, self.n_classes, self.weights


def random_case(seed, n_rows, n_classes):
    """Smooth, tied and two-valued numbers, and categories, with blanks in about half the columns."""
    random = np.random.default_rng(seed)
    matrix = np.column_stack(
        [
            random.normal(size=n_rows),
            random.normal(size=n_rows).round(1),
            *(random.integers(n_values, size=n_rows) for n_values in (5, 2, 2)),
            random.integers(-1, 4, size=n_rows),
            random.choice([0, 7, 60, 90, 2000], size=n_rows),
        ]
    )
    signal = np.sin(matrix @ random.normal(size=7) * 0.7) + matrix[:, 0] + random.normal(size=n_rows)
    matrix[random.random(matrix.shape) < 0.2 * random.integers(2, size=7)] = np.nan
    target = signal.argsort().argsort() * n_classes // n_rows if n_classes else signal
    weights = random.uniform(0.2, 3, size=n_rows) if seed % 2 else np.ones(n_rows)
    return Case(matrix, np.array([0, 0, 0, 0, 2, 4, 2001]), target, n_classes, weights)


def impurity(case, rows):
    """The weighted squared error of the target, or of its class indicators (Gini)."""
    values = np.eye(case.n_classes)[case.target[rows]] if case.n_classes else case.target[rows, None]
    residuals = values - np.average(values, axis=0, weights=case.weights[rows])
    return float(case.weights[rows] @ (residuals**2).sum(axis=1))


def estimate(case, rows):
    if case.n_classes:
        return np.bincount(case.target[rows], case.weights[rows]).argmax()
    return np.average(case.target[rows], weights=case.weights[rows])


def losses(case, rows, guess):
    return (case.target[rows] != guess) * 1.0 if case.n_classes else (case.target[rows] - guess) ** 2


def every_split(case, rows):
    for column, n_levels in zip(case.matrix[rows].T, case.n_levels, strict=True):
        if n_levels:
            codes = np.nan_to_num(column, nan=-2)
            levels = np.unique(codes)
            for size in range(1, len(levels) // 2 + 1):
                yield from (np.isin(codes, subset) for subset in combinations(levels, size))
        else:
            for value in np.unique(column[~np.isnan(column)]):
                yield column > value
                yield (column > value) | np.isnan(column)


def lowest_impurity(case, rows, min_leaf):
    """The least impurity that any allowed split leaves, or None if there is none."""
    allowed = (right for right in every_split(case, rows) if min(right.sum(), (~right).sum()) >= min_leaf)
    return min(
        (impurity(case, rows[right]) + impurity(case, rows[~right]) for right in allowed), default=None
    )


def rows_by_node(tree, matrix, rows):
    """Route rows by the documented layout of nodes."""
    reached = {0: rows}
    for index, (value, child, test) in enumerate(tree.nodes.tolist()):
        kind, column = test & layout.KIND_MASK, matrix[reached[index], test >> layout.KIND_BITS]
        slots = np.nan_to_num(column + 2, nan=0)
        if kind in (layout.LEAF, layout.MIXED_LEAF):
            continue
        if kind == layout.LEVEL_MASK:
            right = np.isin(slots, [slot for slot in range(64) if int(value) >> slot & 1])
        elif kind == layout.LEVEL_LIST:
            right = np.isin(slots, tree.extras[int(value) + 1 :][: int(tree.extras[int(value)])])
        else:
            right = np.where(np.isnan(column), kind == layout.BLANK_RIGHT, column > value)
        reached[child], reached[child + 1] = reached[index][~right], reached[index][right]
    return reached


def children(tree, index):
    _, child, test = tree.nodes[index].tolist()
    return () if test & layout.KIND_MASK in (layout.LEAF, layout.MIXED_LEAF) else (child, child + 1)


def node_risks(case, tree, rows):
    reached = rows_by_node(tree, case.matrix, rows)
    total = case.weights[rows].sum()
    return {
        i: case.weights[own] @ losses(case, own, estimate(case, own)) / total for i, own in reached.items()
    }


def best_leaves(tree, risks, penalty, index=0):
    """The leaves of the smallest subtree that minimises risk plus `penalty` a leaf."""
    below = [leaf for child in children(tree, index) for leaf in best_leaves(tree, risks, penalty, child)]
    worth_it = below and sum(risks[leaf] + penalty for leaf in below) < risks[index] + penalty - 1e-13
    return below if worth_it else [index]


def weakest_links(tree, risks):
    """Breiman's sequence of penalties: from 0, the price at which the weakest branch stops paying."""

    def leaves_under(index, leaves):
        if index in leaves:
            return [index]
        return [leaf for child in children(tree, index) for leaf in leaves_under(child, leaves)]

    penalties = [0.0]
    while (leaves := set(best_leaves(tree, risks, penalties[-1]))) != {0}:
        branches = {index: leaves_under(index, leaves) for index in risks}
        penalties.append(
            min(
                (risks[i] - sum(map(risks.get, own))) / (len(own) - 1)
                for i, own in branches.items()
                if len(own) > 1
            )
        )
    return np.array(penalties)
