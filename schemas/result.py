"""What a study found: the content of `result.json`, from which MLflow's runs and the report are made."""

from typing import Any, Literal

from pydantic import BaseModel

from outfold.core.features import Feature
from outfold.core.paired import Disagreement, PairedDifference
from outfold.core.verdict import Evidence
from outfold.schemas.notice import Notice
from outfold.schemas.study import EnsembleKind, MetaName
from outfold.schemas.table import Task

FORMAT_VERSION = 1


class Recipe(BaseModel, frozen=True):
    """How a candidate is made from the predictions of `members`. A model or a pool alone is "single"."""

    kind: EnsembleKind | Literal["single"]
    members: tuple[str, ...]
    meta: MetaName | Literal["estimator"] | None = None
    meta_inputs: Literal["log_odds", "probabilities"] = "log_odds"
    columns: tuple[str, ...] = ()
    steps: int = 50


class Choice(BaseModel):
    """What was fitted for a candidate on one OOF matrix."""

    weights: dict[str, float]
    """Members only."""
    threshold: float | None = None
    meta_training_score: float | None = None
    """On the OOF rows that the weights were fitted to: a fitted result, never evidence."""
    greedy_order: list[str] = []
    greedy_training_losses: list[float] = []
    """After each step. Mean squared errors where the metric is rmse or r2."""


class CandidateResult(BaseModel):
    recipe: Recipe
    score: float
    fold_scores: list[float]
    other_scores: dict[str, float]
    fits: int
    """What evaluating this candidate would take on its own."""
    fold_choices: list[Choice]
    final: Choice
    pipelines: int
    size_bytes: int
    latency_ms: float | None
    columns: list[str]
    """The table's columns that it needs at prediction time."""


class FitRecord(BaseModel, frozen=True):
    """One line of the ledger."""

    kind: Literal["base", "tuning", "order", "meta"]
    name: str
    """The model, the pool or the candidate."""
    training: str
    """The plan's name for the training rows. A tuning fit uses a part of them."""
    n_rows: int
    rows_fingerprint: str
    seed: int
    seconds: float
    status: Literal["executed", "reused"] = "executed"
    parameters: str = ""


class PlanSummary(BaseModel):
    kind: Literal["shuffled", "stratified", "grouped", "time", "given"]
    folds: list[str]
    repeats: int
    inner_folds: int | None
    test_train_ratio: float
    gap: int
    fingerprint: str


class FitCounts(BaseModel):
    """Base fits, tuning included, made now or taken from the fit store; and fits of weights or orders."""

    executed: int
    reused: int
    meta: int


class PoolSummary(BaseModel):
    """Tree counts for each outer fold, and mean held-out scores of the first `sizes` trees."""

    trees: int
    fold_kept: list[int]
    kept: int
    sizes: list[int]
    random_order_scores: list[float]
    ordered_scores: list[float]


class TestScore(BaseModel):
    """The chosen candidate on the test set, with a 95% bootstrap interval where there are units enough."""

    rows: int
    score: float
    low: float | None
    high: float | None
    repeats_development_rows: int
    fingerprint: str
    sample: list[int]
    """The smallest row hashes, by which a later study recognises these rows."""
    procedure: str
    earlier_uses: int = 0


class Published(BaseModel):
    """Where a result went. Both are None where nothing was tracked."""

    format_version: int = FORMAT_VERSION
    run_id: str | None = None
    folder: str | None = None


class StudyResult(Published):
    kind: Literal["compare", "combine"] = "compare"
    name: str
    task: Task
    target: str
    classes: list[bool | int | float | str]
    positive: int
    metric: str
    greater_is_better: bool
    rows: int
    features: list[str]
    plan: PlanSummary
    margin: float

    chosen: str
    leader: str
    recommended: str
    rival: str | None
    evidence: Evidence
    adjusted_p_value: float | None
    verdict: str
    weights: dict[str, float]

    candidates: dict[str, CandidateResult]
    differences: list[PairedDifference]
    disagreements: list[Disagreement]
    constant_score: float
    pool: PoolSummary | None = None
    test: TestScore | None = None
    fits: FitCounts
    notices: list[Notice]

    meta_features: list[Feature]
    """The original columns that a stack reads, as stored in `rows.parquet`."""
    checksums: dict[str, str] = {}
    data_fingerprint: str
    settings: dict[str, Any]
    versions: dict[str, str]

    def gain(self, candidate: str, over: str) -> PairedDifference:
        """Return the loss of `over` minus that of `candidate`: positive values favour `candidate`."""
        pair = next(d for d in self.differences if {d.baseline, d.candidate} == {candidate, over})
        return pair if pair.candidate == candidate else pair.reversed()

    def ranking(self) -> list[str]:
        """Return the candidates' names, best mean score first."""
        return sorted(self.candidates, key=lambda n: self.candidates[n].score, reverse=self.greater_is_better)


class WatchedScore(BaseModel):
    """The frozen model or one member on new rows, beside the study's estimate."""

    score: float
    low: float
    high: float
    study_score: float
    drifted: bool
    gain: float | None = None
    """The frozen model's loss minus this member's, on the same rows."""
    gain_low: float | None = None
    gain_high: float | None = None
    beats_ensemble: bool = False


class MonitorResult(Published):
    name: str
    model: str
    chosen: str
    metric: str
    rows: int
    frozen: WatchedScore
    members: dict[str, WatchedScore]
    alert: bool
    verdict: str
    notices: list[Notice]
