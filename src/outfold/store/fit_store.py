"""Finished fits by key, so that a rerun repeats none. No run refers to it, so it may be cleared."""

import os
import pickle
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from outfold.errors import InputError
from outfold.store.atomic import atomically

_DEFAULT_MEGABYTES = 2048


class FitStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        setting = os.environ.get("OUTFOLD_FIT_STORE_MB", str(_DEFAULT_MEGABYTES))
        if not setting.isdecimal():
            raise InputError(f"OUTFOLD_FIT_STORE_MB is {setting!r}. Give a whole number of megabytes.")
        self.limit = int(setting) * 2**20
        self._room = 0
        self._lock = threading.Lock()

    def get(self, key: str) -> Any:
        """Return the stored fit, or None. An entry that a power cut left damaged is a miss."""
        path = self.folder / key
        try:
            content = path.read_bytes()
            os.utime(path)
            return pickle.loads(content)
        except (FileNotFoundError, EOFError, pickle.UnpicklingError):
            return None

    def put(self, key: str, fit: object) -> None:
        content = cloudpickle.dumps(fit)
        if len(content) > self.limit:
            return
        with self._lock:
            if len(content) > self._room:
                self._room = self._make_room(len(content))
            self._room -= len(content)
        # The folder may be cleared between the write and the rename.
        with suppress(FileNotFoundError), atomically(self.folder / key) as partial:
            partial.write_bytes(content)

    def _make_room(self, needed: int) -> int:
        """Delete the least recently used fits, and return the bytes that are then free under the limit."""
        entries = []
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        free = self.limit - sum(size for _, size, _ in entries)
        for _, size, path in sorted(entries):
            if free >= needed:
                break
            path.unlink(missing_ok=True)
            free += size
        return free
