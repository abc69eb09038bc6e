import json
import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest
from running import SMALL, Shell, eventually, free_ports, gone, numbers
from spies import mixed_table

import outfold
from outfold.store.fit_store import FitStore

KILLS = int(os.environ.get("OUTFOLD_TEST_KILLS", "2"))
SLOW = "--target y --models linear,forest,boosting --ensembles greedy,stack,pruned_bagging --repeats 1"


def table(shell, name, n_rows, seed):
    frame = mixed_table(n_rows, seed)
    frame.to_csv(shell.folder / name, index=False)
    return frame


def untracked(shell, name, **settings):
    candidates = {
        "models": ["linear", "forest", "boosting"],
        "ensembles": ["greedy", "stack", "pruned_bagging"],
    }
    return outfold.compare(
        shell.folder / name, "y", repeats=1, track=False, **candidates, **settings
    ).model_dump(mode="json")


def stored_fits(shell):
    return {path.name for path in shell.home.fits.glob("[!.]*")}


def unfinished(shell):
    flows = shell.sql("prefect", "SELECT name FROM flow_run WHERE state_type = 'RUNNING'")
    return flows + shell.sql("mlflow", "SELECT name FROM runs WHERE status = 'RUNNING'")


@pytest.mark.parametrize("moment", range(KILLS))
def test_a_killed_study_resumes_to_identical_numbers(shell, study, moment):
    table(shell, "kill.csv", 3000, 1)
    before = stored_fits(shell)
    process = shell.start(f"compare kill.csv {SLOW} --seed {moment}")
    eventually(lambda: stored_fits(shell) - before)
    time.sleep(random.Random(moment).uniform(0, 4))
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    eventually(lambda: gone(children))
    finished = len(stored_fits(shell) - before)
    resumed = shell.json(f"compare kill.csv {SLOW} --seed {moment}")
    assert (resumed["fits"]["reused"], resumed["fits"]["executed"]) == (finished, 3 * 16 + 6 - finished)
    assert numbers(resumed) == numbers(untracked(shell, "kill.csv", seed=moment))
    assert unfinished(shell) == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_ends_in_both_tools(shell, study, how):
    table(shell, "long.csv", 30_000, 2)
    name = f"stopped by {how.name}"
    process = shell.start(f"compare long.csv --target y --repeats 20 --name '{name}'")
    eventually(
        lambda: shell.sql(
            "prefect",
            "SELECT 1 FROM task_run t JOIN flow_run f ON f.id = t.flow_run_id WHERE f.name LIKE ?",
            f"%{name}%",
        )
    )
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(how)
    _, err = process.communicate(timeout=60)
    assert children
    eventually(lambda: gone(children))
    if how == signal.SIGINT:
        assert (process.returncode, "Traceback" in err) == (130, False), err
    else:
        shell.json(f"compare numbers.csv {SMALL}")
    assert shell.sql("mlflow", "SELECT status FROM runs WHERE name = ?", name) == [("KILLED",)]
    assert shell.sql("prefect", "SELECT state_type FROM flow_run WHERE name LIKE ?", f"%{name}%") == [
        ("CRASHED",)
    ]


def test_work_outlives_mlflow_and_only_what_changed_is_fitted_again(shell, study):
    frame = table(shell, "again.csv", 150, 3)
    down = shell.run(
        f"compare again.csv {SMALL}", MLFLOW_TRACKING_URI=f"http://me:hunter2@127.0.0.1:{free_ports(1)[0]}"
    )
    assert down.returncode == 1
    assert "does not answer" in down.stderr
    assert "hunter2" not in down.stderr
    assert b"hunter2" not in b"".join(path.read_bytes() for path in shell.home.prefect.glob("prefect.db*"))

    def counts(flags=""):
        fits = shell.json(f"compare again.csv {SMALL} {flags}")["fits"]
        return fits["executed"], fits["reused"]

    assert counts("--models forest") == (16, 32)
    frame.loc[7, "b"] += 1e-9
    frame.to_csv(shell.folder / "again.csv", index=False)
    assert counts() == (32, 0)


