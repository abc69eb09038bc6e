"""Each base fit, made once: queued ahead of the steps that need it, and kept in the fit store."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from outfold.core.arrays import FloatArray, IntArray, fingerprint
from outfold.core.metrics import METRICS, Metric
from outfold.core.plan import FINAL
from outfold.errors import OutfoldError
from outfold.models.dataset import Dataset
from outfold.models.model import FittedModel, Model, check_finite
from outfold.models.provenance import code_identity, library_versions
from outfold.models.size import learnt_bytes
from outfold.schemas.result import FitRecord
from outfold.store.fit_store import FitStore
from outfold.study.design import POOL, StudyDesign
from outfold.study.workers import Workers, single_threaded_libraries, threads, workers

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Fit:
    """`predictions` are for the plan's `predicted` rows. `model` is kept for final fits and pools only."""

    predictions: FloatArray
    records: tuple[FitRecord, ...] = ()
    model: FittedModel | None = None
    size_bytes: int = 0
    failure: str | None = None


class FitSource(Protocol):
    def __call__(self, model: str, training: str) -> Fit:
        """Return the model's fit on the plan's training set of that name, waiting for it if need be."""


def make_fit(
    data: Dataset, model: Model, metric: Metric, record: FitRecord, train: IntArray, predict: IntArray
) -> Fit:
    """The model is given the targets of `train` alone."""
    started = time.perf_counter()
    keep = record.training == FINAL or model.name == POOL
    try:
        fitted, point, tuning = model.fit(data.take(train), metric, record.seed)
        predictions = fitted.predict(data.inputs.take(predict if len(predict) else train[:1]))[: len(predict)]
        check_finite(predictions)
        size = learnt_bytes(fitted) if record.training == FINAL else 0
    except Exception as error:
        return Fit(np.empty(0), failure=" ".join(f"{type(error).__name__}: {error}".split())[:300])
    seconds = time.perf_counter() - started - sum(fit.seconds for fit in tuning)
    records = [
        *(
            {"kind": "tuning", "parameters": p, "n_rows": n_rows, "seconds": took}
            for p, n_rows, took in tuning
        ),
        {"seconds": seconds, "parameters": point},
    ]
    return Fit(
        predictions, tuple(record.model_copy(update=r) for r in records), fitted if keep else None, size
    )


class _Maker:
    def __init__(self, design: StudyDesign, store: FitStore | None, workers: Workers) -> None:
        self.design, self.store, self.workers = design, store, workers
        self.failed: dict[str, Fit] = {}
        self.identities: dict[str, str] = {}
        if store is not None:
            metric = design.metric
            scoring = metric.name if metric.name in METRICS else code_identity(metric.function)
            common = (design.data_fingerprint, design.data.truth.positive, library_versions())
            self.identities = {n: fingerprint(*common, m.identity(scoring)) for n, m in design.models.items()}

    def obtain(self, name: str, training: str) -> Fit:
        if name in self.failed:
            return self.failed[name]
        design, plan = self.design, self.design.plan
        record = design.record("base", name, training)
        predict = plan.predicted[training]
        key = fingerprint(self.identities.get(name), training, record.rows_fingerprint, record.seed, predict)
        fit: Fit | None = self.store.get(key) if self.store else None
        if fit is not None:
            return replace(fit, records=tuple(r.model_copy(update={"status": "reused"}) for r in fit.records))
        made: Fit = self.workers.call(
            make_fit, design.models[name], design.metric, record, plan.training[training], predict
        )
        if made.failure:
            self.failed[name] = made
        elif self.store:
            self.store.put(key, made)
        return made


class QueuedFits:
    """A FitSource on fits that are under way."""

    def __init__(self, futures: dict[tuple[str, str], Future[Fit]]) -> None:
        self._futures = futures
        self._abandoned: Future[Fit] = Future()

    def __call__(self, model: str, training: str) -> Fit:
        future = self._futures[model, training]
        wait([future, self._abandoned], return_when=FIRST_COMPLETED)
        return (future if future.done() else self._abandoned).result()

    def abandon(self) -> None:
        """Release every step that waits for a fit."""
        self._abandoned.set_exception(OutfoldError("The study was interrupted."))


@contextmanager
def queued_fits(
    design: StudyDesign, store: FitStore | None = None, progress: Progress | None = None
) -> Iterator[QueuedFits]:
    """Start every base fit of the study at once, so that they overlap whatever else must start up."""
    with single_threaded_libraries(), workers(design.data, design.jobs, design.dask) as team:
        maker = _Maker(design, store, team)
        with threads(team.count) as pool:
            futures = {job: pool.submit(maker.obtain, *job) for job in _largest_first(design)}
            if progress is not None:
                _report(list(futures.values()), progress)
            yield QueuedFits(futures)


def _largest_first(design: StudyDesign) -> list[tuple[str, str]]:
    """Large fits go first, so that no core idles while the last one finishes."""
    jobs = [(name, training) for name in design.models for training in design.trainings(name)]
    return sorted(jobs, key=lambda job: -len(design.plan.training[job[1]]))


def _report(futures: Sequence[Future[Fit]], progress: Progress) -> None:
    lock, done = threading.Lock(), iter(range(1, len(futures) + 1))

    def finished(future: Future[Fit]) -> None:
        with lock:
            if not future.cancelled():
                progress(next(done), len(futures))

    for future in futures:
        future.add_done_callback(finished)
