"""Programs that some tests need, and that a fresh machine lacks."""

import os

import pytest


def require(found, name):
    """Return `found`. Without it, skip the test, or fail it where OUTFOLD_TEST_PROGRAMS is `required`."""
    if found is None:
        give_up = pytest.fail if os.environ.get("OUTFOLD_TEST_PROGRAMS") == "required" else pytest.skip
        give_up(f"{name} is not installed")
    return found
