"""After `kill -9` a run stays Running in both tools. The next run, or `outfold up`, ends it."""

import time
from contextlib import suppress
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from outfold.home import Home
from outfold.servers.addresses import find_addresses
from outfold.store.leases import dead_leases
from outfold.tracking.tracker import Tracker, TrackingError

_GIVE_UP_SECONDS = 30 * 24 * 3600


def end_dead_runs(home: Home, tracker: Tracker | TrackingError) -> None:
    for lease in dead_leases(home.leases):
        ids, ended = lease.ids, []
        if "prefect" in ids:
            with suppress(ObjectNotFound):
                _crash(UUID(ids["prefect"]))
                ended.append("prefect")
        if "mlflow" in ids and isinstance(tracker, Tracker):
            with suppress(TrackingError):
                tracker.end(ids["mlflow"], "KILLED", "The process died.")
                ended.append("mlflow")
        # A run that these servers do not know may belong to others, which a later command will use.
        if len(ended) == len(ids) or time.time() - lease.path.stat().st_mtime > _GIVE_UP_SECONDS:
            lease.settle()


def _crash(flow_run_id: UUID) -> None:
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(flow_run_id).state
        if state is None or not state.is_final():
            client.set_flow_run_state(flow_run_id, Crashed(message="The process died."), force=True)
        of_this_run = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))
        offset = 0
        while task_runs := client.read_task_runs(flow_run_filter=of_this_run, offset=offset):
            offset += len(task_runs)
            for task_run in task_runs:
                if task_run.state is None or not task_run.state.is_final():
                    client.set_task_run_state(task_run.id, Crashed(message="The process died."), force=True)


if __name__ == "__main__":
    _home = Home.current()
    end_dead_runs(_home, Tracker(_home, find_addresses(_home).mlflow_uri))
