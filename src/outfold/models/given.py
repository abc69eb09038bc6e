"""A model whose predictions are already columns of the table."""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import FloatArray
from outfold.errors import InputError
from outfold.models.dataset import Inputs

ROUNDING = 0.02


@dataclass(frozen=True)
class GivenColumns:
    columns: tuple[str | None, ...]
    """One for numbers, or one a class. The one class without a column takes what the others leave."""

    @property
    def read(self) -> tuple[str, ...]:
        return tuple(column for column in self.columns if column is not None)

    def predict(self, inputs: Inputs) -> FloatArray:
        values = np.zeros((len(inputs), len(self.columns)))
        for k, column in enumerate(self.columns):
            if column is not None:
                values[:, k] = inputs.matrix[:, inputs.columns.index(column)]
                if blanks := int(np.isnan(values[:, k]).sum()):
                    raise InputError(
                        f"Column {column!r} is blank in {blanks} rows. Remove those rows, or the column."
                    )
        if len(self.columns) == 1:
            return values[:, 0]
        if self.columns.count(None) == 1:
            values[:, self.columns.index(None)] = np.maximum(1 - values.sum(axis=1), 0)
        totals = values.sum(axis=1, keepdims=True)
        if values.min() < 0 or np.abs(totals - 1).max() > ROUNDING:
            raise InputError(
                f"{', '.join(map(repr, self.read))}: not probabilities that sum to 1. "
                "Give probabilities, or use --task regression, or name the column in --drop or --fold."
            )
        return np.asarray(values / totals)
