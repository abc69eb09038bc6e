"""Subset splits: put the levels of a category in an order whose best cut is the best subset."""

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.trees.compiled import inlined, routine
from outfold.core.trees.scan import BETTER, Cut, is_allowed
from outfold.core.trees.summary import Summary
from outfold.core.trees.tally import add_to

POWER_STEPS = 4


@inlined
def tally_levels(ranks: AnyArray, items: AnyArray, cells: AnyArray, levels: AnyArray) -> int:
    """Sum the rows by level, list the levels present and return their number. Absent ones cost nothing."""
    n_present = 0
    for position in range(len(ranks)):
        level = ranks[position]
        levels[np.uintp(n_present)] = level
        n_present += cells[level]["count"] == 0
        add_to(cells[level], items[position])
    return n_present


@inlined
def number_places(levels: AnyArray, places: AnyArray) -> None:
    for place in range(len(levels)):
        places[levels[place]] = place


@inlined
def score_by_mean(levels: AnyArray, cells: AnyArray, scores: FloatArray) -> None:
    """For a number or two classes, the best subset is a cut of the levels sorted by mean."""
    for place in range(len(levels)):
        level = levels[place]
        scores[level] = cells[level]["amount"] / cells[level]["weight"]


@routine
def score_by_component(
    ranks: AnyArray,
    items: AnyArray,
    levels: AnyArray,
    cells: AnyArray,
    classes: AnyArray,
    scores: FloatArray,
) -> None:
    """Project each level's class shares on their first principal component, found by power iteration.

    This is a heuristic, for when there are too many subsets to try. It never builds the table of levels
    by classes. `classes` holds those present, and their `left` carries the component.
    """
    heaviest, weight = 0, 0.0
    for label in range(len(classes)):
        weight += classes[label]["total"]
        heaviest = label if classes[label]["total"] > classes[heaviest]["total"] else heaviest
    for label in range(len(classes)):
        # The slope separates classes that a start on the heaviest alone would leave tied for ever.
        classes[label]["left"] = (label == heaviest) + 0.25 * label / len(classes)
    for _ in range(POWER_STEPS):
        mean = 0.0
        for label in range(len(classes)):
            mean += classes[label]["left"] * classes[label]["total"] / weight
        for place in range(len(levels)):
            scores[levels[place]] = 0.0
        for position in range(len(ranks)):
            item = items[position]
            scores[ranks[position]] += item["weight"] * (classes[item["label"]]["left"] - mean)
        for place in range(len(levels)):
            scores[levels[place]] /= cells[levels[place]]["weight"]
        for label in range(len(classes)):
            classes[label]["left"] = 0.0
        for position in range(len(ranks)):
            item = items[position]
            classes[item["label"]]["left"] += item["weight"] * scores[ranks[position]]


@inlined
def tally_classes(
    ranks: AnyArray, items: AnyArray, places: AnyArray, subsets: FloatArray, n_labels: int
) -> None:
    for place in range(len(subsets)):
        for label in range(n_labels):
            subsets[place, label] = 0.0
    for position in range(len(ranks)):
        item = items[position]
        subsets[places[ranks[position]], item["label"]] += item["weight"]


@inlined
def try_subsets(
    levels: AnyArray,
    cells: AnyArray,
    subsets: FloatArray,
    classes: AnyArray,
    node: Summary,
    min_leaf: int,
    to_beat: float,
) -> Cut:
    """Try every subset, moving one level at a time (a Gray code). The best is moved to the front."""
    for label in range(node.n_labels):
        classes[label]["left"] = 0.0
    best, best_subset = Cut(to_beat, -1, 0, 0.0), 0
    subset, size, weight = 0, 0, 0.0
    for step in range(1, 1 << (len(levels) - 1)):
        moved = 0
        while not (step >> moved) & 1:
            moved += 1
        subset ^= 1 << moved
        sign = 2 * ((subset >> moved) & 1) - 1
        size += sign * cells[levels[moved]]["count"]
        weight += sign * cells[levels[moved]]["weight"]
        spread, share = 0.0, weight / node.weight
        for label in range(node.n_labels):
            tally = classes[label]
            tally["left"] += sign * subsets[moved, label]
            residual = tally["left"] - share * tally["total"]
            spread += residual * residual
        balance = weight * (node.weight - weight)
        if spread > best.gain * balance and is_allowed(node, size, balance, min_leaf):
            best, best_subset = Cut(spread / balance * BETTER, -1, size, weight), subset
    n_left = 0
    for place in range(len(levels)):
        if (best_subset >> place) & 1:
            levels[n_left], levels[place] = levels[place], levels[n_left]
            n_left += 1
    return Cut(best.gain, n_left - 1, best.left_size, best.left_weight)
