"""The deployments: each flow behind a flat run form, and their registration.

Flat, because Prefect lays a run's or a schedule's parameters over the deployment's only at the top level.
A flow is imported when it runs, which keeps the idle worker small.
"""

import logging
from importlib import import_module
from inspect import Parameter, Signature
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.utilities.callables import ParameterSchema
from pydantic import BaseModel

import outfold
from outfold.flows.form import form_schema
from outfold.schemas.jobs import Monitoring, Pruning, Reproduction
from outfold.schemas.study import Study, load_study, validated
from outfold.servers.tuning import tune_interpreter
from outfold.tasks.guard import redacting


def _deployable(kind: str, model: type[BaseModel], description: str) -> Flow[..., None]:
    form = form_schema(model, study_file=model is Study)
    defaults = {name: field.get("default") for name, field in form["properties"].items()}

    def run(**values: Any) -> None:
        tune_interpreter()
        # In the form's text boxes, Enter adds a line.
        values = {name: v.strip("\n") if isinstance(v, str) else v for name, v in values.items()}
        # The form sends its defaults too, and they must not override a study file.
        given = {name: v for name, v in values.items() if v not in (None, "", [], {}, defaults[name])}
        with redacting():
            config = given.pop("config", None)
            settings = load_study(config, given) if model is Study else validated(model, given)
        getattr(import_module(f"outfold.flows.{kind}"), kind).fn(settings)

    run.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name, default in defaults.items()]
    )
    flow = Flow(run, name=kind, description=description, validate_parameters=False, persist_result=False)
    flow.parameters = ParameterSchema(**form)
    return flow


compare = _deployable(
    "compare", Study, "Compare models and ensembles, and log the one to ship. The defaults run an example."
)
prune = _deployable("prune", Pruning, "Order and prune a pool of bagged trees. The defaults run an example.")
reproduce = _deployable("reproduce", Reproduction, "Reproduce the tables of the paper on ordered bagging.")
monitor = _deployable("monitor", Monitoring, "Score a shipped model and its members on newly labelled rows.")
DEPLOYED = (compare, prune, reproduce, monitor)


def register(client: SyncPrefectClient, flow: Flow[..., None]) -> UUID:
    """Create the deployment, or refresh its form. Applying it again would erase what users set in the UI."""
    ours: dict[str, Any] = {
        "version": outfold.__version__,
        "entrypoint": f"{__name__}.{flow.name}",
        "parameter_openapi_schema": flow.parameters.model_dump_for_openapi(),
    }
    try:
        existing = client.read_deployment_by_name(f"{flow.name}/{flow.name}")
    except ObjectNotFound:
        flow_id = client.create_flow(flow)
        return client.create_deployment(
            flow_id, flow.name, description=flow.description, enforce_parameter_schema=True, **ours
        )
    try:
        client.update_deployment(existing.id, DeploymentUpdate(enforce_parameter_schema=True, **ours))
    except PrefectHTTPStatusError as error:
        if error.response.status_code != 409:
            raise
        logging.getLogger("outfold").warning(
            "The saved parameters of %s do not fit this version's form. Edit them in the UI.", flow.name
        )
        client.update_deployment(existing.id, DeploymentUpdate(enforce_parameter_schema=False, **ours))
    return existing.id
