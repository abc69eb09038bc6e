"""Set up `.venv` beside this file if need be, then run Outfold or its tests in it.

python3 run.py compare [DATA --target COL]     or any other outfold command
python3 run.py test [PYTEST OPTIONS]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = str(ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
CONSTRAINTS = ROOT / "constraints.txt"


def set_up(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()).hexdigest()
    installed = ENVIRONMENT / f"installed{extras}-{wanted[:12]}"
    if installed.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This happens once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pinned = ["--quiet", "--constraint", CONSTRAINTS.name]
    for installer in (
        ["pip", "install", *pinned, "--disable-pip-version-check", "uv"],
        # Without bytecode, the first import of Prefect, MLflow and scikit-learn takes three times as long.
        ["uv", "pip", "install", *pinned, "--python", PYTHON, "--compile-bytecode", "-e", f".{extras}"],
    ):
        if subprocess.run([PYTHON, "-m", *installer], cwd=ROOT, stdout=sys.stderr).returncode:
            sys.exit("The installation failed for the reason above. Mend that, and run this again.")
    installed.touch()


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Outfold needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        set_up("[test]")
        os.chdir(ROOT)
        command = [PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *arguments[1:]]
    else:
        set_up("")
        # -P keeps the modules of the current folder from shadowing a library's.
        command = [PYTHON, "-P", "-m", "outfold", *arguments]
    if os.name == "nt":
        sys.exit(subprocess.run(command).returncode)
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
