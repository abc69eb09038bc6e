"""The one step with side effects: the result goes to disk first, then to MLflow and Prefect."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from prefect.artifacts import create_markdown_artifact

from outfold.errors import redact
from outfold.home import Home
from outfold.models.predictor import MODEL_FILE, model_bytes
from outfold.report.summary import markdown_table, markdown_text
from outfold.schemas.result import Published
from outfold.servers.addresses import Addresses
from outfold.store.run_folder import new_folder, write_run
from outfold.study.conclusion import Outcome
from outfold.study.test_set import reuse_notice
from outfold.tasks.outputs import Output
from outfold.tracking.tracker import Tracker, TrackingError, dataset_record

if TYPE_CHECKING:
    from mlflow.entities import Run


class Publication:
    """One flow run's way out. `tracking` is the error instead, where MLflow could not be reached."""

    def __init__(
        self,
        output: Output,
        home: Home,
        kind: str,
        addresses: Addresses,
        tracking: "tuple[Tracker, Run] | TrackingError",
    ) -> None:
        self.output = output
        self.folder: Path = new_folder(home.runs, kind)
        self.addresses = addresses
        self.tracking = tracking
        self.run_id: str | None = None
        self.model_uri: str | None = None
        self.runs_table: str | None = None


def publish(publication: Publication, _: str) -> None:
    """Write the run folder, and log it."""
    output, folder, tracking = publication.output, publication.folder, publication.tracking
    content, modules = model_bytes(output.model) if output.model else (None, set())
    try:
        if isinstance(tracking, TrackingError):
            raise tracking
        tracker, run = tracking
        publication.run_id = run.info.run_id
        if output.outcome is not None:
            _count_test_uses(output.outcome, tracker)
    except TrackingError as error:
        tracking = error
    if isinstance(output.result, Published):
        output.result.run_id, output.result.folder = publication.run_id, str(folder)
    if not folder.exists():
        write_run(
            folder, output.result, output.tables(), output.page, {MODEL_FILE: content} if content else {}
        )
    try:
        if isinstance(tracking, TrackingError):
            raise tracking
        _log(publication, *tracking, modules)
    except TrackingError as error:
        raise TrackingError(f"{error} The result is in {folder}, and finished fits are kept.") from None


def _count_test_uses(outcome: Outcome, tracker: Tracker) -> None:
    test, sealed = outcome.result.test, outcome.prepared.test
    if test is not None and sealed is not None and not test.earlier_uses:
        uses = tracker.test_uses()
        test.earlier_uses = len(
            {other for other, rows in uses if sealed.shares_rows_with(rows)} - {test.procedure}
        )
        if test.earlier_uses:
            outcome.result.notices.append(reuse_notice(test.earlier_uses))


def _log(publication: Publication, tracker: Tracker, run: "Run", modules: set[str]) -> None:
    output, dataset = publication.output, None
    if output.outcome is not None:
        result = output.outcome.result
        path = result.settings["data"]
        dataset = dataset_record(Path(path or result.name).name, path, result.data_fingerprint, result.rows)
    tracker.log(run, output.entry(), dataset)
    tracker.log_folder(run, publication.folder)
    if output.model is not None and publication.model_uri is None:
        columns = list(output.model.columns)
        publication.model_uri = tracker.log_model(
            run, publication.folder / MODEL_FILE, modules, columns, output.register
        )

    experiment, addresses = run.info.experiment_id, publication.addresses
    publication.runs_table = addresses.runs_table(experiment)
    # Warnings may name labels, which stay out of Prefect's database.
    warnings = [
        f"**Warning:** {markdown_text(redact(notice.text))}" for notice in output.notices if notice.warning
    ]
    pages = {
        "Report": addresses.mlflow_run(experiment, run.info.run_id, "/artifacts/report.html"),
        "MLflow run": addresses.mlflow_run(experiment, run.info.run_id),
        "Runs table": publication.runs_table,
    }
    links = " · ".join(f"[{title}]({url})" for title, url in pages.items())
    # Prefect's narrow page would break every number from its unit.
    table = markdown_table(output.rows).splitlines()
    table[2:] = [re.sub(r"(?<=[^|]) (?=[^|])", "&nbsp;", line) for line in table[2:]]
    paragraphs = [markdown_text(output.sentence), *warnings, links, "\n".join(table)]
    create_markdown_artifact(
        "\n\n".join(paragraphs), key="verdict", description="The result, with links to MLflow."
    )
