"""How a tree is stored, and how a row finds its way down.

A tree is an array of nodes, root first, and an array of `extras` for what does not fit in a node. A split's
children are `child` and `child + 1`. `test` is the feature, shifted past the node's kind:

    kind                      value                             child
    LEAF                      the mean, or the only class       0
    MIXED_LEAF                where its (class, share) pairs    the number of pairs
                              start in `extras`
    BLANK_LEFT, BLANK_RIGHT   the threshold: above goes right   the left child
    LEVEL_MASK                a bit for each slot sent right    the left child
    LEVEL_LIST                where a count and the ascending   the left child
                              slots sent right start

The heavier child of a split on a category is the left one, so that unseen levels go there.
"""

from typing import Any

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.trees.compiled import inlined

NODE = np.dtype([("value", np.float64), ("child", np.uint32), ("test", np.uint32)])
LEAF, MIXED_LEAF, BLANK_LEFT, BLANK_RIGHT, LEVEL_MASK, LEVEL_LIST = range(6)
KIND_BITS = 3
KIND_MASK = 2**KIND_BITS - 1
MASK_SLOTS = 53  # the whole numbers that a float holds exactly
LARGEST_WHOLE = 2.0**MASK_SLOTS


@inlined
def kind_of(node: Any) -> Any:
    return node["test"] & KIND_MASK


@inlined
def level_slot(value: float) -> int:
    """Number a category's cell: 0 for a blank, 1 for the unseen code, and the levels from 2."""
    code = value if value > -2.0 else -2.0
    return int(min(code, LARGEST_WHOLE)) + 2


@inlined
def _is_listed(extras: FloatArray, start: int, slot: int) -> bool:
    first, remaining = start + 1, int(extras[start])
    while remaining > 1:
        half = remaining >> 1
        first += half * (extras[first + half] <= slot)
        remaining -= half
    return bool(extras[first] == slot)


@inlined
def next_node(node: Any, extras: FloatArray, row: AnyArray, has_categories: bool) -> Any:
    """Return the child of a split that `row` goes to."""
    kind = kind_of(node)
    value = row[np.uintp(node["test"] >> KIND_BITS)]
    right = (value > node["value"]) | ((value != value) & (kind == BLANK_RIGHT))
    if has_categories:
        # Both tests are made and one is kept, because a branch on the kind would be a coin toss.
        in_mask = (int(min(abs(node["value"]), LARGEST_WHOLE)) >> min(level_slot(value), MASK_SLOTS)) & 1
        right = (right & (kind != LEVEL_MASK)) | ((in_mask == 1) & (kind == LEVEL_MASK))
        if kind == LEVEL_LIST:
            right = _is_listed(extras, int(node["value"]), level_slot(value))
    return np.uint32(node["child"] + right)
