"""What ties rows together (classes, groups, time, given folds), and splits that respect it."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray, IntArray


class Split(NamedTuple):
    """Ascending row positions: fit on `train`, predict `test`."""

    train: IntArray
    test: IntArray


@dataclass(frozen=True)
class Structure:
    """Each array holds one integer code a row. `times` are ranks of timestamps, and `gap` counts ranks."""

    n_rows: int
    strata: IntArray | None = None
    groups: IntArray | None = None
    times: IntArray | None = None
    folds: IntArray | None = None
    gap: int = 0

    def take(self, rows: IntArray) -> "Structure":
        def part(codes: IntArray | None) -> IntArray | None:
            return None if codes is None else codes[rows]

        return replace(
            self,
            n_rows=len(rows),
            strata=part(self.strata),
            groups=part(self.groups),
            times=part(self.times),
            folds=part(self.folds),
        )

    @property
    def independent(self) -> bool:
        return self.groups is None and self.times is None and self.folds is None

    def units(self) -> IntArray:
        """Number from 0 the sets of rows that no split may divide."""
        codes = self.groups
        # A training part that is one given fold has no fold boundary left to respect.
        if self.folds is not None and np.ptp(self.folds) > 0:
            codes = self.folds
        return np.arange(self.n_rows) if codes is None else np.unique(codes, return_inverse=True)[1]

    def assign(self, n_folds: int, seed: int) -> IntArray:
        """Deal whole units into shuffled folds, class by class. Returns a fold number for each row."""
        units = self.units()
        n_units = int(units.max()) + 1
        order = np.random.default_rng(seed).permutation(n_units)
        if self.strata is not None:
            # A group counts as its rarest class, so that rare classes spread over the folds.
            rarity = np.argsort(np.argsort(np.bincount(self.strata), kind="stable"))
            rarest = np.full(n_units, len(rarity))
            np.minimum.at(rarest, units, rarity[self.strata])
            order = order[np.argsort(rarest[order], kind="stable")]
        fold_of_unit = np.empty(n_units, dtype=np.int64)
        fold_of_unit[order] = np.arange(n_units) % n_folds
        return fold_of_unit[units]

    def splits(self, n_folds: int, seed: int) -> list[Split]:
        """Return `n_folds` splits, or fewer (even none) where there are too few units or timestamps."""
        if self.times is not None:
            splits = self._forward(self.times, np.arange(1, n_folds + 1) / (n_folds + 1))
        else:
            fold = self.assign(n_folds, seed)
            splits = [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]
        return [split for split in splits if len(split.train) and len(split.test)]

    def holdout(self, fraction: float, seed: int) -> Split | None:
        """Hold out about `fraction` of the rows: the latest, or whole units. None if they cannot be split."""
        if self.times is not None:
            (split,) = self._forward(self.times, np.array([1 - fraction]))
        else:
            # With one fold a unit, a row's fold is its unit's place in the stratified order.
            place = self.assign(self.n_rows, seed)
            share = max(fraction, 1 / (place.max() + 1))
            held = np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5)
            split = Split(np.flatnonzero(~held), np.flatnonzero(held))
        return split if len(split.train) and len(split.test) else None

    def _forward(self, times: IntArray, shares: AnyArray) -> list[Split]:
        """Start a test block at each share of the rows. Tied timestamps stay together."""
        stamps, counts = np.unique(times, return_counts=True)
        cuts = np.searchsorted(np.cumsum(counts), shares * len(times), side="right")
        # Keep every block non-empty even where one timestamp holds a large share of the rows.
        steps = np.arange(1, len(cuts) + 1)
        spare = max(len(stamps) - 1 - len(cuts), 0)
        cuts = np.minimum(np.maximum.accumulate(np.clip(cuts - steps, 0, spare)) + steps, len(stamps))
        edges = np.append(stamps, stamps[-1] + 1)[np.append(cuts, len(stamps))]
        return [
            Split(np.flatnonzero(times < start - self.gap), np.flatnonzero((times >= start) & (times < end)))
            for start, end in pairwise(edges)
        ]
