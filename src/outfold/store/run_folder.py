"""A run's folder: `result.json`, parquet tables, the report and the model."""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from outfold.errors import OutfoldError
from outfold.schemas.result import FORMAT_VERSION, Published, StudyResult
from outfold.store.atomic import atomically

RESULT_FILE = "result.json"
REPORT_FILE = "report.html"
AnyResult = TypeVar("AnyResult", bound=Published)


def new_folder(runs: Path, kind: str) -> Path:
    return runs / f"{time.strftime('%Y%m%d-%H%M%S')}-{kind}-{uuid.uuid4().hex[:6]}"


def write_run(
    folder: Path,
    result: BaseModel,
    tables: Iterable[tuple[str, pa.Table]],
    report: Callable[[], str],
    files: Mapping[str, bytes],
) -> None:
    with atomically(folder) as partial:
        partial.mkdir()
        for name, table in tables:
            # Row positions ascend, so their differences take a few bits each.
            positions = [field.name for field in table.schema if field.type == pa.list_(pa.int32())]
            encodings = {f"{column}.list.element": "DELTA_BINARY_PACKED" for column in positions}
            pq.write_table(
                table, partial / f"{name}.parquet", use_dictionary=False, column_encoding=encodings
            )
        if isinstance(result, StudyResult):
            result.checksums = {path.name: checksum(path) for path in sorted(partial.iterdir())}
        for name, content in files.items():
            (partial / name).write_bytes(content)
        (partial / REPORT_FILE).write_text(report(), encoding="utf-8")
        # The folder's place is left out, so that it can be moved.
        (partial / RESULT_FILE).write_text(
            result.model_dump_json(indent=1, exclude={"folder"}), encoding="utf-8"
        )


def read_result(folder: Path, kind: type[AnyResult]) -> AnyResult:
    stored = json.loads((folder / RESULT_FILE).read_text(encoding="utf-8"))
    if stored["format_version"] > FORMAT_VERSION:
        raise OutfoldError(
            f"The run has format {stored['format_version']}, from a later Outfold. Upgrade to read it."
        )
    return kind.model_validate({**stored, "folder": str(folder)})


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
