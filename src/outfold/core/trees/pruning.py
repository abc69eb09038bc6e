"""Cost-complexity pruning: each split's strength, and the penalty that held-out rows favour.

A split's strength is the penalty per leaf at which it is pruned away: the subtree for a penalty keeps the
splits that are stronger. The cost is misclassified weight, or squared error, per unit of weight.
"""

from typing import NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.trees.compiled import as_index, inlined, routine
from outfold.core.trees.nodes import next_node
from outfold.core.trees.sorting import sort_by_score
from outfold.core.trees.workspace import Draft

# A split with those below it that fall when it does, and its place in a heap of such branches.
BRANCH = np.dtype([("gain", np.float64), ("splits", np.int64), ("left", np.int64), ("right", np.int64)])
ROUNDING = 1e-10


class Pruning(NamedTuple):
    strengths: FloatArray  # (2, node): of the tree itself, and of a fold's tree
    branches: AnyArray
    heaps: AnyArray  # by node
    penalties: FloatArray  # one for each subtree of the tree itself, ascending
    node_losses: FloatArray  # (node, 2): held-out loss and squared loss
    steps: FloatArray  # (penalty, 2): the change in both from the penalty before


def new_pruning(n_rows: int) -> Pruning:
    n_nodes = 2 * n_rows + 1
    return Pruning(
        np.empty((2, n_nodes)),
        np.empty(n_nodes, dtype=BRANCH),
        np.empty(n_nodes, dtype=np.uint32),
        np.empty(n_nodes),
        np.empty((n_nodes, 2)),
        np.empty((n_nodes, 2)),
    )


@routine
def _merge(branches: AnyArray, strengths: FloatArray, first: int, second: int, empty: int) -> int:
    """Merge two skew heaps with the strongest on top. The node `empty` ends a heap, and anchors the work."""
    tail = empty
    while first != empty and second != empty:
        if strengths[first] < strengths[second]:
            first, second = second, first
        branches[tail]["left"], tail = first, first
        first, branches[tail]["right"] = branches[tail]["right"], branches[tail]["left"]
    branches[tail]["left"] = second if first == empty else first
    return int(branches[empty]["left"])


@routine
def find_strengths(draft: Draft, n_nodes: int, weight: float, work: Pruning, strengths: FloatArray) -> None:
    """Find the whole weakest-link sequence in one pass from the leaves up. Leaves have strength 0."""
    facts, branches, heaps = draft.facts, work.branches, work.heaps
    for index in range(n_nodes - 1, -1, -1):
        child, branch = draft.nodes[index]["child"], branches[index]
        strengths[index], heaps[index] = 0.0, n_nodes
        if child == 0:
            continue
        gain, splits = facts[index]["risk"] - facts[child]["risk"] - facts[child + 1]["risk"], 1
        gain = gain / weight if gain > ROUNDING * facts[index]["risk"] else 0.0
        top = _merge(branches, strengths, as_index(heaps[child]), as_index(heaps[child + 1]), n_nodes)
        # A stronger branch below cannot outlive this split, so it props it up.
        while top != n_nodes and strengths[top] * splits > gain:
            gain += branches[top]["gain"]
            splits += branches[top]["splits"]
            top = _merge(branches, strengths, branches[top]["left"], branches[top]["right"], n_nodes)
        branch["gain"], branch["splits"], branch["left"], branch["right"] = gain, splits, top, n_nodes
        strengths[index], heaps[index] = gain / splits, index
    for index in range(1, n_nodes):
        strengths[index] = min(strengths[index], strengths[facts[index]["parent"]])


@routine
def list_penalties(n_nodes: int, work: Pruning) -> int:
    """Stand for each subtree by the geometric middle of its range of penalties. Returns their number."""
    strengths, splits = work.strengths[0], work.heaps
    n_splits = 0
    for index in range(n_nodes):
        splits[n_splits] = index
        n_splits += strengths[index] > 0
    sort_by_score(splits[:n_splits], strengths)
    n_penalties, previous = 0, 0.0
    for place in range(n_splits):
        strength = strengths[splits[place]]
        if strength > previous * (1 + ROUNDING):
            work.penalties[n_penalties] = np.sqrt(previous) * np.sqrt(strength)
            n_penalties += 1
        previous = strength
    work.penalties[n_penalties] = np.inf
    for place in range(n_penalties + 2):
        work.steps[place, 0] = work.steps[place, 1] = 0.0
    return n_penalties + 1


@inlined
def add_row_losses(
    draft: Draft, row: FloatArray, truth: float, weight: float, n_classes: int, node_losses: FloatArray
) -> None:
    """Charge a held-out row to every node on its path, as if that node were the leaf."""
    index = np.uint32(0)
    while True:
        error = draft.facts[index]["estimate"] - truth
        loss = 1.0 * (error != 0) if n_classes else error * error
        node_losses[index, 0] += weight * loss
        node_losses[index, 1] += weight * loss * loss
        if draft.nodes[index]["child"] == 0:
            return
        index = next_node(draft.nodes[index], draft.extras, row, True)


@inlined
def _count_under(penalties: FloatArray, strength: float) -> int:
    low, high = 0, len(penalties)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if penalties[middle] < strength else (low, middle)
    return low


@routine
def add_tree_losses(facts: AnyArray, strengths: FloatArray, n_penalties: int, work: Pruning) -> None:
    """A node is a leaf for the penalties from its own strength up to its parent's."""
    firsts = work.heaps
    for index in range(len(facts)):
        firsts[index] = _count_under(work.penalties[:n_penalties], strengths[index])
        first, stop = firsts[index], firsts[facts[index]["parent"]] if index else np.uint32(n_penalties)
        if first < stop:
            for power in range(2):
                work.steps[first, power] += work.node_losses[index, power]
                work.steps[stop, power] -= work.node_losses[index, power]


@routine
def choose_penalty(work: Pruning, n_penalties: int, weight: float, n_draws: int, slack: float) -> float:
    """Return the largest penalty whose held-out loss is within `slack` standard errors of the lowest."""
    loss = square = ceiling = 0.0
    lowest, chosen = np.inf, 0
    for place in range(n_penalties):
        loss += work.steps[place, 0] / weight
        square += work.steps[place, 1] / weight
        if loss < lowest:
            lowest = loss
            ceiling = loss + slack * np.sqrt(max(square - loss * loss, 0.0) / n_draws) + ROUNDING * abs(loss)
        if loss <= ceiling:
            chosen = place
    return float(work.penalties[chosen])
