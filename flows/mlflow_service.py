"""The MLflow server of `outfold up`, in one process: `mlflow server` would add a second that only waits."""

import os

from outfold.home import Home
from outfold.servers.children import join_parent, serve
from outfold.tracking.local_store import local_store


def main() -> None:
    listener, home = join_parent(), Home.current()
    store = local_store(home)
    os.environ.update(
        # What `mlflow server` hands to its workers.
        _MLFLOW_SERVER_FILE_STORE=store,
        _MLFLOW_SERVER_REGISTRY_STORE=store,
        _MLFLOW_SGI_NAME="uvicorn",
        # Artifacts stay plain files, so that commands can read them when no server runs.
        _MLFLOW_SERVER_ARTIFACT_ROOT=home.mlflow_artifacts.as_uri(),
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    serve("mlflow.server.fastapi_app:app", listener)


if __name__ == "__main__":
    main()
