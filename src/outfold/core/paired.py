"""Paired differences between candidates, over folds that share training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from outfold.core.arrays import FloatArray


@dataclass(frozen=True)
class PairedDifference:
    """The baseline's loss minus the candidate's, so positive values favour the candidate."""

    baseline: str
    candidate: str
    per_fold: tuple[float, ...]
    mean: float
    sd: float
    se: float
    low: float
    high: float
    wins: int
    losses: int
    p_value: float

    @property
    def identical(self) -> bool:
        return self.wins == self.losses == 0

    def reversed(self) -> "PairedDifference":
        return PairedDifference(
            self.candidate,
            self.baseline,
            tuple(0.0 - value for value in self.per_fold),
            0.0 - self.mean,
            self.sd,
            self.se,
            0.0 - self.high,
            0.0 - self.low,
            self.losses,
            self.wins,
            self.p_value,
        )


def corrected_se(values: Sequence[float] | FloatArray, test_train_ratio: float) -> float:
    """Return Nadeau and Bengio's standard error of a mean over folds. Repeats cannot shrink it to zero."""
    return float(np.sqrt((1 / len(values) + test_train_ratio) * np.var(values, ddof=1)))


def paired_difference(
    baseline: str, candidate: str, losses: dict[str, FloatArray], test_train_ratio: float
) -> PairedDifference:
    differences = losses[baseline] - losses[candidate]
    # The same predictions, summed in another order, must not count as a win.
    differences[np.abs(differences) <= 1e-12 * np.abs(losses[baseline])] = 0.0
    mean, se = float(differences.mean()), corrected_se(differences, test_train_ratio)
    freedom = len(differences) - 1
    reach = float(stdtrit(freedom, 0.975)) * se
    return PairedDifference(
        baseline,
        candidate,
        tuple(differences.tolist()),
        mean,
        float(differences.std(ddof=1)),
        se,
        mean - reach,
        mean + reach,
        wins=int((differences > 0).sum()),
        losses=int((differences < 0).sum()),
        p_value=2 * float(stdtr(freedom, -abs(mean) / se)) if se else float(mean == 0),
    )


def holm(p_values: Sequence[float]) -> FloatArray:
    """Return Holm's adjusted p-values, in the order given."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


@dataclass(frozen=True)
class Disagreement:
    """In squared error, two models' average beats the better one just when D exceeds twice their gap."""

    first: str
    second: str
    disagreement: float
    twice_gap: float

    @property
    def averaging_helps(self) -> bool:
        return self.disagreement > self.twice_gap


def disagreements(names: Sequence[str], gram: FloatArray) -> list[Disagreement]:
    """Read D and the gap of every pair from the mean products of the models' errors."""
    errors = np.diag(gram)
    return [
        Disagreement(
            names[a],
            names[b],
            max(float(errors[a] + errors[b] - 2 * gram[a, b]), 0.0),
            2 * abs(float(errors[a] - errors[b])),
        )
        for a in range(len(names))
        for b in range(a + 1, len(names))
    ]
