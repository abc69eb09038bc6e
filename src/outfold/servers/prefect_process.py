"""The process behind EmbeddedServer: import, wait for a line on standard input, print the port, serve."""

import asyncio
import gc
import os
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

# A study needs the API and the recorder of task runs. Schedules and the UI belong to `outfold up`.
_LEAN = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
}
_FLUSH_SECONDS = 0.1


async def migrate(folder: Path) -> None:
    """Create or upgrade the database, once for each Prefect version and by one process at a time."""
    import prefect
    from prefect.server.database import provide_database_interface

    marker = folder / f"migrated-{prefect.__version__}"
    with FileLock(folder / "migration.lock"):
        if not marker.exists() or not (folder / "prefect.db").exists():
            if not any(folder.glob("migrated-*")):
                # What an interrupted first migration left holds no run, and cannot be resumed.
                for leftover in folder.glob("prefect.db*"):
                    leftover.unlink()
            await provide_database_interface().create_db()
            marker.touch()


def _flush_often() -> None:
    """The command waits for the recorder's last flush, and its setting takes whole seconds only."""
    from prefect.server.services import task_run_recorder

    consumer: Callable[..., Any] = task_run_recorder.consumer

    def hurried(**settings: Any) -> Any:
        return consumer(**settings | {"flush_every": _FLUSH_SECONDS})

    task_run_recorder.consumer = hurried  # type: ignore[assignment]


async def _serve(start: threading.Event) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    _flush_often()
    app = create_app(ephemeral=True)
    start.wait()
    await migrate(Path(os.environ["PREFECT_HOME"]))
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False))
    # Connections wait in the listener's queue until the server is up.
    print(listener.getsockname()[1], flush=True)
    gc.freeze()
    gc.enable()
    # SQLite survives a sudden end, and the command has already seen that everything is recorded.
    server.handle_exit = lambda sig, frame: os._exit(0)  # type: ignore[method-assign]
    await server.serve([listener])


def _follow_parent(start: threading.Event) -> None:
    for _ in sys.stdin:
        start.set()
    os._exit(0)


def main() -> None:
    gc.disable()
    os.environ.update(_LEAN)
    start = threading.Event()
    threading.Thread(target=_follow_parent, args=(start,), daemon=True).start()
    asyncio.run(_serve(start))


if __name__ == "__main__":
    main()
