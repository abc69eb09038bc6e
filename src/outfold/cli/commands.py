"""What each command does. Heavy imports wait until a command needs them."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

from outfold.errors import InputError
from outfold.home import Home
from outfold.servers.addresses import MLFLOW_PORT, PREFECT_PORT, find_addresses
from outfold.servers.embedded import EmbeddedServer

if TYPE_CHECKING:
    from outfold.tasks.publish import Publication
    from outfold.tracking.tracker import Tracker

Values = dict[str, Any]
Answer = tuple[str, Values]


def run(command: str, values: Values) -> None:
    if command == "up":
        _up(values)
        return
    as_json, home = values.pop("json"), Home.current()
    # Standard output is for the answer alone, whatever a user's estimator prints.
    with redirect_stdout(sys.stderr):
        if command in _FLOWS:
            with EmbeddedServer(home) as server:
                if home.prefect.exists() and find_addresses(home).prefect_api is None:
                    server.preload()
                text, data = _shown(_FLOWS[command](values, server))
        else:
            text, data = {"predict": _predict, "audit": _audit}[command](values)
    print(json.dumps(data) if as_json else text)


def _compare(values: Values, server: EmbeddedServer) -> "Publication":
    from outfold.schemas.study import load_study

    study = load_study(values.pop("config", None), values)

    from outfold.cli.progress import fit_progress
    from outfold.flows.launch import launch_compare
    from outfold.study.prepare import prepare

    prepared = prepare(study)
    with fit_progress(prepared) as progress:
        return launch_compare(prepared, server, progress)


def _combine(values: Values, server: EmbeddedServer) -> "Publication":
    from outfold.flows.launch import launch
    from outfold.schemas.jobs import Combination
    from outfold.schemas.study import validated
    from outfold.study.combine import prepare_combination

    settings = validated(Combination, values)
    return launch("combine", settings, prepare_combination(settings), server)


def _prune(values: Values, server: EmbeddedServer) -> "Publication":
    from outfold.flows.launch import launch
    from outfold.schemas.jobs import Pruning
    from outfold.schemas.study import validated
    from outfold.study.prune import PruneWork

    work = PruneWork(validated(Pruning, values))
    print(f"Growing {len(work.plan.folds)} pools of {work.settings.trees} trees.")
    return launch("prune", work.settings, work, server)


def _reproduce(values: Values, server: EmbeddedServer) -> "Publication":
    from outfold.flows.launch import launch
    from outfold.schemas.jobs import Reproduction
    from outfold.schemas.study import validated
    from outfold.study.reproduce import ReproduceWork

    work = ReproduceWork(validated(Reproduction, values))
    print(f"{work.settings.runs} runs on each of {len(work.datasets)} datasets.")
    return launch("reproduce", work.settings, work, server)


def _monitor(values: Values, server: EmbeddedServer) -> "Publication":
    from outfold.flows.launch import launch
    from outfold.schemas.jobs import Monitoring
    from outfold.schemas.study import validated
    from outfold.study.monitor import read_new_rows, score_frozen

    settings = validated(Monitoring, values)
    model = _existing_tracker(settings.run).load_model(settings.run)
    return launch("monitor", settings, score_frozen(settings, model, read_new_rows(settings, model)), server)


_FLOWS: dict[str, Callable[[Values, EmbeddedServer], "Publication"]] = {
    "compare": _compare,
    "combine": _combine,
    "prune": _prune,
    "reproduce": _reproduce,
    "monitor": _monitor,
}


def _shown(publication: "Publication") -> Answer:
    from outfold.report.summary import notice_lines

    output = publication.output
    for line in notice_lines(output.notices):
        print(line)
    places = {
        "run_id": publication.run_id,
        "folder": str(publication.folder),
        "model_uri": publication.model_uri,
    }
    needs_up = (
        "" if (publication.addresses.mlflow_uri or "").startswith("http") else "  (while `outfold up` runs)"
    )
    lines = [
        output.text,
        "",
        f"Run     {publication.run_id}",
        *([f"Model   {publication.model_uri}"] if publication.model_uri else []),
        f"Report  {publication.folder / 'report.html'}",
        f"MLflow  {publication.runs_table}{needs_up}",
    ]
    return "\n".join(lines), {**output.result.model_dump(mode="json"), **places}


def _predict(values: Values) -> Answer:
    from outfold.schemas.study import validated
    from outfold.schemas.table import FileSettings
    from outfold.study.apply import predict_file
    from outfold.tables.writing import check_output

    reference, data, output, carry = (values.pop(key, ()) for key in ("run", "data", "output", "carry"))
    settings = validated(FileSettings, values)
    check_output(output, source=data)
    n_rows = predict_file(_existing_tracker(reference).load_model(reference), data, output, settings, carry)
    return f"Wrote {n_rows} predictions to {output}.", {"rows": n_rows, "output": output}


def _audit(values: Values) -> Answer:
    from outfold.tracking.audit import audit_run

    checked = audit_run(_existing_tracker(values["run"]), values["run"])
    return "\n".join([*checked, f"Run {values['run']} passes the audit."]), {
        "run_id": values["run"],
        "checked": checked,
    }


def _up(values: Values) -> None:
    from outfold.flows.up import up

    ports = {"prefect_port": str(PREFECT_PORT), "mlflow_port": str(MLFLOW_PORT)} | values
    for name, port in ports.items():
        if not port.isdecimal() or not 0 < int(port) < 65536:
            raise InputError(f"--{name.replace('_', '-')} {port} is no port. Give a number from 1 to 65535.")
    up(Home.current(), int(ports["prefect_port"]), int(ports["mlflow_port"]))


def _existing_tracker(reference: str) -> "Tracker":
    home = Home.current()
    uri = find_addresses(home).mlflow_uri
    if uri is None and not home.mlflow_database.exists():
        raise InputError(
            f"There is no run {reference!r}: {home.root} holds no runs. Work in the study's folder, "
            "or set OUTFOLD_HOME or MLFLOW_TRACKING_URI."
        )
    from outfold.tracking.tracker import Tracker

    return Tracker(home, uri)
