"""Array types, and the fingerprint that identifies content."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
AnyArray = NDArray[Any]


def fingerprint(*parts: object) -> str:
    """Hash numeric arrays by content and anything else by its repr."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            digest.update(repr(part).encode() + b"\0")
    return digest.hexdigest()[:32]


def derive_seed(seed: int, *identity: object) -> int:
    """Return a seed that depends on the study's seed and a step's identity, never on timing."""
    return int(fingerprint(seed, *identity)[:8], 16) % (2**31 - 1)
