"""Fit trees to samples of a table: grow, prune if asked, and store compactly."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.trees.compiled import as_index, inlined, kernel
from outfold.core.trees.ensemble import Tree, Trees
from outfold.core.trees.finishing import add_class_shares, copy_pruned
from outfold.core.trees.grower import grow
from outfold.core.trees.pruning import (
    Pruning,
    add_row_losses,
    add_tree_losses,
    choose_penalty,
    find_strengths,
    list_penalties,
    new_pruning,
)
from outfold.core.trees.training import Training, check_count
from outfold.core.trees.workspace import Draft, Limits, Scratch, new_draft, new_scratch

TRAIN, HELD_OUT, UNUSED = range(3)
KEEP_ALL = -1.0
EXTRAS_PER_ROW = 2


class Sample(NamedTuple):
    """Distinct table rows, how often each was drawn, and each one's part in each round.

    `roles` has shape (n_rounds, n_rows). Round 0 grows the tree, and each later round grows a stand-in.
    The rows held out of any round choose the penalty; with none, `penalty` applies.
    """

    rows: IntArray
    counts: IntArray
    roles: AnyArray
    seed: int
    penalty: float = KEEP_ALL
    standard_errors: float = 1.0


class Grower:
    """Fits one tree after another in the same memory. Each thread needs its own."""

    def __init__(self, training: Training, limits: Limits, max_rows: int) -> None:
        self.training, self.limits, self.max_rows = training, limits, max_rows
        self.scratch = new_scratch(training, max_rows, limits.max_features)
        self.pruning = new_pruning(max_rows)
        self._make_room(EXTRAS_PER_ROW * max_rows)

    def _make_room(self, n_extras: int) -> None:
        self.drafts = new_draft(self.max_rows, n_extras), new_draft(self.max_rows, n_extras)

    def fit(self, sample: Sample) -> Tree:
        while True:
            final, n_nodes, n_extras = _fit_tree(
                self.training, sample, self.limits, self.scratch, self.drafts, self.pruning
            )
            nodes, _, extras = self.drafts[final]
            if n_extras <= len(extras):
                return Tree(nodes[:n_nodes].view(np.uint8).copy().view(nodes.dtype), extras[:n_extras].copy())
            self._make_room(2 * n_extras)


def fit_trees(
    training: Training,
    limits: Limits,
    draw: Callable[[np.random.Generator], Sample],
    *,
    max_rows: int,
    seed: int,
    n_trees: int,
    n_threads: int,
) -> Trees:
    """Fit a tree to each sample of up to `max_rows` rows. A tree depends only on `seed` and its number."""
    check_count("n_trees", n_trees)
    check_count("n_threads", n_threads)
    check_count("seed", seed, lowest=0)

    def fit_batch(numbers: IntArray) -> list[Tree]:
        grower = Grower(training, limits, max_rows)
        return [grower.fit(draw(np.random.default_rng([seed, number]))) for number in numbers]

    batches = np.array_split(np.arange(n_trees), min(n_threads, n_trees))
    if len(batches) == 1:
        trees = fit_batch(batches[0])
    else:
        with ThreadPoolExecutor(len(batches)) as threads:
            trees = [tree for batch in threads.map(fit_batch, batches) for tree in batch]
    return Trees.join(trees, len(training.is_category), training.n_classes)


@kernel
def _fit_tree(
    training: Training,
    sample: Sample,
    limits: Limits,
    scratch: Scratch,
    drafts: tuple[Draft, Draft],
    work: Pruning,
) -> tuple[int, int, int]:
    """Return which draft holds the tree, in how many nodes and extras. Too many extras void the fit."""
    n_penalties = n_held = n_nodes = n_extras = final = as_index(0)
    held_weight = 0.0
    for turn in range(len(sample.roles)):
        roles, draft, strengths = sample.roles[turn], drafts[min(turn, 1)], work.strengths[min(turn, 1)]
        n_rows, weight = _take_training_rows(sample, roles, training.weights, scratch.rows, scratch.weights)
        n_nodes, n_extras = grow(training, scratch, draft, limits, n_rows, sample.seed)
        if n_extras > len(draft.extras):
            return final, n_nodes, n_extras
        if turn == 0:
            for position in range(n_rows):
                scratch.leaf_rows[position] = scratch.rows[position]
        if sample.penalty == KEEP_ALL:
            break
        find_strengths(draft, n_nodes, weight, work, strengths)
        if turn == 0:
            n_penalties = list_penalties(n_nodes, work)
        for index in range(n_nodes):
            work.node_losses[index, 0] = work.node_losses[index, 1] = 0.0
        for position in range(len(roles)):
            if roles[position] == HELD_OUT:
                row = sample.rows[position]
                values, truth, share = training.matrix[row], training.target[row], scratch.weights[row]
                add_row_losses(draft, values, truth, share, training.n_classes, work.node_losses)
                held_weight += share
                n_held += sample.counts[position]
        add_tree_losses(draft.facts[:n_nodes], strengths, n_penalties, work)
        if n_penalties == 1:
            break
    penalty = sample.penalty
    if n_held:
        penalty = choose_penalty(work, n_penalties, held_weight, n_held, sample.standard_errors)
    if penalty != KEEP_ALL:
        final += 1  # the stand-ins are done with
        n_nodes, n_extras = copy_pruned(
            drafts[0], work.strengths[0], penalty, training.scale, work.heaps, drafts[1]
        )
    if training.n_classes:
        n_extras = add_class_shares(training, scratch, drafts[final], n_nodes, n_extras)
    return final, n_nodes, n_extras


@inlined
def _take_training_rows(
    sample: Sample, roles: AnyArray, weights: FloatArray, rows: AnyArray, drawn_weights: FloatArray
) -> tuple[int, float]:
    n_rows, total = 0, 0.0
    for position in range(len(roles)):
        row = sample.rows[position]
        drawn_weights[row] = weights[row] * sample.counts[position]
        rows[n_rows] = row
        n_rows += roles[position] == TRAIN
        total += drawn_weights[row] * (roles[position] == TRAIN)
    return n_rows, total
