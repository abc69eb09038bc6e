"""Grow one CART tree, depth first, with exact splits."""

import numpy as np

from outfold.core.trees.compiled import as_index, inlined, routine
from outfold.core.trees.nodes import LEAF
from outfold.core.trees.partition import (
    deal_lines,
    deal_rows,
    resolve_thresholds,
    sides_by_level,
    sides_by_rank,
    write_levels,
    write_ranks,
)
from outfold.core.trees.search import CONSTANT, NO_SPLIT, no_split, split_feature
from outfold.core.trees.sorting import sort_rows
from outfold.core.trees.summary import load_classes, load_numbers, load_two_classes
from outfold.core.trees.training import Training
from outfold.core.trees.workspace import BEST_LEVELS, ORDER, PLACES, Draft, Limits, Scratch

OUT_OF_ROOM = -1


@inlined
def _next_random(state: int) -> int:
    """Step Knuth's 64-bit linear congruential generator. Only its high bits are used."""
    return as_index(np.uint64(state) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407))


@routine
def grow(training: Training, scratch: Scratch, draft: Draft, limits: Limits, n_rows: int, seed: int) -> int:
    """Grow a draft on `scratch.rows[:n_rows]`. Returns its number of nodes, or `OUT_OF_ROOM` for extras."""
    features, nodes, facts, offsets = scratch.features, draft.nodes, draft.facts, training.offsets
    for feature in range(len(features)):
        features[feature]["drawn"], features[feature]["constant_until"] = feature, 0
        if features[feature]["line"] >= 0:
            line, n_ranks = (
                scratch.lines[0, features[feature]["line"]],
                offsets[feature + 1] - offsets[feature],
            )
            sort_rows(training.ranks[feature], scratch.rows[:n_rows], n_ranks, line, scratch.spare)
    facts[0]["start"], facts[0]["end"], facts[0]["depth"], facts[0]["parent"] = 0, n_rows, 0, 0
    index, n_nodes, n_extras, random = 0, 1, 0, seed
    min_leaf = limits.min_samples_leaf
    while True:
        fact, stored = facts[index], nodes[index]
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
            for draw in range(len(features)):
                random = _next_random(random)
                pick = draw + ((((random >> 33) & 0x7FFFFFFF) * (len(features) - draw)) >> 31)
                feature = as_index(features[pick]["drawn"])
                features[pick]["drawn"], features[draw]["drawn"] = features[draw]["drawn"], feature
                # Stretches are visited left to right, so one that ends no later is a descendant's.
                if features[feature]["constant_until"] < end:
                    split = split_feature(
                        training, scratch, feature, start, parity, node, min_leaf, best.cut.gain
                    )
                    if split.feature == CONSTANT:
                        features[feature]["constant_until"] = end
                    elif split.feature >= 0:
                        best = split
                # Draw past `max_features` until one splits. Nothing beats a split that leaves no impurity.
                if best.feature >= 0 and (draw + 1 >= limits.max_features or best.cut.gain >= node.impurity):
                    break

        if best.feature < 0:
            stored["value"], stored["child"], stored["test"] = node.estimate, 0, LEAF
            # Left children are odd. Climb to one, and go on with its sibling.
            while index and not index & 1:
                index = as_index(facts[index]["parent"])
            if index == 0:
                resolve_thresholds(nodes[:n_nodes], training.values, offsets, scratch.spare[0])
                return n_nodes
            index += 1
            continue

        ranks, moves = training.ranks[best.feature], scratch.indices[ORDER]
        values = training.values[offsets[best.feature] : offsets[best.feature + 1]]
        left_is_heavier = 2 * best.cut.left_weight >= node.weight
        if training.is_category[best.feature]:
            levels = scratch.indices[BEST_LEVELS][: best.high]
            right = levels[best.low + 1 :] if left_is_heavier else levels[: best.low + 1]
            n_extras = write_levels(
                stored, best.feature, right, values, scratch.scores, draft.extras, n_extras
            )
            if n_extras > len(draft.extras):
                return OUT_OF_ROOM
            sides_by_level(ranks, rows, levels, right, scratch.indices[PLACES], moves)
        else:
            write_ranks(stored, best, left_is_heavier)
            sides_by_rank(ranks, rows, best.low, len(values) - 1 if best.blank_side == 0 else -1, moves)
        n_left = deal_rows(rows, moves, scratch.spare[0])
        if max(n_left, node.size - n_left) >= limits.min_samples_split:
            deal_lines(scratch.lines[parity], scratch.lines[1 - parity], start, node.size, n_left, moves)
        stored["child"] = n_nodes
        for side in range(2):
            child = facts[n_nodes + side]
            child["start"], child["end"] = (start + n_left, end) if side else (start, start + n_left)
            child["depth"], child["parent"] = fact["depth"] + 1, index
        index = n_nodes
        n_nodes += 2
