"""Greedy selection beside AutoGluon's EnsembleSelection: 50 steps on 100 models by 100,000 rows."""

import argparse
import json
import tempfile
import timeit
from pathlib import Path

import numpy as np
from scipy.special import expit
from tables import timed

from outfold.core.metrics import METRICS, Truth
from outfold.core.selection import greedy_selection

PEER = str(Path(__file__).parent / "peers" / "autogluon_selection.py")
MODELS, ROWS, STEPS = 100, 100_000, 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="an interpreter with autogluon.tabular")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    signal = random.normal(size=ROWS)
    scores = signal + random.uniform(0.3, 1, (MODELS, 1)) * random.normal(size=(MODELS, ROWS))
    problems = {
        "rmse": (scores, Truth(signal + random.normal(size=ROWS), None, 0)),
        "log_loss": (
            np.stack([expit(-scores), expit(scores)], axis=2),
            Truth((random.random(ROWS) < expit(signal)).astype(np.int64), None, 2),
        ),
    }
    print(
        "| Metric | Outfold s | AutoGluon s | Speed-up | Outfold loss | AutoGluon loss |\n" + "|---" * 6 + "|"
    )
    for name, (oof, truth) in problems.items():

        def select(oof=oof, truth=truth, name=name):
            return greedy_selection(oof, truth, METRICS[name], STEPS).best_weights(MODELS)

        seconds = min(timeit.repeat(select, number=1, repeat=2))
        with tempfile.TemporaryDirectory() as scratch:
            np.savez(f"{scratch}/problem.npz", oof=oof[..., 1] if truth.n_classes else oof, y=truth.target)
            peer = json.loads(
                timed([options.python, PEER, f"{scratch}/problem.npz", name, str(STEPS)]).output
            )
        ours, theirs = (
            METRICS[name].score(truth, np.tensordot(w, oof, 1)) for w in (select(), peer["weights"])
        )
        times = f"{seconds:.3f} | {peer['seconds']:.2f} | {peer['seconds'] / seconds:.1f}x"
        print(f"| {name} | {times} | {ours:.6f} | {theirs:.6f} |")


if __name__ == "__main__":
    main()
