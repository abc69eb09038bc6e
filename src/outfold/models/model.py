"""A model: its columns, target encoding, tuning and learner, all fitted inside the rows it is given."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from outfold.core.arrays import FloatArray, IntArray, derive_seed, fingerprint
from outfold.core.metrics import Metric
from outfold.models.dataset import Constant, Dataset, Fitted, Inputs
from outfold.models.learner import Learner
from outfold.models.target_encoding import TargetEncoder, fit_target_encoder


class TuningFit(NamedTuple):
    point: str
    n_rows: int
    seconds: float


@dataclass(frozen=True)
class FittedModel:
    columns: tuple[str, ...]
    encoder: TargetEncoder | None
    fitted: Fitted
    reads_frame: bool
    n_classes: int
    seen_classes: IntArray
    n_rows: int

    def prepare(self, inputs: Inputs) -> Inputs:
        inputs = inputs.select(self.columns)
        return inputs if self.encoder is None else self.encoder.transform(inputs)

    def predict(self, inputs: Inputs) -> FloatArray:
        return self.with_every_class(self.fitted.predict(self.prepare(inputs)))

    def with_every_class(self, predictions: FloatArray) -> FloatArray:
        """A class that the training rows lacked gets the probability of half a row."""
        if len(self.seen_classes) == self.n_classes:
            return predictions
        probabilities = np.full((len(predictions), self.n_classes), 0.5 / self.n_rows)
        probabilities[:, self.seen_classes] = predictions
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Model:
    """With several `points`, each fit first picks one by cross-validation on its own training rows."""

    name: str
    points: dict[str, Learner]
    columns: tuple[str, ...]
    search_folds: int = 3

    @property
    def reads_frame(self) -> bool:
        return any(learner.reads_frame for learner in self.points.values())

    def identity(self, metric_identity: str) -> str:
        search = (self.search_folds, metric_identity) if len(self.points) > 1 else None
        return fingerprint(self.name, self.columns, search, *(p.identity() for p in self.points.values()))

    def fit(self, data: Dataset, metric: Metric, seed: int) -> tuple[FittedModel, str, list[TuningFit]]:
        """Return the fitted model, the point it used, and the fits that the search took."""
        data = data.with_inputs(data.inputs.select(self.columns))
        losses = dict.fromkeys(self.points, 0.0)
        tuning = []
        splits = (
            data.structure.splits(self.search_folds, derive_seed(seed, "search")) if len(losses) > 1 else []
        )
        for split in splits:
            training, held_out = data.take(split.train), data.take(split.test)
            for point, learner in self.points.items():
                started = time.perf_counter()
                predictions = fit_learner(learner, training, seed).predict(held_out.inputs)
                check_finite(predictions)
                # A fold where the metric is undefined is so for every point, so it counts as 0.
                losses[point] += float(np.nan_to_num(metric.training_loss(held_out.truth, predictions)))
                tuning.append(TuningFit(point, len(split.train), time.perf_counter() - started))
        best = min(losses, key=losses.__getitem__)
        return fit_learner(self.points[best], data, seed), best, tuning


def fit_learner(learner: Learner, data: Dataset, seed: int) -> FittedModel:
    n_classes, columns = data.truth.n_classes, data.inputs.columns
    data, seen = with_seen_classes(data)
    encoder = None
    if len(seen) == 1:
        fitted: Fitted = Constant(np.ones(1))
    else:
        if not learner.reads_frame:
            encoder, data = fit_target_encoder(data, derive_seed(seed, "encoding"))
        fitted = learner.fit(data, seed)
    return FittedModel(columns, encoder, fitted, learner.reads_frame, n_classes, seen, len(data.inputs))


def with_seen_classes(data: Dataset) -> tuple[Dataset, IntArray]:
    """Renumber the classes that these rows hold from 0, as many learners require."""
    if not data.truth.n_classes:
        return data, np.empty(0, dtype=np.int64)
    seen, codes = np.unique(data.truth.target, return_inverse=True)
    return replace(data, truth=replace(data.truth, target=codes, n_classes=len(seen))), seen


def check_finite(predictions: FloatArray) -> None:
    if not np.isfinite(predictions).all():
        raise ValueError("it predicted NaN or infinity")
