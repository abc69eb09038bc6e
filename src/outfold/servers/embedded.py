"""A private Prefect server for the length of one command."""

import os
import secrets
import subprocess
import sys
from typing import Self

from outfold.errors import OutfoldError
from outfold.home import Home
from outfold.privacy import NO_TELEMETRY


def server_environment(home: Home) -> dict[str, str]:
    """Return the environment of a Prefect server on the home's database, free of the user's settings."""
    recorder = "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER"
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")},
        **NO_TELEMETRY,
        "PREFECT_HOME": str(home.prefect),
        # One at a time, the default, the recorder falls minutes behind a study's task runs.
        f"{recorder}_BATCH_SIZE": "200",
        f"{recorder}_READ_BATCH_SIZE": "200",
        f"{recorder}_FLUSH_INTERVAL": "1",
    }


class EmbeddedServer:
    """The process ends when its standard input closes, so even `kill -9` of the command leaves none behind.

    Importing the server takes longer than anything else in a small study. `preload` begins that early, and
    opens neither a port nor a database.
    """

    def __init__(self, home: Home) -> None:
        self.home = home
        self.login = f"outfold:{secrets.token_hex(16)}"
        self._process: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if (process := self._process) is not None:
            self._process = None
            process.terminate()
            process.communicate()

    def preload(self) -> subprocess.Popen[str]:
        if self._process is None:
            self.home.prefect.mkdir(parents=True, exist_ok=True)
            with (self.home.prefect / "server.log").open("w") as log:
                self._process = subprocess.Popen(
                    [sys.executable, "-m", "outfold.servers.prefect_process"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                    cwd=self.home.prefect,
                    env={**server_environment(self.home), "PREFECT_SERVER_API_AUTH_STRING": self.login},
                    # Ctrl-C must not reach it before it has recorded the interrupted run.
                    start_new_session=True,
                )
        return self._process

    def start(self) -> None:
        stdin = self.preload().stdin
        assert stdin is not None
        stdin.write("start\n")
        stdin.flush()

    def wait(self) -> str:
        """Return the API's URL once the started server answers."""
        stdout = self.preload().stdout
        assert stdout is not None
        if not (port := stdout.readline().strip()).isdecimal():
            raise OutfoldError(
                f"The Prefect server did not start. The cause is in {self.home.prefect / 'server.log'}."
            )
        return f"http://127.0.0.1:{port}/api"
