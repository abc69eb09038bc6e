"""Where Outfold keeps its state. Nothing is created until something is written."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def current(cls) -> "Home":
        return cls(Path(os.environ.get("OUTFOLD_HOME") or ".outfold").expanduser().resolve())

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def fits(self) -> Path:
        return self.root / "fits"

    @property
    def leases(self) -> Path:
        return self.root / "leases"

    @property
    def prefect(self) -> Path:
        return self.root / "prefect"

    @property
    def mlflow_database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def mlflow_artifacts(self) -> Path:
        return self.root / "artifacts"

    @property
    def servers_file(self) -> Path:
        """Holds the addresses of `outfold up`, and counts only while its lock is held."""
        return self.root / "servers.json"
