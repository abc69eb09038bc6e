"""Runs, artifacts and models in MLflow, always by explicit run id."""

import json
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, LoggedModelOutput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.tracking._tracking_service.utils import _use_tracking_uri
from sqlalchemy.exc import SQLAlchemyError

from outfold.errors import InputError, OutfoldError, hide_passwords
from outfold.home import Home
from outfold.models.predictor import MODEL_FILE, Predictor, load_predictor
from outfold.tracking.entries import Entry
from outfold.tracking.local_store import local_store
from outfold.tracking.logged_model import describe_model

_PARENT = "mlflow.parentRunId"
_MODEL_TAG = "outfold.model_id"


class TrackingError(OutfoldError):
    pass


class Tracker:
    """With no `uri`, it uses the SQLite store in the home folder."""

    def __init__(self, home: Home, uri: str | None) -> None:
        self._artifacts = None if uri else home.mlflow_artifacts
        self.place = hide_passwords(uri or str(home.mlflow_database))
        with self.reaching():
            uri = uri or local_store(home)
            self.client = MlflowClient(uri, uri)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except (MlflowException, SQLAlchemyError) as error:
            text = hide_passwords(str(error)).splitlines()[0]
            cause = "does not answer" if "Max retries exceeded" in text else f"failed ({text[:200]})"
            remedy = (
                "Check the disk's free space" if self._artifacts else "Start it or mend MLFLOW_TRACKING_URI"
            )
            raise TrackingError(f"MLflow at {self.place} {cause}. {remedy}, then run it again.") from None

    def start(self, experiment: str, name: str, tags: dict[str, str]) -> Run:
        with self.reaching():
            return self.client.create_run(self._experiment_id(experiment), tags=tags, run_name=name[:250])

    def end(self, run_id: str, status: str, cause: str | None = None) -> None:
        """End a run, and any of its children, that is still running."""
        with self.reaching():
            run = self.client.get_run(run_id)
            if run.info.status == "RUNNING":
                if cause:
                    self.client.set_tag(run_id, "failure", cause[:5000])
                for unfinished in [*(self.children(run).values() if status != "FINISHED" else ()), run]:
                    if unfinished.info.status == "RUNNING":
                        self.client.set_terminated(unfinished.info.run_id, status)

    def log(self, run: Run, entry: Entry, dataset: Dataset | None = None) -> None:
        """Log an entry and its children. Doing so twice makes no second set of children."""
        with self.reaching():
            existing = self.children(run)
            if entry.name != run.info.run_name:
                self.client.update_run(run.info.run_id, name=entry.name[:250])
            self._log_values(run.info.run_id, entry, run.info.start_time)
            for child in entry.children:
                tags = {_PARENT: run.info.run_id, "outfold.kind": "candidate"}
                made = existing.get(child.name[:250]) or self.client.create_run(
                    run.info.experiment_id, tags=tags, run_name=child.name[:250]
                )
                self._log_values(made.info.run_id, child, run.info.start_time)
                self.client.set_terminated(made.info.run_id)
            if dataset is not None:
                context = [InputTag("mlflow.data.context", "development")]
                self.client.log_inputs(run.info.run_id, [DatasetInput(dataset, context)])

    def log_folder(self, run: Run, folder: Path) -> None:
        with self.reaching():
            for path in sorted(folder.iterdir()):
                if path.name != MODEL_FILE:
                    self.client.log_artifact(run.info.run_id, str(path))

    def log_model(
        self, run: Run, file: Path, modules: Collection[str], columns: list[str], register: str | None
    ) -> str:
        """Log the model, and return its URI: the registered version's if `register` gives a name."""
        run_id = run.info.run_id
        with self.reaching(), tempfile.TemporaryDirectory() as scratch:
            model_id = self.client.create_logged_model(run.info.experiment_id, "model", run_id).model_id
            describe_model(Path(scratch), modules, run_id, model_id, columns)
            self.client.log_model_artifacts(model_id, scratch)
            self.client.log_model_artifact(model_id, str(file))
            self.client.finalize_logged_model(model_id, "READY")
            self.client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
            self.client.set_tag(run_id, _MODEL_TAG, model_id)
            if register is None:
                return f"models:/{model_id}"
            with _unless_it_exists():
                self.client.create_registered_model(register)
            # A database registry looks the model up through the global tracking URI, not this client's.
            with _use_tracking_uri(self.client.tracking_uri):
                source = f"models:/{model_id}"
                version = self.client.create_model_version(register, source, run_id, model_id=model_id)
            return f"models:/{register}/{version.version}"

    def find_run(self, run_id: str) -> Run:
        """Return the run, or the study that it is a candidate of."""
        with self.reaching(), self._must_exist(run_id):
            run = self.client.get_run(run_id)
            return self.client.get_run(run.data.tags[_PARENT]) if _PARENT in run.data.tags else run

    def load_model(self, reference: str) -> Predictor:
        from mlflow.artifacts import download_artifacts

        with self.reaching(), self._must_exist(reference), tempfile.TemporaryDirectory() as scratch:
            location = self.client.get_logged_model(self._model_id(reference)).artifact_location
            uri = self.client.tracking_uri
            return load_predictor(
                download_artifacts(f"{location}/{MODEL_FILE}", dst_path=scratch, tracking_uri=uri)
            )

    def download(self, run: Run, folder: Path) -> None:
        with self.reaching():
            self.client.download_artifacts(run.info.run_id, "", str(folder))

    def children(self, run: Run) -> dict[str, Run]:
        found = self._search([run.info.experiment_id], f"tags.`{_PARENT}` = '{run.info.run_id}'")
        return {child.info.run_name: child for child in found}

    def history(self, run: Run, metric: str) -> list[tuple[int, float]]:
        with self.reaching():
            return sorted(
                {(m.step, m.value) for m in self.client.get_metric_history(run.info.run_id, metric)}
            )

    def test_uses(self) -> list[tuple[str, list[int]]]:
        """Return the procedure and the sample of rows of every test score in the store, deleted runs too."""
        with self.reaching():
            experiments = [e.experiment_id for e in self.client.search_experiments(3, max_results=10_000)]
            runs = self._search(experiments, "tags.`test.fingerprint` != ''", run_view_type=3)
        return [(run.data.tags["test.procedure"], json.loads(run.data.tags["test.sample"])) for run in runs]

    def _search(self, experiments: list[str], condition: str, **options: Any) -> list[Run]:
        runs: list[Run] = []
        token = None
        while True:
            page = self.client.search_runs(experiments, condition, page_token=token, **options)
            runs += page
            if not (token := page.token):
                return runs

    def _model_id(self, reference: str) -> str:
        if not reference.startswith("models:/"):
            run = self.client.get_run(reference)
            if parent := run.data.tags.get(_PARENT):
                raise InputError(
                    f"Run {reference} is one candidate's record. The model is in its study, run {parent}."
                )
            if _MODEL_TAG not in run.data.tags:
                raise InputError(f"Run {reference} ({run.info.status}) has no model. Name a finished study.")
            return str(run.data.tags[_MODEL_TAG])
        name, _, version = reference.removeprefix("models:/").partition("/")
        if "@" in name and not version:
            found = self.client.get_model_version_by_alias(*name.rsplit("@", 1))
        elif version == "latest":
            found = max(self.client.get_latest_versions(name), key=lambda known: int(known.version))
        elif version:
            found = self.client.get_model_version(name, version)
        else:
            return name
        return str(found.source).removeprefix("models:/")

    @contextmanager
    def _must_exist(self, reference: str) -> Iterator[None]:
        try:
            yield
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            raise InputError(
                f"MLflow at {self.place} has no run or model {reference!r}. Check the id, "
                "and that OUTFOLD_HOME or MLFLOW_TRACKING_URI is the one that the study used."
            ) from None

    def _experiment_id(self, name: str) -> str:
        if self.client.get_experiment_by_name(name) is None:
            location = None if self._artifacts is None else self._artifacts.as_uri()
            # The tag makes the dashboard open on the runs table, not on traces.
            with _unless_it_exists():
                self.client.create_experiment(
                    name, location, {"mlflow.experimentKind": "custom_model_development"}
                )
        experiment = self.client.get_experiment_by_name(name)
        assert experiment is not None
        if experiment.lifecycle_stage != "active":
            raise TrackingError(
                f"The MLflow experiment {name!r} was deleted. Restore it, or set --experiment."
            )
        return str(experiment.experiment_id)

    def _log_values(self, run_id: str, entry: Entry, timestamp: int) -> None:
        self.client.log_batch(
            run_id,
            [
                Metric(name, value, timestamp, step)
                for name in entry.metrics
                for step, value in entry.history(name)
            ],
            [Param(*item) for item in entry.params.items()],
            [RunTag(*item) for item in entry.tags.items()],
            synchronous=True,
        )


@contextmanager
def _unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def dataset_record(name: str, path: str | None, digest: str, n_rows: int) -> Dataset:
    source = ("local", json.dumps({"uri": path})) if path else ("code", json.dumps({"tags": {}}))
    return Dataset(name[:250], digest[:16], *source, profile=json.dumps({"num_rows": n_rows}))
