"""Sum the rows of a node that share a rank and a label. With few distinct values, that spares a sort."""

from typing import Any

import numpy as np

from outfold.core.arrays import AnyArray
from outfold.core.trees.compiled import inlined
from outfold.core.trees.summary import Summary
from outfold.core.trees.vectors import add_pair
from outfold.core.trees.workspace import MAX_CELLS


@inlined
def add_to(cell: Any, item: Any) -> None:
    add_pair(cell, item)  # weight and amount
    cell["count"] += item["count"]


@inlined
def clear(cell: Any) -> None:
    cell["weight"], cell["amount"], cell["count"] = 0.0, 0.0, 0


@inlined
def is_worth_tallying(n_ranks: int, node: Summary) -> bool:
    return n_ranks * node.n_labels <= min(node.size, MAX_CELLS)


@inlined
def tally_rows(
    ranks: AnyArray,
    items: AnyArray,
    n_ranks: int,
    n_labels: int,
    cells: AnyArray,
    tallies: AnyArray,
) -> int:
    """Write the sums to `tallies` by ascending rank, and their ranks over `ranks`. Returns their number."""
    # An addition waits for the last one to the same cell, so neighbouring rows take different copies.
    n_cells = n_ranks * n_labels
    shift = 2 * (n_cells * 12 <= min(len(ranks), MAX_CELLS)) + (n_cells * 64 <= min(len(ranks), 512))
    n_copies = 1 << shift
    if n_labels == 1:
        for position in range(len(ranks)):
            cell = (ranks[position] << shift) | (position & (n_copies - 1))
            add_to(cells[np.uintp(cell)], items[position])
    else:
        for position in range(len(ranks)):
            cell = ranks[position] * n_labels + items[position]["label"]
            add_to(cells[np.uintp((cell << shift) | (position & (n_copies - 1)))], items[position])
    n_filled = rank = label = 0
    for first in range(0, n_cells << shift, n_copies):
        weight, amount, count = 0.0, 0.0, 0
        for copy in range(n_copies):
            part = cells[np.uintp(first + copy)]
            weight, amount, count = weight + part["weight"], amount + part["amount"], count + part["count"]
            clear(part)
        tally = tallies[np.uintp(n_filled)]
        tally["weight"], tally["amount"], tally["count"], tally["label"] = weight, amount, count, label
        ranks[np.uintp(n_filled)] = rank
        n_filled += count > 0
        label += 1
        rank += label == n_labels
        label *= label != n_labels
    return n_filled


@inlined
def tally_two_values(ranks: AnyArray, items: AnyArray, node: Summary, tallies: AnyArray) -> int:
    """Do as `tally_rows` for two ranks and one label, where the sums fit in registers."""
    weight, amount, count = 0.0, 0.0, 0
    for position in range(len(ranks)):
        item, rank = items[position], ranks[position]
        weight, amount, count = weight + rank * item["weight"], amount + rank * item["amount"], count + rank
    low, high = tallies[0], tallies[1]
    # The residuals of a node sum to zero.
    low["weight"], low["amount"], low["count"] = node.weight - weight, -amount, node.size - count
    high["weight"], high["amount"], high["count"] = weight, amount, count
    ranks[0], ranks[1] = 0, 1
    return 1 + (0 < count < node.size)
