"""Running the real command, in a folder of its own."""

import json
import os
import shlex
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from outfold.home import Home

SMALL = "--target y --models linear,additive --ensembles average,stack --repeats 1"


class Shell:
    def __init__(self, folder, **environment):
        self.folder = folder
        self.home = Home(folder / ".outfold")
        self.environment = clean_environment() | environment

    def start(self, line, **environment):
        return subprocess.Popen(
            [sys.executable, "-m", "outfold", *shlex.split(line)],
            cwd=self.folder,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, line, **environment):
        process = self.start(line, **environment)
        out, err = process.communicate(timeout=600)
        return subprocess.CompletedProcess(line, process.returncode, out, err)

    def json(self, line, **environment):
        done = self.run(f"{line} --json", **environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def tracker(self):
        from outfold.tracking.tracker import Tracker

        return Tracker(self.home, None)

    def sql(self, database, query, *values):
        path = self.home.prefect / "prefect.db" if database == "prefect" else self.home.mlflow_database
        with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
            return connection.execute(query, values).fetchall()


def numbers(result):
    """Everything in a result that must be the same on every run."""
    candidates = {
        name: {k: v for k, v in c.items() if k != "latency_ms"} for name, c in result["candidates"].items()
    }
    return candidates, result["differences"], result["verdict"]


def eventually(find, what="it", seconds=180):
    """Return the first true value of `find`. The limit only keeps a broken run from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def clean_environment():
    """Ours without the settings of any other server, and with this interpreter's commands first."""
    kept = {
        k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_", "OUTFOLD_", "PG"))
    }
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))
