"""Real servers on free ports, asked over HTTP as the two UIs ask them."""

import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import psutil
from running import clean_environment, eventually, free_ports, gone

SMALL_STUDY = {"target": "price", "models": ["linear", "additive"], "ensembles": ["average"], "repeats": 1}
FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def write_houses(path, **more_columns):
    random = np.random.default_rng(0)
    area, age = random.uniform(40, 200, 120).round(1), random.uniform(0, 80, 120).round(1)
    price = (3 * area + 0.05 * (age - 40) ** 2 + random.normal(0, 20, 120)).round(1)
    pd.DataFrame({"area": area, "age": age, "price": price, **more_columns}).to_csv(path, index=False)
    return str(path)


class Servers:
    def __init__(self, prefect_port, mlflow_port, login=None):
        self.prefect_ui, self.mlflow_ui = (
            f"http://127.0.0.1:{prefect_port}",
            f"http://127.0.0.1:{mlflow_port}",
        )
        self.login = login

    def prefect(self, method, path, body=None):
        url = f"{self.prefect_ui}/api{path}"
        response = httpx.request(method, url, json=body, auth=self.login, timeout=60, trust_env=False)
        return response.raise_for_status().json() if response.content else response.raise_for_status()

    def mlflow(self, path, /, **query):
        return httpx.get(
            f"{self.mlflow_ui}{path}", params=query, timeout=60, trust_env=False
        ).raise_for_status()

    def deployment(self, kind):
        return self.prefect("GET", f"/deployments/name/{kind}/{kind}")

    def submit(self, kind, **parameters):
        path = f"/deployments/{self.deployment(kind)['id']}/create_flow_run"
        return self.prefect("POST", path, {"parameters": parameters})["id"]

    def flow_run(self, flow_run_id):
        return self.prefect("GET", f"/flow_runs/{flow_run_id}")

    def flow_runs(self, **conditions):
        return self.prefect("POST", "/flow_runs/filter", {"flow_runs": conditions})

    def ended(self, flow_run_id):
        """Wait for the flow run's end, and return its state."""
        eventually(lambda: self.flow_run(flow_run_id)["state_type"] in FINAL, "the flow run's end")
        return self.flow_run(flow_run_id)["state"]

    def complete(self, flow_run_id):
        state = self.ended(flow_run_id)
        assert state["type"] == "COMPLETED", state["message"]
        return self.mlflow_run(flow_run_id)

    def verdict(self, flow_run_id):
        of_this_run = {"artifacts": {"flow_run_id": {"any_": [flow_run_id]}}}
        (artifact,) = self.prefect("POST", "/artifacts/filter", of_this_run)
        return artifact["data"]

    def mlflow_run(self, flow_run_id):
        """Return the flow run's MLflow run, with its tags and parameters as dictionaries, or None."""
        experiments = self.mlflow("/api/2.0/mlflow/experiments/search", max_results=100).json()["experiments"]
        search = {
            "experiment_ids": [experiment["experiment_id"] for experiment in experiments],
            "filter": f"tags.`prefect.flow_run_id` = '{flow_run_id}'",
        }
        url = f"{self.mlflow_ui}/api/2.0/mlflow/runs/search"
        for run in httpx.post(url, json=search, timeout=60, trust_env=False).json().get("runs", []):
            values = {kind: {v["key"]: v["value"] for v in run["data"][kind]} for kind in run["data"]}
            return run["info"] | values
        return None

    def report(self, run):
        return self.mlflow("/get-artifact", run_uuid=run["run_id"], path="report.html").text


class Up(Servers):
    """`outfold up`, and other commands, in one folder."""

    def __init__(self, folder):
        self.ports = free_ports(2)
        super().__init__(*self.ports)
        self.folder, self.home = folder, folder / ".outfold"
        self.process = None

    def command(self, *arguments):
        return subprocess.run(
            [sys.executable, "-m", "outfold", *map(str, arguments)],
            cwd=self.folder,
            env=clean_environment(),
            capture_output=True,
            text=True,
            timeout=300,
        )

    def start(self):
        ports = [f"--prefect-port={self.ports[0]}", f"--mlflow-port={self.ports[1]}"]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "outfold", "up", *ports],
            cwd=self.folder,
            env=clean_environment(),
            stdout=subprocess.PIPE,
            text=True,
        )
        self.printed = self.process.stdout.readline() + self.process.stdout.readline()
        assert self.printed, [log.read_text() for log in (self.home / "logs").iterdir()]

    def processes(self):
        main = psutil.Process(self.process.pid)
        return [main, *main.children(recursive=True)]

    def stop(self, signal_number):
        """Return the exit code, once every process is gone."""
        processes = self.processes()
        self.process.send_signal(signal_number)
        self.process.communicate(timeout=120)
        eventually(lambda: gone(processes), "every process to end", 30)
        code, self.process = self.process.returncode, None
        return code
