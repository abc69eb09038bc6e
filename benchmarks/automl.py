"""Test loss and wall time against AutoGluon Tabular, on a 75/25 split. Both times include predicting."""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from tables import OUTFOLD, TABLES, clean_frame, fresh_fits, geometric_mean, timed

PEER = str(Path(__file__).parent / "peers" / "autogluon_script.py")


def split(data: Path, name: str) -> list[pd.DataFrame]:
    frame = clean_frame(data, name)
    strata = frame.y if TABLES[name].task == "classification" else None
    return list(train_test_split(frame, test_size=0.25, random_state=0, stratify=strata))


def loss_of(file: Path, target: pd.Series) -> float:
    predictions = pd.read_csv(file)
    probabilities = predictions.filter(like="proba_").sort_index(axis=1)
    if probabilities.empty:
        return float(root_mean_squared_error(target, predictions.prediction))
    # The peer's probabilities are in single precision.
    probabilities = probabilities.div(probabilities.sum(axis=1), axis=0)
    return float(log_loss("proba_" + target, probabilities, labels=list(probabilities)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--python", required=True, help="an interpreter with autogluon.tabular and the boosters"
    )
    parser.add_argument("--only", default=",".join(TABLES))
    parser.add_argument(
        "--thorough", action="store_true", help="against best_quality, which is given our time"
    )
    options = parser.parse_args()
    losses, times = [], []
    print(
        "| Table | Outfold loss | AutoGluon loss | Ratio | Outfold s | AutoGluon s | Ratio |\n"
        + "|---" * 7
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch), Path(scratch, "home")
        timed([*OUTFOLD, "compare", "--repeats", "1"], **fresh_fits(home))
        for name in options.only.split(","):
            (train, test), task = split(options.data, name), TABLES[name].task
            train.to_csv(folder / "train.csv", index=False)
            test.to_csv(folder / "test.csv", index=False)
            flags = ["--target", "y", "--task", task, "--ship", "leader", "--json"]
            flags += ["--effort", "thorough"] * options.thorough
            study = timed([*OUTFOLD, "compare", str(folder / "train.csv"), *flags], **fresh_fits(home))
            files = [str(folder / "test.csv"), "-o", str(folder / "ours.csv")]
            predict = timed(
                [*OUTFOLD, "predict", json.loads(study.output)["run_id"], *files], OUTFOLD_HOME=str(home)
            )
            seconds = study.seconds + predict.seconds
            preset = ["best_quality", str(seconds)] if options.thorough else ["medium_quality"]
            peer = timed([options.python, PEER, scratch, task, *preset])
            ours, theirs = (loss_of(folder / file, test.y) for file in ("ours.csv", "peer.csv"))
            losses.append(ours / theirs)
            times.append(seconds / peer.seconds)
            print(
                f"| {name} | {ours:.5g} | {theirs:.5g} | {losses[-1]:.3f} "
                f"| {seconds:.1f} | {peer.seconds:.1f} | {times[-1]:.2f} |",
                flush=True,
            )
    print(f"Geometric means: loss {geometric_mean(losses):.3f}, time {geometric_mean(times):.2f}")


if __name__ == "__main__":
    main()
