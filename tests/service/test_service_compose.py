"""docker-compose.yml: its structure, and a study through its own commands."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest
import yaml
from programs import require
from service.compose_stack import COMPOSE_FILE, Stack
from service.harness import SMALL_STUDY, Servers, write_houses

pytestmark = pytest.mark.service

# The settings that docs/service.md gives for a team.
DOT_ENV = {
    "OUTFOLD_DATABASE_PASSWORD": "swordfish",
    "PREFECT_SERVER_API_AUTH_STRING": "team:marlin",
    "PREFECT_API_AUTH_STRING": "team:marlin",
    "OUTFOLD_PREFECT_UI_URL": "https://prefect.team.example",
    "OUTFOLD_MLFLOW_UI_URL": "https://mlflow.team.example",
    "OUTFOLD_MLFLOW_HOST": "mlflow.team.example",
}


@pytest.fixture
def stack():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        stack = Stack(Path(folder), DOT_ENV)
        try:
            stack.up()
            yield stack
        finally:
            stack.down()


def test_docker_compose_accepts_the_file():
    compose = require(shutil.which("docker-compose"), "docker-compose")
    command = [compose, "--file", COMPOSE_FILE, "--profile", "dask", "config"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    services = {"postgres", "prefect", "mlflow", "worker", "dask-scheduler", "dask-worker"}
    assert set(yaml.safe_load(done.stdout)["services"]) == services


def test_only_the_two_uis_are_published_and_only_on_loopback():
    services = yaml.safe_load(COMPOSE_FILE.read_text())["services"]
    published = {
        name: [port.split(":")[0] for port in s["ports"]] for name, s in services.items() if "ports" in s
    }
    assert published == {"prefect": ["127.0.0.1"], "mlflow": ["127.0.0.1"]}


def test_a_study_runs_through_the_files_own_commands_on_postgresql_and_dask(stack):
    servers = Servers(stack.ports[4200], stack.ports[5000], login=("team", "marlin"))
    data, scheduler = write_houses(stack.data / "houses.csv"), f"tcp://dask-scheduler:{stack.ports[8786]}"
    flow_run_id = servers.submit("compare", data=data, dask=scheduler, register="houses", **SMALL_STUDY)
    run = servers.complete(flow_run_id)

    assert run["status"] == "FINISHED"
    assert run["artifact_uri"].startswith("mlflow-artifacts:")
    assert "houses.csv" in servers.report(run)
    assert run["tags"]["prefect.flow_run_url"].startswith("https://prefect.team.example/")
    assert "](https://mlflow.team.example/#/" in servers.verdict(flow_run_id)
    assert servers.complete(servers.submit("monitor", run="models:/houses/1", data="houses.csv"))

    search = f"{servers.mlflow_ui}/api/2.0/mlflow/experiments/search?max_results=1"
    with httpx.Client(trust_env=False, timeout=60) as client:
        assert client.get(search, headers={"Host": "mlflow.team.example"}).status_code == 200
        assert client.get(search, headers={"Host": "other.example"}).status_code == 403
        assert client.post(f"{servers.prefect_ui}/api/flow_runs/filter").status_code == 401
    for name in stack.services:
        assert stack.is_healthy(name)
        assert "swordfish" not in stack.log(name)
        assert "marlin" not in stack.log(name)
