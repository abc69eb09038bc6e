"""The report of `outfold compare` and `outfold combine`."""

import re
from dataclasses import replace

from outfold.phrases import counted, listed, number, sentences
from outfold.report import cost_pictures, ensemble_pictures, pair_picture, score_pictures
from outfold.report.page import Fact, Page, Picture, Table, Tone, render_fragment, render_page
from outfold.report.standings import Standings
from outfold.report.summary import comparison_rows, holdout_sentence, size_text
from outfold.schemas.result import CandidateResult, StudyResult

_EVIDENCE_TONES: dict[str, Tone] = {"clear": "good", "probable": "doubt", "tie": "plain"}


def study_page(result: StudyResult) -> str:
    standings = Standings(result)
    sections = {
        "The evidence": [
            score_pictures.paired_differences(standings),
            score_pictures.fold_scores(standings),
            _candidates(standings),
        ],
        "The ensembles": [
            pair_picture.pairs_worth_averaging(standings),
            ensemble_pictures.weights(standings),
            ensemble_pictures.greedy_path(standings),
            ensemble_pictures.meta_training(standings),
        ],
        "The cost": [
            cost_pictures.loss_against_cost(standings),
            cost_pictures.pruning_curves(standings),
            cost_pictures.columns_needed(standings),
        ],
    }
    return render_page(replace(_first_screen(standings), sections=sections, record=_record(result)))


def study_fragment(result: StudyResult) -> str:
    """Return the first screen and the table of candidates, for a notebook."""
    return render_fragment(_first_screen(Standings(result)), _table(result))


def _first_screen(standings: Standings) -> Page:
    result = standings.result
    sizes = [counted(result.rows, "row"), counted(len(result.candidates), "candidate")]
    return Page(
        command=result.kind,
        name=result.name,
        scope=" · ".join([*sizes, _folds(result)]),
        headline=f"Ship {result.chosen}",
        verdict=_reasons(result),
        facts=[_outer_score(result), _evidence(standings), _given_up(standings), _test_score(result)],
        notices=result.notices,
    )


def _reasons(result: StudyResult) -> str:
    """Return the verdict without its opening, which the headline and the first card already give."""
    opening = rf"\AShip .*?{re.escape(result.metric)} \S+\)\. "
    reasons = re.sub(opening, "", result.verdict, flags=re.DOTALL)
    if list(result.weights) == [result.chosen]:
        return reasons
    members = sorted(result.weights, key=lambda name: -abs(result.weights[name]))
    if len(members) == 1:
        return f"It rests on {members[0]} alone. {reasons}"
    return f"It combines {listed([f'{name} ({result.weights[name]:.2f})' for name in members])}. {reasons}"


def _folds(result: StudyResult) -> str:
    plan = result.plan
    repeats = f", {plan.repeats} repeats" if plan.repeats > 1 else ""
    return f"{len(plan.folds) // plan.repeats} {plan.kind} outer folds{repeats}"


def _outer_score(result: StudyResult) -> Fact:
    chosen = result.candidates[result.chosen]
    detail = f"On rows it was not fitted to. A constant prediction scores {number(result.constant_score)}."
    return Fact("Outer score", f"{number(chosen.score)} {result.metric}", detail)


def _evidence(standings: Standings) -> Fact:
    result = standings.result
    if not standings.gains:
        return Fact("Evidence", "No contest", "The study had one candidate.")
    if result.rival is None:
        earned = result.chosen == result.recommended
        detail = "Nothing is cheaper" + (", and nothing dearer earned its cost." if earned else ".")
    else:
        gain = standings.gains[result.rival].reversed()
        detail = (
            f"A gain of {number(gain.mean, 3)} over {result.rival}, with a 95% interval of "
            f"{number(gain.low, 3)} to {number(gain.high, 3)}. Allowing for every comparison, "
            f"p = {result.adjusted_p_value:.2g}."
        )
    return Fact("Evidence", result.evidence.capitalize(), detail, _EVIDENCE_TONES[result.evidence])


