"""What goes wrong for users of the service gets a remedy, and leaves no secret behind."""

import socket

import httpx
import pytest
from running import eventually
from service.harness import SMALL_STUDY, Up, write_houses

pytestmark = pytest.mark.service


def kept_by_prefect(up, flow_run_id):
    """Return the bytes of Prefect's database and of every log, once the run's last line has arrived."""
    of_this_run = {"logs": {"flow_run_id": {"any_": [flow_run_id]}}}
    eventually(
        lambda: any(
            "Finished in state" in log["message"] for log in up.prefect("POST", "/logs/filter", of_this_run)
        ),
        "the run's log",
    )
    files = [*(up.home / "prefect").glob("prefect.db*"), *up.home.rglob("*.log")]
    return b"".join(file.read_bytes() for file in files)


@pytest.mark.parametrize("flag", ["--prefect-port", "--mlflow-port"])
def test_a_taken_port_gets_one_line_that_names_its_flag(tmp_path, flag):
    other = Up(tmp_path)
    ports = dict(zip(("--prefect-port", "--mlflow-port"), other.ports, strict=True))
    with socket.create_server(("127.0.0.1", ports[flag])):
        done = other.command("up", *(f"{name}={port}" for name, port in ports.items()))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"outfold: Port {ports[flag]} is taken. Choose another with {flag}.\n"


def test_a_second_up_is_refused_and_leaves_the_first_alone(up):
    done = up.command("up", f"--prefect-port={up.ports[0]}", f"--mlflow-port={up.ports[1]}")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "already runs" in line
    assert up.prefect_ui in (up.home / "servers.json").read_text()


def test_a_path_that_the_worker_cannot_see_fails_in_both_tools_with_the_remedy(up):
    flow_run_id = up.submit("prune", data=str(up.folder / "elsewhere.csv"), target="price")
    state = up.ended(flow_run_id)
    assert state["type"] == "FAILED"
    assert f"The worker cannot see {up.folder / 'elsewhere.csv'}. Give an absolute path" in state["message"]
    assert up.mlflow_run(flow_run_id)["status"] == "FAILED"


def test_no_cell_and_no_password_reaches_a_log_or_prefects_database(up):
    for field in ("dask", "data"):
        with pytest.raises(httpx.HTTPStatusError, match="409"):
            up.submit("compare", **{field: "tcp://ann:swordfish@127.0.0.1:1"})
    data = write_houses(up.folder / "private.csv", share=[1] * 119 + ["Zebedee"])
    flow_run_id = up.submit("compare", data=data, weight="share", **SMALL_STUDY)
    assert up.ended(flow_run_id)["type"] == "FAILED"
    # The message does quote the cell, where that is allowed.
    assert "Zebedee" in up.mlflow_run(flow_run_id)["tags"]["failure"]

    kept = kept_by_prefect(up, flow_run_id)
    assert b"private.csv" in kept
    assert b"Zebedee" not in kept
    assert b"swordfish" not in kept
