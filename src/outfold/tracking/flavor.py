"""What `mlflow.pyfunc.load_model` and `mlflow models serve` import. Logged models name this module."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import BAD_REQUEST

from outfold.errors import InputError
from outfold.models.predictor import Predictor, load_predictor


class RefusedRows(MlflowException, InputError):
    """MLflow's server passes on the text of its own exceptions only."""


@dataclass(frozen=True)
class ServedModel:
    predictor: Predictor

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self.predictor.predict_table(rows if isinstance(rows, pd.DataFrame) else _frame(rows))
        except InputError as error:
            raise RefusedRows(str(error), BAD_REQUEST) from None

    def get_raw_model(self) -> Predictor:
        return self.predictor


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(load_predictor(path))


def _frame(rows: Any) -> pd.DataFrame:
    """The server's `inputs` and `instances` formats arrive as dictionaries of arrays, or a list of them."""
    records = [rows] if isinstance(rows, dict) else rows
    if not all(isinstance(record, dict) for record in records):
        raise InputError("The rows have no column names. Send a DataFrame, or dataframe_records.")
    plain = [{name: np.asarray(values, dtype=object).tolist() for name, values in r.items()} for r in records]
    return pd.DataFrame(plain[0] if any(isinstance(values, list) for values in plain[0].values()) else plain)
