"""A model applied to a file, a chunk at a time."""

from collections.abc import Iterator, Sequence

import pandas as pd

from outfold.errors import InputError
from outfold.models.predictor import Predictor
from outfold.schemas.table import FileSettings
from outfold.tables.reading import read_chunks
from outfold.tables.writing import write_chunks


def predict_file(
    model: Predictor, data: str, output: str, settings: FileSettings, carry: Sequence[str]
) -> int:
    """Write the carried columns and the predictions, one row for each row of `data`. Returns their number."""

    def chunks() -> Iterator[pd.DataFrame]:
        for features, carried in read_chunks(data, settings, model.encoding, carry):
            predictions = model.predict_table(features)
            if clash := [name for name in carried if name in predictions]:
                raise InputError(f"--carry names {clash[0]!r}, which the output has too. Rename that column.")
            yield pd.concat([carried, predictions], axis=1)

    return write_chunks(chunks(), output)
