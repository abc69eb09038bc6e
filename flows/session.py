"""What every flow does around its steps: an MLflow run that ends as the flow run does, and `publish`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.types import BANNED_CHARACTERS

from outfold.errors import InputError, hide_passwords
from outfold.flows.handover import HANDOVER, Handover
from outfold.flows.reaper import end_dead_runs
from outfold.home import Home
from outfold.servers.addresses import find_addresses
from outfold.store.leases import Lease, new_lease
from outfold.tasks.guard import RedactedFailure, redacting
from outfold.tasks.outputs import Output
from outfold.tasks.publish import Publication, publish
from outfold.tasks.steps import TaskSubmitter
from outfold.tracking.tracker import Tracker, TrackingError

if TYPE_CHECKING:
    from mlflow.entities import Run

Job = TypeVar("Job")


def open_tracker(home: Home) -> Tracker | TrackingError:
    """MLflow being down is no reason not to fit, so the error is kept until there is something to publish."""
    try:
        return Tracker(home, find_addresses(home).mlflow_uri)
    except TrackingError as error:
        return error


class Session:
    def __init__(self, kind: str, home: Home, handover: Handover, lease: Lease) -> None:
        self.kind, self.home, self.handover, self.lease = kind, home, handover, lease
        self.addresses = find_addresses(home)
        self.tracker = handover.tracker or open_tracker(home)
        self.tracking: tuple[Tracker, Run] | TrackingError = TrackingError("The MLflow run was not started.")
        self.submit = TaskSubmitter()

    def start(self, experiment: str, name: str) -> None:
        link = self.addresses.flow_run(str(flow_run.id))
        tags = {
            "outfold.kind": self.kind,
            "prefect.flow_run_id": str(flow_run.id),
            "prefect.flow_run_url": link,
            "mlflow.note.content": f"[Prefect flow run]({link})",
        }
        try:
            if isinstance(self.tracker, TrackingError):
                raise self.tracker
            self.tracking = self.tracker, self.tracker.start(experiment, name, tags)
            self.lease.note(mlflow=self.tracking[1].info.run_id)
        except TrackingError as error:
            self.tracking = error

    def job(self, prepare: Callable[[], Job], *paths: str | None) -> Job:
        """Return what the command already prepared or, in a deployment's run, prepare it from `paths`."""
        if self.handover.job is not None:
            handed: Job = self.handover.job
            return handed
        for path in paths:
            if path and not Path(path).expanduser().exists():
                raise InputError(
                    f"The worker cannot see {path}. Give an absolute path on the worker's machine; "
                    "under docker compose, put the file in the mounted data folder and give /data/NAME."
                )
        return prepare()

    def publish(self, output: Output) -> None:
        publication = Publication(output, self.home, self.kind, self.addresses, self.tracking)
        self.submit(publish, publication, [("final",)])
        self.handover.publication = publication

    def end(self, status: str, cause: str | None = None) -> None:
        self.handover.finished_tasks = self.submit.submitted
        if not isinstance(self.tracking, TrackingError):
            tracker, run = self.tracking
            tracker.end(run.info.run_id, status, cause)
        self.lease.settle()


def flow_run_name(text: str) -> str:
    return "".join("_" if character in BANNED_CHARACTERS else character for character in text[:250])


def _name_flow_run(text: str) -> None:
    """A deployment's run starts under a random name."""
    name, context = flow_run_name(text), FlowRunContext.get()
    if context and context.flow_run and context.flow_run.name != name:
        context.client.set_flow_run_name(context.flow_run.id, name)
        context.flow_run.name = name


@contextmanager
def tracked(kind: str, experiment: str, name: str) -> Iterator[Session]:
    home, handover = Home.current(), HANDOVER.get() or Handover()
    handover.flow_run_id = str(flow_run.id)
    with redacting(), new_lease(home.leases) as lease:
        lease.note(prefect=handover.flow_run_id)
        session = Session(kind, home, handover, lease)
        try:
            _name_flow_run(name)
            end_dead_runs(home, session.tracker)
            session.start(experiment, name)
            yield session
        except BaseException as error:
            cause = error.original if isinstance(error, RedactedFailure) else error
            # If MLflow is down the lease stays, and a later run ends this one.
            with suppress(TrackingError):
                status = "FAILED" if isinstance(cause, Exception) else "KILLED"
                session.end(status, hide_passwords(f"{type(cause).__name__}: {cause}"))
            raise
        session.end("FINISHED")
