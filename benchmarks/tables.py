"""The public tables that the benchmarks share, and a timer for whole commands."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from outfold.schemas.table import FileSettings
from outfold.tables.reading import read_frame

OUTFOLD = [sys.executable, "-m", "outfold"]


class Table(NamedTuple):
    file: str
    target: str
    task: str
    drop: tuple[str, ...] = ()


TABLES = {
    "concrete": Table("real/concrete.csv", "strength_mpa", "regression"),
    "segment": Table("paper/segment.csv", "class", "classification"),
    "hypothyroid": Table("real/hypothyroid.csv", "Class", "classification", ("TBG",)),
    "bank": Table("messy/bank-additional.csv", "y", "classification"),
    "wine_quality": Table("messy/winequality-white.csv", "quality", "regression"),
    "parkinsons": Table(
        "real/parkinsons_telemonitoring.csv", "total_UPDRS", "regression", ("motor_UPDRS", "subject#")
    ),
    "seoul_bikes": Table("messy/SeoulBikeData.csv", "Rented Bike Count", "regression", ("Date",)),
    "loans": Table("real/loan_applicants.csv", "homeownership", "classification"),
    "bike_sharing": Table(
        "real/bike_sharing_hourly.csv", "cnt", "regression", ("casual", "registered", "instant", "dteday")
    ),
    "california": Table("real/california_housing.csv", "median_house_value", "regression"),
    "adult": Table("real/adult.csv", "income", "classification"),
}


def clean_frame(folder: Path, name: str) -> pd.DataFrame:
    """Return the table with its target named y, so that we and the peer read one clean file."""
    table = TABLES[name]
    frame = read_frame(folder / table.file, FileSettings())
    return frame.drop(columns=list(table.drop), errors="ignore").rename(columns={table.target: "y"})


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def timed(command: list[str], **environment: str) -> Timed:
    """Run a command. CPU time covers its children too; memory is the peak of its largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=os.environ | environment
    )
    assert process.stdout is not None
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"Exit {process.returncode}: {' '.join(command)}")
    return Timed(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output
    )


def fresh_fits(home: Path) -> dict[str, str]:
    """Return an environment in which the stores are warm but no fit can be reused."""
    for fit in (home / "fits").glob("*"):
        fit.unlink()
    return {"OUTFOLD_HOME": str(home)}


def geometric_mean(values: list[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))
