import json
import signal

import pytest
from service.harness import Up, write_houses


@pytest.fixture(scope="package")
def used_home(tmp_path_factory):
    """A home in which one study ran from the command line before any server was started."""
    up = Up(tmp_path_factory.mktemp("service"))
    up.houses = write_houses(up.folder / "houses.csv")
    up.small_study = "compare houses.csv --target price --models linear,additive --ensembles average --json"
    done = up.command(*up.small_study.split(), "--name", "earlier")
    assert done.returncode == 0, done.stderr
    up.earlier = json.loads(done.stdout)
    yield up
    if up.process is not None:
        up.stop(signal.SIGTERM)


@pytest.fixture
def up(used_home):
    if used_home.process is None:
        used_home.start()
    return used_home
