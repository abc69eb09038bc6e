"""Which code an object depends on, so that a stored fit is reused only while that code is unchanged."""

import io
import sys
import sysconfig
import types
import uuid
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import cloudpickle

import outfold
from outfold.core.arrays import fingerprint

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "lightgbm")
_OWN_FOLDER = Path(outfold.__file__).parent


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of everything that a built-in model's fit depends on."""
    sources = [path for part in ("core", "models") for path in sorted((_OWN_FOLDER / part).rglob("*.py"))]
    return {
        "outfold": outfold.__version__,
        "outfold_code": fingerprint(*(path.read_bytes() for path in sources))[:12],
        "python": ".".join(map(str, sys.version_info[:3])),
        **{name: metadata.version(name) for name in _LIBRARIES},
    }


class _ModuleRecorder(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type | types.FunctionType):
            self.modules.add("__main__" if "<" in thing.__qualname__ else thing.__module__ or "__main__")
        return super().reducer_override(thing)


def pickled(thing: object) -> tuple[bytes, set[str]]:
    """Return the pickle, and the top-level modules it names. Code without a module counts as `__main__`."""
    file = io.BytesIO()
    recorder = _ModuleRecorder(file)
    recorder.dump(thing)
    return file.getvalue(), {module.partition(".")[0] for module in recorder.modules}


def code_identity(estimator: object) -> str:
    """Identify an estimator by its parameters, its libraries' versions and the user's own loaded modules."""
    import joblib

    modules = pickled(estimator)[1] - sys.stdlib_module_names - {"outfold"}
    if "__main__" in modules:
        # Code in a script or notebook can read any global, so its fits are never reused.
        return uuid.uuid4().hex
    versions = [(name, getattr(sys.modules[name], "__version__", None)) for name in sorted(modules)]
    own = _own_sources()
    unversioned = any(version is None for _, version in versions) or any(name in own for name in modules)
    files = (
        {*own.values(), *(Path(sys.modules[name].__file__ or "") for name in modules)} if unversioned else ()
    )
    sources = [path.read_bytes() for path in sorted(files) if path.is_file()]
    return fingerprint(joblib.hash(estimator), versions, *sources)


def _own_sources() -> dict[str, Path]:
    """Return the loaded modules that are not Python's, an installed library's or Outfold's."""
    installed = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
    files = {name: vars(module).get("__file__") for name, module in list(sys.modules.items()) if module}
    return {
        name: Path(file)
        for name, file in files.items()
        if file
        and not file.startswith(installed)
        and not name.startswith(("outfold", "__main__", "__mp_main__"))
    }
