"""A locked file for each run in progress. One that can be locked again belongs to a run that died."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from outfold.store.atomic import atomically


class Lease:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)

    @property
    def ids(self) -> dict[str, str]:
        with suppress(FileNotFoundError):
            return dict(json.loads(self.path.read_text()))
        return {}

    def note(self, **ids: str) -> None:
        content = json.dumps(self.ids | ids)
        with atomically(self.path) as partial:
            partial.write_text(content)

    def settle(self) -> None:
        """Forget the run, once both tools show how it ended."""
        self.path.unlink(missing_ok=True)
        with suppress(OSError):
            Path(self.lock.lock_file).unlink()


@contextmanager
def new_lease(folder: Path) -> Iterator[Lease]:
    folder.mkdir(parents=True, exist_ok=True)
    lease = Lease(folder / f"{uuid.uuid4().hex}.json")
    with lease.lock:
        yield lease


def dead_leases(folder: Path) -> Iterator[Lease]:
    for lease in map(Lease, sorted(folder.glob("*.json"))):
        with suppress(Timeout), lease.lock:
            yield lease
