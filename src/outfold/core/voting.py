"""The error of a majority vote that grows one tree at a time. A tied vote goes to the lowest class."""

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.trees.compiled import kernel, read_only


class VoteError:
    """The weighted share of rows that the vote gets wrong. `votes` has shape (n_trees, n_rows)."""

    def __init__(self, votes: AnyArray, target: IntArray, n_classes: int, weights: FloatArray) -> None:
        self.votes = read_only(votes.T, np.uint16)
        self.target = read_only(target, np.int64)
        self.weights = read_only(weights, np.float64)
        self.total = float(weights.sum())
        self.tallies = np.zeros((len(target), n_classes), dtype=np.int64)
        self.leaders = np.zeros(len(target), dtype=np.int64)

    def losses_with_each(self) -> FloatArray:
        losses = np.zeros(self.votes.shape[1])
        wrong = np.empty(self.tallies.shape[1])
        _add_losses(self.votes, self.target, self.weights, self.tallies, self.leaders, wrong, losses)
        return losses / self.total

    def add(self, model: int) -> None:
        _add_votes(self.votes, model, self.tallies, self.leaders)


@kernel
def _add_votes(votes: AnyArray, tree: int, tallies: IntArray, leaders: IntArray) -> None:
    for row in range(len(votes)):
        vote, leader = votes[row, tree], leaders[row]
        tallies[row, vote] += 1
        if tallies[row, vote] + (vote < leader) > tallies[row, leader]:
            leaders[row] = vote


@kernel
def _add_losses(
    votes: AnyArray,
    target: IntArray,
    weights: FloatArray,
    tallies: IntArray,
    leaders: IntArray,
    wrong: FloatArray,
    losses: FloatArray,
) -> None:
    """Only rows that one more vote can turn are taken tree by tree."""
    settled = 0.0
    for row in range(len(votes)):
        leader, n_wrong = leaders[row], 0
        for vote in range(len(wrong)):
            winner = vote if tallies[row, vote] + 1 + (vote < leader) > tallies[row, leader] else leader
            wrong[vote] = weights[row] * (winner != target[row])
            n_wrong += winner != target[row]
        if n_wrong == len(wrong):
            settled += weights[row]
        elif n_wrong:
            for tree in range(len(losses)):
                losses[tree] += wrong[votes[row, tree]]
    for tree in range(len(losses)):
        losses[tree] += settled
