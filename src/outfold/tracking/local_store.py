"""The SQLite tracking store in the home folder."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from outfold.home import Home
from outfold.store.atomic import atomically

# MLflow records these as absolute paths, which break when the home is moved or mounted elsewhere.
_ARTIFACT_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def local_store(home: Home) -> str:
    """Return the store's URI, after creating, upgrading or re-rooting the store if it needs that."""
    import mlflow

    home.root.mkdir(parents=True, exist_ok=True)
    # Two processes that create one store at once leave it unopenable.
    with FileLock(home.root / "mlflow.lock"):
        if not home.mlflow_database.exists():
            with atomically(home.mlflow_database) as partial:
                _migrate(partial, home)
        with closing(sqlite3.connect(home.mlflow_database, timeout=60)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS outfold (artifact_root TEXT, mlflow_version TEXT)")
            current = (home.mlflow_artifacts.as_uri(), mlflow.__version__)
            stored = database.execute("SELECT * FROM outfold").fetchone()
            if stored != current:
                if stored and stored[1] != current[1]:
                    _migrate(home.mlflow_database, home)
                for table, column in _ARTIFACT_COLUMNS if stored else ():
                    database.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (stored[0], current[0])
                    )
                database.execute("DELETE FROM outfold")
                database.execute("INSERT INTO outfold VALUES (?, ?)", current)
                database.commit()
                # A write-ahead log lets the dashboard read while a study writes, and commits faster.
                database.execute("PRAGMA journal_mode = WAL")
    return _uri(home.mlflow_database)


def _uri(path: Path) -> str:
    return f"sqlite:///{quote(path.as_posix(), safe='/: ')}"


def _migrate(path: Path, home: Home) -> None:
    from mlflow.store.db.utils import _upgrade_db, create_sqlalchemy_engine
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    if path.exists():
        _upgrade_db(engine := create_sqlalchemy_engine(_uri(path)))
    else:
        engine = SqlAlchemyStore(_uri(path), home.mlflow_artifacts.as_uri()).engine
    engine.dispose()
