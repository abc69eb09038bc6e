"""The settings of the flows other than compare."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from outfold import limits
from outfold.schemas.study import ContestSettings, ShippingSettings
from outfold.schemas.table import FileSettings, Settings


class Combination(ContestSettings):
    """A verdict from OOF predictions made elsewhere: a column a model, or a model and class."""

    test: str | None = Field(None, title="Test predictions", description="The same columns, for new rows.")
    output: str | None = Field(
        None, title="Output file", description="Where the combined test predictions go."
    )
    carry: list[str] = Field(
        [], title="Columns to carry", description="Copied from the test file to the output."
    )

    @model_validator(mode="after")
    def _test_has_an_output(self) -> Self:
        if bool(self.test) != bool(self.output):
            raise ValueError("test and output go together. Give both, or neither")
        return self


class Pruning(ShippingSettings):
    """Order and prune a pool of bagged trees on a table."""

    trees: int = Field(200, ge=2, le=10_000, title="Trees", description="The size of the full pool.")
    pruning: Literal["cv", "oob"] | None = Field(
        None,
        title="Tree pruning",
        description="By default 10-fold CV up to 2,000 rows, then out-of-bag rows.",
    )
    method: Literal["orientation", "reduce_error"] | None = Field(
        None, title="Ordering", description="By default orientation for classes, reduce_error for numbers."
    )
    size: int | None = Field(
        None, ge=1, title="Trees to keep", description="By default the paper's cut decides."
    )
    max_samples: int = Field(20_000, ge=10, title="Largest bootstrap", description="Rows drawn for a tree.")
    outer_folds: int = Field(
        5, ge=2, le=limits.MAX_FOLDS, title="Outer folds", description="A pool is grown for each."
    )

    @model_validator(mode="after")
    def _size_fits_the_pool(self) -> Self:
        if self.size and self.size > self.trees:
            raise ValueError(f"size {self.size} exceeds the pool of {self.trees} trees. Lower it")
        return self


class Reproduction(Settings):
    """Tables 2 and 3 of Martínez-Muñoz and Suárez (ICML 2006)."""

    data: str | None = Field(
        None, title="Data folder", description="The paper's CSV files. Empty runs Waveform, Twonorm and Wine."
    )
    runs: int = Field(100, ge=1, le=10_000, title="Runs", description="Random partitions of each dataset.")
    only: list[str] | None = Field(None, title="Datasets", description="By default all that are available.")
    experiment: str = Field(
        "outfold-reproduce",
        min_length=1,
        max_length=250,
        title="MLflow experiment",
        description="Made if it is new.",
    )
    seed: int = Field(0, ge=0, title="Seed", description="Fixes every random draw.")
    jobs: int | None = Field(None, ge=1, title="Cores", description="By default all.")

    @property
    def label(self) -> str:
        return f"paper's tables: {self.runs} runs"


class Monitoring(FileSettings):
    """Score a frozen model and its members on newly labelled rows."""

    run: str = Field(title="Model", description="An MLflow run id, or a models:/ URI.")
    data: str = Field(title="Data file", description="New rows, with the study's target column.")
    margin: float = Field(
        0.01, ge=0, lt=1, title="Margin", description="Smaller changes of loss raise no alert."
    )
    experiment: str = Field(
        "outfold-monitor",
        min_length=1,
        max_length=250,
        title="MLflow experiment",
        description="Made if it is new.",
    )
    seed: int = Field(0, ge=0, title="Seed", description="Fixes every random draw.")

    @property
    def label(self) -> str:
        return f"{Path(self.data).name}: {self.run}"
