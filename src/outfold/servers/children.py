"""The processes of `outfold up`. Each leads a process group, and ends it when its standard input closes."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from outfold.errors import OutfoldError

# Prefect gives a cancelled run 30 seconds before it kills it.
_STOP_SECONDS = 45


class Child:
    """Runs a module, and hands it `channel` for good."""

    def __init__(
        self, name: str, module: str, channel: socket.socket, environment: Mapping[str, str], logs: Path
    ) -> None:
        self.name = name
        self.log = logs / f"{name.lower()}.log"
        logs.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            self.log.replace(self.log.with_suffix(".previous.log"))
        with channel, self.log.open("a") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", module, str(channel.fileno())],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # A file in the user's folder must not shadow a module.
                env={**environment, "PYTHONSAFEPATH": "1"},
                pass_fds=[channel.fileno()],
                # Ctrl-C must reach the worker before the servers, which record its interrupted run.
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A second Ctrl-C cuts the wait short."""
        try:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.communicate()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def failure(self) -> OutfoldError:
        return OutfoldError(f"{self.name} stopped. The cause is in {self.log}. Run `outfold up` again.")


def join_parent() -> socket.socket:
    """In a child: return its channel, and end with the parent, even after `kill -9`."""

    def follow() -> None:
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=follow, daemon=True).start()
    channel = socket.socket(fileno=int(sys.argv[1]))
    channel.set_inheritable(False)
    return channel


def serve(app: str, listener: socket.socket, factory: bool = False) -> None:
    """In a child: serve the ASGI application at `module:name` until SIGTERM."""
    import uvicorn

    config = uvicorn.Config(
        app, factory=factory, log_level="warning", access_log=False, timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run([listener])
