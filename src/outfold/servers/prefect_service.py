"""The Prefect server of `outfold up`: the home's database, with the UI and the scheduler."""

import asyncio
import os
from typing import TYPE_CHECKING

from outfold.home import Home
from outfold.servers.busy_retry import RetryWhenBusy
from outfold.servers.children import join_parent, serve
from outfold.servers.prefect_process import migrate
from outfold.servers.tuning import tune_interpreter

if TYPE_CHECKING:
    from fastapi import FastAPI

_HOSTS = ["127.0.0.1", "localhost"]


def create_app() -> "FastAPI":
    from prefect.server.api import server
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    app = server.create_app(final=True)
    app.add_middleware(RetryWhenBusy)
    # Without this, a web page could reach the server by pointing its own name at 127.0.0.1.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=_HOSTS)
    return app


def main() -> None:
    listener, home = join_parent(), Home.current()
    tune_interpreter()
    port = listener.getsockname()[1]
    os.environ.update(
        PREFECT_SERVER_CORS_ALLOWED_ORIGINS=",".join(f"http://{host}:{port}" for host in _HOSTS),
        PREFECT_SERVER_DATABASE_MIGRATE_ON_START="false",
        PREFECT_SERVER_DATABASE_TIMEOUT="60",
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        # By default the UI is unpacked into the installation, which may be read-only.
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home.prefect / "ui"),
    )
    asyncio.run(migrate(home.prefect))
    serve(f"{__name__}:create_app", listener, factory=True)


if __name__ == "__main__":
    main()
