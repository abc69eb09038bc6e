"""Running the real command, in a folder of its own."""

import json
import os
import shlex
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil

from outfold.home import Home

SMALL = "--target y --models linear,additive --ensembles average,stack --repeats 1"


class Shell:
    def __init__(self, folder, **environment):
        self.folder = folder
        self.home = Home(folder / ".outfold")
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_", "OUTFOLD_"))
        }
        self.environment = inherited | environment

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


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))
