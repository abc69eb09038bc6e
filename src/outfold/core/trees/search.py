"""Search one feature of a node for its best split.

A search reads a `Column`: the node's rows, or where the feature has few values their tallies.
"""

from typing import NamedTuple

from outfold.core.arrays import AnyArray
from outfold.core.trees.categories import (
    number_places,
    score_by_component,
    score_by_mean,
    tally_classes,
    tally_levels,
    try_subsets,
)
from outfold.core.trees.compiled import as_index, inlined
from outfold.core.trees.ranks import read_ranks
from outfold.core.trees.scan import Cut, scan
from outfold.core.trees.sorting import gather, sort_by_score, sort_ranks
from outfold.core.trees.summary import Summary
from outfold.core.trees.tally import clear, is_worth_tallying, tally_rows, tally_two_values
from outfold.core.trees.training import Training, count_ranks
from outfold.core.trees.workspace import (
    BEST_LEVELS,
    CODES,
    IDENTITY,
    KEYS,
    LEVELS,
    MAX_SUBSET_LEVELS,
    ORDER,
    PLACES,
    Scratch,
)

NO_SPLIT, CONSTANT = -1, -2
MANY_LEVELS = 16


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


class Column(NamedTuple):
    feature: int
    items: AnyArray
    ranks: AnyArray


@inlined
def no_split(reason: int) -> Split:
    return Split(reason, Cut(-1.0, -1, 0, 0.0), 0, 0, -1)


@inlined
def split_feature(
    training: Training,
    scratch: Scratch,
    feature: int,
    start: int,
    parity: int,
    node: Summary,
    min_leaf: int,
    to_beat: float,
) -> Split:
    """Return the feature's best split if it gains more than `to_beat`, by the cheapest route."""
    n_ranks, line = count_ranks(training, feature), scratch.features[feature]["line"]
    items, rows, order = scratch.items, scratch.rows[start : start + node.size], scratch.indices[ORDER]
    owners, ranks = scratch.indices[IDENTITY][: node.size], scratch.indices[CODES][: node.size]
    if line >= 0:
        owners, ranks, order = rows, training.ranks.by_feature[feature], scratch.lines[parity, line][start:]
    else:
        read_ranks(training.ranks, feature, n_ranks, rows, ranks)
        if is_worth_tallying(n_ranks, node):
            if n_ranks == 2 and node.n_labels == 1:
                size = tally_two_values(ranks, items, node, scratch.tallies)
            else:
                size = tally_rows(ranks, items, n_ranks, node.n_labels, scratch.cells, scratch.tallies)
            items, owners, order = scratch.tallies, owners[:size], owners
        elif not training.is_category[feature]:
            sort_ranks(ranks, n_ranks, order, scratch.spare)
    if training.is_category[feature]:
        column = Column(feature, items, ranks[: len(owners)])
        return _split_category(column, n_ranks, scratch, node, min_leaf, to_beat)
    column = Column(feature, items, ranks)
    return _split_number(column, owners, order[: len(owners)], scratch, node, min_leaf, to_beat)


@inlined
def _split_number(
    column: Column,
    owners: AnyArray,
    order: AnyArray,
    scratch: Scratch,
    node: Summary,
    min_leaf: int,
    to_beat: float,
) -> Split:
    """Scan with the blanks last, and again with them first. Item i has the rank `ranks[owners[i]]`."""
    feature, items, ranks = column
    highest = ranks[owners[order[len(order) - 1]]]
    if ranks[owners[order[0]]] == highest:
        return no_split(CONSTANT)
    best, has_blank = no_split(NO_SPLIT), highest == scratch.features[feature]["blank"]
    for blanks_first in range(1 + has_blank):
        if blanks_first:
            _rotate_blanks(order, ranks, owners, scratch.spare[0])
            order = scratch.spare[0][: len(order)]
        cut = scan(items, order, ranks, owners, scratch.classes, node, min_leaf, to_beat)
        if cut.last >= 0:
            low, high = ranks[owners[order[cut.last]]], ranks[owners[order[cut.last + 1]]]
            best = Split(feature, cut, as_index(low), as_index(high), 1 - blanks_first if has_blank else -1)
            to_beat = cut.gain
    return best


@inlined
def _rotate_blanks(order: AnyArray, ranks: AnyArray, owners: AnyArray, rotated: AnyArray) -> None:
    size, n_blanks = len(order), 1
    while ranks[owners[order[size - 1 - n_blanks]]] == ranks[owners[order[size - 1]]]:
        n_blanks += 1
    for place in range(n_blanks):
        rotated[place] = order[size - n_blanks + place]
    rest = rotated[n_blanks:]
    for place in range(size - n_blanks):
        rest[place] = order[place]


@inlined
def _split_category(
    column: Column, n_ranks: int, scratch: Scratch, node: Summary, min_leaf: int, to_beat: float
) -> Split:
    """A blank is a level like any other."""
    feature, items, ranks = column
    n_present = tally_levels(ranks, items, scratch.cells, scratch.indices[LEVELS])
    levels = scratch.indices[LEVELS][:n_present]
    best = no_split(CONSTANT if n_present == 1 else NO_SPLIT)
    # Among many levels some subset fits by chance, and would crowd out every real split.
    handicap = node.impurity * (n_present - 2) / max(node.size - 2, 1) if n_ranks > MANY_LEVELS else 0.0
    if n_present > 1 and handicap + to_beat < node.impurity:
        cut = _cut_levels(
            column, levels, scratch, node, min_leaf, to_beat + handicap if to_beat >= 0 else to_beat
        )
        if cut.last >= 0:
            for place in range(n_present):
                scratch.indices[BEST_LEVELS, place] = levels[place]
            counted = Cut(max(cut.gain - handicap, 0.0), cut.last, cut.left_size, cut.left_weight)
            best = Split(feature, counted, cut.last, n_present, -1)
    for place in range(n_present):
        clear(scratch.cells[levels[place]])
    return best


@inlined
def _cut_levels(
    column: Column, levels: AnyArray, scratch: Scratch, node: Summary, min_leaf: int, to_beat: float
) -> Cut:
    """Reorder `levels` so that the best subset comes first. The cut's `last` is a place among them."""
    _, items, ranks = column
    cells, places, classes = scratch.cells, scratch.indices[PLACES], scratch.classes
    if node.n_labels == 1:
        score_by_mean(levels, cells, scratch.scores)
    elif len(levels) <= MAX_SUBSET_LEVELS:
        number_places(levels, places)
        tally_classes(ranks, items, places, scratch.subsets[: len(levels)], node.n_labels)
        return try_subsets(levels, cells, scratch.subsets, classes, node, min_leaf, to_beat)
    else:
        score_by_component(ranks, items, levels, cells, classes[: node.n_labels], scratch.scores)
    sort_by_score(levels, scratch.scores)
    number_places(levels, places)
    if node.n_labels == 1:
        items, order, item_levels = cells, levels, scratch.indices[IDENTITY]
    else:
        order, item_levels = scratch.indices[ORDER][: len(ranks)], ranks
        gather(places, item_levels, scratch.indices[KEYS])
        sort_ranks(scratch.indices[KEYS][: len(ranks)], len(levels), scratch.indices[ORDER], scratch.spare)
    cut = scan(items, order, places, item_levels, classes, node, min_leaf, to_beat)
    last = as_index(places[item_levels[order[cut.last]]]) if cut.last >= 0 else -1
    return Cut(cut.gain, last, cut.left_size, cut.left_weight)
