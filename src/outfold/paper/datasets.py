"""The paper's 18 problems: two generated, Wine from scikit-learn, and the rest from a folder of CSV files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

from outfold.core.arrays import FloatArray, IntArray
from outfold.core.structure import Structure
from outfold.errors import InputError, near_match
from outfold.estimators.tree_columns import TreeColumns
from outfold.paper.problem import Problem
from outfold.paper.published import SPLIT_SIZES

TARGET = "class"
Partition = Callable[[np.random.Generator], tuple[Problem, Problem]]


def waveform(n_rows: int, random: np.random.Generator) -> Problem:
    """Each class mixes two of three triangular waves, under unit noise (Breiman and others, 1984)."""
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[7], [15], [11]])), 0)
    target, mix = random.integers(3, size=n_rows), random.random((n_rows, 1))
    signal = mix * waves[target] + (1 - mix) * waves[(target + 1) % 3]
    return _classes(signal + random.standard_normal(signal.shape), target, 3)


def twonorm(n_rows: int, random: np.random.Generator) -> Problem:
    """Two unit normals in 20 dimensions, with means at ±2/√20 in each (Breiman, 1996)."""
    target = random.integers(2, size=n_rows)
    means = (2 * target[:, np.newaxis] - 1) * 2 / np.sqrt(20)
    return _classes(means + random.standard_normal((n_rows, 20)), target, 2)


GENERATED = {"twonorm": twonorm, "waveform": waveform}
BUILT_IN = (*GENERATED, "wine")


def check_datasets(only: Sequence[str] | None, folder: Path | None) -> list[str]:
    """Return the datasets to run, or refuse. The default is all 18, or with no folder the built-in three."""
    if folder is not None and not folder.is_dir():
        raise InputError(f"The data folder {str(folder)!r} does not exist. Pass the folder of the CSV files.")
    names = list(dict.fromkeys(only or (BUILT_IN if folder is None else SPLIT_SIZES)))
    for name in names:
        if name not in SPLIT_SIZES:
            raise InputError(f"The paper has no dataset {name!r}. {near_match(name, SPLIT_SIZES)}")
    if missing := [f"{name}.csv" for name in names if not is_available(name, folder)]:
        place = "No data folder was given for" if folder is None else f"The folder {str(folder)!r} lacks"
        raise InputError(
            f"{place} {', '.join(missing)}. Pass a folder that has them with --data, or choose others with "
            f"--only: {', '.join(BUILT_IN)} need no file."
        )
    return names


def is_available(name: str, folder: Path | None) -> bool:
    return name in BUILT_IN or (folder is not None and (folder / f"{name}.csv").is_file())


def partitioner(name: str, folder: Path | None) -> Partition:
    """Return a function that draws training and test rows of the sizes in Table 1."""
    check_datasets([name], folder)
    n_train, n_test = SPLIT_SIZES[name]
    if name in GENERATED:
        return lambda random: (GENERATED[name](n_train, random), GENERATED[name](n_test, random))
    if name in BUILT_IN or folder is None:
        matrix, target = load_wine(return_X_y=True)
        problem = _classes(matrix, target, 3)
    else:
        problem = _read(folder / f"{name}.csv", n_train + n_test)

    def partition(random: np.random.Generator) -> tuple[Problem, Problem]:
        chosen = stratified_choice(problem.target, n_train, random)
        return problem.take(chosen), problem.take(np.setdiff1d(np.arange(n_train + n_test), chosen))

    return partition


def stratified_choice(target: IntArray, size: int, random: np.random.Generator) -> IntArray:
    """Choose `size` rows, each class's share to within a row. A class of one row may fall on either side."""
    shuffled = random.permutation(len(target))
    class_places = random.permutation(int(target.max()) + 1)
    by_class = shuffled[np.argsort(class_places[target[shuffled]], kind="stable")]
    return np.sort(by_class[(np.arange(size) * len(target) + random.integers(len(target))) // size])


def _classes(
    matrix: FloatArray, target: IntArray, n_classes: int, n_levels: IntArray | None = None
) -> Problem:
    levels = np.zeros(matrix.shape[1], dtype=np.int64) if n_levels is None else n_levels
    return Problem(matrix, levels, target, n_classes, None, Structure(len(target), strata=target))


def _read(path: Path, n_rows: int) -> Problem:
    try:
        # Only an empty cell is a blank: "none" is a level in two of the files.
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read ({type(error).__name__}). Save it as UTF-8 CSV."
        ) from error
    if TARGET not in frame or frame[TARGET].isna().any() or len(frame) != n_rows:
        raise InputError(
            f"{path.name} has {len(frame)} rows. The paper's dataset has {n_rows}, each with a label in a "
            f"column named {TARGET!r}. Use the whole dataset, with a header."
        )
    target, labels = pd.factorize(frame.pop(TARGET), sort=True)
    columns = TreeColumns.learn(frame)
    return _classes(columns.encode(frame), target.astype(np.int64), len(labels), columns.n_levels)
