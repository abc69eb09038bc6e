"""The geometry of orientation ordering (Martínez-Muñoz and Suárez, ICML 2006).

A tree's signature vector is +1 on the rows it gets right and -1 on the others. Here it is given as `hits`,
booleans of shape (n_trees, n_rows). A row of weight w counts as w copies of that row.
"""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import AnyArray, BoolArray, FloatArray
from outfold.core.trees.compiled import kernel, read_only

ROUNDING = 1e-12
ALL_RIGHT = "Every tree is right on every training row, so the reference vector vanishes"
EQUAL_MARGINS = "Every training row has the same margin, so the reference vector vanishes"
ZERO_MEAN = "The mean signature is zero, so the reference vector is undefined"


@dataclass(frozen=True)
class Orientation:
    """Where the reference vector is `degenerate`, the diagonal stands in: angles then follow accuracy."""

    mean_signature: FloatArray
    reference: FloatArray
    angles: FloatArray
    degenerate: str | None


def reference_vector(mean_signature: FloatArray, weights: FloatArray) -> tuple[float, FloatArray]:
    """Return λ and `1 + λ * mean_signature`: the part of the diagonal perpendicular to the mean signature."""
    multiplier = -float((weights * mean_signature).sum() / (weights * mean_signature**2).sum())
    return multiplier, 1 + multiplier * mean_signature


def orient(hits: BoolArray, weights: FloatArray) -> Orientation:
    """Measure each signature's angle to the reference vector, in radians, in two passes over `hits`."""
    flags = read_only(hits, np.bool_).view(np.uint8)
    mean_signature = 2 * flags.sum(axis=0, dtype=np.uint32) / len(flags) - 1
    counted = mean_signature[weights > 0]
    reference, degenerate = np.ones(len(weights)), None
    if np.ptp(counted) > 0:
        reference = reference_vector(mean_signature, weights)[1]
    else:
        degenerate = {1.0: ALL_RIGHT, 0.0: ZERO_MEAN}.get(counted[0], EQUAL_MARGINS)
    pull = weights * reference
    pull_on_hits = np.empty(len(flags))
    _sum_over_hits(flags, pull, pull_on_hits)
    length = max(np.sqrt(weights.sum() * (pull * reference).sum()), np.finfo(np.float64).tiny)
    # Rounding keeps equal angles equal, and a right angle exact.
    cosines = np.round((2 * pull_on_hits - pull.sum()) / length / ROUNDING) * ROUNDING
    return Orientation(mean_signature, reference, np.arccos(np.clip(cosines, -1, 1)), degenerate)


def signature_steps(hits: BoolArray, weights: FloatArray) -> FloatArray:
    """Project each signature on the axes of the paper's Figure 2, shape (n_trees, 3).

    x is along the reference vector and z along the mean signature. y is perpendicular to both, towards
    the first tree that leaves their plane. An axis that does not exist gives zeros.
    """
    orientation = orient(hits, weights)
    metric = weights / weights.mean()

    def unit(vector: FloatArray, *others: FloatArray) -> FloatArray:
        for other in others:
            vector = vector - (metric * vector * other).sum() * other
        length = np.sqrt((metric * vector**2).sum())
        return vector / length if length > 1e-6 else np.zeros_like(vector)

    z = unit(orientation.mean_signature)
    x = unit(orientation.reference, z)
    y = next((axis for row in hits if (axis := unit(2.0 * row - 1, z, x)).any()), np.zeros_like(z))
    flags = read_only(hits, np.bool_).view(np.uint8)
    steps = np.empty((3, len(hits)))
    for step, axis in zip(steps, (x, y, z), strict=True):
        _sum_over_hits(flags, metric * axis, step)
        step[:] = 2 * step - (metric * axis).sum()
    return steps.T


@kernel
def _sum_over_hits(flags: AnyArray, values: FloatArray, sums: FloatArray) -> None:
    n_rows = len(values)
    for tree in range(len(flags)):
        hit = flags[tree]
        # Four running sums, because one would wait on each addition.
        first = second = third = fourth = 0.0
        for quad in range(n_rows >> 2):
            first += hit[4 * quad] * values[4 * quad]
            second += hit[4 * quad + 1] * values[4 * quad + 1]
            third += hit[4 * quad + 2] * values[4 * quad + 2]
            fourth += hit[4 * quad + 3] * values[4 * quad + 3]
        for row in range(n_rows & ~3, n_rows):
            first += hit[row] * values[row]
        sums[tree] = (first + second) + (third + fourth)
