"""Sizes past which a study is refused before any fit."""

MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 500_000_000
MAX_CLASSES = 500
MAX_MODELS = 500
MAX_FOLDS = 50
MAX_REPEATS = 100
