"""AutoGluon, run in an environment of its own: `FOLDER TASK PRESET [SECONDS]`. Writes peer.csv there."""

import sys
import tempfile

import pandas as pd
from autogluon.tabular import TabularPredictor

folder, task, preset = sys.argv[1:4]
train, test = pd.read_csv(f"{folder}/train.csv"), pd.read_csv(f"{folder}/test.csv").drop(columns="y")
classify = task == "classification"
with tempfile.TemporaryDirectory() as scratch:
    predictor = TabularPredictor(
        "y",
        problem_type=("binary" if train.y.nunique() == 2 else "multiclass") if classify else task,
        eval_metric="log_loss" if classify else "root_mean_squared_error",
        path=scratch,
        verbosity=0,
    ).fit(train, presets=preset, time_limit=float(sys.argv[4]) if sys.argv[4:] else None)
    if classify:
        predictions = predictor.predict_proba(test).add_prefix("proba_")
    else:
        predictions = predictor.predict(test).rename("prediction")
    predictions.to_csv(f"{folder}/peer.csv", index=False)
