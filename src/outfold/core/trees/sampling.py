"""Draw the rows of each tree, and the rows that prune it."""

from typing import Literal

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.structure import Split, Structure
from outfold.core.trees.fitting import HELD_OUT, TRAIN, UNUSED, Sample
from outfold.core.trees.training import check_count

PruningMethod = Literal["cv", "oob", "none"]
PRUNING_FOLDS = 10
HELD_OUT_SHARE = 1 / 3


class Bootstrap:
    """Draws rows with replacement, in proportion to their weights, at a cost that follows the draw's size.

    Scaling a drawn row by its weight would not do: a leaf of light rows would still predict their target.
    """

    def __init__(self, weights: FloatArray, max_samples: int | None) -> None:
        self.rows = np.flatnonzero(weights)
        self.size = len(self.rows)
        positive = weights[self.rows]
        self._shares = np.cumsum(positive / positive.sum())[:-1] if np.ptp(positive) else None
        if max_samples is not None:
            check_count("max_samples", max_samples)
            self.size = min(self.size, int(max_samples))

    @property
    def max_rows(self) -> int:
        """The most distinct rows in a sample, with its out-of-bag rows."""
        return min(len(self.rows), 2 * self.size)

    def everything(self, random: np.random.Generator) -> Sample:
        return _sample(self.rows, np.ones_like(self.rows), random)

    def unpruned(self, random: np.random.Generator) -> Sample:
        places, counts = self._draw(random)
        return _sample(self.rows[places], counts, random)

    def pruned(self, random: np.random.Generator, method: PruningMethod, structure: Structure) -> Sample:
        """All copies of a row share a role. If nothing can be held out, only splits that gain nothing go."""
        places, counts = self._draw(random)
        sample = _sample(self.rows[places], counts, random)._replace(penalty=0.0)
        if method == "oob" and structure.independent:
            spare, spare_counts = self._out_of_bag(places, random)
            roles = np.repeat(np.array([TRAIN, HELD_OUT], dtype=np.uint8), [len(places), len(spare)])
            return sample._replace(
                rows=np.append(sample.rows, self.rows[spare]),
                counts=np.append(counts, spare_counts),
                roles=roles[np.newaxis],
            )
        drawn = structure.take(sample.rows)
        if method == "cv" and drawn.times is None:
            return sample._replace(roles=_fold_roles(drawn.assign(PRUNING_FOLDS, sample.seed)))
        if method == "cv":
            return sample._replace(roles=_roles(drawn.splits(PRUNING_FOLDS, sample.seed), len(places)))
        # Out-of-bag rows share groups and dates with the bag, so a stand-in is scored on a proper holdout.
        holdout = drawn.holdout(HELD_OUT_SHARE, sample.seed)
        return sample._replace(roles=_roles([holdout] if holdout else [], len(places)))

    def _draw(self, random: np.random.Generator) -> tuple[IntArray, IntArray]:
        if self._shares is None:
            draws = random.integers(len(self.rows), size=self.size)
        else:
            draws = np.searchsorted(self._shares, np.sort(random.random(self.size)), side="right")
        if 4 * self.size < len(self.rows):
            return np.unique(draws, return_counts=True)
        counts = np.bincount(draws)
        places = np.flatnonzero(counts > 0)
        return places, counts[places]

    def _out_of_bag(self, places: IntArray, random: np.random.Generator) -> tuple[IntArray, IntArray]:
        if self._shares is None and self.size == len(self.rows):
            offered, counts = np.arange(self.size), np.ones(self.size, dtype=np.int64)
        else:
            offered, counts = self._draw(random)
        spare = ~np.isin(offered, places, assume_unique=True)
        return offered[spare], counts[spare]


def _sample(rows: IntArray, counts: IntArray, random: np.random.Generator) -> Sample:
    return Sample(rows, counts, _roles([], len(rows)), int(random.integers(2**62)))


def _fold_roles(folds: IntArray) -> AnyArray:
    """Do as `_roles` without listing each fold's rows, which would hold the GIL for longer."""
    n_folds = int(folds.max()) + 1
    roles = np.full((1 + n_folds if n_folds > 1 else 1, len(folds)), TRAIN, dtype=np.uint8)
    if n_folds > 1:
        roles[1 + folds, np.arange(len(folds))] = HELD_OUT
    return roles


def _roles(splits: list[Split], n_rows: int) -> AnyArray:
    roles = np.full((1 + len(splits), n_rows), UNUSED, dtype=np.uint8)
    roles[0] = TRAIN
    for turn, split in zip(roles[1:], splits, strict=True):
        turn[split.train], turn[split.test] = TRAIN, HELD_OUT
    return roles
