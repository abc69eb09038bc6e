"""The built-in models, and the models that a study's settings ask for."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from outfold import limits
from outfold.errors import InputError, near_match
from outfold.models.boosting import Boosting
from outfold.models.learner import Learner
from outfold.models.linear import Linear
from outfold.models.model import Model
from outfold.models.trees import Forest
from outfold.schemas.study import ModelSettings, Study
from outfold.tables.names import find_column

_CAREFUL: dict[str, Any] = {"min_gain": 0, "refit_below": 30_000}
_SLOW: dict[str, Any] = _CAREFUL | {"max_rounds": 4000, "patience": 50}
_OWN: dict[str, Learner] = {
    "linear": Linear(),
    "additive": Linear(knots=16, alpha=1.5),
    "forest": Forest(),
    "boosting": Boosting(),
    "boosting_random": Boosting(
        num_leaves=28, random_thresholds=True, linear_leaves=True, smoothing=0.5, **_CAREFUL
    ),
    "boosting_slow": Boosting(
        learning_rate=0.04, num_leaves=24, min_samples_leaf=3, subsample=0.6, smoothing=0, l2=3, **_SLOW
    ),
    "boosting_deep": Boosting(
        learning_rate=0.05, num_leaves=96, min_samples_leaf=3, max_features=0.5, **_SLOW
    ),
    "boosting_shallow": Boosting(num_leaves=6, max_features=0.5, subsample=0.7, **_SLOW),
}
_FROM_SCIKIT_LEARN = ("neighbours", "extra_trees", "lasso", "neural_net")
BUILT_IN = (*_OWN, *_FROM_SCIKIT_LEARN)
_STANDARD = ("linear", "additive", "forest", "boosting", "boosting_random")
EFFORTS = {
    "quick": ("linear", "forest", "boosting"),
    "standard": _STANDARD,
    "thorough": (
        *_STANDARD,
        "boosting_slow",
        "boosting_deep",
        "boosting_shallow",
        "extra_trees",
        "neural_net",
    ),
}


def build_models(
    study: Study, estimators: Mapping[str, Any], columns: Sequence[str], classify: bool
) -> dict[str, list[Model]]:
    """Return the models under each name that the study lists: one, or one a point of an expanded grid."""
    names = study.models or [*EFFORTS[study.effort], *study.model]
    models = {}
    for name in dict.fromkeys(names):
        settings = study.model.get(name, ModelSettings())
        within = f"model.{name}."
        if name in estimators or settings.estimator:
            learner = _external(estimators.get(name), settings, within)
        else:
            learner = _built_in(settings.base or name, classify, study).with_params(
                settings.params, f"{within}params."
            )
        points = {
            ", ".join(f"{key}={value}" for key, value in point.items()): learner.with_params(
                point, f"{within}grid."
            )
            for point in _grid_points(settings, study.seed, within)
        }
        wanted = {find_column(c, columns, f"{within}columns") for c in settings.columns or ()} or set(columns)
        own_columns = tuple(column for column in columns if column in wanted)
        if settings.expand:
            numbered = enumerate(points.items(), start=1)
            models[name] = [Model(f"{name}_{k}", dict([point]), own_columns) for k, point in numbered]
        else:
            models[name] = [Model(name, points, own_columns, settings.search_folds)]
    if (count := sum(map(len, models.values()))) > limits.MAX_MODELS:
        raise InputError(f"The study has {count} models, and the limit is {limits.MAX_MODELS}. Use fewer.")
    return models


def _grid_points(settings: ModelSettings, seed: int, within: str) -> list[dict[str, Any]]:
    shape = [len(values) for values in settings.grid.values()]
    size = math.prod(shape)
    count = min(settings.draws or size, size)
    if count > limits.MAX_MODELS or size >= 2**63:
        raise InputError(
            f"{within}grid has {size} points, and the limit is {limits.MAX_MODELS}. Shrink it, or set draws."
        )
    picks = np.sort(np.random.default_rng(seed).choice(size, count, replace=False))
    return [
        {
            key: values[k]
            for (key, values), k in zip(settings.grid.items(), np.unravel_index(pick, shape), strict=True)
        }
        for pick in picks
    ]


def _external(estimator: Any, settings: ModelSettings, within: str) -> Learner:
    from outfold.models.external import External, estimator_named, is_estimator

    if estimator is not None:
        if isinstance(estimator, type) or not is_estimator(estimator):
            raise InputError(
                f"{within[:-1]} is {estimator!r}. Give a scikit-learn-compatible estimator object."
            )
        return External.wrap(estimator, settings.inputs).with_params(settings.params, f"{within}params.")
    kind = estimator_named(str(settings.estimator), within)
    try:
        return External.wrap(kind(**settings.params), settings.inputs)
    except TypeError as error:
        raise InputError(f"Wrong {within}params for {settings.estimator}: {error}.") from None


def _built_in(name: str, classify: bool, study: Study) -> Learner:
    if name not in BUILT_IN:
        raise InputError(f"Unknown model {name!r}. {near_match(name, [*BUILT_IN, *study.model])}")
    if name in _OWN:
        return _OWN[name]

    from sklearn import compose, ensemble, linear_model, neighbors, neural_network, preprocessing

    from outfold.models.external import External

    network = {"hidden_layer_sizes": (64, 32), "alpha": 0.01, "learning_rate_init": 0.003, "max_iter": 60}
    if classify:
        estimator = {
            "neighbours": neighbors.KNeighborsClassifier(10),
            "extra_trees": ensemble.ExtraTreesClassifier(min_samples_leaf=2),
            "lasso": linear_model.LogisticRegression(l1_ratio=1, solver="saga", tol=1e-3),
            "neural_net": neural_network.MLPClassifier(**network),
        }[name]
    else:
        estimator = {
            "neighbours": neighbors.KNeighborsRegressor(10),
            "extra_trees": ensemble.ExtraTreesRegressor(min_samples_leaf=2, max_features=0.5),
            "lasso": linear_model.Lasso(alpha=0.01),
            "neural_net": neural_network.MLPRegressor(**network),
        }[name]
        if name in ("lasso", "neural_net"):
            estimator = compose.TransformedTargetRegressor(
                estimator, transformer=preprocessing.StandardScaler(), check_inverse=False
            )
    return External(estimator, "scaled")


def named_models(models: Any) -> tuple[list[str], dict[str, Any], dict[str, dict[str, str]]]:
    """Read Python's `models`. Returns their names, the estimators, and settings for renamed built-ins."""
    if isinstance(models, Mapping):
        models = list(models.items())
    entries = models if isinstance(models, list | tuple) else [models]
    named: dict[str, Any] = {}
    for entry in entries:
        if isinstance(entry, tuple):
            name, model = str(entry[0]), entry[1]
            if name in named:
                raise InputError(f"Two models are named {name!r}. Give each its own name.")
        else:
            model = entry
            stem = (
                entry
                if isinstance(entry, str)
                else type(getattr(entry, "steps", [(0, entry)])[-1][1]).__name__
            )
            name = next(
                n for n in (stem, *(f"{stem}_{k}" for k in range(2, len(named) + 2))) if n not in named
            )
        named[name] = model
    estimators = {name: model for name, model in named.items() if not isinstance(model, str)}
    aliases = {
        name: {"base": model} for name, model in named.items() if isinstance(model, str) and model != name
    }
    return list(named), estimators, aliases
