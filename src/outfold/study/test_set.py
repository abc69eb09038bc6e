"""The test set: checked before any fit, and scored once, for the candidate that was chosen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outfold.core.arrays import AnyArray, IntArray, derive_seed, fingerprint
from outfold.core.metrics import Metric, Truth
from outfold.core.resampling import FEWEST_UNITS, bootstrap_scores, independent_units
from outfold.errors import InputError
from outfold.models.predictor import Predictor
from outfold.schemas.notice import Notice
from outfold.schemas.result import TestScore
from outfold.schemas.study import Study
from outfold.study.source import Source
from outfold.tables.loading import load_labelled
from outfold.tables.reading import read_frame
from outfold.tables.table import Table

_SAMPLED_HASHES = 64


class SealedTestSet:
    """Hands out neither rows nor targets, so that no step of the study can read them."""

    def __init__(self, table: Table, development: Table, row_hashes: AnyArray) -> None:
        self._table = table
        self._development = development
        self.row_hashes = np.unique(row_hashes)

    def score(self, predictor: Predictor, metric: Metric, seed: int) -> tuple[TestScore, list[Notice]]:
        table, threshold = self._table, predictor.combiner.threshold
        predictions = (
            predictor.predict_proba(table.frame) if table.classes else predictor.predict(table.frame)
        )
        truth = Truth(table.target, table.weights, len(table.classes), predictor.positive)
        units = independent_units(table.structure)
        low = high = None
        if units.max() + 1 >= FEWEST_UNITS:
            draws = bootstrap_scores(
                truth, [(predictions, threshold)], metric, units, derive_seed(seed, "test")
            )
            low, high = np.quantile(draws, [0.025, 0.975]).tolist()
        repeated = int(np.isin(_hashes(table.frame), _hashes(self._development.frame)).sum())
        score = TestScore(
            rows=len(table.target),
            score=metric.score(truth, predictions, threshold),
            low=low,
            high=high,
            repeats_development_rows=repeated,
            fingerprint=fingerprint(self.row_hashes),
            sample=self.row_hashes[:_SAMPLED_HASHES].tolist(),
            procedure=fingerprint(np.sort(predictions, axis=0).astype(np.float32), threshold),
        )
        text = (
            f"{repeated} of {score.rows} test rows repeat the features of a development row, "
            "which flatters the test score."
        )
        return score, [Notice(code="test_repeats_development", text=text, warning=True)] if repeated else []

    def check(self, metric: Metric) -> None:
        """Refuse, before any fit, a test set on which the metric has no value."""
        if metric.name in ("roc_auc", "average_precision", "r2") and np.ptp(self._table.target) == 0:
            raise InputError(
                f"{metric.name} is undefined on the test rows, which all have the same target. Add rows."
            )

    def shares_rows_with(self, sample: list[int]) -> bool:
        """Whether most of an earlier test set, judged by its `sample`, is in this one."""
        return bool(np.isin(sample, self.row_hashes).mean() > 0.5)


def set_test_rows_aside(
    study: Study, source: Source, table: Table, test_frame: pd.DataFrame | None
) -> tuple[Table, SealedTestSet | None]:
    """Return the development rows, and the test set if the study has one."""
    given = test_frame if test_frame is not None else study.test
    if given is not None:
        test = load_labelled(given, study, table.encoding, table.target_name, table.classes)
        return table, SealedTestSet(test, table, _hashes(read_frame(given, study))[test.source_rows])
    if study.holdout is None:
        return table, None
    # Not stratified: which rows are held out must not depend on their targets.
    split = replace(table.structure, strata=None).holdout(study.holdout, derive_seed(study.seed, "holdout"))
    if split is None:
        raise InputError(f"--holdout {study.holdout} leaves no rows on one side. Change it, or lower --gap.")
    development, test = _take(table, split.train), _take(table, split.test)
    return development, SealedTestSet(
        test, development, _hashes(read_frame(source.content, study))[test.source_rows]
    )


def _hashes(frame: pd.DataFrame) -> AnyArray:
    """Hash each row, whatever the order of the columns. The hashes fit a signed 64-bit integer."""
    columns = sorted(frame.columns, key=str)
    return (pd.util.hash_pandas_object(frame[columns], index=False).to_numpy() >> np.uint64(1)).astype(
        np.int64
    )


def _take(table: Table, rows: IntArray) -> Table:
    return replace(
        table,
        frame=table.frame.iloc[rows].reset_index(drop=True),
        target=table.target[rows],
        weights=None if table.weights is None else table.weights[rows],
        structure=table.structure.take(rows),
        source_rows=table.source_rows[rows],
    )


def reuse_notice(earlier_uses: int) -> Notice:
    times = "once" if earlier_uses == 1 else f"{earlier_uses} times"
    text = (
        f"These test rows were already used {times} to score a different procedure. They are now "
        "development data, and this score is no longer an independent test."
    )
    return Notice(code="test_reused", text=text, warning=True)
