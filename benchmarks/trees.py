"""Time the tree engine beside its peers, one core against one core, in CPU seconds.

    python benchmarks/trees.py [DATA] [--trees N]

DATA holds real/adult.csv and the other public tables; without it only generated tables run. The pool is
compared with R's rpart where `Rscript` is installed.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import root_mean_squared_error, zero_one_loss
from threadpoolctl import threadpool_limits

from outfold import ForestClassifier, ForestRegressor
from outfold.core.arrays import AnyArray
from outfold.core.ordering import order_predictions
from outfold.estimators.tree_columns import TreeColumns
from outfold.paper.datasets import waveform

Result = TypeVar("Result")
# A label, the file, its target, whether that is a class, and the columns that would give it away.
PUBLIC_TABLES = [
    ("categorical: adult", "adult", "income", True, []),
    ("categorical: loans", "loan_applicants", "interest_rate", False, ["grade", "sub_grade"]),
    ("tall: california", "california_housing", "median_house_value", False, []),
    ("few values: bikes", "bike_sharing_hourly", "cnt", False, ["instant", "dteday", "casual", "registered"]),
    ("small: concrete", "concrete", "strength_mpa", False, []),
]


class Table(NamedTuple):
    label: str
    frame: pd.DataFrame
    target: AnyArray
    is_classes: bool


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def tables(folder: Path | None) -> Iterator[Table]:
    classes = partial(make_classification, random_state=0)
    generated = {
        "tall: friedman": make_friedman1(100_000, 10, noise=1, random_state=0),
        "wide: 2 classes": classes(20_000, 200, n_informative=20),
        "wide: friedman": make_friedman1(5_000, 200, noise=1, random_state=0),
        "many classes: 26": classes(30_000, 30, n_informative=15, n_classes=26, n_clusters_per_class=1),
    }
    for label, (matrix, target) in generated.items():
        yield Table(label, pd.DataFrame(matrix), target, target.dtype.kind == "i")
    for label, name, column, is_classes, leaks in PUBLIC_TABLES if folder else []:
        frame = pd.read_csv(f"{folder}/real/{name}.csv").drop(columns=leaks).sample(frac=1, random_state=0)
        target = frame.pop(column)
        yield Table(label, frame, pd.factorize(target)[0] if is_classes else target.to_numpy(), is_classes)


def compare_forest(table: Table, n_trees: int) -> float:
    """Both get the same codes. scikit-learn reads them as numbers, its fastest encoding."""
    columns = TreeColumns.learn(table.frame)
    matrix, cut = columns.encode(table.frame), len(table.target) * 3 // 4
    settings = {
        "n_estimators": n_trees,
        "max_features": "sqrt" if table.is_classes else 1 / 3,
        "random_state": 0,
    }
    kinds: Any = (
        (ForestClassifier, RandomForestClassifier)
        if table.is_classes
        else (ForestRegressor, RandomForestRegressor)
    )
    score = zero_one_loss if table.is_classes else root_mean_squared_error

    def error_of(model: Any) -> float:
        return float(
            score(table.target[cut:], model.fit(matrix[:cut], table.target[:cut]).predict(matrix[cut:]))
        )

    ours, our_error = timed(
        lambda: error_of(kinds[0](**settings, categorical_features=list(columns.levels) or None))
    )
    peer, peer_error = timed(lambda: error_of(kinds[1](**settings)))
    print(
        f"{table.label:20} {cut:6} x {matrix.shape[1]:<4} {ours:7.3f} {peer:8.3f} {peer / ours:6.1f}x "
        f"{our_error:10.5g} {peer_error:10.5g} {our_error / peer_error - 1:+7.1%}",
        flush=True,
    )
    return peer / ours


def compare_pool() -> None:
    random = np.random.default_rng(0)
    train, test = waveform(300, random), waveform(5000, random)
    ours, pool = timed(lambda: train.grow(0, 200), repeats=3)
    error = np.mean(pool.predict(test.matrix, vote=True).argmax(axis=1) != test.target)
    print(
        f"\nPool of 200 trees, each pruned by 10-fold CV, Waveform\nOutfold {ours:.3f} s, error {error:.1%}"
    )
    if not shutil.which("Rscript"):
        print("rpart   skipped: Rscript is not installed")
        return
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/train.csv", f"{folder}/test.csv"]
        for rows, file in zip((train, test), files, strict=True):
            labels = np.array(["a", "b", "c"])[rows.target]
            pd.DataFrame(rows.matrix).add_prefix("x").assign(**{"class": labels}).to_csv(file, index=False)
        command = ["Rscript", str(Path(__file__).with_name("rpart_pool.R")), *files, "200"]
        peer, peer_error = map(float, subprocess.check_output(command, text=True).split())
    print(f"rpart   {peer:.3f} s, error {peer_error:.1%}: {peer / ours:.1f}x")


def time_orientation() -> None:
    random = np.random.default_rng(0)
    pool, rows = waveform(300, random).grow(0, 1600), waveform(50_000, random)
    voting, votes = timed(lambda: pool.predict_each(rows.matrix))
    print(f"\nOrientation ordering on 50,000 rows, given the votes ({voting:.2f} s for 1,600 trees)")
    print("trees  seconds  us a tree  peak MB with the votes")
    for n_trees in (50, 100, 200, 400, 800, 1600):
        order = partial(order_predictions, votes[:n_trees], rows.target, 3, None)
        seconds, _ = timed(order, repeats=3)
        tracemalloc.start()
        order()
        peak = tracemalloc.get_traced_memory()[1] + votes[:n_trees].nbytes
        tracemalloc.stop()
        print(f"{n_trees:5} {seconds:8.4f} {1e6 * seconds / n_trees:10.1f} {peak / 1e6:8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--trees", type=int, default=100)
    arguments = parser.parse_args()
    ForestRegressor(1).fit(np.eye(3), np.arange(3)).predict(np.eye(3))  # loads the compiled code
    print(f"Forest of {arguments.trees} trees, fit plus predict")
    print("table                training      Outfold  sklearn   ratio      error    sklearn     gap")
    ratios = [compare_forest(table, arguments.trees) for table in tables(arguments.data)]
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.1f}x, lowest {min(ratios):.1f}x")
    compare_pool()
    time_orientation()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
