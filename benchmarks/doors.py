"""Time each way in: every command, Python, a deployment's run and the served model, small and large."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pandas as pd
import psutil
from sklearn import ensemble, linear_model
from tables import OUTFOLD, clean_frame, fresh_fits, timed

import outfold
from outfold.privacy import NO_TELEMETRY
from outfold.report.study import study_page

SIZES = ("concrete", "adult")
FROM_PYTHON = "import sys, outfold; outfold.compare(sys.argv[1], 'y', track=sys.argv[2] == 'True')"
HTTP = httpx.Client(timeout=600, trust_env=False)


def say(door: str, figure: str) -> None:
    print(f"| {door} | {figure} |", flush=True)


def command(door: str, *arguments: object, home: Path) -> str:
    done = timed([*OUTFOLD, *map(str, arguments)], **fresh_fits(home))
    say(door, f"{done.seconds:.1f} s, {done.megabytes:,.0f} MB")
    return done.output


def milliseconds(call: Callable[[], object], number: int = 20) -> float:
    return 1000 * min(timeit.repeat(call, number=1, repeat=number))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def server(arguments: list[str], ready: Callable[[], object], **environment: str) -> Iterator[psutil.Process]:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(arguments, env=os.environ | NO_TELEMETRY | environment | {"PATH": path}, **quiet)
    try:
        while process.poll() is None:
            with suppress(httpx.ConnectError):
                if ready():
                    break
            time.sleep(0.1)
        yield process
    finally:
        children = process.children(recursive=True)
        process.terminate()
        process.wait()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()


def commands(file: Path, home: Path) -> dict:
    name = file.stem
    study = json.loads(command(f"{name}: compare", "compare", file, "--target=y", "--json", home=home))
    for track in (True, False):
        done = timed([sys.executable, "-c", FROM_PYTHON, str(file), str(track)], **fresh_fits(home))
        say(f"{name}: Python, track={track}", f"{done.seconds:.1f} s, {done.megabytes:,.0f} MB")
    command(f"{name}: audit", "audit", study["run_id"], home=home)
    command(f"{name}: predict", "predict", study["run_id"], file, "-o", home / "out.csv", home=home)
    command(f"{name}: monitor", "monitor", study["run_id"], file, home=home)
    command(f"{name}: prune", "prune", file, "--target=y", home=home)
    oof = pd.read_parquet(Path(study["folder"], "oof_final.parquet")).drop(columns=["fold", "row"])
    oof.assign(y=pd.read_csv(file).y).to_csv(home / "oof.csv", index=False)
    command(f"{name}: combine", "combine", home / "oof.csv", "--target=y", home=home)
    return study


def service(files: list[Path], home: Path) -> None:
    api = f"http://127.0.0.1:{(port := free_port())}/api"
    up = [*OUTFOLD, "up", f"--prefect-port={port}", f"--mlflow-port={free_port()}"]
    with server(up, (home / "servers.json").exists, OUTFOLD_HOME=str(home)) as process:
        time.sleep(5)
        resident = sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
        say("up, idle, all processes", f"{resident / 2**20:,.0f} MB")
        deployment = HTTP.get(f"{api}/deployments/name/compare/compare").json()["id"]
        timed([*OUTFOLD, "compare", "--effort=quick", "--repeats=1"], **fresh_fits(home))
        for file in files:
            command(f"{file.stem}: compare against up", "compare", file, "--target=y", home=home)
            fresh_fits(home)
            started, body = time.perf_counter(), {"parameters": {"data": str(file), "target": "y"}}
            run = HTTP.post(f"{api}/deployments/{deployment}/create_flow_run", json=body).json()
            while run["state_type"] in ("SCHEDULED", "PENDING", "RUNNING"):
                time.sleep(0.25)
                run = HTTP.get(f"{api}/flow_runs/{run['id']}").json()
            say(f"{file.stem}: deployment, to {run['state_type']}", f"{time.perf_counter() - started:.1f} s")


def served(study: dict, frame: pd.DataFrame, home: Path) -> None:
    address = f"http://127.0.0.1:{(port := free_port())}"
    serve = [sys.executable, "-m", "mlflow", "models", "serve", "--env-manager=local", f"--port={port}"]
    store = {"MLFLOW_TRACKING_URI": f"sqlite:///{home}/mlflow.db"}
    with server([*serve, "-m", study["model_uri"]], lambda: HTTP.get(f"{address}/ping"), **store):
        for n_rows in (1, 10_000):
            body = {"dataframe_split": json.loads(frame[:n_rows].to_json(orient="split", index=False))}

            def post(body: dict = body) -> None:
                HTTP.post(f"{address}/invocations", json=body).raise_for_status()

            say(f"served {study['chosen']}, {n_rows:,} rows", f"{milliseconds(post, 8):.1f} ms")


def one_row(frame: pd.DataFrame) -> None:
    """Ridge weights keep all three members, as scikit-learn's stack does."""
    settings = {"effort": "quick", "ensembles": ["stack"], "meta": "ridge", "ship": "stack", "repeats": 1}
    result = outfold.compare(frame, "y", track=False, **settings)
    members = [
        linear_model.Ridge(),
        ensemble.RandomForestRegressor(),
        ensemble.HistGradientBoostingRegressor(),
    ]
    features = frame.drop(columns="y")
    peer = ensemble.StackingRegressor([(str(k), m) for k, m in enumerate(members)]).fit(features, frame.y)
    ours, theirs = (milliseconds(lambda m=m: m.predict(features[:1])) for m in (result.model, peer))
    say("one row through a stack", f"{ours:.2f} ms; scikit-learn {theirs:.2f} ms; ratio {ours / theirs:.2f}")
    say("the report, on first use", f"{milliseconds(lambda: study_page(result), 1):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    frames = {name: clean_frame(parser.parse_args().data, name) for name in SIZES}
    print("| Door | Time and peak memory |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        home, files = Path(scratch, "home"), [Path(scratch, f"{name}.csv") for name in frames]
        for file, frame in zip(files, frames.values(), strict=True):
            frame.to_csv(file, index=False)
        timed([*OUTFOLD, "compare", "--repeats=1"], **fresh_fits(home))
        say("--help", f"{timed([*OUTFOLD, '--help']).seconds:.2f} s")
        *_, study = (commands(file, home) for file in files)
        large, million = frames[SIZES[-1]], Path(scratch, "million.csv")
        large.sample(10**6, replace=True, random_state=0).to_csv(million, index=False)
        command(
            "predict, a million rows", "predict", study["run_id"], million, "-o", home / "out.csv", home=home
        )
        service(files, home)
        served(study, large, home)
        one_row(frames[SIZES[0]])


if __name__ == "__main__":
    main()
