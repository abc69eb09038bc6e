"""Find the best cut of a sorted sequence of rows or tallies."""

from typing import NamedTuple

from outfold.core.arrays import AnyArray
from outfold.core.trees.compiled import inlined
from outfold.core.trees.summary import Summary

# A side lighter than this share of the node is lost in the rounding of the other.
LIGHTEST_SIDE = 1e-12
# A gain must be better by more than rounding, so that the first of equal cuts wins.
BETTER = 1 + 1e-12


class Cut(NamedTuple):
    """`gain` is the fall in impurity per unit of weight. `last` is the last place on the left, or -1."""

    gain: float
    last: int
    left_size: int
    left_weight: float


@inlined
def scan(
    items: AnyArray,
    order: AnyArray,
    codes: AnyArray,
    owners: AnyArray,
    classes: AnyArray,
    node: Summary,
    min_leaf: int,
    to_beat: float,
) -> Cut:
    """Return the best cut of `items[order]` that gains more than `to_beat`.

    A cut may fall only where `codes[owners[item]]` rises. Codes are far away in memory, so they are read
    only for a cut that would win.
    """
    best = Cut(to_beat, -1, 0, 0.0)
    weight = amount = squares = 0.0
    size = 0
    several = node.n_labels > 1
    if several:
        for label in range(node.n_labels):
            classes[label]["left"] = 0.0
    for place in range(len(order) - 1):
        item = items[order[place]]
        weight += item["weight"]
        amount += item["amount"]
        size += item["count"]
        # `spread` is the squared length of the left side's summed residuals.
        if several:
            tally = classes[item["label"]]
            squares += item["weight"] * (2 * tally["left"] + item["weight"])
            tally["left"] += item["weight"]
            spread = squares + weight * (weight * (1 - node.impurity) - 2 * amount)
        else:
            spread = amount * amount
        balance = weight * (node.weight - weight)
        if (
            spread > best.gain * balance
            and codes[owners[order[place]]] < codes[owners[order[place + 1]]]
            and is_allowed(node, size, balance, min_leaf)
        ):
            best = Cut(spread / balance * BETTER, place, size, weight)
    return best


@inlined
def is_allowed(node: Summary, left_size: int, balance: float, min_leaf: int) -> bool:
    return (min(left_size, node.size - left_size) >= min_leaf) & (
        balance > LIGHTEST_SIDE * node.weight * node.weight
    )
