"""The size of a fitted model, which is part of its cost and so must be the same on every run."""

import io

import cloudpickle
import numpy as np

_LONGEST_NAME = 256


class _Scale(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.total = 0

    def persistent_id(self, value: object) -> int | None:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.total += value.nbytes
        elif isinstance(value, str | bytes | bytearray) and len(value) > _LONGEST_NAME:
            self.total += len(value)
        elif isinstance(value, float):
            self.total += 8
        else:
            return None
        return 0


def learnt_bytes(model: object) -> int:
    """Count arrays, numbers and serialised boosters.

    A pickle's length will not do: it shares equal names or not, depending on where the model has been.
    """
    scale = _Scale()
    scale.dump(model)
    return scale.total
