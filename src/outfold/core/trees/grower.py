"""Grow one CART tree, depth first, with exact splits."""

import numpy as np

from outfold.core.arrays import AnyArray
from outfold.core.trees.compiled import as_index, inlined, routine
from outfold.core.trees.partition import (
    deal_lines,
    deal_rows,
    resolve_thresholds,
    sides_by_level,
    sides_by_rank,
    write_leaf,
    write_levels,
    write_ranks,
)
from outfold.core.trees.ranks import read_ranks
from outfold.core.trees.search import CONSTANT, NO_SPLIT, Split, no_split, split_feature
from outfold.core.trees.sorting import gather, sort_ranks
from outfold.core.trees.summary import Summary, load_classes, load_numbers, load_two_classes
from outfold.core.trees.training import Training, count_ranks
from outfold.core.trees.workspace import BEST_LEVELS, CODES, ORDER, PLACES, Draft, Limits, Scratch


@inlined
def _next_random(state: int) -> int:
    """Step Knuth's 64-bit linear congruential generator. Only its high bits are used."""
    return as_index(np.uint64(state) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407))


@inlined
def _reset_features(training: Training, scratch: Scratch, n_rows: int) -> None:
    features, ranks = scratch.features, scratch.indices[CODES][:n_rows]
    for feature in range(len(features)):
        features[feature]["drawn"], features[feature]["constant_until"] = feature, 0
        line = features[feature]["line"]
        if line >= 0:
            gather(training.ranks.by_feature[feature], scratch.rows[:n_rows], ranks)
            sort_ranks(ranks, count_ranks(training, feature), scratch.lines[0, line], scratch.spare)


@inlined
def _best_split(
    training: Training, scratch: Scratch, limits: Limits, start: int, parity: int, node: Summary, random: int
) -> tuple[Split, int]:
    """Draw features without replacement, past `max_features` until one splits. Also returns `random`."""
    features, best = scratch.features, no_split(NO_SPLIT)
    for draw in range(len(features)):
        random = _next_random(random)
        n_choices = (len(features) - draw) * limits.shuffle_features
        pick = np.uintp(draw + ((((random >> 33) & 0x7FFFFFFF) * n_choices) >> 31))
        feature = as_index(features[pick]["drawn"])
        features[pick]["drawn"], features[draw]["drawn"] = features[draw]["drawn"], feature
        # Stretches are visited left to right, so one that ends no later is a descendant's.
        if features[feature]["constant_until"] < start + node.size:
            split = split_feature(
                training, scratch, feature, start, parity, node, limits.min_samples_leaf, best.cut.gain
            )
            if split.feature == CONSTANT:
                features[feature]["constant_until"] = start + node.size
            elif split.feature >= 0:
                best = split
        # Nothing beats a split that leaves no impurity.
        if best.feature >= 0 and (draw + 1 >= limits.max_features or best.cut.gain >= node.impurity):
            break
    return best, random


@inlined
def _next_to_grow(facts: AnyArray, leaf: int) -> int:
    """Left children are odd. Climb to one and return its sibling, or 0 when the tree is done."""
    while leaf and not leaf & 1:
        leaf = as_index(facts[leaf]["parent"])
    return leaf + (leaf > 0)


@routine
def grow(
    training: Training, scratch: Scratch, draft: Draft, limits: Limits, n_rows: int, seed: int
) -> tuple[int, int]:
    """Grow a draft on `scratch.rows[:n_rows]`. Returns its numbers of nodes and extras.

    It stops short, unfinished, as soon as it needs more extras than the draft has.
    """
    facts = draft.facts
    _reset_features(training, scratch, n_rows)
    facts[0]["start"], facts[0]["end"], facts[0]["depth"], facts[0]["parent"] = 0, n_rows, 0, 0
    index, n_nodes, n_extras, random = as_index(0), 1, as_index(0), seed
    while True:
        fact, stored = facts[np.uintp(index)], draft.nodes[np.uintp(index)]
        start, end, parity = as_index(fact["start"]), as_index(fact["end"]), fact["depth"] & 1
        rows = scratch.rows[start:end]
        if training.n_classes == 2:
            node = load_two_classes(rows, training.target, scratch.weights, scratch.items)
        elif training.n_classes:
            node = load_classes(rows, training.target, scratch.weights, scratch.items, scratch.classes)
        else:
            node = load_numbers(rows, training.target, scratch.weights, scratch.items)
        fact["estimate"], fact["risk"] = node.estimate, node.risk

        best = no_split(NO_SPLIT)
        if node.impurity > 0 and node.size >= limits.min_samples_split and fact["depth"] < limits.max_depth:
            best, random = _best_split(training, scratch, limits, start, parity, node, random)
        if best.feature < 0:
            write_leaf(stored, node.estimate * training.scale)
            index = _next_to_grow(facts, index)
            if index == 0:
                resolve_thresholds(draft.nodes[:n_nodes], training.values, training.offsets, scratch.spare[0])
                return n_nodes, n_extras
            continue

        sides = scratch.indices[ORDER][: node.size]
        read_ranks(training.ranks, best.feature, count_ranks(training, best.feature), rows, sides)
        left_is_heavier = 2 * best.cut.left_weight >= node.weight
        if training.is_category[best.feature]:
            levels = scratch.indices[BEST_LEVELS][: best.high]
            right = levels[best.low + 1 :] if left_is_heavier else levels[: best.low + 1]
            values = training.values[training.offsets[best.feature] :]
            n_extras = write_levels(
                stored, best.feature, right, values, scratch.scores, draft.extras, n_extras
            )
            if n_extras > len(draft.extras):
                return n_nodes, n_extras
            sides_by_level(sides, levels, right, scratch.indices[PLACES])
        else:
            write_ranks(stored, best, left_is_heavier)
            left_blank = scratch.features[best.feature]["blank"] if best.blank_side == 0 else -1
            sides_by_rank(sides, best.low, left_blank)
        n_left = deal_rows(rows, sides, scratch.spare[0])
        if scratch.lines.shape[1] and max(n_left, node.size - n_left) >= limits.min_samples_split:
            deal_lines(scratch.lines[parity], scratch.lines[1 - parity], start, node.size, n_left, sides)
        stored["child"] = n_nodes
        left, right_child = facts[np.uintp(n_nodes)], facts[np.uintp(n_nodes + 1)]
        left["start"], left["end"] = start, start + n_left
        right_child["start"], right_child["end"] = start + n_left, end
        left["depth"] = right_child["depth"] = fact["depth"] + 1
        left["parent"] = right_child["parent"] = index
        index = n_nodes
        n_nodes += 2
