"""`outfold up` as a user meets it: its servers, its deployments, and its ways of ending."""

import json
import signal
import sqlite3
import threading
from contextlib import closing, suppress

import httpx
import psutil
import pytest
from running import eventually
from service.harness import SMALL_STUDY

pytestmark = pytest.mark.service


def long_run(up):
    """Start the paper's tables with their defaults, and wait until tasks are running."""
    flow_run_id = up.submit("reproduce")
    of_this_run = {"flow_runs": {"id": {"any_": [flow_run_id]}}}
    eventually(lambda: up.prefect("POST", "/task_runs/count", of_this_run), "a task run")
    return flow_run_id


def wait_for_killed(up, flow_run_id):
    eventually(lambda: up.mlflow_run(flow_run_id)["status"] != "RUNNING", "the MLflow run's end")
    return up.mlflow_run(flow_run_id)["status"]


def test_up_prints_both_addresses_and_listens_on_loopback_only(up):
    assert up.prefect_ui in up.printed
    assert up.mlflow_ui in up.printed
    listening = set()
    for process in up.processes():
        with suppress(psutil.NoSuchProcess):
            listening |= {c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN}
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert set(up.ports) <= {address.port for address in listening}


def test_pages_of_other_sites_cannot_use_the_servers(up):
    with httpx.Client(trust_env=False, timeout=60) as client:
        for url in (
            f"{up.prefect_ui}/api/hello",
            f"{up.mlflow_ui}/api/2.0/mlflow/experiments/search?max_results=1",
        ):
            assert client.get(url).status_code == 200
            assert client.get(url, headers={"Host": "other.example"}).is_client_error
            answer = client.get(url, headers={"Origin": "https://other.example"})
            assert "access-control-allow-origin" not in answer.headers


def test_an_edit_waits_for_another_write_to_the_database(up):
    path = f"/deployments/{up.deployment('prune')['id']}"
    with closing(sqlite3.connect(up.home / "prefect" / "prefect.db", 60, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        release = threading.Timer(0.2, other.rollback)
        release.start()
        up.prefect("PATCH", path, {"tags": ["nightly"]})
        release.join()
    assert up.prefect("GET", path)["tags"] == ["nightly"]


def test_an_earlier_command_line_run_shows_in_both_tools_with_its_report_and_model(up):
    (flow_run,) = up.flow_runs(name={"any_": ["earlier"]})
    run = up.complete(flow_run["id"])
    assert run["run_id"] == up.earlier["run_id"]
    assert run["run_id"] in up.verdict(flow_run["id"])
    assert up.earlier["chosen"] in up.report(run)
    model = f"/ajax-api/2.0/mlflow/logged-models/{run['tags']['outfold.model_id']}/artifacts/files"
    assert "python_function" in up.mlflow(model, artifact_file_path="MLmodel").text


def test_a_command_run_meanwhile_uses_the_servers_and_its_model_can_be_monitored(up):
    done = up.command(*up.small_study.split(), "--name", "{0} 5% <b>a/b</b>", "--register", "houses")
    assert done.returncode == 0, done.stderr
    (flow_run,) = up.flow_runs(name={"any_": ["{0} 5_ _b_a_b__b_"]})
    run = up.complete(flow_run["id"])
    assert run["run_name"] == "{0} 5% <b>a/b</b>"
    assert run["tags"]["prefect.flow_run_url"] == f"{up.prefect_ui}/runs/flow-run/{flow_run['id']}"
    assert f"]({up.mlflow_ui}/#/experiments/" in up.verdict(flow_run["id"])

    watched = up.complete(up.submit("monitor", run=json.loads(done.stdout)["model_uri"], data="houses.csv"))
    assert watched["metrics"]["rows"] == 120


def test_a_run_waits_for_the_one_before_it_which_cancelling_ends_in_both_tools(up):
    (up.folder / "study.toml").write_text('data = "houses.csv"\nouter_folds = 3\nexperiment = "from a file"')
    first = long_run(up)
    second = up.submit("compare", config="study.toml", outer_folds=5, seed=7, **SMALL_STUDY)
    polled = up.deployment("compare")["last_polled"]
    eventually(lambda: up.deployment("compare")["last_polled"] != polled, "the worker to look again")
    assert up.flow_run(second)["state_type"] == "SCHEDULED"

    up.prefect("POST", f"/flow_runs/{first}/set_state", {"state": {"type": "CANCELLING"}})
    assert up.ended(first)["type"] == "CANCELLED"
    assert wait_for_killed(up, first) == "KILLED"
    params = up.complete(second)["params"]
    assert (params["outer_folds"], params["seed"]) == ("3", "7")
    assert up.flow_run(second)["name"] == "houses.csv: price"


def test_a_run_that_is_killed_ends_in_both_tools_while_the_service_idles(up):
    flow_run_id = long_run(up)
    (engine,) = (process for process in up.processes() if "prefect.engine" in process.cmdline())
    engine.kill()
    assert up.ended(flow_run_id)["type"] == "CRASHED"
    assert wait_for_killed(up, flow_run_id) == "KILLED"


def test_kill_9_leaves_no_process_and_a_restart_keeps_what_the_user_set(up):
    """The saved parameters are of an older form, as after an upgrade."""
    prune, monitor = up.deployment("prune"), up.deployment("monitor")
    older_form = {"type": "object", "properties": {}}
    for deployment, parameters in ((prune, {"trees": 30}), (monitor, {"margin": "wide"})):
        edits = {"parameters": parameters, "paused": True, "parameter_openapi_schema": older_form}
        up.prefect("PATCH", f"/deployments/{deployment['id']}", edits)
    flow_run_id = long_run(up)

    assert up.stop(signal.SIGKILL) == -signal.SIGKILL
    up.start()

    for before, parameters in ((prune, {"trees": 30}), (monitor, {"margin": "wide"})):
        after = up.deployment(before["name"])
        assert (after["id"], after["parameters"], after["paused"]) == (before["id"], parameters, True)
        assert after["parameter_openapi_schema"] == before["parameter_openapi_schema"]
        up.prefect("PATCH", f"/deployments/{before['id']}", {"parameters": {}, "paused": False})
    assert up.ended(flow_run_id)["type"] == "CRASHED"
    assert wait_for_killed(up, flow_run_id) == "KILLED"
