"""What each kind of result puts into MLflow, as plain values. The audit compares a run against the same."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from outfold.core.arrays import fingerprint
from outfold.schemas.paper import PruneResult, ReproduceResult
from outfold.schemas.result import CandidateResult, MonitorResult, StudyResult

_LONGEST_VALUE = 5000


@dataclass
class Entry:
    """One MLflow run. A metric that is a sequence is logged as steps 1, 2, 3 and so on, or at `steps`."""

    name: str
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float | Sequence[float]] = field(default_factory=dict)
    steps: dict[str, Sequence[int]] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)

    def history(self, metric: str) -> list[tuple[int, float]]:
        values = self.metrics[metric]
        if not isinstance(values, Sequence):
            return [(0, float(values))]
        return list(zip(self.steps.get(metric, range(1, len(values) + 1)), map(float, values), strict=True))


def key(name: str) -> str:
    """One forbidden character would fail MLflow's whole batch. A hash keeps changed names apart."""
    safe = re.sub(r"[^\w-]", "_", name)[:80]
    return name if safe == name else f"{safe}-{fingerprint(name)[:6]}"


def texts(values: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Values past MLflow's limit are cut. `result.json` has them whole."""
    return {
        prefix + name: (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[
            :_LONGEST_VALUE
        ]
        for name, value in values.items()
        if value is not None and value != [] and value != {}
    }


def study_entry(result: StudyResult) -> Entry:
    chosen = result.candidates[result.chosen]
    about = result.model_dump(include={"task", "target", "metric", "data_fingerprint"})
    outcome = result.model_dump(include={"chosen", "leader", "evidence", "verdict", "weights"})
    plan = {
        "plan": result.plan.kind,
        "plan_fingerprint": result.plan.fingerprint,
        "repeats": result.plan.repeats,
    }
    entry = Entry(
        result.name,
        params=texts(result.settings | about | plan) | texts(result.versions, "version."),
        tags=texts(outcome | {"notices": [notice.code for notice in result.notices]}),
        metrics={
            **_scores(result, chosen),
            "constant_score": result.constant_score,
            "rows": result.rows,
            "features": len(result.features),
            **{f"fits_{name}": count for name, count in result.fits},
            **{f"score/{key(name)}": candidate.score for name, candidate in result.candidates.items()},
            **{f"fits/{key(name)}": candidate.fits for name, candidate in result.candidates.items()},
        },
    )
    for number, notice in enumerate(result.notices, start=1):
        entry.tags |= texts(
            {f"{'warning' if notice.warning else 'notice'}.{number}.{notice.code}": notice.text}
        )
    if test := result.test:
        entry.tags |= texts(test.model_dump(include={"fingerprint", "sample", "procedure"}), "test.")
        numbers = test.model_dump(include={"rows", "score", "low", "high", "earlier_uses"}, exclude_none=True)
        entry.metrics |= {f"test_{name}": value for name, value in numbers.items()}
    children = {name: _candidate_entry(result, name, texts(about | plan)) for name in result.candidates}
    for pair in result.differences:
        for gain in (pair, pair.reversed()):
            children[gain.candidate].metrics |= {
                f"{figure}/{key(gain.baseline)}": value
                for figure, value in (("gain", gain.mean), ("gain_low", gain.low), ("gain_high", gain.high))
            }
    entry.children = list(children.values())
    return entry


def _scores(result: StudyResult, candidate: CandidateResult) -> dict[str, float | Sequence[float]]:
    """The names that parents and children share, so that any two runs can be compared."""
    return {
        "score": candidate.score,
        key(result.metric): candidate.score,
        **candidate.other_scores,
        "fold_score": candidate.fold_scores,
        **candidate.model_dump(include={"fits", "pipelines", "size_bytes", "latency_ms"}, exclude_none=True),
        **{f"weight/{key(member)}": weight for member, weight in candidate.final.weights.items()},
    }


def _candidate_entry(result: StudyResult, name: str, about: dict[str, str]) -> Entry:
    candidate, recipe = result.candidates[name], result.candidates[name].recipe
    entry = Entry(
        name,
        params=about
        | texts({"candidate": name, "kind": recipe.kind, "meta": recipe.meta, "models": recipe.members}),
        tags=texts(
            {"study": result.name, "is_chosen": name == result.chosen, "weights": candidate.final.weights}
        ),
        metrics=_scores(result, candidate),
    )
    choices = candidate.fold_choices
    if name != result.chosen:
        entry.metrics["fold_gain_over_chosen"] = result.gain(name, over=result.chosen).per_fold
    if recipe.kind != "single":
        for member in dict.fromkeys(member for choice in choices for member in choice.weights):
            entry.metrics[f"fold_weight/{key(member)}"] = [
                choice.weights.get(member, 0.0) for choice in choices
            ]
    if None not in (fitted := [choice.meta_training_score for choice in choices]):
        entry.metrics["fold_meta_training_score"] = [score or 0.0 for score in fitted]
    if candidate.final.threshold is not None:
        entry.metrics["threshold"] = candidate.final.threshold
    if candidate.final.greedy_training_losses:
        entry.metrics["greedy_training_loss"] = candidate.final.greedy_training_losses
    if (pool := result.pool) and name in ("bagging", "pruned_bagging"):
        pruned = name == "pruned_bagging"
        entry.metrics["trees"] = pool.kept if pruned else pool.trees
        entry.metrics["fold_trees"] = pool.fold_kept if pruned else [pool.trees] * len(pool.fold_kept)
        entry.metrics["score_by_size"] = pool.ordered_scores if pruned else pool.random_order_scores
        entry.steps["score_by_size"] = pool.sizes
    return entry


def prune_entry(name: str, result: PruneResult, settings: Mapping[str, Any]) -> Entry:
    entry = Entry(name, params=texts({**settings, "metric": result.metric}))
    entry.metrics["score"] = result.pools["pruned"].held_out_error
    for pool, cost in result.pools.items():
        entry.metrics |= {f"{figure}/{pool}": value for figure, value in cost}
    for order, curve in result.curves.items():
        entry.metrics |= {f"{figure}_by_size/{order}": values for figure, values in curve}
    return entry


def reproduce_entry(name: str, result: ReproduceResult, settings: Mapping[str, Any]) -> Entry:
    entry = Entry(name, params=texts(settings))
    for trees, agreement in result.agreement.items():
        entry.metrics |= {f"{figure}/{trees}": value for figure, value in agreement if figure != "far_off"}
    for dataset, by_size in result.datasets.items():
        child = Entry(dataset, params={"dataset": dataset})
        for trees, row in by_size.items():
            for figure in ("full", "ordered", "size", "reduce_error"):
                child.metrics[f"{figure}/{trees}"] = getattr(row, figure)
                child.metrics[f"published_{figure}/{trees}"] = getattr(row.published, figure)
            if row.against_full.p_value is not None:
                child.metrics[f"p_value_against_full/{trees}"] = row.against_full.p_value
        entry.children.append(child)
    if times := result.ordering_times:
        for figure in ("orientation", "reduce_error", "published_orientation", "published_reduce_error"):
            entry.metrics[f"{figure}_seconds"] = [getattr(size, figure) for size in times.sizes]
            entry.steps[f"{figure}_seconds"] = [size.n_trees for size in times.sizes]
    return entry


def monitor_entry(result: MonitorResult, settings: Mapping[str, Any]) -> Entry:
    entry = Entry(
        result.name,
        params=texts({**settings, "metric": result.metric, "chosen": result.chosen}),
        tags=texts(result.model_dump(include={"alert", "verdict"})),
        metrics={"rows": result.rows, "alert": result.alert},
    )
    entry.metrics |= result.frozen.model_dump(exclude_none=True, exclude={"beats_ensemble"})
    for name, member in result.members.items():
        entry.metrics |= {f"{figure}/{key(name)}": value for figure, value in member}
    return entry
