"""How the whole command's time and memory grow with rows, columns and models, on generated tables."""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_friedman1
from tables import OUTFOLD, Timed, fresh_fits, timed

from outfold.study.workers import core_count


def library(n_models: int) -> str:
    """Return a study file with the five default models, as many times over as it takes."""
    bases = ["linear", "additive", "forest", "boosting", "boosting_random"] * (n_models // 5)
    knobs = {"linear": "alpha", "additive": "alpha", "forest": "max_samples"}
    # Each copy differs a little, so that no fit can serve two of them.
    tables = [
        f'[model.m{k}]\nbase = "{base}"\n'
        f"params.{knobs.get(base, 'l2')} = {10**5 + k if base == 'forest' else 1 + k / 100}"
        for k, base in enumerate(bases)
    ]
    return "\n".join([f"models = {json.dumps([f'm{k}' for k in range(n_models)])}", *tables])


def study(folder: Path, n_rows: int, n_columns: int, n_models: int) -> Timed:
    features, target = make_friedman1(n_rows, n_columns, noise=1.0, random_state=0)
    pd.DataFrame(features).add_prefix("x").assign(y=target).to_parquet(folder / "table.parquet")
    (folder / "study.toml").write_text(library(n_models))
    flags = ["--target", "y", "--config", str(folder / "study.toml")]
    return timed([*OUTFOLD, "compare", str(folder / "table.parquet"), *flags], **fresh_fits(folder / "home"))


def main() -> None:
    growths = {
        "rows": ((50_000, 20, 5), (500_000, 20, 5)),
        "columns": ((10_000, 20, 5), (10_000, 200, 5)),
        "models": ((10_000, 20, 5), (10_000, 20, 50)),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(growths))
    options = parser.parse_args()
    print("| Rows, columns, models | Seconds | Time | Peak MB | Memory | Cores busy |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        study(Path(scratch), 2_000, 20, 5)
        for name in options.only.split(","):
            small, large = (study(Path(scratch), *size) for size in growths[name])
            print(
                f"| {growths[name][0]} to {growths[name][1]} "
                f"| {small.seconds:.0f} to {large.seconds:.0f} | {large.seconds / small.seconds:.1f}x "
                f"| {small.megabytes:,.0f} to {large.megabytes:,.0f} "
                f"| {large.megabytes / small.megabytes:.1f}x "
                f"| {large.cpu_seconds / large.seconds / core_count():.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
