"""Progress on standard error: one line that updates in a terminal, a few lines in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from outfold.study.fits import Progress
from outfold.study.prepare import Prepared

_BAR = 30


@contextmanager
def fit_progress(prepared: Prepared) -> Iterator[Progress]:
    design, stream = prepared.design, sys.stderr
    print(f"Comparing {len(design.recipes)} candidates on {len(design.plan.outer)} outer folds.", file=stream)

    def show(done: int, total: int) -> None:
        if stream.isatty():
            bar = ("#" * (_BAR * done // total)).ljust(_BAR, ".")
            stream.write(f"\r{bar} {done}/{total} fits{'; scoring and logging' if done == total else ''}")
        elif 4 * done // total > 4 * (done - 1) // total:
            stream.write(f"{done}/{total} fits\n")
        stream.flush()

    try:
        yield show
    finally:
        if stream.isatty():
            print(file=stream)
