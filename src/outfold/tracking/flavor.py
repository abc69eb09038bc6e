"""What `mlflow.pyfunc.load_model` and `mlflow models serve` import. Logged models name this module."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from outfold.models.predictor import Predictor, load_predictor


@dataclass(frozen=True)
class ServedModel:
    predictor: Predictor

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        # The server's `inputs` and `instances` formats arrive as dictionaries or lists of them.
        if isinstance(rows, dict):
            rows = {
                name: pd.Series(values.tolist() if hasattr(values, "tolist") else values)
                for name, values in rows.items()
            }
        return self.predictor.predict_table(rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows))

    def get_raw_model(self) -> Predictor:
        return self.predictor


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(load_predictor(path))
