"""`outfold up`: both servers and the worker, on the stores in the home folder. This process only watches."""

import errno
import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection

from filelock import Timeout

from outfold.errors import InputError, OutfoldError
from outfold.home import Home
from outfold.servers.addresses import servers_lock
from outfold.servers.children import Child
from outfold.servers.embedded import server_environment
from outfold.store.atomic import atomically

_HOST = "127.0.0.1"
_START_SECONDS = 600
# Longer than the recorder's flush interval.
_QUIET_SECONDS = 1.5


def up(home: Home, prefect_port: int, mlflow_port: int) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    if os.name != "posix":
        raise OutfoldError("`outfold up` needs Linux or macOS. On Windows use WSL, or docker compose.")
    prefect_ui, mlflow_ui = f"http://{_HOST}:{prefect_port}", f"http://{_HOST}:{mlflow_port}"
    environment = {**server_environment(home), "OUTFOLD_HOME": str(home.root)}
    logs = home.root / "logs"
    with suppress(KeyboardInterrupt), _only_one(home), ExitStack() as stack:
        prefect_listener = stack.enter_context(_listen(prefect_port, "--prefect-port"))
        mlflow_listener = stack.enter_context(_listen(mlflow_port, "--mlflow-port"))
        _say(f"Starting on {home.root}.")
        home.prefect.mkdir(exist_ok=True)
        mlflow = stack.enter_context(
            Child("MLflow", "outfold.flows.mlflow_service", mlflow_listener, environment, logs)
        )
        prefect = stack.enter_context(
            Child("Prefect", "outfold.servers.prefect_service", prefect_listener, environment, logs)
        )
        for server, port, path in ((mlflow, mlflow_port, "/health"), (prefect, prefect_port, "/api/health")):
            try:
                _ask(port, "GET", path, _START_SECONDS)
            except OSError:
                raise server.failure() from None
        stack.callback(_wait_until_recorded, prefect_port)

        environment |= {"PREFECT_API_URL": f"{prefect_ui}/api", "MLFLOW_TRACKING_URI": mlflow_ui}
        ours, theirs = socket.socketpair()
        with ours:
            worker = stack.enter_context(Child("Worker", "outfold.flows.worker", theirs, environment, logs))
            if not ours.recv(1):
                raise worker.failure()
        with atomically(home.servers_file) as partial:
            partial.write_text(json.dumps({"prefect_api": f"{prefect_ui}/api", "mlflow_uri": mlflow_ui}))
        stack.callback(home.servers_file.unlink, missing_ok=True)

        print(f"Prefect  {prefect_ui}/deployments\nMLflow   {mlflow_ui}", flush=True)
        for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI"):
            if os.environ.get(name):
                _say(f"{name} is set, so commands in this shell use that server. Unset it to use this one.")
        _say("Ctrl-C stops them.")
        stack.callback(_say, "Stopping.")
        _watch(prefect, mlflow, worker)


@contextmanager
def _only_one(home: Home) -> Iterator[None]:
    home.root.mkdir(parents=True, exist_ok=True)
    try:
        # A command that looks for the servers holds the lock for an instant.
        held = servers_lock(home).acquire(timeout=1)
    except Timeout:
        raise InputError(
            f"`outfold up` already runs on {home.root}. Use that one, stop it, or set another OUTFOLD_HOME."
        ) from None
    with held:
        home.servers_file.unlink(missing_ok=True)
        yield


def _listen(port: int, flag: str) -> socket.socket:
    """Bound here, so that a taken port is reported at once. Connections wait until the server is up."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        cause = "is taken" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(f"Port {port} {cause}. Choose another with {flag}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _ask(port: int, method: str, path: str, seconds: float) -> bytes:
    with closing(HTTPConnection(_HOST, port, timeout=seconds)) as connection:
        connection.request(method, path)
        return connection.getresponse().read()


def _watch(*children: Child) -> None:
    while True:
        for child in children:
            if not child.running:
                raise child.failure()
        time.sleep(0.5)


def _wait_until_recorded(port: int) -> None:
    """Task runs reach the database through a queue in the server's memory."""
    counts: list[bytes] = []
    with suppress(OSError):
        while len(counts) < 20 and (count := _ask(port, "POST", "/api/task_runs/count", 10)) not in counts:
            counts.append(count)
            time.sleep(_QUIET_SECONDS)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
