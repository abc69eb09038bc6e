"""Ship the best model, an average, a stack or a pruned ensemble? Nested cross-validation answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outfold.api import compare as compare
    from outfold.errors import InputError as InputError
    from outfold.estimators.forest import ForestClassifier as ForestClassifier
    from outfold.estimators.forest import ForestRegressor as ForestRegressor
    from outfold.estimators.ordered_bagging import OrderedBaggingClassifier as OrderedBaggingClassifier
    from outfold.estimators.ordered_bagging import OrderedBaggingRegressor as OrderedBaggingRegressor
    from outfold.stacked import StackedClassifier as StackedClassifier
    from outfold.stacked import StackedRegressor as StackedRegressor

__version__ = "0.1.0"

# Resolved on first use, so that `outfold --help` imports no numerical library.
_HOMES = {
    "compare": "outfold.api",
    "InputError": "outfold.errors",
    "ForestClassifier": "outfold.estimators.forest",
    "ForestRegressor": "outfold.estimators.forest",
    "OrderedBaggingClassifier": "outfold.estimators.ordered_bagging",
    "OrderedBaggingRegressor": "outfold.estimators.ordered_bagging",
    "StackedClassifier": "outfold.stacked",
    "StackedRegressor": "outfold.stacked",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'outfold' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
