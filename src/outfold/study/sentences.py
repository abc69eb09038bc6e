"""The verdict in plain words."""

from collections.abc import Mapping

from outfold.core.metrics import Metric
from outfold.core.verdict import Contest, Verdict
from outfold.phrases import number
from outfold.schemas.result import CandidateResult


def verdict_sentence(
    verdict: Verdict, contest: Contest, candidates: Mapping[str, CandidateResult], metric: Metric
) -> str:
    chosen, leader, rival = verdict.chosen, verdict.leader, verdict.rival
    candidate = candidates[chosen]
    members = list(candidate.final.weights)
    made_of = (
        ""
        if members == [chosen]
        else f"{', '.join(members) if len(members) < 6 else f'{len(members)} models'}; "
    )
    sentences = [f"Ship {chosen} ({made_of}{metric.name} {number(candidate.score)})."]

    def lead(better: str, worse: str) -> str:
        gain, loss = contest.gain(better, over=worse), abs(contest.means[worse])
        share = f" ({gain.mean / loss:.1%})" if loss else ""
        return f"{number(gain.mean, 3)}{share}"

    if rival is not None and verdict.evidence != "tie":
        gain = contest.gain(chosen, over=rival)
        strength = "clear" if verdict.evidence == "clear" else "probable, not proven"
        sentences.append(
            f"It beats {rival}, the best cheaper candidate, by {lead(chosen, rival)} and wins "
            f"{gain.wins} of {len(gain.per_fold)} folds: the gain is {strength}."
        )
    if chosen != verdict.recommended:
        sentences.append(
            f"That is by --ship; on the evidence and the cost, the choice is {verdict.recommended}."
        )
        if not contest.keeps_up(chosen, leader):
            sentences.append(f"{leader} beats {chosen} by {lead(leader, chosen)}.")
    elif chosen != leader and not contest.gain(leader, over=chosen).identical:
        sentences.append(
            f"{leader} leads it by {lead(leader, chosen)}, within the margin or the noise, "
            "which does not pay for a dearer model."
        )
    elif rival is None:
        sentences.append(
            "Nothing scored better, and nothing is cheaper." if len(candidates) > 1 else "It had no rival."
        )
    return " ".join(sentences)
