import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import SMALL, Shell, numbers
from spies import mixed_table, regression_table

import outfold
from outfold.cli.main import main


def test_the_flow_gives_the_numbers_of_an_untracked_study_on_one_core(shell, study):
    untracked = outfold.compare(
        shell.folder / "classes.csv", "y", repeats=1, ship="stack", track=False, jobs=1
    )
    assert numbers(untracked.model_dump(mode="json")) == numbers(study)
    assert study["fits"]["executed"] == 5 * 16 + 6
    assert study["features"] == ["温度 <i>", "b", "c", "colour", "count"]

    new = pd.read_csv(shell.folder / "classes.csv", keep_default_na=False, na_values=[""], dtype={"y": str})
    shell.json(f"predict {study['run_id']} classes.csv -o out.parquet")
    written = pd.read_parquet(shell.folder / "out.parquet")
    assert list(written) == ["prediction", "proba_007", "proba_=1+1", "proba_naïve, <b>"]
    assert list(written.prediction) == list(untracked.predict(new))
    assert written.iloc[:, 1:].to_numpy() == pytest.approx(untracked.predict_proba(new))


def test_prefect_holds_every_task_run_and_no_cell_of_the_table(shell, study):
    flow_run = shell.tracker().find_run(study["run_id"]).data.tags["prefect.flow_run_id"]
    tasks = shell.sql("prefect", "SELECT name, state_type FROM task_run WHERE flow_run_id = ?", flow_run)
    assert {state for _, state in tasks} == {"COMPLETED"}
    assert ("fill_oof forest r1f3", "COMPLETED") in tasks
    assert Counter(name.split()[0] for name, _ in tasks) == {
        "refit_base": 7 * 6,
        "fill_oof": 5 * 6 + 2,
        **dict.fromkeys(["grow_pool", "order_pool", "prune_pool", "fit_meta"], 6),
        "score_outer": 5,
        "publish": 1,
    }
    stored = b"".join(path.read_bytes() for path in shell.home.prefect.glob("prefect.db*"))
    assert study["run_id"].encode() in stored
    assert not [cell for cell in (b"=1+1", b"green") if cell in stored]


def test_mlflow_holds_a_child_run_a_candidate_with_counts_differences_and_weights(shell, study):
    tracker = shell.tracker()
    run = tracker.find_run(study["run_id"])
    children = tracker.children(run)
    assert set(children) == set(study["candidates"])
    assert {child.info.status for child in (run, *children.values())} == {"FINISHED"}
    assert json.loads(run.data.tags["weights"]) == study["weights"]
    assert run.inputs.dataset_inputs[0].dataset.name == "classes.csv"
    stack, linear = (study["candidates"][name] for name in ("stack", "linear"))
    metrics = children["stack"].data.metrics
    assert (metrics["fits"], metrics["gain/linear"]) == (80, pytest.approx(linear["score"] - stack["score"]))
    assert tracker.history(children["stack"], "fold_score") == list(enumerate(stack["fold_scores"], start=1))
    artifacts = {artifact.path for artifact in tracker.client.list_artifacts(study["run_id"])}
    assert artifacts == {path.name for path in Path(study["folder"]).iterdir()} - {"model.pkl"}
    assert artifacts >= {
        "plan.parquet",
        "ledger.parquet",
        "oof_r1f5.parquet",
        "oof_final.parquet",
        "report.html",
    }


def test_a_moved_home_still_predicts_and_passes_the_audit(shell, tmp_path):
    first = Shell(tmp_path / "first")
    first.folder.mkdir()
    shutil.copy(shell.folder / "numbers.csv", first.folder)
    run_id = first.json(f"compare numbers.csv {SMALL}")["run_id"]
    moved = Shell(first.folder.rename(tmp_path / "moved 100%"))
    shutil.rmtree(moved.home.fits)
    assert moved.json(f"predict {run_id} numbers.csv -o out.csv")["rows"] == 240
    assert moved.run(f"audit {run_id}").returncode == 0


def test_a_later_study_is_told_that_the_test_rows_are_used_up(shell):
    test = mixed_table(50, seed=9)
    test.to_csv(shell.folder / "test.csv", index=False)
    test[::-1].to_csv(shell.folder / "test again.csv", index=False)
    first = shell.json(f"compare numbers.csv {SMALL} --test test.csv --ship linear")
    second = shell.json(f"compare numbers.csv {SMALL} --test 'test again.csv' --ship stack --drop c")
    assert (first["test"]["earlier_uses"], second["test"]["earlier_uses"]) == (0, 1)
    assert "now development data" in second["notices"][-1]["text"]


