"""Interpreter settings for a process that runs a flow."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def tune_interpreter() -> None:
    # Start-up makes a million objects that all stay alive, so frequent collections only cost time.
    gc.set_threshold(1_500_000, 50, 50)
    # A fit needs the GIL back after every boosting round, while the main thread is busy importing.
    sys.setswitchinterval(0.0005)


@contextmanager
def borrowed_interpreter() -> Iterator[None]:
    """Tune a caller's process, and hand it back as it was."""
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    tune_interpreter()
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)
