import shutil
from pathlib import Path

import pandas as pd
import pytest

from outfold.study.audit import AuditMismatch, audit_folder


@pytest.fixture
def copy(study, tmp_path):
    return Path(shutil.copytree(study["folder"], tmp_path / "run"))


def edit(path, change):
    change(pd.read_parquet(path)).to_parquet(path)


def test_an_untouched_run_passes(shell, study):
    assert len(shell.json(f"audit {study['run_id']}")["checked"]) == 5


def test_a_changed_oof_value_changes_the_weights(copy):
    edit(
        copy / "oof_r1f2.parquet",
        lambda t: t.assign(**{"linear:007": t["linear:007"].where(t.index != 3, 0.5)}),
    )
    with pytest.raises(AuditMismatch, match=r"candidates\.\w+\.(score|fold_)"):
        audit_folder(copy)


def test_a_changed_oof_value_that_no_weight_depends_on_is_still_found(copy):
    edit(
        copy / "oof_final.parquet",
        lambda t: t.assign(**{"bagging:007": t["bagging:007"].where(t.index != 3, 0.5)}),
    )
    with pytest.raises(AuditMismatch, match=r"checksum of oof_final\.parquet"):
        audit_folder(copy)


def test_a_dropped_ledger_row_is_named(copy):
    edit(copy / "ledger.parquet", lambda t: t[(t.name != "forest") | (t.training != "r1f2+f4")])
    with pytest.raises(AuditMismatch, match=r"lacks the base fit of forest on r1f2\+f4"):
        audit_folder(copy)


def test_a_plan_that_trains_on_a_predicted_row_is_named(copy):
    def leak(plan):
        plan.at[0, "train_rows"] = [*plan.train_rows[0], plan.predicted_rows[0][0]]
        return plan

    edit(copy / "plan.parquet", leak)
    with pytest.raises(AuditMismatch, match="outer fit r1f1 of fold r1f1 trains on row"):
        audit_folder(copy)


@pytest.mark.parametrize(
    ("column", "leak"), [("group", "a group that it predicts"), ("time", "do not precede")]
)
def test_a_plan_that_ignores_groups_or_times_is_named(copy, column, leak):
    edit(copy / "rows.parquet", lambda t: t.assign(**{column: t.row // 4}))
    with pytest.raises(AuditMismatch, match=leak):
        audit_folder(copy)


def test_a_changed_metric_fails_the_command(shell, study):
    tracker = shell.tracker()
    child = tracker.children(tracker.find_run(study["run_id"]))["forest"].info.run_id
    shift = "UPDATE latest_metrics SET value = value + ? WHERE run_uuid = ? AND key = 'score'"
    shell.sql("mlflow", shift, 0.125, child)
    done = shell.run(f"audit {study['run_id']}")
    shell.sql("mlflow", shift, -0.125, child)
    assert done.returncode == 1
    assert "MLflow metric score of forest" in done.stderr
