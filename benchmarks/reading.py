"""Time `load_table` beside plain `pandas.read_csv`, and `Encoding.encode` on one row and on all.

python benchmarks/reading.py [--rows N] [--repeats N]
"""

import argparse
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from outfold.schemas.table import TableSettings
from outfold.tables.loading import load_table

MOST_READING_RATIO = 1.5


def write_table(path: Path, n_rows: int) -> None:
    """Write 30 columns: an identifier, a date, 16 measures (4 with blanks), 6 counts, 5 words, a target."""
    rng = np.random.default_rng(0)
    columns = {
        "id": np.arange(n_rows),
        "day": np.datetime64("2020-01-01") + rng.integers(0, 1500, n_rows),
    }
    for k in range(16):
        blank = rng.random(n_rows) < (0.05 if k < 4 else 0)
        columns[f"measure_{k}"] = pa.array(rng.normal(50, 20, n_rows).round(2 + k % 5), mask=blank)
    for k in range(6):
        columns[f"count_{k}"] = rng.poisson(4**k, n_rows)
    for k, n_levels in enumerate([2, 5, 12, 50, 5000]):
        columns[f"word_{k}"] = rng.choice([f"level {level}" for level in range(n_levels)], n_rows)
    columns["target"] = rng.normal(size=n_rows).round(4)
    pa.csv.write_csv(pa.table(columns), path, pa.csv.WriteOptions(quoting_style="none"))


def read_on_one_thread(path: Path) -> None:
    """pandas splits a large file over the cores from version 3.1 on."""
    with path.open("rb") as stream:
        pd.read_csv(stream)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    settings = TableSettings(target="target")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(path, options.rows)
        readers = [
            lambda: pd.read_csv(path),
            lambda: read_on_one_thread(path),
            lambda: load_table(path, settings),
        ]
        # The readers take turns, so that a busy moment slows both.
        turns = [[timeit.timeit(read, number=1) for read in readers] for _ in range(options.repeats)]
        table = load_table(path, settings)
    plain, serial, ours = np.min(turns, axis=0)
    narrow = table.encoding.select(table.encoding.columns[::2][:14] + table.encoding.columns[-1:])
    row = table.frame[list(narrow.columns)].iloc[:1]
    one_row = min(timeit.repeat(lambda: narrow.encode(row), number=200)) / 200
    all_rows = min(
        timeit.repeat(lambda: table.encoding.encode(table.frame), number=1, repeat=options.repeats)
    )
    print(f"{options.rows:,} rows by 30 columns, best of {options.repeats}")
    print(f"pandas.read_csv  {plain:7.2f} s")
    print(f"  on one thread  {serial:7.2f} s")
    print(f"load_table       {ours:7.2f} s   {ours / plain:.2f}x (target: at most {MOST_READING_RATIO}x)")
    print(f"                             {ours / serial:.2f}x pandas on one thread")
    print(f"encode all rows  {all_rows:7.2f} s")
    print(f"encode one row   {one_row * 1000:7.3f} ms  ({len(narrow.columns)} columns)")


if __name__ == "__main__":
    main()
