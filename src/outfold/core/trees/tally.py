"""Sum the rows of a node that share a rank and a label. With few distinct values, that spares a sort."""

from typing import Any

import numpy as np

from outfold.core.arrays import AnyArray
from outfold.core.trees.compiled import inlined
from outfold.core.trees.summary import Summary
from outfold.core.trees.workspace import MAX_CELLS


@inlined
def add_to(cell: Any, item: Any) -> None:
    cell["weight"] += item["weight"]
    cell["amount"] += item["amount"]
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
    rows: AnyArray,
    items: AnyArray,
    n_ranks: int,
    n_labels: int,
    cells: AnyArray,
    tallies: AnyArray,
    codes: AnyArray,
) -> int:
    """Write the sums to `tallies` by ascending rank, and their ranks to `codes`. Returns their number."""
    # An addition waits for the last one to the same cell, so neighbouring rows take different copies.
    n_cells = n_ranks * n_labels
    shift = 2 * (n_cells * 12 <= min(len(rows), MAX_CELLS)) + (n_cells * 64 <= min(len(rows), 512))
    n_copies = 1 << shift
    for position in range(len(rows)):
        item = items[position]
        cell = ranks[rows[position]] * n_labels + item["label"]
        add_to(cells[np.uintp((cell << shift) + (position & (n_copies - 1)))], item)
    n_filled = rank = label = 0
    for first in range(0, n_cells << shift, n_copies):
        weight, amount, count = 0.0, 0.0, 0
        for copy in range(n_copies):
            part = cells[np.uintp(first + copy)]
            weight, amount, count = weight + part["weight"], amount + part["amount"], count + part["count"]
            clear(part)
        tally = tallies[np.uintp(n_filled)]
        tally["weight"], tally["amount"], tally["count"], tally["label"] = weight, amount, count, label
        codes[np.uintp(n_filled)] = rank
        n_filled += count > 0
        label += 1
        rank += label == n_labels
        label *= label != n_labels
    return n_filled


@inlined
def tally_two_values(
    ranks: AnyArray, rows: AnyArray, items: AnyArray, node: Summary, tallies: AnyArray, codes: AnyArray
) -> int:
    """Do as `tally_rows` for two ranks and one label, where the sums fit in registers."""
    weight, amount, count = 0.0, 0.0, 0
    for position in range(len(rows)):
        item, rank = items[position], ranks[rows[position]]
        weight, amount, count = weight + rank * item["weight"], amount + rank * item["amount"], count + rank
    low, high = tallies[0], tallies[1]
    # The residuals of a node sum to zero.
    low["weight"], low["amount"], low["count"] = node.weight - weight, -amount, node.size - count
    high["weight"], high["amount"], high["count"] = weight, amount, count
    codes[0], codes[1] = 0, 1
    return 1 + (0 < count < node.size)
