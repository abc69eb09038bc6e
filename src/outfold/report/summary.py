"""A study's table of candidates, for the terminal, Markdown and pandas."""

import re
from collections.abc import Sequence

import pandas as pd

from outfold.phrases import number, signed
from outfold.schemas.notice import Notice
from outfold.schemas.result import MonitorResult, StudyResult

Rows = list[list[str]]


def size_text(size_bytes: float) -> str:
    if not size_bytes:
        return "-"
    return f"{size_bytes / 1e6:.1f} MB" if size_bytes >= 1e6 else f"{max(size_bytes / 1e3, 1):.0f} kB"


def comparison_rows(result: StudyResult) -> Rows:
    """Return a header and a row for each candidate. A positive gain favours it over the chosen one."""
    rows = [
        [
            "candidate",
            result.metric,
            f"gain over {result.chosen} (95% interval)",
            "wins",
            "fits",
            "latency",
            "size",
        ]
    ]
    for name in result.ranking():
        candidate, gain, wins = result.candidates[name], "chosen", ""
        if name != result.chosen:
            pair = result.gain(name, over=result.chosen)
            gain = (
                "identical"
                if pair.identical
                else f"{signed(pair.mean)} ({signed(pair.low)} to {signed(pair.high)})"
            )
            wins = f"{pair.wins}/{len(pair.per_fold)}"
        latency = "-" if candidate.latency_ms is None else f"{candidate.latency_ms:.2f} ms"
        rows.append(
            [
                name,
                f"{number(candidate.score, 5)}",
                gain,
                wins,
                str(candidate.fits),
                latency,
                size_text(candidate.size_bytes),
            ]
        )
    return rows


def comparison_frame(result: StudyResult) -> pd.DataFrame:
    rows = {}
    for name in result.ranking():
        candidate = result.candidates[name]
        pair = None if name == result.chosen else result.gain(name, over=result.chosen)
        gain = (
            {"gain": pair.mean, "gain_low": pair.low, "gain_high": pair.high, "wins": pair.wins}
            if pair
            else {}
        )
        costs = candidate.model_dump(include={"fits", "pipelines", "latency_ms", "size_bytes"})
        rows[name] = {result.metric: candidate.score, **candidate.other_scores, **costs, **gain}
    return pd.DataFrame.from_dict(rows, orient="index")


def holdout_sentence(result: StudyResult) -> str:
    if (test := result.test) is None:
        return "No test set was scored, so the chosen score is slightly optimistic for having been chosen."
    score = f"{result.metric} {number(test.score)}"
    if test.low is not None and test.high is not None:
        score += f" (95% interval {number(test.low)} to {number(test.high)})"
    return f"On {test.rows} test rows, scored once, {result.chosen} has {score}."


def comparison_text(result: StudyResult) -> str:
    plan = result.plan
    heading = (
        f"{result.name}, {result.rows} rows, {len(result.features)} features, "
        f"{len(plan.folds) // plan.repeats} {plan.kind} folds"
    ) + (f" x {plan.repeats}" if plan.repeats > 1 else "")
    lines = [heading, "", *aligned(comparison_rows(result)), "", *_averaging_lines(result), result.verdict]
    return printable("\n".join(lines + ([holdout_sentence(result)] if result.test else [])))


def _averaging_lines(result: StudyResult) -> list[str]:
    """Explain the pair of the two best models. The report has every pair."""
    models = {name for pair in result.disagreements for name in (pair.first, pair.second)}
    best = set([name for name in result.ranking() if name in models][:2])
    return [
        f"Averaging {pair.first} and {pair.second} {'helps' if pair.averaging_helps else 'does not help'}: "
        f"their disagreement D is {number(pair.disagreement, 3)}, "
        f"and twice their gap in squared error {number(pair.twice_gap, 3)}."
        for pair in result.disagreements
        if {pair.first, pair.second} == best
    ]


def monitor_rows(result: MonitorResult) -> Rows:
    rows = [["model", f"{result.metric} (95% interval)", "study", f"gain over {result.chosen}", "finding"]]
    for name, watched in [(f"{result.chosen} (frozen)", result.frozen), *result.members.items()]:
        gain = (
            ""
            if watched.gain is None or watched.gain_low is None or watched.gain_high is None
            else f"{signed(watched.gain)} ({signed(watched.gain_low)} to {signed(watched.gain_high)})"
        )
        findings = ["drifted"] * watched.drifted + ["beats the ensemble"] * watched.beats_ensemble
        score = f"{number(watched.score)} ({number(watched.low)} to {number(watched.high)})"
        rows.append([name, score, f"{number(watched.study_score)}", gain, ", ".join(findings)])
    return rows


def notice_lines(notices: Sequence[Notice]) -> list[str]:
    return [printable(f"{'Warning' if notice.warning else 'Note'}: {notice.text}") for notice in notices]


def aligned(rows: Rows) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            text.rjust(width) if k else text.ljust(width)
            for k, (text, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def printable(text: str) -> str:
    """Show control characters, so that a name cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def markdown_text(text: str) -> str:
    """Escape text, so that it stays text in Markdown."""
    return re.sub(r"[\\`*_\[\]<>|&#!~$:@]", lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


def markdown_table(rows: Rows) -> str:
    header, *body = [[markdown_text(text) for text in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
