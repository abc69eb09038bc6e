"""Interpreter settings for a process that exists to run one flow."""

import gc
import sys


def tune_interpreter() -> None:
    # Start-up makes a million objects that all stay alive, so frequent collections only cost time.
    gc.set_threshold(1_500_000, 50, 50)
    # A fit needs the GIL back after every boosting round, while the main thread is busy importing.
    sys.setswitchinterval(0.0005)
