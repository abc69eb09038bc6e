"""Load a node's rows as items, in a form that lets one search serve numbers and classes.

Gini impurity is the squared error of the class indicators. For a number, or where just two classes are
present, an item's `amount` is its weight times its residual. With more classes it is its weight times its
class's share, and its `label` numbers its class among those present.
"""

from typing import NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.trees.compiled import inlined


class Summary(NamedTuple):
    """`risk` is the squared error, or the misclassified weight. `impurity` is per unit of weight."""

    size: int
    weight: float
    n_labels: int
    impurity: float
    estimate: float
    risk: float


@inlined
def load_numbers(rows: AnyArray, target: FloatArray, weights: FloatArray, items: AnyArray) -> Summary:
    # Measured from the first row, equal targets give an exact mean and no impurity.
    origin = target[rows[0]]
    weight = total = 0.0
    for position in range(len(rows)):
        item, row = items[position], rows[position]
        item["weight"], item["amount"] = weights[row], target[row] - origin
        item["count"] = 1
        weight += item["weight"]
        total += item["weight"] * item["amount"]
    mean, risk = total / weight, 0.0
    for position in range(len(rows)):
        item = items[position]
        residual = item["amount"] - mean
        item["amount"] = item["weight"] * residual
        risk += item["amount"] * residual
    return Summary(len(rows), weight, 1, risk / weight, origin + mean, risk)


@inlined
def load_two_classes(rows: AnyArray, target: FloatArray, weights: FloatArray, items: AnyArray) -> Summary:
    """Do as `load_classes` for a table of two classes, whose totals fit in registers."""
    zeros = ones = 0.0
    for position in range(len(rows)):
        item, row = items[position], rows[position]
        item["weight"], item["amount"], item["count"], item["label"] = weights[row], target[row], 1, 0
        ones += item["weight"] * item["amount"]
        zeros += item["weight"] * (1 - item["amount"])
    weight = zeros + ones
    share = ones / weight
    if min(zeros, ones) > 0:
        for position in range(len(rows)):
            item = items[position]
            item["amount"] = item["weight"] * (item["amount"] - share)
    return Summary(len(rows), weight, 1, share * zeros / weight, 1.0 * (ones > zeros), min(zeros, ones))


@inlined
def load_classes(
    rows: AnyArray, target: FloatArray, weights: FloatArray, items: AnyArray, classes: AnyArray
) -> Summary:
    """Also leave the `code` and `total` of each class present in `classes[label]`."""
    n_present = 0
    for position in range(len(rows)):
        item, row = items[position], rows[position]
        code = np.uint32(target[row])
        if classes[code]["label"] < 0:
            classes[code]["label"] = n_present
            classes[n_present]["code"], classes[n_present]["total"] = code, 0.0
            n_present += 1
        item["weight"], item["label"], item["count"] = weights[row], classes[code]["label"], 1
        classes[item["label"]]["total"] += item["weight"]
    weight = squares = heaviest = 0.0
    commonest = 0
    for label in range(n_present):
        code, total = classes[label]["code"], classes[label]["total"]
        classes[code]["label"] = -1
        weight += total
        squares += total * total
        if total > heaviest or (total == heaviest and code < commonest):
            heaviest, commonest = total, int(code)
    impurity = 1.0 - squares / (weight * weight) if n_present > 1 else 0.0
    if n_present == 2:
        impurity /= 2
        share = classes[1]["total"] / weight
        for position in range(len(rows)):
            item = items[position]
            item["amount"], item["label"] = item["weight"] * (item["label"] - share), 0
    elif n_present > 2:
        per_weight = 1.0 / weight
        for position in range(len(rows)):
            item = items[position]
            item["amount"] = item["weight"] * classes[item["label"]]["total"] * per_weight
    n_labels = 1 if n_present == 2 else n_present
    return Summary(len(rows), weight, n_labels, impurity, float(commonest), weight - heaviest)
