from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error, zero_one_loss

from outfold.paper.curves import grow_pools, measure, order_pools, summarise
from outfold.paper.datasets import waveform
from outfold.schemas.paper import PruneResult


@pytest.mark.parametrize("vote", [False, True])
@pytest.mark.parametrize("numbers", [False, True])
def test_curves_pass_through_the_errors_of_the_pools(numbers, vote):
    random = np.random.default_rng(0)
    problem = replace(waveform(400, random), weights=random.uniform(0.5, 2, size=400))
    if numbers:
        problem = replace(problem, target=problem.matrix[:, 6] * problem.matrix[:, 10], n_classes=0)
    splits, expected, sizes = [], [], []
    for split in problem.structure.splits(2, seed=0):
        train, test = problem.take(split.train), problem.take(split.test)
        pools = grow_pools(train, seed=0, n_trees=30)
        orders = order_pools(pools, train, cut=7)
        splits.append(measure(pools, orders, train, test, vote=vote))
        small = pools.full.select(orders.chosen.kept)
        guess = small.predict(test.matrix, vote=vote)
        score, guess = (root_mean_squared_error, guess) if numbers else (zero_one_loss, guess.argmax(axis=1))
        expected.append(score(test.target, guess, sample_weight=test.weights))
        sizes.append(small.nbytes)

    result = summarise(splits)
    ordered = result.curves["reduce_error" if numbers else "orientation"]
    assert result.split_errors["pruned"] == pytest.approx(expected)
    assert ordered.held_out_error[6] == pytest.approx(np.mean(expected))
    assert ordered.training_error[6] < result.curves["random"].training_error[6]
    assert result.curves["unpruned"].held_out_error[-1] == pytest.approx(
        result.pools["unpruned"].held_out_error
    )
    assert (
        np.mean(sizes)
        == result.pools["pruned"].bytes
        < result.pools["full"].bytes
        < result.pools["unpruned"].bytes
    )
    assert PruneResult.model_validate_json(result.model_dump_json()) == result
    assert set(result.walks) == (set() if numbers else {"random", "orientation"})


def test_the_ordered_walk_reaches_furthest_along_the_reference_vector():
    problem = waveform(200, np.random.default_rng(0))
    pools = grow_pools(problem, seed=0, n_trees=40)
    walks = measure(pools, order_pools(pools, problem), problem, problem).walks
    assert max(walks["orientation"].x) > 2 * max(walks["random"].x)
    assert walks["orientation"].z[-1] == pytest.approx(walks["random"].z[-1])
