"""The steps of `outfold reproduce`: the paper's runs in batches, then its timings on an idle machine."""

from pathlib import Path

import pyarrow as pa

from outfold.paper import reproduce
from outfold.paper.datasets import check_datasets, partitioner
from outfold.schemas.jobs import Reproduction
from outfold.schemas.paper import OrderingTimes, ReproduceResult
from outfold.study.steps import Runner
from outfold.study.workers import core_count, single_threaded_libraries

_RUNS_IN_A_BATCH = 10


class ReproduceWork:
    """Checks the datasets when made. The steps then fill it in."""

    def __init__(self, settings: Reproduction) -> None:
        self.settings = settings
        self.folder = Path(settings.data).expanduser() if settings.data else None
        self.datasets = check_datasets(settings.only, self.folder)
        for name in self.datasets:
            partitioner(name, self.folder)
        self.jobs = settings.jobs or core_count()
        self.batches: dict[tuple[str, str], list[reproduce.Run]] = {}
        self.times: OrderingTimes | None = None

    @property
    def runs(self) -> list[reproduce.Run]:
        return sorted((run for batch in self.batches.values() for run in batch), key=lambda run: run[:3])

    def result(self) -> ReproduceResult:
        return reproduce.assemble(self.runs, self.settings.seed, self.times)

    def table(self) -> pa.Table:
        return pa.Table.from_pylist([run._asdict() for run in self.runs])


def walk_reproduction(work: ReproduceWork, run: Runner) -> None:
    total = work.settings.runs
    batches = [
        f"{first + 1}-{min(first + _RUNS_IN_A_BATCH, total)}" for first in range(0, total, _RUNS_IN_A_BATCH)
    ]
    with single_threaded_libraries():
        run(run_dataset, work, [(batch, name) for name in work.datasets for batch in batches])
        run(time_ordering, work, [("table 3",)])


def run_dataset(work: ReproduceWork, runs: str, dataset: str) -> None:
    first, last = map(int, runs.split("-"))
    work.batches[dataset, runs] = reproduce.run_dataset(
        dataset, work.folder, range(first - 1, last), work.settings.seed
    )


def time_ordering(work: ReproduceWork, _: str) -> None:
    work.times = reproduce.time_ordering(work.folder, work.settings.seed)
