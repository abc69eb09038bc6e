"""Search a node's features for its best split."""

from typing import NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray
from outfold.core.trees.categories import (
    number_places,
    score_by_component,
    score_by_mean,
    tally_classes,
    tally_levels,
    try_subsets,
)
from outfold.core.trees.compiled import inlined
from outfold.core.trees.scan import Cut, clear, scan, tally_values
from outfold.core.trees.sorting import sort_by_score, sort_rows
from outfold.core.trees.summary import Summary
from outfold.core.trees.training import Training
from outfold.core.trees.workspace import (
    BEST_LEVELS,
    CODES,
    IDENTITY,
    LEVELS,
    MAX_CELLS,
    MAX_SUBSET_LEVELS,
    ORDER,
    PLACES,
    Scratch,
)

NO_SPLIT, CONSTANT = -1, -2


class Split(NamedTuple):
    """For a number, ranks up to `low` go left, and `high` is the next rank present.

    For a category, `BEST_LEVELS` lists the `high` levels present, and those up to place `low` go left.
    `blank_side` is 0 for left and 1 for right, or -1 if the node has no blank.
    """

    feature: int
    cut: Cut
    low: int
    high: int
    blank_side: int


@inlined
def no_split(reason: int) -> Split:
    return Split(reason, Cut(-1.0, -1, 0, 0.0), 0, 0, -1)


@inlined
def split_number(
    training: Training,
    scratch: Scratch,
    feature: int,
    start: int,
    parity: int,
    node: Summary,
    min_leaf: int,
    to_beat: float,
) -> Split:
    """Get the rows in order by the cheapest route, then scan with the blanks last, and again first."""
    rows, ranks = scratch.rows[start : start + node.size], training.ranks[feature]
    n_ranks = training.offsets[feature + 1] - training.offsets[feature]
    items, codes, owners, order = scratch.items, ranks, rows, scratch.indices[ORDER][: node.size]
    line, n_cells = scratch.features[feature]["line"], 0
    if line >= 0:
        order = scratch.lines[parity, line][start : start + node.size]
    elif n_ranks * node.n_labels <= min(node.size, MAX_CELLS):
        items, codes, owners = scratch.cells, scratch.indices[CODES], scratch.indices[IDENTITY]
        filled = scratch.indices[ORDER]
        n_cells = tally_values(ranks, rows, scratch.items, n_ranks, node.n_labels, items, filled, codes)
        order = filled[:n_cells]
    else:
        sort_rows(ranks, rows, n_ranks, order, scratch.spare)

    highest = codes[owners[order[len(order) - 1]]]
    best = no_split(CONSTANT)
    if codes[owners[order[0]]] != highest:
        best = no_split(NO_SPLIT)
        has_blank = highest == n_ranks - 1 and np.isnan(training.values[training.offsets[feature + 1] - 1])
        for blanks_first in range(1 + has_blank):
            if blanks_first:
                _rotate_blanks(order, codes, owners, scratch.spare[0])
                order = scratch.spare[0][: len(order)]
            cut = scan(items, order, codes, owners, scratch.classes, node, min_leaf, to_beat)
            if cut.last >= 0:
                low, high = codes[owners[order[cut.last]]], codes[owners[order[cut.last + 1]]]
                best = Split(feature, cut, _index(low), _index(high), 1 - blanks_first if has_blank else -1)
                to_beat = cut.gain
    clear(scratch.cells, order[:n_cells])
    return best


@inlined
def _index(code: int) -> int:
    return np.int64(code)  # type: ignore[return-value]


@inlined
def _rotate_blanks(order: AnyArray, codes: AnyArray, owners: AnyArray, rotated: AnyArray) -> None:
    size, n_blanks = len(order), 1
    while codes[owners[order[size - 1 - n_blanks]]] == codes[owners[order[size - 1]]]:
        n_blanks += 1
    for place in range(n_blanks):
        rotated[place] = order[size - n_blanks + place]
    rest = rotated[n_blanks:]
    for place in range(size - n_blanks):
        rest[place] = order[place]


@inlined
def split_category(
    ranks: AnyArray, scratch: Scratch, feature: int, start: int, node: Summary, min_leaf: int, to_beat: float
) -> Split:
    """A blank is a level like any other."""
    rows, cells, places = scratch.rows[start : start + node.size], scratch.cells, scratch.indices[PLACES]
    n_present = tally_levels(ranks, rows, scratch.items, cells, scratch.indices[LEVELS])
    levels = scratch.indices[LEVELS][:n_present]
    if n_present == 1:
        clear(cells, levels)
        return no_split(CONSTANT)
    if node.n_labels > 1 and n_present <= MAX_SUBSET_LEVELS:
        number_places(levels, places)
        tally_classes(ranks, rows, scratch.items, places, scratch.subsets[:n_present], node.n_labels)
        cut = try_subsets(levels, cells, scratch.subsets, scratch.classes, node, min_leaf, to_beat)
        last_level = cut.last
    else:
        items, order, codes, owners = cells, levels, places, scratch.indices[IDENTITY]
        if node.n_labels == 1:
            score_by_mean(levels, cells, scratch.scores)
        else:
            present = scratch.classes[: node.n_labels]
            score_by_component(ranks, rows, scratch.items, levels, cells, present, scratch.scores)
        sort_by_score(levels, scratch.scores)
        number_places(levels, places)
        if node.n_labels > 1:
            items, order = scratch.items, scratch.indices[ORDER][: node.size]
            owners = scratch.indices[CODES][: node.size]
            for position in range(node.size):
                owners[position] = ranks[rows[position]]
            sort_rows(places, owners, n_present, order, scratch.spare)
        cut = scan(items, order, codes, owners, scratch.classes, node, min_leaf, to_beat)
        last_level = _index(codes[owners[order[max(cut.last, 0)]]])
    clear(cells, levels)
    if cut.last < 0:
        return no_split(NO_SPLIT)
    for place in range(n_present):
        scratch.indices[BEST_LEVELS, place] = levels[place]
    return Split(feature, cut, last_level, n_present, -1)
