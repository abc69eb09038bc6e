"""A run's MLflow artifacts recomputed, and then compared with its logged metrics, parameters and tags."""

import tempfile
from pathlib import Path

from mlflow.entities import Run

from outfold.errors import InputError
from outfold.study.audit import AuditMismatch, audit_folder, same
from outfold.tracking.entries import Entry, study_entry
from outfold.tracking.tracker import Tracker


def audit_run(tracker: Tracker, run_id: str) -> list[str]:
    """Return what was checked, or raise AuditMismatch at the first thing that does not hold."""
    run = tracker.find_run(run_id)
    kind = run.data.tags.get("outfold.kind")
    if kind not in ("compare", "combine") or run.info.status != "FINISHED":
        raise InputError(
            f"Run {run_id} is a {run.info.status} {kind or 'foreign'} run. "
            "Name a finished compare or combine."
        )
    with tempfile.TemporaryDirectory() as scratch:
        tracker.download(run, Path(scratch))
        try:
            result, checked = audit_folder(Path(scratch))
        except (FileNotFoundError, KeyError, IndexError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise AuditMismatch(
                f"Mismatch in the artifacts, which are incomplete or malformed: {cause}"
            ) from None
    entry = study_entry(result)
    _compare(tracker, run, entry)
    with tracker.reaching():
        children = tracker.children(run)
    for child in entry.children:
        if child.name[:250] not in children:
            raise AuditMismatch(f"Mismatch in MLflow: the child run {child.name!r} is missing.")
        _compare(tracker, children[child.name[:250]], child)
    return [
        *checked,
        f"MLflow's metrics, parameters and tags agree, in the study and {len(entry.children)} child runs.",
    ]


def _compare(tracker: Tracker, run: Run, entry: Entry) -> None:
    for name in entry.metrics:
        expected = entry.history(name)
        latest = [(expected[0][0], run.data.metrics.get(name))]
        same(
            f"MLflow metric {name} of {entry.name}",
            tracker.history(run, name) if len(expected) > 1 else latest,
            expected,
        )
    for kind, logged, values in (
        ("parameter", run.data.params, entry.params),
        ("tag", run.data.tags, entry.tags),
    ):
        for name, value in values.items():
            same(f"MLflow {kind} {name} of {entry.name}", logged.get(name), value)
