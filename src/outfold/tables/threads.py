"""Threads for reading. Arrow and NumPy work outside the GIL, which pays on long columns only."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_MANY_ROWS = 50_000


def n_threads() -> int:
    return min(int(pa.cpu_count()), 8)


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item], n_rows: int) -> list[Result]:
    """Map in order, so the error raised is that of the first item at fault."""
    with ThreadPoolExecutor(n_threads() if n_rows > _MANY_ROWS else 1) as pool:
        return list(pool.map(work, items))
