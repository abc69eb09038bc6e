"""The model that ships: stored column types, the members, and the frozen combiner."""

import pickle
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.metrics import decide
from outfold.errors import InputError, OutfoldError
from outfold.models.combiner import Combiner
from outfold.models.dataset import Inputs
from outfold.models.model import FittedModel
from outfold.tables.encoding import Encoding

MODEL_FORMAT_VERSION = 1
MODEL_FILE = "model.pkl"
_CELLS_AT_A_TIME = 2_000_000


@dataclass(frozen=True)
class Expectation:
    """The study's estimates, for monitoring: outer-fold scores of the candidate and of each member."""

    candidate: str
    metric: str
    fold_scores: list[float]
    member_fold_scores: dict[str, list[float]]
    member_thresholds: dict[str, float | None]
    test_train_ratio: float
    roles: dict[str, Any]
    """The study's target, group, time and weight settings."""


@dataclass(frozen=True)
class Predictor:
    encoding: Encoding
    members: dict[str, FittedModel]
    combiner: Combiner
    classes: tuple[Any, ...]
    positive: int
    expectation: Expectation | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.encoding.columns

    def predict(self, frame: pd.DataFrame) -> AnyArray:
        """Return numbers, or labels as they came in training."""
        return _decided(self._values(frame), self.classes, self.positive, self.combiner.threshold)

    def predict_proba(self, frame: pd.DataFrame) -> FloatArray:
        """Return probabilities, shape (n_rows, n_classes), in the order of `classes`."""
        if not self.classes:
            raise InputError("This model predicts numbers, so it has no probabilities. Call predict.")
        return self._values(frame)

    def predict_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the column `prediction`, and `proba_<label>` for each class."""
        return prediction_table(
            self._values(frame), self.classes, self.positive, self.combiner.threshold, frame.index
        )

    def member_predictions(self, frame: pd.DataFrame) -> tuple[dict[str, FloatArray], FloatArray]:
        """Return each member's predictions, and the combined ones."""
        typed = self.encoding.typed(frame) if any(m.reads_frame for m in self.members.values()) else None
        inputs = Inputs(self.encoding.encode(frame), self.encoding.features, typed)
        members = {name: member.predict(inputs) for name, member in self.members.items()}
        return members, self.combiner.predict(members, inputs)

    def _values(self, frame: pd.DataFrame) -> FloatArray:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                f"Got a {type(frame).__name__}. Pass a DataFrame with the columns {list(self.columns)}."
            )
        if len(frame) == 0:
            return np.empty((0, len(self.classes)) if self.classes else 0)
        step = self._rows_at_a_time
        if len(frame) <= step:
            return self.member_predictions(frame)[1]
        return np.concatenate([self._values(frame.iloc[k : k + step]) for k in range(0, len(frame), step)])

    @cached_property
    def _rows_at_a_time(self) -> int:
        """Splines and one-hot columns widen a row about tenfold."""
        return max(_CELLS_AT_A_TIME // (10 * len(self.encoding.features)), 100)


def _decided(
    values: FloatArray, classes: tuple[Any, ...], positive: int, threshold: float | None
) -> AnyArray:
    if not classes:
        return values
    labels = np.array(classes, dtype=object if any(isinstance(label, str) for label in classes) else None)
    return labels[decide(values, positive, threshold)]


def prediction_table(
    values: FloatArray, classes: tuple[Any, ...], positive: int, threshold: float | None, index: Any = None
) -> pd.DataFrame:
    probabilities = {f"proba_{label}": values[:, k] for k, label in enumerate(classes)}
    return pd.DataFrame(
        {"prediction": _decided(values, classes, positive, threshold), **probabilities}, index=index
    )


def model_bytes(predictor: Predictor) -> tuple[bytes, set[str]]:
    """Return the model file's content, and the top-level modules that loading it needs."""
    from outfold.models.provenance import pickled

    content, modules = pickled(predictor)
    return pickle.dumps({"format_version": MODEL_FORMAT_VERSION}) + content, modules


def load_predictor(path: str | Path) -> Predictor:
    """Load a model file. It is a pickle, so load only those that you trust."""
    with Path(path).open("rb") as file:
        version = pickle.load(file)["format_version"]
        if version > MODEL_FORMAT_VERSION:
            raise OutfoldError(
                f"The model has format {version}, from a later Outfold. Upgrade Outfold to load it."
            )
        try:
            predictor: Predictor = pickle.load(file)
        except (ImportError, OSError) as error:
            raise OutfoldError(
                f"The model needs a library that does not load here: {error}. Install it."
            ) from None
    return predictor
