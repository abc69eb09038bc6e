"""Our whole command against the scikit-learn scripts that make the same comparison."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from tables import OUTFOLD, TABLES, clean_frame, fresh_fits, geometric_mean, timed

PEER = [sys.executable, str(Path(__file__).parent / "peers" / "scikit_learn_script.py")]
SAME = ["--models", "linear,forest,boosting", "--ensembles", "average,stack", "--repeats", "1", "--json"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--only", default="concrete,segment,bank,wine_quality,parkinsons,bike_sharing,california,adult"
    )
    options = parser.parse_args()
    ratios: dict[str, list[float]] = {"usual": [], "careful": []}
    with tempfile.TemporaryDirectory() as scratch:
        home, file = Path(scratch, "home"), str(Path(scratch, "table.csv"))
        for number, name in enumerate(options.only.split(",")):
            frame, task = clean_frame(options.data, name), TABLES[name].task
            frame.to_csv(file, index=False)
            command = [*OUTFOLD, "compare", file, "--target", "y", "--task", task, *SAME]
            if number == 0:
                first = timed(command, **fresh_fits(home), NUMBA_CACHE_DIR=str(Path(scratch, "numba")))
                print(f"First run on {name}, with no store and no compiled code: {first.seconds:.1f} s\n")
                timed(command, **fresh_fits(home))
                print("| Table | Rows | Outfold s | Usual s | Speed-up | Careful s | Speed-up | Loss ratio |")
                print("|---" * 8 + "|")
            ours = timed(command, **fresh_fits(home))
            best = min(candidate["score"] for candidate in json.loads(ours.output)["candidates"].values())
            peers = {style: timed([*PEER, file, task, style]) for style in ratios}
            for style, peer in peers.items():
                ratios[style].append(peer.seconds / ours.seconds)
            times = " | ".join(
                f"{peer.seconds:.1f} | {ratios[style][-1]:.1f}x" for style, peer in peers.items()
            )
            share = best / float(peers["usual"].output)
            print(f"| {name} | {len(frame):,} | {ours.seconds:.1f} | {times} | {share:.3f} |", flush=True)
    for style, values in ratios.items():
        print(f"The {style} script: geometric mean {geometric_mean(values):.1f}x, least {min(values):.1f}x")


if __name__ == "__main__":
    main()
