"""What several pictures of a study need to know about its candidates."""

from statistics import median

from outfold.core.metrics import METRICS
from outfold.core.paired import PairedDifference
from outfold.phrases import listed
from outfold.report.charts import BLUE, GREY, ORANGE, TEAL
from outfold.schemas.result import StudyResult

# A candidate this many typical gaps behind the leader would squeeze the others into a corner.
_FAR_BEHIND = 5


class Standings:
    def __init__(self, result: StudyResult) -> None:
        self.result = result
        self.ranking = result.ranking()
        self.gains: dict[str, PairedDifference] = {
            name: result.gain(name, over=result.chosen) for name in self.ranking if name != result.chosen
        }
        """Every other candidate's gain over the chosen one, best first."""
        self.margin = result.margin * self.loss(result.leader)
        """In the metric's units."""
        self.roles = {result.chosen: ("chosen", TEAL)}
        self.roles.setdefault(result.leader, ("leading", ORANGE))
        if result.rival is not None:
            self.roles.setdefault(result.rival, ("best cheaper", BLUE))
        self.far_behind = self._far_behind()
        self.contenders = [name for name in self.ranking if name not in self.far_behind]

    def score(self, name: str) -> float:
        return self.result.candidates[name].score

    def loss(self, name: str) -> float:
        """Return the distance from a perfect score, of which margins and percentages are shares."""
        metric = METRICS.get(self.result.metric)
        return abs(metric.loss(self.score(name)) if metric else self.score(name))

    def advantage(self, score: float, over: float) -> float:
        return score - over if self.result.greater_is_better else over - score

    def colour(self, name: str) -> str:
        return self.roles[name][1] if name in self.roles else GREY

    def role(self, name: str) -> str:
        return self.roles[name][0] if name in self.roles else ""

    def score_title(self, rows: str = "outer") -> str:
        better = "higher" if self.result.greater_is_better else "lower"
        return f"{rows} {self.result.metric} ({better} is better)"

    def left_out(self) -> str:
        return f"Too far behind to draw: {listed(self.far_behind)}." if self.far_behind else ""

    def _far_behind(self) -> list[str]:
        """Return the candidates after the first break in the ranking that would squeeze all before it."""
        gaps = [abs(self.score(name) - self.score(self.ranking[0])) for name in self.ranking]
        noise = median([pair.high - pair.mean for pair in self.gains.values()] or [0.0])
        typical = max(median(gaps), noise, self.margin)
        for place in range(1, len(gaps)):
            if typical and gaps[place] > max(_FAR_BEHIND * typical, 2 * gaps[place - 1]):
                return [name for name in self.ranking[place:] if name not in self.roles]
        return []
