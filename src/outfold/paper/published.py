"""Tables 1 to 3 of Martínez-Muñoz and Suárez, "Pruning in Ordered Bagging Ensembles", ICML 2006."""

from outfold.schemas.paper import Figures

POOL_SIZES = (200, 100)

# Training and test rows.
SPLIT_SIZES = {
    "audio": (140, 86),
    "australian": (500, 190),
    "breast_w": (500, 199),
    "diabetes": (468, 300),
    "german": (600, 400),
    "heart": (170, 100),
    "horse_colic": (244, 124),
    "ionosphere": (234, 117),
    "labor": (37, 20),
    "new_thyroid": (140, 75),
    "segment": (210, 2100),
    "sonar": (138, 70),
    "tic_tac_toe": (600, 358),
    "twonorm": (300, 5000),
    "vehicle": (564, 282),
    "vowel": (600, 390),
    "waveform": (300, 5000),
    "wine": (100, 78),
}

# For 200 trees and then for 100: full, ordered, size and reduce-error.
_TABLE_2 = {
    "audio": "30.2±4.1 24.4±3.7 38.6 24.4±3.9 30.2±3.9 24.8±3.7 19.1 25.0±4.0",
    "australian": "14.5±2.1 14.1±2.2 38.0 13.7±2.3 14.5±2.1 14.3±2.2 18.9 14.0±2.3",
    "breast_w": "4.7±1.5 4.1±1.3 40.9 4.1±1.3 4.7±1.5 4.2±1.3 20.2 4.1±1.3",
    "diabetes": "24.9±1.8 24.5±2.0 36.6 24.4±1.9 24.9±1.7 24.7±1.9 18.5 24.6±2.1",
    "german": "26.6±1.6 25.4±1.7 32.9 25.1±1.7 26.6±1.7 25.6±1.7 16.8 25.5±1.7",
    "heart": "20.4±4.3 18.5±3.7 40.9 18.9±3.6 20.3±4.2 19.0±3.3 20.0 19.6±3.4",
    "horse_colic": "17.7±2.9 16.0±2.8 32.9 15.5±2.4 17.5±2.9 16.3±2.9 16.4 15.8±2.5",
    "ionosphere": "9.3±2.5 7.4±2.3 38.5 7.6±2.5 9.4±2.4 7.7±2.4 19.3 7.6±2.4",
    "labor": "14.4±7.8 10.0±6.7 45.7 12.3±7.6 14.6±7.7 10.0±6.7 23.0 12.1±7.6",
    "new_thyroid": "7.3±3.1 5.7±2.6 44.2 6.2±2.6 7.5±3.1 5.8±2.5 22.0 6.1±2.8",
    "segment": "9.7±1.7 7.8±1.1 41.7 8.0±1.1 9.8±1.7 8.0±1.1 21.1 8.2±1.1",
    "sonar": "24.7±4.7 20.7±5.1 47.1 21.5±4.8 24.6±4.7 21.7±4.6 23.2 21.9±4.7",
    "tic_tac_toe": "2.7±1.1 2.0±0.8 48.8 2.3±1.0 2.7±1.1 2.3±0.9 24.5 2.6±1.1",
    "twonorm": "9.3±3.1 6.5±1.0 51.3 8.7±2.0 9.5±3.1 7.5±1.0 25.6 9.6±1.8",
    "vehicle": "29.6±2.2 26.5±2.1 41.0 26.5±1.9 29.5±2.2 26.9±2.0 20.7 26.9±2.0",
    "vowel": "13.7±2.2 12.1±2.0 58.3 13.6±2.1 14.0±2.2 12.8±2.1 29.2 14.1±2.2",
    "waveform": "22.8±2.5 19.6±1.2 42.0 20.0±1.3 23.0±2.4 20.3±1.2 20.7 20.6±1.3",
    "wine": "6.5±4.0 4.8±2.9 44.7 5.8±3.5 6.6±4.2 5.1±2.9 22.4 6.2±3.6",
}

# Seconds for orientation and for reduce-error ordering on Diabetes, on a Pentium IV, by pool size.
ORDERING_SECONDS = {
    50: (0.012, 0.268),
    100: (0.025, 1.053),
    200: (0.048, 4.181),
    400: (0.089, 16.69),
    800: (0.177, 66.83),
    1600: (0.355, 268.5),
}


def published_figures(name: str, n_trees: int) -> Figures:
    fields = ("full", "full_sd", "ordered", "ordered_sd", "size", "reduce_error", "reduce_error_sd")
    numbers = [float(text) for text in _TABLE_2[name].replace("±", " ").split()]
    first = POOL_SIZES.index(n_trees) * len(fields)
    return Figures(**dict(zip(fields, numbers[first : first + len(fields)], strict=True)))
