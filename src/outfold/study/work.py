"""What the steps of a study have produced so far."""

from dataclasses import dataclass, field

import numpy as np

from outfold.core.arrays import FloatArray
from outfold.core.ordering import Ordering
from outfold.core.plan import Fold, Part
from outfold.models.combiner import Combiner
from outfold.schemas.result import Choice, FitRecord, Recipe
from outfold.study.design import POOL_CANDIDATES, PRUNED_BAGGING, StudyDesign, fitted_by
from outfold.study.fits import Fit, FitSource


@dataclass
class FoldWork:
    """Each dictionary is by source or by candidate."""

    fold: Fold
    oof: dict[str, FloatArray] = field(default_factory=dict)
    held_out: dict[str, FloatArray] = field(default_factory=dict)
    combiners: dict[str, Combiner] = field(default_factory=dict)
    choices: dict[str, Choice] = field(default_factory=dict)
    predictions: dict[str, FloatArray] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    """By candidate, then by metric."""
    constant_score: float = np.nan
    pool_curves: FloatArray | None = None
    """Held-out scores of the pool's first trees, in random and in chosen order: shape (2, n_sizes)."""


class Work:
    """Steps are handed this and a few names, so no data passes through Prefect.

    A step writes only under its own keys, so running it twice changes nothing.
    """

    def __init__(self, design: StudyDesign, fits: FitSource) -> None:
        self.design = design
        self._fits = fits
        self.folds = {fold.name: FoldWork(fold) for fold in design.plan.folds}
        self.orderings: dict[str, Ordering] = {}
        self.pruned: dict[str, Fit] = {}
        self.failures: dict[str, str] = {}
        self.records: dict[tuple[str, str, str], tuple[FitRecord, ...]] = {}

    def fit(self, source: str, training: str) -> Fit:
        """Wait for a fit, and enter it in the ledger or among the failures."""
        if source == PRUNED_BAGGING and training in self.pruned:
            return self.pruned[training]
        name = fitted_by(source)
        fit = self._fits(name, training)
        if fit.failure:
            self.failures.setdefault(name, fit.failure)
        self.records["base", name, training] = fit.records
        return fit

    def predictions(self, source: str, part: Part) -> FloatArray | None:
        fit = self.fit(source, part.training)
        if fit.failure:
            return None
        return fit.predictions[np.searchsorted(self.design.plan.predicted[part.training], part.rows)]

    @property
    def outer(self) -> list[FoldWork]:
        return [self.folds[fold.name] for fold in self.design.plan.outer]

    @property
    def recipes(self) -> dict[str, Recipe]:
        """The candidates that remain once every model that failed anywhere is left out everywhere."""
        recipes = {}
        for name, recipe in self.design.recipes.items():
            members = tuple(member for member in recipe.members if fitted_by(member) not in self.failures)
            if len(members) >= min(2, len(recipe.members)):
                recipes[name] = recipe.model_copy(update={"members": members})
        return recipes

    @property
    def models(self) -> list[str]:
        return [s for s in self.design.sources if s not in POOL_CANDIDATES and s not in self.failures]

    @property
    def ledger(self) -> list[FitRecord]:
        return [r for key in sorted(self.records) if key[1] not in self.failures for r in self.records[key]]
