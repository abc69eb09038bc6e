"""AutoGluon's greedy selection, in an environment of its own: `FILE METRIC STEPS`. Prints JSON."""

import json
import sys
import timeit

import numpy as np
from autogluon.core.metrics import get_metric
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection

problem, kind = np.load(sys.argv[1]), "regression" if sys.argv[2] == "rmse" else "binary"
oof, target = problem["oof"], problem["y"]
selection = EnsembleSelection(int(sys.argv[3]), kind, get_metric(sys.argv[2], kind))
seconds = min(timeit.repeat(lambda: selection.fit(list(oof), target), number=1, repeat=2))
print(json.dumps({"seconds": seconds, "weights": list(map(float, selection.weights_))}))
