import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def shop():
    """A clean table with one column of each kind."""
    rng = np.random.default_rng(0)
    n_rows = 40
    return pd.DataFrame(
        {
            "city": rng.choice(["Zürich", "Köln", "São Paulo, SP", "None"], n_rows),
            "price": rng.normal(2000, 2500, n_rows).round(2),
            "units": rng.integers(900, 90_000, n_rows),
            "zip": rng.choice(["00501", "02134", "10001"], n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n_rows), "D"),
            "sold": rng.choice(["yes", "no"], n_rows),
        }
    )


@pytest.fixture
def saved(tmp_path):
    """Write text to a file, and return its path."""

    def save(text, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return save
