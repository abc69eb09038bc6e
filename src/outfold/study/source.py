"""Where a run's table comes from: a file, a DataFrame, or the built-in example."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd

from outfold.errors import InputError
from outfold.schemas.notice import Notice
from outfold.schemas.study import DataSettings

AnyDataSettings = TypeVar("AnyDataSettings", bound=DataSettings)
_EXAMPLE = Notice(
    code="example",
    text="No data was given, so this is the built-in example: the Wisconsin diagnostic breast cancer table "
    "(Wolberg, Street and Mangasarian), as scikit-learn ships it.",
)


@dataclass(frozen=True)
class Source:
    content: Path | pd.DataFrame
    name: str
    notices: tuple[Notice, ...] = ()


def find_source(settings: AnyDataSettings, frame: pd.DataFrame | None) -> tuple[Source, AnyDataSettings]:
    """Return the source, and the settings with the example's target filled in where it is the example."""
    if frame is not None:
        return Source(frame, "DataFrame"), settings
    if settings.data:
        return Source(Path(settings.data).expanduser(), settings.data), settings
    if settings.target not in (None, "", "diagnosis"):
        raise InputError(f"The target {settings.target!r} was given without data. Name the data file too.")
    from sklearn.datasets import load_breast_cancer

    example = load_breast_cancer(as_frame=True)
    table = example.data.assign(diagnosis=example.target_names[example.target])
    return Source(table, "example", (_EXAMPLE,)), settings.model_copy(update={"target": "diagnosis"})
