"""The row positions of every outer and inner fold, drawn once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outfold.core.arrays import IntArray, derive_seed, fingerprint
from outfold.core.structure import Split, Structure

FINAL = "final"


@dataclass(frozen=True)
class Part:
    """Rows that are predicted by models fitted on the training set named `training`."""

    training: str
    rows: IntArray


@dataclass(frozen=True)
class Fold:
    """An outer fold, or the final fit with no held-out rows. Its own training set bears its name."""

    name: str
    held_out: IntArray
    inner: tuple[Part, ...]

    @cached_property
    def oof_rows(self) -> IntArray:
        return np.sort(np.concatenate([self.held_out[:0], *(part.rows for part in self.inner)]))

    @property
    def parts(self) -> tuple[Part, ...]:
        return (Part(self.name, self.held_out), *self.inner)


@dataclass(frozen=True)
class Plan:
    """Folds refer to training sets by name, so one fit serves every fold that names its set."""

    training: Mapping[str, IntArray]
    outer: tuple[Fold, ...]
    final: Fold

    @property
    def folds(self) -> tuple[Fold, ...]:
        return (*self.outer, self.final)

    @cached_property
    def predicted(self) -> dict[str, IntArray]:
        """For each training set, every row that its fits must predict, ascending."""
        n_rows = len(self.training[FINAL])
        wanted = {name: np.zeros(n_rows, dtype=bool) for name in self.training}
        for fold in self.folds:
            for part in fold.parts:
                wanted[part.training][part.rows] = True
        return {name: np.flatnonzero(mask) for name, mask in wanted.items()}

    @cached_property
    def fingerprint(self) -> str:
        parts = [part for fold in self.folds for part in fold.parts]
        return fingerprint(*(rows for part in parts for rows in (self.training[part.training], part.rows)))

    @property
    def test_train_ratio(self) -> float:
        held_out = sum(len(fold.held_out) for fold in self.outer)
        return held_out / sum(len(self.training[fold.name]) for fold in self.outer)


def draw_plan(structure: Structure, n_folds: int, repeats: int, inner_folds: int | None, seed: int) -> Plan:
    """Draw a nested plan. Without `inner_folds`, an outer fold's inner folds are the other outer folds.

    Where the rows allow fewer folds than were asked for, the plan has fewer: the caller checks.
    """
    training = {FINAL: np.arange(structure.n_rows)}
    if structure.times is not None:
        outer, every_part = _forward_folds(structure, n_folds, training)
    else:
        rounds = [
            _shuffled_folds(_outer_splits(structure, n_folds, derive_seed(seed, "outer", r)), r + 1, training)
            for r in range(repeats)
        ]
        outer = [fold for folds in rounds for fold in folds]
        every_part = [Part(fold.name, fold.held_out) for fold in rounds[0]]
    folds = [*outer, Fold(FINAL, training[FINAL][:0], tuple(every_part))]
    if inner_folds is not None:
        training = {fold.name: training[fold.name] for fold in folds}
        folds = [_with_own_inner_folds(fold, structure, inner_folds, seed, training) for fold in folds]
    return Plan(training, tuple(folds[:-1]), folds[-1])


def final_only_plan(n_rows: int, inner: Sequence[Split]) -> Plan:
    """Return the plan of a stack that is fitted but not evaluated."""
    rows = np.arange(n_rows)
    training = {FINAL: rows}
    return Plan(training, (), Fold(FINAL, rows[:0], _inner_parts(FINAL, inner, training)))


def own_inner_splits(structure: Structure, n_folds: int, seed: int, fold: str) -> list[Split]:
    return structure.splits(n_folds, derive_seed(seed, "inner", fold))


def _outer_splits(structure: Structure, n_folds: int, seed: int) -> list[Split]:
    if structure.folds is None:
        return structure.splits(n_folds, seed)
    given = structure.folds
    return [Split(np.flatnonzero(given != k), np.flatnonzero(given == k)) for k in np.unique(given)]


def _shuffled_folds(splits: list[Split], repeat: int, training: dict[str, IntArray]) -> list[Fold]:
    folds = []
    for a, split in enumerate(splits, start=1):
        name = f"r{repeat}f{a}"
        training[name] = split.train
        inner = []
        for b, other in enumerate(splits, start=1):
            if a != b:
                both = f"r{repeat}f{min(a, b)}+f{max(a, b)}"
                if both not in training:
                    training[both] = np.setdiff1d(split.train, other.test, assume_unique=True)
                inner.append(Part(both, other.test))
        folds.append(Fold(name, split.test, tuple(inner)))
    return folds


def _forward_folds(
    structure: Structure, n_folds: int, training: dict[str, IntArray]
) -> tuple[list[Fold], list[Part]]:
    """One block more than folds is predicted, so that the first outer fold has an OOF matrix too."""
    parts = []
    for block, split in enumerate(structure.splits(n_folds + 1, seed=0)):
        training[f"t{block}"] = split.train
        parts.append(Part(f"t{block}", split.test))
    folds = []
    for block, part in enumerate(parts[1:], start=1):
        # Rows in the gap belong to an earlier block, but not to this fold's training rows.
        inner = [
            Part(earlier.training, np.intersect1d(earlier.rows, training[part.training], assume_unique=True))
            for earlier in parts[:block]
        ]
        folds.append(Fold(part.training, part.rows, tuple(p for p in inner if len(p.rows))))
    return folds, parts


def _with_own_inner_folds(
    fold: Fold, structure: Structure, n_folds: int, seed: int, training: dict[str, IntArray]
) -> Fold:
    rows = training[fold.name]
    splits = own_inner_splits(structure.take(rows), n_folds, seed, fold.name)
    inner = [Split(rows[split.train], rows[split.test]) for split in splits]
    return Fold(fold.name, fold.held_out, _inner_parts(fold.name, inner, training))


def _inner_parts(fold: str, splits: Sequence[Split], training: dict[str, IntArray]) -> tuple[Part, ...]:
    parts = tuple(Part(f"{fold}.i{k}", split.test) for k, split in enumerate(splits, start=1))
    training.update({part.training: split.train for part, split in zip(parts, splits, strict=True)})
    return parts
