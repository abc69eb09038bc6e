"""Read a whole table with types found from its cells, or stream one under a model's stored types."""

from collections.abc import Iterator, Sequence

import pandas as pd

from outfold.schemas.table import FileSettings
from outfold.tables.columns import infer
from outfold.tables.encoding import Encoding
from outfold.tables.names import find_column
from outfold.tables.sources import RawTable, Source, real_columns
from outfold.tables.threads import side_by_side


def read_frame(source: Source, settings: FileSettings) -> pd.DataFrame:
    """Return every column as float64, timestamps or text. A column that mixes them stays text."""
    raw = RawTable(source, settings)
    cells = raw.whole(as_numbers=raw.names)
    dialect = raw.dialect(cells)
    columns = {name: cells[name] for name in real_columns(cells)}
    typed = side_by_side(lambda column: infer(column, dialect).values, columns.values(), len(cells))
    return pd.DataFrame(dict(zip(columns, typed, strict=True)), copy=False)


def read_chunks(
    source: Source, settings: FileSettings, encoding: Encoding, carry: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield the typed feature columns, and the `carry` columns untouched. Each chunk is indexed from 0."""
    raw = RawTable(source, settings)
    carried = list(dict.fromkeys(find_column(name, raw.names, "--carry") for name in carry))
    dialect = raw.dialect()
    for chunk in raw.chunks():
        yield (
            encoding.typed_rows(chunk, dialect).reset_index(drop=True),
            chunk[carried].reset_index(drop=True),
        )
