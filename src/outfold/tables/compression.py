"""A file's format and compression, both told by its suffixes."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

import pyarrow as pa

from outfold.errors import InputError

PARQUET = (".parquet", ".pq")
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")


def format_suffix(path: Path) -> str:
    """Return .csv for both a.CSV and a.csv.gz."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSED


@contextmanager
def open_bytes(path: Path, mode: Literal["r", "w"]) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path, mode, zipfile.ZIP_DEFLATED) as archive:
            name = path.stem if mode == "w" else _only_member(archive)
            with archive.open(name, mode, force_zip64=True) as member:
                yield member
        return
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    if suffix in openers:
        stream = openers[suffix](path, f"{mode}b")
    else:
        opener = pa.input_stream if mode == "r" else pa.output_stream
        stream = opener(path, compression="zstd" if suffix == ".zst" else None)
    with stream:
        yield stream


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if len(names) != 1:
        raise InputError(f"{archive.filename} holds {len(names)} files. Unpack it and name the table.")
    return names[0]
