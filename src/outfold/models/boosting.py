"""Gradient boosting by LightGBM, stopped early on rows held out from its own training rows."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from outfold.core.arrays import FloatArray, IntArray
from outfold.models.dataset import Dataset, Fitted, Inputs
from outfold.models.learner import BuiltIn
from outfold.models.quantile_scale import QuantileScale, fit_quantile_scale

if TYPE_CHECKING:
    import lightgbm

_STOPPING_SHARE = 0.15
_FEWEST_ROWS_TO_STOP = 40
_ROUNDS_WITHOUT_STOPPING = 50
_ROUNDS_BETWEEN_CHECKS = 5
_STOPPING_TOLERANCE = 3e-4


@cache
def lightgbm_loads() -> bool:
    """LightGBM's wheel needs the system's OpenMP library, which slim images and macOS lack."""
    try:
        import_module("lightgbm")
    except OSError:
        return False
    return True


@dataclass(frozen=True)
class FittedBooster:
    booster: "lightgbm.Booster"
    n_classes: int
    centre: float
    scale: float
    quantiles: QuantileScale

    def predict(self, inputs: Inputs) -> FloatArray:
        values = np.asarray(self.booster.predict(self.quantiles.transform(inputs).matrix, num_threads=1))
        if self.n_classes == 2:
            return np.column_stack([1 - values, values])
        return values if self.n_classes else values * self.scale + self.centre


class Boosting(BuiltIn):
    learning_rate: float = Field(0.12, gt=0, le=1)
    num_leaves: int = Field(31, ge=2, le=4096)
    min_samples_leaf: int = Field(10, ge=1)
    max_features: float = Field(0.8, gt=0, le=1)
    subsample: float = Field(1.0, gt=0, le=1)
    min_gain: float = Field(1e-3, ge=0)
    l2: float = Field(1.0, ge=0)
    smoothing: float = Field(1.5, ge=0)
    random_thresholds: bool = False
    linear_leaves: bool = False
    max_rounds: int = Field(1000, ge=1)
    patience: int = Field(20, ge=1)
    refit_below: int = Field(3_000, ge=0)

    def identity(self) -> str:
        return f"{self!r} lightgbm={lightgbm_loads()}"

    def fit(self, data: Dataset, seed: int) -> Fitted:
        truth, n_rows = data.truth, len(data.inputs)
        leaf_rows = int(np.clip(n_rows // 100, min(3, self.min_samples_leaf), self.min_samples_leaf))
        if not lightgbm_loads():
            return self._fit_with_scikit_learn(data, leaf_rows, seed)

        # LightGBM holds targets in single precision, so centre and scale them first.
        centre, scale = (
            (0.0, 1.0) if truth.n_classes else (truth.mean(truth.target), truth.target.std() or 1.0)
        )
        labels = (truth.target - centre) / scale
        parameters = self._parameters(truth.n_classes, n_rows, leaf_rows, seed)
        quantiles = fit_quantile_scale(data.inputs) if parameters["linear_tree"] else QuantileScale()
        data = data.with_inputs(quantiles.transform(data.inputs))
        rounds = min(_ROUNDS_WITHOUT_STOPPING, self.max_rounds)
        split = data.structure.holdout(_STOPPING_SHARE, seed) if n_rows >= _FEWEST_ROWS_TO_STOP else None
        if split is not None:
            training = _rows(data, labels, parameters, split.train)
            booster, rounds = self._stop_early(
                parameters, training, _rows(data, labels, parameters, split.test, training)
            )
        # The held-out rows matter where they are few, or the latest, or whole groups.
        if split is None or n_rows < self.refit_below or not data.structure.independent:
            booster = import_module("lightgbm").Booster(
                parameters, _rows(data, labels, parameters, np.arange(n_rows))
            )
            for _ in range(rounds):
                booster.update()
        trees_only = import_module("lightgbm").Booster(
            model_str=booster.model_to_string(num_iteration=rounds)
        )
        return FittedBooster(trees_only, truth.n_classes, centre, float(scale), quantiles)

    def _parameters(self, n_classes: int, n_rows: int, leaf_rows: int, seed: int) -> dict[str, Any]:
        return {
            "objective": {0: "regression", 2: "binary"}.get(n_classes, "multiclass"),
            "num_class": n_classes if n_classes > 2 else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_data_in_leaf": leaf_rows,
            "min_data_per_group": 2 * leaf_rows,
            "min_data_in_bin": 1,
            # These two spare the splits of rows that are already fitted, which cost time and gain little.
            "min_sum_hessian_in_leaf": 0.1,
            "min_gain_to_split": self.min_gain,
            "max_bin": int(np.clip(n_rows // 10, 63, 255)),
            "path_smooth": self.smoothing * leaf_rows,
            "feature_fraction": self.max_features,
            "bagging_fraction": self.subsample,
            "bagging_freq": 1,
            "lambda_l2": self.l2,
            "extra_trees": self.random_thresholds,
            "linear_tree": self.linear_leaves and not n_classes,
            "linear_lambda": self.l2,
            "seed": seed,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }

    def _stop_early(
        self, parameters: dict[str, Any], training: "lightgbm.Dataset", stopping: "lightgbm.Dataset"
    ) -> tuple["lightgbm.Booster", int]:
        import lightgbm

        booster = lightgbm.Booster(parameters, training).add_valid(stopping, "stopping")
        best_loss, best_round = np.inf, self.max_rounds
        for done in range(1, self.max_rounds + 1):
            booster.update()
            if done % _ROUNDS_BETWEEN_CHECKS == 0 or done == 1:
                loss = booster.eval_valid()[0][2]
                if loss < best_loss * (1 - _STOPPING_TOLERANCE):
                    best_loss, best_round = loss, done
                elif done - best_round >= self.patience:
                    break
        return booster, best_round

    def _fit_with_scikit_learn(self, data: Dataset, leaf_rows: int, seed: int) -> Fitted:
        from outfold.models.histogram_boosting import fit_histogram_boosting

        settings = {
            "learning_rate": self.learning_rate,
            "max_leaf_nodes": self.num_leaves,
            "min_samples_leaf": leaf_rows,
            # It has no random thresholds; fewer features at each split is its nearest source of randomness.
            "max_features": self.max_features / 2 if self.random_thresholds else self.max_features,
            "l2_regularization": self.l2,
            "max_iter": self.max_rounds,
            "n_iter_no_change": self.patience,
        }
        return fit_histogram_boosting(data, settings, data.structure.holdout(_STOPPING_SHARE, seed), seed)


def _rows(
    data: Dataset,
    labels: FloatArray,
    parameters: dict[str, Any],
    rows: IntArray,
    bins_of: "lightgbm.Dataset | None" = None,
) -> "lightgbm.Dataset":
    import lightgbm

    weights = data.unit_weights
    return lightgbm.Dataset(
        data.inputs.matrix[rows],
        labels[rows],
        weight=None if weights is None else weights[rows],
        categorical_feature=np.flatnonzero(data.inputs.n_levels).tolist(),
        reference=bins_of,
        params=parameters,
    )
