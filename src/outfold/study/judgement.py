"""From finished steps to scores, fit counts, paired differences and the verdict. The audit repeats this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.core.paired import Disagreement, disagreements
from outfold.core.plan import FINAL
from outfold.core.selection import error_gram
from outfold.core.verdict import Contest, Cost
from outfold.errors import OutfoldError
from outfold.schemas.result import CandidateResult, FitCounts, FitRecord, Recipe
from outfold.study.design import PRUNED_BAGGING, fitted_by, trainings_of
from outfold.study.sentences import verdict_sentence
from outfold.study.work import Work


@dataclass(frozen=True)
class Footprint:
    """What a candidate's final model takes at prediction time."""

    size_bytes: int
    latency_ms: float | None
    columns: list[str]


def judge(
    work: Work, ledger: Sequence[FitRecord], footprints: Mapping[str, Footprint], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the fields of a StudyResult that follow from the predictions and the ledger."""
    design, metric = work.design, work.design.metric
    candidates = {
        name: _candidate(work, name, r, ledger, footprints[name]) for name, r in work.recipes.items()
    }
    losses = {name: np.array([metric.loss(s) for s in c.fold_scores]) for name, c in candidates.items()}
    if broken := [name for name, values in losses.items() if not np.isfinite(values).all()]:
        raise OutfoldError(
            f"{metric.name} is not a finite number for {broken[0]} on some fold. Use another metric."
        )
    contest = Contest(losses, design.plan.test_train_ratio, settings["margin"])
    costs = {name: Cost(c.pipelines, c.size_bytes) for name, c in candidates.items()}
    eligible = _eligible(candidates, settings.get("max_latency_ms"), settings["ship"])
    verdict = contest.verdict(costs, eligible, settings["ship"])
    base_fits = [record.status for record in ledger if record.kind in ("base", "tuning")]
    return {
        **vars(verdict),
        "verdict": verdict_sentence(verdict, contest, candidates, metric),
        "weights": candidates[verdict.chosen].final.weights,
        "candidates": candidates,
        "differences": contest.differences,
        "disagreements": _disagreements(work),
        "constant_score": float(np.mean([state.constant_score for state in work.outer])),
        "fits": FitCounts(
            executed=base_fits.count("executed"),
            reused=base_fits.count("reused"),
            meta=len(ledger) - len(base_fits),
        ),
    }


def _candidate(
    work: Work, name: str, recipe: Recipe, ledger: Sequence[FitRecord], footprint: Footprint
) -> CandidateResult:
    scores = {key: [state.scores[name][key] for state in work.outer] for key in work.outer[0].scores[name]}
    fold_scores = scores.pop(work.design.metric.name)
    final = work.folds[FINAL].choices[name]
    return CandidateResult(
        recipe=recipe,
        score=float(np.mean(fold_scores)),
        fold_scores=fold_scores,
        other_scores={
            key: float(np.mean(values)) for key, values in scores.items() if np.isfinite(values).all()
        },
        fits=_fits_on_its_own(work, name, recipe, ledger),
        fold_choices=[state.choices[name] for state in work.outer],
        final=final,
        pipelines=len(final.weights),
        **vars(footprint),
    )


def _fits_on_its_own(work: Work, name: str, recipe: Recipe, ledger: Sequence[FitRecord]) -> int:
    """Count the ledger's records that the candidate's outer scores rest on."""
    outer = work.design.plan.outer
    scored = {fold.name for fold in outer}
    trainings = set(trainings_of(outer, outer if work.design.is_fitted(recipe) else ()))
    members = {fitted_by(member) for member in recipe.members} | ({PRUNED_BAGGING} & set(recipe.members))
    return sum(
        r.name == name and r.training in scored
        if r.kind == "meta"
        else r.name in members and r.training in trainings
        for r in ledger
    )


def _eligible(candidates: Mapping[str, CandidateResult], limit: float | None, ship: str) -> list[str]:
    if ship not in ("verdict", "leader", *candidates):
        raise OutfoldError(
            f"--ship {ship} names a candidate whose model failed. Run without --ship to see why."
        )
    latencies = {name: candidate.latency_ms or 0.0 for name, candidate in candidates.items()}
    eligible = [name for name, latency in latencies.items() if limit is None or latency <= limit]
    if not eligible or (ship in candidates and ship not in eligible):
        name = ship if ship in candidates else min(latencies, key=latencies.__getitem__)
        raise OutfoldError(
            f"Nothing can be shipped within --max-latency-ms {limit:g}: "
            f"{name} takes {latencies[name]:.3g} ms for one row. Raise the limit; the fits are kept."
        )
    return eligible


def _disagreements(work: Work) -> list[Disagreement]:
    """Measured on the outer predictions, each fold counting equally, as in the scores."""
    models, truth = work.models, work.design.data.truth
    grams = [
        error_gram(np.stack([state.held_out[name] for name in models]), truth.take(state.fold.held_out))
        for state in work.outer
    ]
    return disagreements(models, np.mean(grams, axis=0))
