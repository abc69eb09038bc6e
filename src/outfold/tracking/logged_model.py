"""The shipped model in MLflow's format.

It has no signature, because MLflow's would reject blanks in integer columns and other ordinary rows: the
model's stored column types do that job. It has no input example either, which would copy real rows.
"""

import sys
from collections.abc import Collection
from importlib import metadata
from pathlib import Path

import mlflow
import yaml

import outfold
from outfold.models.predictor import MODEL_FILE, MODEL_FORMAT_VERSION

# What loading any model imports. Outfold itself comes from its wheel, since it is on no package index.
_ALWAYS = (
    "mlflow",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "scipy",
    "numba",
    "cloudpickle",
    "beautifulsoup4",
)
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "lightgbm": "lightgbm"}


def requirements(modules: Collection[str]) -> list[str]:
    """Return pinned requirements for a model whose pickle names these top-level modules."""
    others = set(modules) - sys.stdlib_module_names - {*_ALWAYS, *_DISTRIBUTIONS, "outfold", "__main__"}
    # Scanning every installed package is slow, so only users' own libraries cause it.
    owners = metadata.packages_distributions() if others else {}
    names = [*_ALWAYS, "scikit-learn", *(_DISTRIBUTIONS[m] for m in modules if m in _DISTRIBUTIONS)]
    names += [owner for module in others for owner in owners.get(module, ())]
    return [f"{name}=={metadata.version(name)}" for name in sorted(set(names))]


def describe_model(
    folder: Path, modules: Collection[str], run_id: str, model_id: str, columns: list[str]
) -> None:
    """Write the files that stand beside the model's pickle."""
    from mlflow.models import Model
    from mlflow.utils.environment import _PythonEnv

    pins = requirements(modules)
    about = {
        "outfold_version": outfold.__version__,
        "format_version": MODEL_FORMAT_VERSION,
        "columns": columns,
    }
    model = Model(run_id=run_id, model_id=model_id, metadata=about, mlflow_version=mlflow.__version__)
    python = _PythonEnv.current()
    model.add_flavor(
        "python_function",
        loader_module="outfold.tracking.flavor",
        data=MODEL_FILE,
        python_version=python.python,
        env={"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
    )
    model.save(str(folder / "MLmodel"))
    python.to_yaml(str(folder / "python_env.yaml"))
    (folder / "requirements.txt").write_text("\n".join(pins) + "\n")
    conda = {"channels": ["conda-forge"], "dependencies": [f"python={python.python}", "pip", {"pip": pins}]}
    (folder / "conda.yaml").write_text(yaml.safe_dump({"name": "outfold-model", **conda}))
