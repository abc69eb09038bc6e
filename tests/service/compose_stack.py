"""The services of docker-compose.yml as local processes, for machines without a Docker engine.

Commands, environments and health checks are the file's own. Only ports, mounts and the wildcard address
are replaced. The services' names stay, so each server sees the Host header that it would in Docker.
"""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import yaml
from programs import require
from running import clean_environment, eventually, free_ports

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"

# Stands in for Docker's name service in every Python process.
RESOLVER = """
import socket
resolve = socket.getaddrinfo
socket.getaddrinfo = lambda host, *a, **k: resolve("127.0.0.1" if host in {names} else host, *a, **k)
"""


def postgres_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(require(found, "PostgreSQL")).resolve().parent


class Stack:
    """`folder` must be one that the user nobody can enter, because PostgreSQL refuses to run as root."""

    def __init__(self, folder, dot_env):
        self.folder, self.dot_env, self.programs, self.processes = folder, dot_env, postgres_programs(), {}
        self.ports = dict(zip((4200, 5000, 5432, 8080, 8786, 8787, 8788), free_ports(7), strict=True))
        text = re.sub(r"\$\{(\w+):-(.*?)}", lambda m: dot_env.get(m[1], m[2]), COMPOSE_FILE.read_text())
        text = re.sub(rf"\b({'|'.join(map(str, self.ports))})\b", lambda m: str(self.ports[int(m[0])]), text)
        text = re.sub(
            r"(?<=[ :=])(/var/lib/outfold|/home/outfold|/data)\b", lambda m: f"{folder}{m[0]}", text
        )
        # The database drivers resolve names outside Python.
        text = text.replace("0.0.0.0", "127.0.0.1").replace("@postgres:", "@127.0.0.1:")
        self.services = yaml.safe_load(text)["services"]
        self.data, self.user_home = folder / "data", folder / "home" / "outfold"
        self.data.mkdir()
        self.user_home.mkdir(parents=True)
        names = {*self.services, *(name.encode() for name in self.services)}
        (folder / "sitecustomize.py").write_text(RESOLVER.format(names=names))

    def environment(self, name):
        given = {
            k: self.dot_env.get(k) if v is None else v for k, v in self.services[name]["environment"].items()
        }
        inherited = clean_environment()
        search = {
            "PATH": f"{inherited['PATH']}{os.pathsep}{self.programs}",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(self.folder), inherited.get("PYTHONPATH")])),
        }
        return (
            inherited
            | search
            | {"HOME": str(self.user_home)}
            | {k: v for k, v in given.items() if v is not None}
        )

    def up(self):
        """Start each service once those that it depends on are healthy."""
        healthy = set()

        def advance():
            for name, service in self.services.items():
                if name in self.processes:
                    if name not in healthy and self.is_healthy(name):
                        healthy.add(name)
                elif healthy >= set(service.get("depends_on", ())):
                    self._start_postgres() if name == "postgres" else self._start(name, service["command"])
            return healthy == set(self.services)

        eventually(advance, "every service to be healthy", 300)

    def is_healthy(self, name):
        assert self.processes[name].poll() is None, self.log(name)
        _, *check = self.services[name]["healthcheck"]["test"]
        return (
            subprocess.run(check, env=self.environment(name), capture_output=True, timeout=60).returncode == 0
        )

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def down(self):
        for name, process in reversed(self.processes.items()):
            # PostgreSQL's children lead their own groups, and it frees its shared memory on SIGQUIT.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGQUIT if name == "postgres" else signal.SIGKILL)
            process.wait()

    def _start(self, name, command, **options):
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                command,
                cwd=self.services[name].get("working_dir", self.user_home),
                env=self.environment(name),
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )

    def _start_postgres(self):
        """As the official image does: a cluster for the user, the mounted scripts, then the server."""
        service, cluster = self.services["postgres"], self.folder / "postgres"
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}
        cluster.mkdir()
        if owner:
            shutil.chown(cluster, **owner)
        password = self.folder / "password"
        password.write_text(service["environment"]["POSTGRES_PASSWORD"])
        password.chmod(0o644)

        def run(program, *arguments, **options):
            command = [self.programs / program, *arguments]
            subprocess.run(
                command, cwd=cluster, check=True, capture_output=True, text=True, **owner, **options
            )

        login = [
            "-U",
            service["environment"]["POSTGRES_USER"],
            "--pwfile",
            password,
            "--auth",
            "scram-sha-256",
        ]
        run("initdb", "-D", cluster, "--no-sync", "--encoding", "UTF8", "--locale", "C", *login)
        for mount in service["volumes"]:
            source, target, *_ = mount.split(":")
            if target.startswith("/docker-entrypoint-initdb.d/"):
                script = (COMPOSE_FILE.parent / source).read_text()
                run("postgres", "--single", "-D", cluster, "postgres", input=script)
        address = ["-h", "127.0.0.1", "-p", str(self.ports[5432]), "-k", ""]
        self._start("postgres", [self.programs / "postgres", "-D", cluster, "-F", *address], **owner)
