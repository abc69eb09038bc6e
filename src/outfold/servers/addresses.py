"""Which Prefect and MLflow servers a command uses: a team's own, those of `outfold up`, or none."""

import json
import os
import re
from dataclasses import dataclass

from filelock import FileLock, Timeout

from outfold.home import Home

PREFECT_PORT = 4200
MLFLOW_PORT = 5000
# Without it, MLflow opens on its pages about traces.
_TRAINING = "workflowType=machine_learning"


@dataclass(frozen=True)
class Addresses:
    """None stands for the stores in the home folder. The UI addresses are those that a browser can reach."""

    prefect_api: str | None
    mlflow_uri: str | None
    prefect_ui: str
    mlflow_ui: str

    def runs_table(self, experiment_id: str) -> str:
        return f"{self.mlflow_ui}/#/experiments/{experiment_id}/runs?{_TRAINING}"

    def mlflow_run(self, experiment_id: str, run_id: str, page: str = "") -> str:
        return f"{self.mlflow_ui}/#/experiments/{experiment_id}/runs/{run_id}{page}?{_TRAINING}"

    def flow_run(self, flow_run_id: str) -> str:
        return f"{self.prefect_ui}/runs/flow-run/{flow_run_id}"


def servers_lock(home: Home) -> FileLock:
    """`outfold up` holds this while it runs, so a file that a crash left behind counts for nothing."""
    return FileLock(home.servers_file.with_suffix(".lock"), timeout=0)


def find_addresses(home: Home) -> Addresses:
    running = _running(home)
    prefect = os.environ.get("PREFECT_API_URL") or running.get("prefect_api")
    mlflow = os.environ.get("MLFLOW_TRACKING_URI") or running.get("mlflow_uri")
    prefect_ui = os.environ.get("PREFECT_UI_URL") or (prefect or "").rstrip("/").removesuffix("/api")
    mlflow_ui = os.environ.get("OUTFOLD_MLFLOW_UI_URL") or (
        mlflow if (mlflow or "").startswith("http") else None
    )
    return Addresses(
        prefect,
        mlflow,
        _without_login(prefect_ui or f"http://127.0.0.1:{PREFECT_PORT}"),
        _without_login(mlflow_ui or f"http://127.0.0.1:{MLFLOW_PORT}"),
    )


def _running(home: Home) -> dict[str, str]:
    try:
        addresses: dict[str, str] = json.loads(home.servers_file.read_text())
        with servers_lock(home):
            home.servers_file.unlink(missing_ok=True)
    except FileNotFoundError:
        pass
    except Timeout:
        return addresses
    return {}


def _without_login(url: str) -> str:
    return re.sub(r"://[^/]*@", "://", url).rstrip("/")
