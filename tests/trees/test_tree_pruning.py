from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor
from trees.brute_force import (
    Case,
    best_leaves,
    estimate,
    losses,
    node_risks,
    random_case,
    rows_by_node,
    weakest_links,
)

from outfold.core.structure import Structure
from outfold.core.trees.fitting import HELD_OUT, KEEP_ALL, TRAIN, Grower, Sample
from outfold.core.trees.pool import grow_pool
from outfold.core.trees.sampling import Bootstrap
from outfold.core.trees.training import rank_table
from outfold.core.trees.workspace import checked_limits


def grower_for(case):
    limits = checked_limits(len(case.n_levels), 1, 2, None)
    return Grower(rank_table(*case.arrays), limits, len(case.target))


def whole(n_rows, penalty=KEEP_ALL):
    return Sample(np.arange(n_rows), np.ones(n_rows, int), np.zeros((1, n_rows), np.uint8), 0, penalty)


def partition(tree, case, rows, leaves=None):
    reached = rows_by_node(tree, case.matrix, rows)
    leaves = leaves or [index for index in reached if tree.nodes[index]["test"] < 2]
    return sorted(reached[leaf].tolist() for leaf in leaves)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_pruning_sequence_is_that_of_brute_force(seed, n_classes):
    case, rows = random_case(seed, 50, n_classes), np.arange(50)
    grower = grower_for(case)
    tree = grower.fit(whole(50))
    risks = node_risks(case, tree, rows)
    for low, high in pairwise([*weakest_links(tree, risks), 100.0]):
        for penalty in (low + (high - low) * 1e-3, high - (high - low) * 1e-3):
            # The engine measures squared error in units of its own scale.
            pruned = grower.fit(whole(50, float(penalty) / grower.training.scale**2))
            expected = partition(tree, case, rows, best_leaves(tree, risks, penalty))
            assert partition(pruned, case, rows) == expected


@pytest.mark.parametrize("penalty", [0.003, 0.02, 0.1])
def test_a_penalty_leaves_as_many_leaves_as_in_scikit_learn(penalty):
    matrix = np.random.default_rng(0).normal(size=(300, 3))
    case = Case(matrix, np.zeros(3, int), matrix[:, 0] * matrix[:, 1] + matrix[:, 2], 0, np.ones(300))
    grower = grower_for(case)
    tree = grower.fit(whole(300, penalty / grower.training.scale**2))
    assert (
        len(tree.nodes) == DecisionTreeRegressor(ccp_alpha=penalty).fit(matrix, case.target).tree_.node_count
    )


@pytest.mark.parametrize("standard_errors", [0.0, 1.0])
@pytest.mark.parametrize("method", ["cv", "oob"])
@pytest.mark.parametrize(("seed", "n_classes"), [(1, 0), (2, 0), (3, 2), (5, 3), (7, 3)])
def test_held_out_rows_choose_the_subtree_that_brute_force_does(seed, n_classes, method, standard_errors):
    case = random_case(seed, 90, n_classes)
    grower = grower_for(case)
    sample = Bootstrap(case.weights, None).pruned(np.random.default_rng(seed), method, Structure(90))
    counts = np.bincount(sample.rows, sample.counts, minlength=90)
    drawn = replace(case, weights=case.weights * counts)
    rounds = []
    for roles in sample.roles:
        tree = grower.fit(sample._replace(roles=roles[None], penalty=KEEP_ALL))
        train = sample.rows[roles == TRAIN]
        rounds.append((tree, node_risks(drawn, tree, train), train, sample.rows[roles == HELD_OUT]))
    links = weakest_links(*rounds[0][:2])
    penalties = [*np.sqrt(links[:-1] * links[1:]), 1e9]
    held_losses = np.zeros((len(penalties), 90))
    for tree, risks, train, held in rounds:
        fitted, scored = rows_by_node(tree, case.matrix, train), rows_by_node(tree, case.matrix, held)
        for row_losses, penalty in zip(held_losses, penalties, strict=True):
            for leaf in best_leaves(tree, risks, penalty):
                row_losses[scored[leaf]] = losses(drawn, scored[leaf], estimate(drawn, fitted[leaf]))
    held = np.concatenate([each[3] for each in rounds])
    means = np.average(held_losses[:, held], axis=1, weights=drawn.weights[held])
    variance = np.average((held_losses[means.argmin(), held] - means.min()) ** 2, weights=drawn.weights[held])
    ceiling = means.min() + standard_errors * np.sqrt(variance / counts[held].sum()) + 1e-12
    tree, risks, train, _ = rounds[0]
    leaves = best_leaves(tree, risks, penalties[np.flatnonzero(means <= ceiling).max()])

    pruned = grower.fit(sample._replace(standard_errors=standard_errors))
    assert partition(pruned, case, train) == partition(tree, case, train, leaves)


@pytest.mark.parametrize("method", ["cv", "oob"])
@pytest.mark.parametrize("tie", ["groups", "folds", "times"])
def test_pruning_rows_respect_the_structure(tie, method):
    codes = np.random.default_rng(0).integers(25, size=300)
    structure = Structure(300, gap=2, **{tie: codes})
    sample = Bootstrap(np.ones(300), None).pruned(np.random.default_rng(1), method, structure)
    assert len(sample.roles) > 1
    for roles in sample.roles[1:]:
        train, held = codes[sample.rows[roles == TRAIN]], codes[sample.rows[roles == HELD_OUT]]
        assert train.max() + 2 < held.min() if tie == "times" else not set(train) & set(held)


@pytest.mark.parametrize("method", ["cv", "oob"])
def test_trees_that_only_memorise_groups_are_pruned_away(method):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    matrix = random.normal(size=(60, 3))[groups] + 1e-3 * random.normal(size=(480, 3))
    arrays = matrix, np.zeros(3, int), random.normal(size=60)[groups], 0, None
    grouped, naive = (
        grow_pool(*arrays, Structure(480, groups=tie), seed=0, n_trees=20, pruning=method)
        for tie in (groups, None)
    )
    assert np.median(grouped.n_leaves) <= 3
    assert np.median(naive.n_leaves) > 20


@pytest.mark.parametrize("max_samples", [None, 30, 600])
def test_out_of_bag_rows_are_outside_the_bag_and_follow_its_size(max_samples):
    sample = Bootstrap(np.ones(1000), max_samples).pruned(np.random.default_rng(0), "oob", Structure(1000))
    assert len(set(sample.rows)) == len(sample.rows)
    assert sample.counts[sample.roles[0] == TRAIN].sum() == (max_samples or 1000)
    assert 0 < (sample.roles[0] == HELD_OUT).sum() <= (max_samples or 1000)
