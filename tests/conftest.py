import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# A shell's background jobs ignore Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public datasets (paper/, real/, messy/), which is not part of the project."""
    folder = Path(os.environ.get("OUTFOLD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no data folder: set OUTFOLD_TEST_DATA")
    return folder


@pytest.fixture
def calls():
    """What spies record during the test."""
    from spies import CALLS

    CALLS.clear()
    return CALLS
