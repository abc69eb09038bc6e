"""Prefect and MLflow phone home unless they are told not to before they are imported."""

import os

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def turn_telemetry_off() -> None:
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
    # Loopback traffic must not go to a proxy.
    exempt = [
        host for host in (os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")).split(",") if host
    ]
    os.environ["no_proxy"] = ",".join(exempt if "*" in exempt else dict.fromkeys([*exempt, "127.0.0.1"]))
