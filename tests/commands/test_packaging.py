import json
import os
import subprocess
import tomllib

import pytest
from installing import ROOT, new_environment, project_wheel


def test_every_package_is_listed_for_the_wheel():
    source = ROOT / "src"
    found = {
        ".".join(os.path.relpath(folder, source).split(os.sep))  # noqa: PTH206
        for folder, _, files in os.walk(source, followlinks=True)
        if "__init__.py" in files
    }
    assert (
        set(tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]) == found
    )


@pytest.mark.skipif(
    not os.environ.get("OUTFOLD_TEST_INSTALLS"), reason="installs packages: set OUTFOLD_TEST_INSTALLS=1"
)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_beside_a_users_own_modules(tmp_path, source):
    what = project_wheel(tmp_path) if source == "wheel" else f"git+{ROOT.as_uri()}"
    python = new_environment(tmp_path, ["-c", ROOT / "constraints.txt", what])
    for name in ("schemas", "flows", "tasks"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    command = [
        python.with_name("outfold"),
        "compare",
        "--models",
        "linear,boosting",
        "--ensembles",
        "stack",
        "--repeats",
        "1",
        "--json",
    ]
    environment = os.environ | {"OUTFOLD_HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["rows"] == 569