def test_python_tracks_a_frame_with_its_own_estimators_and_contacts_loopback_only(shell, study):
    script = """
import sys
hosts = set()
def watch(event, arguments):
    if event == "socket.getaddrinfo":
        hosts.add(str(arguments[0]).strip("b'"))
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        hosts.add(arguments[1][0])
sys.addaudithook(watch)
import outfold, pandas, psutil
from sklearn.linear_model import Ridge
assert not {"prefect", "mlflow"} & set(sys.modules)
for alpha in (1, 2):
    frame, models = pandas.read_csv("numbers.csv"), {"r (1)": Ridge(alpha), "a": "additive"}
    result = outfold.compare(frame, "y", models=models, ensembles=["stack"], repeats=1)
    print(len(result.run_id), result.fits.executed <= 16)
print(hosts, psutil.Process().children())
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=shell.folder,
        env=shell.environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines()[1:] == ["32 True", "{'127.0.0.1'} []"], done.stderr
    assert done.stderr == ""


def test_when_every_model_fails_both_tools_say_so_and_nothing_is_registered(shell, study):
    model = '[model.{}]\nclass = "sklearn.linear_model.Ridge"\nparams = {{ alpha = -1 }}\n'
    (shell.folder / "bad.toml").write_text(model.format("one") + model.format("two"))
    done = shell.run(
        "compare numbers.csv --target y --config bad.toml --models one,two --register never --name doomed"
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "Every model failed" in done.stderr
    assert "Traceback" not in done.stderr
    assert shell.sql("mlflow", "SELECT status FROM runs WHERE name = 'doomed'") == [("FAILED",)]
    assert shell.sql("prefect", "SELECT state_type FROM flow_run WHERE name LIKE '%doomed%'") == [("FAILED",)]
    assert shell.sql("mlflow", "SELECT name FROM registered_models") == [("shipped",)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare none.csv --target y", "none.csv"),
        ("compare t.csv --target yy", "Did you mean 'y'"),
        ("compare t.csv --target same", "same"),
        ("compare t.csv --target y --outer-folds 40", "Too few rows"),
        ("compare t.csv --target y --outer-folds many", "outer_folds = 'many'"),
        ("compare t.csv --target y --modles linear", "Did you mean '--models'"),
        ("compare t.csv --target y --test none.csv", "none.csv"),
        ("compare t.csv --target y --config t.csv", "not valid"),
        ("compare t.csv", "--target"),
        ("prune t.csv --target y --method orientation", "needs classes"),
        ("combine t.csv --target y --test t.csv -o t.csv", "t.csv"),
        ("reproduce --only sonar", "sonar"),
        ("predict 123 t.csv -o out.csv", "no run '123'"),
        ("predict 123 t.csv -o t.csv", "t.csv"),
        ("audit 123", "no run '123'"),
        ("", "COMMAND"),
    ],
)
def test_bad_input_exits_with_2_and_one_line_before_anything_starts(
    tmp_path, monkeypatch, capsys, line, cause
):
    monkeypatch.chdir(tmp_path)
    for name in ("OUTFOLD_HOME", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)
    regression_table(60).assign(same=1).to_csv("t.csv", index=False)
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
    assert cause in err
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_help_imports_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "outfold", "compare", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--inner-folds" in done.stdout
    assert not [name for name in ("numpy", "pydantic", "prefect", "mlflow") if f" {name}" in done.stderr]


def test_every_flag_is_a_key_of_its_schema():
    from outfold.cli.arguments import _COMMANDS
    from outfold.schemas import jobs
    from outfold.schemas.study import Study

    schemas = {
        "compare": Study,
        "prune": jobs.Pruning,
        "combine": jobs.Combination,
        "reproduce": jobs.Reproduction,
        "monitor": jobs.Monitoring,
    }
    for command, schema in schemas.items():
        flags = {flag.replace("-", "_") for flag in _COMMANDS[command][2].split()}
        assert flags - {"config"} <= set(schema.model_json_schema()["properties"]), command


def test_combine_applies_its_weights_to_test_predictions_and_passes_the_audit(shell):
    random = np.random.default_rng(0)
    y = random.normal(size=300)
    frame = pd.DataFrame(
        {
            "id": [f"{k:04}" for k in range(300)],
            "xgb (v2)": y + random.normal(size=300),
            "net, big": y + random.normal(size=300),
        }
    )
    frame.assign(y=y).to_csv(shell.folder / "oof.csv", index=False)
    frame[:20].to_csv(shell.folder / "new.csv", index=False)
    result = shell.json("combine oof.csv --target y --ship stack --test new.csv -o blend.csv --carry id")
    written = pd.read_csv(shell.folder / "blend.csv", dtype={"id": str})
    assert list(written.id) == list(frame.id[:20])
    assert list(written.prediction) == pytest.approx(
        list(sum(w * frame[name][:20] for name, w in result["weights"].items()))
    )
    assert shell.run(f"audit {result['run_id']}").returncode == 0


def test_prune_logs_a_model_with_the_kept_trees_alone(shell):
    result = shell.json("prune classes.csv --target y --trees 30 --size 7")
    assert len(result["curves"]["orientation"]["held_out_error"]) == 30
    assert len(shell.tracker().load_model(result["run_id"]).members["pruned_bagging"].fitted.trees) == 7


def test_reproduce_logs_our_figures_beside_the_published_ones(shell):
    result = shell.json("reproduce --runs 2 --only wine")
    tracker = shell.tracker()
    metrics = tracker.children(tracker.find_run(result["run_id"]))["wine"].data.metrics
    assert (metrics["ordered/200"], metrics["published_ordered/200"]) == (
        result["datasets"]["wine"]["200"]["ordered"],
        4.8,
    )


def test_monitor_takes_a_registry_uri_and_logs_its_alert(shell, study):
    frame = pd.read_csv(shell.folder / "classes.csv", dtype=str, keep_default_na=False)
    frame.assign(y=frame.y[::-1].to_numpy()).to_csv(shell.folder / "later.csv", index=False)
    result = shell.json("monitor models:/shipped/1 later.csv")
    assert result["alert"]
    assert set(result["members"]) == set(study["weights"])
    assert shell.tracker().find_run(result["run_id"]).data.metrics["score"] == result["frozen"]["score"]


def test_an_unknown_run_is_bad_input(shell, study):
    for line in ("audit 0123abcd", "predict models:/nobody/1 classes.csv -o out.csv"):
        done = shell.run(line)
        assert done.returncode == 2
        assert "has no run or model" in done.stderr
