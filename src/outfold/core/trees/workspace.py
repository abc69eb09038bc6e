"""The memory that one thread grows its trees in, allocated once and reused for every tree."""

from typing import NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.trees.nodes import NODE
from outfold.core.trees.sorting import DIGIT_BITS
from outfold.core.trees.training import Training, check_count

# A row of the node being split, or a tally of such rows. `summary.py` says what `amount` holds.
ITEM = np.dtype([("weight", np.float64), ("amount", np.float64), ("count", np.uint32), ("label", np.uint32)])
# What a node knows while its tree is a draft: its stretch of `rows`, and its estimate and risk as a leaf.
FACTS = np.dtype(
    [
        ("estimate", np.float64),
        ("risk", np.float64),
        ("start", np.int32),
        ("end", np.int32),
        ("depth", np.int32),
        ("parent", np.int32),
    ]
)
CLASS = np.dtype([("total", np.float64), ("left", np.float64), ("label", np.int32), ("code", np.int32)])
FEATURE = np.dtype(
    [("drawn", np.uint32), ("line", np.int32), ("blank", np.int32), ("constant_until", np.int32)]
)

MAX_CELLS = 4096
MAX_SUBSET_LEVELS = 8
# Keeping a feature sorted costs a little at every node; sorting it afresh costs more, but only when drawn.
KEEP_SORTED_SHARE = 0.6
FEW_VALUES = 16


class Limits(NamedTuple):
    max_features: int
    min_samples_leaf: int
    min_samples_split: int
    max_depth: int
    shuffle_features: bool = True


class Draft(NamedTuple):
    """A tree in the making. A child always comes after its parent."""

    nodes: AnyArray
    facts: AnyArray
    extras: FloatArray


class Scratch(NamedTuple):
    rows: AnyArray  # the table rows in the sample; each node owns a stretch
    leaf_rows: AnyArray  # `rows` as the tree itself left them
    weights: FloatArray  # by table row
    items: AnyArray  # the node's rows, by position in its stretch
    lines: AnyArray  # (depth parity, line, stretch): positions sorted by a feature that is kept sorted
    tallies: AnyArray  # items summed by rank and label
    cells: AnyArray  # running sums, all zero between searches
    scores: FloatArray  # by level
    subsets: FloatArray  # (level, class) weights
    classes: AnyArray
    features: AnyArray
    indices: AnyArray  # the lines named below
    spare: AnyArray


IDENTITY, ORDER, CODES, KEYS, LEVELS, BEST_LEVELS, PLACES = range(7)


def checked_limits(max_features: int, min_leaf: int, min_split: int, max_depth: int | None) -> Limits:
    depth = 2**31 - 1 if max_depth is None else max_depth
    check_count("max_features", max_features)
    check_count("min_samples_leaf", min_leaf)
    check_count("min_samples_split", min_split, lowest=2)
    check_count("max_depth", depth)
    return Limits(int(max_features), int(min_leaf), int(max(min_split, 2 * min_leaf)), int(depth))


def new_draft(n_rows: int, n_extras: int) -> Draft:
    return Draft(np.empty(2 * n_rows, dtype=NODE), np.empty(2 * n_rows, dtype=FACTS), np.empty(n_extras))


def new_scratch(training: Training, n_rows: int, max_features: int) -> Scratch:
    """Make room for samples of up to `n_rows` distinct rows."""
    n_distinct = np.diff(training.offsets)
    n_cells = max(MAX_CELLS, n_distinct[training.is_category].max(initial=0))
    length = max(n_rows, n_cells, 2**DIGIT_BITS) + 1
    kept = _kept_sorted(training, n_distinct, max_features)
    features = np.zeros(len(n_distinct), dtype=FEATURE)
    features["line"] = np.where(kept, np.cumsum(kept) - 1, -1)
    features["blank"] = np.where(np.isnan(training.values[training.offsets[1:] - 1]), n_distinct - 1, -1)
    classes = np.zeros(max(training.n_classes, 1), dtype=CLASS)
    classes["label"] = -1
    indices = np.zeros((PLACES + 1, length), dtype=np.uint32)
    indices[IDENTITY] = np.arange(length)
    return Scratch(
        rows=np.empty(n_rows, dtype=np.uint32),
        leaf_rows=np.empty(n_rows, dtype=np.uint32),
        weights=np.empty(len(training.target)),
        items=np.zeros(n_rows, dtype=ITEM),
        lines=np.empty((2, int(kept.sum()), length), dtype=np.uint32),
        tallies=np.zeros(MAX_CELLS + 1, dtype=ITEM),
        cells=np.zeros(n_cells, dtype=ITEM),
        scores=np.empty(n_cells),
        subsets=np.empty((MAX_SUBSET_LEVELS, len(classes))),
        classes=classes,
        features=features,
        indices=indices,
        spare=np.zeros((3, length), dtype=np.uint32),
    )


def _kept_sorted(training: Training, n_distinct: IntArray, max_features: int) -> AnyArray:
    often_drawn = max_features >= KEEP_SORTED_SHARE * len(n_distinct)
    return np.asarray(~training.is_category & (n_distinct > FEW_VALUES) & often_drawn)