def test_an_unreachable_prefect_server_is_named_without_its_password(shell):
    done = shell.run(
        f"compare numbers.csv {SMALL}",
        PREFECT_API_URL=f"http://me:hunter2@127.0.0.1:{free_ports(1)[0]}/api",
        PREFECT_HOME=str(shell.folder / "prefect"),
    )
    assert done.returncode == 1
    assert "does not answer" in done.stderr
    assert "hunter2" not in done.stderr


def test_four_studies_at_once_in_a_new_home_all_pass_the_audit(tmp_path):
    from outfold.tracking.audit import audit_run

    shell = Shell(tmp_path)
    table(shell, "t.csv", 150, 4)
    processes = [shell.start(f"compare t.csv {SMALL} --seed {seed // 2} --json") for seed in range(4)]
    for process in processes:
        out, err = process.communicate(timeout=600)
        assert process.returncode == 0, err
        assert audit_run(shell.tracker(), json.loads(out)["run_id"])
    assert shell.sql("prefect", "SELECT count(*) FROM task_run WHERE state_type = 'COMPLETED'") == [(4 * 36,)]


def test_changed_settings_versions_or_code_reuse_no_fit(tmp_path, monkeypatch):
    from outfold.schemas.study import Study
    from outfold.study import fits
    from outfold.study.prepare import PythonObjects, prepare

    def status(**settings):
        study = Study(**{"target": "y", "models": ["linear"], "ensembles": []} | settings)
        design = prepare(study, PythonObjects(mixed_table().assign(w=range(1, 201)))).design
        with fits.queued_fits(design, FitStore(tmp_path / "fits")) as fit:
            return fit(study.models[0], "final").records[0].status

    assert (status(), status(), status(margin=0.1)) == ("executed", "reused", "reused")
    for change in (
        {"seed": 1},
        {"weight": "w"},
        {"drop": ["a"]},
        {"model": {"linear": {"params": {"alpha": 2}}}},
    ):
        assert status(**change) == "executed"
    source = "from sklearn.linear_model import Ridge\nclass Own(Ridge):\n    pass\n"
    (tmp_path / "own_model.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    own = {"models": ["own"], "model": {"own": {"class": "own_model.Own"}}}
    assert (status(**own), status(**own)) == ("executed", "reused")
    (tmp_path / "own_model.py").write_text(source + "    changed = True\n")
    assert status(**own) == "executed"
    monkeypatch.setattr(fits, "library_versions", lambda: {"numpy": "0"})
    assert status() == "executed"


def test_the_fit_store_drops_its_oldest_fits_to_stay_within_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("OUTFOLD_FIT_STORE_MB", "1")
    store = FitStore(tmp_path)
    for k in range(8):
        store.put(str(k), bytes(300_000))
        os.utime(tmp_path / str(k), (k, k))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["5", "6", "7"]
    (tmp_path / "7").write_bytes(b"")
    assert (store.get("6"), store.get("7")) == (bytes(300_000), None)


def test_a_full_disk_gives_the_remedy_and_leaves_no_half_written_fit(shell, study):
    table(shell, "full.csv", 150, 5)
    script = """
import errno, pathlib
write = pathlib.Path.write_bytes
def full(path, content):
    write(path, content[:10])
    raise OSError(errno.ENOSPC, "No space left on device")
pathlib.Path.write_bytes = full
from outfold.cli.main import run
run()
"""
    before = set(shell.home.fits.iterdir())
    command = [sys.executable, "-c", script, "compare", "full.csv", *SMALL.split()]
    done = subprocess.run(command, cwd=shell.folder, env=shell.environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("outfold: The disk is full")
    assert set(shell.home.fits.iterdir()) == before


def test_a_dask_cluster_gives_the_local_numbers_even_when_a_worker_is_killed(shell, study):
    distributed = pytest.importorskip("distributed")
    table(shell, "dask.csv", 3000, 6)
    expected = numbers(untracked(shell, "dask.csv"))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(
        **options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
    ) as cluster:
        assert numbers(untracked(shell, "dask.csv", dask=cluster.scheduler_address)) == expected
        before = stored_fits(shell)
        process = shell.start(f"compare dask.csv {SLOW} --dask {cluster.scheduler_address} --json")
        eventually(lambda: len(stored_fits(shell) - before) > 3)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert len(stored_fits(shell) - before) < 54
        out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    assert numbers(json.loads(out)) == expected
