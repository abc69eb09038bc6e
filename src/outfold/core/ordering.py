"""Order a pool so that its first trees make the best small ensemble, and say where to cut it.

Ordering is fitting: it may see training rows only.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from outfold.core.arrays import AnyArray, BoolArray, FloatArray, IntArray
from outfold.core.greedy import Objective, SquaredError, greedy_path, residual_gram
from outfold.core.orientation import orient
from outfold.core.trees.ensemble import Trees
from outfold.core.trees.training import checked_target, checked_weights, power_of_two
from outfold.core.voting import VoteError
from outfold.errors import InputError, near_match

Method = Literal["orientation", "reduce_error"]
AngleCut = Literal["mean_angle", "right_angle"]
Cut = AngleCut | int | float | None

MAX_VOTING_CLASSES = 2**16
GRAM_ROWS = 16_384
NO_ACUTE_ANGLE = "Every signature is perpendicular to the reference vector"


@dataclass(frozen=True)
class Ordering:
    """`order` lists trees best first. `angles` are in radians and in pool order; reduce-error has none."""

    order: IntArray
    angles: FloatArray | None
    n_kept: int
    fallback: str | None = None

    @property
    def kept(self) -> IntArray:
        return self.order[: self.n_kept]


def order_pool(
    trees: Trees,
    matrix: FloatArray,
    target: AnyArray,
    n_classes: int,
    weights: FloatArray | None,
    *,
    method: Method | None = None,
    cut: Cut = None,
    complete: bool = True,
) -> Ordering:
    """Order and cut `trees` by their predictions on training rows. See `order_predictions`."""
    if n_classes != trees.n_classes:
        raise InputError(f"n_classes is {n_classes} but the pool has {trees.n_classes}. Pass the pool's.")
    shape = len(trees), len(matrix)
    return _order(
        lambda rows: trees.predict_each(matrix[rows]),
        shape,
        target,
        n_classes,
        weights,
        method,
        cut,
        complete,
    )


def order_predictions(
    each: AnyArray,
    target: AnyArray,
    n_classes: int,
    weights: FloatArray | None,
    *,
    method: Method | None = None,
    cut: Cut = None,
    complete: bool = True,
) -> Ordering:
    """Order any pool from its members' numbers or class codes, shape (n_members, n_rows).

    `method` defaults to orientation for classes and to reduce-error for numbers. `cut` is a size, a
    fraction of the pool, or for orientation `"right_angle"` (angles below π/2) or `"mean_angle"` (below
    the mean of those, the default). Reduce-error keeps a fifth of the pool plus one by default. Unless
    `complete`, `order` lists only the kept members, and the rest are never sorted.
    """
    if each.ndim != 2:
        raise InputError(f"The predictions have shape {each.shape}. Pass (n_members, n_rows).")
    if n_classes and each.size and not 0 <= each.min() <= each.max() < n_classes:
        raise InputError(f"The votes run from {each.min()} to {each.max()}. Pass codes below {n_classes}.")
    return _order(lambda rows: each[:, rows], each.shape, target, n_classes, weights, method, cut, complete)


def _order(
    predict: Callable[[slice], AnyArray],
    shape: tuple[int, ...],
    target: AnyArray,
    n_classes: int,
    weights: FloatArray | None,
    method: Method | None,
    cut: Cut,
    complete: bool,
) -> Ordering:
    n_members, n_rows = shape
    method = checked_method(method, cut, n_classes)
    if 0 in shape:
        raise InputError(f"There are {n_members} members and {n_rows} rows. Pass at least one of each.")
    numbers, weights = checked_target(target, n_rows, n_classes), checked_weights(weights, n_rows)
    if method == "orientation":
        hits = predict(slice(None)) == numbers.astype(np.min_scalar_type(n_classes - 1))
        return _by_orientation(hits, weights, cut, complete)
    objective: Objective
    if n_classes:
        objective = VoteError(predict(slice(None)), numbers.astype(np.int64), n_classes, weights)
    else:
        objective = SquaredError(_scaled_gram(predict, n_members, numbers, weights))
    n_kept = n_members // 5 + 1 if cut is None else _fixed_size(cut, n_members)
    path = greedy_path(objective, n_members if complete else n_kept, replace=False)
    return Ordering(path.order, None, n_kept)


def checked_method(method: Method | None, cut: Cut, n_classes: int) -> Method:
    """Return the method that applies, or refuse settings that do not go together."""
    if method is None:
        method = "orientation" if n_classes else "reduce_error"
    if method not in get_args(Method):
        raise InputError(f"The ordering method is {method!r}. {near_match(str(method), get_args(Method))}")
    if method == "orientation" and not n_classes:
        raise InputError(
            "Orientation ordering needs classes, and the target is a number. Use 'reduce_error'."
        )
    if method == "reduce_error" and n_classes > MAX_VOTING_CLASSES:
        raise InputError(
            f"Reduce-error takes {MAX_VOTING_CLASSES:,} classes, not {n_classes:,}. Use 'orientation'."
        )
    if isinstance(cut, str):
        if cut not in get_args(AngleCut):
            raise InputError(f"The cut is {cut!r}. {near_match(cut, get_args(AngleCut))}")
        if method != "orientation":
            raise InputError(
                f"The cut {cut!r} needs angles, and {method!r} has none. Pass a size or fraction."
            )
    elif cut is not None:
        _fixed_size(cut, 1)
    return method


def smallest(values: FloatArray, count: int) -> IntArray:
    """Return the first `count` places of a stable sort, having sorted only those and their ties."""
    bound = np.partition(values, count - 1)[count - 1]
    within = np.flatnonzero(values <= bound)
    return within[np.argsort(values[within], kind="stable")[:count]]


def _by_orientation(hits: BoolArray, weights: FloatArray, cut: Cut, complete: bool) -> Ordering:
    orientation = orient(hits, weights)
    angles, reason = orientation.angles, orientation.degenerate
    acute = angles[angles < np.pi / 2]
    if reason is None and not len(acute):
        reason = NO_ACUTE_ANGLE
    fallback = None
    if cut is not None and not isinstance(cut, str):
        n_kept = _fixed_size(cut, len(hits))
        fallback = reason and f"{reason}: the first {n_kept} trees are kept."
    elif reason:
        n_kept, fallback = len(hits), f"{reason}: the whole pool is kept."
    elif cut == "right_angle":
        n_kept = len(acute)
    elif not (n_kept := int((acute < acute.mean() - 1e-12).sum())):
        n_kept, fallback = len(acute), "The acute angles are all equal: all their trees are kept."
    return Ordering(smallest(angles, len(hits) if complete else n_kept), angles, n_kept, fallback)


def _fixed_size(cut: object, n_trees: int) -> int:
    if isinstance(cut, int | np.integer) and not isinstance(cut, bool) and cut >= 1:
        return min(int(cut), n_trees)
    if isinstance(cut, float | np.floating) and 0 < cut <= 1:
        return max(1, round(float(cut) * n_trees))
    raise InputError(f"The cut is {cut!r}. Pass a size of 1 or more, or a fraction above 0 and up to 1.")


def _scaled_gram(
    predict: Callable[[slice], AnyArray], n_members: int, target: FloatArray, weights: FloatArray
) -> FloatArray:
    """Sum the residuals' products a block of rows at a time, on a scale where no square overflows."""
    gram, scale = np.zeros((n_members, n_members)), power_of_two(target[weights > 0])
    for first in range(0, len(target), GRAM_ROWS):
        rows = slice(first, first + GRAM_ROWS)
        if weights[rows].any():
            residuals = np.where(weights[rows] > 0, predict(rows) - target[rows], 0.0) / scale
            gram += residual_gram(residuals, weights[rows]) * weights[rows].sum()
    if not np.isfinite(gram).all():
        member = np.argmin(np.isfinite(np.diag(gram)))
        raise InputError(f"Member {member} predicts NaN or infinity. Remove it before ordering.")
    return gram
