"""The settings of a study: one schema for flags, study files and Prefect's run form."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from outfold import limits
from outfold.errors import InputError, near_match
from outfold.schemas.table import Settings, TableSettings

MetricName = Literal[
    "rmse",
    "mse",
    "mae",
    "r2",
    "log_loss",
    "brier",
    "accuracy",
    "balanced_accuracy",
    "roc_auc",
    "average_precision",
    "f1",
]
MetaName = Literal["convex", "nonnegative", "ridge", "logistic"]
EnsembleKind = Literal["best_single", "average", "greedy", "stack"]
Inputs = Literal["numeric", "scaled", "frame"]


class ModelSettings(Settings):
    """A model of your own, or a built-in one with other parameters."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    base: str | None = Field(None, description="A built-in model. By default, the one with this name.")
    estimator: str | None = Field(
        None, alias="class", description="An estimator class: xgboost.XGBRegressor."
    )
    params: dict[str, Any] = Field({}, description="Parameters of the model or class.")
    columns: list[str] | None = Field(None, min_length=1, description="The only columns this model reads.")
    inputs: Inputs | None = Field(None, description="What an estimator class is given.")
    grid: dict[str, list[Any]] = Field({}, description="Values to search inside each training part.")
    draws: int | None = Field(None, ge=1, description="Try this many points of the grid, drawn at random.")
    search_folds: int = Field(3, ge=2, le=limits.MAX_FOLDS, description="Folds of the search.")
    expand: bool = Field(False, description="Make each point of the grid a model, in place of a search.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.base and self.estimator:
            raise ValueError("give base or class, not both")
        if (self.draws or self.expand) and not self.grid:
            raise ValueError("draws and expand need a grid")
        if empty := [name for name, values in self.grid.items() if not values]:
            raise ValueError(f"grid.{empty[0]} has no values")
        return self


class EnsembleSettings(Settings):
    """An ensemble with its own members or meta-model."""

    kind: EnsembleKind | None = Field(None, description="By default, the kind with this name.")
    members: list[str] | None = Field(
        None, min_length=1, description="Models to choose from; by default all."
    )
    meta: MetaName | None = Field(None, description="A stack's meta-model.")
    meta_inputs: Literal["log_odds", "probabilities"] = Field("log_odds", description="What logistic reads.")
    columns: list[str] = Field([], description="Original columns that a stack's meta-model also reads.")
    steps: int = Field(50, ge=1, le=10_000, description="Steps of greedy selection.")


class PoolSettings(Settings):
    """The pool of trees behind bagging and pruned_bagging."""

    trees: int = Field(100, ge=2, le=10_000, title="Trees", description="The size of the full pool.")
    pruning: Literal["oob", "cv"] = Field(
        "oob", title="Pruning", description="Prune each tree on its out-of-bag rows, or by 10-fold CV."
    )
    max_samples: int = Field(5_000, ge=10, title="Largest bootstrap", description="Rows drawn for a tree.")


class DataSettings(TableSettings):
    """Which table to read, and what to call the run."""

    data: str | None = Field(
        None,
        title="Data file",
        description="A path on the worker: CSV, TSV, parquet or Excel. Empty runs the built-in example.",
    )
    name: str | None = Field(
        None,
        title="Study name",
        description="Names the run in Prefect and MLflow. By default, the file and its target.",
    )
    experiment: str = Field(
        "outfold", min_length=1, max_length=250, title="MLflow experiment", description="Made if it is new."
    )
    seed: int = Field(0, ge=0, title="Seed", description="Every fold and fit derives its seed from this.")
    jobs: int | None = Field(None, ge=1, title="Cores", description="Fits at a time; by default one a core.")

    @property
    def label(self) -> str:
        return self.name or (f"{Path(self.data).name}: {self.target}" if self.data else "example: diagnosis")


class ShippingSettings(DataSettings):
    """For runs that end in a model."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    register_as: str | None = Field(
        None,
        alias="register",
        pattern=r"^[^/:]+$",
        title="Register as",
        description="Add the model to the MLflow registry under this name.",
    )


class ContestSettings(ShippingSettings):
    """How candidates are scored and one of them is chosen."""

    metric: MetricName | None = Field(None, title="Metric", description="By default rmse or log_loss.")
    positive: str | None = Field(
        None, title="Positive label", description="For f1 and the like. By default the label that sorts last."
    )
    ensembles: list[str] | None = Field(
        None,
        title="Ensembles",
        description="By default best_single, average, greedy, stack, bagging and pruned_bagging.",
    )
    meta: MetaName | None = Field(
        None,
        title="Meta-model",
        description="For stacks. By default convex for numbers, logistic for classes.",
    )
    outer_folds: int = Field(
        5, ge=2, le=limits.MAX_FOLDS, title="Outer folds", description="Every candidate is scored on each."
    )
    repeats: int | None = Field(
        None,
        ge=1,
        le=limits.MAX_REPEATS,
        title="Repeats",
        description="By default 3 on small tables, else 1.",
    )
    margin: float = Field(
        0.01,
        ge=0,
        lt=1,
        title="Margin",
        description="Share of the leader's loss to give up for a cheaper one.",
    )
    ship: str = Field("verdict", title="What to ship", description="verdict, leader, or a candidate's name.")


class Study(ContestSettings):
    """One comparison: data, target, plan, candidates, metric, margin and seed."""

    models: list[str] | None = Field(
        None,
        min_length=1,
        title="Models",
        description="Such as linear, additive, forest or boosting. By default, effort decides.",
    )
    effort: Literal["quick", "standard", "thorough"] = Field(
        "standard", title="Effort", description="How large the default library of models is."
    )
    inner_folds: int | None = Field(
        None,
        ge=2,
        le=limits.MAX_FOLDS,
        title="Inner folds",
        description="Draw independent inner folds. By default the other outer folds serve, with fewer fits.",
    )
    max_latency_ms: float | None = Field(
        None, gt=0, title="Latency limit (ms)", description="Slower candidates, for one row, are not shipped."
    )
    test: str | None = Field(None, title="Test file", description="Scored once, for the chosen candidate.")
    holdout: float | None = Field(
        None,
        gt=0,
        lt=1,
        title="Holdout share",
        description="Rows set aside and scored once, like a test file.",
    )
    dask: str | None = Field(
        None, title="Dask scheduler", description="Run the fits on this cluster: tcp://HOST:8786."
    )
    pool: PoolSettings = Field(PoolSettings(), title="Pool of trees")
    model: dict[str, ModelSettings] = Field(
        {}, title="Model definitions", description="JSON, by name, as in a study file's [model] tables."
    )
    ensemble: dict[str, EnsembleSettings] = Field(
        {}, title="Ensemble definitions", description="JSON, by name, as in a study file's [ensemble] tables."
    )

    @model_validator(mode="after")
    def _one_test_set(self) -> Self:
        if self.test and self.holdout:
            raise ValueError("test and holdout both give a test set. Choose one of them")
        return self


AnySettings = TypeVar("AnySettings", bound=BaseModel)


def validated(kind: type[AnySettings], values: Mapping[str, Any], within: str = "") -> AnySettings:
    """Build settings, or raise an InputError that names the key. `within` is put before the key."""
    try:
        return kind.model_validate(values)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
    key = within + ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        nested: dict[str, type[BaseModel]] = {
            "model": ModelSettings,
            "ensemble": EnsembleSettings,
            "pool": PoolSettings,
        }
        owner = nested.get(str(problem["loc"][0]), kind) if len(problem["loc"]) > 1 else kind
        known = [field.alias or name for name, field in owner.model_fields.items()]
        raise InputError(f"Unknown setting {key!r}. {near_match(str(problem['loc'][-1]), known)}")
    if problem["type"] == "value_error":
        raise InputError(f"Wrong settings{f' in {key}' if key else ''}: {problem['ctx']['error']}.")
    raise InputError(f"Wrong setting {key} = {problem['input']!r}: {problem['msg']}.")


def load_study(config: str | Path | None, overrides: Mapping[str, Any]) -> Study:
    """Read a TOML study file, whose paths are relative to it, and lay `overrides` over it."""
    values: dict[str, Any] = {}
    if config is not None:
        try:
            values = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(
                f"Cannot read the study file {config}: {error.strerror}. Check the path."
            ) from None
        except ValueError as error:
            raise InputError(f"The study file {config} is not valid UTF-8 TOML: {error}.") from None
        for key in ("data", "test"):
            if isinstance(values.get(key), str):
                values[key] = str(Path(config).parent / Path(values[key]).expanduser())
    return validated(Study, {**values, **overrides})