def _given_up(standings: Standings) -> Fact:
    result, label = standings.result, "Given up for simplicity"
    lead = standings.gains.get(result.leader)
    if lead is None or lead.identical or lead.mean <= 0:
        among = "" if standings.ranking[0] == result.leader else " among those fast enough"
        return Fact(label, "Nothing", f"No candidate has a better mean score{among}.")
    loss, leader = standings.loss(result.chosen), result.candidates[result.leader]
    return Fact(
        label if result.chosen == result.recommended else "Given up by request",
        f"{lead.mean / loss:.1%} of loss" if loss else number(lead.mean, 3),
        f"{result.leader} scores {number(leader.score)} with {_cost(leader)}, "
        f"against {_cost(result.candidates[result.chosen])}.",
    )


def _cost(candidate: CandidateResult) -> str:
    size = f" of {size_text(candidate.size_bytes)}" if candidate.size_bytes else ""
    return counted(candidate.pipelines, "pipeline") + size


def _test_score(result: StudyResult) -> Fact:
    if (test := result.test) is None:
        return Fact("Test score", "Not measured", holdout_sentence(result))
    used = f"These rows were used {counted(test.earlier_uses, 'time')} before." if test.earlier_uses else ""
    detail = f"On {counted(test.rows, 'row')}, scored once after the choice"
    if test.low is not None and test.high is not None:
        detail += f", with a 95% interval of {number(test.low)} to {number(test.high)}"
    return Fact(
        "Test score",
        f"{number(test.score)} {result.metric}",
        sentences(f"{detail}.", used),
        "doubt" if test.earlier_uses or test.repeats_development_rows else "plain",
    )


def _table(result: StudyResult) -> Table:
    columns = [column for column in zip(*comparison_rows(result), strict=True) if set(column[1:]) - {"-", ""}]
    return Table(list(zip(*columns, strict=True)), marked={result.chosen})


def _candidates(standings: Standings) -> Picture:
    result = standings.result
    place = standings.ranking.index(result.chosen) + 1
    return Picture(
        "candidates",
        "Scores and costs",
        f"By mean outer {result.metric}, {result.chosen} ranks {place} of {len(standings.ranking)}.",
        "Wins are the outer folds on which a candidate beat the chosen one. Fits are what its evaluation "
        "would take on its own.",
        table=_table(result),
    )


def _record(result: StudyResult) -> dict[str, str]:
    plan, fits, chosen = result.plan, result.fits, result.candidates[result.chosen]
    inner = f"{plan.inner_folds} inner folds" if plan.inner_folds else "the other outer folds as inner folds"
    base_fits = f"{fits.executed:,} base fits executed and {fits.reused:,} reused; "
    return {
        "Target": f"{result.target} ({result.task})",
        "Classes": listed([str(label) for label in result.classes], 30),
        "Members shipped": ", ".join(f"{name} ({weight:.3g})" for name, weight in result.weights.items()),
        "Decision threshold": "" if chosen.final.threshold is None else number(chosen.final.threshold),
        "Columns to supply": listed(chosen.columns, 200),
        "Other outer scores": ", ".join(
            f"{key} {number(value)}" for key, value in chosen.other_scores.items()
        ),
        "Plan": f"{_folds(result)}, with {inner}",
        "Rule": f"The cheapest candidate within {100 * result.margin:g}% of the leader's loss, or within "
        "two thirds of a corrected standard error",
        "Fits": f"{base_fits * (result.kind == 'compare')}{fits.meta:,} fits of weights or orders",
        "Seed": str(result.settings.get("seed", "")),
        "Fingerprints": f"data {result.data_fingerprint}, plan {plan.fingerprint}",
        "Run": result.run_id or "",
        "Versions": ", ".join(f"{name} {version}" for name, version in result.versions.items()),
    }
