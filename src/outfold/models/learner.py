"""The interface of everything that can be fitted as a model."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

from pydantic import BaseModel, ConfigDict

from outfold.core.metrics import Metric, Truth
from outfold.models.dataset import Dataset, Fitted
from outfold.schemas.study import validated


class Learner(Protocol):
    @property
    def reads_frame(self) -> bool:
        """Whether it takes the table's own columns in place of the encoded matrix."""

    def fit(self, data: Dataset, seed: int) -> Fitted:
        """Every class of `data` has at least one row."""

    def with_params(self, params: Mapping[str, Any], within: str) -> Self:
        """Return a copy with these parameters. `within` prefixes their names in an InputError."""

    def inability(self, truth: Truth, metric: Metric) -> str | None:
        """Say why it cannot take part in such a study, if so."""

    def identity(self) -> str:
        """Return text that changes whenever its fits could."""


class BuiltIn(BaseModel):
    """A learner whose fields are its parameters."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @property
    def reads_frame(self) -> bool:
        return False

    def with_params(self, params: Mapping[str, Any], within: str) -> Self:
        return validated(type(self), {**self.model_dump(), **params}, within)

    def inability(self, truth: Truth, metric: Metric) -> str | None:
        return None

    def identity(self) -> str:
        return repr(self)
