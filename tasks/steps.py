"""Each step of a study as a Prefect task, and the runner that submits them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

from outfold.study.steps import Step
from outfold.tasks.guard import redacting


@cache
def task_of(step: Step) -> Task[..., None]:
    """Return the task for `fill_oof`, `fit_meta`, `refit_base`, `score_outer`, a pool step, or `publish`.

    Prefect keeps no result: the fit store knows when a fit is stale, and Prefect's cache does not.
    """

    def run(work: object, label: str, names: tuple[str, ...]) -> None:
        with redacting():
            step(work, *names)

    run.__qualname__ = f"{step.__module__}.{step.__name__}"
    return Task(
        run,
        name=step.__name__,
        description=step.__doc__,
        task_run_name="{label}",
        cache_policy=NO_CACHE,
        persist_result=False,
    )


class TaskSubmitter:
    """A Runner. Each task waits for the previous step's tasks on its fold, which draws the flow's graph."""

    def __init__(self) -> None:
        self.jobs = 1
        self.submitted = 0
        self.on_interrupt: Callable[[], None] = lambda: None
        self._latest: dict[str, list[PrefectFuture[None]]] = {}

    def __call__(self, step: Step, work: object, calls: Sequence[tuple[str, ...]]) -> None:
        futures: dict[str, list[PrefectFuture[None]]] = defaultdict(list)
        runner: ThreadPoolTaskRunner[Any] = ThreadPoolTaskRunner(max_workers=self.jobs)
        with runner, ExitStack() as unless_finished:
            # Prefect's runner waits for the running tasks, even after Ctrl-C.
            unless_finished.callback(self.on_interrupt)
            for names in calls:
                parameters = {"work": work, "label": " ".join((step.__name__, *names)), "names": names}
                futures[names[-1]].append(
                    runner.submit(task_of(step), parameters, self._latest.get(names[-1]))
                )
            finished = [future for fold in futures.values() for future in fold]
            for future in finished:
                future.wait()
            unless_finished.pop_all()
        self.submitted += len(calls)
        self._latest.update(futures)
        for future in finished:
            future.result()
