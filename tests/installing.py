"""Wheels and clean environments, for tests that reach a package index."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def project_wheel(folder):
    """Build from a copy, so that the checkout gains no build folder."""
    skipped = shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info", "data")
    source = shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=skipped)
    subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel", "-o", folder, source], check=True)
    return next(folder.glob("outfold-*.whl"))


def new_environment(folder, *installs):
    python = folder / "venv" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    for arguments in installs:
        subprocess.run(
            [sys.executable, "-m", "uv", "pip", "install", "-q", "-p", python, *arguments], check=True
        )
    return python
