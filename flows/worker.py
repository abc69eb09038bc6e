"""Runs the deployments, one run at a time: `python -m outfold.flows.worker`, with PREFECT_API_URL set."""

import asyncio
import subprocess
import sys
import threading
import time
from pathlib import Path
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runner import Runner
from prefect.states import Crashed

from outfold.flows.deployments import DEPLOYED, register
from outfold.home import Home
from outfold.servers.children import join_parent
from outfold.store.leases import dead_leases

_POLL_SECONDS = 1
_RETRY_SECONDS = 600


def _reap_forever(home: Home) -> None:
    """The reaper needs MLflow, so it gets a process of its own, and only when a run has died."""
    tried: set[Path] = set()
    retry_at = 0.0
    while True:
        dead = {lease.path for lease in dead_leases(home.leases) if lease.ids}
        if dead - tried or (dead and time.monotonic() > retry_at):
            subprocess.run([sys.executable, "-m", "outfold.flows.reaper"], check=False)
            tried, retry_at = dead, time.monotonic() + _RETRY_SECONDS
        time.sleep(_POLL_SECONDS)


def _crash_orphans(client: SyncPrefectClient, deployments: list[UUID]) -> None:
    """A run that died while it was starting has left no lease."""
    started = {"deployment_id": {"any_": deployments}, "state": {"type": {"any_": ["PENDING", "RUNNING"]}}}
    for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(started)):
        client.set_flow_run_state(run.id, Crashed(message="The worker died."), force=True)


def main() -> None:
    parent = join_parent() if sys.argv[1:] else None
    # A run fills every core, so the next one waits. No prefetch: it would hold the one slot idle.
    runner = Runner("outfold", _POLL_SECONDS, prefetch_seconds=0, limit=1, pause_on_shutdown=False)
    with get_client(sync_client=True) as client:
        deployments = {register(client, flow): flow.name for flow in DEPLOYED}
        if parent is not None:
            # Only under `outfold up` is it certain that no other worker has them.
            _crash_orphans(client, list(deployments))
            parent.sendall(b"ready")
    for deployment_id, name in deployments.items():
        # `add_deployment` would apply it again.
        runner._deployment_registry.register_deployment(deployment_id, name)
    threading.Thread(target=_reap_forever, args=(Home.current(),), daemon=True).start()
    asyncio.run(runner.start())


if __name__ == "__main__":
    main()
