"""The run form of a deployment, made from a settings model."""

from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

# What most runs change comes first. The other fields keep their model's order, and rarities come last.
_FIRST = (
    "run data target task metric effort name config drop group time gap fold weight test holdout "
    "models ensembles meta trees size runs only outer_folds inner_folds repeats margin max_latency_ms ship"
)
_LAST = (
    "experiment seed jobs dask keep categories pool model ensemble dates decimal header_row sheet encoding"
)
_STUDY_FILE = {
    "type": "string",
    "title": "Study file",
    "description": "A TOML file of settings. A field that you change from its default overrides it.",
}
# Prefect stores parameters in clear, but checks them against the form first.
_NO_PASSWORD = r"^(?!.*://[^/:@\s]*:[^/\s]*@)"


def form_schema(settings: type[BaseModel], study_file: bool = False) -> Schema:
    """Return a JSON schema with one parameter for each setting, named as in a study file."""
    schema = settings.model_json_schema()
    fields = schema["properties"] | ({"config": _STUDY_FILE} if study_file else {})
    first, last = _FIRST.split(), _LAST.split()
    order = [*first, *(name for name in fields if name not in first + last), *last]
    ordered = {name: fields[name] for name in order if name in fields}
    return {
        "title": "Parameters",
        "type": "object",
        "properties": _fields(ordered, schema.get("$defs", {})),
        "required": schema.get("required", []),
    }


def _fields(fields: dict[str, Schema], definitions: Schema) -> dict[str, Schema]:
    # PostgreSQL does not keep the order of keys.
    return {
        name: _plain(field, definitions) | {"position": position}
        for position, (name, field) in enumerate(fields.items())
    }


def _plain(field: Schema, definitions: Schema) -> Schema:
    """The UI draws "text or None" as two tabs, with the box hidden. An empty box says None well enough."""
    field = dict(field)
    if choices := field.pop("anyOf", None):
        (given,) = (choice for choice in choices if choice != {"type": "null"})
        field = given | field
    if reference := field.pop("$ref", None):
        field = definitions[reference.rpartition("/")[2]] | field
    if field.get("default") in (None, [], {}):
        field.pop("default", None)
    if "properties" in field:
        field["properties"] = _fields(field["properties"], definitions)
    if isinstance(field.get("additionalProperties"), dict):
        field["additionalProperties"] = _plain(field["additionalProperties"], definitions)
    if field.get("type") == "string" and "enum" not in field:
        field.setdefault("pattern", _NO_PASSWORD)
    return field
