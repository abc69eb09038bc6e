"""How kernels are compiled, and how arrays are handed to them."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from outfold.core.arrays import AnyArray

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting is off: it costs two atomic operations an array a call.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk with all that it calls."""
    # Numba watches only the function's own file. A name that follows every source keeps the cache fresh.
    function.__qualname__ += f"_{_SOURCES.hexdigest()[:8]}"
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a routine that is called too often to pay for passing its arrays."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def read_only(values: ArrayLike, dtype: DTypeLike) -> AnyArray:
    """Return a contiguous read-only view, so that every caller meets the same compiled signature."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view
