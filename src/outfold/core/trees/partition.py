"""Apply a split: write its node, and deal the rows to its children."""

from typing import Any

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.trees.compiled import inlined, routine
from outfold.core.trees.nodes import (
    BLANK_LEFT,
    BLANK_RIGHT,
    KIND_BITS,
    LEAF,
    LEVEL_LIST,
    LEVEL_MASK,
    MASK_SLOTS,
    kind_of,
    level_slot,
)
from outfold.core.trees.search import Split
from outfold.core.trees.sorting import MAX_RANKS, gather, sort_by_score


@inlined
def write_leaf(node: Any, estimate: float) -> None:
    node["value"], node["child"], node["test"] = estimate, 0, LEAF


@inlined
def write_ranks(node: Any, split: Split, left_is_heavier: bool) -> None:
    """Note the ranks on both sides of the cut, for `resolve_thresholds`."""
    blank_side = split.blank_side if split.blank_side >= 0 else int(not left_is_heavier)
    node["value"] = split.low * (MAX_RANKS + 1) + split.high
    node["test"] = (split.feature << KIND_BITS) | (BLANK_LEFT + blank_side)


@routine
def resolve_thresholds(nodes: AnyArray, values: FloatArray, offsets: IntArray, numeric: AnyArray) -> None:
    """Turn ranks into thresholds. Done for a whole tree at once, the waits for memory overlap."""
    n_numeric = 0
    for index in range(len(nodes)):
        numeric[np.uintp(n_numeric)] = index
        n_numeric += BLANK_LEFT <= kind_of(nodes[index]) <= BLANK_RIGHT
    for place in range(n_numeric):
        node = nodes[numeric[place]]
        first, ranks = offsets[node["test"] >> KIND_BITS], int(node["value"])
        low, high = values[first + ranks // (MAX_RANKS + 1)], values[first + (ranks & MAX_RANKS)]
        middle = low / 2 + high / 2
        # Between neighbouring floats, or beside an infinity, the middle does not separate the two.
        node["value"] = np.inf if np.isnan(high) else middle if low <= middle < high else low


@inlined
def write_levels(
    node: Any,
    feature: int,
    levels: AnyArray,
    values: FloatArray,
    slots: FloatArray,
    extras: FloatArray,
    used: int,
) -> int:
    """Record that `levels` go right. Returns how much of `extras` is then used, even if that is too much."""
    highest = mask = 0
    for place in range(len(levels)):
        slot = level_slot(values[levels[place]])
        slots[levels[place]] = slot
        highest = max(highest, slot)
        mask |= 1 << min(slot, MASK_SLOTS)
    if highest < MASK_SLOTS:
        node["value"], node["test"] = mask, (feature << KIND_BITS) | LEVEL_MASK
        return used
    node["value"], node["test"] = used, (feature << KIND_BITS) | LEVEL_LIST
    if used + 1 + len(levels) <= len(extras):
        sort_by_score(levels, slots)
        extras[used] = len(levels)
        for place in range(len(levels)):
            extras[used + 1 + place] = slots[levels[place]]
    return used + 1 + len(levels)


@inlined
def sides_by_rank(ranks: AnyArray, low: int, left_blank: int) -> None:
    """Replace each rank by its side: 0 for left and 1 for right."""
    for position in range(len(ranks)):
        ranks[position] = (ranks[position] > low) & (ranks[position] != left_blank)


@inlined
def sides_by_level(ranks: AnyArray, levels: AnyArray, right: AnyArray, side_of_level: AnyArray) -> None:
    for place in range(len(levels)):
        side_of_level[levels[place]] = 0
    for place in range(len(right)):
        side_of_level[right[place]] = 1
    gather(side_of_level, ranks, ranks)


@inlined
def deal_rows(rows: AnyArray, sides: AnyArray, right_rows: AnyArray) -> int:
    """Move the left rows to the front, stably, and return their number."""
    n_right = 0
    for position in range(len(rows)):
        row = rows[position]
        rows[np.uintp(position - n_right)] = row
        right_rows[np.uintp(n_right)] = row
        n_right += sides[position]
    tail = rows[len(rows) - n_right :]
    for position in range(n_right):
        tail[position] = right_rows[position]
    return len(rows) - n_right


@inlined
def deal_lines(source: AnyArray, sink: AnyArray, start: int, size: int, n_left: int, moves: AnyArray) -> None:
    """Split each sorted line in two, so that the children need no sort.

    `moves` comes as each row's side, and becomes twice its position in its child, plus its side.
    """
    n_right = 0
    for position in range(size):
        side = moves[position]
        moves[position] = 2 * (n_right if side else position - n_right) + side
        n_right += side
    for line in range(len(source)):
        parent, children = source[line][start:], sink[line][start:]
        left, right = 0, n_left
        for place in range(size):
            move = moves[parent[place]]
            side = move & 1
            children[np.uintp(left + side * (right - left))] = move >> 1
            right += side
            left += 1 - side
