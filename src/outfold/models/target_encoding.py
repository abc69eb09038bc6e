"""Categories with many levels become their smoothed mean target, cross-fitted inside the training rows."""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import FloatArray, IntArray
from outfold.core.features import Feature
from outfold.models.dataset import Dataset, Inputs

MANY_LEVELS = 64
_PRIOR_ROWS = 10.0
_MOST_CLASSES = 8


def level_slots(codes: FloatArray, n_levels: int | IntArray) -> IntArray:
    """Map codes to positions in a table of `n_levels + 2`: the levels, then blank, then unseen."""
    return np.where(np.isnan(codes), n_levels, np.where(codes < 0, n_levels + 1, codes)).astype(np.int64)


@dataclass(frozen=True)
class TargetEncoder:
    means: dict[int, FloatArray]
    """By position in the matrix: each slot's mean minus the overall mean, shape (n_slots, n_outputs)."""
    features: tuple[Feature, ...]

    def transform(self, inputs: Inputs) -> Inputs:
        encoded = [means[level_slots(inputs.matrix[:, k], len(means) - 2)] for k, means in self.means.items()]
        return self._with(inputs, encoded)

    def _with(self, inputs: Inputs, encoded: list[FloatArray]) -> Inputs:
        return Inputs(
            np.hstack([np.delete(inputs.matrix, list(self.means), axis=1), *encoded]), self.features
        )


def fit_target_encoder(data: Dataset, seed: int) -> tuple[TargetEncoder | None, Dataset]:
    """Return the encoder for new rows, and training rows whose values never come from their own target."""
    features, matrix = data.inputs.features, data.inputs.matrix
    slots = {
        k: level_slots(matrix[:, k], f.n_levels) for k, f in enumerate(features) if f.n_levels > MANY_LEVELS
    }
    slots = {k: slot for k, slot in slots.items() if np.count_nonzero(np.bincount(slot)) > MANY_LEVELS}
    if not slots:
        return None, data
    outputs = _outputs(data)
    weights = data.truth.row_weights / data.truth.row_weights.mean()

    def level_means(k: int, rows: IntArray) -> FloatArray:
        slot, weight, size = slots[k][rows], weights[rows], features[k].n_levels + 2
        centred = outputs[rows] - np.average(outputs[rows], axis=0, weights=weight)
        sums = np.column_stack([np.bincount(slot, weight * column, size) for column in centred.T])
        return np.asarray(sums / (np.bincount(slot, weight, size)[:, None] + _PRIOR_ROWS))

    encoded = {k: np.zeros_like(outputs) for k in slots}
    for split in data.structure.splits(5, seed):
        for k in slots:
            encoded[k][split.test] = level_means(k, split.train)[slots[k][split.test]]
    kept = [feature for k, feature in enumerate(features) if k not in slots]
    made = [
        Feature(f"{features[k].name} mean {j}", features[k].column)
        for k in slots
        for j in range(outputs.shape[1])
    ]
    encoder = TargetEncoder({k: level_means(k, np.arange(len(matrix))) for k in slots}, (*kept, *made))
    return encoder, data.with_inputs(encoder._with(data.inputs, list(encoded.values())))


def _outputs(data: Dataset) -> FloatArray:
    truth = data.truth
    if not truth.n_classes:
        return truth.target[:, None].astype(float)
    commonest = np.argsort(-truth.class_totals(truth.target), kind="stable")
    return np.asarray(
        truth.target[:, None] == commonest[: min(truth.n_classes - 1, _MOST_CLASSES)], dtype=float
    )
