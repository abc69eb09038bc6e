"""Running a flow from a command or from Python, against whichever Prefect server there is."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel

from outfold.errors import OutfoldError, hide_passwords
from outfold.flows.handover import HANDOVER, Handover
from outfold.home import Home
from outfold.servers.addresses import find_addresses
from outfold.servers.embedded import EmbeddedServer
from outfold.store.fit_store import FitStore
from outfold.study.fits import Progress, queued_fits
from outfold.study.prepare import Prepared

if TYPE_CHECKING:
    from outfold.tasks.publish import Publication

_RECORDING_SECONDS = 60


def launch_compare(
    prepared: Prepared, server: EmbeddedServer | None = None, progress: Progress | None = None
) -> "Publication":
    """The fits start first, and run while Prefect and MLflow load."""
    with queued_fits(prepared.design, FitStore(Home.current().fits), progress) as fits:
        settings = prepared.settings.model_copy(update={"name": prepared.name})
        return launch("compare", settings, (prepared, fits), server)


def launch(
    kind: str, settings: BaseModel, job: object, server: EmbeddedServer | None = None
) -> "Publication":
    """Run the flow of that name on a job that is already checked. Raises the error that failed it, if any."""
    home = Home.current()
    api = find_addresses(home).prefect_api
    with ExitStack() as stack:
        server = stack.enter_context(server or EmbeddedServer(home))
        if api is None:
            server.start()
        with _own_prefect_home(home if "PREFECT_API_URL" not in os.environ else None):
            flow = getattr(import_module(f"outfold.flows.{kind}"), kind)
        from outfold.flows.session import flow_run_name, open_tracker
        from outfold.tasks.guard import RedactedFailure

        handover = Handover(job, open_tracker(home))
        stack.enter_context(_connected(api) if api else _connected(server.wait(), server.login))
        stack.callback(HANDOVER.reset, HANDOVER.set(handover))
        stack.callback(_wait_until_recorded, handover, own_server=api is None)
        if getattr(settings, "dask", None):
            settings = settings.model_copy(update={"dask": hide_passwords(settings.dask)})  # type: ignore[attr-defined]
        name = flow_run_name(getattr(settings, "label", kind))
        try:
            # Prefect would format a name that is given as a string.
            flow.with_options(flow_run_name=lambda: name)(settings)
        except RedactedFailure as failure:
            raise (failure.original or failure) from None
    assert handover.publication is not None
    return handover.publication


@contextmanager
def _own_prefect_home(home: Home | None) -> Iterator[None]:
    """Prefect reads the user's profile when it is imported. A private server has no use for it."""
    private = home is not None and "PREFECT_HOME" not in os.environ
    if home is not None and private:
        os.environ["PREFECT_HOME"] = str(home.prefect)
    try:
        yield
    finally:
        if private:
            del os.environ["PREFECT_HOME"]


@contextmanager
def _connected(api: str, login: str | None = None) -> Iterator[None]:
    from prefect import get_client, settings

    parts = urlsplit(api)
    if parts.password is not None:
        login = unquote(f"{parts.username}:{parts.password}")
    updates: dict[Any, Any] = {
        settings.PREFECT_API_URL: parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
        settings.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
    }
    if login:
        updates[settings.PREFECT_API_AUTH_STRING] = login
    # The command reports progress and errors itself. Prefect's log still goes to its server.
    consoles = [
        h for name in ("", "prefect") for h in logging.getLogger(name).handlers if h.name == "console"
    ]
    levels = [console.level for console in consoles]
    with settings.temporary_settings(updates), ExitStack() as stack:
        for console, level in zip(consoles, levels, strict=True):
            stack.callback(console.setLevel, level)
            console.setLevel(logging.CRITICAL + 1)
        with (
            get_client(sync_client=True) as client,
            settings.temporary_settings({settings.PREFECT_CLIENT_MAX_RETRIES: 1}),
        ):
            try:
                client.hello()
            except Exception as error:
                raise OutfoldError(
                    f"Prefect at {hide_passwords(api)} does not answer ({type(error).__name__}). "
                    "Start it, mend PREFECT_API_URL and its login, or unset it to use a private server. "
                    "Finished fits are kept."
                ) from None
        yield


def _wait_until_recorded(handover: Handover, own_server: bool) -> None:
    """Task runs reach the database through a queue, which a short-lived server would take down with it."""
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()
    if not own_server or handover.flow_run_id is None:
        return
    finished = {
        "flow_runs": {"id": {"any_": [handover.flow_run_id]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}},
    }
    deadline = time.monotonic() + _RECORDING_SECONDS
    with get_client(sync_client=True) as client:
        while client.request("POST", "/task_runs/count", json=finished).json() < handover.finished_tasks:
            if time.monotonic() > deadline:
                logging.getLogger("outfold").warning(
                    "Prefect did not record every task run. The result is whole."
                )
                return
            time.sleep(0.03)
