"""A user's table after reading: typed features, the target, and what ties rows together."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.structure import Structure
from outfold.schemas.notice import Notice
from outfold.tables.encoding import Encoding


@dataclass(frozen=True)
class Table:
    """Only rows with a target and a positive weight are here, in the file's order."""

    frame: pd.DataFrame
    """The feature columns, typed as `encoding` says, with a default index."""
    encoding: Encoding
    target_name: str
    target: AnyArray
    """Floats, or int64 positions in `classes`."""
    classes: tuple[Any, ...]
    """The sorted labels as they came, as plain str, int, float or bool. Empty for regression."""
    weights: FloatArray | None
    structure: Structure
    source_rows: IntArray
    """Each row's position among the data rows of the file, from 0."""
    notices: tuple[Notice, ...]
