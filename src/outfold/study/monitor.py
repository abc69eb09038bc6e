"""A frozen model and its members on newly labelled rows. Nothing is fitted here."""

import numpy as np
from scipy.special import stdtrit

from outfold.core.arrays import FloatArray, derive_seed
from outfold.core.metrics import METRICS, Truth
from outfold.core.paired import corrected_se
from outfold.core.resampling import FEWEST_UNITS, bootstrap_scores, independent_units
from outfold.core.verdict import SIGNIFICANCE
from outfold.errors import InputError
from outfold.models.predictor import Predictor
from outfold.phrases import number
from outfold.schemas.jobs import Monitoring
from outfold.schemas.result import MonitorResult, WatchedScore
from outfold.schemas.table import FileSettings, TableSettings
from outfold.tables.loading import load_labelled
from outfold.tables.table import Table


def read_new_rows(settings: Monitoring, model: Predictor) -> Table:
    if model.expectation is None:
        raise InputError(f"{settings.run} combines given predictions, so it has no members to monitor.")
    roles = TableSettings(
        **settings.model_dump(include=set(FileSettings.model_fields)), **model.expectation.roles
    )
    table = load_labelled(settings.data, roles, model.encoding, str(roles.target), model.classes)
    if (count := independent_units(table.structure).max() + 1) < FEWEST_UNITS:
        raise InputError(
            f"{settings.data} has {count} independent rows, groups or times. Collect at least {FEWEST_UNITS}."
        )
    return table


def score_frozen(settings: Monitoring, model: Predictor, table: Table) -> MonitorResult:
    study = model.expectation
    assert study is not None
    metric = METRICS[study.metric]
    truth = Truth(table.target, table.weights, len(model.classes), model.positive)
    by_member, combined = model.member_predictions(table.frame)
    names = list(by_member) if len(by_member) > 1 else []
    watched = [
        (combined, model.combiner.threshold),
        *((by_member[n], study.member_thresholds[n]) for n in names),
    ]
    scores = np.array([metric.score(truth, *pair) for pair in watched])
    if not np.isfinite(scores).all():
        raise InputError(
            f"{metric.name} is undefined on {settings.data}, whose rows all have the same target."
        )
    units = independent_units(table.structure)
    draws = bootstrap_scores(truth, watched, metric, units, derive_seed(settings.seed, "monitor"))
    folds = np.array([study.fold_scores, *(study.member_fold_scores[name] for name in names)]).T
    sign = -1.0 if metric.greater_is_better else 1.0
    # Every test shares one 5% chance of a false alert.
    level = SIGNIFICANCE / (1 + 2 * len(names))

    def rose(now: float, resampled: FloatArray, before: FloatArray, floor: float, scale: float) -> bool:
        """Welch's test that a value exceeds the study's, and `floor`, by more than noise and the margin."""
        parts = np.array([resampled.var(), corrected_se(before, study.test_train_ratio) ** 2])
        freedom = parts.sum() ** 2 / ((parts**2 / [units.max(), len(before) - 1]).sum() or 1.0)
        noise = stdtrit(max(freedom, 1.0), 1 - level) * np.sqrt(parts.sum())
        return bool(now - max(before.mean(), floor) > max(noise, settings.margin * abs(scale)))

    def entry(k: int) -> WatchedScore:
        expected = float(folds[:, k].mean())
        low, high = np.quantile(draws[:, k], [0.025, 0.975])
        drifted = rose(sign * scores[k], draws[:, k], sign * folds[:, k], -np.inf, metric.loss(expected))
        found = WatchedScore(score=scores[k], low=low, high=high, study_score=expected, drifted=drifted)
        if k:
            gain, gains = sign * (scores[0] - scores[k]), sign * (draws[:, 0] - draws[:, k])
            found.gain = float(gain)
            found.gain_low, found.gain_high = np.quantile(gains, [0.025, 0.975]).tolist()
            found.beats_ensemble = rose(
                gain, gains, sign * (folds[:, 0] - folds[:, k]), 0.0, metric.loss(scores[0])
            )
        return found

    frozen, members = entry(0), {name: entry(k) for k, name in enumerate(names, start=1)}
    findings = _findings(study.candidate, frozen, members)
    summary = (
        f"{metric.name} is {number(frozen.score)} on {len(units)} new rows, "
        f"against {number(frozen.study_score)} in the study."
    )
    return MonitorResult(
        name=settings.label,
        model=settings.run,
        chosen=study.candidate,
        metric=metric.name,
        rows=len(units),
        frozen=frozen,
        members=members,
        alert=bool(findings),
        verdict=f"Alert: {'; '.join(findings)}. {summary} Run a new study."
        if findings
        else f"No drift found: {summary}",
        notices=list(table.notices),
    )


def _findings(chosen: str, frozen: WatchedScore, members: dict[str, WatchedScore]) -> list[str]:
    return [
        *([f"{chosen} is worse than the study estimated"] if frozen.drifted else []),
        *(f"member {name} has drifted" for name, member in members.items() if member.drifted),
        *(
            f"member {name} now beats the ensemble"
            for name, member in members.items()
            if member.beats_ensemble
        ),
    ]
