"""Where fits run: on this machine's threads, or on a Dask cluster."""

import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from threadpoolctl import ThreadpoolController

from outfold.errors import InputError, OutfoldError, hide_passwords
from outfold.models.dataset import Dataset


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Our threads fill the cores, so BLAS gets one each. That also fixes the order of its sums."""
    with ThreadpoolController().limit(limits=1), warnings.catch_warnings():
        # Built-in models stop at a fixed number of iterations on purpose.
        warnings.filterwarnings(
            "ignore", module=r"sklearn\.(linear_model\._(logistic|glm|sag)|neural_network|utils\.optimize)"
        )
        warnings.filterwarnings("ignore", message="The number of unique classes is greater than 50%")
        yield


@contextmanager
def threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool that, after an error or Ctrl-C, starts nothing more and is not waited for."""
    # OpenMP's limit belongs to the thread that sets it.
    openmp = ThreadpoolController().select(user_api="openmp")
    pool = ThreadPoolExecutor(count, "outfold", initializer=lambda: openmp.limit(limits=1))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True)
class Workers:
    count: int
    call: Callable[..., Any]
    """Runs `function(data, *arguments)` and returns its result."""


@contextmanager
def workers(data: Dataset, jobs: int, dask: str | None) -> Iterator[Workers]:
    if dask is None:
        yield Workers(jobs, lambda function, *arguments: function(data, *arguments))
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--dask needs the dask extra. Install Outfold with [dask].") from None
    try:
        client = Client(dask, timeout=10, set_as_default=False)
        client.wait_for_workers(1, timeout=30)
    except (OSError, ValueError):
        raise OutfoldError(
            f"No Dask scheduler with a worker answers at {hide_passwords(dask)}. "
            "Start one, or leave out --dask."
        ) from None
    with client:
        # As a task's result, not scattered: Dask can then remake it even if every worker that held it dies.
        warnings.filterwarnings("ignore", message="Sending large graph")
        sent = client.submit(_unboxed, _Box(data), pure=False)

        def call(function: Callable[..., Any], *arguments: Any) -> Any:
            return client.submit(_call_boxed, sent, _Box((function, arguments)), pure=False).result()

        yield Workers(2 * sum(client.nthreads().values()), call)


class _Box:
    """Keeps Dask from walking through, and rebuilding, what it is sent."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unboxed(box: _Box) -> Any:
    return box.content


def _call_boxed(data: Dataset, box: _Box) -> Any:
    function, arguments = box.content
    ThreadpoolController().limit(limits=1)
    return function(data, *arguments)
