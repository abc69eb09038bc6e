"""What each column of an encoded matrix means."""

from dataclasses import dataclass

UNSEEN = -1.0


@dataclass(frozen=True)
class Feature:
    """One column of the float matrix that models read, made from the table's `column`.

    A number has no levels. A category holds the codes 0 to `n_levels - 1`, or `UNSEEN`. NaN is a blank.
    """

    name: str
    column: str
    n_levels: int = 0
