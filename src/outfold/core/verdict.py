"""Which candidate to ship, and how strong the evidence is."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

from outfold.core.arrays import FloatArray
from outfold.core.paired import PairedDifference, holm, paired_difference

Evidence = Literal["clear", "probable", "tie"]
SIGNIFICANCE = 0.05
# A whole standard error gives up over 3% of the loss on small tables of classes, in simulation.
_NOISE_ALLOWED = 2 / 3


class Cost(NamedTuple):
    """Compared in this order. Neither depends on a clock, so the verdict is the same on every run."""

    pipelines: int
    size_bytes: int


@dataclass(frozen=True)
class Verdict:
    chosen: str
    leader: str
    recommended: str
    """What the rule picks. It differs from `chosen` only where the user said what to ship."""
    rival: str | None
    """The best candidate that is cheaper than the chosen one."""
    evidence: Evidence
    adjusted_p_value: float | None


class Contest:
    """Outer-fold losses of every candidate, with the paired difference of every pair."""

    def __init__(self, losses: dict[str, FloatArray], test_train_ratio: float, margin: float) -> None:
        self.means = {name: float(values.mean()) for name, values in losses.items()}
        self.margin = margin
        self.differences = [
            paired_difference(a, b, losses, test_train_ratio) for a, b in combinations(losses, 2)
        ]
        self._by_pair = {(pair.baseline, pair.candidate): pair for pair in self.differences}

    def gain(self, candidate: str, over: str) -> PairedDifference:
        return self._by_pair.get((over, candidate)) or self._by_pair[candidate, over].reversed()

    def keeps_up(self, candidate: str, leader: str) -> bool:
        """Whether the gap is within the margin, or within the noise allowed."""
        if candidate == leader:
            return True
        gap = self.gain(leader, over=candidate)
        return gap.mean <= max(self.margin * abs(self.means[leader]), _NOISE_ALLOWED * gap.se)

    def verdict(self, costs: Mapping[str, Cost], eligible: Collection[str], ship: str = "verdict") -> Verdict:
        """`ship` is "verdict", "leader" or a name. Among equal costs, the better score is preferred."""
        names = [name for name in self.means if name in eligible]
        leader = min(names, key=self.means.__getitem__)
        close = [name for name in names if self.keeps_up(name, leader)]
        recommended = min(close, key=lambda name: (costs[name], self.means[name]))
        chosen = {"verdict": recommended, "leader": leader}.get(ship, ship)
        rivals = self._rivals(names, costs)
        if chosen not in rivals:
            return Verdict(chosen, leader, recommended, None, "tie", None)
        rival = rivals[chosen]
        # Any candidate could have been chosen, and would then have been compared with its own rival.
        gains = [self.gain(name, over=other) for name, other in rivals.items()]
        p_values = holm([gain.p_value if gain.mean > 0 else 1.0 for gain in gains])
        p_value = float(p_values[list(rivals).index(chosen)])
        earned = not self.keeps_up(rival, leader if chosen == recommended else chosen)
        evidence: Evidence = "tie"
        if earned and self.means[chosen] < self.means[rival]:
            evidence = "clear" if p_value < SIGNIFICANCE else "probable"
        return Verdict(chosen, leader, recommended, rival, evidence, p_value)

    def _rivals(self, names: list[str], costs: Mapping[str, Cost]) -> dict[str, str]:
        """Return the best cheaper candidate of each candidate that has one."""
        cheaper = {name: [other for other in names if costs[other] < costs[name]] for name in names}
        return {name: min(others, key=self.means.__getitem__) for name, others in cheaper.items() if others}
