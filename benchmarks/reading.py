"""Time the reader beside `pandas.read_csv` on tables of 30 columns, alone and with a study's checks.

python benchmarks/reading.py [--rows N] [--repeats N] [--tables NAME ...]
"""

import argparse
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from outfold.schemas.table import TableSettings
from outfold.tables.loading import load_table
from outfold.tables.reading import read_frame

MOST_READING_RATIO = 1.5
SETTINGS = TableSettings(target="target")


def mixed_table(n_rows: int) -> pd.DataFrame:
    """An identifier, a date, 16 measures (4 with blanks), 6 counts, 5 words and a target."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(n_rows)})
    table["day"] = (np.datetime64("2020-01-01") + rng.integers(0, 1500, n_rows)).astype(str)
    for k in range(16):
        blank = rng.random(n_rows) < (0.05 if k < 4 else 0)
        table[f"measure_{k}"] = np.where(blank, np.nan, rng.normal(50, 20, n_rows).round(2 + k % 5))
    for k in range(6):
        table[f"count_{k}"] = rng.poisson(4**k, n_rows)
    for k, n_levels in enumerate([2, 5, 12, 50, 5000]):
        table[f"word_{k}"] = rng.choice([f"level {level}" for level in range(n_levels)], n_rows)
    table["target"] = rng.normal(size=n_rows).round(4)
    return table


def write(table: pd.DataFrame, path: Path, **options: str) -> None:
    options = {"quoting_style": "none", **options}
    pa.csv.write_csv(pa.Table.from_pandas(table), path, pa.csv.WriteOptions(**options))


def write_decimal_commas(table: pd.DataFrame, path: Path) -> None:
    texts = table.select_dtypes("float").astype("str")
    commas = {str(name): column.str.replace(".", ",") for name, column in texts.items()}
    write(
        table.assign(**commas, day=pd.to_datetime(table["day"]).dt.strftime("%d.%m.%Y")), path, delimiter=";"
    )


def write_events(table: pd.DataFrame, path: Path) -> None:
    seconds = pd.to_timedelta(np.random.default_rng(1).integers(0, 86_400, len(table)), "s")
    stamps = (pd.to_datetime(table["day"]) + seconds).astype("str")
    write(table.assign(id="E" + table["id"].astype("str"), day=stamps), path)


def write_numbers(table: pd.DataFrame, path: Path, whole: bool) -> None:
    numbers = np.random.default_rng(1).uniform(0, 1000, table.shape)
    names = [*(f"x{place}" for place in range(29)), "target"]
    write(pd.DataFrame(numbers.astype(int) if whole else numbers, columns=names), path)


WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    "mixed": write,
    "quoted": partial(write, quoting_style="needed", null_string="NA"),
    "floats": partial(write_numbers, whole=False),
    "integers": partial(write_numbers, whole=True),
    "commas": write_decimal_commas,
    "events": write_events,
}


def time_readers(name: str, path: Path, repeats: int) -> None:
    separator, decimal = ";," if name == "commas" else ",."
    pandas = partial(pd.read_csv, path, sep=separator, decimal=decimal)
    # Turns let a busy moment slow both sides. Neither of ours follows the other, whose memory it would reuse.
    readers = [pandas, partial(read_frame, path, SETTINGS), pandas, partial(load_table, path, SETTINGS)]
    turns = [[timeit.timeit(read, number=1) for read in readers] for _ in range(repeats)]
    for label, (plain, typed, again, checked) in (
        ("best", np.min(turns, 0)),
        ("median", np.median(turns, 0)),
    ):
        print(f"{name:9} {label:7} {plain:6.2f} s {typed / plain:7.2f}x {checked / again:11.2f}x", flush=True)


def time_encoding(path: Path) -> None:
    table = load_table(path, SETTINGS)
    narrow = table.encoding.select(table.encoding.columns[::2][:14] + table.encoding.columns[-1:])
    row = table.frame[list(narrow.columns)].iloc[:1]
    one_row = min(timeit.repeat(lambda: narrow.encode(row), number=200)) / 200
    all_rows = min(timeit.repeat(lambda: table.encoding.encode(table.frame), number=1))
    print(f"encode all rows {all_rows:.2f} s, one of {len(narrow.columns)} columns {one_row * 1000:.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--tables", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    table = mixed_table(options.rows)
    print(f"{options.rows:,} rows, {options.repeats} turns. Target: at most {MOST_READING_RATIO}x")
    print(f"{'':17} {'pandas':>8} {'reader':>8} {'with checks':>12}")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name in options.tables:
            WRITERS[name](table, path)
            time_readers(name, path, options.repeats)
        write(table, path)
        time_encoding(path)


if __name__ == "__main__":
    main()
