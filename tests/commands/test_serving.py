import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import eventually, free_ports
from spies import mixed_table

import outfold
from outfold.privacy import NO_TELEMETRY


@pytest.fixture(scope="module")
def shipped(shell):
    """A model trained on complete rows, and rows that an inferred signature would reject."""
    frame = mixed_table(labels=["lo", "hi"]).dropna().reset_index(drop=True)
    frame["when"] = pd.Timestamp("2024-03-01", tz="Europe/Paris") + pd.to_timedelta(
        frame["count"] * 31 + frame.index, "h"
    )
    frame.to_parquet(shell.folder / "complete.parquet")
    settings = {
        "models": ["linear", "forest", "boosting"],
        "ensembles": ["average"],
        "ship": "average",
        "repeats": 1,
    }
    run = shell.json(
        "compare complete.parquet --target y --models linear,forest,boosting "
        "--ensembles average --ship average --repeats 1"
    )
    location = (
        shell.tracker().client.get_logged_model(run["model_uri"].removeprefix("models:/")).artifact_location
    )
    rows = frame[:4].drop(columns="y").assign(count=[1, None, 3, 4], a=[1, 2, 3, 4], extra="x").iloc[:, ::-1]
    batches = [rows.assign(colour=pd.Categorical(["red", "mauve", None, "None"])), rows.assign(colour=None)]
    in_process = outfold.compare(frame, "y", track=False, **settings).model
    return Path(urllib.request.url2pathname(location.removeprefix("file://"))), [
        (b, in_process.predict_table(b)) for b in batches
    ]


@pytest.fixture(scope="module")
def python(shipped, tmp_path_factory):
    """This interpreter or, with OUTFOLD_TEST_INSTALLS, one with only the model's requirements and Outfold."""
    if not os.environ.get("OUTFOLD_TEST_INSTALLS"):
        return Path(sys.executable)
    from installing import new_environment, project_wheel

    folder = tmp_path_factory.mktemp("clean")
    return new_environment(
        folder, ["-r", shipped[0] / "requirements.txt"], ["--no-deps", project_wheel(folder)]
    )


def assert_same(frame, expected):
    assert list(frame.prediction) == list(expected.prediction)
    assert np.allclose(frame.iloc[:, 1:], expected.iloc[:, 1:])


def test_the_logged_model_lists_its_requirements_and_holds_no_example(shipped):
    folder, _ = shipped
    assert {path.name for path in folder.iterdir()} == {
        "MLmodel",
        "model.pkl",
        "requirements.txt",
        "conda.yaml",
        "python_env.yaml",
    }
    assert {"lightgbm", "numba", "pandas"} <= {
        line.split("==")[0] for line in (folder / "requirements.txt").read_text().split()
    }


def test_loaded_predictions_equal_those_in_process(shipped, python, tmp_path):
    folder, cases = shipped
    pd.to_pickle([rows for rows, _ in cases], tmp_path / "rows.pkl")
    script = (
        "import sys, mlflow, pandas; model = mlflow.pyfunc.load_model(sys.argv[1]);"
        "pandas.to_pickle([model.predict(rows) for rows in pandas.read_pickle('rows.pkl')], 'out.pkl')"
    )
    subprocess.run([python, "-c", script, folder], cwd=tmp_path, env=os.environ | NO_TELEMETRY, check=True)
    for frame, (_, expected) in zip(pd.read_pickle(tmp_path / "out.pkl"), cases, strict=True):
        assert_same(frame, expected)


def test_served_predictions_equal_those_in_process(shipped, python, tmp_path):
    import httpx

    (folder, cases), port = shipped, free_ports(1)[0]
    command = [
        python,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        folder,
        "--env-manager",
        "local",
        "-p",
        str(port),
    ]
    environment = os.environ | NO_TELEMETRY | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    server = subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)

    def answers():
        try:
            return client.get("/ping").is_success
        except httpx.ConnectError:
            return False

    def post(content, kind="application/json"):
        return client.post("/invocations", content=content, headers={"Content-Type": kind})

    try:
        eventually(answers)
        for rows, expected in cases:
            records = rows.to_json(orient="records", date_format="iso", double_precision=15)
            for response in (post(f'{{"dataframe_records": {records}}}'), post(f'{{"inputs": {records}}}')):
                assert response.is_success, response.text
                assert_same(pd.DataFrame(response.json()["predictions"]), expected)
        missing = post(cases[0][0].drop(columns="colour").to_csv(index=False), "text/csv")
        assert (missing.status_code, "'colour'" in missing.text) == (400, True)
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()
