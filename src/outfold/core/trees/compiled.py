"""How kernels are compiled, and how arrays are handed to them."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numpy.typing import ArrayLike, DTypeLike

from outfold.core.arrays import AnyArray

Function = TypeVar("Function", bound=Callable[..., Any])
# In a kernel `int` keeps a narrow or unsigned type. This widens it to the one that all counters share.
as_index = cast(Callable[[Any], int], np.int64)


class _RolledLoops(Lower):
    """Ask LLVM for short code. Most nodes hold a few rows, where unrolled loops only add wrong guesses."""

    def pre_lower(self) -> None:
        super().pre_lower()  # type: ignore[no-untyped-call]
        self.function.attributes.add("optsize")


@register_pass(mutates_CFG=True, analysis_only=False)  # type: ignore[no-untyped-call]
class _RolledLowering(NativeLowering):
    _name = "outfold_rolled_lowering"
    lowering_class = _RolledLoops


class _Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)  # type: ignore[no-untyped-call]
        pipeline.passes = [
            (_RolledLowering if step is NativeLowering else step, text) for step, text in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": _Compiler,
    # Kernels never allocate, and counting references costs two atomic operations an array a call.
    "_nrt": False,
}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk with all that it calls."""
    # Numba watches only the function's own file. A name that follows every source keeps the cache fresh.
    function.__qualname__ += f"_{_SOURCES.hexdigest()[:8]}"
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_INNER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a routine that is called too often to pay for passing its arrays."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def read_only(values: ArrayLike, dtype: DTypeLike) -> AnyArray:
    """Return a contiguous read-only view, so that every caller meets the same compiled signature."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view
