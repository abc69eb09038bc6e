"""scikit-learn's histogram boosting, which stands in where LightGBM cannot be loaded."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from outfold.core.structure import Split
from outfold.models.dataset import Dataset
from outfold.models.design import fit_design
from outfold.models.external import FittedExternal


def fit_histogram_boosting(
    data: Dataset, settings: dict[str, Any], stopping: Split | None, seed: int
) -> FittedExternal:
    truth = data.truth
    kind = HistGradientBoostingClassifier if truth.n_classes else HistGradientBoostingRegressor
    design = fit_design(data.inputs, scaled=False)
    matrix, weights = design.transform(data.inputs), truth.row_weights / truth.row_weights.mean()
    rounds = min(50, settings["max_iter"])
    if stopping is not None and (
        not truth.n_classes or len(set(truth.target[stopping.train])) == truth.n_classes
    ):
        train, test = stopping
        trial = kind(**settings, early_stopping=True, random_state=seed).fit(
            matrix[train],
            truth.target[train],
            weights[train],
            X_val=matrix[test],
            y_val=truth.target[test],
            sample_weight_val=weights[test],
        )
        rounds = max(int(np.argmax(trial.validation_score_)), 1)
    booster = kind(**settings | {"max_iter": rounds}, early_stopping=False, random_state=seed)
    return FittedExternal(design, booster.fit(matrix, truth.target, weights), truth.n_classes)
